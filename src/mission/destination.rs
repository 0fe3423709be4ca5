//! The poses that a mission is given, transformed to the global frame before the robot moves.

use crate::engine::{Tree, Value};
use crate::literal::Target;
use crate::navigator_keys::reset_waypoint_statuses;
use crate::protocol::NewGoal;
use crate::robot::Robot;

/// Transforms `goal` to the global frame where TF allows, and writes it to the blackboard.
pub(super) fn set_goal(
    goal: &mut NewGoal,
    tree: &mut Tree,
    Robot { frames, settings, .. }: &mut Robot,
) {
    frames.transform_all_to_global(&mut goal.poses);
    frames.set_mission_goal(&goal.poses);
    write_to_blackboard(goal, tree);
    reset_waypoint_statuses(tree, &goal.key, settings);
}

fn write_to_blackboard(goal: &NewGoal, tree: &mut Tree) {
    let single = goal.poses.first().filter(|_| !goal.is_list).cloned();
    tree.set(&goal.key, single.map_or_else(|| Value::object(goal.poses.clone()), Value::object));
}

/// Transforms the inputs that are in a frame of the robot to the global frame. An input has no
/// stamp, so one in any other frame keeps following that frame.
pub(super) fn transform_inputs(tree: &mut Tree, Robot { frames, settings, .. }: &mut Robot) {
    let relative = |(key, value): (&str, &Value)| {
        let Value::String(text) = value else { return None };
        let poses = Target::parse_list(text, tree.places()).ok()?;
        let is_relative = poses.iter().any(|pose| frames.is_attached_to_base(pose));
        is_relative.then(|| NewGoal { key: key.into(), is_list: poses.len() > 1, poses })
    };
    for mut goal in tree.blackboard().filter_map(relative).collect::<Vec<_>>() {
        frames.transform_all_to_global(&mut goal.poses);
        write_to_blackboard(&goal, tree);
    }
    reset_waypoint_statuses(tree, "goals", settings);
}
