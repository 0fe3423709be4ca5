//! The I/O of a simulated node that serves.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::ServedTrees;
use super::database::MemoryDatabase;
use crate::Program;
use crate::dispatch::control::{
    ControlDriver, LoadId, LoadRequest, LoadedTree, Reply, RequestError, Transition,
};
use crate::dispatch::scheduler::{
    MissionStatus, Rejection, SchedulerCommand, SchedulerEvent, Transaction, check_submission,
};
use crate::dispatch::{Dispatcher, Driver, MissionKind, MissionRequest};
use crate::mission::{Mission, Summary};
use crate::protocol::{Action, Command, EndpointTable, Event, GoalId, GoalResult, Level};
use crate::python::LockstepHost;
use crate::sim::{ClientId, Disk, Network, SimulationEvent, StepObserver};
use crate::time::SteadyTime;

pub(super) struct ServingDriver<'a, 'b> {
    pub(super) network: Network,
    pub(super) python: LockstepHost,
    pub(super) now: Duration,
    pub(super) rng: Rng,
    pub(super) client: ClientId,
    pub(super) default_tree: &'a Program,
    pub(super) trees: &'a ServedTrees,
    pub(super) endpoints: Arc<EndpointTable>,
    pub(super) disk: Disk,
    pub(super) database: MemoryDatabase,
    /// The commit under way, and when it ends.
    pub(super) commit: Option<(Duration, Transaction)>,
    /// The loader's results.
    pub(super) load_results: VecDeque<SchedulerEvent>,
    pub(super) journal: BTreeMap<GoalId, Action>,
    /// The last status that was published for each id.
    pub(super) statuses: BTreeMap<String, MissionStatus>,
    pub(super) mission_kind: MissionKind,
    /// The first submitted mission that failed, or any whose stop was not confirmed.
    pub(super) failure: Option<Summary>,
    pub(super) observer: Option<&'b mut dyn StepObserver>,
    pub(super) on_event: &'a mut dyn FnMut(Duration, SimulationEvent),
}

impl ServingDriver<'_, '_> {
    /// Reports `command`, and sends it from `client`.
    pub(super) fn send(&mut self, client: ClientId, command: Command) {
        if let Some(event) = SimulationEvent::from_command(&command) {
            (self.on_event)(self.now, event);
        }
        self.python.send(&command);
        self.network.send(client, command);
    }

    /// Returns the next result of the loader or the database that is due.
    pub(super) fn poll_result(&mut self) -> Option<SchedulerEvent> {
        self.load_results.pop_front().or_else(|| {
            let (_, transaction) = self.commit.take_if(|(end, _)| *end <= self.now)?;
            Some(SchedulerEvent::Committed(match self.rng.f64() < self.disk.failure_probability {
                true => {
                    Err("cannot write the mission database: the simulated disk has failed".into())
                }
                false => Ok(self.database.commit(transaction)),
            }))
        })
    }

    /// Loses what a kill loses. A commit that is under way may or may not have reached the disk.
    pub(super) fn drop_pending_work(&mut self) {
        self.load_results.clear();
        self.python.kill();
        if let Some((_, transaction)) = self.commit.take().filter(|_| self.rng.bool()) {
            self.database.commit(transaction);
        }
    }
}

impl Driver for ServingDriver<'_, '_> {
    fn begin_mission(&mut self, _: SteadyTime, request: &MissionRequest, mission: &Mission) {
        self.mission_kind = request.kind;
        if let Some(observer) = &mut self.observer {
            observer.begin_mission(self.now, request, mission);
        }
    }

    fn handle_step(
        &mut self,
        _: SteadyTime,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    ) {
        if let Some(observer) = &mut self.observer {
            observer.step(self.now, event, commands, mission);
        }
        mission.drain_activity().for_each(drop);
        for command in commands {
            match *command {
                Command::InsertIntoJournal { action, id } => drop(self.journal.insert(id, action)),
                Command::RemoveFromJournal { id } => drop(self.journal.remove(&id)),
                _ => self.send(self.client, command.clone()),
            }
        }
    }

    fn finish_mission(&mut self, summary: &Summary) {
        let has_failed =
            self.mission_kind == MissionKind::Submitted && summary.describe_failure().is_some();
        if summary.unconfirmed_stop.is_some() || has_failed && self.failure.is_none() {
            self.failure = Some(Summary { nodes: Vec::new(), ..summary.clone() });
        }
        if self.mission_kind == MissionKind::Idle {
            self.log(Level::Info, &format!("idle_tree: {}", summary.format_result()));
        }
    }

    fn send_goal_result(&mut self, _: GoalId, _: GoalResult) {
        unreachable!("a scenario sends no navigation goal to the node");
    }
}

impl ControlDriver for ServingDriver<'_, '_> {
    type Caller = ();

    fn start_load(&mut self, _: LoadId, _: LoadRequest) {
        unreachable!("a scenario calls no service that loads a tree");
    }

    fn execute(&mut self, command: SchedulerCommand) {
        let ServedTrees { options, idle_tree, .. } = self.trees;
        match command {
            SchedulerCommand::Check(submission) => {
                let program = check_submission(&submission, self.default_tree, options);
                self.load_results
                    .push_back(SchedulerEvent::Checked(program.map(|program| (&program).into())));
            }
            SchedulerCommand::Load(definition) => {
                let program = match definition {
                    Some(definition) => definition.load(options).map(Arc::new),
                    None => {
                        idle_tree.clone().ok_or(Rejection::new("bad_tree", "`idle_tree` is empty"))
                    }
                };
                let tree = program
                    .map(|program| LoadedTree { program, endpoints: options.endpoints.clone() });
                self.load_results.push_back(SchedulerEvent::Loaded(tree));
            }
            SchedulerCommand::Commit(transaction) => {
                self.commit =
                    Some((self.now + self.disk.flush_duration.sample(&mut self.rng), transaction));
            }
            SchedulerCommand::Python(command) => self.python.send(&Command::Python(command.into())),
            SchedulerCommand::Publish(status) => {
                (self.on_event)(self.now, SimulationEvent::MissionStatus(&status));
                self.statuses.insert(status.id.clone(), status);
            }
        }
    }

    fn prepare_mission(
        &mut self,
        _: &LoadedTree,
        request: &mut MissionRequest,
        _: &mut Dispatcher,
    ) -> Result<(), RequestError> {
        (request.endpoints, request.seed) = (self.endpoints.clone(), self.rng.u128(..));
        Ok(())
    }

    fn send_reply(&mut self, (): (), result: Result<Reply, RequestError>) {
        let reply = result.map_or_else(|error| error.to_string(), |reply| reply.to_string());
        self.log(Level::Info, &format!("reply to the operator: {reply}"));
    }

    fn publish_transition(&mut self, _: Transition) {
        unreachable!("a scenario makes no lifecycle transition");
    }

    fn log(&mut self, level: Level, line: &str) {
        (self.on_event)(self.now, SimulationEvent::Log(level, line));
    }

    fn now(&self) -> SteadyTime {
        SteadyTime::ZERO + self.now
    }

    fn unix_time(&self) -> f64 {
        self.now.as_secs_f64()
    }
}
