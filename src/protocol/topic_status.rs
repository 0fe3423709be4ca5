//! What the graph shows of a subscribed topic's publishers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::TopicMode;

/// The publishers of a topic that leaves read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TopicStatus {
    /// How many publishers have the subscription's type.
    pub publisher_count: usize,
    /// How many of those are transient-local.
    pub latched_count: usize,
    /// Since the previous status, a latched publisher has left, or every publisher has. The driver
    /// then receives the last message of each remaining latched publisher again.
    pub has_lost_publisher: bool,
    /// The type of a publisher that does not match the subscription's.
    pub mismatched_type: Option<String>,
    /// The interval between messages, if the topic is periodic. The core infers this field and
    /// those below, so only the dispatcher sets them, for a new mission.
    pub period: Option<Duration>,
    /// The publisher of the latest message has left.
    pub is_orphaned: bool,
    /// The field `percentage` runs from 0 to 100, not from 0 to 1.
    pub is_percent_scale: bool,
}

impl TopicMode {
    /// Returns whether navtree publishes on the topic.
    pub fn is_outgoing(self) -> bool {
        !matches!(self, Self::In | Self::ReliableIn | Self::LatchedIn)
    }
}
