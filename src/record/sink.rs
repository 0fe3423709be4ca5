//! The interface through which the recorder feeds a live view.

use super::{ExecutorUpdate, MissionTime, Outline, StateUpdate};
use crate::dispatch::MissionRequest;

/// Receives each mission's state updates on the recorder's worker thread.
pub trait UpdateSink: Send + 'static {
    /// Receives a mission's request, just before [`Self::begin_mission`].
    fn prepare_mission(&self, _request: &MissionRequest) {}

    /// Replaces the previous mission with one that started `elapsed` ago.
    fn begin_mission(&self, outline: &Outline, elapsed: MissionTime);

    /// Appends an update that occurred `elapsed` after the mission's start.
    fn add_update(&self, elapsed: MissionTime, update: &StateUpdate);

    /// Receives a change of the executor's state, which belongs to no mission.
    fn update_executor(&self, _update: &ExecutorUpdate) {}

    /// Returns the updates that describe the current state. A continuation file starts with them.
    fn create_snapshot(&self) -> Vec<StateUpdate> {
        Vec::new()
    }

    /// Blocks briefly before the process exits, so that connected clients receive the last updates.
    fn wait_for_clients(&self) {}
}

/// Feeds both sinks. The snapshot is that of the first.
impl<A: UpdateSink, B: UpdateSink> UpdateSink for (A, B) {
    fn prepare_mission(&self, request: &MissionRequest) {
        self.0.prepare_mission(request);
        self.1.prepare_mission(request);
    }

    fn begin_mission(&self, outline: &Outline, elapsed: MissionTime) {
        self.0.begin_mission(outline, elapsed);
        self.1.begin_mission(outline, elapsed);
    }

    fn add_update(&self, elapsed: MissionTime, update: &StateUpdate) {
        self.0.add_update(elapsed, update);
        self.1.add_update(elapsed, update);
    }

    fn update_executor(&self, update: &ExecutorUpdate) {
        self.0.update_executor(update);
        self.1.update_executor(update);
    }

    fn create_snapshot(&self) -> Vec<StateUpdate> {
        self.0.create_snapshot()
    }

    fn wait_for_clients(&self) {
        self.0.wait_for_clients();
        self.1.wait_for_clients();
    }
}
