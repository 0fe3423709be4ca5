//! A publisher for a log, whose traffic must not delay a request.
//!
//! Packets for a subscriber that has lost its link fill the socket's buffer, and every writer of
//! that DDS participant then blocks for seconds. So heavy traffic moves to a second participant.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::endpoints::Publisher;
use super::message::Message;
use super::node::Node;
use super::qos::Qos;

const NODE_NAME: &str = "_navtree_logs";
/// The kernel holds an unreachable host's packets for 3 s, and a socket's buffer has 416 KiB by
/// default.
const MAX_BYTES_PER_SECOND: usize = 40 << 10;
/// The kernel's overhead for each packet.
const PACKET_BYTE_COUNT: usize = 1024;
/// How long the second publisher may take to match all subscribers.
const MATCH_TIMEOUT: Duration = Duration::from_secs(2);

/// Use it from a thread that may block.
pub(super) struct BulkPublisher {
    /// It stays on the graph, so that the topic is listed as the node's.
    pub(super) main: Publisher,
    /// The second participant's publisher, and when to use it even if some subscriber is unmatched.
    isolated: Option<(Publisher, Instant)>,
    create_isolated: Box<dyn Fn() -> Result<Publisher> + Send>,
    window_start: Instant,
    window_byte_count: usize,
}

impl BulkPublisher {
    pub(super) fn new(
        node: &Arc<Node>,
        topic: &str,
        interface: &'static str,
        qos: Qos,
    ) -> Result<Self> {
        let (namespace, owned_topic) = (node.name.namespace.clone(), topic.to_owned());
        Ok(Self {
            main: Publisher::new(node, topic, interface, qos)?,
            isolated: None,
            create_isolated: Box::new(move || {
                Publisher::new(&get_isolated_node(&namespace)?, &owned_topic, interface, qos)
            }),
            window_start: Instant::now(),
            window_byte_count: 0,
        })
    }

    /// Publishes `message`, which has about `byte_count` bytes.
    pub(super) fn publish(&mut self, message: &Message, byte_count: usize) -> Result<()> {
        let (now, subscription_count) = (Instant::now(), self.main.count_subscriptions());
        if now - self.window_start >= Duration::from_secs(1) {
            (self.window_start, self.window_byte_count) = (now, 0);
        }
        self.window_byte_count += (byte_count + PACKET_BYTE_COUNT) * subscription_count;
        if self.isolated.is_none() && self.window_byte_count > MAX_BYTES_PER_SECOND {
            self.window_byte_count = 0;
            self.isolated = Some(((self.create_isolated)()?, now + MATCH_TIMEOUT));
        }
        if let Some((isolated, deadline)) = &mut self.isolated
            && (now >= *deadline || isolated.count_subscriptions() >= subscription_count)
        {
            *deadline = now;
            return isolated.publish(message);
        }
        self.main.publish(message)
    }
}

/// Returns the node of the second participant, which all bulk publishers share.
fn get_isolated_node(namespace: &str) -> Result<Arc<Node>> {
    static NODE: Mutex<Weak<Node>> = Mutex::new(Weak::new());
    let mut shared = NODE.lock().unwrap_or_else(PoisonError::into_inner);
    let node = shared.upgrade().map_or_else(|| Node::new(NODE_NAME, namespace), Ok)?;
    *shared = Arc::downgrade(&node);
    Ok(node)
}
