//! How long ago the stamp of a sensor last advanced.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{SensorTime, Stamp};

/// When a sample of odometry or TF was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleTime {
    /// The stamp in its header. A sample without one counts as newer than the previous sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Stamp>,
    /// For a sample that was cached before the mission: how long ago its stamp advanced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub age: Option<Duration>,
}

impl From<Stamp> for SampleTime {
    fn from(stamp: Stamp) -> Self {
        Self { stamp: Some(stamp), age: None }
    }
}

/// Tracks the stamps of one source.
///
/// Stamps are compared only with each other, so the source's clock need not agree with ours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freshness {
    stamp: Option<Stamp>,
    /// When the last sample with an advanced stamp was received, and its age at that time.
    advanced: Option<(SensorTime, Duration)>,
}

impl Freshness {
    /// Records a sample, and returns whether its stamp has advanced. The first stamp of a source
    /// has not, and a stamp that steps back becomes the baseline for the next.
    pub fn update(&mut self, now: SensorTime, sample: SampleTime) -> bool {
        let previous = std::mem::replace(&mut self.stamp, sample.stamp);
        let has_advanced = sample.age.is_some()
            || sample.stamp.is_none_or(|stamp| previous.is_some_and(|previous| stamp > previous));
        if has_advanced {
            self.advanced = Some((now, sample.age.unwrap_or_default()));
        }
        has_advanced
    }

    /// Returns how long ago the stamp last advanced, or `None` if it never has.
    pub fn age(&self, now: SensorTime) -> Option<Duration> {
        self.advanced.map(|(received, age)| now - received + age)
    }

    /// Returns whether the stamp has advanced within `max_age`.
    pub fn is_fresh(&self, now: SensorTime, max_age: Duration) -> bool {
        self.age(now).is_some_and(|age| age <= max_age)
    }
}
