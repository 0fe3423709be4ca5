//! The deadlines of timeouts. They are stored outside the nodes, so that they expire even in a
//! branch that its parent is not ticking.

use std::ops::Range;
use std::time::Duration;

use super::NodeId;
use crate::time::TreeTime;

/// The index of one node's deadline in [`Timers`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timer(u32);

#[derive(Clone, Debug)]
pub(crate) struct Timers {
    /// On the mission's clock.
    deadlines: Vec<TreeTime>,
    /// The node of each deadline.
    owners: Vec<NodeId>,
    /// How far the clock of the current branch lags behind the mission's.
    pub(super) lag: Duration,
    earliest: TreeTime,
    /// Whether `earliest` belongs to a timer that has since been disarmed.
    is_stale: bool,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            deadlines: Vec::new(),
            owners: Vec::new(),
            lag: Duration::ZERO,
            earliest: TreeTime::NEVER,
            is_stale: false,
        }
    }
}

impl Timers {
    pub(crate) fn add(&mut self, owner: NodeId) -> Timer {
        self.owners.push(owner);
        self.deadlines.push(TreeTime::NEVER);
        Timer(self.deadlines.len() as u32 - 1)
    }

    /// Sets the timer to `deadline`, which is on the clock of the current branch.
    pub(crate) fn arm(&mut self, timer: Timer, deadline: TreeTime) {
        let deadline = deadline + self.lag;
        self.deadlines[timer.0 as usize] = deadline;
        self.earliest = self.earliest.min(deadline);
    }

    pub(crate) fn disarm(&mut self, timer: Timer) {
        let deadline = std::mem::replace(&mut self.deadlines[timer.0 as usize], TreeTime::NEVER);
        self.is_stale |= deadline == self.earliest && deadline != TreeTime::NEVER;
    }

    /// Disarms the timers of `nodes`.
    pub(super) fn disarm_nodes(&mut self, nodes: Range<NodeId>) {
        for index in 0..self.owners.len() {
            if nodes.contains(&self.owners[index]) {
                self.disarm(Timer(index as u32));
            }
        }
    }

    /// Makes the next tick check the timers, so that restored nodes arm theirs again.
    pub(super) fn request_check(&mut self) {
        (self.earliest, self.is_stale) = (TreeTime::ZERO, false);
    }

    #[inline]
    pub(crate) fn earliest(&mut self) -> TreeTime {
        if self.is_stale {
            self.update_earliest();
        }
        self.earliest
    }

    #[cold]
    pub(super) fn update_earliest(&mut self) {
        self.earliest = self.deadlines.iter().copied().min().unwrap_or(TreeTime::NEVER);
        self.is_stale = false;
    }
}
