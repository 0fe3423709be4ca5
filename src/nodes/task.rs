//! Helpers for writing leaves that use the robot. The built-in leaves use the same ones.
//!
//! A leaf that takes time implements [`Task`] and is created by [`create_task_leaf`], which logs
//! its start and its result. A leaf that returns within its tick is a closure for
//! [`create_instant_leaf`]. [`Subscription`] reads a topic.
//!
//! A task that is running when its mission is suspended or restarted fails with `interrupted`, unless
//! [`create_repeatable_task_leaf`] or [`create_resumable_task_leaf`] creates its leaf.
//!
//! # Examples
//!
//! This leaf turns the robot through Nav2's `spin` action. [`poll_goal`] and [`halt_goal`] go
//! through the supervisor, so the leaf keeps the stop promises.
//!
//! ```
//! use std::time::Duration;
//!
//! use navtree::engine::{Builder, Context, Kind, Node, NodeType, Port};
//! use navtree::failure::Failure;
//! use navtree::goals::GoalHandle;
//! use navtree::nodes::task::{Task, TaskPoll, create_task_leaf, halt_goal, poll_goal};
//! use navtree::protocol::{Action, Goal, Server};
//!
//! const TURN: NodeType = NodeType::new(Kind::Action, "Turn", "Rotates in place.", build)
//!     .motion()
//!     .ports(&[Port::new::<f64>("angle", "The counterclockwise angle, in radians.")]);
//!
//! /// Runs at load, once for each `<Turn>` in the tree.
//! fn build(node: &mut Builder) -> Node {
//!     node.needs(Server::Action(Action::SPIN));
//!     let angle = node.input::<f64>("angle");
//!     create_task_leaf(move |cx| {
//!         let (angle, allowance) = (cx.read(&angle)?, Duration::from_secs(10));
//!         let goal = Goal::Spin { angle, allowance, disable_collision_checks: false };
//!         Ok(TurnTask { goal_handle: cx.robot.goals.request(goal) })
//!     })
//! }
//!
//! #[derive(Clone)]
//! struct TurnTask {
//!     goal_handle: GoalHandle,
//! }
//!
//! impl Task for TurnTask {
//!     fn poll(&mut self, cx: &mut Context) -> TaskPoll {
//!         poll_goal(cx, self.goal_handle)
//!     }
//!
//!     fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
//!         halt_goal(cx, self.goal_handle)
//!     }
//! }
//!
//! let options = navtree::Options { nodes: vec![&TURN], ..Default::default() };
//! let xml = r#"<Timeout msec="5000"><Turn angle="1.57"/></Timeout>"#;
//! assert!(navtree::load_text(xml, "turn.xml", &options).is_ok());
//! ```

mod resumable;
mod subscription;

use std::task::{Poll, ready};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::{
    Builder, Context, Countdown, Flow, Input, Leaf, Node, NodeReport, PortValue, StateWriter,
    Status, impl_state,
};
use crate::failure::{Failure, Reason};
use crate::goals::{GoalHandle, Outcome};
use crate::literal::format_duration;
use crate::protocol::GoalResult;
pub use resumable::{ResumableTask, create_resumable_task_leaf};
pub use subscription::{Subscription, open_topic};

/// The state of a [`Task`]: pending, succeeded or failed.
pub type TaskPoll = Poll<Result<(), Failure>>;

/// One run of a leaf, from its first tick to its result or halt.
pub trait Task: Clone + Send + Sync {
    /// Returns a description of the task for the log. By default it is empty, and the task is then
    /// logged only if it fails.
    fn describe(&self) -> String {
        String::new()
    }

    /// Advances the task, once per tick and without blocking.
    ///
    /// After it returns [`Poll::Ready`], neither `poll` nor [`halt`](Self::halt) is called again,
    /// so it must release any unfinished goal or call first.
    fn poll(&mut self, cx: &mut Context) -> TaskPoll;

    /// Cancels the task's goals and calls. Returns a failure that `poll` has not yet returned,
    /// which is then reported instead of the halt.
    fn halt(&mut self, cx: &mut Context) -> Option<Failure>;
}

/// Creates a leaf that runs a [`Task`].
///
/// `start` is called at the first tick of each run to read the ports and create the task, which is
/// polled in the same tick. If `start` returns a failure, the leaf fails with it.
pub fn create_task_leaf<T: Task + 'static>(
    start: impl Fn(&mut Context) -> Result<T, Failure> + Clone + Send + Sync + 'static,
) -> Node {
    Node::leaf(TaskLeaf::new(start, TaskRecovery::Interrupt))
}

/// Creates a leaf as [`create_task_leaf`] does, for a task that is safe to run again. If it was
/// running in a snapshot, the restored mission calls `start` again.
pub fn create_repeatable_task_leaf<T: Task + 'static>(
    start: impl Fn(&mut Context) -> Result<T, Failure> + Clone + Send + Sync + 'static,
) -> Node {
    Node::leaf(TaskLeaf::new(start, TaskRecovery::Repeat))
}

/// Reads an optional port. Returns `None` if the tree omits it, and a failure if its value is
/// missing or invalid.
pub fn read_optional<T: PortValue>(
    cx: &Context,
    input: &Option<Input<T>>,
) -> Result<Option<T>, Failure> {
    input.as_ref().map(|input| cx.read(input)).transpose()
}

/// Creates a leaf that calls `evaluate` on every tick, and never returns RUNNING.
///
/// `Ok(true)` is SUCCESS, `Ok(false)` is FAILURE, and `Err` is FAILURE with a reason.
pub fn create_instant_leaf(
    node: &mut Builder,
    evaluate: impl FnMut(&mut Context) -> Result<bool, Failure> + Clone + Send + Sync + 'static,
) -> Node {
    node.set_flow(Flow::INSTANT);
    Node::leaf(InstantLeaf(evaluate))
}

/// Creates a leaf as [`create_instant_leaf`] does, with a state that starts as `S::default()` and
/// is saved in snapshots. What a closure itself captures is not saved.
pub fn create_stateful_leaf<S>(
    node: &mut Builder,
    evaluate: impl FnMut(&mut S, &mut Context) -> Result<bool, Failure> + Clone + Send + Sync + 'static,
) -> Node
where
    S: Serialize + DeserializeOwned + Clone + Default + PartialEq + Send + Sync + 'static,
{
    node.set_flow(Flow::INSTANT);
    Node::leaf(StatefulLeaf { evaluate, state: S::default() })
}

/// Polls the goal of `goal_handle`. Returns [`Poll::Pending`] until the goal has ended.
pub fn poll_goal(cx: &mut Context, goal_handle: GoalHandle) -> TaskPoll {
    Poll::Ready(ready!(poll_goal_result(cx, goal_handle)).0)
}

/// Polls the goal of `goal_handle`. Once it has ended, returns its outcome, and the server's result
/// message if one was received.
pub fn poll_goal_result(
    cx: &mut Context,
    goal_handle: GoalHandle,
) -> Poll<(Result<(), Failure>, Option<GoalResult>)> {
    match cx.robot.goals.poll_result(goal_handle) {
        Some((Outcome::Failed(failure), result)) => Poll::Ready((Err(failure), result)),
        Some((_, result)) => Poll::Ready((Ok(()), result)),
        None => Poll::Pending,
    }
}

/// Cancels the goal of `goal_handle`, without waiting. Call it from [`Task::halt`].
///
/// Returns the goal's failure only if another client cancelled or preempted it. The halt supersedes
/// any other failure that has not been polled.
pub fn halt_goal(cx: &mut Context, goal_handle: GoalHandle) -> Option<Failure> {
    match cx.robot.goals.halt(goal_handle)? {
        Outcome::Failed(failure) if failure.reason == Reason::CancelledElsewhere => Some(failure),
        _ => None,
    }
}

/// The optional timeout of a [`Task`], in tree time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TaskTimeout(Option<Countdown>);

impl TaskTimeout {
    /// Starts a timeout of `duration` at the current tick. With `None`, it never expires.
    pub fn start(cx: &Context, duration: Option<Duration>) -> Self {
        Self(duration.map(|duration| Countdown::new(cx.now, duration)))
    }

    /// Returns a `timed_out` failure once the timeout has expired. Until then, requests a tick at
    /// the deadline and returns [`Poll::Pending`]. The caller must halt its own goal on expiry.
    pub fn poll(self, cx: &mut Context) -> TaskPoll {
        let Some(Countdown { duration, deadline }) = self.0 else {
            return Poll::Pending;
        };
        cx.wake_at(deadline);
        if cx.now < deadline {
            Poll::Pending
        } else {
            Poll::Ready(Err(create_timeout_failure(duration)))
        }
    }
}

/// Creates the `timed_out` failure for an expired `timeout`.
pub(crate) fn create_timeout_failure(timeout: Duration) -> Failure {
    Failure::new(Reason::TimedOut, format!("the limit of {} ran out", format_duration(timeout)))
}

#[derive(Clone)]
struct InstantLeaf<F>(F);

impl<F: FnMut(&mut Context) -> Result<bool, Failure> + Clone + Send + Sync> Leaf
    for InstantLeaf<F>
{
    fn tick(&mut self, cx: &mut Context) -> Status {
        (self.0)(cx).map_or_else(|failure| cx.fail(failure), Status::of)
    }

    impl_state!(unsaved: [0]);
}

#[derive(Clone)]
struct StatefulLeaf<F, S> {
    evaluate: F,
    state: S,
}

impl<F, S> Leaf for StatefulLeaf<F, S>
where
    F: FnMut(&mut S, &mut Context) -> Result<bool, Failure> + Clone + Send + Sync,
    S: Serialize + DeserializeOwned + Clone + Default + PartialEq + Send + Sync,
{
    fn tick(&mut self, cx: &mut Context) -> Status {
        (self.evaluate)(&mut self.state, cx).map_or_else(|failure| cx.fail(failure), Status::of)
    }

    impl_state!(saved: [state], unsaved: [evaluate]);
}

/// What a restored mission does with a task that was running.
#[derive(Clone, Copy, PartialEq)]
enum TaskRecovery {
    Interrupt,
    Repeat,
    Resume { has_effect: bool },
}

#[derive(Clone)]
struct TaskLeaf<Start, T> {
    start: Start,
    recovery: TaskRecovery,
    task: Option<T>,
}

impl<Start, T: Task> TaskLeaf<Start, T> {
    fn new(start: Start, recovery: TaskRecovery) -> Self {
        Self { start, recovery, task: None }
    }

    /// Reports the start of `task` and polls it, or reports the failure to create it.
    fn start_task(&mut self, task: Result<T, Failure>, cx: &mut Context) -> Status {
        let task = match task {
            Ok(task) => self.task.insert(task),
            Err(failure) => return cx.fail(failure),
        };
        cx.report(NodeReport::Started(task.describe()));
        let poll_state = task.poll(cx);
        // A task that ends at once may be a condition that is evaluated on every tick.
        if poll_state.is_pending() {
            self.record_progress(cx);
        }
        self.report_poll(poll_state, cx)
    }

    fn report_poll(&mut self, poll_state: TaskPoll, cx: &mut Context) -> Status {
        let Poll::Ready(result) = poll_state else { return Status::Running };
        self.task = None;
        match result {
            Ok(()) => {
                cx.report(NodeReport::Succeeded);
                Status::Success
            }
            Err(failure) => cx.fail(failure),
        }
    }

    fn record_progress(&self, cx: &mut Context) {
        if self.recovery != (TaskRecovery::Resume { has_effect: false }) {
            cx.robot.durability.record_progress();
        }
    }
}

impl<Start, T> Leaf for TaskLeaf<Start, T>
where
    Start: Fn(&mut Context) -> Result<T, Failure> + Clone + Send + Sync,
    T: Task,
{
    fn tick(&mut self, cx: &mut Context) -> Status {
        let Some(task) = &mut self.task else {
            let task = (self.start)(cx);
            return self.start_task(task, cx);
        };
        let poll_state = task.poll(cx);
        if poll_state.is_ready() {
            self.record_progress(cx);
        }
        self.report_poll(poll_state, cx)
    }

    fn halt(&mut self, cx: &mut Context) {
        if let Some(mut task) = self.task.take() {
            let failure = task.halt(cx);
            self.record_progress(cx);
            cx.report(failure.map_or(NodeReport::Halted, NodeReport::Failed));
        }
    }

    fn save(&self, state: &mut StateWriter) {
        if self.recovery == TaskRecovery::Interrupt {
            state.mark_interrupted();
        }
    }
}
