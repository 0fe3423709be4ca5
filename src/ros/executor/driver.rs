//! The ROS implementation of a mission's I/O.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use uuid::Uuid;

use super::control_services::TreeServices;
use super::events::{Caller, ExecutorEvent};
use super::lifecycle::Lifecycle;
use super::mission_queue::MissionQueue;
use super::mission_server::{MissionServer, resolve_served_names};
use super::navigator_clients::NavigatorClients;
use super::recording::Recording;
use super::telemetry::Telemetry;
use super::tree_loader::{LoaderTask, TreeLoaderHandle};
use crate::dispatch::control::{
    ControlDriver, LifecycleState, LoadId, LoadRequest, LoadedTree, Reply, RequestError, Transition,
};
use crate::dispatch::scheduler::SchedulerCommand;
use crate::dispatch::{Dispatcher, Driver, MissionRequest};
use crate::mission::{Mission, MissionResult, Summary};
use crate::protocol::{Command, EndpointTable, Event, GoalId, GoalResult, Level, Server, Stamp};
use crate::python::{BackgroundHost, HostOutput};
use crate::ros::guard::{GuardHandle, Journal};
use crate::ros::middleware::{
    Arguments, EndpointClients, MainLoop, TopicNames, VelocityTopics, logging,
};
use crate::settings::Settings;
use crate::time::SteadyTime;

pub(super) struct RosDriver {
    pub(super) event_loop: MainLoop<ExecutorEvent>,
    pub(super) clients: EndpointClients,
    pub(super) mission_server: MissionServer,
    /// `None` unless the node serves.
    pub(super) mission_queue: Option<MissionQueue>,
    pub(super) navigator_clients: NavigatorClients,
    tree_loader: TreeLoaderHandle,
    tree_services: TreeServices,
    lifecycle: Lifecycle,
    telemetry: Telemetry,
    pub(super) velocity: VelocityTopics,
    /// Dropped before the guard, which then has nothing to cancel unless a goal is unfinished.
    journal: Journal,
    /// The goals that have ended since the last [`Self::flush_journal`].
    ended_goals: Vec<GoalId>,
    pub(super) guard: GuardHandle,
    pub(super) settings: Arc<Settings>,
    /// The endpoints of every tree loaded so far.
    pub(super) endpoints: Arc<EndpointTable>,
    /// The latest time on `/clock`.
    pub(super) clock: Stamp,
    pub(super) last_exit_code: u8,
    recording: Option<Recording>,
    python: BackgroundHost,
}

impl RosDriver {
    pub(super) fn new(
        mut event_loop: MainLoop<ExecutorEvent>,
        arguments: &Arguments,
        settings: Settings,
        journal: Journal,
        guard: GuardHandle,
        recording: Option<Recording>,
        tree_loader: TreeLoaderHandle,
    ) -> Result<Self> {
        let settings = Arc::new(settings);
        let clients =
            EndpointClients::new(&mut event_loop, resolve_served_names(arguments, &settings)?);
        let velocity =
            VelocityTopics::open(&mut event_loop, TopicNames::resolve(arguments)?, &settings);
        velocity.set_subscribed(true);
        let python_events = event_loop.create_sender::<Event>();
        let python = BackgroundHost::start(settings.clone(), move |output| match output {
            HostOutput::Event(event) => python_events.send(Event::Python(event.into())),
            HostOutput::Log(level, line) => logging::log(level, &line),
        })?;
        Ok(Self {
            mission_server: MissionServer::default(),
            mission_queue: None,
            navigator_clients: NavigatorClients::default(),
            tree_loader,
            tree_services: TreeServices::default(),
            lifecycle: Lifecycle::new(&mut event_loop, arguments, &settings)?,
            telemetry: Telemetry::new(&mut event_loop, arguments)?,
            velocity,
            endpoints: Arc::default(),
            clock: Stamp::ZERO,
            last_exit_code: 0,
            event_loop,
            clients,
            journal,
            ended_goals: Vec::new(),
            guard,
            recording,
            python,
            settings,
        })
    }

    /// Opens the endpoints that `tree` requires.
    pub(super) fn connect(&mut self, tree: &LoadedTree) -> Result<()> {
        let mut endpoints = tree.endpoints.clone();
        self.navigator_clients.apply_roles(&mut endpoints);
        self.endpoints = Arc::new(endpoints);
        self.velocity.set_servers(&tree.endpoints);
        self.tree_services.open(&mut self.event_loop, &tree.endpoints)?;
        self.clients.open(&mut self.event_loop, &tree.endpoints, tree.program.required_endpoints())
    }

    /// Sends the readiness probes that are due.
    pub(super) fn send_probes(&mut self, now: SteadyTime) {
        for probe in self.clients.discovery.take_due_probes(now) {
            self.clients.send(&mut self.event_loop, &self.endpoints, &probe);
        }
    }

    /// Searches for motions whose servers have navigator clients, and gives each the role
    /// `NavigatorClient`.
    pub(super) fn find_navigator_clients(&mut self, now: SteadyTime, dispatcher: &mut Dispatcher) {
        for action in self.navigator_clients.search_graph(self.event_loop.node(), &self.endpoints) {
            self.navigator_clients.apply_roles(Arc::make_mut(&mut self.endpoints));
            // The guard reads a goal's role from the journal, so live goals are written again.
            let mission = dispatcher.current().map(|(_, mission)| &*mission);
            let goals = mission
                .into_iter()
                .flat_map(|mission| mission.robot().goals.list_unfinished_goals());
            let commands: Vec<_> = goals
                .filter(|&(goal_action, _, is_removed_from_journal)| {
                    goal_action == action && !is_removed_from_journal
                })
                .map(|(action, id, _)| Command::InsertIntoJournal { action, id })
                .collect();
            self.execute_commands(&commands);
            let name = &self.endpoints.action(action).name;
            tracing::info!(
                "the server of {name} has a navigator client: its child goals are attributed to this node"
            );
            dispatcher.handle(now, Event::NavigatorClientFound(action), self);
        }
    }

    pub(super) fn ros_time(&self) -> Stamp {
        match self.settings.use_sim_time {
            true => self.clock,
            false => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        }
    }

    /// Runs the periodic tasks that are due, and returns when the next one is due.
    pub(super) fn run_periodic_tasks(
        &mut self,
        now: SteadyTime,
        dispatcher: &mut Dispatcher,
        lifecycle_state: LifecycleState,
    ) -> SteadyTime {
        let heartbeat = self.guard.send_heartbeat(now, dispatcher.is_stop_pending());
        if let Some(Recording { recorder, map: Some(map), .. }) = &mut self.recording {
            map.poll(now, self.event_loop.node(), recorder);
        }
        let feedback = self.mission_server.publish_due_feedback(now, self.ros_time(), dispatcher);
        let report =
            self.telemetry.publish_due_report(now, self.ros_time(), dispatcher, lifecycle_state);
        if let Some(recording) = &mut self.recording {
            recording.report_status(now, &self.telemetry.state_name, dispatcher, &self.settings);
        }
        let bond = self.lifecycle.update_bond(now, self.ros_time(), lifecycle_state);
        heartbeat.min(feedback).min(report).min(bond)
    }

    fn execute_commands(&mut self, commands: &[Command]) {
        let mut unjournaled_id = None;
        for command in commands {
            match *command {
                Command::InsertIntoJournal { action, id } => {
                    self.ended_goals.retain(|ended| *ended != id);
                    if let Err(error) = self.journal.insert(id, self.endpoints.action(action)) {
                        tracing::error!("{error:#}");
                        unjournaled_id = Some(id);
                    }
                }
                // The guard could not cancel a goal that is not in the journal.
                Command::SendGoal { id, .. } if unjournaled_id == Some(id) => {
                    self.event_loop.push_event(Event::GoalReply { id, accepted: None });
                }
                Command::ZeroVelocity => self.velocity.publish_zero(self.event_loop.now()),
                Command::RemoveFromJournal { id } => self.ended_goals.push(id),
                Command::Python(ref command) => self.python.send(*command.clone()),
                Command::Log(..) => {}
                _ => self.clients.send(&mut self.event_loop, &self.endpoints, command),
            }
        }
        self.python.flush();
        // Logging comes last, so that it delays no request.
        for command in commands {
            if let Command::Log(level, line) = command {
                logging::log(*level, line);
            }
        }
    }

    /// Removes the ended goals from the journal. A stale entry is harmless, so no request waits for
    /// this.
    pub(super) fn flush_journal(&mut self) {
        self.ended_goals.drain(..).for_each(|id| self.journal.remove(id));
    }
}

impl Driver for RosDriver {
    fn begin_mission(&mut self, now: SteadyTime, request: &MissionRequest, mission: &Mission) {
        self.clients.discovery.start_probes(request.program.required_endpoints());
        self.send_probes(now);
        if let Some(Recording { recorder, map, .. }) = &mut self.recording {
            recorder.begin_mission(now, request, mission);
            map.iter_mut().for_each(|map| map.request_map(now));
        }
    }

    fn handle_step(
        &mut self,
        now: SteadyTime,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    ) {
        self.execute_commands(commands);
        let activity: Vec<_> = mission.drain_activity().collect();
        self.telemetry.publish_status_changes(self.ros_time(), mission.tree(), &activity);
        if let Some(Recording { recorder, .. }) = &mut self.recording {
            recorder.record_step(now, event, commands, &activity, mission);
        }
    }

    fn finish_mission(&mut self, summary: &Summary) {
        self.clients.discovery.stop_probes();
        self.last_exit_code = summary.exit_code();
        self.telemetry.record_summary(summary);
        logging::reset_rate_limit();
        summary.format_details().iter().for_each(|line| tracing::info!("{line}"));
        let level = match self.last_exit_code {
            0 => Level::Info,
            1 if summary.result == MissionResult::Preempted => Level::Info,
            1 if matches!(summary.result, MissionResult::Cancelled(_)) => Level::Warn,
            1..=3 => Level::Error,
            _ => Level::Warn,
        };
        logging::reset_rate_limit();
        logging::log(level, &summary.format_result());
    }

    fn send_goal_result(&mut self, id: GoalId, result: GoalResult) {
        self.mission_server.finish(id, &result);
    }

    fn report_rejection(&mut self, reason: &str) {
        self.recording.iter().for_each(|it| it.report_rejection(format!("A goal: {reason}")));
    }
}

impl ControlDriver for RosDriver {
    type Caller = Caller;

    fn start_load(&mut self, id: LoadId, request: LoadRequest) {
        self.tree_loader.start_task(LoaderTask::Load(id, request));
    }

    fn execute(&mut self, command: SchedulerCommand) {
        let queue = self.mission_queue.as_ref().expect("only a serving node has missions to queue");
        match command {
            SchedulerCommand::Check(submission) => {
                self.tree_loader.start_task(LoaderTask::CheckSubmission(submission))
            }
            SchedulerCommand::Load(definition) => {
                self.tree_loader.start_task(LoaderTask::LoadMission(definition))
            }
            SchedulerCommand::Commit(transaction) => queue.start_commit(transaction),
            SchedulerCommand::Python(command) => {
                self.python.send(command);
                self.python.flush();
            }
            SchedulerCommand::Publish(status) => {
                queue.publish_status(&status);
                self.recording.iter().for_each(|it| it.report_mission_status(&status));
                self.mission_server.report_status(&status);
            }
        }
    }

    fn prepare_mission(
        &mut self,
        tree: &LoadedTree,
        request: &mut MissionRequest,
        dispatcher: &mut Dispatcher,
    ) -> Result<(), RequestError> {
        self.connect(tree)
            .map_err(|error| RequestError::CannotOpenEndpoints(format!("{error:#}")))?;
        (request.endpoints, request.seed) = (self.endpoints.clone(), Uuid::new_v4().as_u128());
        let (now, required_endpoints) = (self.event_loop.now(), tree.program.required_endpoints());
        // The guard gets the declared roles. It reads a detected role from each goal's journal
        // entry.
        if self.guard.update_endpoints(&tree.endpoints, &tree.program) {
            dispatcher.handle(now, Event::GuardUnavailable, self);
        }
        // `begin_mission` probes these servers, and each response makes one ready again.
        for &server in
            required_endpoints.iter().filter(|server| matches!(server, Server::Action(_)))
        {
            dispatcher.expire_readiness(now, server);
        }
        Ok(())
    }

    fn send_reply(&mut self, caller: Caller, result: Result<Reply, RequestError>) {
        if let (Some(recording), Err(error)) = (&self.recording, &result)
            && !error.is_preemption()
        {
            recording.report_rejection(format!("A service call: {error}"));
        }
        caller.send_reply(result);
    }

    fn publish_transition(&mut self, transition: Transition) {
        self.lifecycle.publish_transition(transition, self.ros_time());
    }

    fn log(&mut self, level: Level, line: &str) {
        logging::log(level, line);
    }

    fn now(&self) -> SteadyTime {
        self.event_loop.now()
    }

    fn unix_time(&self) -> f64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
    }
}
