//! The goals of the actions that the node serves: their statuses, results and feedback.
//!
//! ```text
//! accept ─► Executing ─ request_cancel ─► Canceling
//!               └──────── finish ───────────┴─► Succeeded | Canceled | Aborted
//! ```

use std::time::Duration;

use super::Dispatcher;
use crate::protocol::{
    CancelReply, GoalId, GoalResult, GoalStatus, NavigationFeedback, Stamp, StatusEntry,
};
use crate::time::SteadyTime;

const FEEDBACK_PERIOD: Duration = Duration::from_millis(100);
/// A terminated goal is removed once this many goals, and one more, have been accepted after it.
const MAX_RESULT_COUNT: usize = 64;

/// An action that the node serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum ServedAction {
    NavigateToPose,
    NavigateThroughPoses,
    ExecuteTree,
}

/// The output of [`ServedGoals`].
pub trait GoalServer {
    /// Identifies a client's request for a result.
    type ResultCaller;

    /// Publishes the status list of `action`.
    fn publish_status(&mut self, action: ServedAction, goals: Vec<StatusEntry>);

    /// Publishes feedback for the goal `id`. The pose in `progress` is in `frame`.
    fn publish_feedback(
        &mut self,
        action: ServedAction,
        id: GoalId,
        frame: &str,
        progress: &NavigationFeedback,
    );

    /// Sends the only response to a result request.
    fn send_result(&mut self, caller: Self::ResultCaller, result: &GoalResult);
}

/// The table of live and recently terminated goals. `C` identifies a result request.
pub struct ServedGoals<C> {
    /// In the order of acceptance.
    goals: Vec<ServedGoal<C>>,
    next_feedback: SteadyTime,
}

struct ServedGoal<C> {
    id: GoalId,
    action: ServedAction,
    accepted: Stamp,
    /// Holds the goal's status, also while the goal is live.
    result: GoalResult,
    result_callers: Vec<C>,
}

impl<C> Default for ServedGoals<C> {
    fn default() -> Self {
        Self { goals: Vec::new(), next_feedback: SteadyTime::ZERO }
    }
}

impl<C> ServedGoals<C> {
    /// Returns whether a goal may have `id`: it is not nil, and not in the table.
    pub fn is_new_id(&self, id: GoalId) -> bool {
        !id.0.is_nil() && self.goals.iter().all(|goal| goal.id != id)
    }

    /// Adds an executing goal that was accepted at the ROS time `accepted`.
    pub fn accept(
        &mut self,
        action: ServedAction,
        id: GoalId,
        accepted: Stamp,
        server: &mut impl GoalServer,
    ) {
        let excess_count = self.goals.len().saturating_sub(MAX_RESULT_COUNT);
        self.goals.extract_if(..excess_count, |goal| !goal.result.status.is_live()).for_each(drop);
        let result = GoalStatus::Executing.into();
        self.goals.push(ServedGoal { id, action, accepted, result, result_callers: Vec::new() });
        self.publish_status(action, server);
    }

    /// Returns the id and the acceptance time of each live goal of `action`.
    pub fn list_live_goals(&self, action: ServedAction) -> Vec<(GoalId, Stamp)> {
        let live_goals = self.list_statuses(action).filter(|goal| goal.status.is_live());
        live_goals.map(|goal| (goal.id, goal.accepted)).collect()
    }

    /// Marks the goal `id` as canceling if it is live. One cancel request may name many goals, so
    /// call [`Self::publish_status`] after the last.
    pub fn request_cancel(&mut self, id: GoalId) -> CancelReply {
        match self.find_goal(id) {
            None => CancelReply::UnknownGoal,
            Some(goal) if !goal.result.status.is_live() => CancelReply::NotCancelable,
            Some(goal) => {
                goal.result.status = GoalStatus::Canceling;
                CancelReply::Accepted
            }
        }
    }

    /// Sends `caller` the result of the goal `id` once it has terminated, or at once the status
    /// `Unknown` if the table has no such goal.
    pub fn request_result(
        &mut self,
        id: GoalId,
        caller: C,
        server: &mut impl GoalServer<ResultCaller = C>,
    ) {
        match self.find_goal(id) {
            Some(goal) if goal.result.status.is_live() => goal.result_callers.push(caller),
            Some(goal) => server.send_result(caller, &goal.result),
            None => server.send_result(caller, &GoalStatus::Unknown.into()),
        }
    }

    /// Terminates the goal `id`: publishes its status, and then responds to its result requests.
    pub fn finish(
        &mut self,
        id: GoalId,
        result: &GoalResult,
        server: &mut impl GoalServer<ResultCaller = C>,
    ) {
        let Some(goal) = self.find_goal(id) else { return };
        goal.result = result.clone();
        let (action, callers) = (goal.action, std::mem::take(&mut goal.result_callers));
        self.publish_status(action, server);
        callers.into_iter().for_each(|caller| server.send_result(caller, result));
    }

    /// Publishes the status of each goal of `action`.
    pub fn publish_status(&self, action: ServedAction, server: &mut impl GoalServer) {
        server.publish_status(action, self.list_statuses(action).collect());
    }

    /// Publishes feedback for the current mission's goal if it is due. Returns when it is next due.
    pub fn publish_due_feedback(
        &mut self,
        now: SteadyTime,
        dispatcher: &mut Dispatcher,
        server: &mut impl GoalServer,
    ) -> SteadyTime {
        let Some((request, mission)) = dispatcher.current() else { return SteadyTime::NEVER };
        let Some(goal) = self.goals.iter().find(|goal| Some(goal.id) == request.id) else {
            return SteadyTime::NEVER;
        };
        if now >= self.next_feedback {
            if let Some(progress) = request.compute_progress(mission) {
                let frame = &request.settings.global_frame;
                server.publish_feedback(goal.action, goal.id, frame, &progress);
            }
            self.next_feedback = now.next_multiple_of(FEEDBACK_PERIOD);
        }
        self.next_feedback
    }

    fn find_goal(&mut self, id: GoalId) -> Option<&mut ServedGoal<C>> {
        self.goals.iter_mut().find(|goal| goal.id == id)
    }

    fn list_statuses(&self, action: ServedAction) -> impl Iterator<Item = StatusEntry> {
        let goals = self.goals.iter().filter(move |goal| goal.action == action);
        goals.map(|goal| StatusEntry {
            id: goal.id,
            accepted: goal.accepted,
            status: goal.result.status,
        })
    }
}
