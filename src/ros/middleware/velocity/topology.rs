//! Finds the velocity topics on the graph, their types, and the kind of node behind each publisher.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::VelocitySender;
use crate::ros::middleware::endpoints::Gid;
use crate::ros::middleware::graph::EndpointInfo;
use crate::ros::middleware::names::{NodeName, format_action_endpoint, join};
use crate::ros::middleware::node::Node;
use crate::ros::middleware::sensors::TopicNames;

/// The value of `stop_topic` that selects the controller's topic.
const AUTO: &str = "auto";
pub(super) const FALLBACK_NODE_NAME: &str = "_navtree_velocity";
const RELAY_NAMES: [&str; 2] = ["velocity_smoother", "collision_monitor"];
/// A relay with another name is recognised by publishing one of these.
const RELAY_TYPES: [&str; 2] = ["bond/msg/Status", "nav2_msgs/msg/CollisionMonitorState"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum VelocityType {
    Twist,
    TwistStamped,
}

impl VelocityType {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Twist => "geometry_msgs/msg/Twist",
            Self::TwistStamped => "geometry_msgs/msg/TwistStamped",
        }
    }

    fn from_name(type_name: &str) -> Option<Self> {
        [Self::Twist, Self::TwistStamped].into_iter().find(|kind| kind.name() == type_name)
    }
}

/// The condition under which zero velocities are published on a topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ZeroPolicy {
    #[default]
    Never,
    /// The topic is a relay's output. A relay in the controller's container dies with the
    /// controller, and a killed node stays on the graph for seconds, so only a message timeout
    /// detects that.
    IfRelayIsSilent,
    Always,
}

pub(super) struct TopicInfo {
    pub(super) zero_policy: ZeroPolicy,
    /// The types that its subscribers take, or with no subscriber the types that are published.
    pub(super) types: BTreeSet<VelocityType>,
    /// Each publisher whose node is known. The value is `None` for navtree's own.
    pub(super) senders: BTreeMap<Gid, Option<VelocitySender>>,
}

/// The discovered velocity topics. Entries persist after their nodes have left the graph.
pub(super) struct Topology {
    names: TopicNames,
    stop_topic: String,
    /// The velocity topics of each node that serves a motion action.
    controller_outputs: BTreeMap<NodeName, BTreeSet<String>>,
    /// For each topic, the velocity topics of the relays that subscribe to it.
    relay_outputs: BTreeMap<String, BTreeSet<String>>,
}

impl Topology {
    pub(super) fn new(names: TopicNames, stop_topic: &str) -> Self {
        Self {
            names,
            stop_topic: stop_topic.into(),
            controller_outputs: BTreeMap::new(),
            relay_outputs: BTreeMap::new(),
        }
    }

    /// Queries the graph, and returns each velocity topic that has an endpoint of another node.
    pub(super) fn scan(
        &mut self,
        graph: &Node,
        motion_actions: &[String],
    ) -> BTreeMap<String, TopicInfo> {
        for action in motion_actions {
            let servers = graph.list_publishers(&format_action_endpoint(action, "status"));
            for node in servers.into_iter().filter_map(|server| server.node) {
                if !self.is_own_node(&node) {
                    let outputs = list_velocity_outputs(graph, &node);
                    self.controller_outputs.entry(node).or_default().extend(outputs);
                }
            }
        }
        let policies = self.select_topics(graph).into_iter();
        policies
            .map(|(topic, policy)| (self.describe_topic(graph, &topic, policy), topic))
            .filter(|(info, _)| !info.types.is_empty())
            .map(|(info, topic)| (topic, info))
            .collect()
    }

    fn select_topics(&mut self, graph: &Node) -> BTreeMap<String, ZeroPolicy> {
        let mut pending: Vec<_> = self.controller_outputs.values().flatten().cloned().collect();
        if pending.is_empty() {
            pending.push(self.names.cmd_vel.clone());
        }
        let mut topics: BTreeMap<_, _> =
            pending.iter().map(|topic| (topic.clone(), ZeroPolicy::Always)).collect();
        while let Some(topic) = pending.pop() {
            let subscribers = graph.list_subscriptions(&topic).into_iter();
            let relays = subscribers
                .filter_map(|subscriber| subscriber.node)
                .filter(|node| self.classify_node(graph, node) == Some(VelocitySender::Nav2Relay));
            let outputs: Vec<_> =
                relays.flat_map(|relay| list_velocity_outputs(graph, &relay)).collect();
            let known_outputs = self.relay_outputs.entry(topic).or_default();
            known_outputs.extend(outputs);
            for output in known_outputs.iter() {
                if !topics.contains_key(output) {
                    topics.insert(output.clone(), ZeroPolicy::IfRelayIsSilent);
                    pending.push(output.clone());
                }
            }
        }
        topics.entry(self.names.cmd_vel.clone()).or_insert(ZeroPolicy::Never);
        if self.stop_topic != AUTO {
            topics.values_mut().for_each(|policy| *policy = ZeroPolicy::Never);
            if !self.stop_topic.is_empty() {
                topics.insert(self.stop_topic.clone(), ZeroPolicy::Always);
            }
        }
        topics
    }

    fn describe_topic(&self, graph: &Node, topic: &str, zero_policy: ZeroPolicy) -> TopicInfo {
        let collect_types = |endpoints: &[EndpointInfo]| -> BTreeSet<_> {
            let foreign = endpoints.iter().filter(|endpoint| {
                endpoint.node.as_ref().is_none_or(|node| !self.is_own_node(node))
            });
            foreign.filter_map(|endpoint| VelocityType::from_name(&endpoint.type_name)).collect()
        };
        let publishers = graph.list_publishers(topic);
        let mut types = collect_types(&graph.list_subscriptions(topic));
        if types.is_empty() {
            types.extend(collect_types(&publishers).first());
        }
        let senders = publishers.iter().filter_map(|publisher| {
            Some((publisher.gid, self.classify_node(graph, publisher.node.as_ref()?)))
        });
        TopicInfo { zero_policy, types, senders: senders.collect() }
    }

    /// Returns the kind of `node`, or `None` if it is one of navtree's own.
    fn classify_node(&self, graph: &Node, node: &NodeName) -> Option<VelocitySender> {
        if self.is_own_node(node) {
            return None;
        }
        let topics = graph.list_published_topics(node);
        let mut types = topics.iter().map(|(_, type_name)| type_name.as_str());
        // A navigator may use a server that no tree names, such as the docking server.
        let serves_nav2_action = types.clone().any(|name| name.starts_with("nav2_msgs/action/"));
        Some(if self.controller_outputs.contains_key(node) || serves_nav2_action {
            VelocitySender::Controller
        } else if RELAY_NAMES.iter().any(|name| node.name.contains(name))
            || types.any(|name| RELAY_TYPES.contains(&name))
        {
            VelocitySender::Nav2Relay
        } else {
            VelocitySender::Foreign
        })
    }

    fn is_own_node(&self, node: &NodeName) -> bool {
        let name = node.to_qualified();
        node.name == FALLBACK_NODE_NAME
            || name == self.names.executor_node
            || name == join(&self.names.namespace, &self.names.guard_node_name)
    }
}

/// Returns the velocity topics that `node` publishes. If some have `cmd_vel` in their name, the
/// others are taken for debug output.
fn list_velocity_outputs(graph: &Node, node: &NodeName) -> Vec<String> {
    let topics = graph.list_published_topics(node).into_iter();
    let (commands, others): (Vec<_>, Vec<_>) = topics
        .filter_map(|(topic, type_name)| VelocityType::from_name(&type_name).map(|_| topic))
        .partition(|topic| topic.contains("cmd_vel"));
    if commands.is_empty() { others } else { commands }
}
