//! The base's velocity topics: publishes zero velocity, and receives other nodes' commands.

mod channel;
mod state;
mod topology;
mod updater;

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::convert::to_header;
use super::event_loop::EventLoop;
use super::node::Node;
use super::sensors::TopicNames;
use crate::protocol::{EndpointTable, Event, MotionRole, Stamp, VelocitySender};
use crate::settings::Settings;
use crate::time::SteadyTime;
use channel::ReceivedCommand;
use state::SharedState;
use topology::Topology;
use updater::Updater;

const MIN_READ_INTERVAL: Duration = Duration::from_millis(5);
/// Limits the error for a missing stop topic to one for each burst of zero velocities.
const MIN_ERROR_INTERVAL: Duration = Duration::from_secs(5);

/// The publishers and subscriptions on the velocity topics. Publishers are created as soon as the
/// graph shows their topic, so that they are matched long before they are needed.
pub(in crate::ros) struct VelocityTopics {
    node: Arc<Node>,
    shared: Arc<SharedState>,
    settings: Arc<Settings>,
    next_read: SteadyTime,
    next_error: SteadyTime,
}

impl VelocityTopics {
    /// Opens the topics. No command is received until [`Self::set_subscribed`].
    pub(in crate::ros) fn open(
        event_loop: &mut EventLoop<impl Sized + 'static>,
        names: TopicNames,
        settings: &Arc<Settings>,
    ) -> Self {
        let shared = Arc::new(SharedState(Mutex::default()));
        let mut updater = Updater {
            shared: shared.clone(),
            topology: Topology::new(names, &settings.stop_topic),
            fallback_node: None,
        };
        event_loop.observe_graph(move |node| updater.update_channels(node));
        Self {
            node: event_loop.node().clone(),
            shared,
            settings: settings.clone(),
            next_read: SteadyTime::ZERO,
            next_error: SteadyTime::ZERO,
        }
    }

    /// Sets the actions whose servers count as controllers.
    pub(in crate::ros) fn set_servers(&self, endpoints: &EndpointTable) {
        let motion_actions = list_motion_actions(endpoints);
        if self.shared.lock_state().motion_actions != motion_actions {
            self.shared.lock_state().motion_actions = motion_actions;
            self.node.request_graph_scan();
        }
    }

    pub(in crate::ros) fn set_subscribed(&self, is_subscribed: bool) {
        self.shared.lock_state().is_subscribed = is_subscribed;
        self.node.request_graph_scan();
    }

    /// Returns an [`Event::VelocityCommand`] for each unread command.
    pub(in crate::ros) fn read(&mut self, now: SteadyTime) -> Vec<Event> {
        let mut commands = Vec::new();
        if now >= self.next_read {
            self.next_read = now + MIN_READ_INTERVAL;
            let mut state = self.shared.lock_state();
            state.channels.values_mut().for_each(|channel| channel.read(now, &mut commands));
        }
        // A multiplexer's copy of a command must come after the original, on whichever topic.
        commands
            .sort_by_key(|command| (command.received, command.sender == VelocitySender::Foreign));
        let commands = commands.into_iter();
        commands
            .map(|ReceivedCommand { sender, twist, .. }| Event::VelocityCommand { sender, twist })
            .collect()
    }

    /// Publishes one zero velocity on each stop topic, in each type that its subscribers take.
    pub(in crate::ros) fn publish_zero(&mut self, now: SteadyTime) {
        // ros2_control drops a stale command, and treats a zero stamp as the current time.
        let stamp = match self.settings.use_sim_time {
            true => Stamp::ZERO,
            false => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        };
        let header = to_header(&self.settings.robot_base_frame, stamp);
        let mut is_published = false;
        for ((topic, _), channel) in &self.shared.lock_state().channels {
            match channel.publish_zero(now, &header) {
                Ok(is_published_here) => is_published |= is_published_here,
                Err(error) => tracing::error!("cannot publish on {topic}: {error:#}"),
            }
        }
        if !is_published && now >= self.next_error {
            self.next_error = now + MIN_ERROR_INTERVAL;
            tracing::error!(
                "cannot send zero velocity: nothing takes a Twist or a TwistStamped on `stop_topic` ({})",
                self.settings.stop_topic
            );
        }
    }
}

/// Returns the names of the motion actions. `wait` is one, because its server publishes zero
/// velocities.
fn list_motion_actions(endpoints: &EndpointTable) -> Vec<String> {
    let actions = endpoints.actions().map(|action| endpoints.action(action));
    actions
        .filter(|action| action.role != MotionRole::NonMotion)
        .map(|action| action.name.clone())
        .collect()
}
