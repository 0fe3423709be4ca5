//! Runs one tree against the simulated robot, through a series of missions and a slow disk.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use navtree::failure::Reason;
use navtree::geometry::Pose;
use navtree::mission::{Mission, MissionResult, MissionSnapshot};
use navtree::protocol::{Action, Command, Event, Goal, GoalId, Server};
use navtree::settings::Settings;
use navtree::sim::{ClientId, Delivery, Network};
use navtree::time::SteadyTime;
use navtree::{Program, load_text};
use serde_json::{Map, Value as Json};

use crate::harness::{TestCase, ms};

const RUN_TIMEOUT: Duration = ms(300_000);

/// All times are in milliseconds on the steady clock.
pub(super) struct Runner {
    pub(super) mission: Mission,
    /// The commands of all missions.
    pub(super) commands: Vec<(Duration, Command)>,
    /// How long the disk takes to store a snapshot.
    pub(super) storage_delay: Duration,
    pub(super) now: Duration,
    /// The outputs of the current mission before its first tick.
    pub(super) restored_outputs: Map<String, Json>,
    program: Program,
    settings: Arc<Settings>,
    network: Network,
    mission_count: u8,
    /// The events that a driver replays to a new mission.
    cached_events: Vec<Event>,
    journal: BTreeMap<GoalId, Action>,
    /// The snapshots that are being written, with their completion times.
    writes: VecDeque<(Duration, MissionSnapshot)>,
    written_revision: u64,
    stored: Option<MissionSnapshot>,
}

/// Returns `snapshot` after it was written to JSON and read again.
pub(super) fn copy_through_json(snapshot: &MissionSnapshot) -> MissionSnapshot {
    let copy = serde_json::from_str(&serde_json::to_string(snapshot).unwrap()).unwrap();
    assert_eq!(*snapshot, copy);
    copy
}

pub(super) fn create_mission(program: &Program, settings: &Arc<Settings>, seed: u8) -> Mission {
    let endpoints = Arc::new(program.endpoints().clone());
    Mission::new(program.instantiate(), settings.clone(), endpoints, u128::from(seed) << 64)
}

pub(super) fn load_case(test_case: &TestCase) -> Program {
    load_text(&test_case.xml, "tree.xml", &test_case.options).unwrap()
}

impl Runner {
    /// Starts a mission whose disk takes `storage_delay` for each snapshot.
    pub(super) fn start(test_case: &TestCase, storage_delay: u64) -> Self {
        let (program, settings) = (load_case(test_case), Arc::new(test_case.settings.clone()));
        let mut scenario = test_case.scenario.clone();
        scenario.endpoints = program.endpoints().clone();
        let mut runner = Self {
            mission: create_mission(&program, &settings, 0),
            commands: Vec::new(),
            storage_delay: ms(storage_delay),
            now: Duration::ZERO,
            restored_outputs: Map::new(),
            network: Network::new(&scenario, test_case.seed),
            program,
            settings,
            mission_count: 0,
            cached_events: vec![Event::GuardReady],
            journal: BTreeMap::new(),
            writes: VecDeque::new(),
            written_revision: 0,
            stored: None,
        };
        runner.restore(None);
        runner
    }

    /// Replaces the mission with a new one, which continues from `snapshot`.
    pub(super) fn restore(&mut self, snapshot: Option<MissionSnapshot>) -> &mut Self {
        self.mission_count += 1;
        self.mission = create_mission(&self.program, &self.settings, self.mission_count);
        self.mission.require_durable_starts();
        if let Some(snapshot) = &snapshot {
            self.mission.restore(&copy_through_json(snapshot)).unwrap();
        }
        self.restored_outputs = self.mission.outputs();
        self.writes.clear();
        (self.stored, self.written_revision) = (snapshot, self.mission.progress_revision());
        let orphans = self.journal.iter().map(|(&id, &action)| Event::Inherited { action, id });
        let statuses = self.program.endpoints().actions().map(|action| Event::Status {
            action,
            goals: self.network.stack().status_list(action),
        });
        let events = orphans.chain(statuses).chain(self.cached_events.iter().cloned());
        for event in events.collect::<Vec<_>>() {
            self.send(event);
        }
        self
    }

    /// Kills the mission, and restores the snapshot that was stored last after `downtime`.
    pub(super) fn restart(&mut self, downtime: u64) -> &mut Self {
        self.idle(downtime);
        self.restore(self.stored.clone())
    }

    /// Preempts the mission, and returns its snapshot once it has ended.
    pub(super) fn preempt(&mut self) -> Option<MissionSnapshot> {
        self.send(Event::Preempt).finish().mission.snapshot()
    }

    /// Preempts the mission, and restores it `downtime` after its end.
    pub(super) fn suspend(&mut self, downtime: u64) -> &mut Self {
        let snapshot = self.preempt();
        assert_eq!(*self.result(), MissionResult::Preempted, "\n{self}");
        self.idle(downtime);
        self.restore(snapshot)
    }

    /// Lets another client drive the robot to `pose`.
    pub(super) fn move_robot(&mut self, pose: Pose) {
        let (frame, behavior_tree) = ("map".into(), "".into());
        let command = Command::SendGoal {
            action: Action::NAVIGATE_TO_POSE,
            id: GoalId(uuid::Uuid::from_u128(self.now.as_nanos())),
            goal: Goal::NavigateToPose { frame, pose, behavior_tree },
        };
        self.network.send(ClientId(0), command);
        self.idle(20_000);
        assert!(self.pose().distance(pose) < 0.3, "the robot is at {}", self.pose());
    }

    pub(super) fn send(&mut self, event: Event) -> &mut Self {
        self.step(Some(event));
        self
    }

    /// Runs until `time`, or until the mission ends.
    pub(super) fn run_until(&mut self, time: u64) -> &mut Self {
        while self.now < ms(time) && self.mission.summary().is_none() {
            let next_write = self.writes.front().map_or(Duration::MAX, |&(time, _)| time);
            let wake_time = ms(time).min(self.mission.next_wake().elapsed()).min(next_write);
            for event in self.advance_network(wake_time) {
                self.send(event);
            }
            while let Some((_, snapshot)) = self.writes.pop_front_if(|(time, _)| *time <= self.now)
            {
                let revision = self.stored.insert(snapshot).revision();
                self.send(Event::Stored { revision });
            }
            self.step(None);
            assert!(self.mission.next_wake().elapsed() > self.now, "the mission spins:\n{self}");
        }
        self
    }

    pub(super) fn run_for(&mut self, duration: u64) -> &mut Self {
        self.run_until(self.now.as_millis() as u64 + duration)
    }

    pub(super) fn finish(&mut self) -> &mut Self {
        self.run_for(RUN_TIMEOUT.as_millis() as u64)
    }

    pub(super) fn result(&self) -> &MissionResult {
        &self
            .mission
            .summary()
            .unwrap_or_else(|| panic!("the mission has not ended:\n{self}"))
            .result
    }

    #[track_caller]
    pub(super) fn assert_success(&mut self) -> &mut Self {
        self.finish();
        assert_eq!(*self.result(), MissionResult::Succeeded, "\n{self}");
        self
    }

    #[track_caller]
    pub(super) fn assert_failure(&mut self, reason: Reason) -> &mut Self {
        self.finish();
        let MissionResult::Failed { failure: Some(failure), .. } = self.result() else {
            panic!("expected the failure {reason:?}:\n{self}");
        };
        assert_eq!(failure.reason, reason, "\n{self}");
        self
    }

    #[track_caller]
    pub(super) fn assert_position(&mut self, x: f64, y: f64) -> &mut Self {
        assert!(self.pose().distance(Pose { x, y, yaw: 0.0 }) < 0.2, "{}\n{self}", self.pose());
        self
    }

    /// Asserts how many goals, calls or messages were sent to each endpoint.
    #[track_caller]
    pub(super) fn assert_counts(&mut self, expected: &[(&str, usize)]) -> &mut Self {
        for &(name, count) in expected {
            assert_eq!(self.list_requests(name).len(), count, "{name}:\n{self}");
        }
        self
    }

    pub(super) fn pose(&self) -> Pose {
        self.network.stack().pose()
    }

    /// Returns the goals, calls or messages for the endpoint `name`.
    pub(super) fn list_requests(&self, name: &str) -> Vec<&(Duration, Command)> {
        let is_request = |command: &Command| {
            let server = match command {
                Command::SendGoal { action, .. } => Server::Action(*action),
                Command::Call { request, .. } => Server::Service(request.service()),
                Command::Publish { topic, .. } => Server::Topic(*topic),
                _ => return false,
            };
            self.program.endpoints().name(server) == name
        };
        self.commands.iter().filter(|(_, command)| is_request(command)).collect()
    }

    /// Returns the last goal for the action `name`.
    pub(super) fn find_last_goal(&self, name: &str) -> &Goal {
        match self.list_requests(name).last() {
            Some((_, Command::SendGoal { goal, .. })) => goal,
            _ => panic!("{name} has no goal:\n{self}"),
        }
    }

    /// Lets `duration` pass with no mission.
    fn idle(&mut self, duration: u64) {
        let end = self.now + ms(duration);
        while self.now < end {
            self.advance_network(end);
        }
    }

    /// Returns the events for the current mission.
    fn advance_network(&mut self, wake_time: Duration) -> Vec<Event> {
        self.now = self.network.advance_towards(wake_time.max(self.now));
        let client = ClientId(self.mission_count);
        let deliveries = std::iter::from_fn(|| self.network.poll());
        let events = deliveries.filter_map(|delivery| match delivery {
            Delivery::Reply(recipient, event) => (recipient == client).then_some(event),
            Delivery::Broadcast(event) => Some(event),
            Delivery::GroundTruth(_) => None,
        });
        let events: Vec<_> = events.collect();
        let is_cached = |event: &&Event| match event {
            Event::Transform(transform) => transform.is_static,
            event => matches!(event, Event::ServerReady(_) | Event::TopicStatus { .. }),
        };
        self.cached_events.extend(events.iter().filter(is_cached).cloned());
        events
    }

    fn step(&mut self, event: Option<Event>) {
        let mut commands = Vec::new();
        self.mission.step(SteadyTime::ZERO + self.now, event, &mut commands);
        for command in commands {
            match command {
                Command::InsertIntoJournal { action, id } => _ = self.journal.insert(id, action),
                Command::RemoveFromJournal { id } => _ = self.journal.remove(&id),
                _ => self.network.send(ClientId(self.mission_count), command.clone()),
            }
            self.commands.push((self.now, command));
        }
        if self.mission.progress_revision() != self.written_revision {
            self.written_revision = self.mission.progress_revision();
            let snapshot = self.mission.snapshot();
            self.writes.extend(snapshot.map(|snapshot| (self.now + self.storage_delay, snapshot)));
        }
    }

    /// Stores a snapshot at once, as a driver does periodically.
    pub(super) fn store_snapshot(&mut self) -> &mut Self {
        self.stored = self.mission.snapshot();
        self
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.commands.iter().try_for_each(|(time, command)| match command {
            Command::Log(_, line) => writeln!(f, "{:8.3} {line}", time.as_secs_f64()),
            _ => Ok(()),
        })
    }
}
