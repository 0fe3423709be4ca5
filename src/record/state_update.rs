//! The observable state of a mission. A report needs nothing else, so any later release can create
//! one, whether or not it has the tree's node types.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::MapImage;
use crate::protocol::Level;

/// A change of a mission's observable state. It is valid until the next update of the same subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum StateUpdate {
    /// The mission's state: `starting`, `running`, `pausing`, `paused` or `stopping`.
    State { state: String },
    /// The tree's time, which advances with the recording's from here on, unless the mission is
    /// paused or the clock `is_simulated`.
    Clock {
        seconds: f64,
        #[serde(rename = "simulated", default, skip_serializing_if = "Not::not")]
        is_simulated: bool,
    },
    /// A node's state. `node` is its index in the outline.
    Node { node: usize, state: NodeState },
    /// One run of a node has ended. It follows the keys that had changed by then.
    NodeEnd(Box<NodeEnd>),
    /// A node's timeout or delay. `span` is its duration and its deadline in tree time, or `None`
    /// once it has ended.
    Countdown {
        node: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        span: Option<[f64; 2]>,
    },
    /// A blackboard entry. `scope` is an index in the outline. `value` is `None` once it is unset.
    Blackboard {
        #[serde(default)]
        scope: usize,
        key: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<String>,
    },
    /// The robot's pose in the global frame.
    Pose { x: f64, y: f64, yaw: f64 },
    /// The waypoints of the latest motion goal.
    Route { points: Vec<[f64; 2]> },
    /// One of the mission's goals has entered `phase`.
    Goal { id: String, action: String, phase: GoalPhase },
    /// The result of a stop confirmation.
    Stop { confirmed: bool },
    /// A log message.
    Log { level: Level, text: String },
    /// The robot's map.
    Map(MapImage),
    /// The mission has finished.
    End(MissionEnd),
}

impl StateUpdate {
    pub(super) fn topic(&self) -> &'static str {
        match self {
            Self::State { .. } => "/state",
            Self::Clock { .. } => "/clock",
            Self::Node { .. } => "/node",
            Self::NodeEnd(_) => "/node_end",
            Self::Countdown { .. } => "/countdown",
            Self::Blackboard { .. } => "/blackboard",
            Self::Pose { .. } => "/pose",
            Self::Route { .. } => "/route",
            Self::Goal { .. } => "/goal",
            Self::Stop { .. } => "/stop",
            Self::Log { .. } => "/log",
            Self::Map(_) => "/map",
            Self::End(_) => "/end",
        }
    }

    /// Returns the index of the node that the update names.
    pub(super) fn node(&self) -> Option<usize> {
        match self {
            Self::Node { node, .. } | Self::Countdown { node, .. } => Some(*node),
            Self::NodeEnd(end) => Some(end.node),
            Self::End(end) => end.node,
            _ => None,
        }
    }
}

/// The end of one run of a node. A result that repeats in consecutive ticks is one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeEnd {
    /// The node's index in the outline.
    pub node: usize,
    /// `Success`, `Failure` or `Halted`.
    pub state: NodeState,
    /// The run's duration on the tree's clock.
    pub seconds: f64,
    /// The name of the failure's reason, if the node reported one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Nav2's error code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<u16>,
    /// The failure's details.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// Whether the node failed by itself, and not because a child did.
    #[serde(rename = "origin", skip_serializing_if = "Not::not")]
    pub is_origin: bool,
    /// `Some` if the node is a timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<TimeoutUsage>,
    /// The values of the ports that refer to keys, and of the keys in scripts, before the node's
    /// post-conditions ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<PortValue>,
    /// The other nodes that were running. If it is `Some`, all keys are exact at this update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Vec<usize>>,
}

/// A timeout's duration, and the part of it that a run used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct TimeoutUsage {
    pub seconds: f64,
    pub used_seconds: f64,
}

/// The value of a port or a key. It is `None` if the key is unset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct PortValue {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

/// A mission's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MissionEnd {
    /// The exit code of a process that runs only this mission.
    pub exit_code: u8,
    /// The result as the log has it.
    pub verdict: String,
    /// The kind of result.
    pub outcome: MissionOutcome,
    /// A failure's reason, `not_started` or `unconfirmed_stop`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The index of the node that caused a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<usize>,
    /// The tree's duration on its own clock.
    pub seconds: f64,
}

/// The kinds of result. A mission whose stop is not confirmed has failed, whatever its tree did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissionOutcome {
    /// The root returned SUCCESS.
    Succeeded,
    /// The mission failed, or did not start.
    #[default]
    Failed,
    /// A request or a signal ended the mission.
    Cancelled,
    /// The mission may continue as a new run, which has a recording of its own.
    Suspended,
}

/// A node's displayed state. Unlike a status, a result persists until the node or an ancestor
/// restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum NodeState {
    #[default]
    Idle,
    Running,
    Success,
    Failure,
    Halted,
}

/// The phases of a goal, in chronological order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum GoalPhase {
    Sent,
    Accepted,
    Cancelling,
    Succeeded,
    Canceled,
    Aborted,
    /// Aborted because our next goal on the same action preempted it, as with each new path.
    Replaced,
    Rejected,
    /// No longer tracked, and its result was never received.
    Lost,
}

impl GoalPhase {
    /// Returns whether the phase is terminal.
    pub fn is_terminal(self) -> bool {
        self > Self::Cancelling
    }
}
