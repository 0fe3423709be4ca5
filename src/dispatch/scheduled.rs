//! The dispatcher's handling of the missions that the scheduler starts.

use super::{Dispatcher, Driver, MissionKind, MissionOutcome, MissionSlot, SlotState};
use crate::protocol::Event;
use crate::time::SteadyTime;

impl Dispatcher {
    /// Returns whether a mission that is submitted now would start and move at once.
    pub(super) fn is_available(&self) -> bool {
        self.state().is_none() && self.blocking_reason().is_none() && !self.is_paused
    }

    /// Returns whether a mission that outranks the scheduler's is running, or is about to.
    pub(super) fn has_direct_mission(&self) -> bool {
        self.next.is_some() || self.state().is_some() && self.find_scheduled().is_none()
    }

    /// Suspends a submitted mission, or cancels `idle_tree`, for a mission of higher priority.
    pub(super) fn preempt_scheduled(&mut self, now: SteadyTime, driver: &mut impl Driver) {
        // The next mission would not be held by a PauseResumeController of this one.
        let can_preempt = |slot: &MissionSlot| {
            !(slot.is_interrupted || slot.is_preempted)
                && slot.mission.robot().pause_controllers.find_paused().is_none()
        };
        if self.find_scheduled().is_some_and(can_preempt) {
            self.displace(now, "`idle_tree` yields to a submitted mission", driver);
            self.update_missions(now, driver);
        }
    }

    /// Cancels the scheduler's mission. A pause stays in effect.
    pub(super) fn cancel_scheduled(
        &mut self,
        now: SteadyTime,
        reason: &str,
        driver: &mut impl Driver,
    ) {
        if self.find_scheduled().is_some() {
            self.handle(now, Event::Cancel(reason.into()), driver);
        }
    }

    pub(super) fn take_scheduled_outcome(&mut self) -> Option<MissionOutcome> {
        self.scheduled_outcome.take()
    }

    /// Returns whether a mission has ended with a take-over since the last call.
    pub(super) fn take_takeover(&mut self) -> bool {
        std::mem::take(&mut self.has_takeover)
    }

    /// Suspends the current mission if it is a submitted one, and otherwise cancels it for `reason`.
    pub(super) fn displace(&mut self, now: SteadyTime, reason: &str, driver: &mut impl Driver) {
        if !self.preempt_submitted(now, driver) {
            self.send_event(now, Some(&Event::Cancel(reason.into())), driver);
        }
    }

    /// Suspends the current mission if it is a submitted one, and returns whether it is.
    pub(super) fn preempt_submitted(&mut self, now: SteadyTime, driver: &mut impl Driver) -> bool {
        let slot = self.current.as_mut().filter(|slot| slot.request.kind == MissionKind::Submitted);
        let Some(slot) = slot.filter(|slot| slot.state == SlotState::Live) else { return false };
        if !std::mem::replace(&mut slot.is_preempted, true) && !slot.is_interrupted {
            self.step_mission(now, Some(&Event::Preempt), driver);
        }
        true
    }

    fn find_scheduled(&self) -> Option<&MissionSlot> {
        let slot = self.current.as_ref().filter(|slot| slot.state == SlotState::Live);
        slot.filter(|slot| slot.request.kind != MissionKind::Direct)
    }
}
