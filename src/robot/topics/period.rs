//! Distinguishes a periodic topic from one that publishes only on change.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value as Json;

use crate::protocol::DynamicMessage;

/// Messages closer together than this are one burst.
const MIN_INTERVAL: Duration = Duration::from_millis(2);
/// Scheduling and the network can stretch an interval to this.
const MAX_JITTER: Duration = Duration::from_millis(250);
/// An interval is regular if it is within this factor of the mean of its series.
const REGULARITY_FACTOR: u32 = 3;
/// The count and the duration of regular repetitions that make a topic periodic.
const MIN_REPETITIONS: (u32, Duration) = (3, Duration::from_millis(250));
/// The count and the duration of regular messages that make it periodic even if each differs.
const MIN_CHANGES: (u32, Duration) = (20, Duration::from_secs(1));
/// How many recent intervals determine the period.
const WINDOW_LENGTH: usize = 8;

/// A topic that has been periodic stays so, whatever its later intervals.
#[derive(Debug, Default)]
pub(super) struct PeriodEstimator {
    period: Option<Duration>,
    intervals: VecDeque<Duration>,
    /// The time since the last recorded interval ended.
    elapsed: Duration,
    series: Series,
}

/// Consecutive regular intervals.
#[derive(Debug, Default)]
struct Series {
    duration: Duration,
    interval_count: u32,
    repetition_count: u32,
}

impl PeriodEstimator {
    /// Creates an estimator for a topic that is known to have `period`.
    pub(super) fn with_period(period: Duration) -> Self {
        Self { period: Some(period), intervals: [period; WINDOW_LENGTH].into(), ..Self::default() }
    }

    pub(super) fn period(&self) -> Option<Duration> {
        self.period
    }

    /// Records that `message` was received `interval` after `previous`.
    pub(super) fn update(
        &mut self,
        interval: Duration,
        previous: &DynamicMessage,
        message: &DynamicMessage,
    ) {
        self.elapsed = self.elapsed.saturating_add(interval);
        if self.elapsed < MIN_INTERVAL {
            return;
        }
        let interval = std::mem::take(&mut self.elapsed);
        if self.period.is_none() && !self.series.is_regular(interval) {
            self.series = Series::default();
            self.intervals.clear();
        }
        self.intervals.truncate(WINDOW_LENGTH - 1);
        self.intervals.push_front(interval);
        if self.period.is_some() || self.series.extend(interval, is_repetition(previous, message)) {
            // The longest interval may have been an outage.
            let mut intervals = Vec::from_iter(self.intervals.iter().copied());
            intervals.sort_unstable();
            self.period = Some(intervals[intervals.len().saturating_sub(2)]);
        }
    }
}

impl Series {
    fn is_regular(&self, interval: Duration) -> bool {
        self.duration.checked_div(self.interval_count).is_none_or(|mean| {
            let max_interval = mean.min(interval).saturating_mul(REGULARITY_FACTOR);
            mean.max(interval) <= max_interval.max(MAX_JITTER)
        })
    }

    /// Adds an interval, and returns whether the series now shows a periodic topic.
    fn extend(&mut self, interval: Duration, is_repetition: bool) -> bool {
        self.duration = self.duration.saturating_add(interval);
        self.interval_count += 1;
        self.repetition_count += u32::from(is_repetition);
        [(self.repetition_count, MIN_REPETITIONS), (self.interval_count, MIN_CHANGES)].iter().any(
            |&(count, (min_count, min_duration))| {
                count >= min_count && self.duration >= min_duration
            },
        )
    }
}

/// Returns whether `message` reports the same state as `previous`, which a topic that publishes on
/// change never does. The floats of a stamped message are measurements, and may differ.
fn is_repetition(previous: &DynamicMessage, message: &DynamicMessage) -> bool {
    let is_stamped = ["header", "stamp"].iter().any(|name| message.get(name).is_some());
    have_equal_state(previous.json(), message.json(), is_stamped)
}

fn have_equal_state(left: &Json, right: &Json, ignores_floats: bool) -> bool {
    let is_float =
        |json: &Json| DynamicMessage::float_in(json).is_some() && json.as_i64().is_none();
    match (left, right) {
        _ if ignores_floats && is_float(left) && is_float(right) => true,
        (Json::Object(members), Json::Object(_)) => members.iter().all(|(name, member)| {
            name == "stamp" || have_equal_state(member, &right[name], ignores_floats)
        }),
        (Json::Array(left), Json::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(a, b)| have_equal_state(a, b, ignores_floats))
        }
        _ => left == right,
    }
}
