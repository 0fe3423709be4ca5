//! One subscribed topic: its latest message, and whether that is still current.

use std::time::Duration;

use super::period::PeriodEstimator;
use crate::literal::format_duration;
use crate::protocol::{DynamicMessage, TopicStatus};
use crate::time::SensorTime;

/// A periodic topic is silent after this many periods without a message.
const SILENCE_PERIOD_COUNT: u32 = 3;
/// A shorter silence is within the delays of a loaded computer or a wireless link.
const MIN_SILENCE: Duration = Duration::from_secs(1);
/// How long a change on the graph and the messages that belong to it may be apart.
const DISCOVERY_DELAY: Duration = Duration::from_millis(500);
/// A volatile publisher that leaves so soon after its only message has finished, as
/// `ros2 topic pub --once` does.
const ONE_SHOT_LIFETIME: Duration = Duration::from_secs(2);
/// A full battery may report slightly more than its nominal charge.
const MAX_CHARGE: f64 = 1.1;

/// A topic's latest message.
#[derive(Debug)]
pub struct Reading {
    /// The message.
    pub message: DynamicMessage,
    /// How many have come. One from before the mission counts only if its topic is latched.
    pub count: u64,
    /// Its position among the messages of all topics, from 1.
    pub(crate) sequence: u64,
    pub(super) received: SensorTime,
    pub(super) age_at_reception: Duration,
}

impl Reading {
    pub(super) fn age(&self, now: SensorTime) -> Duration {
        (now - self.received).saturating_add(self.age_at_reception)
    }
}

#[derive(Debug, Default)]
pub(super) struct TopicState {
    pub(super) reading: Option<Reading>,
    pub(super) status: TopicStatus,
    pub(super) estimator: PeriodEstimator,
    pub(super) is_percent_scale: bool,
    /// The sequence number of the last message that a waiting leaf accepted.
    pub(super) consumed_sequence: u64,
    /// The messages since the topic last had no publisher.
    message_count: u64,
    /// When the latest message expires, because its publisher may have left.
    orphan_deadline: Option<SensorTime>,
    /// When the last publisher left, until another is seen.
    abandoned_at: Option<SensorTime>,
}

impl TopicState {
    pub(super) fn on_message(&mut self, reading: Reading) {
        let now = reading.received;
        if let Some(previous) = &self.reading {
            self.estimator.update(previous.age(now), &previous.message, &reading.message);
        }
        self.message_count += 1;
        // The last message of a publisher can arrive after the graph has lost it.
        let is_late = self.abandoned_at.is_some_and(|time| now - time < DISCOVERY_DELAY);
        self.orphan_deadline = is_late.then(|| now + DISCOVERY_DELAY);
        self.update_scale(&reading.message);
        self.reading = Some(reading);
    }

    pub(super) fn on_status(&mut self, now: SensorTime, status: TopicStatus) {
        let previous = std::mem::replace(&mut self.status, status.clone());
        let has_publishers = status.publisher_count > 0;
        if has_publishers && previous.publisher_count == 0 {
            self.message_count = 0;
            // A message since the loss was the new publisher's.
            let abandoned_at = self.abandoned_at.take().unwrap_or(SensorTime::NEVER);
            self.orphan_deadline.take_if(|deadline| *deadline > abandoned_at);
        } else if !has_publishers && previous.publisher_count > 0 {
            let is_one_shot = previous.latched_count == 0
                && self.message_count <= 1
                && self.estimator.period().is_none()
                && self.reading.as_ref().is_some_and(|last| last.age(now) < ONE_SHOT_LIFETIME);
            if !is_one_shot {
                self.expire_at(now);
                self.abandoned_at = Some(now);
            }
            self.estimator = PeriodEstimator::default();
        } else if status.has_lost_publisher && self.estimator.period().is_none() {
            self.expire_at(now + DISCOVERY_DELAY);
        }
        if let Some(period) = status.period {
            self.estimator = PeriodEstimator::with_period(period);
        }
        if status.is_orphaned {
            self.expire_at(now);
        }
        self.is_percent_scale |= status.is_percent_scale;
    }

    /// Returns the status, with all that has been inferred.
    pub(super) fn summarize(&self) -> TopicStatus {
        TopicStatus {
            has_lost_publisher: false,
            period: self.estimator.period(),
            is_orphaned: self.orphan_deadline.is_some(),
            is_percent_scale: self.is_percent_scale,
            ..self.status.clone()
        }
    }

    /// Returns the latest message and how long it stays current, or why there is no reading.
    /// `timeout` replaces the maximum age that a periodic topic gets by default.
    pub(super) fn read_current(
        &self,
        now: SensorTime,
        timeout: Option<Duration>,
    ) -> Result<(&Reading, Duration), String> {
        let Some(reading) = &self.reading else {
            return Err(match &self.status.mismatched_type {
                Some(interface) => format!("has a publisher of the wrong type, {interface}"),
                None => "has had no message".into(),
            });
        };
        let until_orphaned = self.orphan_deadline.map_or(Duration::MAX, |deadline| deadline - now);
        if until_orphaned.is_zero() {
            return Err("has lost its publisher".into());
        }
        let max_silence = |period: Duration| period.saturating_mul(SILENCE_PERIOD_COUNT);
        let max_age = timeout
            .or_else(|| Some(max_silence(self.estimator.period()?).max(MIN_SILENCE)))
            .unwrap_or(Duration::MAX);
        match max_age.saturating_sub(reading.age(now)) {
            Duration::ZERO if timeout.is_some() => {
                Err(format!("has had no message for {} (`timeout`)", format_duration(max_age)))
            }
            Duration::ZERO => {
                Err(format!("is periodic, but has been silent for {}", format_duration(max_age)))
            }
            remaining => Ok((reading, remaining.min(until_orphaned))),
        }
    }

    fn expire_at(&mut self, deadline: SensorTime) {
        self.orphan_deadline = Some(deadline.min(self.orphan_deadline.unwrap_or(deadline)));
    }

    /// A battery's `percentage` should run to 1, but many drivers count to 100. A value near 1 is
    /// ambiguous, so `charge` and `capacity` decide, or else the earlier messages.
    fn update_scale(&mut self, message: &DynamicMessage) {
        let Some(percentage) = message.number("percentage") else { return };
        let is_plausible = |value: f64| value > 0.0 && value <= MAX_CHARGE;
        let fraction = (message.number("charge").zip(message.number("capacity")))
            .map(|(charge, capacity)| charge / capacity)
            .filter(|&fraction| is_plausible(fraction));
        if percentage > MAX_CHARGE {
            self.is_percent_scale = true;
        } else if let Some(fraction) = fraction {
            self.is_percent_scale =
                (percentage / 100.0 - fraction).abs() < (percentage - fraction).abs();
        }
    }
}
