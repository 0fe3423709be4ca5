//! Saves a request in a snapshot, and resumes it in a restored mission.

use serde::{Deserialize, Serialize};

use super::request_table::{GoalRequest, Repetition};
use super::{GoalHandle, Outcome, Supervisor};
use crate::failure::Failure;
use crate::geometry::Pose;
use crate::protocol::{Action, Goal, GoalResult, MotionRole};

/// The state of a leaf's goal in a snapshot. See [`Robot::save_goal`](crate::robot::Robot::save_goal).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedGoal(SavedGoalState);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedGoalState {
    /// The remainder of a goal that may be sent any number of times.
    Repeatable(Goal),
    /// A goal that no server has executed.
    Unsent(Goal),
    /// The remainder of a relative motion. It applies only at `start_pose`, in the odometry's frame.
    Remainder { goal: Goal, start_pose: Pose },
    /// The goal has ended, and its leaf has not yet seen that.
    Ended { outcome: Outcome, result: Option<GoalResult> },
    /// The goal may have had any part of its effect.
    Interrupted,
}

impl Supervisor {
    /// Returns the state of the request `handle`. Unless the snapshot `is_final`, this mission may
    /// still send the goal afterwards.
    pub(crate) fn save(&self, handle: GoalHandle, is_final: bool) -> SavedGoal {
        let ended = |outcome, result| SavedGoalState::Ended { outcome, result };
        let Some(request) = self.goal_requests.find(handle) else {
            let closed = self.goal_requests.find_outcome(handle);
            return SavedGoal(closed.map_or(SavedGoalState::Interrupted, |(outcome, result)| {
                ended(outcome.clone(), result.cloned())
            }));
        };
        let goal = request.remaining_goal();
        SavedGoal(match request.resume_outcome() {
            _ if request.repetition == Repetition::Always => SavedGoalState::Repeatable(goal),
            _ if !is_final || request.goal_id.is_some() => SavedGoalState::Interrupted,
            Some(outcome) => ended(outcome, None),
            None => match request.remainder_start_pose() {
                Some(start_pose) => SavedGoalState::Remainder { goal, start_pose },
                None => SavedGoalState::Unsent(goal),
            },
        })
    }

    /// Continues a goal of an earlier mission on `action`, and returns its new handle.
    ///
    /// The remainder of a repeatable goal is sent again. Any other goal that may have been sent fails
    /// with [`Reason::Interrupted`](crate::failure::Reason::Interrupted).
    pub fn resume(&mut self, action: Action, SavedGoal(saved): SavedGoal) -> GoalHandle {
        let (mut goal, is_repeatable, start_pose) = match saved {
            SavedGoalState::Repeatable(goal) => (goal, true, None),
            SavedGoalState::Unsent(goal) => (goal, false, None),
            SavedGoalState::Remainder { goal, start_pose } => (goal, false, Some(start_pose)),
            SavedGoalState::Ended { outcome, result } => {
                return self.goal_requests.add_closed(outcome, result);
            }
            SavedGoalState::Interrupted => return self.add_interrupted(),
        };
        // An action is an index into a table, which differs between processes.
        if let Goal::Declared(saved_action, _) | Goal::DeclaredWithPath(saved_action, ..) =
            &mut goal
        {
            *saved_action = action;
        } else if goal.action() != self.endpoints.find_default_action(action) {
            return self.add_interrupted();
        }
        let handle = self.request_on(action, goal);
        if is_repeatable {
            self.mark_repeatable(handle);
        }
        self.goal_requests.set_required_pose(handle, start_pose);
        handle
    }

    /// Returns what remains of the goal of `handle`, unless it has ended.
    pub(crate) fn find_remaining_goal(&self, handle: GoalHandle) -> Option<Goal> {
        self.goal_requests.find(handle).map(GoalRequest::remaining_goal)
    }

    /// Holds back the new requests that are not repeatable until `revision` is stored. Returns
    /// whether there was one.
    pub(crate) fn hold_new_requests(&mut self, revision: u64) -> bool {
        self.goal_requests.open.iter_mut().fold(false, |is_any_held, request| {
            request.gate.hold(request.repetition == Repetition::Always, revision) | is_any_held
        })
    }

    pub(crate) fn release_requests(&mut self, stored_revision: u64) {
        self.goal_requests
            .open
            .iter_mut()
            .for_each(|request| request.gate.release(stored_revision));
    }

    /// Returns whether a goal that is not repeatable, and that a pause does not cancel, is live.
    pub(crate) fn has_unrepeatable_goal_in_progress(&self) -> bool {
        self.goal_requests.open.iter().any(|request| {
            request.role == MotionRole::NonMotion
                && request.repetition == Repetition::Never
                && request.goal_id.is_some()
        })
    }

    fn add_interrupted(&mut self) -> GoalHandle {
        self.goal_requests.add_closed(Outcome::Failed(Failure::interrupted()), None)
    }
}
