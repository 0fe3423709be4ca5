//! Delivers a node's messages, requests and responses to one thread: call `wait`, then `take` the
//! events.
//!
//! There is no wait set. Each endpoint's listener counts its arrivals, so a wake-up costs the same
//! however many endpoints are idle.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::mem::DropGuard;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::client::Client;
use super::endpoints::{MessageInfo, Publisher, RawClient, RawService, Subscription};
use super::graph_watcher::{GraphObserver, GraphWatcher};
use super::listener::{Arrivals, Listener, SourceId};
use super::message::Field;
use super::node::Node;
use super::qos::Qos;
use super::queue::ByteQueue;
use super::service::Responder;
use super::shutdown::defer_drop;
use super::types::ServiceType;
use crate::time::SteadyTime;

/// The most events that one wait takes from another thread.
const SENDER_BATCH_SIZE: usize = 256;
/// An [`EventSender`] blocks while its queue holds this many bytes.
const SENDER_CAPACITY: usize = 4 << 20;

/// The event loop of a process's main thread. When dropped, it keeps its node on the graph until
/// [`shut_down`](super::shut_down).
pub(in crate::ros) type MainLoop<E> = DropGuard<EventLoop<E>, fn(EventLoop<E>)>;

pub(in crate::ros) struct EventLoop<E> {
    sources: BTreeMap<SourceId, Source<E>>,
    next_source: u64,
    arrivals: Arc<Arrivals>,
    /// Empty between waits. It keeps its allocation.
    arrival_counts: Vec<(SourceId, usize)>,
    /// The sources that the last wait has found ready, and that are not yet drained.
    ready_sources: VecDeque<ReadySource>,
    events: VecDeque<E>,
    /// Publishers and threads. They are dropped after `sources`, which unblocks each sender.
    resources: Vec<Box<dyn Any>>,
    graph_watcher: Option<GraphWatcher>,
    node: Arc<Node>,
    start: Instant,
}

/// Takes one item and appends its events. Returns whether it took one.
type Take<E> = Box<dyn FnMut(&mut VecDeque<E>) -> bool>;

struct Source<E> {
    take: Take<E>,
    /// The most items that it queues, and so the most takes after one wait.
    depth: usize,
    /// Responses come first: one that arrives in the same wait as a `/clock` message was sent
    /// before the time in that message.
    is_client: bool,
}

struct ReadySource {
    id: SourceId,
    arrival_count: usize,
    take_count: usize,
}

impl<E: 'static> EventLoop<E> {
    pub(in crate::ros) fn new(node: Arc<Node>) -> Self {
        Self {
            sources: BTreeMap::new(),
            next_source: 0,
            arrivals: Arc::default(),
            arrival_counts: Vec::new(),
            ready_sources: VecDeque::new(),
            events: VecDeque::new(),
            resources: Vec::new(),
            graph_watcher: None,
            node,
            start: Instant::now(),
        }
    }

    /// Creates the process's main node, and its event loop.
    pub(in crate::ros) fn with_main_node(name: &str, namespace: &str) -> Result<MainLoop<E>> {
        Ok(DropGuard::new(Self::new(Node::new(name, namespace)?), defer_drop))
    }

    pub(in crate::ros) fn node(&self) -> &Arc<Node> {
        &self.node
    }

    pub(in crate::ros) fn now(&self) -> SteadyTime {
        SteadyTime::ZERO + self.start.elapsed()
    }

    /// Blocks until something arrives, or until `deadline`.
    pub(in crate::ros) fn wait(&mut self, deadline: SteadyTime) {
        let is_idle = self.events.is_empty() && self.ready_sources.is_empty();
        let timeout = if is_idle { deadline - self.now() } else { Duration::ZERO };
        self.wait_for_arrivals(timeout);
    }

    /// Waits like [`Self::wait`], and runs the handlers of what has arrived. Their events stay
    /// queued, and do not end a later call early.
    pub(super) fn run_handlers(&mut self, timeout: Duration) {
        self.wait_for_arrivals(timeout);
        while self.take_from_next_source() {}
    }

    fn wait_for_arrivals(&mut self, timeout: Duration) {
        self.arrivals.wait(timeout, &mut self.arrival_counts);
        for (id, mut arrival_count) in self.arrival_counts.drain(..).rev() {
            if let Some(index) = self.ready_sources.iter().position(|ready| ready.id == id) {
                let earlier = &self.ready_sources[index];
                arrival_count += earlier.arrival_count.saturating_sub(earlier.take_count);
                self.ready_sources.remove(index);
            }
            self.ready_sources.push_front(ReadySource { id, arrival_count, take_count: 0 });
        }
        let is_client = |id| self.sources.get(&id).is_some_and(|source| source.is_client);
        self.ready_sources.make_contiguous().sort_by_key(|ready| !is_client(ready.id));
    }

    /// Returns the next event of the last wait. A flood cannot prolong that sequence.
    pub(in crate::ros) fn take(&mut self) -> Option<E> {
        while self.events.is_empty() && self.take_from_next_source() {}
        self.events.pop_front()
    }

    /// Returns false if no source is ready.
    fn take_from_next_source(&mut self) -> bool {
        let Some(mut ready) = self.ready_sources.pop_front() else { return false };
        let Some(source) = self.sources.get_mut(&ready.id) else { return true };
        let has_taken = (source.take)(&mut self.events);
        ready.take_count += 1;
        // A failed take may have consumed another client's response, so each arrival gets its own
        // take. Some middleware reports several arrivals as one, so a success gets another.
        if (has_taken || ready.take_count < ready.arrival_count) && ready.take_count < source.depth
        {
            match source.is_client {
                true => self.ready_sources.push_front(ready),
                false => self.ready_sources.push_back(ready),
            }
        } else if has_taken {
            // The rest waits for the next batch.
            self.create_listener(ready.id).notify(1);
        }
        true
    }

    /// Queues `event`, and makes the next `wait` return immediately.
    pub(in crate::ros) fn push_event(&mut self, event: impl Into<E>) {
        self.events.push_back(event.into());
    }

    /// Keeps `resource` until the loop is dropped.
    pub(super) fn retain(&mut self, resource: impl Any) {
        self.resources.push(Box::new(resource));
    }

    /// Runs `observer` on the graph watcher's thread, now and after each change of the graph.
    pub(super) fn observe_graph(&mut self, observer: impl FnMut(&Arc<Node>) + Send + 'static) {
        let observer: GraphObserver = Box::new(observer);
        self.graph_watcher.get_or_insert_with(|| GraphWatcher::start(&self.node)).add(observer);
    }

    fn create_listener(&self, source: SourceId) -> Listener {
        Listener { source, arrivals: self.arrivals.clone() }
    }

    /// Returns the listener of a new source. Until one is added under its id, it only ends a wait.
    pub(super) fn allocate_listener(&mut self) -> Listener {
        self.next_source += 1;
        self.create_listener(SourceId(self.next_source))
    }

    /// Destroys a subscription.
    pub(super) fn remove_source(&mut self, id: SourceId) {
        self.sources.remove(&id);
    }

    pub(in crate::ros) fn create_publisher(
        &mut self,
        topic: &str,
        interface: &str,
        qos: Qos,
    ) -> Result<Publisher> {
        let publisher = Publisher::new(&self.node, topic, interface, qos)?;
        self.retain(publisher.clone());
        Ok(publisher)
    }

    pub(in crate::ros) fn subscribe<I: IntoIterator<Item: Into<E>>>(
        &mut self,
        topic: &str,
        interface: &str,
        qos: Qos,
        mut to_events: impl FnMut(Field) -> I + 'static,
    ) -> Result<SourceId> {
        self.subscribe_with_info(topic, interface, qos, move |message, _| to_events(message))
    }

    pub(super) fn subscribe_with_info<I: IntoIterator<Item: Into<E>>>(
        &mut self,
        topic: &str,
        interface: &str,
        qos: Qos,
        mut to_events: impl FnMut(Field, MessageInfo) -> I + 'static,
    ) -> Result<SourceId> {
        let (listener, mut subscription) =
            (self.allocate_listener(), Subscription::new(&self.node, topic, interface, qos)?);
        let id = listener.source;
        subscription.set_listener(listener)?;
        let take: Take<E> = Box::new(move |events| {
            let Some((message, info)) = subscription.take() else { return false };
            events.extend(to_events(message.root(), info).into_iter().map(Into::into));
            true
        });
        self.sources.insert(id, Source { take, depth: qos.depth, is_client: false });
        Ok(id)
    }

    /// Creates a client. `to_event` converts what its response handlers return.
    pub(super) fn create_client<T: 'static>(
        &mut self,
        service: &str,
        service_type: ServiceType,
        to_event: fn(T) -> Option<E>,
    ) -> Result<Client<T>> {
        let listener = self.allocate_listener();
        let id = listener.source;
        let client = Client::new(RawClient::new(&self.node, service, service_type, listener)?);
        let receiver = client.clone();
        let take: Take<E> = Box::new(move |events| {
            receiver.take().map(|result| events.extend(result.and_then(to_event))).is_some()
        });
        self.sources.insert(id, Source { take, depth: Qos::SERVICE.depth, is_client: true });
        Ok(client)
    }

    /// Creates a service of the type `interface`. A handler that responds itself returns `None`.
    pub(in crate::ros) fn create_service(
        &mut self,
        service: &str,
        interface: &str,
        mut handle_request: impl FnMut(Field, Responder) -> Option<E> + 'static,
    ) -> Result<()> {
        let listener = self.allocate_listener();
        let (id, service_type) = (listener.source, ServiceType::load(interface)?);
        let service = Arc::new(RawService::new(&self.node, service, service_type, listener)?);
        let take: Take<E> = Box::new(move |events| {
            let Some((request_id, request)) = service.take() else { return false };
            let responder = Responder { service: service.clone(), request_id };
            events.extend(handle_request(request.root(), responder));
            true
        });
        self.sources.insert(id, Source { take, depth: Qos::SERVICE.depth, is_client: false });
        Ok(())
    }

    pub(in crate::ros) fn create_sender<T: Into<E> + 'static>(&mut self) -> EventSender<T> {
        let sender = EventSender {
            queue: Arc::new(ByteQueue::<T>::new()),
            listener: self.allocate_listener(),
        };
        let queue = DropGuard::new(sender.queue.clone(), |queue| queue.close());
        let take: Take<E> = Box::new(move |events| {
            queue.pop(Duration::ZERO).map(|event| events.push_back(event.into())).is_some()
        });
        let source = Source { take, depth: SENDER_BATCH_SIZE, is_client: false };
        self.sources.insert(sender.listener.source, source);
        sender
    }
}

/// Sends events to an [`EventLoop`] from another thread, in order.
pub(in crate::ros) struct EventSender<T> {
    queue: Arc<ByteQueue<T>>,
    listener: Listener,
}

impl<T> Clone for EventSender<T> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), listener: self.listener.clone() }
    }
}

impl<T> EventSender<T> {
    /// Sends a small event. It is dropped if the loop no longer exists.
    pub(in crate::ros) fn send(&self, event: T) {
        self.send_sized(event, 0);
    }

    /// Sends an event that holds `byte_count` bytes, and blocks while the loop is far behind.
    pub(super) fn send_sized(&self, event: T, byte_count: usize) {
        if self.queue.push_blocking(event, byte_count, SENDER_CAPACITY) {
            self.listener.notify(1);
        }
    }
}
