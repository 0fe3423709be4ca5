//! Detects when a server becomes ready, disappears, or is replaced by another.
//!
//! A killed server stays on the graph until its DDS lease expires, 20 s later. So at the start of
//! each mission, each required action server must also respond to a probe: a result request for a
//! goal that does not exist.

mod lifecycle_monitor;
mod providers;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use uuid::Uuid;

use super::client::Client;
use super::endpoints::Publisher;
use super::event_loop::EventLoop;
use super::names::NodeName;
use crate::protocol::{Action, CallId, Command, Event, GoalId, RequiredEndpoints, Server};
use crate::time::SteadyTime;
use lifecycle_monitor::LifecycleMonitor;
use providers::{Provider, ProviderTable};

/// A match of two endpoints is no graph event. This period applies while a server is on the graph
/// but not yet usable.
const FAST_POLL_PERIOD: Duration = Duration::from_millis(4);
/// A server that is still unusable after this long is unlikely to change soon, so polling slows
/// down.
const FAST_POLL_DURATION: Duration = Duration::from_secs(2);
const SLOW_POLL_PERIOD: Duration = Duration::from_millis(50);
/// How long a new publisher waits for a subscriber, which may not exist.
const SUBSCRIBER_TIMEOUT: Duration = Duration::from_millis(500);
const PROBE_RETRY_PERIOD: Duration = Duration::from_millis(250);

type LifecycleMonitors = BTreeMap<NodeName, LifecycleMonitor>;

pub(in crate::ros) struct Discovery {
    server_monitors: Vec<ServerMonitor>,
    lifecycle_monitors: LifecycleMonitors,
    providers: ProviderTable,
    publishers: Vec<(Server, Publisher, SteadyTime)>,
    next_poll: SteadyTime,
    incomplete_since: Option<SteadyTime>,
    probe_goal_id: GoalId,
}

struct ServerMonitor {
    server: Server,
    /// The clients that have not yet matched the current provider.
    unmatched_clients: Vec<Client<Event>>,
    clients: Vec<Client<Event>>,
    provider: Option<Provider>,
    /// Whether the server is on the graph, and active if it has a lifecycle.
    is_available: bool,
    /// Whether the last event was `ServerReady`.
    was_ready: bool,
    is_ready_event_due: bool,
    /// `Some` for an action that the current mission requires.
    probe: Option<Probe>,
    probe_count: u64,
    /// Whether to poll this server before the next period.
    needs_poll: bool,
}

#[derive(Clone, Copy)]
enum Probe {
    /// A response counts only if its call id is `first_call` or later.
    Unanswered {
        first_call: CallId,
        next_request: SteadyTime,
    },
    Answered,
}

impl Discovery {
    pub(super) fn new(event_loop: &mut EventLoop<impl Sized + 'static>) -> Self {
        Self {
            server_monitors: Vec::new(),
            lifecycle_monitors: BTreeMap::new(),
            providers: ProviderTable::new(event_loop),
            publishers: Vec::new(),
            next_poll: SteadyTime::ZERO,
            incomplete_since: None,
            probe_goal_id: GoalId(Uuid::new_v4()),
        }
    }

    /// Starts monitoring `server`, whose resolved name is `name`. It is ready only once each of
    /// `clients` has matched it.
    pub(super) fn monitor_server(
        &mut self,
        server: Server,
        name: &str,
        clients: Vec<Client<Event>>,
    ) {
        self.providers.add_server(server, name);
        self.server_monitors.push(ServerMonitor {
            server,
            unmatched_clients: Vec::new(),
            clients,
            provider: None,
            is_available: false,
            was_ready: false,
            is_ready_event_due: true,
            probe: None,
            probe_count: 0,
            needs_poll: false,
        });
        (self.next_poll, self.incomplete_since) = (SteadyTime::ZERO, None);
    }

    pub(super) fn await_subscribers(
        &mut self,
        topic: Server,
        publisher: Publisher,
        now: SteadyTime,
    ) {
        self.publishers.push((topic, publisher, now + SUBSCRIBER_TIMEOUT));
        (self.next_poll, self.incomplete_since) = (SteadyTime::ZERO, None);
    }

    /// Probes the actions in `required_endpoints`. Each gets a new `ServerReady` once it has
    /// responded.
    pub(in crate::ros) fn start_probes(&mut self, required_endpoints: &RequiredEndpoints) {
        let is_probed = |server: &Server| {
            matches!(server, Server::Action(_)) && required_endpoints.contains(server)
        };
        for server_monitor in self
            .server_monitors
            .iter_mut()
            .filter(|server_monitor| is_probed(&server_monitor.server))
        {
            server_monitor.restart_probe();
            server_monitor.is_ready_event_due = true;
            if let Some(monitor) =
                server_monitor.find_lifecycle_monitor(&mut self.lifecycle_monitors)
            {
                monitor.expire();
                server_monitor.needs_poll = monitor.is_expired();
            }
        }
    }

    pub(in crate::ros) fn stop_probes(&mut self) {
        self.server_monitors.iter_mut().for_each(|server_monitor| server_monitor.probe = None);
    }

    /// Returns the probe requests that are due.
    pub(in crate::ros) fn take_due_probes(&mut self, now: SteadyTime) -> Vec<Command> {
        let mut requests = Vec::new();
        for server_monitor in self
            .server_monitors
            .iter_mut()
            .filter(|server_monitor| now >= server_monitor.next_probe())
        {
            if let (Server::Action(action), Some(Probe::Unanswered { next_request, .. })) =
                (server_monitor.server, &mut server_monitor.probe)
            {
                let (id, call) = (self.probe_goal_id, CallId(server_monitor.probe_count));
                (*next_request, server_monitor.probe_count) =
                    (now + PROBE_RETRY_PERIOD, call.0 + 1);
                requests.push(Command::RequestResult { action, id, call });
            }
        }
        requests
    }

    /// Handles `event` and returns true if it is a probe response, which must not reach a mission.
    pub(in crate::ros) fn handle_probe_response(&mut self, event: &Event) -> bool {
        let &Event::GoalResult { action, id, call, .. } = event else { return false };
        if id != self.probe_goal_id {
            return false;
        }
        if let Some(server_monitor) = self.find_server_monitor(action)
            && matches!(server_monitor.probe, Some(Probe::Unanswered { first_call, .. }) if call >= first_call)
        {
            // The response may be from a replacement that is not active yet.
            (server_monitor.probe, server_monitor.needs_poll) = (Some(Probe::Answered), true);
        }
        true
    }

    pub(in crate::ros) fn next_wake(&self) -> SteadyTime {
        let wake_times =
            self.server_monitors.iter().map(|server_monitor| match server_monitor.needs_poll {
                true => SteadyTime::ZERO,
                false => server_monitor.next_probe(),
            });
        wake_times.fold(self.next_poll, SteadyTime::min)
    }

    /// Returns a `ServerReady` or a `ServerGone` for each server whose readiness has changed.
    pub(in crate::ros) fn poll_events(
        &mut self,
        event_loop: &mut EventLoop<impl Sized + 'static>,
        now: SteadyTime,
    ) -> Vec<Event> {
        let mut is_due = now >= self.next_poll;
        if let Some(mut providers) = self.providers.take_update() {
            (is_due, self.incomplete_since) = (true, None);
            for server_monitor in &mut self.server_monitors {
                let provider = providers.remove(&server_monitor.server);
                server_monitor.set_provider(provider, event_loop, &mut self.lifecycle_monitors);
            }
        }
        for monitor in self.lifecycle_monitors.values_mut() {
            is_due |= monitor.receive_updates(now);
        }
        let mut events = Vec::new();
        let mut has_polled = is_due;
        for server_monitor in &mut self.server_monitors {
            if std::mem::take(&mut server_monitor.needs_poll) || is_due {
                events.extend(server_monitor.poll_event(&mut self.lifecycle_monitors, now));
                has_polled = true;
            }
        }
        if !has_polled {
            return events;
        }
        let ready_publishers = self.publishers.extract_if(.., |(_, publisher, deadline)| {
            now >= *deadline || publisher.count_subscriptions() > 0
        });
        events.extend(ready_publishers.map(|(topic, ..)| Event::ServerReady(topic)));
        let is_complete = self.publishers.is_empty()
            && self
                .server_monitors
                .iter()
                .all(|server_monitor| server_monitor.is_settled(&mut self.lifecycle_monitors));
        self.incomplete_since = (!is_complete).then(|| self.incomplete_since.unwrap_or(now));
        let next_poll = match self.incomplete_since {
            None => SteadyTime::NEVER,
            Some(start) if now - start < FAST_POLL_DURATION => now + FAST_POLL_PERIOD,
            Some(_) => now + SLOW_POLL_PERIOD,
        };
        self.next_poll = if is_due { next_poll } else { next_poll.min(self.next_poll) };
        events
    }

    fn find_server_monitor(&mut self, action: Action) -> Option<&mut ServerMonitor> {
        self.server_monitors
            .iter_mut()
            .find(|server_monitor| server_monitor.server == Server::Action(action))
    }
}

impl ServerMonitor {
    fn set_provider(
        &mut self,
        provider: Option<Provider>,
        event_loop: &mut EventLoop<impl Sized + 'static>,
        monitors: &mut LifecycleMonitors,
    ) {
        let [old_id, new_id] =
            [&self.provider, &provider].map(|provider| Some(provider.as_ref()?.id));
        if old_id != new_id {
            self.unmatched_clients = self.clients.clone();
            self.invalidate();
        }
        if let Some(provider @ Provider { node, lifecycle: Some(_), .. }) = &provider {
            let monitor = match monitors.entry(node.clone()) {
                Entry::Occupied(entry) => Ok(entry.into_mut()),
                Entry::Vacant(entry) => {
                    LifecycleMonitor::create(event_loop, node).map(|monitor| entry.insert(monitor))
                }
            };
            match monitor {
                Ok(monitor) => monitor.attach(provider, self.provider.as_ref() != Some(provider)),
                Err(error) => tracing::error!("cannot monitor a lifecycle: {error:#}"),
            }
        }
        self.provider = provider;
    }

    fn find_lifecycle_monitor<'a>(
        &self,
        monitors: &'a mut LifecycleMonitors,
    ) -> Option<&'a mut LifecycleMonitor> {
        monitors
            .get_mut(&self.provider.as_ref().filter(|provider| provider.lifecycle.is_some())?.node)
    }

    /// Returns whether only a graph event or a message can change the server's readiness.
    fn is_settled(&self, monitors: &mut LifecycleMonitors) -> bool {
        self.provider.is_none()
            || self.unmatched_clients.is_empty()
                && self
                    .find_lifecycle_monitor(monitors)
                    .is_none_or(|monitor| !monitor.needs_state())
    }

    fn poll_event(&mut self, monitors: &mut LifecycleMonitors, now: SteadyTime) -> Option<Event> {
        if self.provider.is_some() {
            self.unmatched_clients.retain(|client| !client.is_available());
        }
        let is_present = self.provider.is_some() && self.unmatched_clients.is_empty();
        let monitor = self.find_lifecycle_monitor(monitors).map(|monitor| {
            monitor.request_state(now);
            &*monitor
        });
        self.is_available = is_present && monitor.is_none_or(LifecycleMonitor::is_active);
        if !self.is_available {
            self.invalidate();
            return std::mem::take(&mut self.was_ready).then_some(Event::ServerGone(self.server));
        }
        let is_confirmed = !matches!(self.probe, Some(Probe::Unanswered { .. }))
            && !monitor.is_some_and(LifecycleMonitor::is_expired);
        (is_confirmed && self.is_ready_event_due).then(|| {
            (self.was_ready, self.is_ready_event_due) = (true, false);
            Event::ServerReady(self.server)
        })
    }

    /// Makes a new `ServerReady` due, after a new probe if the current mission needs the server.
    fn invalidate(&mut self) {
        self.is_ready_event_due = true;
        if self.probe.is_some() {
            self.restart_probe();
        }
    }

    fn restart_probe(&mut self) {
        let first_call = CallId(self.probe_count);
        self.probe = Some(Probe::Unanswered { first_call, next_request: SteadyTime::ZERO });
    }

    fn next_probe(&self) -> SteadyTime {
        match self.probe {
            Some(Probe::Unanswered { next_request, .. }) if self.is_available => next_request,
            _ => SteadyTime::NEVER,
        }
    }
}
