//! The simulated middleware between clients and a [`Stack`], with message faults.

mod feedback;
mod publishers;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::json;

use super::{FaultKind, MessageKind, ProcessHealth, Scenario, ServerProcess, Stack, StackOutput};
use crate::geometry::Twist;
use crate::protocol::{
    Action, BATTERY_STATE, CallId, Command, DynamicMessage, Endpoint, Event, GoalId, Level, Path,
    Response, Server, Topic, TopicMode,
};
use feedback::ScriptedFeedback;
use publishers::{Publishers, TopicUpdate};

/// The one-way latency, typical of processes on the same host.
const LATENCY: Duration = Duration::from_millis(1);

/// Transports [`Command`]s to a stack, and converts its outputs to [`Event`]s.
#[derive(Debug)]
pub struct Network {
    stack: Stack,
    /// Keyed by arrival time and sequence number.
    in_flight: BTreeMap<(Duration, u64), Packet>,
    sent_packet_count: u64,
    /// Requests that are queued for a hung process.
    backlog: Vec<(ServerProcess, Packet)>,
    result_requests: Vec<(ClientId, Action, GoalId, CallId)>,
    /// Whether clients have discovered each process, indexed by process.
    discovered: [bool; 4],
    deliveries: VecDeque<Delivery>,
    publishers: Publishers,
    scripted_feedback: ScriptedFeedback,
    map_frame: String,
}

/// Identifies a client, so that replies are routed to the sender of the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientId(pub u8);

/// An output of a [`Network`].
#[derive(Clone, Debug, PartialEq)]
pub enum Delivery {
    /// A reply for the client that sent the request.
    Reply(ClientId, Event),
    /// An event for every client.
    Broadcast(Event),
    /// Ground truth from the server side, without latency. No client receives it.
    GroundTruth(StackOutput),
}

#[derive(Clone, Debug)]
enum Packet {
    Request(ClientId, ServerProcess, Command),
    Delivery(Delivery),
}

impl Network {
    /// Creates a network around a new stack, with no message in flight.
    pub fn new(scenario: &Scenario, seed: u64) -> Self {
        let mut network = Self {
            stack: Stack::new(scenario, seed, 0),
            in_flight: BTreeMap::new(),
            sent_packet_count: 0,
            backlog: Vec::new(),
            result_requests: Vec::new(),
            discovered: [false; 4],
            deliveries: VecDeque::new(),
            publishers: Publishers::new(&scenario.messages, seed),
            scripted_feedback: ScriptedFeedback::default(),
            map_frame: scenario.frames.map.to_string(),
        };
        network.announce_servers();
        network.drain_outputs();
        network
    }

    /// Returns the simulated robot and its servers.
    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// Sends `command` from `client`. Journal and log commands are ignored.
    pub fn send(&mut self, client: ClientId, command: Command) {
        let served =
            |action: &Action| Server::Action(self.stack.endpoints().find_default_action(*action));
        let (server, message) = match &command {
            Command::SendGoal { action, .. } => (served(action), MessageKind::GoalRequest),
            Command::CancelGoal { action, .. } => (served(action), MessageKind::CancelRequest),
            Command::RequestResult { action, .. } => (served(action), MessageKind::ResultRequest),
            Command::Call { request, .. } => {
                (Server::Service(request.service()), MessageKind::ServiceRequest)
            }
            Command::ZeroVelocity => return self.stack.command_velocity(Twist::default()),
            Command::Publish { topic, message } => {
                self.trigger_messages(Server::Topic(*topic));
                let line = format!(
                    "{} says {}",
                    self.stack.endpoints().topic(*topic).declared_name,
                    message.json()
                );
                return self
                    .deliveries
                    .push_back(Delivery::GroundTruth(StackOutput::Log(Level::Info, line)));
            }
            Command::InsertIntoJournal { .. }
            | Command::RemoveFromJournal { .. }
            | Command::Python(_)
            | Command::Log(..) => return,
        };
        let process = ServerProcess::from_server(server);
        self.transmit(process, message, Packet::Request(client, process, command));
    }

    /// Returns the time of the next scheduled event.
    pub fn next_wake(&self) -> Duration {
        let arrival = self.in_flight.first_key_value().map(|(&(time, _), _)| time);
        self.stack
            .next_wake()
            .min(self.publishers.next_wake())
            .min(self.scripted_feedback.next_wake())
            .min(arrival.unwrap_or(Duration::MAX))
    }

    /// Advances to `time` or to [`Self::next_wake`], whichever is earlier, and returns the time
    /// reached.
    pub fn advance_towards(&mut self, time: Duration) -> Duration {
        self.stack.advance_to(time.min(self.next_wake()));
        self.drain_outputs();
        self.publish_due_messages();
        while let Some((action, id, fields)) = self.scripted_feedback.poll(self.stack.now()) {
            self.publish_feedback(action, id, None, |_| fields.clone());
        }
        while let Some(first) = self.in_flight.first_entry()
            && first.key().0 <= self.stack.now()
        {
            match first.remove() {
                Packet::Delivery(delivery) => self.deliveries.push_back(delivery),
                Packet::Request(client, process, command) => {
                    self.handle_request(client, process, command)
                }
            }
        }
        self.stack.now()
    }

    /// Returns the next delivery that has arrived, with only the fields that the tree selects.
    pub fn poll(&mut self) -> Option<Delivery> {
        let endpoints = self.stack.endpoints();
        Some(match self.deliveries.pop_front()? {
            Delivery::Reply(client, event) => Delivery::Reply(client, event.project(endpoints)),
            Delivery::Broadcast(event) => Delivery::Broadcast(event.project(endpoints)),
            ground_truth => ground_truth,
        })
    }

    fn handle_request(&mut self, client: ClientId, process: ServerProcess, command: Command) {
        match self.stack.process_health(process) {
            ProcessHealth::Up => {}
            ProcessHealth::Hung => {
                return self.backlog.push((process, Packet::Request(client, process, command)));
            }
            ProcessHealth::Down => return,
        }
        let mut processing_time = Duration::ZERO;
        let (message, reply) = match command {
            Command::SendGoal { action, id, goal } => {
                self.trigger_messages(Server::Action(action));
                (
                    MessageKind::GoalReply,
                    Event::GoalReply { id, accepted: self.stack.send_goal(id, goal) },
                )
            }
            Command::CancelGoal { action, id } => (
                MessageKind::CancelReply,
                Event::CancelReply {
                    id,
                    reply: self
                        .stack
                        .cancel_goal(self.stack.endpoints().find_default_action(action), id),
                },
            ),
            Command::RequestResult { action, id, call } => {
                match self
                    .stack
                    .request_result(self.stack.endpoints().find_default_action(action), id)
                {
                    Some(result) => {
                        (MessageKind::ResultReply, Event::GoalResult { action, id, call, result })
                    }
                    None => return self.result_requests.push((client, action, id, call)),
                }
            }
            Command::Call { id, request } => {
                let service = request.service();
                let mut response = self.stack.call_service(request);
                self.trigger_messages(Server::Service(service));
                processing_time = self.stack.current_script(Server::Service(service)).1;
                if let Response::Fields(fields) = &mut response {
                    let endpoint = self.stack.endpoints().service(service);
                    *fields = fields.project(endpoint.selected_fields.as_ref());
                }
                (MessageKind::ServiceReply, Event::Response { id, response })
            }
            _ => unreachable!("only requests are sent"),
        };
        let reply = Packet::Delivery(Delivery::Reply(client, reply));
        self.transmit_after(processing_time, process, message, reply);
        self.drain_outputs();
    }

    /// Schedules the scenario's messages that follow a request to `server`.
    fn trigger_messages(&mut self, server: Server) {
        let name = self.stack.endpoints().declared_name(server);
        self.publishers.handle_request(self.stack.now(), name);
    }

    fn drain_outputs(&mut self) {
        while let Some(output) = self.stack.poll_output() {
            match output {
                StackOutput::Transform(transform) => {
                    self.deliveries.push_back(Delivery::Broadcast(Event::Transform(transform)));
                    continue;
                }
                StackOutput::VelocityCommand { sender, twist } => {
                    let event = Event::VelocityCommand { sender, twist };
                    self.deliveries.push_back(Delivery::Broadcast(event));
                    continue;
                }
                StackOutput::Odometry(odometry) => {
                    self.deliveries.push_back(Delivery::Broadcast(Event::Odometry(odometry)));
                    continue;
                }
                StackOutput::Status { action, goals } => {
                    let status = Delivery::Broadcast(Event::Status { action, goals });
                    self.transmit(action.into(), MessageKind::Status, Packet::Delivery(status));
                    continue;
                }
                StackOutput::Feedback { action, id, feedback } => {
                    self.publish_feedback(action, id, feedback.path(), |frame| {
                        feedback.to_fields(frame)
                    });
                    continue;
                }
                StackOutput::GoalAccepted { action, id, .. } => {
                    let (script, _) = self.stack.current_script(Server::Action(action));
                    self.scripted_feedback.start(self.stack.now(), action, id, &script.feedback);
                }
                StackOutput::GoalEnded { action, id, ref result } => {
                    self.scripted_feedback.stop(|_, goal_id| goal_id == id);
                    let pending = self.result_requests.extract_if(.., |request| request.2 == id);
                    for (client, requested_action, _, call) in pending.collect::<Vec<_>>() {
                        let result = Event::GoalResult {
                            action: requested_action,
                            id,
                            call,
                            result: result.clone(),
                        };
                        let reply = Packet::Delivery(Delivery::Reply(client, result));
                        self.transmit(action.into(), MessageKind::ResultReply, reply);
                    }
                }
                StackOutput::Battery { charge, is_charging } => {
                    let create_event = |topic| {
                        let status = if is_charging { 1 } else { 2 };
                        let fields = json!({"percentage": charge, "power_supply_status": status});
                        to_event(topic, fields.into())
                    };
                    self.broadcast(|topic| topic.interface == BATTERY_STATE, create_event);
                }
                StackOutput::Health(process, health) => self.handle_health_change(process, health),
                _ => {}
            }
            self.deliveries.push_back(Delivery::GroundTruth(output));
        }
    }

    /// Sends feedback to each alias of `served` that has a subscriber. `create_fields` receives the
    /// map's frame.
    fn publish_feedback(
        &mut self,
        served: Action,
        id: GoalId,
        path: Option<&Path>,
        create_fields: impl Fn(&str) -> DynamicMessage,
    ) {
        for action in self.stack.endpoints().actions() {
            let endpoints = self.stack.endpoints();
            if endpoints.action(action).feedback_fields.is_some()
                && endpoints.find_default_action(action) == served
                && self.stack.health(Server::Action(served)) == ProcessHealth::Up
            {
                let fields = create_fields(&self.map_frame);
                let event = Event::Feedback { action, id, fields, path: path.cloned() };
                self.schedule(LATENCY, Packet::Delivery(Delivery::Broadcast(event)));
            }
        }
    }

    fn publish_due_messages(&mut self) {
        while let Some((name, update)) = self.publishers.poll(self.stack.now()) {
            self.broadcast(
                |topic| topic.declared_name == name,
                |topic| match update.clone() {
                    TopicUpdate::Message(message) => to_event(topic, message),
                    TopicUpdate::Status(status) => Event::TopicStatus { topic, status },
                },
            );
        }
    }

    fn broadcast(
        &mut self,
        is_selected: impl Fn(&Endpoint<TopicMode>) -> bool,
        create_event: impl Fn(Topic) -> Event,
    ) {
        let endpoints = self.stack.endpoints();
        let is_subscribed = |topic: &Topic| {
            !endpoints.topic(*topic).role.is_outgoing() && is_selected(endpoints.topic(*topic))
        };
        for topic in endpoints.topics().filter(is_subscribed) {
            self.deliveries.push_back(Delivery::Broadcast(create_event(topic)));
        }
    }

    fn handle_health_change(&mut self, process: ServerProcess, health: ProcessHealth) {
        let backlog: Vec<_> =
            self.backlog.extract_if(.., |(queued_for, _)| *queued_for == process).collect();
        if health == ProcessHealth::Down {
            self.result_requests.retain(|&(_, action, ..)| process != action.into());
            self.scripted_feedback.stop(|action, _| process == action.into());
            self.discovered[process as usize] = false;
        } else {
            self.announce_servers();
            for (_, request) in backlog {
                self.schedule(Duration::ZERO, request);
            }
        }
    }

    fn announce_servers(&mut self) {
        let (was_discovered, endpoints) = (self.discovered, self.stack.endpoints());
        for server in endpoints.all().chain(endpoints.topics().map(Server::Topic)) {
            let served = match server {
                Server::Action(action) => Server::Action(endpoints.find_default_action(action)),
                other => other,
            };
            let process = ServerProcess::from_server(served) as usize;
            if !was_discovered[process] && self.stack.health(served) == ProcessHealth::Up {
                self.discovered[process] = true;
                self.deliveries.push_back(Delivery::Broadcast(Event::ServerReady(server)));
            }
        }
    }

    fn transmit(&mut self, process: ServerProcess, message: MessageKind, packet: Packet) {
        self.transmit_after(Duration::ZERO, process, message, packet);
    }

    fn transmit_after(
        &mut self,
        delay: Duration,
        process: ServerProcess,
        message: MessageKind,
        packet: Packet,
    ) {
        let mut sample_fault = |kind| self.stack.sample_fault_delay(kind, process, message);
        if sample_fault(FaultKind::Loss).is_some() {
            return;
        }
        let delay = delay + LATENCY + sample_fault(FaultKind::Delay).unwrap_or_default();
        // DDS never duplicates a request, and a duplicate goal would crash a real server.
        if let Packet::Delivery(_) = packet
            && let Some(duplicate_delay) = sample_fault(FaultKind::Repeat)
        {
            self.schedule(delay + duplicate_delay, packet.clone());
        }
        self.schedule(delay, packet);
    }

    fn schedule(&mut self, delay: Duration, packet: Packet) {
        self.sent_packet_count += 1;
        self.in_flight.insert((self.stack.now() + delay, self.sent_packet_count), packet);
    }
}

fn to_event(topic: Topic, message: DynamicMessage) -> Event {
    Event::Message { topic, message, age: Duration::ZERO }
}
