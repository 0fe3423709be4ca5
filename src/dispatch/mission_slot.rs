//! The dispatcher's current mission.

use serde_json::{Map, Value as Json};

use super::MissionRequest;
use crate::mission::{Mission, MissionResult, MissionSnapshot, MissionState, Summary};
use crate::time::TreeTime;

pub(super) struct MissionSlot {
    pub(super) request: MissionRequest,
    pub(super) mission: Mission,
    /// The time of the last goal update while the tree was running.
    pub(super) update_time: Option<TreeTime>,
    /// Whether the mission was cancelled because its tree ignored a goal update.
    pub(super) is_restarting: bool,
    pub(super) is_cancel_requested: bool,
    /// Whether the mission received a cancel or a signal, even after its tree had finished.
    pub(super) is_interrupted: bool,
    /// Whether the mission is being suspended.
    pub(super) is_preempted: bool,
    pub(super) state: SlotState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SlotState {
    Live,
    /// The mission has finished, but its stop is not confirmed.
    Blocking,
    /// The mission has finished. It is kept until the next one starts, to cancel any goal that is
    /// accepted late.
    Monitoring,
}

/// What remains of a run that the scheduler started.
pub(super) struct MissionOutcome {
    pub(super) summary: Summary,
    pub(super) snapshot: Option<MissionSnapshot>,
    pub(super) outputs: Map<String, Json>,
}

impl MissionSlot {
    pub(super) fn new(request: MissionRequest, mission: Mission) -> Self {
        Self {
            request,
            mission,
            update_time: None,
            is_restarting: false,
            is_cancel_requested: false,
            is_interrupted: false,
            is_preempted: false,
            state: SlotState::Live,
        }
    }

    pub(super) fn can_accept_update(&self, request: &MissionRequest) -> bool {
        let keys =
            [&self.request, request].map(|request| request.goal.as_ref().map(|goal| &goal.key));
        // A resume would send the motion to the replaced goal again.
        matches!(self.mission.state(), MissionState::Starting | MissionState::Running)
            && keys[0].is_some()
            && keys[0] == keys[1]
            && self.request.program.has_same_sources(&request.program)
            && self.mission.tree().supports_goal_updates()
    }

    pub(super) fn has_pending_update(&self) -> bool {
        self.update_time.is_some() && !self.mission.robot().frames.goal_usage.is_driven()
    }

    pub(super) fn is_ignoring_update(&self) -> bool {
        let Some(update_time) = self.update_time else { return false };
        let (usage, now) = (&self.mission.robot().frames.goal_usage, self.mission.now());
        match self.mission.state() {
            // A restart would end the pause of a PauseResumeController.
            _ if self.mission.robot().pause_controllers.find_paused().is_some() => false,
            MissionState::Running => usage.is_overdue(update_time, now),
            MissionState::Pausing | MissionState::Paused => !usage.is_driven(),
            MissionState::Starting | MissionState::Stopping | MissionState::Finished => false,
        }
    }

    /// Returns whether the mission has ended without a failure, but has not driven to its new goal.
    pub(super) fn has_missed_update(&self, summary: &Summary) -> bool {
        self.has_pending_update()
            && (self.is_restarting || summary.result == MissionResult::Succeeded)
            && summary.unconfirmed_stop.is_none()
    }
}
