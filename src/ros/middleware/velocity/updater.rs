//! Synchronizes the channels with the graph, on the graph watcher's thread.
//!
//! Graph queries and the creation of endpoints take milliseconds, so none happens under the lock
//! that the ticking thread takes.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::channel::{CommandSubscription, ZeroPublisher};
use super::state::SharedState;
use super::topology::{FALLBACK_NODE_NAME, TopicInfo, Topology, VelocityType, ZeroPolicy};
use crate::ros::middleware::node::Node;

pub(super) struct Updater {
    pub(super) shared: Arc<SharedState>,
    pub(super) topology: Topology,
    /// Fast DDS allows a participant one type for each topic, so a second type needs this node.
    pub(super) fallback_node: Option<Arc<Node>>,
}

impl Updater {
    pub(super) fn update_channels(&mut self, node: &Arc<Node>) {
        let (motion_actions, is_subscribed) = {
            let state = self.shared.lock_state();
            (state.motion_actions.clone(), state.is_subscribed)
        };
        let topics = self.topology.scan(node, &motion_actions);
        self.remove_unused_endpoints(&topics, is_subscribed);
        for (topic, info) in &topics {
            for &kind in &info.types {
                self.update_channel(node, topic, kind, info, is_subscribed);
            }
        }
    }

    fn remove_unused_endpoints(&self, topics: &BTreeMap<String, TopicInfo>, is_subscribed: bool) {
        let (mut publishers, mut subscriptions) = (Vec::new(), Vec::new());
        self.shared.lock_state().channels.retain(|(topic, kind), channel| {
            let info = topics.get(topic).filter(|info| info.types.contains(kind));
            let is_stop_topic = info.is_some_and(|info| info.zero_policy != ZeroPolicy::Never);
            publishers.extend(channel.publisher.take_if(|_| !is_stop_topic));
            subscriptions
                .extend(channel.subscription.take_if(|_| info.is_none() || !is_subscribed));
            info.is_some()
        });
        // The lock has been released.
        drop((publishers, subscriptions));
    }

    fn update_channel(
        &mut self,
        node: &Arc<Node>,
        topic: &str,
        kind: VelocityType,
        info: &TopicInfo,
        is_subscribed: bool,
    ) {
        let (shared, key) = (self.shared.clone(), (topic.to_owned(), kind));
        let (needs_publisher, needs_subscription) = {
            let mut state = shared.lock_state();
            let channel = state.channels.entry(key.clone()).or_default();
            (channel.zero_policy, channel.senders) = (info.zero_policy, info.senders.clone());
            (
                channel.publisher.is_none() && info.zero_policy != ZeroPolicy::Never,
                channel.subscription.is_none() && is_subscribed,
            )
        };
        if needs_publisher {
            let publisher =
                self.create_endpoint(node, |node| ZeroPublisher::new(node, topic, kind));
            shared.lock_state().channels.entry(key.clone()).or_default().publisher = publisher;
        }
        if needs_subscription {
            let subscription =
                self.create_endpoint(node, |node| CommandSubscription::new(node, topic, kind));
            shared.lock_state().channels.entry(key).or_default().subscription = subscription;
        }
    }

    fn create_endpoint<T>(
        &mut self,
        main_node: &Arc<Node>,
        create: impl Fn(&Arc<Node>) -> Result<T>,
    ) -> Option<T> {
        let endpoint = create(main_node).or_else(|_| {
            let node = match self.fallback_node.take() {
                Some(node) => node,
                None => Node::new(FALLBACK_NODE_NAME, &main_node.name.namespace)?,
            };
            create(self.fallback_node.insert(node))
        });
        endpoint.inspect_err(|error| tracing::error!("{error:#}")).ok()
    }
}
