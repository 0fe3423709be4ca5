//! The planner server: `compute_path_to_pose` and `compute_path_through_poses`, which return their
//! result at the next step.

use super::shared_state::SharedState;
use super::task::{Task, aborted_result};
use crate::geometry::Pose;
use crate::protocol::{Action, GoalResult, GoalStatus, Path};
use crate::sim::world::PlanError;

pub(super) fn run(state: &mut SharedState) {
    for action in [Action::COMPUTE_PATH_TO_POSE, Action::COMPUTE_PATH_THROUGH_POSES] {
        if !state.is_up(action) {
            return;
        } else if state.is_cancel_requested(action) {
            state.end_all(action);
        }
        let result = match state.take_pending(action) {
            Some(Task::Plan { start, goals }) => compute_path(state, action, start, &goals),
            Some(Task::End(result)) => result,
            _ => continue,
        };
        state.end_current(action, result);
    }
}

fn compute_path(
    state: &SharedState,
    action: Action,
    start: Option<Pose>,
    goals: &[Pose],
) -> GoalResult {
    match state.world.plan(start.unwrap_or(state.base.pose), goals) {
        Ok(tracker) => GoalResult {
            path: Some(Path {
                frame: state.frames.map.clone(),
                poses: tracker.remaining_poses().into(),
            }),
            ..GoalStatus::Succeeded.into()
        },
        Err(error) => to_aborted_result(error, action == Action::COMPUTE_PATH_THROUGH_POSES),
    }
}

/// Converts `error` to an aborted result. ComputePathThroughPoses has the same codes as
/// ComputePathToPose, from 300.
pub(super) fn to_aborted_result(error: PlanError, is_through_poses: bool) -> GoalResult {
    aborted_result(error as u16 + 100 * u16::from(is_through_poses), error)
}
