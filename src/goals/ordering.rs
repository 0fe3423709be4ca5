//! Which of two goals is the newer.

use crate::protocol::Stamp;

/// When a goal was created, as far as a client can determine.
#[derive(Clone, Copy, Debug)]
pub(super) struct GoalOrdering {
    /// Its rank among all the goals that we have sent or seen.
    pub(super) rank: u64,
    /// Its server's time of acceptance, once we know that it was accepted.
    pub(super) accepted: Option<Stamp>,
    /// It was in a server's first list, which may be old when it reaches us.
    pub(super) may_be_old: bool,
    /// How often `/clock` had stepped back by then. Stamps are comparable only within one epoch.
    pub(super) epoch: u64,
}

impl GoalOrdering {
    /// Returns whether this goal is newer than `ours`. Servers' clocks may disagree, so stamps
    /// decide only where our own order cannot.
    pub(super) fn is_after(self, ours: Self) -> bool {
        let is_older = self.may_be_old && self.epoch == ours.epoch && self.accepted < ours.accepted;
        self.rank > ours.rank && !is_older
    }
}
