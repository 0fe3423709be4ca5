//! Pauses the requests of a whole mission, or of one branch.
//!
//! A paused request stays open. Its goal is cancelled unless it leaves the base alone, and its
//! remainder is sent after the pause. A scope is the set of requests from below one node, and is
//! identified by that node's index.

use super::{GoalHandle, Supervisor};
use crate::protocol::MotionRole;

impl Supervisor {
    /// Pauses or resumes every request.
    pub(crate) fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.cancel_paused_goals();
    }

    /// Pauses or resumes the requests in `scope`.
    pub(crate) fn set_scope_paused(&mut self, scope: usize, is_paused: bool) {
        let requests = self.goal_requests.open.iter_mut();
        for (_, is_scope_paused) in
            requests.flat_map(|request| &mut request.scopes).filter(|(own, _)| *own == scope)
        {
            *is_scope_paused = is_paused;
        }
        self.cancel_paused_goals();
    }

    /// Returns the handle of the latest request.
    pub(crate) fn last_handle(&self) -> GoalHandle {
        self.goal_requests.last_handle()
    }

    /// Adds the requests after `last_handle` to `scope`, which is not paused.
    pub(crate) fn add_to_scope(&mut self, scope: usize, last_handle: GoalHandle) {
        let requests = self.goal_requests.open.iter_mut();
        for request in requests.filter(|request| request.handle > last_handle) {
            request.scopes.push((scope, false));
        }
    }

    fn cancel_paused_goals(&mut self) {
        for goal in self.goals.iter_mut().filter(|goal| goal.role != MotionRole::NonMotion) {
            let request = self.goal_requests.find_by_goal(goal.id);
            if self.is_paused || request.is_some_and(|request| request.is_paused()) {
                goal.is_awaited = false;
            }
        }
    }
}
