//! Finds the node that provides each server, on the graph watcher's thread.
//!
//! A server's instance is identified by the GID of a publisher: an action's status topic or, for a
//! service, its node's `transition_event` or `/rosout`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::protocol::Server;
use crate::ros::middleware::endpoints::Gid;
use crate::ros::middleware::event_loop::EventLoop;
use crate::ros::middleware::graph::EndpointInfo;
use crate::ros::middleware::names::{NodeName, format_action_endpoint, join};
use crate::ros::middleware::node::Node;

#[derive(Clone, PartialEq)]
pub(super) struct Provider {
    pub(super) node: NodeName,
    /// It changes when the server is replaced. It is zero for a service whose node publishes nothing.
    pub(super) id: Gid,
    pub(super) lifecycle: Option<Lifecycle>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Lifecycle {
    /// The node's newest publisher of `transition_event`.
    pub(super) event_publisher: Option<Gid>,
}

type Providers = BTreeMap<Server, Provider>;

/// The ticking thread's side.
pub(super) struct ProviderTable {
    node: Arc<Node>,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    servers: Vec<(Server, String)>,
    /// The result of the last scan, until it is taken.
    update: Option<Providers>,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ProviderTable {
    pub(super) fn new(event_loop: &mut EventLoop<impl Sized + 'static>) -> Self {
        let table = Self { node: event_loop.node().clone(), shared: Arc::default() };
        let (shared, listener) = (table.shared.clone(), event_loop.allocate_listener());
        let mut scanner = Scanner::default();
        event_loop.observe_graph(move |node| {
            let servers = lock(&shared).servers.clone();
            if scanner.scan(node, &servers) {
                lock(&shared).update = Some(scanner.providers.clone());
                listener.notify(1);
            }
        });
        table
    }

    pub(super) fn add_server(&self, server: Server, name: &str) {
        lock(&self.shared).servers.push((server, name.into()));
        self.node.request_graph_scan();
    }

    /// Returns the provider of each server that has one, if any has changed.
    pub(super) fn take_update(&self) -> Option<Providers> {
        lock(&self.shared).update.take()
    }
}

#[derive(Default)]
struct Scanner {
    providers: Providers,
    /// The publishers of each topic at its last query, the newest last.
    publishers: BTreeMap<String, Vec<EndpointInfo>>,
    /// The services of each node that this scan has queried.
    services: BTreeMap<NodeName, Vec<String>>,
}

impl Scanner {
    /// Returns whether any provider has changed.
    fn scan(&mut self, graph: &Node, servers: &[(Server, String)]) -> bool {
        self.services.clear();
        let providers = Providers::from_iter(servers.iter().filter_map(|(server, name)| {
            let (node, id) = match server {
                Server::Action(_) => {
                    let publishers =
                        self.list_publishers(graph, &format_action_endpoint(name, "status"));
                    let newest = publishers.last()?;
                    (newest.node.clone()?, Some(newest.gid))
                }
                _ => (self.find_service_node(graph, *server, name)?, None),
            };
            let event_publisher =
                self.find_publisher(graph, &join(&node.to_qualified(), "transition_event"), &node);
            let id =
                id.or(event_publisher).or_else(|| self.find_publisher(graph, "/rosout", &node));
            let has_lifecycle =
                self.has_service(graph, &node, &join(&node.to_qualified(), "get_state"));
            let lifecycle = has_lifecycle.then_some(Lifecycle { event_publisher });
            Some((*server, Provider { node, id: id.unwrap_or_default(), lifecycle }))
        }));
        std::mem::replace(&mut self.providers, providers) != self.providers
    }

    /// Returns the publishers of `topic`, the newest last.
    fn list_publishers(&mut self, graph: &Node, topic: &str) -> &[EndpointInfo] {
        let (known, mut publishers) =
            (self.publishers.entry(topic.into()).or_default(), graph.list_publishers(topic));
        publishers.sort_by_cached_key(|publisher| {
            known.iter().position(|known| known.gid == publisher.gid).unwrap_or(usize::MAX)
        });
        *known = publishers;
        known
    }

    /// Returns the newest publisher of `topic` that belongs to `node`.
    fn find_publisher(&mut self, graph: &Node, topic: &str, node: &NodeName) -> Option<Gid> {
        let mut publishers = self.list_publishers(graph, topic).iter();
        Some(publishers.rfind(|publisher| publisher.node.as_ref() == Some(node))?.gid)
    }

    fn find_service_node(
        &mut self,
        graph: &Node,
        server: Server,
        service: &str,
    ) -> Option<NodeName> {
        let last_node = self.providers.get(&server).map(|provider| provider.node.clone());
        let all_nodes = std::iter::once_with(|| graph.list_nodes()).flatten();
        last_node.into_iter().chain(all_nodes).find(|node| self.has_service(graph, node, service))
    }

    fn has_service(&mut self, graph: &Node, node: &NodeName, service: &str) -> bool {
        let list_names = || graph.list_services(node).into_iter().map(|(name, _)| name).collect();
        self.services
            .entry(node.clone())
            .or_insert_with(list_names)
            .iter()
            .any(|name| name == service)
    }
}
