//! What the first tick waits for.

use std::time::Duration;

use crate::engine::Tree;
use crate::literal::format_duration;
use crate::protocol::{
    CommandQueue, EndpointTable, Event, Level, RequiredEndpoints, Server, Topic,
};
use crate::robot::Robot;
use crate::settings::Settings;
use crate::time::SteadyTime;

/// Discovery normally takes less than this, and is not logged.
const FIRST_LOG_DELAY: Duration = Duration::from_secs(1);
const LOG_PERIOD: Duration = Duration::from_secs(5);
/// How long a restored mission that is otherwise ready waits for its topics' first messages.
const READING_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Readiness {
    required_servers: RequiredEndpoints,
    awaited_servers: RequiredEndpoints,
    needs_guard: bool,
    awaits_clock: bool,
    moves: bool,
    awaits_guard: bool,
    needs_pose: bool,
    pub(super) awaits_state_replay: bool,
    /// The topics that had a reading in the mission's snapshot.
    awaited_topics: Vec<Topic>,
    reading_deadline: SteadyTime,
    /// Both are set by the first check.
    deadline: SteadyTime,
    next_log: SteadyTime,
}

impl Readiness {
    pub(super) fn new(tree: &Tree, settings: &Settings, endpoints: &EndpointTable) -> Self {
        let needs = tree.required_endpoints();
        let mut roles = needs.iter().filter_map(|server| match server {
            Server::Action(action) => Some(endpoints.action(*action).role),
            _ => None,
        });
        let sends_goals = roles.clone().next().is_some();
        let moves = roles.any(|role| role.is_motion());
        // A first message would be lost if its subscribers had not found us yet.
        let is_awaited = |server: &Server| match *server {
            Server::Topic(topic) => endpoints.topic(topic).role.is_outgoing(),
            server => server != Server::Transforms,
        };
        let required_servers: RequiredEndpoints =
            tree.awaited_endpoints().iter().copied().filter(is_awaited).collect();
        Self {
            awaited_servers: required_servers.clone(),
            required_servers,
            needs_guard: sends_goals,
            awaits_clock: settings.use_sim_time,
            moves,
            awaits_guard: sends_goals,
            needs_pose: needs.contains(&Server::Transforms),
            awaits_state_replay: false,
            awaited_topics: Vec::new(),
            reading_deadline: SteadyTime::NEVER,
            deadline: SteadyTime::NEVER,
            next_log: SteadyTime::ZERO,
        }
    }

    /// Also waits for a message on each of `topics`, for up to [`READING_TIMEOUT`]. A condition with
    /// no reading would make a reactive node halt the branch that is being restored.
    pub(super) fn await_readings(&mut self, topics: impl Iterator<Item = Topic>) {
        self.awaited_topics.extend(topics);
    }

    pub(super) fn handle(&mut self, event: &Event) {
        match event {
            Event::ServerReady(server) => _ = self.awaited_servers.remove(server),
            Event::ServerGone(server) => {
                self.awaited_servers.extend(self.required_servers.get(server))
            }
            Event::Message { topic, .. } => self.awaited_topics.retain(|awaited| awaited != topic),
            Event::GuardUnavailable => self.awaits_guard = self.needs_guard,
            Event::Clock(_) => self.awaits_clock = false,
            Event::GuardReady => self.awaits_guard = false,
            Event::StateReplayed => self.awaits_state_replay = false,
            _ => {}
        }
    }

    /// Returns whether the mission can start, or what is missing once `startup_timeout` has
    /// expired.
    pub(super) fn check(
        &mut self,
        now: SteadyTime,
        robot: &mut Robot,
        out: &mut CommandQueue,
    ) -> Result<bool, String> {
        if self.awaits_state_replay {
            return Ok(false);
        }
        let timeout = robot.settings.startup_timeout;
        if self.deadline == SteadyTime::NEVER {
            (self.deadline, self.next_log) = (now + timeout, now + FIRST_LOG_DELAY);
        }
        let mut missing = self.list_missing(robot);
        missing.extend((!robot.python.check_ready()?).then(|| "the imports of Python".into()));
        if missing.is_empty() {
            self.reading_deadline = self.reading_deadline.min(now + READING_TIMEOUT);
            // Neither of these may be in the past while the mission waits for a reading.
            self.deadline = self.deadline.max(self.reading_deadline);
            self.next_log = self.next_log.max(self.reading_deadline);
            return Ok(self.awaited_topics.is_empty() || now >= self.reading_deadline);
        }
        self.reading_deadline = SteadyTime::NEVER;
        if now >= self.deadline {
            return Err(format!(
                "after {}, still waiting for {}",
                format_duration(timeout),
                missing.join(", ")
            ));
        } else if now >= self.next_log {
            self.next_log = now + LOG_PERIOD;
            out.log(Level::Info, format!("waiting for {}", missing.join(", ")));
        }
        Ok(false)
    }

    pub(super) fn next_wake(&self) -> SteadyTime {
        self.deadline.min(self.next_log).min(self.reading_deadline)
    }

    fn list_missing(&self, robot: &mut Robot) -> Vec<String> {
        let settings = &*robot.settings;
        let mut missing = Vec::new();
        if self.awaits_clock {
            missing.push("/clock".into());
        }
        if self.needs_pose
            && let Err(failure) = robot.frames.placed_robot()
        {
            missing.push(format!(
                "TF from {} to {} ({})",
                settings.global_frame, settings.robot_base_frame, failure.message
            ));
        }
        if self.moves {
            missing.extend(robot.goals.missing_motion_sensors());
        }
        for &server in &self.awaited_servers {
            let name = robot.endpoints.name(server);
            missing.push(match server {
                Server::Action(_) => format!("the action {name} (absent or not active)"),
                Server::Service(_) => format!("the service {name} (absent or not active)"),
                _ => format!("subscribers to {name}"),
            });
        }
        // The guard waits for the same servers, so it is reported only once they are ready.
        if self.awaits_guard && self.awaited_servers.is_empty() {
            missing.push("the guard".into());
        }
        if robot.goals.has_live_goals() {
            missing.push("the end of an earlier run's goal".into());
        }
        missing
    }
}
