//! `navtree_node`: runs missions on the ROS graph.

mod control_services;
mod database;
mod driver;
mod events;
mod execute_tree;
mod lifecycle;
mod map;
mod mission_queue;
mod mission_server;
mod navigator_clients;
mod recording;
mod sensors;
mod telemetry;
mod tree_loader;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::select;
use uuid::Uuid;

use super::guard::{GuardHandle, Journal};
use super::{launcher, signals};
use crate::dispatch::control::{Control, Request};
use crate::dispatch::scheduler::SchedulerEvent;
use crate::dispatch::served_goals::ServedAction;
use crate::dispatch::{Dispatcher, Driver, MissionRequest};
use crate::protocol::{Event, GoalId};
use crate::ros::middleware::{
    Arguments, DuplicateDetector, EventLoop, GoalReply, NameLock, ResultReply, TopicNames, logging,
    parameters, publish_log,
};
use crate::settings::{LoadedSettings, NodeContext, Settings};
use crate::syntax::find_package_share;
use crate::time::SteadyTime;
use crate::{Options, OwnNodes, load_text};
use driver::RosDriver;
use events::{Caller, ExecutorEvent, RosRequest};
pub(super) use map::{MAP_TOPIC_VARIABLE, fetch_map};
use mission_queue::MissionQueue;
use mission_server::resolve_served_names;
use navigator_clients::NavigatorClients;
use recording::Recording;
use sensors::Sensors;
use tree_loader::{LoaderTask, TreeLoader};

const USAGE: &str = "\
Runs a behaviour tree on Nav2.

Usage: navtree_node --ros-args -p tree_file:=mission.xml [-p inputs.KEY:=VALUE]… [--params-file FILE]

config/navtree.yaml, in the package's share directory, lists every parameter.";

/// The maximum delay of a periodic task, so that it can share a wake-up that is already scheduled.
const PERIODIC_TASK_SLACK: Duration = Duration::from_millis(50);
/// The most events of a flood that are handled between two ticks: a few milliseconds' work. It is a
/// count and not a time, so that a starved thread still reads its whole backlog before it ticks.
const MAX_BATCH_SIZE: usize = 2000;

struct Executor {
    dispatcher: Dispatcher,
    driver: RosDriver,
    sensors: Sensors,
    control: Control<Caller>,
    /// `None` unless the node serves.
    duplicate_detector: Option<DuplicateDetector>,
}

pub(super) fn run(custom_nodes: OwnNodes) -> Result<u8> {
    if std::env::args_os().skip(1).any(|argument| argument == "--help" || argument == "-h") {
        println!("{USAGE}");
        return Ok(0);
    }
    let arguments = Arc::new(Arguments::parse("navtree")?);
    launcher::terminate_with_launcher();
    let background = signals::start_background_runtime()?;
    let signals = signals::install_handlers(&background)?;
    logging::set_logger_name(&arguments.full_node_name());
    let mut settings = read_settings(&arguments)?;
    let mut endpoints = settings.create_endpoint_table();
    arguments.resolve_all(&mut endpoints)?;
    settings.set_endpoint_names(&endpoints);
    let _name_lock =
        settings.serve.then(|| NameLock::acquire(&arguments.full_node_name())).transpose()?;
    let (journal, orphaned_goals) = Journal::open(&arguments.namespace, &mut endpoints)?;
    let tree_loader = TreeLoader::open(&settings, endpoints, arguments.clone(), custom_nodes)?;
    let tree = tree_loader.default_tree(false);
    // The guard starts first, so that both processes discover the graph concurrently.
    let (guard, guard_events) = GuardHandle::start(
        &background,
        &arguments,
        &settings,
        &tree.endpoints,
        &tree.program,
        &journal,
    )?;

    // A damaged database ends the process. By now the guard sees to an earlier process's goals.
    let database = settings.serve.then(|| mission_queue::open_database(&arguments)).transpose()?;

    let mut event_loop = EventLoop::with_main_node(&arguments.node_name, &arguments.namespace)?;
    let names = TopicNames::resolve(&arguments)?;
    publish_log(event_loop.node(), &names.rosout)?;
    let served_action = resolve_served_names(&arguments, &settings)?.into_iter().next();
    let mut duplicate_detector =
        served_action.map(|name| DuplicateDetector::start(&mut event_loop, &name)).transpose()?;
    let sensors = Sensors::open(&mut event_loop, &names, &settings)?;
    let parameters = settings.values();
    let recording = Recording::start(&settings, &tree_loader, &arguments, &background)?;
    let tree_loader = tree_loader.into_background(event_loop.create_sender())?;
    let input_loader = tree_loader.clone();
    let set_inputs = move |change| input_loader.start_task(LoaderTask::SetInputs(change));
    let events = select(signals.map(Event::Signal), guard_events);
    signals::forward_events(&background, events, event_loop.create_sender());
    let mut driver =
        RosDriver::new(event_loop, &arguments, settings, journal, guard, recording, tree_loader)?;
    driver.connect(&tree)?;
    if let Some(detector) = &mut duplicate_detector {
        detector.wait_for_other_servers(&mut driver.event_loop)?;
    }
    driver.mission_server.serve(&mut driver.event_loop, &arguments, &driver.settings)?;
    let (database, stored_queue) = database.unzip();
    let start_queue = |database| MissionQueue::start(&mut driver.event_loop, &arguments, database);
    driver.mission_queue = database.map(start_queue).transpose()?;
    parameters::serve(&mut driver.event_loop, &arguments, parameters, set_inputs)?;
    lifecycle::create_query_services(&mut driver.event_loop, &arguments)?;
    control_services::create_services(&mut driver.event_loop, &arguments)?;
    // The kernel's default timer slack would delay each deadline by 50 microseconds.
    _ = rustix::thread::set_current_timer_slack(Some(std::num::NonZeroU64::MIN));

    let (has_orphaned_goals, dispatcher) =
        (!orphaned_goals.is_empty(), Dispatcher::new(orphaned_goals));
    let control = Control::new(driver.settings.clone());
    let mut executor = Executor { dispatcher, driver, sensors, control, duplicate_detector };
    let Settings { serve, autostart, .. } = *executor.driver.settings;
    if autostart && !serve {
        let Executor { control, dispatcher, driver, .. } = &mut executor;
        control.start_single_mission(&tree, dispatcher, driver)?;
    } else if has_orphaned_goals {
        executor.cancel_orphaned_goals();
    }
    if let Some(queue) = stored_queue.flatten() {
        executor.control.restore_queue(queue, &mut executor.dispatcher, &mut executor.driver);
    }
    if autostart && serve {
        tracing::info!("waiting for missions");
    }
    Ok(executor.run_event_loop())
}

/// Reads the parameters, and resolves the topic names for the log, the journal and the guard.
fn read_settings(arguments: &Arguments) -> Result<Settings> {
    let node = NodeContext {
        name: &arguments.node_name,
        namespace: &arguments.namespace,
        find_package: &find_package_share,
    };
    let LoadedSettings { mut settings, messages, errors } =
        Settings::from_overrides(arguments.list_parameters()?, node);
    messages.iter().for_each(|(level, message)| logging::log(*level, message));
    arguments.report_errors(&errors)?;
    if !settings.odom_topic.is_empty() {
        settings.odom_topic = arguments.resolve(&settings.odom_topic)?.into();
    }
    if !matches!(&*settings.stop_topic, "" | "auto") {
        settings.stop_topic = arguments.resolve(&settings.stop_topic)?.into();
    }
    Ok(settings)
}

impl Executor {
    fn run_event_loop(&mut self) -> u8 {
        loop {
            let now = logging::defer_during(|| self.react());
            self.poll_graph(now);
            // Sensors are read last, so that they delay no reaction.
            self.read_sensors(now);
            self.control.update(&mut self.dispatcher, &mut self.driver);
            let lifecycle_state = self.control.lifecycle_state();
            let periodic_wake =
                self.driver.run_periodic_tasks(now, &mut self.dispatcher, lifecycle_state);
            self.driver.flush_journal();
            if let Some(code) =
                self.control.exit_code(now, &self.dispatcher, self.driver.last_exit_code)
            {
                self.driver.mission_server.abort_tree_goals();
                return code;
            }
            let wake = self.dispatcher.next_wake().min(self.sensors.next_wake(&self.dispatcher));
            let wake = wake.min(self.control.next_wake(now));
            let wake =
                if wake <= periodic_wake + PERIODIC_TASK_SLACK { wake } else { periodic_wake };
            self.driver.event_loop.wait(wake.min(self.driver.clients.discovery.next_wake()));
        }
    }

    /// Handles what has arrived and runs the tick that is due. Returns the time of that tick.
    fn react(&mut self) -> SteadyTime {
        self.handle_inputs();
        let now = self.check_stall();
        for command in self.driver.velocity.read(now) {
            self.handle(command);
        }
        self.dispatcher.advance(now, &mut self.driver);
        now
    }

    /// Handles the events of the last wait. A flood is left for the next call, but never between two
    /// requests, since a cancel must apply to each request that was sent before it.
    fn handle_inputs(&mut self) {
        let (mut requests, mut loads, mut mission_load) = (Vec::new(), Vec::new(), None);
        for event_count in 1.. {
            let Some(input) = self.driver.event_loop.take() else { break };
            match input {
                ExecutorEvent::Event(event) => self.handle(event),
                ExecutorEvent::Request(request) => requests.push(request),
                ExecutorEvent::Loaded(id, result) => loads.push((id, result)),
                ExecutorEvent::Scheduler(event @ SchedulerEvent::Loaded(_)) => {
                    mission_load = Some(event)
                }
                ExecutorEvent::Scheduler(event) => self.handle_scheduler_event(event),
                ExecutorEvent::ResultRequest(id, reply) => self.handle_result_request(id, reply),
                ExecutorEvent::LifecycleQuery(query, responder) => {
                    responder.respond(&query.create_response(self.control.lifecycle_state()))
                }
            }
            if requests.is_empty() && loads.is_empty() && event_count >= MAX_BATCH_SIZE {
                break;
            }
        }
        requests.sort_by_key(RosRequest::precedence);
        requests.into_iter().for_each(|request| self.handle_request(request));
        // Loads are handled last, because a request may cancel the mission that was loaded.
        for (id, result) in loads {
            self.check_stall();
            self.control.handle_loaded(id, result, &mut self.dispatcher, &mut self.driver);
        }
        mission_load.into_iter().for_each(|event| self.handle_scheduler_event(event));
    }

    fn handle_scheduler_event(&mut self, event: SchedulerEvent) {
        self.check_stall();
        self.control.handle_scheduler_event(event, &mut self.dispatcher, &mut self.driver);
    }

    fn read_sensors(&mut self, now: SteadyTime) {
        let Some(mut subscriptions) = self.sensors.start_read(now, &self.dispatcher) else {
            return;
        };
        let mut event_count = 0;
        let has_backlog = subscriptions.read().any(|events| {
            event_count += events.len();
            events.into_iter().for_each(|event| self.handle(event));
            event_count >= MAX_BATCH_SIZE
        });
        self.sensors.finish_read(subscriptions, has_backlog);
    }

    fn handle_request(&mut self, request: RosRequest) {
        self.check_stall();
        let request = match request {
            RosRequest::Plain(request) => Some(request),
            RosRequest::ActionGoal { action, id, goal, reply } => {
                self.accept_goal(action, id, reply).then_some(Request::Goal(goal))
            }
            RosRequest::TreeGoal { id, submission, reply } => {
                if self.accept_goal(ServedAction::ExecuteTree, id, reply) {
                    self.driver.mission_server.attach_mission(id, submission.id.clone());
                    self.handle_scheduler_event(SchedulerEvent::Submit(submission));
                }
                None
            }
            RosRequest::ActionCancel { action, request } => {
                for id in self.driver.mission_server.respond_to_cancel(action, request) {
                    match self.driver.mission_server.find_mission_id(id) {
                        Some(id) => self.handle_scheduler_event(SchedulerEvent::Cancel(id)),
                        None => self.handle_request(RosRequest::Plain(Request::CancelGoal(id))),
                    }
                }
                None
            }
        };
        if let Some(request) = request {
            self.control.handle_request(request, &mut self.dispatcher, &mut self.driver);
        }
    }

    /// Replies to the goal `id`, and returns whether it is accepted.
    fn accept_goal(&mut self, action: ServedAction, id: GoalId, reply: GoalReply) -> bool {
        if let Err(error) = self.control.check_accepting() {
            self.driver.report_rejection(&error.to_string());
        }
        // A rejection carries no reason, so only a node that accepts no goals at all rejects.
        let is_accepted =
            self.driver.mission_server.is_new_id(id) && self.control.check_accepting().is_ok();
        let accepted = is_accepted.then(|| self.driver.ros_time());
        reply.send(accepted);
        accepted.inspect(|stamp| self.driver.mission_server.accept(action, id, *stamp)).is_some()
    }

    /// Runs an empty mission that cancels a dead process's goals, without waiting for a requested
    /// mission.
    fn cancel_orphaned_goals(&mut self) {
        let program = load_text("<AlwaysSuccess/>", "clean-up", &Options::default());
        let (settings, seed) = (self.driver.settings.clone(), Uuid::new_v4().as_u128());
        let request = MissionRequest::new(
            None,
            None,
            program.expect("the built-in tree is valid").into(),
            settings,
            seed,
        );
        let mut request = request.expect("the built-in tree has no input");
        request.endpoints = self.driver.endpoints.clone();
        let now = self.check_stall();
        self.dispatcher.submit(now, request, &mut self.driver);
    }

    fn handle_result_request(&mut self, id: GoalId, reply: ResultReply) {
        if !self.duplicate_detector.as_ref().is_some_and(|detector| detector.is_ignored_probe(id)) {
            self.driver.mission_server.request_result(id, reply);
        }
    }

    /// Reports changes of the ROS graph: servers, navigator clients and duplicates of this node.
    fn poll_graph(&mut self, now: SteadyTime) {
        let RosDriver { clients, event_loop, .. } = &mut self.driver;
        for event in clients.discovery.poll_events(event_loop, now) {
            self.handle(event);
        }
        self.driver.send_probes(now);
        if self.driver.navigator_clients.poll_timer(now) {
            let now = self.check_stall();
            self.driver.find_navigator_clients(now, &mut self.dispatcher);
        }
        if let Some(detector) = &mut self.duplicate_detector
            && let Err(error) = detector.poll_duplicate()
        {
            tracing::error!("{error}");
            self.control.shut_down(&error.to_string(), &mut self.dispatcher, &mut self.driver);
        }
    }

    fn handle(&mut self, event: Event) {
        if self.driver.clients.discovery.handle_probe_response(&event) {
            return;
        }
        let now = self.check_stall();
        if NavigatorClients::is_search_due_before(&event) {
            self.driver.find_navigator_clients(now, &mut self.dispatcher);
        }
        self.driver.guard.handle(&event);
        if let Event::Clock(stamp) = event {
            self.driver.clock = stamp;
        }
        self.control.handle_event(now, event, &mut self.dispatcher, &mut self.driver);
    }

    /// Returns the steady time. Dispatches `Event::Stalled` first if the guard has intervened, or
    /// `Event::Suspended` if the heartbeat has timed out without an intervention.
    fn check_stall(&mut self) -> SteadyTime {
        let now = self.driver.event_loop.now();
        if let Some(event) = self.driver.guard.take_stall_event(now) {
            self.dispatcher.handle(now, event, &mut self.driver);
        }
        // A long batch of events must not look like a stall.
        self.driver.guard.send_heartbeat(now, self.dispatcher.is_stop_pending());
        now
    }
}
