//! Declared leaves at run time.

use std::sync::Arc;
use std::task::{Poll, ready};

use serde::{Deserialize, Serialize};

use super::condition::TopicCondition;
use super::endpoint_name::NamedEndpoints;
use super::feedback::FeedbackReader;
use super::interface_types::MissingInterface;
use super::mapping::LeafMapping;
use super::optional::require_ready_server;
use super::ports::DeclaredPorts;
use super::publisher::Publisher;
use super::schema::LeafKind;
use crate::engine::{Builder, Context, DurationBound, Flow, Node, NodeReport, Status};
use crate::failure::{Failure, Reason};
use crate::geometry::Pose;
use crate::goals::{GoalHandle, SavedGoal};
use crate::literal::Target;
use crate::nodes::task::{
    ResumableTask, Task, TaskPoll, TaskTimeout, create_resumable_task_leaf, halt_goal,
    poll_goal_result,
};
use crate::nodes::task::{Subscription, open_topic};
use crate::protocol::{
    Action, DynamicMessage, Endpoint, Goal, Level, Request, Response, Server, Service, TopicMode,
};
use crate::robot::{CallHandle, Robot, SavedCall};

pub(super) fn build(node: &mut Builder, mapping: &Arc<LeafMapping>) -> Node {
    let LeafMapping { interface, timeout, is_latched, selection, .. } = &**mapping;
    let (timeout, is_latched) = (*timeout, *is_latched);
    if let Some(MissingInterface { reason, is_allowed }) = &mapping.missing_interface {
        let message = format!("it needs the type {interface}, but {reason}");
        match is_allowed {
            true => node.warn_unavailable(message),
            false => node.reject_node(message),
        }
    }
    let ports = DeclaredPorts::new(node, mapping);
    let subscription_mode =
        if is_latched == Some(false) { TopicMode::In } else { TopicMode::LatchedIn };
    let subscribe = |node: &mut Builder, name: &str| {
        Subscription::with_fields(node, name, interface, subscription_mode, selection.paths())
    };
    node.set_flow(Flow::Task(timeout.map_or(DurationBound::Unbounded, DurationBound::Known)));
    let mut servers = None;
    let leaf = match mapping.leaf_kind {
        LeafKind::Action => {
            let actions = NamedEndpoints::new(node, mapping, |node, name| {
                let endpoint = Endpoint::new(name, interface, mapping.role);
                let endpoints = node.endpoints_mut();
                let action = endpoints.add_action(endpoint.with_selected_fields(selection.clone()));
                if let Some(feedback) = &mapping.feedback {
                    endpoints.select_feedback(action, feedback.selection.paths());
                }
                node.add_server(Server::Action(action), mapping.is_optional);
                action
            });
            servers = Some(actions.map(Server::Action));
            let feedback =
                mapping.feedback.as_ref().map(|feedback| FeedbackReader::new(node, feedback));
            create_leaf(ports, actions, move |ports, action, saved, cx| {
                let goal_handle = match saved {
                    Some(SavedOperation::Goal(goal)) => cx.robot.goals.resume(action, goal),
                    Some(SavedOperation::AwaitStop(result)) => {
                        return Ok(Operation::AwaitStop(action, result));
                    }
                    Some(_) => return Err(Failure::interrupted()),
                    None => request_goal(ports, action, cx)?,
                };
                Ok(Operation::Goal(action, goal_handle, feedback.clone().map(Box::new)))
            })
        }
        LeafKind::Service => {
            let services = NamedEndpoints::new(node, mapping, |node, name| {
                let endpoint =
                    Endpoint::new(name, interface, ()).with_selected_fields(selection.clone());
                let service = node.endpoints_mut().add_service(endpoint);
                node.add_server(Server::Service(service), mapping.is_optional);
                service
            });
            servers = Some(services.map(Server::Service));
            node.set_flow(Flow::Task(
                timeout.map_or(DurationBound::ServerTimeout, DurationBound::Known),
            ));
            create_leaf(ports, services, |ports, service, saved, cx| {
                Ok(Operation::Call(match saved {
                    Some(SavedOperation::Call(call)) => cx.robot.calls.resume(service, call),
                    Some(_) => return Err(Failure::interrupted()),
                    None => start_call(ports, service, cx)?,
                }))
            })
        }
        LeafKind::Publish => {
            let publisher_mode = if is_latched == Some(false) {
                TopicMode::VolatileOut
            } else {
                TopicMode::HistoryOut
            };
            let publishers = NamedEndpoints::new(node, mapping, |node, name| {
                open_topic(node, name, interface, publisher_mode)
            });
            node.set_flow(Flow::INSTANT);
            Node::leaf(Publisher::new(ports, publishers))
        }
        LeafKind::WaitFor => {
            let subscriptions = NamedEndpoints::new(node, mapping, subscribe);
            create_leaf(ports, subscriptions, |_, subscription, _, cx| {
                let now = cx.mission_time();
                let baseline = cx.robot.topics.find_baseline(subscription.topic, now);
                Ok(Operation::AwaitMessage(subscription, baseline))
            })
        }
        LeafKind::Test => {
            let subscriptions = NamedEndpoints::new(node, mapping, subscribe);
            let can_run = mapping.when_unknown == Status::Running;
            node.set_flow(if can_run {
                Flow::Task(DurationBound::Unbounded)
            } else {
                Flow::INSTANT
            });
            Node::leaf(TopicCondition::new(ports, subscriptions))
        }
    };
    match servers.filter(|_| mapping.is_optional) {
        Some(servers) => require_ready_server(leaf, servers),
        None => leaf,
    }
}

/// Creates a leaf that runs a [`DeclaredTask`] on one of `endpoints`. `open` starts the operation, or
/// resumes a saved one.
fn create_leaf<E: Clone + Send + Sync + 'static>(
    ports: DeclaredPorts,
    endpoints: NamedEndpoints<E>,
    open: impl Fn(&DeclaredPorts, E, Option<SavedOperation>, &mut Context) -> Result<Operation, Failure>
    + Clone
    + Send
    + Sync
    + 'static,
) -> Node {
    let create_task = move |saved: Option<SavedTask>, cx: &mut Context| {
        let ((name, endpoint), operation, task_timeout) = match saved {
            Some(SavedTask { name, operation, timeout }) => {
                ((name.clone(), endpoints.find(&name)?), Some(operation), timeout)
            }
            None => (endpoints.select(cx)?, None, TaskTimeout::start(cx, ports.mapping.timeout)),
        };
        let operation = open(&ports, endpoint, operation, cx)?;
        let start_sequence = cx.robot.topics.sequence();
        Ok(DeclaredTask { ports: ports.clone(), operation, task_timeout, name, start_sequence })
    };
    let resume_task = create_task.clone();
    create_resumable_task_leaf(
        move |cx| create_task(None, cx),
        move |saved, cx| resume_task(Some(saved), cx),
    )
}

fn request_goal(
    ports: &DeclaredPorts,
    action: Action,
    cx: &mut Context,
) -> Result<GoalHandle, Failure> {
    let (goal, mapping) = (ports.compose_message(cx)?, &ports.mapping);
    let is_repeatable =
        mapping.is_repeatable.unwrap_or_else(|| is_absolute_drive(&mapping.interface, &goal, cx));
    let goal_handle = cx.robot.goals.request_on(action, Goal::Declared(action, goal));
    if is_repeatable {
        cx.robot.goals.mark_repeatable(goal_handle);
    }
    Ok(goal_handle)
}

fn start_call(
    ports: &DeclaredPorts,
    service: Service,
    cx: &mut Context,
) -> Result<CallHandle, Failure> {
    let request = Request::Declared(service, ports.compose_message(cx)?);
    let timeout = ports.mapping.timeout.unwrap_or(cx.robot.settings.server_timeout);
    let call = cx.robot.calls.start_with_timeout(request, timeout);
    if ports.mapping.is_repeatable == Some(true) {
        cx.robot.calls.mark_repeatable(call);
    }
    Ok(call)
}

/// Returns whether `goal` is a NavigateToPose whose pose does not move with the robot.
fn is_absolute_drive(interface: &str, goal: &DynamicMessage, cx: &mut Context) -> bool {
    let frames = &mut cx.robot.frames;
    interface.ends_with("/NavigateToPose")
        && goal.string("pose.header.frame_id").is_some_and(|frame| {
            let target = Target { frame: Some(frame.into()), ..Pose::default().into() };
            frames.transform_to_global(&target).is_some() && !frames.is_attached_to_base(&target)
        })
}

/// The task of a declared leaf: a goal, a service call or a wait for a message.
#[derive(Clone)]
struct DeclaredTask {
    ports: DeclaredPorts,
    operation: Operation,
    task_timeout: TaskTimeout,
    /// The name of the action, service or topic.
    name: Arc<str>,
    /// The sequence number of the latest message when the task started.
    start_sequence: u64,
}

#[derive(Clone)]
enum Operation {
    Goal(Action, GoalHandle, Option<Box<FeedbackReader>>),
    /// A condition on the feedback has cancelled the goal. The leaf's result follows its stop.
    AwaitStop(Action, Result<(), Failure>),
    Call(CallHandle),
    /// Waits for a message with a sequence number above the given one.
    AwaitMessage(Subscription, u64),
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedTask {
    name: Arc<str>,
    operation: SavedOperation,
    timeout: TaskTimeout,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedOperation {
    Goal(SavedGoal),
    AwaitStop(Result<(), Failure>),
    Call(SavedCall),
    AwaitMessage,
}

impl DeclaredTask {
    /// Reads the goal's new feedback, and cancels the goal if a condition ends it.
    fn read_feedback(&mut self, cx: &mut Context) {
        let Operation::Goal(action, goal_handle, Some(reader)) = &mut self.operation else {
            return;
        };
        let Some(feedback) = cx.robot.goals.take_feedback(*goal_handle) else { return };
        let result = match reader.read(&feedback, &self.ports, cx) {
            Ok(false) => return,
            result => result.map(drop),
        };
        let key = if result.is_ok() { "success" } else { "failure" };
        let line = format!(
            "{} cancels its goal: the feedback decides its {key}",
            cx.label(cx.node()).to_short_string()
        );
        cx.report(NodeReport::Logged(Level::Info, line));
        let result = halt_goal(cx, *goal_handle).map_or(result, Err);
        self.operation = Operation::AwaitStop(*action, result);
        // The supervisor's `cancel_timeout` and `stop_timeout` bound the rest.
        self.task_timeout = TaskTimeout::start(cx, None);
    }

    fn poll_response(&mut self, cx: &mut Context) -> TaskPoll {
        let (outcome, response, path) = match &mut self.operation {
            Operation::AwaitStop(action, _) if cx.robot.goals.is_stopping(*action) => {
                return Poll::Pending;
            }
            Operation::AwaitStop(_, result) => (result.clone(), DynamicMessage::default(), None),
            Operation::Goal(_, goal_handle, _) => {
                let (outcome, result) = ready!(poll_goal_result(cx, *goal_handle));
                let (response, path) =
                    result.map(|result| (result.fields, result.path)).unwrap_or_default();
                (outcome, response, path)
            }
            Operation::Call(call) => match cx.robot.calls.poll(*call).transpose()? {
                Some(Response::Fields(response)) => (Ok(()), response, None),
                Some(_) => return Poll::Ready(Ok(())),
                None => return Poll::Pending,
            },
            Operation::AwaitMessage(subscription, baseline) => {
                subscription.wake_on_message(cx);
                let topics = &mut cx.robot.topics;
                // An earlier message is valid only on a latched topic.
                let is_latched =
                    self.ports.mapping.is_latched.unwrap_or(topics.is_latched(subscription.topic));
                let message = match topics.read_current(subscription.topic, None) {
                    Ok((reading, _)) if is_latched || reading.sequence > *baseline => {
                        reading.message.clone()
                    }
                    _ => return Poll::Pending,
                };
                if !self.ports.is_success(&message, cx)? {
                    return Poll::Pending;
                }
                cx.robot.topics.mark_consumed(subscription.topic);
                (Ok(()), message, None)
            }
        };
        // A message received during a motion may refer to another location.
        let is_request = match self.operation {
            Operation::Goal(..) | Operation::AwaitStop(..) => !self.ports.mapping.role.is_motion(),
            Operation::Call(_) => true,
            Operation::AwaitMessage(..) => false,
        };
        if is_request {
            let now = cx.mission_time();
            cx.robot.topics.record_request(self.start_sequence, now);
        }
        self.ports.outputs.write(&response, path.as_ref(), cx);
        Poll::Ready(outcome.and_then(|()| self.ports.check_success(&response, cx)))
    }
}

impl Task for DeclaredTask {
    fn describe(&self) -> String {
        match self.operation {
            Operation::Goal(..) | Operation::AwaitStop(..) => format!("a goal for {}", self.name),
            Operation::Call(_) => format!("a call to {}", self.name),
            Operation::AwaitMessage(..) => format!("listening to {}", self.name),
        }
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        self.read_feedback(cx);
        if let Poll::Ready(outcome) = self.poll_response(cx) {
            return Poll::Ready(outcome);
        }
        let mut outcome = ready!(self.task_timeout.poll(cx));
        if let (Err(failure), Operation::AwaitMessage(subscription, _)) =
            (&mut outcome, &self.operation)
            && subscription.latest_message(cx).is_none()
        {
            let (interface, topic) = (&self.ports.mapping.interface, subscription.topic_name(cx));
            failure.message += &format!(", and no {interface} has ever come on {topic}");
        }
        self.halt(cx);
        Poll::Ready(outcome)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        match self.operation {
            Operation::Goal(_, goal_handle, _) => return halt_goal(cx, goal_handle),
            Operation::AwaitStop(_, ref result) => {
                return result
                    .clone()
                    .err()
                    .filter(|failure| failure.reason == Reason::CancelledElsewhere);
            }
            Operation::Call(call) => cx.robot.calls.abandon(call),
            Operation::AwaitMessage(..) => {}
        }
        None
    }
}

impl ResumableTask for DeclaredTask {
    type State = SavedTask;

    fn save(&self, robot: &Robot) -> SavedTask {
        let Self { operation, task_timeout, name, ports: _, start_sequence: _ } = self;
        let operation = match operation {
            Operation::Goal(_, goal_handle, _) => {
                SavedOperation::Goal(robot.save_goal(*goal_handle))
            }
            Operation::AwaitStop(_, result) => SavedOperation::AwaitStop(result.clone()),
            Operation::Call(call) => SavedOperation::Call(robot.save_call(*call)),
            Operation::AwaitMessage(..) => SavedOperation::AwaitMessage,
        };
        SavedTask { name: name.clone(), operation, timeout: *task_timeout }
    }
}
