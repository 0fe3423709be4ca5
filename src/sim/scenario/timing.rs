//! The timing of faults and obstacles, and its random sampling for each run.

use std::time::Duration;

use fastrand::Rng;
use serde::{Deserialize, Deserializer};

use crate::sim::deserialize::{deserialize_scalar, parse_seconds};

/// A duration such as `2s`, or a range to sample uniformly, such as `2s..5s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct DurationRange {
    pub min: Duration,
    pub max: Duration,
}

impl DurationRange {
    pub(in crate::sim) fn sample(self, rng: &mut Rng) -> Duration {
        self.min + (self.max - self.min).mul_f64(rng.f64())
    }
}

impl From<Duration> for DurationRange {
    fn from(duration: Duration) -> Self {
        Self { min: duration, max: duration }
    }
}

impl<'de> Deserialize<'de> for DurationRange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_scalar(deserializer, |text| {
            let (first, last) = text.split_once("..").unwrap_or((text, text));
            let has_unit = |end: &str| end.trim().ends_with(char::is_alphabetic);
            let (min, max) = (parse_seconds(first)?, parse_seconds(last)?);
            if has_unit(first) != has_unit(last) && !min.is_zero() {
                Err(format!("the range `{text}` has a unit on one bound; expected it on both"))
            } else if min > max {
                Err(format!("the range `{text}` has a minimum greater than its maximum"))
            } else {
                Ok(Self { min, max })
            }
        })
    }
}

/// The keys `from`, `for` and `chance`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The start time.
    pub start: DurationRange,
    /// The duration. `None` is unlimited.
    pub duration: Option<DurationRange>,
    /// The probability that it occurs in a run.
    pub probability: f64,
}

impl Timing {
    pub(in crate::sim) fn sample(self, rng: &mut Rng) -> Option<TimeWindow> {
        let start = self.start.sample(rng);
        let end = self.duration.map_or(Duration::MAX, |duration| start + duration.sample(rng));
        (rng.f64() < self.probability).then_some(TimeWindow { start, end })
    }
}

/// The half-open time interval of a fault or an obstacle in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct TimeWindow {
    pub start: Duration,
    pub end: Duration,
}

impl TimeWindow {
    /// Returns whether `time` is at or after `start` and before `end`.
    pub fn contains(self, time: Duration) -> bool {
        self.start <= time && time < self.end
    }
}
