//! navtree's publisher and subscription on one velocity topic, in one type.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::topology::{VelocityType, ZeroPolicy};
use crate::geometry::Twist;
use crate::protocol::VelocitySender;
use crate::ros::middleware::convert::from_twist;
use crate::ros::middleware::endpoints::{Gid, MessageInfo, Publisher, Subscription};
use crate::ros::middleware::node::Node;
use crate::ros::middleware::qos::Qos;
use crate::time::SteadyTime;

/// Large enough that a fast publisher does not displace a slow one's message between two reads.
const QUEUE_DEPTH: usize = 32;
/// A relay that has published nothing for this long may be dead.
const RELAY_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct ZeroPublisher(Publisher);

impl ZeroPublisher {
    pub(super) fn new(node: &Arc<Node>, topic: &str, kind: VelocityType) -> Result<Self> {
        Publisher::new(node, topic, kind.name(), Qos::DEFAULT).map(Self)
    }

    fn publish(&self, header: &Json) -> Result<()> {
        self.0.publish_json(&json!({"header": header}))
    }
}

pub(super) struct CommandSubscription(Subscription, VelocityType);

impl CommandSubscription {
    pub(super) fn new(node: &Arc<Node>, topic: &str, kind: VelocityType) -> Result<Self> {
        let qos = Qos::SENSOR_DATA.with_depth(QUEUE_DEPTH);
        Ok(Self(Subscription::new(node, topic, kind.name(), qos)?, kind))
    }

    fn take(&mut self) -> Option<(Twist, MessageInfo)> {
        let (message, info) = self.0.take()?;
        let twist = match self.1 {
            VelocityType::Twist => message.root(),
            VelocityType::TwistStamped => message.root().get("twist"),
        };
        Some((from_twist(twist), info))
    }
}

pub(super) struct ReceivedCommand {
    pub(super) sender: VelocitySender,
    pub(super) twist: Twist,
    /// The receive time, as in [`MessageInfo::received`].
    pub(super) received: i64,
}

#[derive(Default)]
pub(super) struct Channel {
    pub(super) publisher: Option<ZeroPublisher>,
    pub(super) subscription: Option<CommandSubscription>,
    pub(super) zero_policy: ZeroPolicy,
    /// The kind of each publisher, as in [`super::topology::TopicInfo::senders`].
    pub(super) senders: BTreeMap<Gid, Option<VelocitySender>>,
    relay_deadline: SteadyTime,
}

impl Channel {
    /// Appends the unread commands to `commands`, except navtree's own.
    pub(super) fn read(&mut self, now: SteadyTime, commands: &mut Vec<ReceivedCommand>) {
        for _ in 0..QUEUE_DEPTH {
            let Some((twist, info)) =
                self.subscription.as_mut().and_then(CommandSubscription::take)
            else {
                return;
            };
            let sender = match self.senders.get(&info.publisher) {
                Some(sender) => *sender,
                // A zero from an unknown publisher may be navtree's own.
                None => self.find_only_nav2_sender().filter(|_| twist != Twist::default()),
            };
            if sender == Some(VelocitySender::Nav2Relay) {
                self.relay_deadline = now + RELAY_TIMEOUT;
            }
            let received = info.received;
            commands.extend(sender.map(|sender| ReceivedCommand { sender, twist, received }));
        }
    }

    /// Returns the kind of the publishers, if all have the same kind and it is Nav2's. It is the
    /// default for an undiscovered publisher, which must never be classified as an operator.
    fn find_only_nav2_sender(&self) -> Option<VelocitySender> {
        let mut senders = self.senders.values().flatten().copied();
        let first = senders.next().filter(|sender| *sender != VelocitySender::Foreign)?;
        senders.all(|sender| sender == first).then_some(first)
    }

    /// Publishes one zero velocity if `zero_policy` allows it, and returns whether it did.
    pub(super) fn publish_zero(&self, now: SteadyTime, header: &Json) -> Result<bool> {
        let is_relayed =
            self.zero_policy == ZeroPolicy::IfRelayIsSilent && now < self.relay_deadline;
        match &self.publisher {
            Some(publisher) if !is_relayed => publisher.publish(header).map(|()| true),
            _ => Ok(false),
        }
    }
}
