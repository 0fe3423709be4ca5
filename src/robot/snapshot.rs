//! The robot's part of a snapshot, and the leaves' interface for saving their goals and calls.

use serde::{Deserialize, Serialize};

use super::Robot;
use super::calls::{CallHandle, SavedCall};
use super::fixed_goals::FixedGoals;
use super::pause_controllers::PauseControllers;
use super::python::PythonSnapshot;
use crate::goals::{GoalHandle, SavedGoal};
use crate::literal::Target;
use crate::protocol::{PythonMissionId, stored_targets};

/// The state that nodes share through the robot. Readings and transforms are not saved: a restored
/// mission acts only on new ones.
#[derive(Serialize, Deserialize)]
pub(crate) struct RobotSnapshot {
    tick: u64,
    recovery_count: u64,
    #[serde(with = "stored_targets")]
    unreached_goal: Option<Target>,
    fixed_goals: FixedGoals,
    pause_controllers: PauseControllers,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    python: Option<PythonSnapshot>,
}

impl RobotSnapshot {
    pub(crate) fn python_mission(&self) -> Option<PythonMissionId> {
        self.python.as_ref().map(|python| python.mission)
    }
}

impl Robot {
    /// Returns the state of the goal of `handle`, for
    /// [`Supervisor::resume`](crate::goals::Supervisor::resume).
    pub fn save_goal(&self, handle: GoalHandle) -> SavedGoal {
        self.goals.save(handle, self.durability.is_final)
    }

    /// Returns the state of `call`, for [`Calls::resume`](super::Calls::resume).
    pub fn save_call(&self, call: CallHandle) -> SavedCall {
        self.calls.save(call, self.durability.is_final)
    }

    pub(crate) fn save(&self) -> RobotSnapshot {
        RobotSnapshot {
            tick: self.tick,
            recovery_count: self.recovery_count,
            unreached_goal: self.unreached_goal.clone(),
            fixed_goals: self.frames.fixed_goals.clone(),
            pause_controllers: self.pause_controllers.clone(),
            python: self.python.save(),
        }
    }

    /// Restores `snapshot`, which was taken at `revision`.
    pub(crate) fn restore(&mut self, snapshot: RobotSnapshot, revision: u64) {
        let python;
        RobotSnapshot {
            tick: self.tick,
            recovery_count: self.recovery_count,
            unreached_goal: self.unreached_goal,
            fixed_goals: self.frames.fixed_goals,
            pause_controllers: self.pause_controllers,
            python,
        } = snapshot;
        python.into_iter().for_each(|python| self.python.restore(python));
        self.durability.revision = revision;
    }

    /// Holds back the goals and calls of the last tick that are not repeatable, until the revision
    /// that records their start is stored.
    pub(crate) fn hold_new_effects(&mut self) {
        let revision = self.durability.revision + 1;
        if self.goals.hold_new_requests(revision) | self.calls.hold_new_calls(revision) {
            self.durability.record_progress();
            self.release_stored_effects();
        }
    }

    /// Handles [`Event::Stored`](crate::protocol::Event::Stored).
    pub(crate) fn on_stored(&mut self, revision: u64) {
        self.durability.mark_stored(revision);
        self.release_stored_effects();
    }

    /// Returns whether a goal or a call that is not repeatable has been sent, and has no result yet.
    pub(crate) fn has_unrepeatable_effect_in_progress(&self) -> bool {
        self.goals.has_unrepeatable_goal_in_progress()
            || self.calls.has_unrepeatable_call_in_progress()
    }

    fn release_stored_effects(&mut self) {
        self.goals.release_requests(self.durability.stored_revision);
        self.calls.release_calls(self.durability.stored_revision);
    }
}
