//! The guard's own process: the ROS driver of [`goals::Guard`].

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use uuid::Uuid;

use super::config::{GuardConfig, JOINED, PROCESS_NAME, READY};
use super::journal::Storage;
use crate::goals;
use crate::protocol::{Action, Command, CommandQueue, EndpointTable, Event, Level, Server};
use crate::ros::middleware::{
    Canceller, EventLoop, MainLoop, SensorSubscriptions, TopicNames, VelocityTopics, logging,
    publish_log,
};
use crate::ros::signals;
use crate::settings::Settings;
use crate::time::SteadyTime;

const DISCOVERY_POLL_PERIOD: Duration = Duration::from_millis(4);
const SLOW_DISCOVERY_POLL_PERIOD: Duration = Duration::from_millis(50);
/// How often sensors and heartbeats are read during an intervention.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(in crate::ros) fn run_guard_process(config: GuardConfig) -> Result<u8> {
    // The signals are caught and ignored, so that a signal that ends the executor does not end its
    // guard.
    let _ignored = signals::install_handlers(&signals::start_background_runtime()?)?;
    rustix::thread::set_name(&CString::new(PROCESS_NAME)?)?;
    let mut process = GuardProcess::new(config)?;
    write_status_byte(JOINED);
    while !process.guard.is_finished() {
        process.wait()?;
        process.step();
    }
    if !process.guard.has_live_goals() {
        process.journal.remove_file();
    } else if !process.journal.is_file_intact()
        && let Err(error) = process.journal.write_file()
    {
        tracing::error!("cannot recreate the goal journal for the next start: {error}");
    }
    Ok(0)
}

fn write_status_byte(status: u8) {
    _ = io::stdout().write_all(&[status]).and_then(|()| io::stdout().flush());
}

struct GuardProcess {
    guard: goals::Guard,
    heartbeat_socket: UnixStream,
    journal: Storage,
    event_loop: MainLoop<Event>,
    cancellers: BTreeMap<Action, Canceller>,
    /// The servers that are not visible yet. `None` once `READY` has been written.
    undiscovered_servers: Option<Vec<Action>>,
    velocity: VelocityTopics,
    /// `Some` only during an intervention, so that an idle guard receives no sensor data.
    sensors: Option<SensorSubscriptions>,
    /// Whether a heartbeat has arrived since the last step outside an intervention.
    has_executor_resumed: bool,
    names: TopicNames,
    settings: Arc<Settings>,
}

impl GuardProcess {
    fn new(config: GuardConfig) -> Result<Self> {
        let journal = Storage::inherit(&config.journal)?;
        let settings = Arc::new(config.to_settings()?);
        let mut event_loop =
            EventLoop::with_main_node(&config.names.guard_node_name, &config.names.namespace)?;
        publish_log(event_loop.node(), &config.names.rosout)?;
        // An idle guard takes no message, and needs only the latest status list when it wakes.
        let (mut cancellers, mut undiscovered_servers) = (BTreeMap::new(), Vec::new());
        // An optional leaf's action is in the table, but is not required.
        let added_actions = config.endpoints.actions().filter(|action| !action.is_nav2());
        let mut used_endpoints = config.list_covered_actions();
        used_endpoints.extend(added_actions.map(Server::Action));
        for action in config.endpoints.list_monitored_actions(&used_endpoints) {
            let canceller = Canceller::create(
                &mut event_loop,
                action,
                &config.endpoints.action(action).name,
                1,
            )?;
            if config.required_endpoints.contains(&Server::Action(action)) {
                undiscovered_servers.push(action);
            }
            cancellers.insert(action, canceller);
        }
        let velocity = VelocityTopics::open(&mut event_loop, config.names.clone(), &settings);
        velocity.set_servers(&config.endpoints);
        Ok(Self {
            velocity,
            guard: goals::Guard::new(
                event_loop.now(),
                settings.clone(),
                config.endpoints,
                Uuid::new_v4().as_u128(),
            ),
            heartbeat_socket: UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?),
            undiscovered_servers: Some(undiscovered_servers),
            sensors: None,
            has_executor_resumed: false,
            names: config.names,
            journal,
            event_loop,
            cancellers,
            settings,
        })
    }

    /// Waits on the graph during an intervention, and otherwise on the heartbeat socket.
    fn wait(&mut self) -> io::Result<()> {
        let (now, deadline) = (self.event_loop.now(), self.guard.next_wake());
        if self.guard.is_intervening() {
            self.receive_events(deadline.min(now + POLL_INTERVAL));
            return self.receive_heartbeats(Duration::ZERO);
        }
        let poll_period =
            DISCOVERY_POLL_PERIOD.max(now.elapsed() / 50).min(SLOW_DISCOVERY_POLL_PERIOD);
        let timeout = if self.undiscovered_servers.is_some() { poll_period } else { Duration::MAX };
        self.receive_heartbeats(timeout.min(deadline - now))?;
        if self.undiscovered_servers.is_some() || self.event_loop.now() >= self.guard.next_wake() {
            self.receive_events(SteadyTime::ZERO);
        }
        Ok(())
    }

    fn receive_heartbeats(&mut self, timeout: Duration) -> io::Result<()> {
        self.heartbeat_socket.set_nonblocking(timeout.is_zero())?;
        self.heartbeat_socket.set_read_timeout(Some(timeout.max(Duration::from_millis(1))))?;
        let mut buffer = [0; 256];
        match self.heartbeat_socket.read(&mut buffer).map_err(|error| error.kind()) {
            Ok(count @ 1..) => {
                self.guard.on_heartbeat(self.event_loop.now(), buffer[count - 1] != 0);
                self.has_executor_resumed = true;
            }
            Err(ErrorKind::WouldBlock) => {}
            // After a SIGSTOP and a SIGCONT of this process, heartbeats may be queued.
            Err(ErrorKind::Interrupted) => return self.receive_heartbeats(Duration::ZERO),
            Ok(0) | Err(_) => self.guard.on_executor_exit(self.event_loop.now()),
        }
        Ok(())
    }

    fn receive_events(&mut self, deadline: SteadyTime) {
        self.event_loop.wait(deadline);
        let now = self.event_loop.now();
        let events = std::iter::from_fn(|| self.event_loop.take())
            .chain(self.sensors.iter_mut().flat_map(SensorSubscriptions::read).flatten())
            .chain(self.velocity.read(now));
        events.for_each(|event| self.guard.handle(now, &event));
    }

    fn step(&mut self) {
        let (now, mut commands) = (self.event_loop.now(), CommandQueue::default());
        let read_journal = |endpoints: &mut EndpointTable| {
            let goals = self.journal.read_goals(endpoints);
            goals
                .inspect_err(|error| tracing::error!("cannot read the goal journal: {error}"))
                .unwrap_or_default()
        };
        let was_intervening = self.guard.is_intervening();
        self.has_executor_resumed &= was_intervening;
        if self.guard.step(now, read_journal, &mut commands) {
            // The executor reads this byte when it resumes, even if this process has died by then.
            _ = self.heartbeat_socket.write(&[1]);
        }
        while let Some(command) = commands.pop() {
            match command {
                Command::CancelGoal { action, id } => {
                    let canceller = self.cancellers.get(&action);
                    canceller.inspect(|canceller| canceller.cancel(id));
                }
                Command::ZeroVelocity => self.velocity.publish_zero(now),
                // The executor reports the same stop, and its result must be the last line of the
                // log.
                Command::Log(Level::Info, _) if self.has_executor_resumed => {}
                Command::Log(level, line) => logging::log(level, &line),
                _ => {}
            }
        }
        // This takes milliseconds, so it comes after the cancel requests.
        if self.guard.is_intervening() != was_intervening {
            self.set_subscribed(!was_intervening);
        }
        self.announce_when_ready();
    }

    fn set_subscribed(&mut self, is_subscribed: bool) {
        self.velocity.set_subscribed(is_subscribed);
        let sensors = is_subscribed.then(|| {
            SensorSubscriptions::open(self.event_loop.node(), &self.names, &self.settings)
        });
        self.sensors = sensors
            .and_then(|sensors| sensors.inspect_err(|error| tracing::error!("{error:#}")).ok());
    }

    fn announce_when_ready(&mut self) {
        let Some(undiscovered_servers) = &mut self.undiscovered_servers else { return };
        undiscovered_servers.retain(|action| !self.cancellers[action].is_available());
        if undiscovered_servers.is_empty() {
            write_status_byte(READY);
            self.undiscovered_servers = None;
        }
    }
}
