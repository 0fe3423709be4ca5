//! A [`Control`] and a [`Dispatcher`] against the built-in robot, with a loader that the test steps.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use navtree::dispatch::control::{
    Control, ControlDriver, GoalRequest, LoadId, LoadRequest, LoadedTree, Reply, Request,
    RequestError, Transition, TransitionSelector,
};
use navtree::dispatch::scheduler::{SchedulerCommand, SchedulerEvent};
use navtree::dispatch::{Dispatcher, Driver, MissionRequest};
use navtree::literal::{Places, Target};
use navtree::mission::{Mission, Summary};
use navtree::protocol::{Command, Event, Goal, GoalId, GoalResult, GoalStatus, Level};
use navtree::settings::Settings;
use navtree::sim::{ClientId, Delivery, Network, Scenario};
use navtree::time::SteadyTime;
use navtree::{Options, load_text};
use uuid::Uuid;

/// The x of the goal that `Request::Start` drives to.
pub(crate) const DEFAULT_GOAL_X: f64 = 3.0;
/// The name of a tree whose load fails.
pub(crate) const INVALID_TREE: &str = "invalid";
/// The name of a tree that reads the key `dock`, which no goal sets.
pub(crate) const MISSING_INPUT_TREE: &str = "missing_input";

pub(crate) type Caller = usize;
pub(crate) type RequestResult = Result<Reply, RequestError>;

pub(crate) struct Harness {
    pub(crate) control: Control<Caller>,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) driver: TestDriver,
    request_count: usize,
}

pub(crate) struct TestDriver {
    network: Network,
    now: Duration,
    loads: VecDeque<(LoadId, LoadRequest)>,
    mission_count: u128,
    has_commit: bool,
    pub(crate) replies: BTreeMap<Caller, RequestResult>,
    pub(crate) results: BTreeMap<GoalId, GoalResult>,
    /// The x of each goal that was sent to the navigator.
    pub(crate) sent_goals: Vec<f64>,
}

impl Driver for TestDriver {
    fn begin_mission(&mut self, _: SteadyTime, _: &MissionRequest, _: &Mission) {}

    fn handle_step(
        &mut self,
        _: SteadyTime,
        _: Option<&Event>,
        commands: &[Command],
        _: &mut Mission,
    ) {
        for command in commands {
            if let Command::SendGoal { goal, .. } = command {
                self.sent_goals.extend(Goal::destination(goal).map(|pose| pose.x));
            }
            self.network.send(ClientId(0), command.clone());
        }
    }

    fn finish_mission(&mut self, _: &Summary) {}

    fn send_goal_result(&mut self, id: GoalId, result: GoalResult) {
        assert!(self.results.insert(id, result).is_none(), "goal {id} has two results");
    }
}

impl ControlDriver for TestDriver {
    type Caller = Caller;

    fn start_load(&mut self, id: LoadId, request: LoadRequest) {
        self.loads.push_back((id, request));
    }

    fn execute(&mut self, command: SchedulerCommand) {
        // With no submitted mission, only a pause is stored.
        std::assert_matches!(command, SchedulerCommand::Commit(_));
        self.has_commit = true;
    }

    fn unix_time(&self) -> f64 {
        self.now.as_secs_f64()
    }

    fn prepare_mission(
        &mut self,
        _: &LoadedTree,
        request: &mut MissionRequest,
        _: &mut Dispatcher,
    ) -> Result<(), RequestError> {
        self.mission_count += 1;
        request.seed = self.mission_count << 100;
        Ok(())
    }

    fn send_reply(&mut self, caller: Caller, result: RequestResult) {
        assert!(self.replies.insert(caller, result).is_none(), "caller {caller} has two replies");
    }

    fn publish_transition(&mut self, _: Transition) {}

    fn log(&mut self, _: Level, line: &str) {
        println!("{line}");
    }

    fn now(&self) -> SteadyTime {
        SteadyTime::ZERO + self.now
    }
}

impl Harness {
    /// Creates an active node that serves.
    pub(crate) fn new() -> Self {
        Self::with_settings(Settings { serve: true, ..Settings::default() })
    }

    pub(crate) fn with_settings(settings: Settings) -> Self {
        let scenario = Scenario::parse("faults: []", Path::new("scenario.yaml")).unwrap();
        let driver = TestDriver {
            network: Network::new(&scenario, 1),
            now: Duration::ZERO,
            loads: VecDeque::new(),
            mission_count: 0,
            has_commit: false,
            replies: BTreeMap::new(),
            results: BTreeMap::new(),
            sent_goals: Vec::new(),
        };
        let control = Control::new(Arc::new(settings));
        let mut harness =
            Self { control, dispatcher: Dispatcher::default(), driver, request_count: 0 };
        harness.send_event(Event::GuardReady);
        harness.run_for(500);
        harness
    }

    /// Returns a node whose robot is driving to x = 4, and the id of that goal.
    pub(crate) fn start_driving() -> (Self, GoalId) {
        let mut harness = Self::new();
        let id = harness.send_goal(4.0, "");
        harness.complete_loads();
        harness.run_for(1500);
        assert!(harness.is_robot_moving());
        (harness, id)
    }

    pub(crate) fn send_event(&mut self, event: Event) {
        self.control.handle_event(self.driver.now(), event, &mut self.dispatcher, &mut self.driver);
    }

    pub(crate) fn send_request(&mut self, request: Request<Caller>) {
        self.control.handle_request(request, &mut self.dispatcher, &mut self.driver);
    }

    pub(crate) fn call_service(&mut self, create: impl Fn(Caller) -> Request<Caller>) -> Caller {
        self.request_count += 1;
        self.send_request(create(self.request_count));
        self.request_count
    }

    pub(crate) fn change_state(&mut self, label: &str) -> Caller {
        self.call_service(|caller| {
            Request::ChangeState(caller, TransitionSelector::Label(label.into()))
        })
    }

    pub(crate) fn send_goal(&mut self, x: f64, tree_name: &str) -> GoalId {
        self.request_count += 1;
        let id = GoalId(Uuid::from_u128(self.request_count as u128));
        self.send_request(Request::Goal(GoalRequest {
            id: Some(id),
            poses: Some(vec![Target::parse(&format!("{x};0"), &Places::default()).unwrap()]),
            is_through_poses: false,
            tree_name: tree_name.into(),
        }));
        id
    }

    /// Completes the oldest load. Returns whether there was one.
    pub(crate) fn complete_load(&mut self) -> bool {
        let Some((id, request)) = self.driver.loads.pop_front() else { return false };
        let result = match request {
            LoadRequest::Tree { name, .. } if name == INVALID_TREE => Err("invalid tree".into()),
            LoadRequest::Tree { name, .. } if name == MISSING_INPUT_TREE => {
                let options =
                    Options { deferred_inputs: vec!["dock".into()], ..Options::default() };
                let tree = r#"<NavigateDetour goal="{dock}"/>"#;
                let program = load_text(tree, "tree.xml", &options).unwrap();
                Ok(LoadedTree { endpoints: program.endpoints().clone(), program: program.into() })
            }
            _ => {
                let inputs = [("goal".into(), format!("{DEFAULT_GOAL_X};0"))].into();
                let options = Options { inputs, ..Options::default() };
                let tree = r#"<NavigateDetour goal="{goal}"/>"#;
                let program = load_text(tree, "tree.xml", &options).unwrap();
                Ok(LoadedTree { endpoints: program.endpoints().clone(), program: program.into() })
            }
        };
        self.control.handle_loaded(id, result, &mut self.dispatcher, &mut self.driver);
        true
    }

    pub(crate) fn complete_loads(&mut self) {
        while self.complete_load() {}
    }

    pub(crate) fn run_for(&mut self, duration_ms: u64) {
        let deadline = self.driver.now + Duration::from_millis(duration_ms);
        while self.driver.now < deadline {
            self.control.update(&mut self.dispatcher, &mut self.driver);
            while std::mem::take(&mut self.driver.has_commit) {
                let event = SchedulerEvent::Committed(Ok(Vec::new()));
                self.control.handle_scheduler_event(event, &mut self.dispatcher, &mut self.driver);
            }
            let wake = self.dispatcher.next_wake().elapsed().clamp(self.driver.now, deadline);
            self.driver.now = self.driver.network.advance_towards(wake);
            while let Some(delivery) = self.driver.network.poll() {
                if let Delivery::Reply(_, event) | Delivery::Broadcast(event) = delivery {
                    self.send_event(event);
                }
            }
            self.dispatcher.advance(self.driver.now(), &mut self.driver);
        }
    }

    pub(crate) fn is_robot_moving(&self) -> bool {
        self.driver.network.stack().twist() != Default::default()
    }

    pub(crate) fn reply(&self, caller: Caller) -> Option<RequestResult> {
        self.driver.replies.get(&caller).cloned()
    }

    pub(crate) fn goal_status(&self, id: GoalId) -> Option<GoalStatus> {
        self.driver.results.get(&id).map(|result| result.status)
    }

    pub(crate) fn exit_code(&self) -> Option<u8> {
        self.control.exit_code(self.driver.now(), &self.dispatcher, 0)
    }
}
