//! The latest feedback of each request, for its leaf.

use std::mem;

use super::{GoalFeedback, GoalHandle, Supervisor};
use crate::protocol::{Action, GoalId, MotionRole};

impl Supervisor {
    /// Removes and returns the goal's latest feedback, if any has arrived since the last call.
    ///
    /// Each message requests a tick and replaces the previous one. Call this before
    /// [`poll`](Self::poll), which invalidates `handle` once the goal has ended.
    pub fn take_feedback(&mut self, handle: GoalHandle) -> Option<GoalFeedback> {
        self.goal_requests.feedback.remove(&handle)
    }

    /// Returns whether a halted goal on `action` has not yet ended or, for a motion, whether the
    /// stop is not yet confirmed. A motion that another leaf starts supersedes the stop.
    pub fn is_stopping(&self, action: Action) -> bool {
        let mut goals = self.goals.iter();
        if self.role(action) == MotionRole::NonMotion {
            goals.any(|goal| goal.action == action && !goal.is_awaited && !goal.is_abandoned())
        } else {
            (self.has_live_motion() || self.stop.is_some())
                && !goals.any(|goal| goal.role.is_motion() && goal.is_awaited)
        }
    }

    /// Returns whether feedback has arrived since the last call.
    pub(crate) fn take_feedback_tick_request(&mut self) -> bool {
        mem::take(&mut self.has_new_feedback)
    }

    /// Stores `feedback` if the goal `id` is the current goal of a request on `action`.
    pub(super) fn on_feedback(&mut self, action: Action, id: GoalId, feedback: GoalFeedback) {
        if let Some(request) = self.goal_requests.find_by_goal(id)
            && request.action == action
            && !request.has_update
        {
            let handle = request.handle;
            self.goal_requests.feedback.insert(handle, feedback);
            self.has_new_feedback = true;
        }
    }
}
