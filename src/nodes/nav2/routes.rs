//! ComputeRoute and ComputeAndTrackRoute, the clients of the route server.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::field_outputs::{FieldKind, FieldOutputs};
use super::server::{
    ERROR_CODE, ERROR_MSG, SERVER_NAME, SERVER_TIMEOUT, create_nav2_leaf, encode_pose,
    require_optional_action,
};
use crate::engine::{Builder, Context, GoalUpdateRole, Input, Kind, Node, NodeType, Port};
use crate::failure::{Failure, Reason};
use crate::goals::{GoalHandle, SavedGoal};
use crate::literal::Target;
use crate::nodes::navigation::replanning::fix_goals;
use crate::nodes::task::{ResumableTask, Task, TaskPoll, halt_goal, poll_goal_result};
use crate::protocol::{Action, DynamicMessage, Goal, OptionalAction, Path, Server, stored_targets};
use crate::robot::{PlanHandle, Robot};
use crate::time::TreeTime;

const USE_POSES: Port =
    Port::new::<bool>("use_poses", "Whether `goal` is used, instead of the two node ids.")
        .or("false");
const USE_START: Port =
    Port::new::<bool>("use_start", "Whether `start` is used, instead of the robot's pose.")
        .or("false");
const START: Port = Port::new::<Target>("start", "The start pose.").optional().may_be_unset();
const GOAL: Port = Port::new::<Target>("goal", "The goal pose.").optional().may_be_unset();
const START_ID: Port =
    Port::new::<u32>("start_id", "The id of the first node.").optional().may_be_unset();
const GOAL_ID: Port =
    Port::new::<u32>("goal_id", "The id of the last node.").optional().may_be_unset();
const ROUTE: Port =
    Port::new::<DynamicMessage>("route", "The route's nodes and edges, as a nav2_msgs/Route.")
        .output();
const PATH: Port = Port::new::<Path>("path", "The dense path along the route.").output();

pub(super) const COMPUTE_ROUTE: NodeType = NodeType::new(
    Kind::Action,
    "ComputeRoute",
    "Finds a route on the graph through `compute_route`. The outputs are empty after a failure or a \
     halt.",
    build_compute,
)
.with_goal_update_role(GoalUpdateRole::Planner)
.ports(&[
    USE_POSES,
    GOAL,
    USE_START,
    START,
    START_ID,
    GOAL_ID,
    ROUTE,
    PATH,
    Port::new::<Duration>("planning_time", "How long the search took.").output(),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

pub(super) const COMPUTE_AND_TRACK_ROUTE: NodeType = NodeType::new(
    Kind::Action,
    "ComputeAndTrackRoute",
    "Finds a route through `compute_and_track_route`, and is RUNNING until the robot reaches its \
     last node. It does not drive: run a FollowPath on `path` beside it. The outputs follow the \
     feedback, and are reset at the end. Changed inputs replace the goal.",
    build_track,
)
.with_goal_update_role(GoalUpdateRole::Detector)
.ports(&[
    USE_POSES,
    GOAL,
    USE_START,
    START,
    START_ID,
    GOAL_ID,
    ROUTE,
    PATH,
    Port::new::<i32>("last_node_id", "The id of the node that the robot passed last.").output(),
    Port::new::<i32>("next_node_id", "The id of the next node.").output(),
    Port::new::<i32>("current_edge_id", "The id of the edge that the robot is on.").output(),
    Port::new::<bool>("rerouted", "Whether the latest feedback has a new route.").output(),
    Port::new::<DynamicMessage>("operations_triggered", "The names of the operations that ran.")
        .output(),
    Port::new::<Duration>("execution_duration", "How long the route took.").output(),
    Port::new::<Duration>("execution_time", "Kilted's name for `execution_duration`.").output(),
    ERROR_CODE,
    ERROR_MSG,
    SERVER_NAME,
    SERVER_TIMEOUT,
]);

fn build_compute(node: &mut Builder) -> Node {
    let ports = RoutePorts::new(node, OptionalAction::COMPUTE_ROUTE);
    let outputs = FieldOutputs::new(
        node,
        &[
            (ROUTE.name, FieldKind::Route),
            (PATH.name, FieldKind::Path),
            ("planning_time", FieldKind::Duration),
        ],
    );
    let (action, resume_outputs) = (ports.action, outputs.clone());
    let start = move |cx: &mut Context| {
        let request = ports.read(cx)?.send(cx, ports.action)?;
        Ok(ComputeRouteTask { request, outputs: outputs.clone() })
    };
    create_nav2_leaf(node, start, move |saved, cx| {
        let request = RouteRequest::resume(cx, action, saved);
        Ok(ComputeRouteTask { request, outputs: resume_outputs.clone() })
    })
}

fn build_track(node: &mut Builder) -> Node {
    let ports = RoutePorts::new(node, OptionalAction::COMPUTE_AND_TRACK_ROUTE);
    let outputs = FieldOutputs::new(
        node,
        &[
            (ROUTE.name, FieldKind::Route),
            (PATH.name, FieldKind::Path),
            ("last_node_id", FieldKind::Integer),
            ("next_node_id", FieldKind::Integer),
            ("current_edge_id", FieldKind::Integer),
            ("rerouted", FieldKind::Boolean),
            ("operations_triggered", FieldKind::List),
        ],
    );
    let fields = outputs.names().filter(|&name| name != PATH.name);
    node.endpoints_mut().select_feedback(ports.action, fields);
    let duration_outputs = FieldOutputs::new(
        node,
        &["execution_duration", "execution_time"].map(|name| (name, FieldKind::Duration)),
    );
    let (action, start_ports) = (ports.action, ports.clone());
    let create_task = move |sent_ends, request, cx: &mut Context| {
        // A node beside this one may read the outputs before the first feedback.
        outputs.initialize(cx);
        Ok(TrackRouteTask {
            request,
            ports: ports.clone(),
            sent_ends,
            resend_time: Some(cx.now + cx.robot.settings.server_timeout),
            outputs: outputs.clone(),
            duration_outputs: duration_outputs.clone(),
        })
    };
    let resume_task = create_task.clone();
    let start = move |cx: &mut Context| {
        let sent_ends = start_ports.read(cx)?;
        let request = sent_ends.send(cx, action)?;
        create_task(sent_ends, request, cx)
    };
    create_nav2_leaf(node, start, move |(sent_ends, goal), cx| {
        resume_task(sent_ends, RouteRequest::resume(cx, action, goal), cx)
    })
}

/// The action and the input ports of a route node.
struct RoutePorts {
    action: Action,
    use_poses: Input<bool>,
    use_start: Input<bool>,
    poses: [Option<Input<Target>>; 2],
    node_ids: [Option<Input<u32>>; 2],
}

impl RoutePorts {
    fn new(node: &mut Builder, action: OptionalAction) -> Arc<Self> {
        let ports = Self {
            action: require_optional_action(node, action),
            use_poses: node.input(USE_POSES.name),
            use_start: node.input(USE_START.name),
            poses: [START, GOAL].map(|port| node.optional_input(port.name)),
            node_ids: [START_ID, GOAL_ID].map(|port| node.optional_input(port.name)),
        };
        node.needs(Server::Transforms);
        let required_ports: &[Port] = match (ports.use_poses.constant(), ports.use_start.constant())
        {
            (Some(true), Some(true)) => &[START, GOAL],
            (Some(true), _) => &[GOAL],
            (Some(false), _) => &[START_ID, GOAL_ID],
            (None, _) => &[],
        };
        for port in required_ports {
            if !node.has_attribute(port.name) {
                node.reject_port(port.name, MISSING_PORT_REASON);
                break;
            }
        }
        for (port, input) in [START_ID, GOAL_ID].iter().zip(&ports.node_ids) {
            if let Some(Err(reason)) =
                input.as_ref().and_then(Input::constant).map(|&id| convert_node_id(id))
            {
                node.reject_port(port.name, reason);
            }
        }
        Arc::new(ports)
    }

    fn read(&self, cx: &Context) -> Result<RouteEnds, Failure> {
        let fail = |port: Port, reason: &str| {
            Failure::new(Reason::BadValue, format!("`{}`: {reason}", port.name))
        };
        if cx.read(&self.use_poses)? {
            let read_pose = |port, input: &Option<Input<Target>>| {
                cx.read(input.as_ref().ok_or_else(|| fail(port, MISSING_PORT_REASON))?)
            };
            let start = cx.read(&self.use_start)?.then(|| read_pose(START, &self.poses[0]));
            return Ok(RouteEnds::Poses {
                start: start.transpose()?,
                goal: read_pose(GOAL, &self.poses[1])?,
            });
        }
        let read_id = |port, input: &Option<Input<u32>>| {
            let id = cx.read(input.as_ref().ok_or_else(|| fail(port, MISSING_PORT_REASON))?)?;
            convert_node_id(id).map_err(|reason| fail(port, &reason))
        };
        Ok(RouteEnds::Nodes {
            start_id: read_id(START_ID, &self.node_ids[0])?,
            goal_id: read_id(GOAL_ID, &self.node_ids[1])?,
        })
    }
}

const MISSING_PORT_REASON: &str = "the port is missing; a route needs `start_id` and `goal_id`, or \
                                   `goal` with `use_poses`, and `start` with `use_start`";

fn convert_node_id(id: u32) -> Result<u16, String> {
    id.try_into().map_err(|_| format!("the node id {id} is above {}", u16::MAX))
}

/// Where a route starts and ends.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RouteEnds {
    Poses {
        #[serde(with = "stored_targets")]
        start: Option<Target>,
        #[serde(with = "stored_targets")]
        goal: Target,
    },
    Nodes {
        start_id: u16,
        goal_id: u16,
    },
}

impl RouteEnds {
    fn send(&self, cx: &mut Context, action: Action) -> Result<RouteRequest, Failure> {
        let (fields, goals) = match self {
            Self::Poses { start, goal } => {
                let fixed_goals = fix_goals(cx, vec![goal.clone()]);
                let mut fields = json!({
                    "use_poses": true,
                    "use_start": start.is_some(),
                    "goal": encode_pose(cx, &fixed_goals[0])?,
                });
                if let Some(start) = start {
                    fields["start"] = encode_pose(cx, start)?;
                }
                (fields, std::slice::from_ref(goal))
            }
            Self::Nodes { start_id, goal_id } => {
                (json!({"use_poses": false, "start_id": start_id, "goal_id": goal_id}), &[][..])
            }
        };
        let goal_handle = cx.robot.goals.request_on(action, Goal::Declared(action, fields.into()));
        cx.robot.goals.mark_repeatable(goal_handle);
        Ok(RouteRequest {
            goal_handle,
            plan_handle: Some(cx.robot.frames.goal_usage.start_plan(goals)),
        })
    }
}

/// A goal on the route server.
#[derive(Clone)]
struct RouteRequest {
    goal_handle: GoalHandle,
    /// `None` once the search has ended.
    plan_handle: Option<PlanHandle>,
}

impl RouteRequest {
    fn resume(cx: &mut Context, action: Action, saved: SavedGoal) -> Self {
        Self {
            goal_handle: cx.robot.goals.resume(action, saved),
            plan_handle: Some(cx.robot.frames.goal_usage.start_plan(&[])),
        }
    }

    fn end_search(&mut self, cx: &mut Context, has_route: bool) {
        let now = cx.mission_time();
        if let Some(plan_handle) = self.plan_handle.take()
            && cx.robot.frames.goal_usage.end_plan(plan_handle, now, has_route)
        {
            // The search for the mission's new goal does not wait for the next periodic tick.
            cx.yield_now();
        }
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        let now = cx.mission_time();
        if let Some(plan_handle) = self.plan_handle.take() {
            cx.robot.frames.goal_usage.end_plan(plan_handle, now, false);
        }
        halt_goal(cx, self.goal_handle)
    }
}

#[derive(Clone)]
struct ComputeRouteTask {
    request: RouteRequest,
    outputs: FieldOutputs,
}

impl Task for ComputeRouteTask {
    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let (outcome, result) = ready!(poll_goal_result(cx, self.request.goal_handle));
        self.request.end_search(cx, outcome.is_ok());
        match result.filter(|_| outcome.is_ok()) {
            Some(result) => self.outputs.write(&result.fields, result.path.as_ref(), cx),
            None => self.outputs.reset(cx),
        }
        Poll::Ready(outcome)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.outputs.reset(cx);
        self.request.halt(cx)
    }
}

impl ResumableTask for ComputeRouteTask {
    type State = SavedGoal;
    const HAS_EFFECT: bool = false;

    fn save(&self, robot: &Robot) -> SavedGoal {
        let Self { request, outputs: _ } = self;
        robot.save_goal(request.goal_handle)
    }
}

#[derive(Clone)]
struct TrackRouteTask {
    ports: Arc<RoutePorts>,
    sent_ends: RouteEnds,
    request: RouteRequest,
    /// When the first goal is sent once more, if it still has no feedback. The server publishes a
    /// route only once, and DDS loses that if the subscription is not yet matched.
    resend_time: Option<TreeTime>,
    outputs: FieldOutputs,
    duration_outputs: FieldOutputs,
}

impl TrackRouteTask {
    /// Replaces the goal if the inputs have changed, or at `resend_time`. The old goal's result no longer counts.
    fn update_goal(&mut self, cx: &mut Context) -> Result<(), Failure> {
        let is_overdue = self.resend_time.take_if(|time| cx.now >= *time).is_some();
        if let Some(ends) =
            self.ports.read(cx).ok().filter(|ends| is_overdue || *ends != self.sent_ends)
        {
            self.request.halt(cx).map_or(Ok(()), Err)?;
            self.request = ends.send(cx, self.ports.action)?;
            self.sent_ends = ends;
        }
        Ok(())
    }
}

impl Task for TrackRouteTask {
    fn describe(&self) -> String {
        match &self.sent_ends {
            RouteEnds::Poses { goal, .. } => format!("to {goal}"),
            RouteEnds::Nodes { start_id, goal_id } => format!("from node {start_id} to {goal_id}"),
        }
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        self.update_goal(cx).inspect_err(|_| self.outputs.reset(cx))?;
        if let Some(feedback) = cx.robot.goals.take_feedback(self.request.goal_handle) {
            self.resend_time = None;
            self.request.end_search(cx, true);
            self.outputs.write(&feedback.fields, feedback.path.as_ref(), cx);
        }
        let (outcome, result) = ready!(poll_goal_result(cx, self.request.goal_handle));
        self.request.end_search(cx, false);
        self.outputs.reset(cx);
        let duration = result.as_ref().and_then(|result| result.fields.get("execution_duration"));
        let fields = json!({"execution_duration": duration, "execution_time": duration});
        self.duration_outputs.write(&fields.into(), None, cx);
        Poll::Ready(outcome)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.outputs.reset(cx);
        self.request.halt(cx)
    }
}

impl ResumableTask for TrackRouteTask {
    type State = (RouteEnds, SavedGoal);

    fn save(&self, robot: &Robot) -> Self::State {
        let Self { sent_ends, request, ports: _, resend_time: _, outputs: _, duration_outputs: _ } =
            self;
        (sent_ends.clone(), robot.save_goal(request.goal_handle))
    }
}
