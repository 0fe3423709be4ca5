//! Why a node failed.

use std::fmt;
use std::str::FromStr;

use crate::suggest::format_suggestion;

use serde::{Deserialize, Serialize};

/// A node's failure: a stable reason, Nav2's error code and a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The stable kind of the failure, on which trees and scripts match.
    pub reason: Reason,
    /// Nav2's `error_code`, or 0.
    pub code: u16,
    /// The details, or Nav2's `error_msg`.
    pub message: String,
}

impl Failure {
    /// Creates a failure with no Nav2 error code.
    pub fn new(reason: Reason, text: impl Into<String>) -> Self {
        Self { reason, code: 0, message: text.into() }
    }

    /// Creates the failure of work that was in progress in a snapshot, and cannot be continued.
    pub(crate) fn interrupted() -> Self {
        let message = "the mission was suspended or restarted during this node, which is not \
                       `repeatable` and may have had its effect";
        Self::new(Reason::Interrupted, message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason.name())?;
        if self.code != 0 {
            write!(f, " (Nav2 code {})", self.code)?;
        }
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        Ok(())
    }
}

/// Parses a reason's name, in any case.
impl FromStr for Reason {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let reason = Self::ALL.into_iter().find(|reason| reason.name().eq_ignore_ascii_case(name));
        reason.ok_or_else(|| {
            let suggestion = format_suggestion(name, Self::ALL.map(Self::name));
            format!("`{name}` is not a failure reason{suggestion}")
        })
    }
}

/// The kinds of failure. Their names are part of the user interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The straight line is not free.
    Blocked,
    /// A timeout expired.
    TimedOut,
    /// The server aborted the goal.
    Aborted,
    /// The server rejected the goal.
    Rejected,
    /// The server reported success, but TF puts the robot elsewhere.
    NotArrived,
    /// The server stopped answering, or restarted.
    ServerLost,
    /// Another client cancelled our goal or took over the robot. This ends the mission.
    CancelledElsewhere,
    /// TF has no valid transform for the robot or the goal.
    NoTransform,
    /// There is no goal to retry.
    NoGoal,
    /// One of Nav2's Cancel nodes ended the goal.
    Cancelled,
    /// The result or response does not meet a declared leaf's condition.
    Unmet,
    /// The battery is at or below the threshold.
    LowBattery,
    /// A sensor is silent, or has no valid value.
    NoReading,
    /// The decision on an escalation was `abort`.
    Declined,
    /// A node read an invalid value at run time. This ends the mission.
    BadValue,
    /// A pause, a suspension or a restart interrupted work that is not repeatable, so it was not
    /// started again.
    Interrupted,
    /// A leaf in Python raised an exception, or a condition lost its process. This ends the mission.
    PythonError,
    /// The Python process ended, or was killed, during an action.
    PythonLost,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Self; 18] = {
        use Reason::*;
        [
            Blocked,
            TimedOut,
            Aborted,
            Rejected,
            NotArrived,
            ServerLost,
            CancelledElsewhere,
            NoTransform,
            NoGoal,
            Cancelled,
            Unmet,
            LowBattery,
            NoReading,
            Declined,
            BadValue,
            Interrupted,
            PythonError,
            PythonLost,
        ]
    };

    /// Returns the name in logs and summaries.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::TimedOut => "timed_out",
            Self::Aborted => "aborted",
            Self::Rejected => "rejected",
            Self::NotArrived => "not_arrived",
            Self::ServerLost => "server_lost",
            Self::CancelledElsewhere => "cancelled_elsewhere",
            Self::NoTransform => "no_transform",
            Self::NoGoal => "no_goal",
            Self::Cancelled => "cancelled",
            Self::Unmet => "unmet",
            Self::LowBattery => "low_battery",
            Self::NoReading => "no_reading",
            Self::Declined => "declined",
            Self::BadValue => "bad_value",
            Self::Interrupted => "interrupted",
            Self::PythonError => "python_error",
            Self::PythonLost => "python_lost",
        }
    }

    /// Returns whether a failure with this reason ends the mission, whatever the tree does.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::BadValue | Self::CancelledElsewhere | Self::PythonError)
    }
}
