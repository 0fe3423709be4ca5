//! Conditions on the robot's pose and the time.

use std::sync::Arc;
use std::time::Duration;

use super::inputs::{
    BASE_FRAME, DISTANCE, GLOBAL_FRAME, IGNORED_GLOBAL_FRAME, OutageFilter, RobotFrames,
    read_if_set,
};
use crate::engine::{Kind, NodeType, Port};
use crate::geometry::Pose;
use crate::literal::Target;
use crate::nodes::task::{create_instant_leaf, create_stateful_leaf};
use crate::time::TreeTime;

pub(super) const GOAL_REACHED: NodeType = NodeType::new(
    Kind::Condition,
    "GoalReached",
    "Whether the robot is within the parameter `goal_reached_tol` of a pose.",
    |node| {
        let (goal, robot_frames) = (node.input::<Target>("goal"), RobotFrames::new(node));
        let mut outage = OutageFilter::default();
        create_instant_leaf(node, move |cx| {
            let goal = cx.read(&goal)?;
            let distance = robot_frames
                .read_pose(cx)
                .and_then(|robot| Ok(robot.distance(cx.robot.frames.try_global_pose(&goal)?)));
            let tolerance = cx.robot.settings.goal_reached_tol;
            Ok(outage.filter(distance)?.is_some_and(|distance| distance <= tolerance))
        })
    },
)
.ports(&[Port::new::<Target>("goal", "The pose."), IGNORED_GLOBAL_FRAME, BASE_FRAME]);

pub(super) const TRANSFORM_AVAILABLE: NodeType = NodeType::new(
    Kind::Condition,
    "TransformAvailable",
    "Whether TF connects two frames.",
    |node| {
        let [child, parent] = ["child", "parent"].map(|port| node.input::<Arc<str>>(port));
        node.require_robot();
        create_instant_leaf(node, move |cx| {
            let (parent, child) = (cx.read(&parent)?, cx.read(&child)?);
            Ok(cx.robot.frames.can_transform(&parent, &child))
        })
    },
)
.ports(&[
    Port::new::<Arc<str>>("child", "The child frame."),
    Port::new::<Arc<str>>("parent", "The parent frame."),
]);

pub(super) const TIME_EXPIRED: NodeType = NodeType::new(
    Kind::Condition,
    "TimeExpired",
    "Succeeds once per period since its first tick. Nav2's restarts when its parent resets it, \
     and so never succeeds under a reactive node; this one does.",
    |node| {
        let period = node.input::<Duration>("seconds");
        create_stateful_leaf(node, move |period_start: &mut Option<TreeTime>, cx| {
            let is_reached = cx.now - *period_start.get_or_insert(cx.now) >= cx.read(&period)?;
            *period_start = period_start.filter(|_| !is_reached).or(Some(cx.now));
            Ok(is_reached)
        })
    },
)
.ports(&[Port::new::<Duration>("seconds", "The period.").in_seconds().or("1")]);

pub(super) const DISTANCE_TRAVELED: NodeType = NodeType::new(
    Kind::Condition,
    "DistanceTraveled",
    "Succeeds each time the robot has moved by `distance`.",
    |node| {
        let (distance, robot_frames) =
            (node.input::<f64>(DISTANCE.name), RobotFrames::with_reference(node));
        let mut outage = OutageFilter::default();
        create_stateful_leaf(node, move |start: &mut Option<Pose>, cx| {
            let Some(pose) = outage.filter(robot_frames.read_pose(cx))? else { return Ok(false) };
            let is_reached = pose.distance(*start.get_or_insert(pose)) >= cx.read(&distance)?;
            *start = start.filter(|_| !is_reached).or(Some(pose));
            Ok(is_reached)
        })
    },
)
.ports(&[DISTANCE, GLOBAL_FRAME, BASE_FRAME]);

pub(super) const INITIAL_POSE_RECEIVED: NodeType = NodeType::new(
    Kind::Condition,
    "InitialPoseReceived",
    "Whether a flag is true. As under bt_navigator, only the tree or an input sets it.",
    |node| {
        let flag = node.input::<bool>("initial_pose_received");
        create_instant_leaf(node, move |cx| Ok(read_if_set(cx, &flag)?.unwrap_or(false)))
    },
)
.ports(&[Port::new::<bool>("initial_pose_received", "The flag.")
    .or("{initial_pose_received}")
    .may_be_unset()]);
