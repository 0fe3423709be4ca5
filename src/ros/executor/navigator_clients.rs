//! Finds the declared motions whose servers can send navigator goals of their own.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::protocol::{Action, EndpointTable, Event, MotionRole, Server};
use crate::ros::middleware::{EndpointInfo, Node, format_action_endpoint};
use crate::time::SteadyTime;

const POLL_PERIOD: Duration = Duration::from_millis(500);
const NAVIGATORS: [Action; 2] = [Action::NAVIGATE_TO_POSE, Action::NAVIGATE_THROUGH_POSES];

#[derive(Default)]
pub(super) struct NavigatorClients {
    /// An action is never removed, since a server may create and destroy a client for each goal.
    actions: BTreeSet<Action>,
    next_poll: SteadyTime,
}

impl NavigatorClients {
    /// Returns whether the graph must be searched before `event` is handled: a mission may be about
    /// to start, or a new client may have sent its first goal.
    pub(super) fn is_search_due_before(event: &Event) -> bool {
        match event {
            Event::ServerReady(Server::Action(action)) => !action.is_nav2(),
            Event::Status { action, .. } => NAVIGATORS.contains(action),
            _ => false,
        }
    }

    /// Returns true once in each period.
    pub(super) fn poll_timer(&mut self, now: SteadyTime) -> bool {
        let is_due = now >= self.next_poll;
        self.next_poll = now.next_multiple_of(POLL_PERIOD);
        is_due
    }

    /// Returns the motions, not found before, whose server's process has a navigator client.
    /// Nodes are not compared, since Nav2's BasicNavigator is a node of its own.
    pub(super) fn search_graph(&mut self, node: &Node, endpoints: &EndpointTable) -> Vec<Action> {
        // An action's servers publish its status, and its clients subscribe to that.
        let format_status_topic =
            |action| format_action_endpoint(&endpoints.action(action).name, "status");
        let has_navigator_client = |&action: &Action| {
            let providers = node.list_publishers(&format_status_topic(action));
            let is_in_server_process = |others: Vec<EndpointInfo>| {
                others.iter().any(|other| {
                    providers.iter().any(|provider| other.may_share_process_with(provider))
                })
            };
            let is_navigator = NAVIGATORS.contains(&endpoints.find_default_action(action));
            NAVIGATORS.map(format_status_topic).iter().any(|topic| {
                // bt_navigator is a client of itself, for RViz's goal pose.
                is_in_server_process(node.list_subscriptions(topic))
                    && !(is_navigator && is_in_server_process(node.list_publishers(topic)))
            })
        };
        let candidates = endpoints.actions().filter(|&action| {
            !action.is_nav2()
                && endpoints.action(action).role == MotionRole::Navigator
                && !self.actions.contains(&action)
        });
        let found: Vec<_> = candidates.filter(has_navigator_client).collect();
        self.actions.extend(&found);
        found
    }

    /// Gives each motion that was found the role `NavigatorClient`.
    pub(super) fn apply_roles(&self, endpoints: &mut EndpointTable) {
        for &action in &self.actions {
            if endpoints.contains(Server::Action(action))
                && endpoints.action(action).role == MotionRole::Navigator
            {
                endpoints.set_role(action, MotionRole::NavigatorClient);
            }
        }
    }
}
