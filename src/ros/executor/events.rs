//! The events that wake the executor.

use serde_json::json;

use crate::dispatch::control::{GoalRequest, LoadId, LoadedTree, Reply, Request, RequestError};
use crate::dispatch::scheduler::{SchedulerEvent, Submission};
use crate::dispatch::served_goals::ServedAction;
use crate::protocol::{Event, GoalId};
use crate::ros::middleware::{CancelRequest, GoalReply, Responder, ResultReply};

pub(super) enum ExecutorEvent {
    /// An event for the mission.
    Event(Event),
    /// A request that can change what the robot does.
    Request(RosRequest),
    /// A result from the tree loader.
    Loaded(LoadId, Result<LoadedTree, String>),
    /// A request or a result for the mission queue.
    Scheduler(SchedulerEvent),
    /// A client's request for the result of a served goal.
    ResultRequest(GoalId, ResultReply),
    LifecycleQuery(LifecycleQuery, Responder),
}

impl From<Event> for ExecutorEvent {
    fn from(event: Event) -> Self {
        Self::Event(event)
    }
}

impl From<SchedulerEvent> for ExecutorEvent {
    fn from(event: SchedulerEvent) -> Self {
        Self::Scheduler(event)
    }
}

/// A call of a lifecycle service that changes no state.
#[derive(Clone, Copy)]
pub(super) enum LifecycleQuery {
    State,
    AvailableStates,
    AvailableTransitions,
    TransitionGraph,
}

/// A call of a Trigger or a ChangeState service that waits for its reply.
pub(super) struct Caller(pub(super) Responder);

impl Caller {
    pub(super) fn send_reply(self, result: Result<Reply, RequestError>) {
        let success = result.is_ok();
        let message = result.map_or_else(|error| error.to_string(), |ok| ok.to_string());
        self.0.respond(&json!({"success": success, "message": message}));
    }
}

/// A request as it comes from ROS.
pub(super) enum RosRequest {
    Plain(Request<Caller>),
    ActionGoal { action: ServedAction, id: GoalId, goal: GoalRequest, reply: GoalReply },
    TreeGoal { id: GoalId, submission: Submission, reply: GoalReply },
    ActionCancel { action: ServedAction, request: CancelRequest },
}

impl RosRequest {
    /// Returns the sort key of the request. The order of arrival within one wait is unknown,
    /// so requests are applied in an order in which a cancel or a pause overrides all the others.
    pub(super) fn precedence(&self) -> u8 {
        match self {
            Self::Plain(Request::ChangeState(..) | Request::Reload(_)) => 0,
            Self::Plain(Request::Start(_) | Request::Goal(_))
            | Self::ActionGoal { .. }
            | Self::TreeGoal { .. } => 1,
            Self::Plain(Request::Resume(_) | Request::TreeService(..)) => 2,
            Self::Plain(Request::CancelGoal(_) | Request::Cancel(_))
            | Self::ActionCancel { .. } => 3,
            Self::Plain(Request::Pause(_)) => 4,
        }
    }
}

impl From<Request<Caller>> for ExecutorEvent {
    fn from(request: Request<Caller>) -> Self {
        Self::Request(RosRequest::Plain(request))
    }
}
