//! The Cancel nodes. Nav2's cancel the goals of every client; these cancel only this tree's.

use super::server::{SERVER_NAME, SERVER_TIMEOUT, resolve_action, resolve_optional_action};
use crate::engine::{Builder, Flow, Kind, Node, NodeType, Status};
use crate::nodes::task::create_instant_leaf;
use crate::protocol::{Action, MotionRole, OptionalAction};

const fn cancel_type(
    name: &'static str,
    help: &'static str,
    build: fn(&mut Builder) -> Node,
) -> NodeType {
    NodeType::new(Kind::Action, name, help, build).ports(&[SERVER_NAME, SERVER_TIMEOUT])
}

pub(super) const CONTROL: NodeType = cancel_type(
    "CancelControl",
    "Cancels this tree's `follow_path` goal, whose leaf then fails with `cancelled`.",
    |node| build(node, Action::FOLLOW_PATH),
);
pub(super) const SPIN: NodeType =
    cancel_type("CancelSpin", "Cancels this tree's `spin` goal.", |node| build(node, Action::SPIN));
pub(super) const BACK_UP: NodeType =
    cancel_type("CancelBackUp", "Cancels this tree's `backup` goal.", |node| {
        build(node, Action::BACKUP)
    });
pub(super) const DRIVE_ON_HEADING: NodeType =
    cancel_type("CancelDriveOnHeading", "Cancels this tree's `drive_on_heading` goal.", |node| {
        build(node, Action::DRIVE_ON_HEADING)
    });
pub(super) const WAIT: NodeType =
    cancel_type("CancelWait", "Cancels this tree's `wait` goal.", |node| build(node, Action::WAIT));
pub(super) const ASSISTED_TELEOP: NodeType =
    cancel_type("CancelAssistedTeleop", "Cancels this tree's `assisted_teleop` goal.", |node| {
        build(node, Action::ASSISTED_TELEOP)
    });
pub(super) const COMPUTE_AND_TRACK_ROUTE: NodeType = cancel_type(
    "CancelComputeAndTrackRoute",
    "Cancels this tree's `compute_and_track_route` goal.",
    |node| build_optional(node, OptionalAction::COMPUTE_AND_TRACK_ROUTE),
);
pub(super) const FOLLOW_OBJECT: NodeType =
    cancel_type("CancelFollowObject", "Cancels this tree's `follow_object` goal.", |node| {
        build_optional(node, OptionalAction::FOLLOW_OBJECT)
    });

fn build(node: &mut Builder, default_action: Action) -> Node {
    let action = resolve_action(node, default_action);
    create_cancel_leaf(node, action)
}

fn build_optional(node: &mut Builder, action: OptionalAction) -> Node {
    // Only a leaf that sends goals makes it a motion, whose server is then monitored.
    let action =
        resolve_optional_action(node, OptionalAction { role: MotionRole::NonMotion, ..action });
    create_cancel_leaf(node, action)
}

fn create_cancel_leaf(node: &mut Builder, action: Action) -> Node {
    let leaf = create_instant_leaf(node, move |cx| {
        cx.robot.goals.cancel_goals_on(action);
        Ok(true)
    });
    node.set_flow(Flow::always(Status::Success));
    leaf
}
