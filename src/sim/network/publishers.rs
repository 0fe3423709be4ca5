//! The publishers of a scenario's `messages`: one at a time for each topic.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;

use crate::protocol::{DynamicMessage, TopicStatus};
use crate::sim::Publication;

/// The lower bound of `every`, so that a period of zero does not stall the clock.
const MIN_PERIOD: Duration = Duration::from_millis(1);
/// Separates the start times' random sequence from the others of a seed.
const SEED_SALT: u64 = 0x746f_7069;

#[derive(Debug)]
pub(super) struct Publishers {
    scheduled: Vec<ScheduledPublication>,
    /// The entries that have `after`, by its value.
    triggers: BTreeMap<String, Trigger>,
    /// The topics that have a publisher.
    live_topics: BTreeSet<String>,
    rng: Rng,
}

#[derive(Debug, Default)]
struct Trigger {
    publications: Vec<Publication>,
    request_count: u64,
}

/// An entry with its times on the simulation's clock. `Duration::MAX` is never.
#[derive(Debug)]
struct ScheduledPublication {
    publication: Publication,
    start_time: Duration,
    next_message_time: Duration,
    end_time: Duration,
    exit_time: Duration,
}

#[derive(Clone)]
pub(super) enum TopicUpdate {
    Message(DynamicMessage),
    Status(TopicStatus),
}

impl ScheduledPublication {
    /// Schedules `publication`, whose times count from `origin`.
    fn new(publication: &Publication, origin: Duration, rng: &mut Rng) -> Self {
        let to_absolute = |time: Option<Duration>| time.map_or(Duration::MAX, |time| origin + time);
        let start_time = origin + publication.start_time.sample(rng);
        Self {
            publication: publication.clone(),
            start_time,
            next_message_time: start_time,
            end_time: to_absolute(publication.end_time),
            exit_time: to_absolute(publication.exit_time),
        }
    }

    fn next_wake(&self) -> Duration {
        self.next_message_time.min(self.exit_time)
    }
}

impl Publishers {
    pub(super) fn new(publications: &[Publication], seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ SEED_SALT);
        let (mut scheduled, mut triggers) = (Vec::new(), BTreeMap::<_, Trigger>::new());
        for entry in publications {
            match &entry.trigger {
                Some(name) => {
                    triggers.entry(name.clone()).or_default().publications.push(entry.clone())
                }
                None => scheduled.push(ScheduledPublication::new(entry, Duration::ZERO, &mut rng)),
            }
        }
        Self { scheduled, triggers, live_topics: BTreeSet::new(), rng }
    }

    /// Schedules the entries that follow a goal, a call or a message that the tree sent to `name`.
    pub(super) fn handle_request(&mut self, now: Duration, name: &str) {
        let Some(trigger) = self.triggers.get_mut(name) else { return };
        trigger.request_count += 1;
        self.scheduled.retain(|entry| entry.next_wake() < Duration::MAX);
        for entry in &trigger.publications {
            if entry.request_number.is_none_or(|number| number.get() == trigger.request_count) {
                self.scheduled.push(ScheduledPublication::new(entry, now, &mut self.rng));
            }
        }
    }

    pub(super) fn next_wake(&self) -> Duration {
        self.scheduled
            .iter()
            .map(ScheduledPublication::next_wake)
            .fold(Duration::MAX, Duration::min)
    }

    /// Returns the next update that is due at `now`, with its topic.
    pub(super) fn poll(&mut self, now: Duration) -> Option<(String, TopicUpdate)> {
        self.poll_exit(now).or_else(|| self.poll_message(now))
    }

    fn poll_exit(&mut self, now: Duration) -> Option<(String, TopicUpdate)> {
        let entry = self.scheduled.iter_mut().find(|entry| entry.exit_time <= now)?;
        entry.exit_time = Duration::MAX;
        let topic = entry.publication.topic.clone();
        self.end_repetitions(&topic, now);
        let has_lost_publisher = self.live_topics.remove(&topic);
        Some((
            topic,
            TopicUpdate::Status(TopicStatus { has_lost_publisher, ..TopicStatus::default() }),
        ))
    }

    fn poll_message(&mut self, now: Duration) -> Option<(String, TopicUpdate)> {
        let entry = self.scheduled.iter_mut().find(|entry| entry.next_message_time <= now)?;
        let Publication { topic, period, is_latched, message, .. } = &entry.publication;
        if self.live_topics.insert(topic.clone()) {
            let latched_count = usize::from(*is_latched);
            let status =
                TopicStatus { publisher_count: 1, latched_count, ..TopicStatus::default() };
            return Some((topic.clone(), TopicUpdate::Status(status)));
        }
        let (topic, message) = (topic.clone(), message.clone());
        let is_first_message = entry.next_message_time == entry.start_time;
        let next_message_time = period.map(|period| now + period.max(MIN_PERIOD));
        entry.next_message_time =
            next_message_time.filter(|time| *time <= entry.end_time).unwrap_or(Duration::MAX);
        // The `until` of an earlier entry cannot name a start time that varies.
        if is_first_message && entry.publication.has_variable_start() {
            let start_time = entry.start_time;
            self.end_repetitions(&topic, start_time);
        }
        Some((topic, TopicUpdate::Message(message)))
    }

    /// Ends the entries of `topic` that started before `time`.
    fn end_repetitions(&mut self, topic: &str, time: Duration) {
        for entry in &mut self.scheduled {
            if entry.publication.topic == topic && entry.start_time < time {
                entry.next_message_time = Duration::MAX;
            }
        }
    }
}
