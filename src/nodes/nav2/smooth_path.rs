//! SmoothPath.

use std::task::{Poll, ready};
use std::time::Duration;

use serde_json::json;

use super::field_outputs::{FieldKind, FieldOutputs};
use super::server::{
    ERROR_CODE, ERROR_MSG, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf, plugin_port,
    read_plugin_id, require_optional_action,
};
use crate::engine::{Builder, Context, DurationBound, Flow, Kind, Node, NodeType, Port};
use crate::failure::Failure;
use crate::goals::{GoalHandle, SavedGoal};
use crate::nodes::task::{ResumableTask, Task, TaskPoll, halt_goal, poll_goal_result};
use crate::protocol::{DynamicMessage, Goal, OptionalAction, Path};
use crate::robot::Robot;

pub(super) const SMOOTH_PATH: NodeType = NodeType::new(
    Kind::Action,
    "SmoothPath",
    "Smooths a path through `smooth_path`. A failure leaves `smoothed_path` as it was.",
    build,
)
.ports(&[
    Port::new::<Path>("unsmoothed_path", "The path to smooth."),
    plugin_port("smoother_id", "The smoother."),
    Port::new::<Duration>("max_smoothing_duration", "The smoother's timeout.").in_seconds().or("3"),
    Port::new::<bool>("check_for_collisions", "Whether a result that collides is a failure.")
        .or("false"),
    Port::new::<Path>("smoothed_path", "The smoothed path.").output(),
    Port::new::<f64>("smoothing_duration", "How long the smoother took, in seconds.").output(),
    Port::new::<bool>("was_completed", "Whether the smoother finished before its timeout.")
        .output(),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

fn build(node: &mut Builder) -> Node {
    let action = require_optional_action(node, OptionalAction::SMOOTH_PATH);
    let (path, smoother) = (node.input::<Path>("unsmoothed_path"), node.input("smoother_id"));
    let max_duration = node.input::<Duration>("max_smoothing_duration");
    let check_for_collisions = node.input::<bool>("check_for_collisions");
    let outputs = FieldOutputs::new(
        node,
        &[
            ("smoothed_path", FieldKind::Path),
            ("smoothing_duration", FieldKind::Seconds),
            ("was_completed", FieldKind::Boolean),
        ],
    );
    node.set_flow(Flow::Task(DurationBound::from(&max_duration)));
    let resume_outputs = outputs.clone();
    let start = move |cx: &mut Context| {
        let fields = json!({
            "smoother_id": read_plugin_id(cx, &smoother),
            "max_smoothing_duration": DynamicMessage::encode_duration(cx.read(&max_duration)?),
            "check_for_collisions": cx.read(&check_for_collisions)?,
        });
        let goal = Goal::DeclaredWithPath(action, fields.into(), cx.read(&path)?);
        let goal_handle = cx.robot.goals.request_on(action, goal);
        cx.robot.goals.mark_repeatable(goal_handle);
        Ok(SmoothingTask { goal_handle, outputs: outputs.clone() })
    };
    create_nav2_leaf(node, start, move |saved, cx| {
        let goal_handle = cx.robot.goals.resume(action, saved);
        Ok(SmoothingTask { goal_handle, outputs: resume_outputs.clone() })
    })
}

#[derive(Clone)]
struct SmoothingTask {
    goal_handle: GoalHandle,
    outputs: FieldOutputs,
}

impl Task for SmoothingTask {
    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let (outcome, result) = ready!(poll_goal_result(cx, self.goal_handle));
        if let Some(result) = result.filter(|_| outcome.is_ok()) {
            self.outputs.write(&result.fields, result.path.as_ref(), cx);
        }
        Poll::Ready(outcome)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        halt_goal(cx, self.goal_handle)
    }
}

impl ResumableTask for SmoothingTask {
    type State = SavedGoal;
    const HAS_EFFECT: bool = false;

    fn save(&self, robot: &Robot) -> SavedGoal {
        let Self { goal_handle, outputs: _ } = self;
        robot.save_goal(*goal_handle)
    }
}
