//! NavigateToPose and NavigateThroughPoses.

use super::server::{
    ERROR_CODE, ERROR_MSG, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf, require_action,
};
use crate::engine::{Builder, Context, Kind, Node, NodeType, Port};
use crate::literal::Target;
use crate::nodes::navigation::drive::{
    ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE, DriveMode, DriveTask, GOAL, Navigator, TolerancePorts,
};
use crate::nodes::navigation::navigate_detour::BEHAVIOR_TREE;
use crate::protocol::Action;

pub(super) const TO_POSE: NodeType = NodeType::new(
    Kind::Action,
    "NavigateToPose",
    "Drives to a pose through `navigate_to_pose`, and verifies the arrival with TF.",
    |node| {
        let action = require_action(node, Action::NAVIGATE_TO_POSE);
        build(node, "goal", Navigator::ToPose(action))
    },
)
.motion()
.ports(&with_common_ports(GOAL));

pub(super) const THROUGH_POSES: NodeType = NodeType::new(
    Kind::Action,
    "NavigateThroughPoses",
    "Drives through poses with `navigate_through_poses`, and verifies the arrival with TF.",
    |node| {
        let action = require_action(node, Action::NAVIGATE_THROUGH_POSES);
        build(node, "goals", Navigator::ThroughPoses(action))
    },
)
.motion()
.ports(&with_common_ports(Port::new::<Vec<Target>>("goals", "The goal poses, in order.")));

const fn with_common_ports(goal: Port) -> [Port; 8] {
    [
        goal,
        BEHAVIOR_TREE,
        ARRIVAL_TOLERANCE,
        ARRIVAL_YAW_TOLERANCE,
        ERROR_CODE,
        ERROR_MSG,
        SERVER_NAME,
        SERVER_TIMEOUT,
    ]
}

fn build(node: &mut Builder, port: &str, navigator: Navigator) -> Node {
    let (goals, tree) = (node.input::<Vec<Target>>(port), node.optional_input(BEHAVIOR_TREE.name));
    let tolerance = TolerancePorts::new(node);
    let start = move |cx: &mut Context| {
        let behavior_tree = tree.as_ref().and_then(|tree| cx.try_read(tree)).unwrap_or_default();
        let (goal, mode) = DriveMode::through(cx.read(&goals)?, navigator, behavior_tree)?;
        let tolerance = tolerance.read(cx)?;
        Ok(DriveTask::new(cx, goal, mode, tolerance))
    };
    create_nav2_leaf(node, start, move |saved, cx| {
        Ok(DriveTask::resume(cx, saved, Some(navigator)))
    })
}
