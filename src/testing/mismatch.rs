//! An expectation that a run does not meet.

use std::time::Duration;

use crate::literal::YamlLocation;

/// What a test expected, and what happened instead.
#[derive(Clone, Debug)]
pub(crate) struct Mismatch {
    /// The expectation in the test file.
    pub(crate) location: YamlLocation,
    pub(crate) expected: String,
    pub(crate) actual: String,
    /// The simulated time at which the run departs from the expectation.
    pub(crate) time: Duration,
}

/// Formats a point in simulated time, with the precision of the timeline.
pub(super) fn format_time(time: Duration) -> String {
    format!("{} s", time.as_millis() as f64 / 1000.0)
}
