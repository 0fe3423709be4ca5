//! The latest message on each topic that the tree reads, and those that it sends.

mod period;
mod state;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use crate::failure::{Failure, Reason};
use crate::protocol::{
    Command, CommandQueue, DynamicMessage, EndpointTable, Event, Level, RequiredEndpoints, Server,
    Topic, TopicMode,
};
use crate::time::{SensorTime, TreeTime};
pub use state::Reading;
use state::TopicState;

/// A wait that starts this soon after a request has ended is a wait for that request's effect.
const MAX_DELAY_AFTER_REQUEST: Duration = Duration::from_secs(1);

/// The leaves' topics.
#[derive(Debug, Default)]
pub struct Topics {
    /// By topic.
    states: Vec<TopicState>,
    /// With the fields whose change requests a tick. With `None`, any message does.
    awaited: Vec<(Topic, Option<Arc<[String]>>)>,
    /// The earliest time at which a message that a leaf relies on expires.
    next_expiry: Option<SensorTime>,
    is_tick_requested: bool,
    now: SensorTime,
    /// How many messages have been received.
    sequence: u64,
    /// [`Self::sequence`] at the start of the request that ended last, and when it ended.
    last_request: Option<(u64, TreeTime)>,
    /// The conditions that are RUNNING for lack of a reading, with the reasons.
    missing_readings: Vec<(usize, String)>,
    unsent: Vec<Command>,
    /// The current tick's log lines about conditions that gained or lost their reading.
    reading_changes: Vec<(Level, String)>,
}

impl Topics {
    /// Returns the topic's latest message, if one has been received.
    pub fn latest(&self, topic: Topic) -> Option<&Reading> {
        self.states.get(topic.0)?.reading.as_ref()
    }

    /// Returns how long ago the latest message was received. A mission's pause counts.
    pub fn age(&self, topic: Topic) -> Option<Duration> {
        Some(self.latest(topic)?.age(self.now))
    }

    /// Requests a tick at the topic's next message.
    pub fn await_message(&mut self, topic: Topic) {
        self.await_change(topic, None);
    }

    /// Publishes `message` on `topic` after the tick.
    pub fn publish(&mut self, topic: Topic, message: DynamicMessage) {
        self.unsent.push(Command::Publish { topic, message });
    }

    /// Writes `line` to the mission's log.
    pub fn log(&mut self, level: Level, line: String) {
        self.unsent.push(Command::Log(level, line));
    }

    /// Queues a log line about a condition that gains or loses its reading.
    pub(crate) fn log_reading_change(&mut self, level: Level, line: String) {
        self.reading_changes.push((level, line));
    }

    /// Moves the lines from [`log_reading_change`](Self::log_reading_change) to `out`.
    pub(crate) fn flush_reading_changes(&mut self, out: &mut CommandQueue) {
        self.reading_changes.drain(..).for_each(|(level, line)| out.log(level, line));
    }

    /// Returns the reason of each condition that is RUNNING for lack of a reading.
    pub fn missing_readings(&self) -> impl Iterator<Item = &str> {
        self.missing_readings.iter().map(|(_, reason)| reason.as_str())
    }

    /// Returns whether a condition is RUNNING for lack of a reading. No motion may run meanwhile.
    pub fn is_blocking_motion(&self) -> bool {
        !self.missing_readings.is_empty()
    }

    /// Removes the messages for topics that are not in `needs`, and so have no publisher. Returns
    /// the failure for the first.
    pub(crate) fn reject_undeclared(
        &mut self,
        needs: &RequiredEndpoints,
        servers: &EndpointTable,
    ) -> Option<Failure> {
        let mut failure = None;
        self.unsent.retain(|command| match *command {
            Command::Publish { topic, .. } if !needs.contains(&Server::Topic(topic)) => {
                let name = &servers.topic(topic).name;
                let message = format!("no node declares {name} with `Builder::needs`");
                failure.get_or_insert(Failure::new(Reason::BadValue, message));
                false
            }
            _ => true,
        });
        failure
    }
}

/// What the built-in leaves call.
impl Topics {
    /// Returns the latest message and how long it stays current, or why there is no reading, as a
    /// phrase that follows the topic's name.
    pub(crate) fn read_current(
        &mut self,
        topic: Topic,
        timeout: Option<Duration>,
    ) -> Result<(&Reading, Duration), String> {
        let now = self.now;
        self.state_mut(topic).read_current(now, timeout)
    }

    /// Requests a tick at the next status, and at the next message in which one of `fields` differs.
    pub(crate) fn await_change(&mut self, topic: Topic, fields: Option<Arc<[String]>>) {
        let request = (topic, fields);
        if !self.awaited.contains(&request) {
            self.awaited.push(request);
        }
    }

    /// Requests a tick after `remaining` on the sensor clock. If a pause covers that time, the tick
    /// precedes the goals that the resume sends.
    pub(crate) fn await_expiry(&mut self, remaining: Duration) {
        let expiry = self.now + remaining;
        self.next_expiry = Some(expiry.min(self.next_expiry.unwrap_or(expiry)));
    }

    pub(crate) fn set_missing_reading(&mut self, node_index: usize, reason: Option<String>) {
        self.missing_readings.retain(|(other, _)| *other != node_index);
        self.missing_readings.extend(reason.map(|reason| (node_index, reason)));
    }

    pub(crate) fn is_latched(&self, topic: Topic) -> bool {
        self.states.get(topic.0).is_some_and(|state| state.status.latched_count > 0)
    }

    /// Returns whether the topic's field `percentage` runs from 0 to 100.
    pub(crate) fn is_percent_scale(&self, topic: Topic) -> bool {
        self.states.get(topic.0).is_some_and(|state| state.is_percent_scale)
    }

    /// Returns the sequence number of the latest message on any topic.
    pub(crate) fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Records that a request, which started at `start_sequence`, has ended `now`.
    pub(crate) fn record_request(&mut self, start_sequence: u64, now: TreeTime) {
        self.last_request = Some((start_sequence, now));
    }

    /// Returns the sequence number after which a message is new to a wait that starts `now`.
    ///
    /// A server may publish the effect of a request before it responds. A periodic topic repeats
    /// it, and its message from that time may still describe the state before the request.
    pub(crate) fn find_baseline(&mut self, topic: Topic, now: TreeTime) -> u64 {
        let request = self.last_request.filter(|(_, end)| now - *end <= MAX_DELAY_AFTER_REQUEST);
        let state = self.state_mut(topic);
        match request {
            Some((start, _)) if state.estimator.period().is_none() => {
                start.max(state.consumed_sequence)
            }
            _ => self.sequence,
        }
    }

    /// Records that a wait has accepted the topic's latest message.
    pub(crate) fn mark_consumed(&mut self, topic: Topic) {
        self.state_mut(topic).consumed_sequence = self.sequence;
    }

    fn state_mut(&mut self, topic: Topic) -> &mut TopicState {
        self.states.resize_with(self.states.len().max(topic.0 + 1), TopicState::default);
        &mut self.states[topic.0]
    }
}

/// What the mission and the dispatcher call.
impl Topics {
    pub(crate) fn set_sensor_time(&mut self, now: SensorTime) {
        self.now = now;
        self.is_tick_requested |= self.next_expiry.take_if(|expiry| *expiry <= now).is_some();
    }

    /// Handles [`Event::Message`] and [`Event::TopicStatus`].
    pub(crate) fn handle(&mut self, event: Event, servers: &EndpointTable) {
        self.insert(event, |topic| servers.topic(topic).role == TopicMode::LatchedIn);
    }

    /// Records an event. `counts_history` says whether a topic's message from before the mission
    /// increments [`Reading::count`].
    pub(crate) fn insert(&mut self, event: Event, counts_history: impl FnOnce(Topic) -> bool) {
        let now = self.now;
        match event {
            Event::Message { topic, message, age } => {
                self.sequence += 1;
                let previous = self.latest(topic);
                let reading = Reading {
                    message: message.clone(),
                    count: previous.map_or(0, |previous| previous.count)
                        + u64::from(age.is_zero() || counts_history(topic)),
                    sequence: self.sequence,
                    received: now,
                    age_at_reception: age,
                };
                let previous = previous.map(|previous| previous.message.clone());
                self.state_mut(topic).on_message(reading);
                self.notify_waiters(topic, |field| {
                    previous.as_ref().is_none_or(|old| old.get(field) != message.get(field))
                });
            }
            Event::TopicStatus { topic, status } => {
                self.state_mut(topic).on_status(now, status);
                self.notify_waiters(topic, |_| true);
            }
            _ => {}
        }
    }

    /// Returns the events that give another instance the same knowledge at `now`.
    pub(crate) fn replay(&self, now: SensorTime) -> impl Iterator<Item = Event> {
        self.states.iter().enumerate().flat_map(move |(index, state)| {
            let (topic, status) = (Topic(index), state.summarize());
            let message = state.reading.as_ref().map(|reading| Event::Message {
                topic,
                message: reading.message.clone(),
                age: reading.age(now).max(Duration::from_nanos(1)),
            });
            let is_known = status != Default::default();
            message.into_iter().chain(is_known.then_some(Event::TopicStatus { topic, status }))
        })
    }

    /// Returns whether `topic` has a reading that another mission can expect to receive too: it is
    /// latched or periodic, or a condition depends on it.
    pub(crate) fn has_standing_reading(&self, topic: Topic) -> bool {
        let Some(state) = self.states.get(topic.0).filter(|state| state.reading.is_some()) else {
            return false;
        };
        self.is_latched(topic)
            || state.estimator.period().is_some()
            || self.awaited.iter().any(|(awaited, fields)| *awaited == topic && fields.is_some())
    }

    pub(crate) fn step(&mut self, out: &mut CommandQueue) {
        self.unsent.drain(..).for_each(|command| out.push(command));
    }

    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }

    fn notify_waiters(&mut self, topic: Topic, has_changed: impl Fn(&str) -> bool) {
        let count = self.awaited.len();
        self.awaited.retain(|(awaited, fields)| {
            *awaited != topic
                || fields.as_ref().is_some_and(|fields| !fields.iter().any(|one| has_changed(one)))
        });
        self.is_tick_requested |= self.awaited.len() < count;
    }
}
