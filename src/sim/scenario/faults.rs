//! The faults that a scenario can inject into the servers, the network and the base.

use std::fmt;

use serde::{Deserialize, Deserializer};

use super::{DurationRange, Timing};
use crate::geometry::Pose;
use crate::protocol::{Action, Server, Service};
use crate::sim::deserialize::{
    default_probability, deserialize_fraction, deserialize_mapping, deserialize_some_pose,
    deserialize_some_variant, deserialize_variant,
};

/// One entry of `faults`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs)]
pub struct Fault {
    pub kind: FaultKind,
    pub timing: Timing,
    /// The affected server. `None` selects every server.
    pub server: Option<ServerProcess>,
    /// The affected kind of message. `None` selects every kind.
    pub message: Option<MessageKind>,
    /// The key `share`: the probability that the active fault affects a message, goal or cancel
    /// request.
    pub probability: f64,
    /// The key `by`: the delay or the duration of the effect, sampled each time the fault triggers.
    pub delay: DurationRange,
    /// The goal pose that a foreign client sends.
    pub goal: Pose,
}

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// Messages are delayed, and can therefore be reordered.
    Delay,
    /// Messages are dropped.
    Loss,
    /// Replies and status lists are duplicated.
    Repeat,
    /// Goals are rejected.
    Reject,
    /// The running goal is aborted, once.
    Abort,
    /// A cancelled goal keeps running for the fault's delay.
    SlowCancel,
    /// Cancel requests are rejected.
    RefuseCancel,
    /// Cancel requests are accepted, but take effect only when the fault ends.
    IgnoreCancel,
    /// The navigator ends a goal without cancelling its child goal.
    Orphan,
    /// The base keeps its velocity for the fault's delay after a zero command.
    RollOn,
    /// No odometry is published.
    SilentOdometry,
    /// No transform is published.
    SilentTf,
    /// Odometry has a pose and a twist of zero, as lidar odometry often does.
    NoTwist,
    /// The last odometry message is repeated, with its stamp.
    StuckOdometry,
    /// Odometry is published only within a second of a velocity command.
    NoOdometryAtRest,
    /// The last transforms are repeated, with their stamps.
    StaleTf,
    /// Each transform from the map frame to the odometry frame is offset by up to 20 cm.
    JumpingTf,
    /// The poses of odometry and TF have Gaussian noise of 1 cm and 0.01 rad.
    PoseNoise,
    /// The base has no command timeout, and keeps its last command.
    NoCommandTimeout,
    /// An operator rotates the robot in place with velocity commands.
    Joystick,
    /// A server is unresponsive, and then resumes with its state intact.
    Hang,
    /// A server exits, and then restarts with no state.
    Down,
    /// A foreign client sends a `wait` goal, once.
    Bystander,
    /// A foreign client cancels a server's goals, once.
    OperatorCancel,
    /// A foreign client sends a motion goal, once.
    TakeOver,
}

/// One of Nav2's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerProcess {
    /// `navigate_to_pose` and `navigate_through_poses`.
    #[serde(alias = "bt_navigator")]
    Navigator,
    /// `follow_path` and the local costmap.
    #[serde(alias = "controller_server")]
    Controller,
    /// `is_path_valid` and the global costmap.
    #[serde(alias = "planner_server")]
    Planner,
    /// `wait`, `spin` and `backup`.
    #[serde(alias = "behavior_server", alias = "behaviours")]
    Behaviors,
}

impl ServerProcess {
    /// All processes, in discriminant order.
    pub const ALL: [Self; 4] = [Self::Navigator, Self::Controller, Self::Planner, Self::Behaviors];

    /// Returns the process that hosts the action or service `server`.
    pub fn from_server(server: Server) -> Self {
        match server {
            Server::Action(Action::NAVIGATE_TO_POSE | Action::NAVIGATE_THROUGH_POSES) => {
                Self::Navigator
            }
            Server::Action(Action::FOLLOW_PATH) | Server::Service(Service::CLEAR_LOCAL_COSTMAP) => {
                Self::Controller
            }
            Server::Action(Action::COMPUTE_PATH_TO_POSE | Action::COMPUTE_PATH_THROUGH_POSES)
            | Server::Service(Service::IS_PATH_VALID | Service::CLEAR_GLOBAL_COSTMAP) => {
                Self::Planner
            }
            _ => Self::Behaviors,
        }
    }
}

impl From<Action> for ServerProcess {
    fn from(action: Action) -> Self {
        Self::from_server(Server::Action(action))
    }
}

impl fmt::Display for ServerProcess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Navigator => "the navigator",
            Self::Controller => "the controller",
            Self::Planner => "the planner",
            Self::Behaviors => "the behaviour server",
        })
    }
}

/// The kinds of message between a client and a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum MessageKind {
    GoalRequest,
    GoalReply,
    CancelRequest,
    CancelReply,
    ResultRequest,
    ResultReply,
    ServiceRequest,
    ServiceReply,
    Status,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FaultKeys {
    #[serde(deserialize_with = "deserialize_variant")]
    kind: FaultKind,
    #[serde(default)]
    from: DurationRange,
    r#for: Option<DurationRange>,
    #[serde(default = "default_probability", deserialize_with = "deserialize_fraction")]
    chance: f64,
    #[serde(default, deserialize_with = "deserialize_some_variant")]
    server: Option<ServerProcess>,
    #[serde(default, deserialize_with = "deserialize_some_variant")]
    message: Option<MessageKind>,
    #[serde(default = "default_probability", deserialize_with = "deserialize_fraction")]
    share: f64,
    by: Option<DurationRange>,
    #[serde(default, deserialize_with = "deserialize_some_pose")]
    goal: Option<Pose>,
}

impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_mapping(deserializer, FaultKeys::into_fault)
    }
}

impl FaultKeys {
    /// Returns the required and the optional keys of this kind of fault, besides `from` and
    /// `chance`.
    fn list_allowed_keys(&self) -> (&[&str], &[&str]) {
        use FaultKind::*;
        match self.kind {
            Delay | Repeat => (&["by"], &["for", "server", "message", "share"]),
            Loss => (&[], &["for", "server", "message", "share"]),
            SlowCancel => (&["by"], &["for", "server", "share"]),
            Reject | RefuseCancel | IgnoreCancel => (&[], &["for", "server", "share"]),
            Orphan => (&[], &["for", "share"]),
            RollOn => (&["by"], &["for", "share"]),
            SilentOdometry | SilentTf | NoTwist | StuckOdometry | NoOdometryAtRest | StaleTf
            | JumpingTf | PoseNoise | NoCommandTimeout | Joystick => (&[], &["for"]),
            Hang | Down => (&[], &["for", "server"]),
            Bystander => (&["for"], &[]),
            Abort | OperatorCancel => (&[], &["server"]),
            TakeOver => (&["goal"], &["server"]),
        }
    }

    fn into_fault(self) -> Result<Fault, String> {
        let (required, optional) = self.list_allowed_keys();
        for (key, is_present) in [
            ("for", self.r#for.is_some()),
            ("server", self.server.is_some()),
            ("message", self.message.is_some()),
            ("share", self.share < 1.0),
            ("by", self.by.is_some()),
            ("goal", self.goal.is_some()),
        ] {
            if !is_present && required.contains(&key) {
                return Err(format!("this kind of fault needs `{key}`"));
            } else if is_present && !required.contains(&key) && !optional.contains(&key) {
                return Err(format!("this kind of fault takes no `{key}`"));
            }
        }
        Ok(Fault {
            kind: self.kind,
            timing: Timing { start: self.from, duration: self.r#for, probability: self.chance },
            server: self.server,
            message: self.message,
            probability: self.share,
            delay: self.by.unwrap_or_default(),
            goal: self.goal.unwrap_or_default(),
        })
    }
}
