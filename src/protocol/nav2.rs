//! The contents of goals and service calls: Nav2's as plain values, and any other as fields.

use std::ops::Not;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Action, DynamicMessage, Service};
use crate::geometry::Pose;

/// The content of an action goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Goal {
    NavigateToPose {
        frame: Arc<str>,
        pose: Pose,
        behavior_tree: Arc<str>,
    },
    NavigateThroughPoses {
        poses: Path,
        behavior_tree: Arc<str>,
    },
    FollowPath {
        path: Path,
        controller_id: Arc<str>,
        goal_checker_id: Arc<str>,
        progress_checker_id: Arc<str>,
        #[serde(default, skip_serializing_if = "str::is_empty")]
        path_handler_id: Arc<str>,
    },
    Wait(Duration),
    Spin {
        angle: f64,
        allowance: Duration,
        #[serde(default, skip_serializing_if = "Not::not")]
        disable_collision_checks: bool,
    },
    BackUp(StraightMove),
    DriveOnHeading(StraightMove),
    ComputePathToPose(PlanRequest),
    ComputePathThroughPoses(PlanRequest),
    Declared(Action, DynamicMessage),
    /// A declared goal, and the value of its field `path`.
    DeclaredWithPath(Action, DynamicMessage, Path),
}

impl Goal {
    /// Returns the default action for this goal.
    pub fn action(&self) -> Action {
        match self {
            Self::NavigateToPose { .. } => Action::NAVIGATE_TO_POSE,
            Self::NavigateThroughPoses { .. } => Action::NAVIGATE_THROUGH_POSES,
            Self::FollowPath { .. } => Action::FOLLOW_PATH,
            Self::Wait(_) => Action::WAIT,
            Self::Spin { .. } => Action::SPIN,
            Self::BackUp(_) => Action::BACKUP,
            Self::DriveOnHeading(_) => Action::DRIVE_ON_HEADING,
            Self::ComputePathToPose(_) => Action::COMPUTE_PATH_TO_POSE,
            Self::ComputePathThroughPoses(_) => Action::COMPUTE_PATH_THROUGH_POSES,
            Self::Declared(action, _) | Self::DeclaredWithPath(action, ..) => *action,
        }
    }

    /// Returns the pose that the goal drives to, if it has one.
    pub fn destination(&self) -> Option<Pose> {
        match self {
            Self::NavigateToPose { pose, .. } => Some(*pose),
            Self::NavigateThroughPoses { poses: path, .. } | Self::FollowPath { path, .. } => {
                path.poses.last().copied()
            }
            _ => None,
        }
    }

    /// Returns whether the goal's leaf needs the result message, and not only the status.
    pub fn needs_result(&self) -> bool {
        match self {
            Self::ComputePathToPose(_)
            | Self::ComputePathThroughPoses(_)
            | Self::Declared(..)
            | Self::DeclaredWithPath(..) => true,
            // The result lists the waypoints that were skipped.
            Self::NavigateThroughPoses { poses, .. } => poses.poses.len() > 1,
            _ => false,
        }
    }
}

/// A straight move, in metres and m/s. An `allowance` of zero disables the server's timeout.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct StraightMove {
    pub distance: f64,
    pub speed: f64,
    pub allowance: Duration,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub disable_collision_checks: bool,
}

/// The feedback of both navigate actions.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub struct NavigationFeedback {
    pub current_pose: Pose,
    pub navigation_time: Duration,
    pub estimated_time_remaining: Duration,
    pub number_of_recoveries: u64,
    pub distance_remaining: f64,
    pub number_of_poses_remaining: usize,
    /// `None` if the action's feedback has no such field.
    pub waypoint_statuses: Option<super::WaypointStatuses>,
}

/// A request to the planner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct PlanRequest {
    pub goals: Path,
    /// In the frame of the goals. `None` is the robot's pose.
    pub start: Option<Pose>,
    pub planner_id: Arc<str>,
    /// The poses that a path to a single goal passes through, in the frame of the goals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub viapoints: Vec<Pose>,
}

/// Poses in one frame. Cheap to clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Path {
    pub frame: Arc<str>,
    pub poses: Arc<[Pose]>,
}

impl Path {
    /// Creates a path in `frame` with no poses.
    pub fn empty(frame: &Arc<str>) -> Self {
        Self { frame: frame.clone(), poses: Arc::default() }
    }

    /// Returns the length in metres.
    pub fn length(&self) -> f64 {
        self.poses.array_windows().map(|[from, to]| from.distance(*to)).fold(0.0, |a, b| a + b)
    }
}

/// Nodes compare their path in every tick, and most often with itself.
impl PartialEq for Path {
    fn eq(&self, other: &Self) -> bool {
        self.frame == other.frame
            && (Arc::ptr_eq(&self.poses, &other.poses) || self.poses == other.poses)
    }
}

/// A service call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Request {
    IsPathValid(Path),
    ClearCostmap(Service),
    Declared(Service, DynamicMessage),
    /// A declared request, and the value of its field `path`.
    DeclaredWithPath(Service, DynamicMessage, Path),
}

impl Request {
    /// Returns the service that this request is for.
    pub fn service(&self) -> Service {
        match self {
            Self::IsPathValid(_) => Service::IS_PATH_VALID,
            Self::ClearCostmap(service)
            | Self::Declared(service, _)
            | Self::DeclaredWithPath(service, ..) => *service,
        }
    }

    /// Returns the request for `service`, unless its service is fixed.
    pub(crate) fn with_service(mut self, service: Service) -> Self {
        if let Self::ClearCostmap(own) | Self::Declared(own, _) | Self::DeclaredWithPath(own, ..) =
            &mut self
        {
            *own = service;
        }
        self
    }

    /// Returns whether the call is idempotent. A declared service may have an effect on each call.
    pub fn is_safe_to_repeat(&self) -> bool {
        !matches!(self, Self::Declared(..) | Self::DeclaredWithPath(..))
    }
}

/// A service's response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Response {
    PathValid(bool),
    Fields(DynamicMessage),
    /// The driver could not send the request, for this reason.
    Unsent(String),
}
