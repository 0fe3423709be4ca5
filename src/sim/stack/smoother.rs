//! The smoother server: `smooth_path`, as a repeated moving average.

use std::time::Duration;

use serde_json::json;

use super::shared_state::SharedState;
use super::task::aborted_result;
use crate::geometry::Pose;
use crate::protocol::{DynamicMessage, GoalResult, GoalStatus, Path};
use crate::sim::world::WorldView;

const INVALID_SMOOTHER: u16 = 501;
const SMOOTHED_PATH_IN_COLLISION: u16 = 503;
const INVALID_PATH: u16 = 505;
const ITERATION_COUNT: usize = 5;

/// Returns the result for `goal` and its `path`. The path's ends stay, and no pose is moved into an
/// obstacle.
pub(super) fn smooth_path(
    state: &SharedState,
    goal: &DynamicMessage,
    path: Option<&Path>,
) -> Result<GoalResult, GoalResult> {
    (state.plugins.smoothers.check_id(goal.string("smoother_id").unwrap_or_default()))
        .map_err(|error| aborted_result(INVALID_SMOOTHER, error))?;
    let path = path
        .filter(|path| !path.poses.is_empty() && path.poses.iter().all(|pose| pose.is_finite()))
        .ok_or_else(|| aborted_result(INVALID_PATH, "the path is empty or not finite"))?;
    let mut poses = state.transform_to_map(&path.frame, &path.poses, INVALID_PATH)?;
    let is_free = |pose| state.world.clearance(WorldView::GlobalCostmap, pose) >= 0.0;
    for _ in 0..ITERATION_COUNT {
        for index in 1..poses.len() - 1 {
            let midpoint = poses[index - 1].interpolate(poses[index + 1], 0.5);
            let smoothed = Pose { yaw: midpoint.yaw, ..poses[index].interpolate(midpoint, 0.5) };
            if is_free(smoothed) {
                poses[index] = smoothed;
            }
        }
    }
    if goal.is_true("check_for_collisions") && !poses.iter().copied().all(is_free) {
        return Err(aborted_result(SMOOTHED_PATH_IN_COLLISION, "the smoothed path collides"));
    }
    let duration = DynamicMessage::encode_duration(Duration::ZERO);
    Ok(GoalResult {
        path: Some(state.create_map_path(poses)),
        fields: json!({"smoothing_duration": duration, "was_completed": true}).into(),
        ..GoalStatus::Succeeded.into()
    })
}
