//! The navigation leaves of docs/patterns.md, which differ only in the source of their goal.

use std::sync::Arc;

use super::drive::{
    ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE, DriveMode, DriveTask, Navigator, TolerancePorts,
    create_drive_leaf,
};
use crate::engine::{Builder, Kind, Node, NodeType, Port};
use crate::literal::Target;
use crate::protocol::{Action, Server};

pub(super) const GOAL_POSITION: Port =
    Port::new::<Target>("goal_position", "The goal pose.").or("{goal_position}");
const ROUTE: Port = Port::new::<Vec<Target>>("route", "A route's name, or poses separated by `|`.");
const TARGET: Port = Port::new::<Target>("target", "The pose to face.").or("{target}");

pub(in crate::nodes) const TO_GOAL: NodeType =
    NodeType::new(Kind::Action, "NavigateToGoal", "Drives to `goal_position`.", |node| {
        build(node, GOAL_POSITION.name, Navigator::ToPose(Action::NAVIGATE_TO_POSE))
    })
    .motion()
    .ports(&with_tolerance_ports(GOAL_POSITION));

pub(in crate::nodes) const TO_SAFE_POSITION: NodeType = NodeType::new(
    Kind::Action,
    "ReturnToSafePosition",
    "Drives to the place `safe_position` of the places file.",
    |node| build(node, "goal", Navigator::ToPose(Action::NAVIGATE_TO_POSE)),
)
.motion()
.ports(&with_tolerance_ports(Port::new::<Target>("goal", "The safe place.").or("safe_position")));

pub(in crate::nodes) const VIA_MAIN_ROUTE: NodeType = NodeType::new(
    Kind::Action,
    "NavigateViaMainRoute",
    "Drives the route `main_route` of the places file, through `navigate_through_poses`.",
    |node| build(node, ROUTE.name, Navigator::ThroughPoses(Action::NAVIGATE_THROUGH_POSES)),
)
.motion()
.ports(&with_tolerance_ports(ROUTE.or("main_route")));

pub(in crate::nodes) const VIA_ALTERNATE_ROUTE: NodeType = VIA_MAIN_ROUTE
    .renamed(
        "NavigateViaAlternateRoute",
        "Drives the route `alternate_route` of the places file, through `navigate_through_poses`.",
    )
    .ports(&with_tolerance_ports(ROUTE.or("alternate_route")));

pub(in crate::nodes) const APPROACH_TARGET: NodeType = NodeType::new(
    Kind::Action,
    "ApproachTarget",
    "Drives to a stand-off distance from a target, on the robot's side of it, and faces it.",
    |node| {
        node.needs(Server::Action(Action::NAVIGATE_TO_POSE));
        let (target, distance) = (node.input(TARGET.name), node.input::<f64>("stand_off"));
        if let Some(distance) = distance.constant().filter(|distance| **distance < 0.0) {
            node.reject_port("stand_off", format!("`{distance}` is negative"));
        }
        let tolerance = TolerancePorts::new(node);
        create_drive_leaf(move |cx| {
            let (target, mode) =
                (cx.read(&target)?, DriveMode::Approach(cx.read(&distance)?.abs()));
            let tolerance = tolerance.read(cx)?;
            Ok(DriveTask::new(cx, target, mode, tolerance))
        })
    },
)
.motion()
.ports(&[
    TARGET,
    Port::new::<f64>("stand_off", "The distance from the robot's centre to the target, in metres.")
        .or("0.8"),
    ARRIVAL_TOLERANCE,
    ARRIVAL_YAW_TOLERANCE,
]);

pub(in crate::nodes) const ALIGN_WITH_TARGET: NodeType = NodeType::new(
    Kind::Action,
    "AlignWithTarget",
    "Rotates in place to face a target, through `spin`.",
    |node| {
        node.needs(Server::Action(Action::SPIN));
        let (target, tolerance) = (node.input(TARGET.name), TolerancePorts::new(node));
        create_drive_leaf(move |cx| {
            let (target, tolerance) = (cx.read(&target)?, tolerance.read(cx)?);
            Ok(DriveTask::new(cx, target, DriveMode::Turn, tolerance))
        })
    },
)
.motion()
.ports(&with_tolerance_ports(TARGET));

const fn with_tolerance_ports(goal: Port) -> [Port; 3] {
    [goal, ARRIVAL_TOLERANCE, ARRIVAL_YAW_TOLERANCE]
}

fn build(node: &mut Builder, port: &str, navigator: Navigator) -> Node {
    node.needs(Server::Action(navigator.action()));
    let (goals, tolerance) = (node.input::<Vec<Target>>(port), TolerancePorts::new(node));
    create_drive_leaf(move |cx| {
        let (goal, mode) = DriveMode::through(cx.read(&goals)?, navigator, Arc::default())?;
        let tolerance = tolerance.read(cx)?;
        Ok(DriveTask::new(cx, goal, mode, tolerance))
    })
}
