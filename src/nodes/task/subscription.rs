//! Topic publishers and subscriptions of a node.

use std::time::Duration;

use crate::engine::{Builder, Context};
use crate::protocol::{DynamicMessage, Endpoint, Server, Topic, TopicMode};

/// One node's subscription to a topic. It tracks which message the node has taken.
#[derive(Clone, Copy)]
pub struct Subscription {
    /// The subscribed topic.
    pub topic: Topic,
    /// The topic's message count when this node last took a message.
    last_taken_count: u64,
}

/// Registers the topic `name` of the type `interface`, such as `std_msgs/msg/String`. The driver
/// creates its publisher or subscription, as `mode` selects, before the first tick.
pub fn open_topic(node: &mut Builder, name: &str, interface: &str, mode: TopicMode) -> Topic {
    require_topic(node, Endpoint::new(name, interface, mode))
}

fn require_topic(node: &mut Builder, endpoint: Endpoint<TopicMode>) -> Topic {
    let topic = node.endpoints_mut().add_topic(endpoint);
    node.needs(Server::Topic(topic));
    topic
}

impl Subscription {
    /// Subscribes to the topic `name` of the type `interface`. `mode` selects the QoS, and must be
    /// an incoming mode.
    pub fn new(node: &mut Builder, name: &str, interface: &str, mode: TopicMode) -> Self {
        Self { topic: open_topic(node, name, interface, mode), last_taken_count: 0 }
    }

    /// Subscribes as [`new`](Self::new) does, but only to the fields at `paths`. The driver converts
    /// and records no others, unless another node reads them.
    pub fn with_fields<'a>(
        node: &mut Builder,
        name: &str,
        interface: &str,
        mode: TopicMode,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let selection = paths.into_iter().collect();
        let endpoint = Endpoint::new(name, interface, mode).with_selected_fields(selection);
        Self { topic: require_topic(node, endpoint), last_taken_count: 0 }
    }

    /// Returns the latest message and its age, or `None` if none has been received.
    pub fn latest_message(&self, cx: &Context) -> Option<(DynamicMessage, Duration)> {
        let topics = &cx.robot.topics;
        Some((topics.latest(self.topic)?.message.clone(), topics.age(self.topic)?))
    }

    /// Returns the latest message, unless this subscription has already taken it.
    pub fn take_new_message(&mut self, cx: &Context) -> Option<DynamicMessage> {
        let reading = cx.robot.topics.latest(self.topic)?;
        (std::mem::replace(&mut self.last_taken_count, reading.count) != reading.count)
            .then(|| reading.message.clone())
    }

    /// Requests a tick when the next message arrives.
    pub fn wake_on_message(&self, cx: &mut Context) {
        cx.robot.topics.await_message(self.topic);
    }

    /// Requests a tick after `remaining`, when the latest message expires.
    pub fn wake_on_expiry(&self, remaining: Duration, cx: &mut Context) {
        cx.wake_at(cx.now + remaining);
        cx.robot.topics.await_expiry(remaining);
    }

    /// Returns the topic's name on the ROS graph.
    pub fn topic_name<'a>(&self, cx: &'a Context) -> &'a str {
        cx.robot.endpoints.name(Server::Topic(self.topic))
    }
}
