//! Runs a serving node on virtual time, with the scenario's clients, operator and kills.

mod database;
mod driver;
mod trees;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::run::{GroundTruth, SIGTERM, report_python_outputs};
use super::{
    ClientId, Delivery, Network, OperatorService, Scenario, SimulationEvent, SimulationRun,
    StepObserver,
};
use crate::Program;
use crate::dispatch::control::{Control, ControlDriver, Request};
use crate::dispatch::scheduler::{MissionStatus, SchedulerEvent, SubmissionState};
use crate::dispatch::{Dispatcher, MissionKind};
use crate::goals::Guard;
use crate::mission::{MissionResult, Summary};
use crate::protocol::{Command, CommandQueue, Event, Level};
use crate::python::LockstepHost;
use crate::settings::Settings;
use crate::time::SteadyTime;
use driver::ServingDriver;
pub(super) use trees::ServedTrees;

/// What the scenario does at a given time. An index is that of a mission in the scenario.
#[derive(Clone, Copy)]
enum ScriptStep {
    Submit(usize),
    Cancel(usize),
    Call(OperatorService),
    Kill { restart_delay: Duration },
}

pub(super) struct ServingRun<'a, 'b> {
    settings: Arc<Settings>,
    scenario: &'a Scenario,
    driver: ServingDriver<'a, 'b>,
    dispatcher: Dispatcher,
    /// `None` from a kill until `restart_time`.
    control: Option<Control<()>>,
    restart_time: Duration,
    /// The running executor's guard comes last. Those before it have lost their executors.
    guards: Vec<(ClientId, Guard)>,
    script: VecDeque<(Duration, ScriptStep)>,
    /// The submissions and cancels so far.
    client_requests: Vec<ScriptStep>,
    seed: u64,
}

impl<'a, 'b> ServingRun<'a, 'b> {
    pub(super) fn new(
        (default_tree, trees): (&'a Program, &'a ServedTrees),
        settings: Arc<Settings>,
        scenario: &'a Scenario,
        seed: u64,
        observer: Option<&'b mut dyn StepObserver>,
        on_event: &'a mut dyn FnMut(Duration, SimulationEvent),
    ) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let script = sample_script(scenario, &mut rng);
        let driver = ServingDriver {
            network: Network::new(scenario, seed),
            python: LockstepHost::new(settings.clone(), seed),
            now: Duration::ZERO,
            rng,
            client: ClientId(0),
            default_tree,
            trees,
            endpoints: Arc::new(scenario.endpoints.clone()),
            disk: scenario.disk,
            database: Default::default(),
            commit: None,
            load_results: VecDeque::new(),
            journal: BTreeMap::new(),
            statuses: BTreeMap::new(),
            mission_kind: MissionKind::Idle,
            failure: None,
            observer,
            on_event,
        };
        Self {
            settings,
            scenario,
            driver,
            dispatcher: Dispatcher::default(),
            control: None,
            restart_time: Duration::MAX,
            guards: Vec::new(),
            script,
            client_requests: Vec::new(),
            seed,
        }
    }

    /// Runs until every mission has ended, or until `time_limit`, and then sends SIGTERM.
    pub(super) fn run(mut self, time_limit: Duration) -> SimulationRun {
        let (mut truth, mut is_signaled) = (GroundTruth::new(self.scenario.start), false);
        self.start_executor();
        loop {
            let now = self.driver.now;
            truth.update_pose(now, self.driver.network.stack(), &mut *self.driver.on_event);
            while let Some(delivery) = self.driver.network.poll() {
                match delivery {
                    Delivery::Reply(client, event) => self.deliver(Some(client), event),
                    Delivery::Broadcast(event) => self.deliver(None, event),
                    Delivery::GroundTruth(output) => {
                        truth.record(now, &output, &mut *self.driver.on_event)
                    }
                }
            }
            let outputs = self.driver.python.advance(now);
            for event in report_python_outputs(now, outputs, &mut *self.driver.on_event) {
                self.deliver(Some(self.driver.client), event);
            }
            if now >= self.restart_time {
                self.restart_executor();
            }
            while let Some((_, step)) = self.script.pop_front_if(|(time, _)| *time <= now) {
                self.apply_step(step);
            }
            if !is_signaled && self.control.is_some() && (now >= time_limit || self.is_finished()) {
                is_signaled = true;
                self.script.clear();
                if !self.is_finished() {
                    self.driver.log(Level::Warn, "the simulation's time limit is reached");
                } else {
                    self.driver.log(
                        Level::Info,
                        "every mission has ended, so the simulation sends SIGTERM",
                    );
                }
                self.deliver(Some(self.driver.client), Event::Signal(SIGTERM));
            }
            let wake = self.step_executor().min(self.step_guards()).elapsed();
            let (steady, dispatcher) = (self.driver.now(), &self.dispatcher);
            if self
                .control
                .as_ref()
                .and_then(|control| control.exit_code(steady, dispatcher, 0))
                .is_some()
            {
                let outputs = self.driver.python.finish(now);
                report_python_outputs(now, outputs, &mut *self.driver.on_event);
                let (summary, missions) = (self.summarize(), self.list_statuses());
                let run = truth.finish(
                    now,
                    self.seed,
                    summary,
                    &mut self.driver.network,
                    &mut *self.driver.on_event,
                );
                return SimulationRun { missions, ..run };
            }
            let times = [
                self.script.front().map(|(time, _)| *time),
                self.driver.commit.as_ref().map(|(time, _)| *time),
                (now < time_limit).then_some(time_limit),
                Some(self.restart_time),
                Some(self.driver.python.next_wake()),
            ];
            let wake = times.into_iter().flatten().fold(wake, Duration::min).max(now);
            self.driver.now = self.driver.network.advance_towards(wake);
        }
    }

    /// Passes `event` to the process `client`, or to all.
    fn deliver(&mut self, client: Option<ClientId>, event: Event) {
        let now = self.driver.now();
        let guards =
            self.guards.iter_mut().filter(|(id, _)| client.is_none_or(|client| client == *id));
        guards.for_each(|(_, guard)| guard.handle(now, &event));
        match &mut self.control {
            _ if client.is_some_and(|client| client != self.driver.client) => {}
            Some(control) => {
                control.handle_event(now, event, &mut self.dispatcher, &mut self.driver)
            }
            // The next executor discovers what the dispatcher caches.
            None => self.dispatcher.handle(now, event, &mut self.driver),
        }
    }

    /// Does what is due in the executor, and returns when it must next run.
    fn step_executor(&mut self) -> SteadyTime {
        let Self { control: Some(control), dispatcher, driver, .. } = self else {
            return SteadyTime::NEVER;
        };
        let now = driver.now();
        dispatcher.advance(now, driver);
        control.update(dispatcher, driver);
        while let Some(event) = driver.poll_result() {
            control.handle_scheduler_event(event, dispatcher, driver);
        }
        dispatcher.next_wake().min(control.next_wake(now))
    }

    /// Does what is due in each guard whose executor is dead, and returns when one must next run.
    fn step_guards(&mut self) -> SteadyTime {
        let orphan_count = self.guards.len() - usize::from(self.control.is_some());
        let (driver, mut wake) = (&mut self.driver, SteadyTime::NEVER);
        let finished = self.guards.extract_if(..orphan_count, |(client, guard)| {
            let mut commands = CommandQueue::default();
            let journal = driver.journal.iter().map(|(id, action)| (*action, *id));
            _ = guard.step(driver.now(), |_| journal.collect(), &mut commands);
            while let Some(command) = commands.pop() {
                match command {
                    Command::Log(level, line) => driver.log(level, &format!("guard: {line}")),
                    command => driver.send(*client, command),
                }
            }
            wake =
                wake.min(if guard.is_finished() { SteadyTime::NEVER } else { guard.next_wake() });
            guard.is_finished()
        });
        finished.for_each(drop);
        wake
    }

    fn apply_step(&mut self, step: ScriptStep) {
        match step {
            ScriptStep::Submit(_) | ScriptStep::Cancel(_) => {
                self.client_requests.push(step);
                self.send_request(step);
            }
            ScriptStep::Call(_) => self.send_request(step),
            ScriptStep::Kill { restart_delay } => self.kill_executor(restart_delay),
        }
    }

    fn send_request(&mut self, step: ScriptStep) {
        let Self { control: Some(control), dispatcher, driver, scenario, .. } = self else {
            return;
        };
        let event = match step {
            ScriptStep::Submit(index) => {
                SchedulerEvent::Submit(scenario.missions[index].to_submission())
            }
            ScriptStep::Cancel(index) => {
                SchedulerEvent::Cancel(scenario.missions[index].id.trim().into())
            }
            ScriptStep::Call(service) => {
                let (name, request) = match service {
                    OperatorService::Pause => ("pause", Request::Pause(())),
                    OperatorService::Resume => ("resume", Request::Resume(())),
                    OperatorService::Cancel => ("cancel", Request::Cancel(())),
                };
                driver.log(Level::Info, &format!("the operator calls `~/{name}`"));
                return control.handle_request(request, dispatcher, driver);
            }
            ScriptStep::Kill { .. } => return,
        };
        control.handle_scheduler_event(event, dispatcher, driver);
    }

    fn start_executor(&mut self) {
        let ServingDriver { client, rng, .. } = &mut self.driver;
        *client = ClientId(client.0.wrapping_add(2));
        let (guard_client, seed) = (ClientId(client.0 + 1), rng.u128(..));
        let guard = Guard::new(
            self.driver.now(),
            self.settings.clone(),
            self.scenario.endpoints.clone(),
            seed,
        );
        self.guards.push((guard_client, guard));
        self.control = Some(Control::new(self.settings.clone()));
        self.deliver(Some(self.driver.client), Event::GuardReady);
    }

    fn kill_executor(&mut self, restart_delay: Duration) {
        let (Some(_), Some((_, guard))) = (self.control.take(), self.guards.last_mut()) else {
            return;
        };
        guard.on_heartbeat(self.driver.now(), self.dispatcher.is_stop_pending());
        guard.on_executor_exit(self.driver.now());
        let orphaned_goals =
            self.driver.journal.iter().map(|(id, action)| (*action, *id)).collect();
        self.dispatcher = std::mem::take(&mut self.dispatcher).into_restarted(orphaned_goals);
        self.driver.drop_pending_work();
        self.restart_time = self.driver.now + restart_delay;
        self.driver.log(Level::Warn, "the executor is killed");
    }

    fn restart_executor(&mut self) {
        self.restart_time = Duration::MAX;
        self.driver.log(Level::Info, "the executor restarts");
        self.start_executor();
        if let Some(control) = &mut self.control {
            control.restore_queue(
                self.driver.database.read_queue(),
                &mut self.dispatcher,
                &mut self.driver,
            );
        }
        for step in self.client_requests.clone() {
            if let ScriptStep::Submit(index) | ScriptStep::Cancel(index) = step
                && !self.has_ended(index)
            {
                self.send_request(step);
            }
        }
    }

    fn find_status(&self, index: usize) -> Option<&MissionStatus> {
        self.driver.statuses.get(self.scenario.missions[index].id.trim())
    }

    /// Returns whether the client has the result of the mission `index`.
    fn has_ended(&self, index: usize) -> bool {
        let is_result = |status: &MissionStatus| status.reason.as_deref() != Some("unknown_id");
        self.find_status(index).is_some_and(|status| status.state.is_final() && is_result(status))
    }

    fn is_finished(&self) -> bool {
        let mission_count = self.scenario.missions.len();
        let is_submit = |(_, step): &(Duration, ScriptStep)| matches!(step, ScriptStep::Submit(_));
        mission_count > 0
            && !self.script.iter().any(is_submit)
            && (0..mission_count).rev().all(|index| self.has_ended(index))
    }

    fn list_statuses(&self) -> Vec<MissionStatus> {
        (0..self.scenario.missions.len())
            .filter_map(|index| self.find_status(index).cloned())
            .collect()
    }

    /// Returns the summary of a mission that failed, or else one of the whole run.
    fn summarize(&self) -> Summary {
        let is_error = |status: &&MissionStatus| {
            matches!(status.state, SubmissionState::Rejected | SubmissionState::Failed)
        };
        let result = match self.driver.statuses.values().find(is_error) {
            Some(status) => MissionResult::NotStarted(status.to_string()),
            None if self.is_finished() => MissionResult::Succeeded,
            None => MissionResult::Signal(SIGTERM),
        };
        self.driver
            .failure
            .clone()
            .unwrap_or_else(|| Summary::without_nodes(result, self.driver.now))
    }
}

fn sample_script(scenario: &Scenario, rng: &mut Rng) -> VecDeque<(Duration, ScriptStep)> {
    let mut script = Vec::new();
    for (index, mission) in scenario.missions.iter().enumerate() {
        let submit_time = mission.submit_time.sample(rng);
        script.push((submit_time, ScriptStep::Submit(index)));
        let cancel_time = mission.cancel_time.map(|time| time.sample(rng).max(submit_time));
        script.extend(cancel_time.map(|time| (time, ScriptStep::Cancel(index))));
    }
    script.extend(
        scenario
            .operator
            .iter()
            .map(|call| (call.time.sample(rng), ScriptStep::Call(call.service))),
    );
    for kill in &scenario.kills {
        script.push((
            kill.time.sample(rng),
            ScriptStep::Kill { restart_delay: kill.restart_delay.sample(rng) },
        ));
    }
    script.sort_by_key(|(time, _)| *time);
    script.into()
}
