//! FollowObject.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use serde_json::json;

use super::field_outputs::{FieldKind, FieldOutputs};
use super::server::{
    ERROR_CODE, ERROR_MSG, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf, read_max_duration,
    require_optional_action,
};
use crate::engine::{Builder, Context, Kind, Node, NodeType, Port};
use crate::failure::Failure;
use crate::goals::{GoalHandle, SavedGoal};
use crate::nodes::task::{ResumableTask, Task, TaskPoll, halt_goal, poll_goal_result};
use crate::protocol::{DynamicMessage, Goal, OptionalAction};
use crate::robot::Robot;

pub(super) const FOLLOW_OBJECT: NodeType = NodeType::new(
    Kind::Action,
    "FollowObject",
    "Follows a moving object through `follow_object`. After a pause it goes on if `max_duration` is \
     0, and otherwise fails with `interrupted`.",
    build,
)
.motion()
.ports(&[
    Port::new::<Arc<str>>("pose_topic", "The topic of the object's pose.").or("dynamic_pose"),
    Port::new::<Arc<str>>("tracked_frame", "The object's TF frame, which overrides the topic.").or(""),
    Port::new::<Duration>("max_duration", "How long to follow. 0 is unlimited.").in_seconds().or("0"),
    Port::new::<Duration>("total_elapsed_time", "How long the goal ran.").output(),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

fn build(node: &mut Builder) -> Node {
    let action = require_optional_action(node, OptionalAction::FOLLOW_OBJECT);
    let [topic, frame] = ["pose_topic", "tracked_frame"].map(|port| node.input::<Arc<str>>(port));
    let max_duration = read_max_duration(node, "max_duration");
    let outputs = FieldOutputs::new(node, &[("total_elapsed_time", FieldKind::Duration)]);
    let resume_outputs = outputs.clone();
    let start = move |cx: &mut Context| {
        let (topic, frame, max_duration) =
            (cx.read(&topic)?, cx.read(&frame)?, cx.read(&max_duration)?);
        let fields = json!({
            "pose_topic": topic,
            "tracked_frame": frame,
            "max_duration": DynamicMessage::encode_duration(max_duration),
        });
        let goal_handle = cx.robot.goals.request_on(action, Goal::Declared(action, fields.into()));
        // A second goal would follow for the whole duration again.
        if max_duration.is_zero() {
            cx.robot.goals.mark_repeatable(goal_handle);
        }
        let source = if frame.is_empty() { topic } else { frame };
        Ok(FollowObjectTask { goal_handle, source, outputs: outputs.clone() })
    };
    create_nav2_leaf(node, start, move |(goal, source), cx| {
        let goal_handle = cx.robot.goals.resume(action, goal);
        Ok(FollowObjectTask { goal_handle, source, outputs: resume_outputs.clone() })
    })
}

#[derive(Clone)]
struct FollowObjectTask {
    goal_handle: GoalHandle,
    /// The topic or the frame that locates the object.
    source: Arc<str>,
    outputs: FieldOutputs,
}

impl Task for FollowObjectTask {
    fn describe(&self) -> String {
        self.source.to_string()
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let (outcome, result) = ready!(poll_goal_result(cx, self.goal_handle));
        self.outputs.write(&result.map(|result| result.fields).unwrap_or_default(), None, cx);
        Poll::Ready(outcome)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        halt_goal(cx, self.goal_handle)
    }
}

impl ResumableTask for FollowObjectTask {
    type State = (SavedGoal, Arc<str>);

    fn save(&self, robot: &Robot) -> Self::State {
        let Self { goal_handle, source, outputs: _ } = self;
        (robot.save_goal(*goal_handle), source.clone())
    }
}
