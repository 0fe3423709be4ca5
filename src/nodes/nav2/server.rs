//! The ports that Nav2's action leaves share, such as the server's name and the error outputs.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use serde_json::Value as Json;

use crate::engine::{Builder, Context, Input, Node, Output, Port, Value};
use crate::failure::Failure;
use crate::literal::Target;
use crate::nodes::task::{ResumableTask, Task, TaskPoll, create_resumable_task_leaf};
use crate::protocol::{Action, DynamicMessage, Endpoint, OptionalAction, Path, Server};
use crate::robot::Robot;

pub(in crate::nodes) const SERVER_NAME: Port =
    Port::new::<Arc<str>>("server_name", "The server's name, if not the default.").optional();
pub(in crate::nodes) const SERVER_TIMEOUT: Port = Port::new::<Duration>(
    "server_timeout",
    "Ignored: Nav2's few milliseconds would lose goals. The parameter of this name applies.",
)
.optional();
pub(super) const ERROR_CODE: Port =
    Port::new::<i32>("error_code_id", "Nav2's error code, or 0.").output();
pub(super) const ERROR_MSG: Port =
    Port::new::<Arc<str>>("error_msg", "The failure's message, or an empty string.").output();

/// Returns the action that the port `server_name` names, or else `default_action`.
pub(super) fn resolve_action(node: &mut Builder, default_action: Action) -> Action {
    let Some(name) = node.literal_string(SERVER_NAME.name) else { return default_action };
    let Endpoint { interface, role, .. } = node.endpoints_mut().action(default_action).clone();
    node.endpoints_mut().add_action(Endpoint::new(&name, &interface, role))
}

/// Resolves the action as [`resolve_action`] does, and makes start-up wait for its server.
pub(super) fn require_action(node: &mut Builder, default_action: Action) -> Action {
    let action = resolve_action(node, default_action);
    node.needs(Server::Action(action));
    action
}

/// Returns the action of an optional server, under the name in the port `server_name` if that is
/// given.
pub(super) fn resolve_optional_action(node: &mut Builder, action: OptionalAction) -> Action {
    let name = node.literal_string(SERVER_NAME.name);
    node.endpoints_mut().add_action(action.create_endpoint(name.as_deref()))
}

/// Resolves the action as [`resolve_optional_action`] does, and makes start-up wait for its server.
pub(super) fn require_optional_action(node: &mut Builder, action: OptionalAction) -> Action {
    let action = resolve_optional_action(node, action);
    node.needs(Server::Action(action));
    action
}

/// Declares a port for the id of a server's plugin. Read it with [`read_plugin_id`].
pub(super) const fn plugin_port(name: &'static str, help: &'static str) -> Port {
    Port::new::<Arc<str>>(name, help).or("").may_be_unset()
}

/// Returns the plugin id in `input`. As in Nav2, a key with no value gives the empty id, which
/// selects the server's only plugin.
pub(super) fn read_plugin_id(cx: &Context, input: &Input<Arc<str>>) -> Arc<str> {
    cx.try_read(input).unwrap_or_default()
}

/// Reads the duration `port`, and declares a literal as the node's maximum duration. Nav2 treats a
/// duration of zero as no timeout.
pub(super) fn read_max_duration(node: &mut Builder, port: &str) -> Input<Duration> {
    let max_duration = node.input::<Duration>(port);
    if let Some(&max_duration) =
        max_duration.constant().filter(|max_duration| !max_duration.is_zero())
    {
        node.set_max_duration(max_duration);
    }
    max_duration
}

/// Returns `target` as a PoseStamped in the global frame, or a `no_transform` failure.
pub(super) fn encode_pose(cx: &mut Context, target: &Target) -> Result<Json, Failure> {
    let Path { frame, poses } = cx.robot.frames.place(std::slice::from_ref(target))?;
    Ok(DynamicMessage::encode_pose(&frame, poses[0]))
}

/// Creates a resumable task leaf that writes `error_code_id` and `error_msg` when it finishes.
pub(super) fn create_nav2_leaf<T: ResumableTask + 'static>(
    node: &mut Builder,
    start: impl Fn(&mut Context) -> Result<T, Failure> + Clone + Send + Sync + 'static,
    resume: impl Fn(T::State, &mut Context) -> Result<T, Failure> + Clone + Send + Sync + 'static,
) -> Node {
    let outputs = ErrorOutputs::new(node);
    create_resumable_task_leaf(
        move |cx| outputs.wrap(start(cx), cx),
        move |state, cx| outputs.wrap(resume(state, cx), cx),
    )
}

/// The ports `error_code_id` and `error_msg`.
#[derive(Clone, Copy)]
pub(super) struct ErrorOutputs([Option<Output>; 2]);

impl ErrorOutputs {
    pub(super) fn new(node: &mut Builder) -> Self {
        Self([ERROR_CODE, ERROR_MSG].map(|port| node.output(port.name)))
    }

    /// Wraps `task`, so that it writes the ports when it finishes. A failure to start is written at
    /// once.
    pub(super) fn wrap<T>(
        self,
        task: Result<T, Failure>,
        cx: &mut Context,
    ) -> Result<ErrorOutputTask<T>, Failure> {
        let task = task.inspect_err(|failure| write_error(self.0, Some(failure), cx))?;
        Ok(ErrorOutputTask { task, outputs: self.0 })
    }
}

fn write_error([code, text]: [Option<Output>; 2], failure: Option<&Failure>, cx: &mut Context) {
    code.inspect(|output| {
        output.write(Value::Integer(failure.map_or(0, |failure| failure.code).into()), cx)
    });
    text.inspect(|output| {
        output.write(Value::String(failure.map_or("", |failure| &failure.message).into()), cx)
    });
}

#[derive(Clone)]
pub(super) struct ErrorOutputTask<T> {
    task: T,
    outputs: [Option<Output>; 2],
}

impl<T: Task> Task for ErrorOutputTask<T> {
    fn describe(&self) -> String {
        self.task.describe()
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let result = ready!(self.task.poll(cx));
        write_error(self.outputs, result.as_ref().err(), cx);
        Poll::Ready(result)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.task.halt(cx)
    }
}

impl<T: ResumableTask> ResumableTask for ErrorOutputTask<T> {
    type State = T::State;
    const HAS_EFFECT: bool = T::HAS_EFFECT;

    fn save(&self, robot: &Robot) -> T::State {
        let Self { task, outputs: _ } = self;
        task.save(robot)
    }
}
