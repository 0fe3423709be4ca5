//! The clock of a branch that its parent can pause. The nodes of that branch see it as
//! `Context::now`, so their timeouts and waits freeze with no code of their own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::TreeTime;

/// A clock that lags behind its parent's by the total duration of its pauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchClock {
    /// The total duration of the pauses that have ended.
    pub(super) lag: Duration,
    /// When the current pause started, on the parent's clock.
    pause_time: Option<TreeTime>,
}

impl BranchClock {
    pub(crate) fn is_paused(self) -> bool {
        self.pause_time.is_some()
    }

    /// Pauses or resumes the clock at `now`, which is on the parent's clock.
    pub(crate) fn set_paused(&mut self, is_paused: bool, now: TreeTime) {
        if is_paused {
            self.pause_time.get_or_insert(now);
        } else if let Some(pause_time) = self.pause_time.take() {
            self.lag = self.lag.saturating_add(now - pause_time);
        }
    }
}
