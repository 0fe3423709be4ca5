//! NavigateDirect, which drives a straight line to its goal.

use std::sync::Arc;

use super::drive::{
    ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE, DriveMode, DriveTask, GOAL, TolerancePorts,
    create_drive_leaf,
};
use super::straight_line::ControllerPlugins;
use crate::engine::{Builder, Kind, Node, NodeType, Port};
use crate::nodes::task::read_optional;
use crate::protocol::{Action, Server, Service};

pub(crate) const NAVIGATE_DIRECT: NodeType = NodeType::new(
    Kind::Action,
    "NavigateDirect",
    "Drives the straight line to the goal through `follow_path`. Fails with `blocked` as soon as \
     `is_path_valid` finds the line obstructed, before or during the drive.",
    build,
)
.motion()
.ports(&[
    GOAL,
    plugin_port("controller_id", "The controller. Default: the parameter."),
    plugin_port("goal_checker_id", "The goal checker. Default: the parameter."),
    plugin_port("progress_checker_id", "The progress checker. Default: the parameter."),
    plugin_port("path_handler_id", "The path handler, from Lyrical on. Default: the parameter."),
    ARRIVAL_TOLERANCE,
    ARRIVAL_YAW_TOLERANCE,
]);

const fn plugin_port(name: &'static str, help: &'static str) -> Port {
    Port::new::<Arc<str>>(name, help).optional()
}

fn build(node: &mut Builder) -> Node {
    node.needs(Server::Action(Action::FOLLOW_PATH));
    node.needs(Server::Service(Service::IS_PATH_VALID));
    let (goal, tolerance) = (node.input("goal"), TolerancePorts::new(node));
    let [controller, goal_checker, progress_checker, path_handler] =
        ["controller_id", "goal_checker_id", "progress_checker_id", "path_handler_id"]
            .map(|name| node.optional_input(name));
    create_drive_leaf(move |cx| {
        let settings = &cx.robot.settings;
        let read = |port, default: &Arc<str>| {
            read_optional(cx, port).map(|id| id.unwrap_or_else(|| default.clone()))
        };
        let mode = DriveMode::Straight(ControllerPlugins {
            controller_id: read(&controller, &settings.controller_id)?,
            goal_checker_id: read(&goal_checker, &settings.goal_checker_id)?,
            progress_checker_id: read(&progress_checker, &settings.progress_checker_id)?,
            path_handler_id: read(&path_handler, &settings.path_handler_id)?,
        });
        let (goal, tolerance) = (cx.read(&goal)?, tolerance.read(cx)?);
        Ok(DriveTask::new(cx, goal, mode, tolerance))
    })
}
