//! The action clients, service clients, publishers and subscriptions that the trees require.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};

use super::action_client::{Canceller, GoalClient, create_event_client};
use super::client::Client;
use super::discovery::Discovery;
use super::endpoints::Publisher;
use super::event_loop::EventLoop;
use super::qos::Qos;
use super::service_client::call_service;
use super::topics::TopicReader;
use super::types::{ActionType, MessageType, ServiceType};
use crate::protocol::{
    Action, Command, Endpoint, EndpointTable, Event, FieldSelection, RequiredEndpoints, Response,
    Server, Service, Topic, TopicMode,
};

const PUBLISHER_DEPTH: usize = 100;
/// The queue depth for status lists. None may be dropped, because a single list may be the only
/// evidence of which goal preempted another.
const STATUS_DEPTH: usize = 10;

/// Loads the types of `required_endpoints`, so that opening them later reads no library. The error
/// names a missing package.
pub(in crate::ros) fn load_types(
    endpoints: &EndpointTable,
    required_endpoints: &RequiredEndpoints,
) -> Result<()> {
    required_endpoints.iter().try_for_each(|&server| match server {
        Server::Action(action) => ActionType::load(&endpoints.action(action).interface).map(drop),
        Server::Service(service) => {
            ServiceType::load(&endpoints.service(service).interface).map(drop)
        }
        Server::Topic(topic) => MessageType::load(&endpoints.topic(topic).interface).map(drop),
        Server::Transforms => Ok(()),
    })
}

pub(in crate::ros) struct EndpointClients {
    /// The actions that this node serves. Their goals are missions, not foreign motion goals.
    served: Vec<String>,
    cancellers: BTreeMap<Action, Canceller>,
    goal_clients: BTreeMap<Action, GoalClient>,
    services: BTreeMap<Service, Client<Event>>,
    publishers: BTreeMap<Topic, Publisher>,
    /// `None` until a tree reads a topic or feedback.
    topic_reader: Option<TopicReader>,
    feedback_selections: BTreeMap<Action, FieldSelection>,
    opened: BTreeSet<Server>,
    pub(in crate::ros) discovery: Discovery,
}

impl EndpointClients {
    pub(in crate::ros) fn new(
        event_loop: &mut EventLoop<impl Sized + 'static>,
        served: Vec<String>,
    ) -> Self {
        Self {
            served,
            cancellers: BTreeMap::new(),
            goal_clients: BTreeMap::new(),
            services: BTreeMap::new(),
            publishers: BTreeMap::new(),
            topic_reader: None,
            feedback_selections: BTreeMap::new(),
            opened: BTreeSet::new(),
            discovery: Discovery::new(event_loop),
        }
    }

    /// Creates a client for each of `required_endpoints` that has none yet.
    pub(in crate::ros) fn open(
        &mut self,
        event_loop: &mut EventLoop<impl From<Event> + 'static>,
        endpoints: &EndpointTable,
        required_endpoints: &RequiredEndpoints,
    ) -> Result<()> {
        for action in endpoints.list_monitored_actions(required_endpoints) {
            let endpoint @ Endpoint { name, feedback_fields, .. } = endpoints.action(action);
            if !self.cancellers.contains_key(&action) && !self.served.contains(name) {
                self.cancellers
                    .insert(action, Canceller::create(event_loop, action, name, STATUS_DEPTH)?);
            }
            if let Some(selection) = feedback_fields
                && required_endpoints.contains(&Server::Action(action))
                && self.feedback_selections.insert(action, selection.clone()).as_ref()
                    != Some(selection)
            {
                let reader =
                    self.topic_reader.get_or_insert_with(|| TopicReader::start(event_loop));
                reader.subscribe_to_feedback(action, endpoint);
            }
        }
        for &server in required_endpoints.difference(&self.opened.clone()) {
            let name = endpoints.name(server);
            match server {
                Server::Action(action) => {
                    let canceller = self.cancellers.get(&action).with_context(|| {
                        format!("a leaf sends goals to {name}, which navtree itself serves")
                    })?;
                    let client = match self.goal_clients.remove(&action) {
                        Some(client) => client,
                        None => GoalClient::create(event_loop, action, endpoints.action(action))?,
                    };
                    let clients = [&client.send_goal, &client.get_result, &canceller.0];
                    self.discovery.monitor_server(server, name, clients.map(Client::clone).into());
                    self.goal_clients.insert(action, client);
                }
                Server::Service(service) => {
                    let service_type = ServiceType::load(&endpoints.service(service).interface)?;
                    let client = create_event_client(event_loop, name, service_type)?;
                    self.discovery.monitor_server(server, name, vec![client.clone()]);
                    self.services.insert(service, client);
                }
                Server::Topic(topic) if endpoints.topic(topic).role.is_outgoing() => {
                    let Endpoint { interface, role, .. } = endpoints.topic(topic);
                    let qos = match role {
                        TopicMode::VolatileOut => Qos::DEFAULT.with_depth(PUBLISHER_DEPTH),
                        TopicMode::HistoryOut => Qos::DEFAULT.with_depth(PUBLISHER_DEPTH).latched(),
                        _ => Qos::DEFAULT.with_depth(1).latched(),
                    };
                    let publisher = event_loop.create_publisher(name, interface, qos)?;
                    self.discovery.await_subscribers(server, publisher.clone(), event_loop.now());
                    self.publishers.insert(topic, publisher);
                }
                Server::Topic(topic) => {
                    let reader =
                        self.topic_reader.get_or_insert_with(|| TopicReader::start(event_loop));
                    reader.subscribe(topic, endpoints.topic(topic));
                }
                Server::Transforms => {}
            }
            self.opened.insert(server);
        }
        Ok(())
    }

    /// Sends `command`, which must be a request or a message.
    pub(in crate::ros) fn send(
        &mut self,
        event_loop: &mut EventLoop<impl From<Event> + 'static>,
        endpoints: &EndpointTable,
        command: &Command,
    ) {
        let describe_missing =
            |server| format!("no node declares {} with `Builder::needs`", endpoints.name(server));
        match command {
            &Command::SendGoal { action, id, ref goal } => {
                let result = match self.goal_clients.get(&action) {
                    Some(client) if self.opened.contains(&Server::Action(action)) => {
                        client.send(id, goal).context("the goal does not match its message type")
                    }
                    _ => Err(anyhow!(describe_missing(Server::Action(action)))),
                };
                if let Err(error) = result {
                    event_loop.push_event(Event::GoalUnsent { id, cause: format!("{error:#}") });
                }
            }
            Command::CancelGoal { action, id } => {
                self.cancellers.get(action).inspect(|canceller| canceller.cancel(*id));
            }
            Command::RequestResult { action, id, call } => {
                // The supervisor also probes the servers of child goals, which no leaf requires.
                if !self.goal_clients.contains_key(action)
                    && let Ok(client) =
                        GoalClient::create(event_loop, *action, endpoints.action(*action))
                {
                    self.goal_clients.insert(*action, client);
                }
                if let Some(client) = self.goal_clients.get(action) {
                    client.request_result(endpoints.action(*action), *id, *call);
                }
            }
            Command::Call { id, request } => {
                let result = match self.services.get(&request.service()) {
                    Some(client) => {
                        call_service(client, endpoints.service(request.service()), *id, request)
                    }
                    None => Err(anyhow!(describe_missing(Server::Service(request.service())))),
                };
                if let Err(error) = result {
                    let response = Response::Unsent(format!("cannot send the request: {error:#}"));
                    event_loop.push_event(Event::Response { id: *id, response });
                }
            }
            Command::Publish { topic, message } => {
                let result = match self.publishers.get(topic) {
                    Some(publisher) => publisher.publish_json(message.json()),
                    None => Err(anyhow!(describe_missing(Server::Topic(*topic)))),
                };
                if let Err(error) = result {
                    tracing::error!(
                        "cannot publish on {}: {error:#}",
                        endpoints.topic(*topic).name
                    );
                }
            }
            _ => unreachable!("{command:?} is not a request or a message"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;
    use std::time::Duration;

    use super::*;
    use crate::protocol::{CallId, Goal, GoalId, Request};
    use crate::ros::middleware::tests::create_test_node;

    #[test]
    fn goal_or_call_to_undeclared_endpoint_is_reported_as_unsent() {
        let mut event_loop = EventLoop::<Event>::new(create_test_node("endpoint_clients_test"));
        let mut clients = EndpointClients::new(&mut event_loop, Vec::new());
        let mut send_command = |command| {
            clients.send(&mut event_loop, &EndpointTable::default(), &command);
            let Some(event) = event_loop.take() else { panic!("no event for {command:?}") };
            event
        };
        let (id, goal) = (GoalId(uuid::Uuid::max()), Goal::Wait(Duration::ZERO));
        assert_matches!(
            send_command(Command::SendGoal { action: Action::WAIT, id, goal }),
            Event::GoalUnsent { cause, .. } if cause.contains("declares wait with `Builder::needs`")
        );
        let request = Request::ClearCostmap(Service::CLEAR_LOCAL_COSTMAP);
        assert_matches!(
            send_command(Command::Call { id: CallId(1), request }),
            Event::Response { response: Response::Unsent(_), .. }
        );
    }
}
