//! Monitors the lifecycle state of another node.
//!
//! An inactive lifecycle server is visible, but rejects goals and reports every path as invalid.
//!
//! A `get_state` response to this node can displace one to Nav2's lifecycle manager, which then
//! aborts the bring-up. So the state comes from `transition_event`, and is requested as seldom as
//! possible.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value as Json;

use super::providers::{Lifecycle, Provider};
use crate::ros::middleware::client::Client;
use crate::ros::middleware::event_loop::EventLoop;
use crate::ros::middleware::graph::is_same_participant;
use crate::ros::middleware::message::Field;
use crate::ros::middleware::names::{NodeName, join};
use crate::ros::middleware::qos::Qos;
use crate::ros::middleware::types::ServiceType;
use crate::time::SteadyTime;

/// The polling period for an inactive node that has no `transition_event` topic.
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// The retry period, which covers a lost request and an event published before the subscription was
/// matched.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

/// `lifecycle_msgs/State`'s `PRIMARY_STATE_ACTIVE`.
const ACTIVE: u8 = 3;

pub(super) struct LifecycleMonitor {
    client: Client<()>,
    /// Whether the latest unread event has made the node active.
    event: Rc<Cell<Option<bool>>>,
    instance: NodeInstance,
}

/// The state of one instance of the node. A restart creates a new instance.
#[derive(Default)]
struct NodeInstance {
    lifecycle: Option<Lifecycle>,
    /// Whether the unread response to the latest request is "active".
    response: Rc<Cell<Option<bool>>>,
    next_request: SteadyTime,
    has_sent_event: bool,
    is_active: bool,
    /// Whether `is_active` must be confirmed by a new response.
    is_expired: bool,
}

fn is_active(state: Field) -> bool {
    state.get("id").integer::<u8>() == ACTIVE
}

impl LifecycleMonitor {
    pub(super) fn create<E: 'static>(
        event_loop: &mut EventLoop<E>,
        node: &NodeName,
    ) -> Result<Self> {
        let [topic, service] =
            ["transition_event", "get_state"].map(|name| join(&node.to_qualified(), name));
        let event = Rc::new(Cell::new(None));
        let latest_event = event.clone();
        event_loop.subscribe(
            &topic,
            "lifecycle_msgs/msg/TransitionEvent",
            Qos::DEFAULT,
            move |event| {
                latest_event.set(Some(is_active(event.get("goal_state"))));
                None::<E>
            },
        )?;
        let service_type = ServiceType::load("lifecycle_msgs/srv/GetState")?;
        let client = event_loop.create_client(&service, service_type, |()| None)?;
        Ok(Self { client, event, instance: NodeInstance::default() })
    }

    /// Monitors the node of `provider`. The state of a new instance is unknown. If `is_new`,
    /// `provider` may belong to one, unless it shares a process with the known instance.
    pub(super) fn attach(&mut self, provider: &Provider, is_new: bool) {
        let event_publisher = provider.lifecycle.and_then(|lifecycle| lifecycle.event_publisher);
        let is_same_process =
            event_publisher.is_some_and(|gid| is_same_participant(&gid, &provider.id));
        if self.instance.lifecycle != provider.lifecycle || is_new && !is_same_process {
            self.instance =
                NodeInstance { lifecycle: provider.lifecycle, ..NodeInstance::default() };
        }
    }

    pub(super) fn is_active(&self) -> bool {
        self.instance.is_active
    }

    pub(super) fn is_expired(&self) -> bool {
        self.instance.is_expired
    }

    fn publishes_events(&self) -> bool {
        self.instance.lifecycle.is_some_and(|lifecycle| lifecycle.event_publisher.is_some())
    }

    /// Makes a new `get_state` request due if the node does not publish its transitions.
    pub(super) fn expire(&mut self) {
        if self.instance.is_active && !self.publishes_events() {
            (self.instance.is_expired, self.instance.next_request) = (true, SteadyTime::ZERO);
        }
    }

    /// Reads the event and the response that have arrived. Returns whether there was one.
    pub(super) fn receive_updates(&mut self, now: SteadyTime) -> bool {
        let period = if self.publishes_events() { RETRY_PERIOD } else { POLL_PERIOD };
        let (instance, event) = (&mut self.instance, self.event.take());
        let response = instance.response.take().inspect(|_| instance.next_request = now + period);
        if event.is_some() {
            // A response in flight may be older than this event.
            (instance.response, instance.has_sent_event) = (Rc::default(), true);
        }
        let Some(is_active) = event.or(response) else { return false };
        (instance.is_active, instance.is_expired) = (is_active, false);
        true
    }

    /// Returns whether no event can be relied on to report the activation.
    pub(super) fn needs_state(&self) -> bool {
        let instance = &self.instance;
        instance.is_expired || !(instance.is_active || instance.has_sent_event)
    }

    /// Sends a `get_state` request if one is needed and due.
    pub(super) fn request_state(&mut self, now: SteadyTime) {
        if self.needs_state() && now >= self.instance.next_request && self.client.is_available() {
            let response = Rc::new(Cell::new(None));
            (self.instance.response, self.instance.next_request) =
                (response.clone(), now + RETRY_PERIOD);
            self.client.send_json(&Json::Null, move |reply| {
                response.set(Some(is_active(reply.get("current_state"))))
            });
        }
    }
}
