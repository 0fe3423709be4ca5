//! The events and commands between the core and a driver: ROS's action protocol, without ROS's
//! types.
//!
//! Recordings store these by their serde names, which therefore stay as they are.

mod dynamic_message;
mod endpoints;
mod field_selection;
mod field_type;
mod nav2;
mod optional_servers;
mod python;
pub(crate) mod stored_targets;
mod topic_status;
mod waypoints;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::geometry::{Odometry, Transform, Twist};
use crate::literal::{Target, escape_log_text};
pub use crate::time::Stamp;
pub use dynamic_message::DynamicMessage;
pub use endpoints::{
    Action, BATTERY_STATE, Endpoint, EndpointTable, GOAL_UPDATE_TOPIC, GOALS_UPDATE_TOPIC,
    MotionRole, RequiredEndpoints, Server, Service, Topic, TopicMode,
};
pub use field_selection::FieldSelection;
pub use field_type::FieldType;
pub use nav2::{Goal, NavigationFeedback, Path, PlanRequest, Request, Response, StraightMove};
pub use optional_servers::{CostmapService, OptionalAction};
pub use python::{
    PythonCallId, PythonCode, PythonCommand, PythonEvent, PythonFile, PythonMissionId,
    PythonOutcome, PythonReply, PythonRequest, PythonRobotState, PythonValues,
};
pub use topic_status::TopicStatus;
pub use waypoints::{WaypointStatus, WaypointStatuses};

/// An input to the core. Any event may be late, lost, duplicated or out of order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Event {
    /// A server is visible, and active if it has a lifecycle. Sent again if it is replaced.
    ServerReady(Server),
    /// A server that was ready has left the graph, or is no longer active.
    ServerGone(Server),
    /// The process that serves this declared motion has a client of a navigator action.
    NavigatorClientFound(Action),
    /// The guard can reach the servers. Drivers with no guard send this at once.
    GuardReady,
    /// The guard has died, or is being replaced by one that knows more servers.
    #[serde(rename = "guard_away")]
    GuardUnavailable,
    /// The reply to [`Command::SendGoal`]: the time of acceptance, or `None` for a rejection.
    GoalReply { id: GoalId, accepted: Option<Stamp> },
    /// The driver could not send a goal, so no server has seen it.
    GoalUnsent { id: GoalId, cause: String },
    /// The reply to [`Command::CancelGoal`].
    CancelReply { id: GoalId, reply: CancelReply },
    /// The reply to [`Command::RequestResult`].
    GoalResult { action: Action, id: GoalId, call: CallId, result: GoalResult },
    /// Feedback on any client's goal, with the fields in [`Endpoint::feedback_fields`]. `path` is as
    /// in [`GoalResult::path`].
    Feedback { action: Action, id: GoalId, fields: DynamicMessage, path: Option<Path> },
    /// An action's status topic: every goal that its server remembers, whoever sent it.
    Status { action: Action, goals: Vec<StatusEntry> },
    /// The reply to [`Command::Call`].
    Response { id: CallId, response: Response },
    /// A message about a leaf in Python.
    Python(Box<PythonEvent>),
    /// An edge of the TF tree.
    Transform(Transform),
    /// The base's measured velocity and pose.
    Odometry(Odometry),
    /// A message on one of the base's velocity topics, from another node than navtree's.
    VelocityCommand { sender: VelocitySender, twist: Twist },
    /// A message on `/clock`.
    Clock(Stamp),
    /// A message on a topic that leaves read. Only one from before the mission has an age.
    Message { topic: Topic, message: DynamicMessage, age: Duration },
    /// The publishers of a topic that leaves read have changed.
    TopicStatus { topic: Topic, status: TopicStatus },
    /// An orphaned goal of an earlier run, to cancel before the first tick.
    Inherited { action: Action, id: GoalId },
    /// The mission's client has sent a goal.
    NewGoal(NewGoal),
    /// The cached state has been replayed to the mission, which may now start.
    #[serde(rename = "briefed")]
    StateReplayed,
    /// Stop the robot, and freeze the tree's time.
    Pause,
    /// Resume after a pause.
    Resume,
    /// Pause, and end with a snapshot to continue from once the stop is confirmed.
    Preempt,
    /// The mission's snapshot of this revision is stored durably.
    Stored { revision: u64 },
    /// A client has called one of [`EndpointTable::tree_services`], with this declared name.
    TreeServiceCall(String),
    /// End the mission, for this reason.
    Cancel(String),
    /// A signal, by number, that asks the mission to end.
    Signal(u8),
    /// The process stalled for this long, so the guard cancels its goals.
    Stalled(Duration),
    /// The process did not run for this long, and the guard has not intervened.
    Suspended(Duration),
}

impl Event {
    /// Returns the event with only the fields that `endpoints` selects, as a driver passes it. A
    /// [`Self::Response`] does not name its service, and is unchanged.
    pub fn project(mut self, endpoints: &EndpointTable) -> Self {
        let (message, selection) = match &mut self {
            Self::Message { topic, message, .. } => {
                (message, &endpoints.topic(*topic).selected_fields)
            }
            Self::GoalResult { action, result, .. } => {
                (&mut result.fields, &endpoints.action(*action).selected_fields)
            }
            Self::Feedback { action, fields, .. } => {
                (fields, &endpoints.action(*action).feedback_fields)
            }
            _ => return self,
        };
        *message = message.project(selection.as_ref());
        self
    }

    /// Returns whether the event names only endpoints in `servers`. A later tree may have added
    /// others.
    pub fn is_within(&self, servers: &EndpointTable) -> bool {
        servers.contains(match *self {
            Self::ServerReady(server) | Self::ServerGone(server) => server,
            Self::NavigatorClientFound(action) => Server::Action(action),
            Self::Status { action, .. }
            | Self::GoalResult { action, .. }
            | Self::Feedback { action, .. } => Server::Action(action),
            Self::Message { topic, .. } | Self::TopicStatus { topic, .. } => Server::Topic(topic),
            _ => return true,
        })
    }
}

/// A mission's goal, and the blackboard key that gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct NewGoal {
    pub key: String,
    #[serde(with = "stored_targets")]
    pub poses: Vec<Target>,
    /// Whether the key gets a list. If false, it gets the only pose.
    pub is_list: bool,
}

/// An output of the core. The driver executes commands in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Command {
    /// Insert a goal into the journal, for the guard and the next start.
    #[serde(rename = "remember")]
    InsertIntoJournal {
        action: Action,
        id: GoalId,
    },
    /// Remove a terminated goal from the journal.
    #[serde(rename = "forget")]
    RemoveFromJournal {
        id: GoalId,
    },
    SendGoal {
        action: Action,
        id: GoalId,
        goal: Goal,
    },
    CancelGoal {
        action: Action,
        id: GoalId,
    },
    /// The server answers when the goal ends, or at once if it does not know the id.
    RequestResult {
        action: Action,
        id: GoalId,
        call: CallId,
    },
    Call {
        id: CallId,
        request: Request,
    },
    Publish {
        topic: Topic,
        message: DynamicMessage,
    },
    /// A message to the process that runs the leaves in Python.
    Python(Box<PythonCommand>),
    /// Publish one zero velocity on the stop topic.
    ZeroVelocity,
    Log(Level, String),
}

/// A queue of commands for the driver.
#[derive(Debug, Default)]
pub struct CommandQueue(VecDeque<Command>);

impl CommandQueue {
    /// Appends a command. A log line is escaped, since it may quote a server's message.
    pub fn push(&mut self, mut command: Command) {
        if let Command::Log(_, line) = &mut command
            && let Cow::Owned(escaped) = escape_log_text(line)
        {
            *line = escaped;
        }
        self.0.push_back(command);
    }

    /// Appends a log line.
    pub fn log(&mut self, level: Level, line: String) {
        self.push(Command::Log(level, line));
    }

    /// Removes and returns the oldest command.
    pub fn pop(&mut self) -> Option<Command> {
        self.0.pop_front()
    }
}

/// The severity of a log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Routine, such as each new plan.
    Debug,
    /// Normal progress of the mission.
    Info,
    /// A failure that the tree can handle.
    Warn,
    /// The mission ends, or the robot needs attention.
    Error,
}

impl Level {
    /// Returns the name that logs print.
    pub fn name(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
        }
    }
}

/// A goal's id. We choose those of our own goals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GoalId(pub Uuid);

impl GoalId {
    /// Returns the first eight hex digits, which identify a goal in the log.
    pub fn to_short_string(self) -> String {
        format!("{:08x}", self.0.as_fields().0)
    }
}

impl fmt::Display for GoalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.simple().fmt(f)
    }
}

/// Pairs a response with its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub u64);

/// The kind of node that has published a velocity command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VelocitySender {
    /// A node that serves a motion action, such as Nav2's controller or behaviour server.
    Controller,
    /// Another node of Nav2, which passes commands on: its smoother or its collision monitor.
    Nav2Relay,
    /// Any other node except navtree's own: a joystick, or a multiplexer.
    Foreign,
}

/// One goal on a status topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct StatusEntry {
    pub id: GoalId,
    pub accepted: Stamp,
    pub status: GoalStatus,
}

/// `action_msgs/GoalStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum GoalStatus {
    Unknown,
    Accepted,
    Executing,
    Canceling,
    Succeeded,
    Canceled,
    Aborted,
}

impl GoalStatus {
    /// Returns whether the goal has not terminated, and so may still move the robot.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Accepted | Self::Executing | Self::Canceling)
    }
}

impl fmt::Display for GoalStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown => "UNKNOWN",
            Self::Accepted => "ACCEPTED",
            Self::Executing => "EXECUTING",
            Self::Canceling => "CANCELING",
            Self::Succeeded => "SUCCEEDED",
            Self::Canceled => "CANCELED",
            Self::Aborted => "ABORTED",
        })
    }
}

/// How a goal ended. The status is `Unknown` if the server does not know the id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct GoalResult {
    pub status: GoalStatus,
    pub error_code: u16,
    pub error_msg: String,
    /// The field `path` of one of Nav2's types, which is too long to convert through `fields`.
    pub path: Option<Path>,
    /// The result's other fields.
    pub fields: DynamicMessage,
}

impl From<GoalStatus> for GoalResult {
    fn from(status: GoalStatus) -> Self {
        Self {
            status,
            error_code: 0,
            error_msg: String::new(),
            path: None,
            fields: DynamicMessage::default(),
        }
    }
}

/// A server's response to a cancel request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CancelReply {
    /// The goal is now CANCELING.
    Accepted,
    /// The server will not cancel it.
    Refused,
    /// The server does not know the id, or not yet.
    UnknownGoal,
    /// "Terminated" on the wire, but rcl also says this of a goal that is still CANCELING.
    NotCancelable,
}
