//! One topic that leaves read, whose QoS follows its publishers.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::protocol::{DynamicMessage, Endpoint, Event, Topic, TopicMode, TopicStatus};
use crate::ros::middleware::endpoints::Gid;
use crate::ros::middleware::event_loop::{EventLoop, EventSender};
use crate::ros::middleware::json::Projection;
use crate::ros::middleware::listener::SourceId;
use crate::ros::middleware::qos::Qos;
use crate::ros::middleware::types::MessageType;
use crate::time::SteadyTime;

/// A latched message is valid only while its publisher lives, so the graph is queried at once for
/// an unknown one, but no more often than this.
const MIN_QUERY_INTERVAL: Duration = Duration::from_millis(10);
/// How long a reader outlives its last publisher, so that messages in flight arrive.
const READER_OVERLAP: Duration = Duration::from_secs(1);
/// A transient-local publisher replays its history oldest first. Only the last message that a new
/// reader receives within this time is current.
const HISTORY_DURATION: Duration = Duration::from_millis(50);
/// An equal message from another reader within this time is the same message.
const DUPLICATE_WINDOW: Duration = Duration::from_millis(100);

/// The policies that decide whether a reader matches a publisher, and what it receives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QosPolicies {
    is_reliable: bool,
    is_latched: bool,
}

/// For [`TopicMode::LatchedIn`] it has one reader for each combination of [`QosPolicies`] among its
/// publishers, because no single QoS receives everything from all of them.
pub(super) struct Subscriber {
    endpoint: Endpoint<TopicMode>,
    readers: Vec<Reader>,
    status: TopicStatus,
    merger: Rc<RefCell<MessageMerger>>,
    next_query: SteadyTime,
}

struct Reader {
    policies: QosPolicies,
    /// `NEVER` while a publisher needs it.
    expiry: SteadyTime,
    source: SourceId,
}

/// The selected fields of a message, and their size in bytes.
type SizedMessage = (DynamicMessage, usize);

/// Merges the messages of a topic's readers.
struct MessageMerger {
    topic: Topic,
    output: EventSender<Event>,
    publishers: BTreeSet<(Gid, QosPolicies)>,
    are_publishers_expired: bool,
    last_delivered: Option<(QosPolicies, Instant, DynamicMessage)>,
    /// The newest message of a history, and the time at which the history is complete.
    history: Option<(QosPolicies, Instant, SizedMessage)>,
}

impl MessageMerger {
    /// Sends `message`, unless another reader has just delivered it.
    fn deliver(&mut self, reader: QosPolicies, (message, byte_count): SizedMessage) {
        self.history.take_if(|(pending_reader, ..)| *pending_reader == reader);
        let is_duplicate =
            self.last_delivered.as_ref().is_some_and(|(last_reader, received, last)| {
                *last_reader != reader && received.elapsed() < DUPLICATE_WINDOW && *last == message
            });
        if !is_duplicate {
            self.last_delivered = Some((reader, Instant::now(), message.clone()));
            let event = Event::Message { topic: self.topic, message, age: Duration::ZERO };
            self.output.send_sized(event, byte_count);
        }
    }
}

impl Subscriber {
    /// The first [`Self::poll`] subscribes.
    pub(super) fn new(
        topic: Topic,
        endpoint: Endpoint<TopicMode>,
        output: EventSender<Event>,
    ) -> Self {
        let merger = MessageMerger {
            topic,
            output,
            publishers: BTreeSet::new(),
            are_publishers_expired: true,
            last_delivered: None,
            history: None,
        };
        Self {
            endpoint,
            readers: Vec::new(),
            status: TopicStatus::default(),
            merger: Rc::new(merger.into()),
            next_query: SteadyTime::ZERO,
        }
    }

    pub(super) fn expire_publishers(&mut self) {
        self.merger.borrow_mut().are_publishers_expired = true;
    }

    /// Updates the readers, and delivers a complete history. Returns the time of the next poll.
    pub(super) fn poll(&mut self, event_loop: &mut EventLoop<impl Sized + 'static>) -> SteadyTime {
        let now = event_loop.now();
        if now >= self.next_query
            && std::mem::take(&mut self.merger.borrow_mut().are_publishers_expired)
        {
            self.next_query = now + MIN_QUERY_INTERVAL;
            self.update_publishers(event_loop);
            if let Err(error) = self.update_readers(event_loop, now) {
                tracing::error!("{error:#}");
            }
        }
        self.remove_readers(event_loop, |reader| now >= reader.expiry);
        let (mut merger, instant) = (self.merger.borrow_mut(), Instant::now());
        if let Some((reader, _, message)) = merger.history.take_if(|(_, end, _)| *end <= instant) {
            merger.deliver(reader, message);
        }
        let history_end = merger.history.as_ref().map(|(_, end, _)| now + (*end - instant));
        let next_query = merger.are_publishers_expired.then_some(self.next_query);
        let expiries = self.readers.iter().map(|reader| reader.expiry);
        expiries.chain(history_end).chain(next_query).fold(SteadyTime::NEVER, SteadyTime::min)
    }

    fn remove_readers(
        &mut self,
        event_loop: &mut EventLoop<impl Sized + 'static>,
        is_removed: impl FnMut(&mut Reader) -> bool,
    ) {
        self.readers
            .extract_if(.., is_removed)
            .for_each(|reader| event_loop.remove_source(reader.source));
    }

    fn update_publishers(&mut self, event_loop: &mut EventLoop<impl Sized + 'static>) {
        let (matching, mismatched): (Vec<_>, Vec<_>) =
            (event_loop.node().list_publishers(&self.endpoint.name).into_iter())
                .partition(|info| info.type_name == self.endpoint.interface);
        let publishers = BTreeSet::from_iter(matching.into_iter().map(|info| {
            (
                info.gid,
                QosPolicies { is_reliable: info.qos.is_reliable, is_latched: info.qos.is_latched },
            )
        }));
        let merger = self.merger.clone();
        let mut merger = merger.borrow_mut();
        let has_lost_publisher = (merger.publishers.difference(&publishers))
            .any(|(_, policies)| policies.is_latched || merger.publishers.is_disjoint(&publishers));
        let status = TopicStatus {
            publisher_count: publishers.len(),
            latched_count: publishers.iter().filter(|(_, policies)| policies.is_latched).count(),
            mismatched_type: mismatched.into_iter().map(|info| info.type_name).min(),
            ..TopicStatus::default()
        };
        if has_lost_publisher {
            // A new reader receives the last message of each remaining publisher again.
            self.remove_readers(event_loop, |reader| reader.policies.is_latched);
            (merger.last_delivered, merger.history) = (None, None);
        }
        if has_lost_publisher || status != self.status {
            let status = TopicStatus { has_lost_publisher, ..status.clone() };
            merger.output.send(Event::TopicStatus { topic: merger.topic, status });
        }
        (merger.publishers, self.status) = (publishers, status);
    }

    fn update_readers(
        &mut self,
        event_loop: &mut EventLoop<impl Sized + 'static>,
        now: SteadyTime,
    ) -> Result<()> {
        let mut needed = BTreeSet::from_iter(
            self.merger.borrow().publishers.iter().map(|&(_, policies)| policies),
        );
        if self.endpoint.role != TopicMode::LatchedIn || needed.is_empty() {
            // Best effort and volatile matches any publisher.
            let is_reliable = self.endpoint.role == TopicMode::ReliableIn;
            needed = [QosPolicies { is_reliable, is_latched: false }].into();
        }
        for reader in &mut self.readers {
            reader.expiry = match needed.remove(&reader.policies) {
                true => SteadyTime::NEVER,
                false => reader.expiry.min(now + READER_OVERLAP),
            };
        }
        for policies in needed {
            let source = self.subscribe(event_loop, policies)?;
            self.readers.push(Reader { policies, expiry: SteadyTime::NEVER, source });
        }
        Ok(())
    }

    fn subscribe<E: 'static>(
        &self,
        event_loop: &mut EventLoop<E>,
        policies: QosPolicies,
    ) -> Result<SourceId> {
        let Endpoint { name, interface, selected_fields, .. } = &self.endpoint;
        let QosPolicies { is_reliable, is_latched } = policies;
        let projection =
            Projection::new(MessageType::load(interface)?.into(), selected_fields.as_ref());
        let (merger, topic, mut history_end, mut has_failed) =
            (self.merger.clone(), name.clone(), None, false);
        let qos = Qos { is_reliable, is_latched, ..Qos::DEFAULT };
        event_loop.subscribe_with_info(name, interface, qos, move |message, info| {
            // A message with no fields replaces the last one, so that conditions have no reading.
            let message = projection.read(message).unwrap_or_else(|error| {
                if !std::mem::replace(&mut has_failed, true) {
                    tracing::error!("cannot read a message on {topic}: {error:#}");
                }
                SizedMessage::default()
            });
            let (mut merger, now) = (merger.borrow_mut(), Instant::now());
            merger.are_publishers_expired |=
                is_latched && !merger.publishers.iter().any(|(gid, _)| *gid == info.publisher);
            let end = *history_end.get_or_insert(now + HISTORY_DURATION);
            match is_latched && now < end {
                true => merger.history = Some((policies, end, message)),
                false => merger.deliver(policies, message),
            }
            None::<E>
        })
    }
}
