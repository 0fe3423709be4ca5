//! Publishes Nav2's behaviour tree log from a thread of its own.

use std::mem::DropGuard;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::bulk_publisher::BulkPublisher;
use super::endpoints::Publisher;
use super::event_loop::EventLoop;
use super::message::Scalar;
use super::qos::Qos;
use super::queue::ByteQueue;
use crate::protocol::{DynamicMessage, Stamp};

/// Changes are dropped while this many bytes wait for a blocked publisher.
const QUEUE_CAPACITY: usize = 4 << 20;

/// A `nav2_msgs/BehaviorTreeStatusChange`.
pub(in crate::ros) struct StatusChange {
    pub(in crate::ros) node_name: String,
    pub(in crate::ros) uid: u16,
    pub(in crate::ros) previous_status: &'static str,
    pub(in crate::ros) current_status: &'static str,
}

pub(in crate::ros) struct TreeLog {
    publisher: Publisher,
    queue: Arc<ByteQueue<(Stamp, Vec<StatusChange>)>>,
}

impl TreeLog {
    pub(in crate::ros) fn open<E: 'static>(
        event_loop: &mut EventLoop<E>,
        topic: &str,
    ) -> Result<Self> {
        let interface = "nav2_msgs/msg/BehaviorTreeLog";
        let mut publisher = BulkPublisher::new(event_loop.node(), topic, interface, Qos::DEFAULT)?;
        let tree_log =
            Self { publisher: publisher.main.clone(), queue: Arc::new(ByteQueue::new()) };
        let queue = tree_log.queue.clone();
        let thread = thread::spawn(move || {
            while let Some((stamp, changes)) = queue.pop(Duration::MAX) {
                if let Err(error) = publish_changes(&mut publisher, stamp, &changes) {
                    tracing::debug!("cannot publish the tree's log: {error:#}");
                }
            }
        });
        event_loop.retain(DropGuard::new((tree_log.queue.clone(), thread), |(queue, thread)| {
            queue.close();
            _ = thread.join();
        }));
        Ok(tree_log)
    }

    pub(in crate::ros) fn has_subscribers(&self) -> bool {
        self.publisher.count_subscriptions() > 0
    }

    pub(in crate::ros) fn publish(&self, stamp: Stamp, changes: Vec<StatusChange>) {
        let byte_count = count_bytes(&changes);
        self.queue.push((stamp, changes), byte_count, QUEUE_CAPACITY);
    }
}

fn count_bytes(changes: &[StatusChange]) -> usize {
    changes.iter().map(|change| size_of::<StatusChange>() + change.node_name.len()).sum()
}

fn publish_changes(
    publisher: &mut BulkPublisher,
    stamp: Stamp,
    changes: &[StatusChange],
) -> Result<()> {
    let (mut message, timestamp) =
        (publisher.main.create_message(), DynamicMessage::encode_duration(stamp));
    let mut root = message.root_mut();
    root.get("timestamp").write_json(&timestamp)?;
    let mut events = root.get("event_log");
    events.resize(changes.len())?;
    let [time, name, uid, previous, current] =
        ["timestamp", "node_name", "uid", "previous_status", "current_status"]
            .map(|path| events.shape().item().resolve(path));
    for (index, change) in changes.iter().enumerate() {
        let mut event = events.item(index);
        event.at(time).write_json(&timestamp)?;
        event.at(name).set(Scalar::String((&change.node_name).into()))?;
        event.at(uid).set(Scalar::Integer(change.uid.into()))?;
        event.at(previous).set(Scalar::String(change.previous_status.into()))?;
        event.at(current).set(Scalar::String(change.current_status.into()))?;
    }
    publisher.publish(&message, count_bytes(changes))
}
