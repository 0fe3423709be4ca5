//! The state of one action server: its goal records, and its current and pending goals.

use std::time::Duration;

use super::GoalSender;
use super::task::Task;
use crate::protocol::{GoalId, GoalResult, Stamp};

#[derive(Debug, Default)]
pub(super) struct ActionServer {
    /// The records of all unexpired goals, oldest first.
    pub(super) records: Vec<GoalRecord>,
    pub(super) current: Option<GoalSlot>,
    pub(super) pending: Option<(GoalSlot, Task)>,
    /// Whether the pending goal is a client's, and preempts the current goal.
    pub(super) is_preempting: bool,
}

#[derive(Debug)]
pub(super) struct GoalRecord {
    pub(super) id: GoalId,
    pub(super) origin: GoalSender,
    pub(super) accepted: Stamp,
    /// The result. Its `status` is the goal's status, also while the goal is active.
    pub(super) result: GoalResult,
    pub(super) expiry_time: Duration,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct GoalSlot {
    pub(super) id: GoalId,
    /// The time from which the server's loop acts on a cancel request.
    pub(super) cancel_time: Duration,
}

impl ActionServer {
    pub(super) fn find_record(&self, id: GoalId, now: Duration) -> Option<&GoalRecord> {
        self.records.iter().rfind(|record| record.id == id && now < record.expiry_time)
    }

    pub(super) fn find_record_mut(&mut self, id: GoalId) -> &mut GoalRecord {
        self.records
            .iter_mut()
            .rfind(|record| record.id == id)
            .expect("an active goal has a record")
    }

    pub(super) fn slots(&mut self) -> impl Iterator<Item = &mut GoalSlot> {
        self.current.iter_mut().chain(self.pending.iter_mut().map(|(slot, _)| slot))
    }
}
