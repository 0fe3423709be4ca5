//! The requests that a node accepts, and its replies.

use std::fmt;

use super::{LifecycleState, TransitionSelector};
use crate::dispatch::{MissionRequestError, NavigationErrorCode};
use crate::literal::Target;
use crate::protocol::{GoalId, GoalResult, GoalStatus};
use crate::robot::TreeServiceError;

/// A request. Each caller `C` gets exactly one reply, and each goal with an id exactly one result.
#[derive(Debug)]
pub enum Request<C> {
    /// Runs the default tree, unless a mission is running.
    Start(C),
    /// Updates or replaces the mission.
    Goal(GoalRequest),
    /// Reads the trees, places and nodes again.
    Reload(C),
    /// Stops the robot, and pauses the current and any later mission.
    Pause(C),
    /// Clears a pause.
    Resume(C),
    /// Ends every mission, and clears a pause.
    Cancel(C),
    /// Ends the mission of one goal.
    CancelGoal(GoalId),
    /// Calls the service of this name that a tree serves.
    TreeService(C, String),
    /// Makes a lifecycle transition.
    ChangeState(C, TransitionSelector),
}

/// A navigation goal.
#[derive(Clone, Debug, PartialEq)]
pub struct GoalRequest {
    /// The action goal's id, or `None` for a pose from a topic.
    pub id: Option<GoalId>,
    /// The target poses, or `None` if a pose is not finite.
    pub poses: Option<Vec<Target>>,
    /// Whether the action is NavigateThroughPoses.
    pub is_through_poses: bool,
    /// The goal's `behavior_tree`. An empty name selects the default tree.
    pub tree_name: String,
}

/// The result of a request that succeeded. It displays as the reply's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Reply {
    Started,
    Reloaded,
    Paused,
    PausedWhileIdle,
    Resumed,
    NoMission,
    MissionEnded,
    MissionReplaced,
    StateChanged,
    PassedToTree,
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Started => "started",
            Self::Reloaded => "reloaded, for the next mission",
            Self::Paused => "paused: the robot is stationary",
            Self::PausedWhileIdle => "paused: the next mission waits for a resume",
            Self::Resumed => "resumed",
            Self::NoMission => "no mission is running",
            Self::MissionEnded => "the mission has ended, and the robot is stationary",
            Self::MissionReplaced => "the mission has ended, and another has begun",
            Self::StateChanged => "the lifecycle state has changed",
            Self::PassedToTree => "the tree has accepted the request",
        })
    }
}

/// The reason why a request failed. It displays as the reply's message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs)]
pub enum RequestError {
    #[error("the node is {}", .0.label())]
    NotActive(LifecycleState),
    #[error("the state `{}` has no such transition", .0.label())]
    InvalidTransition(LifecycleState),
    #[error("the node runs only one mission")]
    SingleMission,
    #[error("a mission is running")]
    MissionRunning,
    #[error("no mission is paused")]
    NotPaused,
    #[error("a pose is not finite")]
    PoseNotFinite,
    #[error("the goal has no poses")]
    NoPoses,
    #[error("TF has no frame `{0}`")]
    UnknownFrame(String),
    #[error("{0}")]
    BadTree(String),
    #[error(transparent)]
    InvalidMission(#[from] MissionRequestError),
    #[error(transparent)]
    TreeService(#[from] TreeServiceError),
    /// Holds the driver's message.
    #[error("{0}")]
    CannotOpenEndpoints(String),
    #[error("reload failed, so the previous tree is kept: {0}")]
    ReloadFailed(String),
    #[error("no new motion: {0}")]
    Blocked(String),
    #[error("stop not confirmed: {0}")]
    StopNotConfirmed(String),
    #[error("resumed before the robot was stationary")]
    ResumedBeforeStop,
    #[error("a later pause overrides the request")]
    PausedAgain,
    #[error("a later cancel overrides the request")]
    Cancelled,
    #[error("a new goal has replaced it")]
    Replaced,
    #[error("the node is deactivated")]
    Deactivated,
    #[error("the node is shutting down")]
    ShuttingDown,
}

impl RequestError {
    /// Returns whether the request was valid, and a later request or a signal has overridden it.
    pub fn is_preemption(&self) -> bool {
        use RequestError::{Cancelled, Deactivated, PausedAgain, Replaced, ShuttingDown};
        matches!(self, PausedAgain | Cancelled | Replaced | Deactivated | ShuttingDown)
    }

    pub(super) fn to_goal_result(&self, is_through_poses: bool) -> GoalResult {
        let code = match self {
            _ if self.is_preemption() => {
                return GoalResult { error_msg: self.to_string(), ..GoalStatus::Aborted.into() };
            }
            Self::BadTree(_) => NavigationErrorCode::BadTree,
            Self::UnknownFrame(_) => NavigationErrorCode::NoTransform,
            _ => NavigationErrorCode::Unknown,
        };
        code.to_goal_result(is_through_poses, self.to_string())
    }
}
