//! ComputePathToPose and ComputePathThroughPoses.

use std::task::{Poll, ready};

use super::server::{
    ERROR_CODE, ERROR_MSG, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf, plugin_port,
    read_plugin_id, require_action,
};
use crate::engine::{
    Builder, Context, GoalUpdateRole, Input, Kind, Node, NodeType, Output, Port, Value,
};
use crate::failure::Failure;
use crate::goals::{GoalHandle, SavedGoal};
use crate::literal::Target;
use crate::nodes::navigation::replanning::fix_goals;
use crate::nodes::task::{
    ResumableTask, Task, TaskPoll, halt_goal, poll_goal_result, read_optional,
};
use crate::protocol::{Action, Goal, GoalResult, Path, PlanRequest, Server};
use crate::robot::{PlanHandle, Robot};

pub(super) const TO_POSE: NodeType =
    NodeType::new(Kind::Action, "ComputePathToPose", "Plans a path to a pose.", |node| {
        let ports = PlannerPorts {
            goals: node.input("goal"),
            viapoints: node.optional_input("viapoints"),
            last_reached_index: None,
        };
        build(node, ports, Action::COMPUTE_PATH_TO_POSE, Goal::ComputePathToPose)
    })
    .with_goal_update_role(GoalUpdateRole::Planner)
    .ports(&with_common_ports(
        Port::new::<Target>("goal", "The goal pose."),
        Port::new::<Vec<Target>>(
            "viapoints",
            "The poses to pass through first. They need Lyrical.",
        )
        .optional()
        .may_be_unset(),
    ));

pub(super) const THROUGH_POSES: NodeType =
    NodeType::new(Kind::Action, "ComputePathThroughPoses", "Plans a path through poses.", |node| {
        let ports = PlannerPorts {
            goals: node.input("goals"),
            viapoints: None,
            last_reached_index: node.output("last_reached_index"),
        };
        build(node, ports, Action::COMPUTE_PATH_THROUGH_POSES, Goal::ComputePathThroughPoses)
    })
    .with_goal_update_role(GoalUpdateRole::Planner)
    .ports(&with_common_ports(
        Port::new::<Vec<Target>>("goals", "The poses to pass through, in order."),
        Port::new::<i32>(
            "last_reached_index",
            "The index of the last goal that a partial path reaches, or -1.",
        )
        .output(),
    ));

const fn with_common_ports(goal: Port, own_port: Port) -> [Port; 10] {
    [
        goal,
        own_port,
        Port::new::<Target>("start", "The start pose. Default: the robot's pose.")
            .optional()
            .may_be_unset(),
        Port::new::<bool>("use_start", "False ignores `start`.").optional(),
        plugin_port("planner_id", "The planner."),
        Port::new::<Path>("path", "The path. It is empty after a failure or a halt.").output(),
        ERROR_CODE,
        ERROR_MSG,
        SERVER_NAME,
        SERVER_TIMEOUT,
    ]
}

/// The ports in which the two nodes differ.
struct PlannerPorts {
    goals: Input<Vec<Target>>,
    viapoints: Option<Input<Vec<Target>>>,
    last_reached_index: Option<Output>,
}

fn build(
    node: &mut Builder,
    PlannerPorts { goals, viapoints, last_reached_index }: PlannerPorts,
    default_action: Action,
    goal: fn(PlanRequest) -> Goal,
) -> Node {
    let action = require_action(node, default_action);
    node.needs(Server::Transforms);
    let planner = node.input("planner_id");
    let (start, use_start) =
        (node.optional_input::<Target>("start"), node.optional_input("use_start"));
    let output = node.output("path");
    let resume_goals = goals.clone();
    let start = move |cx: &mut Context| {
        let use_start = read_optional(cx, &use_start)?.unwrap_or(true);
        let start = start.as_ref().filter(|_| use_start).and_then(|start| cx.try_read(start));
        let (goals, planner_id) = (cx.read(&goals)?, read_plugin_id(cx, &planner));
        let viapoints = viapoints.as_ref().and_then(|input| cx.try_read(input)).unwrap_or_default();
        let fixed_poses = fix_goals(cx, [&viapoints[..], &goals].concat());
        let frames = &mut cx.robot.frames;
        let start = start.map(|start| frames.place(&[start]).map(|poses| poses.poses[0]));
        let Path { frame, poses } = frames.place(&fixed_poses)?;
        let (via_poses, goal_poses) = poses.split_at(viapoints.len());
        let plan = PlanRequest {
            start: start.transpose()?,
            goals: Path { frame, poses: goal_poses.into() },
            viapoints: via_poses.into(),
            planner_id,
        };
        let plan_handle = frames.goal_usage.start_plan(&goals);
        Ok(PlanningTask {
            goal_handle: cx.robot.goals.request_on(action, goal(plan)),
            plan_handle,
            output,
            last_reached_index,
        })
    };
    create_nav2_leaf(node, start, move |saved, cx| {
        let goals = cx.try_read(&resume_goals).unwrap_or_default();
        Ok(PlanningTask {
            goal_handle: cx.robot.goals.resume(action, saved),
            plan_handle: cx.robot.frames.goal_usage.start_plan(&goals),
            output,
            last_reached_index,
        })
    })
}

#[derive(Clone)]
struct PlanningTask {
    goal_handle: GoalHandle,
    plan_handle: PlanHandle,
    output: Option<Output>,
    last_reached_index: Option<Output>,
}

impl PlanningTask {
    fn write_outputs(&self, result: Option<GoalResult>, cx: &mut Context) {
        let index =
            result.as_ref().and_then(|result| result.fields.get("last_reached_index")?.as_i64());
        self.last_reached_index
            .inspect(|output| output.write(Value::Integer(index.unwrap_or(-1)), cx));
        let path = result
            .and_then(|result| result.path)
            .unwrap_or_else(|| Path::empty(&cx.robot.settings.global_frame));
        self.output.inspect(|output| output.write(Value::object(path), cx));
    }
}

impl Task for PlanningTask {
    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let (outcome, result) = ready!(poll_goal_result(cx, self.goal_handle));
        let now = cx.mission_time();
        if cx.robot.frames.goal_usage.end_plan(self.plan_handle, now, outcome.is_ok()) {
            // The plan for the new goal does not wait for the next periodic tick.
            cx.yield_now();
        }
        self.write_outputs(result.filter(|_| outcome.is_ok()), cx);
        Poll::Ready(outcome)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        let now = cx.mission_time();
        cx.robot.frames.goal_usage.end_plan(self.plan_handle, now, false);
        self.write_outputs(None, cx);
        halt_goal(cx, self.goal_handle)
    }
}

impl ResumableTask for PlanningTask {
    type State = SavedGoal;
    const HAS_EFFECT: bool = false;

    fn save(&self, robot: &Robot) -> SavedGoal {
        let Self { goal_handle, plan_handle: _, output: _, last_reached_index: _ } = self;
        robot.save_goal(*goal_handle)
    }
}
