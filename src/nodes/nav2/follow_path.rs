//! FollowPath.

use std::sync::Arc;
use std::task::Poll;

use serde::{Deserialize, Serialize};

use super::field_outputs::{FieldKind, FieldOutputs};
use super::server::{
    ERROR_CODE, ERROR_MSG, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf, plugin_port,
    read_plugin_id, require_action,
};
use crate::engine::{Builder, Context, Input, Kind, Node, NodeType, Port};
use crate::failure::Failure;
use crate::geometry::{Pose, compose};
use crate::goals::{GoalHandle, SavedGoal};
use crate::literal::Target;
use crate::nodes::navigation::arrival::ArrivalCheck;
use crate::nodes::task::{ResumableTask, Task, TaskPoll, halt_goal, poll_goal};
use crate::protocol::{Action, DynamicMessage, Goal, Path, Server};
use crate::robot::Robot;

const PLUGIN_PORTS: [&str; 4] =
    ["controller_id", "goal_checker_id", "progress_checker_id", "path_handler_id"];
const TRACKING_FEEDBACK: &str = "tracking_feedback";

pub(super) const FOLLOW_PATH: NodeType = NodeType::new(
    Kind::Action,
    "FollowPath",
    "Follows a path through `follow_path`, and verifies the arrival with TF. A new path or plugin \
     updates the goal without stopping.",
    build,
)
.motion()
.with_progress_checker()
.ports(&[
    Port::new::<Path>("path", "The path."),
    plugin_port(PLUGIN_PORTS[0], "The controller."),
    plugin_port(PLUGIN_PORTS[1], "The goal checker."),
    plugin_port(PLUGIN_PORTS[2], "The progress checker."),
    plugin_port(PLUGIN_PORTS[3], "The path handler, from Lyrical on."),
    Port::new::<DynamicMessage>(
        TRACKING_FEEDBACK,
        "The latest nav2_msgs/TrackingFeedback, from Lyrical on. Its errors are 0 after the goal.",
    )
    .output(),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

fn build(node: &mut Builder) -> Node {
    let action = require_action(node, Action::FOLLOW_PATH);
    node.needs(Server::Transforms);
    let ports = Arc::new(FollowPathPorts {
        path: node.input("path"),
        plugins: PLUGIN_PORTS.map(|port| node.input(port)),
        outputs: FieldOutputs::new(node, &[(TRACKING_FEEDBACK, FieldKind::TrackingFeedback)]),
    });
    // Without the output, the controller's feedback is not subscribed to.
    for field in ports.outputs.names() {
        node.endpoints_mut().select_feedback(action, [field]);
    }
    let resume_ports = ports.clone();
    let start = move |cx: &mut Context| {
        let sent_inputs = ports.read(cx)?;
        let arrival = create_arrival(cx, &sent_inputs.0)?;
        record_new_path(cx);
        let goal_handle = cx.robot.goals.request_on(action, create_goal(sent_inputs.clone()));
        Ok(FollowPathTask {
            ports: ports.clone(),
            sent_inputs,
            goal_handle: Some(goal_handle),
            arrival,
        })
    };
    create_nav2_leaf(node, start, move |saved, cx| {
        FollowPathTask::resume(cx, action, resume_ports.clone(), saved)
    })
}

struct FollowPathPorts {
    path: Input<Path>,
    plugins: [Input<Arc<str>>; PLUGIN_PORTS.len()],
    outputs: FieldOutputs,
}

type FollowPathInputs = (Path, [Arc<str>; PLUGIN_PORTS.len()]);

impl FollowPathPorts {
    fn read(&self, cx: &Context) -> Result<FollowPathInputs, Failure> {
        let plugins = self.plugins.each_ref().map(|plugin| read_plugin_id(cx, plugin));
        Ok((cx.read(&self.path)?, plugins))
    }
}

fn create_goal(
    (path, [controller_id, goal_checker_id, progress_checker_id, path_handler_id]): FollowPathInputs,
) -> Goal {
    Goal::FollowPath { path, controller_id, goal_checker_id, progress_checker_id, path_handler_id }
}

fn record_new_path(cx: &mut Context) {
    let now = cx.mission_time();
    cx.robot.frames.goal_usage.record_new_path(now);
}

/// Returns the conditions for an arrival at the end of `path`, or `None` if it is empty.
fn create_arrival(cx: &mut Context, path: &Path) -> Result<Option<ArrivalCheck>, Failure> {
    let frame = Some(path.frame.clone()).filter(|frame| !frame.is_empty());
    let origin = cx.robot.frames.try_global_pose(&Target { frame, ..Pose::default().into() })?;
    let poses: Vec<_> = path.poses.iter().map(|&pose| compose(origin, pose)).collect();
    Ok(ArrivalCheck::at_end_of_path(cx, &poses))
}

#[derive(Clone)]
struct FollowPathTask {
    ports: Arc<FollowPathPorts>,
    sent_inputs: FollowPathInputs,
    /// `None` once the controller has reported success, which TF has yet to confirm.
    goal_handle: Option<GoalHandle>,
    arrival: Option<ArrivalCheck>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedFollowPath {
    /// It holds the remaining poses. `None` once the controller has reported success.
    goal: Option<SavedGoal>,
    /// The path's last pose.
    end: Path,
    plugins: [Arc<str>; PLUGIN_PORTS.len()],
}

impl FollowPathTask {
    fn resume(
        cx: &mut Context,
        action: Action,
        ports: Arc<FollowPathPorts>,
        SavedFollowPath { goal, end, plugins }: SavedFollowPath,
    ) -> Result<Self, Failure> {
        let goal_handle = goal.map(|goal| cx.robot.goals.resume(action, goal));
        let remaining =
            match goal_handle.and_then(|handle| cx.robot.goals.find_remaining_goal(handle)) {
                Some(Goal::FollowPath { path, .. }) => path,
                _ => end,
            };
        let arrival = create_arrival(cx, &remaining)
            .inspect_err(|_| _ = goal_handle.and_then(|handle| halt_goal(cx, handle)))?;
        record_new_path(cx);
        // The path that the remainder is a part of is not an update.
        let path = cx.try_read(&ports.path).filter(|path| path.poses.ends_with(&remaining.poses));
        Ok(Self { ports, sent_inputs: (path.unwrap_or(remaining), plugins), goal_handle, arrival })
    }

    fn update_goal(&mut self, goal_handle: GoalHandle, cx: &mut Context) -> Result<(), Failure> {
        // A planner that fails or is halted writes an empty path, which is not an update.
        let is_new =
            |inputs: &FollowPathInputs| *inputs != self.sent_inputs && !inputs.0.poses.is_empty();
        let Some(inputs) = self.ports.read(cx).ok().filter(is_new) else { return Ok(()) };
        if inputs.0 != self.sent_inputs.0 {
            // The previous cursor is dropped first, which releases its trail.
            self.arrival = None;
            self.arrival = create_arrival(cx, &inputs.0)?;
            record_new_path(cx);
        }
        cx.robot.goals.update(goal_handle, create_goal(inputs.clone()));
        self.sent_inputs = inputs;
        Ok(())
    }
}

impl Task for FollowPathTask {
    fn describe(&self) -> String {
        let path = &self.sent_inputs.0;
        let end = path.poses.last().map_or_else(String::new, |end| format!(" to {end}"));
        format!("{:.1} m{end}", path.length())
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        if let Some(goal_handle) = self.goal_handle {
            if let Some(feedback) = cx.robot.goals.take_feedback(goal_handle)
                && feedback.fields.get(TRACKING_FEEDBACK).is_some()
            {
                self.ports.outputs.write(&feedback.fields, None, cx);
            }
            match poll_goal(cx, goal_handle) {
                Poll::Ready(outcome) => {
                    self.ports.outputs.reset(cx);
                    outcome?;
                }
                Poll::Pending => {
                    self.update_goal(goal_handle, cx).inspect_err(|_| _ = self.halt(cx))?;
                    return Poll::Pending;
                }
            }
            self.goal_handle = None;
        }
        self.arrival.as_mut().map_or(Poll::Ready(Ok(())), |arrival| arrival.poll(cx))
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.ports.outputs.reset(cx);
        halt_goal(cx, self.goal_handle?)
    }
}

impl ResumableTask for FollowPathTask {
    type State = SavedFollowPath;

    fn save(&self, robot: &Robot) -> SavedFollowPath {
        let Self { sent_inputs: (path, plugins), goal_handle, ports: _, arrival: _ } = self;
        let end = Path {
            frame: path.frame.clone(),
            poses: path.poses.last().copied().into_iter().collect(),
        };
        SavedFollowPath {
            goal: goal_handle.map(|handle| robot.save_goal(handle)),
            end,
            plugins: plugins.clone(),
        }
    }
}
