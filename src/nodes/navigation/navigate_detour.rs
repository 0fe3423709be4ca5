//! NavigateDetour, and NavigateToWaypoint, which is a NavigateDetour without `via`.

use std::sync::Arc;

use super::drive::{
    ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE, DriveMode, DriveTask, GOAL, TolerancePorts,
    create_drive_leaf,
};
use crate::engine::{Builder, Input, Kind, Node, NodeType, Port};
use crate::literal::Target;
use crate::protocol::{Action, Server};

pub(in crate::nodes) const BEHAVIOR_TREE: Port =
    Port::new::<Arc<str>>("behavior_tree", "The full path of the tree that Nav2's navigator runs.")
        .or("");

pub(crate) const NAVIGATE_DETOUR: NodeType = NodeType::new(
    Kind::Action,
    "NavigateDetour",
    "Drives a path from Nav2's planner to the goal, through `navigate_to_pose`, or through \
     `navigate_through_poses` if `via` has any poses.",
    |node| {
        let via = node.input("via");
        build(node, via)
    },
)
.motion()
.ports(&[
    GOAL,
    Port::new::<Vec<Target>>("via", "Poses or places to pass first, separated by `|`.").or(""),
    BEHAVIOR_TREE,
    ARRIVAL_TOLERANCE,
    ARRIVAL_YAW_TOLERANCE,
]);

pub(crate) const NAVIGATE_TO_WAYPOINT: NodeType = NodeType::new(
    Kind::Action,
    "NavigateToWaypoint",
    "Drives to the goal through `navigate_to_pose`.",
    |node| build(node, Vec::new().into()),
)
.motion()
.ports(&[GOAL, BEHAVIOR_TREE, ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE]);

fn build(node: &mut Builder, via: Input<Vec<Target>>) -> Node {
    let has_via = via.constant().map(|via| !via.is_empty());
    if has_via != Some(true) {
        node.needs(Server::Action(Action::NAVIGATE_TO_POSE));
    }
    if has_via != Some(false) {
        node.needs(Server::Action(Action::NAVIGATE_THROUGH_POSES));
    }
    let (goal, behavior_tree) = (node.input("goal"), node.input("behavior_tree"));
    let tolerance = TolerancePorts::new(node);
    create_drive_leaf(move |cx| {
        let mode = DriveMode::planned(cx.read(&via)?, cx.read(&behavior_tree)?);
        let (goal, tolerance) = (cx.read(&goal)?, tolerance.read(cx)?);
        Ok(DriveTask::new(cx, goal, mode, tolerance))
    })
}
