//! Runs a [`Dispatcher`] against the simulated robot, with the test as its client.

use std::sync::Arc;
use std::time::Duration;

use navtree::dispatch::{Dispatcher, Driver, MissionRequest, NavigationTarget};
use navtree::literal::{Places, Target};
use navtree::mission::{Mission, Summary};
use navtree::protocol::{
    Action, Command, Event, GoalId, GoalResult, GoalStatus, NavigationFeedback,
};
use navtree::settings::Settings;
use navtree::sim::{ClientId, Delivery, Network, Stack, StackOutput};
use navtree::time::SteadyTime;
use navtree::{Options, load_text};
use uuid::Uuid;

use crate::harness::{ms, parse_scenario};

/// A dispatcher and its driver. All times are in milliseconds.
pub(super) struct DispatcherHarness {
    pub(super) dispatcher: Dispatcher,
    pub(super) driver: RecordingDriver,
    pub(super) settings: Settings,
    request_count: u128,
}

pub(super) struct RecordingDriver {
    network: Network,
    now: Duration,
    pub(super) mission_count: usize,
    /// The number of transforms replayed to the last mission before its start.
    pub(super) replayed_transform_count: usize,
    is_replay_complete: bool,
    pub(super) sent_goals: Vec<(Duration, Action)>,
    pub(super) cancel_times: Vec<Duration>,
    /// The time and terminal status of each goal that a server ended.
    pub(super) goal_terminations: Vec<(Duration, GoalStatus)>,
    responses: Vec<GoalResponse>,
}

pub(super) struct GoalResponse {
    id: GoalId,
    pub(super) at: Duration,
    pub(super) result: GoalResult,
    pub(super) is_robot_stationary: bool,
}

impl Driver for RecordingDriver {
    fn begin_mission(&mut self, _: SteadyTime, _: &MissionRequest, _: &Mission) {
        self.mission_count += 1;
        (self.replayed_transform_count, self.is_replay_complete) = (0, false);
    }

    fn handle_step(
        &mut self,
        _: SteadyTime,
        event: Option<&Event>,
        commands: &[Command],
        _: &mut Mission,
    ) {
        self.is_replay_complete |= event == Some(&Event::StateReplayed);
        self.replayed_transform_count +=
            usize::from(!self.is_replay_complete && matches!(event, Some(Event::Transform(_))));
        for command in commands {
            match command {
                Command::SendGoal { action, .. } => self.sent_goals.push((self.now, *action)),
                Command::CancelGoal { .. } => self.cancel_times.push(self.now),
                Command::Log(_, line) => println!("{:8.3} {line}", self.now.as_secs_f64()),
                _ => {}
            }
            self.network.send(ClientId(0), command.clone());
        }
    }

    fn finish_mission(&mut self, _: &Summary) {}

    fn send_goal_result(&mut self, id: GoalId, result: GoalResult) {
        assert!(self.responses.iter().all(|response| response.id != id), "{id} has two results");
        let is_robot_stationary = self.network.stack().twist() == Default::default();
        self.responses.push(GoalResponse { id, at: self.now, result, is_robot_stationary });
    }
}

impl DispatcherHarness {
    /// Creates a harness. `faults` holds comma-separated entries of a scenario's `faults`.
    pub(super) fn new(faults: &str) -> Self {
        let network = Network::new(&parse_scenario(&format!("faults: [{faults}]")), 1);
        let (now, mission_count, sent_goals, cancel_times, goal_terminations, responses) =
            Default::default();
        let driver = RecordingDriver {
            network,
            now,
            mission_count,
            sent_goals,
            cancel_times,
            goal_terminations,
            responses,
            replayed_transform_count: 0,
            is_replay_complete: false,
        };
        let mut harness = Self {
            dispatcher: Dispatcher::default(),
            driver,
            settings: Settings::default(),
            request_count: 0,
        };
        harness.with_dispatcher(|dispatcher, now, driver| {
            dispatcher.handle(now, Event::GuardReady, driver)
        });
        harness
    }

    pub(super) fn with_dispatcher(
        &mut self,
        action: impl FnOnce(&mut Dispatcher, SteadyTime, &mut RecordingDriver),
    ) {
        action(&mut self.dispatcher, SteadyTime::ZERO + self.driver.now, &mut self.driver);
    }

    pub(super) fn submit_goal(&mut self, tree: &str, goal: &str) -> GoalId {
        self.submit_target(
            tree,
            NavigationTarget::Pose(Target::parse(goal, &Places::default()).unwrap()),
        )
    }

    pub(super) fn submit_target(&mut self, tree: &str, target: NavigationTarget) -> GoalId {
        let later_inputs = MissionRequest::goal_keys(&Settings::default());
        let options = Options {
            deferred_inputs: later_inputs,
            waypoint_statuses_key: Some(self.settings.waypoint_statuses_key.clone()),
            ..Options::default()
        };
        let program = load_text(tree, "tree.xml", &options).unwrap();
        let settings = self.settings.clone();
        self.request_count += 1;
        let (id, seed) = (GoalId(Uuid::from_u128(self.request_count)), self.request_count << 100);
        let request =
            MissionRequest::new(Some(id), Some(target), program.into(), Arc::new(settings), seed);
        self.with_dispatcher(|dispatcher, now, driver| {
            dispatcher.submit(now, request.unwrap(), driver)
        });
        id
    }

    pub(super) fn advance_to(&mut self, millis: u64) -> &mut Self {
        while self.driver.now < ms(millis) {
            self.step(ms(millis));
        }
        self
    }

    #[track_caller]
    pub(super) fn run_until(&mut self, condition: impl Fn(&Self) -> bool) -> &mut Self {
        while !condition(self) {
            assert!(self.driver.now < ms(120_000), "the condition is still false after 120 s");
            self.step(Duration::MAX);
        }
        self
    }

    /// Runs until the goal `id` has its result, and returns it.
    #[track_caller]
    pub(super) fn wait_for_response(&mut self, id: GoalId) -> &GoalResponse {
        let index =
            |harness: &Self| harness.driver.responses.iter().position(|response| response.id == id);
        let index = index(self.run_until(|harness| index(harness).is_some())).unwrap();
        &self.driver.responses[index]
    }

    #[track_caller]
    pub(super) fn wait_for_status(&mut self, id: GoalId) -> GoalStatus {
        self.wait_for_response(id).result.status
    }

    /// Returns the feedback of the current mission's goal.
    pub(super) fn compute_feedback(&mut self) -> NavigationFeedback {
        let (request, mission) = self.dispatcher.current().unwrap();
        request.compute_progress(mission).unwrap()
    }

    pub(super) fn robot(&self) -> &Stack {
        self.driver.network.stack()
    }

    #[track_caller]
    pub(super) fn assert_position(&self, x: f64, y: f64) {
        let pose = self.robot().pose();
        assert!((pose.x - x).hypot(pose.y - y) < 0.2, "the robot is at {pose}");
    }

    fn step(&mut self, deadline: Duration) {
        let wake_time = self.dispatcher.next_wake().elapsed().min(deadline);
        self.driver.now = self.driver.network.advance_towards(wake_time.max(self.driver.now));
        while let Some(delivery) = self.driver.network.poll() {
            match delivery {
                Delivery::Reply(_, event) | Delivery::Broadcast(event) => {
                    self.with_dispatcher(|dispatcher, now, driver| {
                        dispatcher.handle(now, event, driver)
                    });
                }
                Delivery::GroundTruth(StackOutput::GoalEnded { result, .. }) => {
                    self.driver.goal_terminations.push((self.driver.now, result.status));
                }
                Delivery::GroundTruth(_) => {}
            }
        }
        self.with_dispatcher(|dispatcher, now, driver| dispatcher.advance(now, driver));
    }
}
