//! The conversions for BehaviorTree.ROS2's ExecuteTree action, whose goals are submitted missions.

use serde_json::json;

use crate::dispatch::scheduler::{MissionStatus, Submission, SubmissionState};
use crate::protocol::{DynamicMessage, GoalId, GoalResult, GoalStatus};

pub(super) const INTERFACE: &str = "btcpp_ros2_interfaces/action/ExecuteTree";

/// The constants of `btcpp_ros2_interfaces/NodeStatus`.
const IDLE: u8 = 0;
const SUCCESS: u8 = 2;
const FAILURE: u8 = 3;

/// Converts the goal `id`. Its mission has the same id, unless the payload gives one.
pub(super) fn read_submission(id: GoalId, goal: &DynamicMessage) -> Submission {
    // A goal that is too large to read has no fields.
    let payload = goal.string("payload").unwrap_or("the goal is too large");
    Submission::parse_payload(goal.string("target_tree").unwrap_or(""), payload, id.to_string())
}

/// Creates the result of a goal whose mission has `status`. If that is not final, the node is
/// exiting.
pub(super) fn create_result(status: &MissionStatus) -> GoalResult {
    let (goal_status, node_status) = match status.state {
        SubmissionState::Succeeded => (GoalStatus::Succeeded, SUCCESS),
        SubmissionState::Canceled => (GoalStatus::Canceled, IDLE),
        SubmissionState::Failed | SubmissionState::Rejected => (GoalStatus::Aborted, FAILURE),
        _ => (GoalStatus::Aborted, IDLE),
    };
    let fields =
        json!({"node_status": {"status": node_status}, "return_message": status.to_json()});
    GoalResult { fields: fields.into(), ..goal_status.into() }
}
