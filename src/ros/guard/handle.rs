//! The executor's side: starts the guard, keeps its configuration current, and sends heartbeats.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::Stream;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use tokio::runtime::Handle;

use super::config::{CONFIG_VARIABLE, GuardConfig, PROCESS_NAME};
use super::journal::Journal;
use super::respawn::{Respawner, wait_until_joined};
use crate::goals;
use crate::load::Program;
use crate::protocol::{EndpointTable, Event, MotionRole, RequiredEndpoints, Server};
use crate::ros::middleware::{Arguments, TopicNames};
use crate::settings::Settings;
use crate::time::SteadyTime;

const JOIN_TIMEOUT: Duration = Duration::from_millis(200);

pub(in crate::ros) struct GuardHandle {
    /// Dropped before `heartbeat_socket`, so that the guard's exit is not treated as a crash.
    config_updates: UnboundedSender<String>,
    heartbeat_socket: UnixStream,
    last_heartbeat: Option<SteadyTime>,
    is_stop_pending: bool,
    /// Whether a guard has reported an intervention that no event has covered yet.
    has_guard_intervened: bool,
    config: GuardConfig,
    is_ready: bool,
}

impl GuardHandle {
    /// Starts the guard process. The returned stream yields [`Event::GuardReady`] and
    /// [`Event::GuardUnavailable`], and [`Event::Cancel`] if a dead guard cannot be replaced.
    pub(in crate::ros) fn start(
        runtime: &Handle,
        arguments: &Arguments,
        settings: &Settings,
        endpoints: &EndpointTable,
        program: &Program,
        journal: &Journal,
    ) -> Result<(Self, impl Stream<Item = Event> + use<>)> {
        let mut parameters = settings.values();
        parameters.retain(|(name, _)| !name.starts_with("inputs."));
        let config = GuardConfig {
            names: TopicNames::resolve(arguments)?,
            journal: journal.location(),
            parameters,
            endpoints: endpoints.clone(),
            required_endpoints: filter_actions(program.awaited_endpoints()),
        };
        let (heartbeat_socket, guard_socket) = UnixStream::pair()?;
        heartbeat_socket.set_nonblocking(true)?;
        let mut command = arguments.create_helper_command(PROCESS_NAME);
        command.env(CONFIG_VARIABLE, serde_json::to_string(&config)?);
        command.stdin(OwnedFd::from(guard_socket.try_clone()?));
        command.stdout(Stdio::piped()).process_group(0);
        let _entered = runtime.enter();
        let mut child = command.spawn().context("cannot start the guard")?;
        // Fast DDS drops discovery responses that arrive while it is still announcing itself, and
        // the next ones come 3 s later. Two processes that join concurrently delay each other
        // enough to trigger that.
        let has_joined =
            runtime.block_on(tokio::time::timeout(JOIN_TIMEOUT, wait_until_joined(&mut child)));
        let (events, event_stream) = unbounded();
        let (config_updates, config_receiver) = unbounded();
        let respawner = Respawner {
            command,
            guard_socket,
            events,
            config_updates: config_receiver,
            replacement_deadline: None,
        };
        runtime.spawn(respawner.run(child, has_joined.unwrap_or(false)));
        let guard = Self {
            config_updates,
            heartbeat_socket,
            last_heartbeat: None,
            is_stop_pending: false,
            has_guard_intervened: false,
            config,
            is_ready: false,
        };
        Ok((guard, event_stream))
    }

    /// Handles the events that concern the guard, and ignores the others.
    pub(in crate::ros) fn handle(&mut self, event: &Event) {
        match *event {
            Event::GuardReady => self.is_ready = true,
            Event::GuardUnavailable => self.is_ready = false,
            _ => {}
        }
    }

    /// Replaces the guard if it does not cover a new tree's actions, or if the name or the role of
    /// an action has changed. Returns whether a replacement was requested.
    pub(in crate::ros) fn update_endpoints(
        &mut self,
        endpoints: &EndpointTable,
        program: &Program,
    ) -> bool {
        let (mut required_endpoints, known) =
            (filter_actions(program.awaited_endpoints()), &self.config.required_endpoints);
        let is_covered = filter_actions(program.required_endpoints()).is_empty()
            || required_endpoints == *known
            || self.is_ready && required_endpoints.is_subset(&self.config.list_covered_actions());
        if is_covered && contains_all_actions(&self.config.endpoints, endpoints) {
            return false;
        }
        // A guard that is ready for both trees need not be replaced each time they alternate.
        required_endpoints.extend(known.iter().filter(|_| self.is_ready));
        (self.config.endpoints, self.config.required_endpoints, self.is_ready) =
            (endpoints.clone(), required_endpoints, false);
        serde_json::to_string(&self.config)
            .is_ok_and(|config| self.config_updates.unbounded_send(config).is_ok())
    }

    /// Sends a heartbeat if one is due or `is_stop_pending` has changed. Returns the time at which
    /// the next one is due.
    pub(in crate::ros) fn send_heartbeat(
        &mut self,
        now: SteadyTime,
        is_stop_pending: bool,
    ) -> SteadyTime {
        let period = goals::Guard::HEARTBEAT_PERIOD;
        let has_changed =
            std::mem::replace(&mut self.is_stop_pending, is_stop_pending) != is_stop_pending;
        if has_changed
            || self.last_heartbeat.is_none_or(|last| now >= last.next_multiple_of(period))
        {
            self.last_heartbeat = Some(now);
            // The socket buffer is full only if no guard has read it for a long time.
            _ = self.heartbeat_socket.write(&[is_stop_pending.into()]);
            // The guard writes a byte before each intervention. One that it begins concurrently
            // with this heartbeat is read after the next.
            self.has_guard_intervened |=
                matches!(self.heartbeat_socket.read(&mut [0; 64]), Ok(1..));
        }
        now.next_multiple_of(period)
    }

    /// Sends a heartbeat if one is due. Returns an event if the guard has intervened, or if the
    /// last heartbeat has timed out.
    pub(in crate::ros) fn take_stall_event(&mut self, now: SteadyTime) -> Option<Event> {
        let elapsed = now - self.last_heartbeat?;
        self.send_heartbeat(now, self.is_stop_pending);
        goals::Guard::create_stall_event(elapsed, std::mem::take(&mut self.has_guard_intervened))
    }
}

fn filter_actions(required_endpoints: &RequiredEndpoints) -> RequiredEndpoints {
    required_endpoints
        .iter()
        .copied()
        .filter(|server| matches!(server, Server::Action(_)))
        .collect()
}

/// Returns whether `known` contains each action of `endpoints`, with the same name and role.
/// [`MotionRole::NavigatorClient`] is exempt, because the guard reads that role from each goal's
/// journal entry.
fn contains_all_actions(known: &EndpointTable, endpoints: &EndpointTable) -> bool {
    endpoints.actions().all(|action| {
        known.contains(Server::Action(action)) && {
            let (old, new) = (known.action(action), endpoints.action(action));
            old.name == new.name
                && (old.role == new.role
                    || (old.role, new.role) == (MotionRole::Navigator, MotionRole::NavigatorClient))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Endpoint;

    #[test]
    fn new_action_or_changed_role_requires_new_guard() {
        let mut known = EndpointTable::default();
        let dock =
            known.add_action(Endpoint::new("/dock", "pkg/action/Dock", MotionRole::Navigator));
        let with_role = |role| {
            let mut endpoints = known.clone();
            endpoints.set_role(dock, role);
            endpoints
        };
        assert!(!contains_all_actions(&EndpointTable::default(), &known));
        assert!(!contains_all_actions(&known, &with_role(MotionRole::NonMotion)));
        assert!(!contains_all_actions(&with_role(MotionRole::NavigatorClient), &known));
        assert!(contains_all_actions(&known, &with_role(MotionRole::NavigatorClient)));
        assert!(contains_all_actions(&known, &EndpointTable::default()));
    }
}
