//! Fixes a goal that is given in a robot-fixed frame at its global pose when the drive starts.
//!
//! A leaf that starts again is replanning if a throttle, a PipelineSequence or a RecoveryNode has
//! restarted its branch within one run. It then reuses its goal. Any other start, such as the next
//! cycle of a Repeat, is a new drive.

use crate::engine::{Branch, Context, Status, TickResult};
use crate::geometry::Pose;
use crate::literal::Target;
use crate::protocol::Goal;
use crate::robot::ReplanningScope;

/// Ticks the child at `child_index` within `scope`.
pub(in crate::nodes) fn tick_in_scope(
    scope: &mut ReplanningScope,
    branch: &mut Branch,
    child_index: usize,
    cx: &mut Context,
) -> TickResult {
    let is_starting = branch.status_of(child_index) != Status::Running;
    cx.robot.frames.fixed_goals.enter_scope(scope, is_starting);
    let result = branch.tick(child_index, cx);
    cx.robot.frames.fixed_goals.exit_scope();
    result
}

/// Returns `targets`, with those that are stamped or in a robot-fixed frame transformed to the
/// global frame where TF allows. If the current leaf is replanning, they keep their previous poses.
pub(in crate::nodes) fn fix_goals(cx: &mut Context, targets: Vec<Target>) -> Vec<Target> {
    let (node_index, robot) = (cx.node().index(), &mut *cx.robot);
    let frames = &mut robot.frames;
    let relative_indices: Vec<_> = (0..targets.len())
        .filter(|&i| targets[i].stamp.is_some() || frames.is_attached_to_base(&targets[i]))
        .collect();
    if relative_indices.is_empty() {
        return targets;
    }
    let restarted = frames.fixed_goals.find_restarted(node_index, &targets);
    // A planner that runs concurrently with a FollowPath to the same goal is replanning too.
    let find_followed = || {
        let Goal::FollowPath { path, .. } = robot.goals.remaining_motion()? else { return None };
        let latest = frames.fixed_goals.find_latest(&targets)?;
        let distance = Pose::from(latest.last()?).distance(*path.poses.last()?);
        (distance <= robot.settings.arrival_tolerance).then_some(latest)
    };
    let mut global = restarted.or_else(find_followed).unwrap_or(&targets).to_vec();
    for index in relative_indices {
        frames.transform_all_to_global(&mut global[index..=index]);
    }
    frames.fixed_goals.insert(node_index, targets, global.clone());
    global
}
