//! ComputeTimeout, which derives a timeout from the distance to the goal.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use super::named_drives::GOAL_POSITION;
use crate::engine::{
    Builder, Context, DurationBound, Flow, Kind, Node, NodeType, Output, Port, Value,
};
use crate::failure::{Failure, Reason};
use crate::goals::GoalHandle;
use crate::literal::{DurationUnit, Target, convert_to_duration};
use crate::nodes::task::{
    Task, TaskPoll, create_repeatable_task_leaf, halt_goal, poll_goal_result, read_optional,
};
use crate::protocol::{Action, Goal, PlanRequest, Server};

pub(in crate::nodes) const COMPUTE_TIMEOUT: NodeType = NodeType::new(
    Kind::Action,
    "ComputeTimeout",
    "Writes safety factor × distance ÷ expected speed, for a DynamicTimeout. The distance is the \
     length of the planned path. Fails if there is no path.",
    build,
)
.ports(&[
    GOAL_POSITION,
    Port::new::<f64>("expected_speed", "The robot's average speed, in m/s.").or("0.3"),
    Port::new::<f64>("safety_factor", "Above 1, and usually 1.5 to 2.").or("1.5"),
    Port::new::<Duration>("minimum", "The minimum timeout, since even a short drive must turn.")
        .or("10s"),
    Port::new::<bool>("straight_line", "Measure the straight line, with no planner.").or("false"),
    Port::new::<Arc<str>>(
        "planner_id",
        "The planner, if several are loaded. Default: the parameter.",
    )
    .optional(),
    Port::new::<Duration>("timeout_duration", "The computed timeout.")
        .or("{timeout_duration}")
        .output(),
]);

fn build(node: &mut Builder) -> Node {
    let (goal, min_timeout) = (node.input::<Target>(GOAL_POSITION.name), node.input("minimum"));
    let (speed, factor) = (node.input::<f64>("expected_speed"), node.input::<f64>("safety_factor"));
    let (is_straight, output) =
        (node.input::<bool>("straight_line"), node.output("timeout_duration"));
    if let Some(speed) = speed.constant().filter(|speed| **speed <= 0.0) {
        node.reject_port("expected_speed", format!("`{speed}` is not above 0"));
    }
    if let Some(factor) = factor.constant().filter(|factor| **factor <= 1.0) {
        node.reject_port("safety_factor", format!("`{factor}` is not above 1"));
    }
    let planner = node.optional_input::<Arc<str>>("planner_id");
    node.needs(Server::Transforms);
    if is_straight.constant() == Some(&true) {
        node.set_flow(Flow::Task(DurationBound::ZERO));
    } else {
        node.needs(Server::Action(Action::COMPUTE_PATH_TO_POSE));
    }
    create_repeatable_task_leaf(move |cx| {
        let (seconds_per_metre, min_timeout) =
            (cx.read(&factor)? / cx.read(&speed)?, cx.read(&min_timeout)?);
        let (goal, is_straight) = (cx.read(&goal)?, cx.read(&is_straight)?);
        let goals = cx.robot.frames.place(&[goal])?;
        let distance = if is_straight {
            GoalDistance::Known(cx.robot.frames.placed_robot()?.distance(goals.poses[0]))
        } else {
            let planner_id = read_optional(cx, &planner)?
                .unwrap_or_else(|| cx.robot.settings.planner_id.clone());
            let plan = PlanRequest { goals, start: None, planner_id, viapoints: Vec::new() };
            GoalDistance::Planning(cx.robot.goals.request(Goal::ComputePathToPose(plan)))
        };
        Ok(ComputeTimeoutTask { distance, seconds_per_metre, min_timeout, output })
    })
}

#[derive(Clone)]
struct ComputeTimeoutTask {
    distance: GoalDistance,
    seconds_per_metre: f64,
    min_timeout: Duration,
    output: Option<Output>,
}

#[derive(Clone, Copy)]
enum GoalDistance {
    Known(f64),
    Planning(GoalHandle),
}

impl Task for ComputeTimeoutTask {
    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let distance = match self.distance {
            GoalDistance::Known(distance) => distance,
            GoalDistance::Planning(goal_handle) => {
                let (outcome, result) = ready!(poll_goal_result(cx, goal_handle));
                outcome?;
                result.and_then(|result| result.path).map_or(0.0, |path| path.length())
            }
        };
        let seconds = distance * self.seconds_per_metre;
        let timeout = convert_to_duration(seconds, DurationUnit::Seconds).ok_or_else(|| {
            Failure::new(
                Reason::BadValue,
                format!("the computed timeout of {seconds} s is not a valid duration"),
            )
        })?;
        self.output
            .inspect(|output| output.write(Value::object(timeout.max(self.min_timeout)), cx));
        Poll::Ready(Ok(()))
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        let GoalDistance::Planning(goal_handle) = self.distance else { return None };
        halt_goal(cx, goal_handle)
    }
}
