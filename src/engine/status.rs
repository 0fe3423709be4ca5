//! The status of a node.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A node's state, and the result of ticking it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Not started. No tick returns this.
    #[default]
    Idle,
    /// Started, and requires another tick.
    Running,
    /// Finished successfully.
    Success,
    /// Finished unsuccessfully.
    Failure,
    /// Skipped. A tick may return this, but it is never stored as a node's state.
    Skipped,
}

impl Status {
    /// Returns SUCCESS if `succeeded`, and otherwise FAILURE.
    #[inline]
    pub fn of(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }

    /// Returns whether the status is SUCCESS or FAILURE.
    #[inline]
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    /// Returns the name that trees and traces use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "IDLE",
            Self::Running => "RUNNING",
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Skipped => "SKIPPED",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
