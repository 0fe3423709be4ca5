//! One run of a tree on a robot: the core's only interface to drivers.

mod clock;
mod destination;
mod outputs;
mod persistence;
mod readiness;
mod report_log;
mod schedule;
mod snapshot;
mod summary;

use std::sync::Arc;
use std::time::Duration;

pub use crate::engine::RestoreError;
use crate::engine::{Activity, NodeId, RunEvent, Status, Tree};
use crate::failure::{Failure, Reason};
use crate::literal::format_duration;
use crate::navigator_keys;
use crate::protocol::{Command, CommandQueue, EndpointTable, Event, Level, NewGoal};
use crate::robot::{Frames, Robot};
use crate::settings::Settings;
use crate::time::{ClockStep, SteadyTime, TreeTime};
use clock::Clock;
use readiness::Readiness;
use report_log::ReportLog;
use schedule::Schedule;
pub use snapshot::MissionSnapshot;
pub use summary::{FailureDescription, MissionResult, NodeStatistics, Summary, TickStatistics};

/// Joins the engine and the goal supervisor.
///
/// A driver calls [`step`](Self::step) for each event and at [`next_wake`](Self::next_wake), and
/// carries out its commands. The run is over once there is a [`summary`](Self::summary).
pub struct Mission {
    tree: Tree,
    robot: Robot,
    clock: Clock,
    schedule: Schedule,
    report_log: ReportLog,
    /// Whether the root returned SKIPPED, with no fatal failure.
    is_root_skipped: bool,
    phase: Phase,
    goal: Option<NewGoal>,
    /// The mission's duration when it received `goal`.
    goal_start_time: Duration,
    /// When the robot's progress was last recorded.
    last_progress_time: TreeTime,
    is_stepped: bool,
    /// The state of a tree that is not ticking: a restored one before its first tick, or a suspended
    /// one.
    fixed_snapshot: Option<Box<MissionSnapshot>>,
    /// After [`Event::Preempt`], until when goals and calls that are not repeatable may finish.
    preemption_deadline: Option<SteadyTime>,
    /// Whether a preemption has ended the tree without halting it.
    is_suspended: bool,
    out: CommandQueue,
}

/// The state of a mission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissionState {
    /// It waits for the endpoints and sensors that its tree requires.
    Starting,
    /// It ticks the tree.
    Running,
    /// It is paused, and the stop is not yet confirmed.
    Pausing,
    /// It is paused, and the stop is confirmed.
    Paused,
    /// The tree has ended, and the stop is not yet confirmed.
    Stopping,
    /// It has ended, and has a summary.
    Finished,
}

impl MissionState {
    /// Returns the name in recordings, in `/diagnostics` and on the page.
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Pausing => "pausing",
            Self::Paused => "paused",
            Self::Stopping => "stopping",
            Self::Finished => "finished",
        }
    }
}

enum Phase {
    Starting(Readiness),
    Running,
    /// The tree has ended, but its goals may still be live.
    Stopping(MissionResult),
    Finished(Summary),
}

impl Mission {
    /// Creates a mission that starts once all that its tree requires is ready. `seed` determines
    /// its goal ids.
    pub fn new(
        tree: Tree,
        settings: Arc<Settings>,
        endpoints: Arc<EndpointTable>,
        seed: u128,
    ) -> Self {
        Self {
            clock: Clock::new(&settings),
            schedule: Schedule::new(&settings),
            report_log: ReportLog::default(),
            is_root_skipped: false,
            phase: Phase::Starting(Readiness::new(&tree, &settings, &endpoints)),
            goal: None,
            goal_start_time: Duration::ZERO,
            last_progress_time: TreeTime::ZERO,
            is_stepped: false,
            fixed_snapshot: None,
            preemption_deadline: None,
            is_suspended: false,
            out: CommandQueue::default(),
            robot: Robot::new(settings, endpoints, seed),
            tree,
        }
    }

    /// Creates a mission that can be recorded: it logs its nodes' activity, and does not start
    /// before [`Event::StateReplayed`].
    pub fn with_activity_log(
        tree: Tree,
        settings: Arc<Settings>,
        endpoints: Arc<EndpointTable>,
        seed: u128,
    ) -> Self {
        let mut mission = Self::new(tree, settings, endpoints, seed);
        mission.tree.enable_run_log();
        if let Phase::Starting(readiness) = &mut mission.phase {
            readiness.awaits_state_replay = true;
        }
        mission
    }

    /// Handles `event` or, with none, does all that is due. Appends the commands for the driver.
    #[inline]
    pub fn step(&mut self, now: SteadyTime, event: Option<Event>, commands: &mut Vec<Command>) {
        if !std::mem::replace(&mut self.is_stepped, true)
            && let Some(code) = self.tree.python_code()
        {
            self.robot.python.open(code.clone(), self.tree.places());
        }
        // A driver need not take the previous step's run events.
        self.tree.take_run_events(false);
        match event {
            Some(event) => self.handle(now, event),
            None => self.advance(now),
        }
        commands.extend(std::iter::from_fn(|| self.out.pop()));
    }

    /// Handles an event, and acts on it at once.
    fn handle(&mut self, now: SteadyTime, event: Event) {
        if !event.is_within(&self.robot.endpoints) {
            return;
        }
        self.set_time(now);
        let ends_the_mission =
            matches!(event, Event::Signal(_) | Event::Stalled(_) | Event::Cancel(_));
        // A deadline that passed before this event is handled first. A suspension must restart the
        // servers' timeouts before that.
        let is_overdue = matches!(self.phase, Phase::Running)
            && !(ends_the_mission || matches!(event, Event::Suspended(_)) || self.clock.is_paused)
            && self.clock.now() >= self.tree.next_deadline();
        if is_overdue {
            self.tick();
        }
        self.robot.goals.handle(now, &event);
        self.robot.servers.handle(&event);
        if is_overdue && matches!(self.phase, Phase::Stopping(MissionResult::Succeeded)) {
            // Another client's cancel counts if it came before ours could be sent.
            self.robot.goals.settle(now, &mut self.out);
            if let failure @ Some(_) = self.robot.goals.taken_over().cloned() {
                self.phase = Phase::Stopping(MissionResult::Failed { failure, node: None });
            }
        }
        if let Phase::Starting(readiness) = &mut self.phase {
            readiness.handle(&event);
        }
        match event {
            Event::Response { id, response } => self.robot.calls.on_response(id, response),
            Event::Python(event) => self.robot.python.handle(*event),
            Event::Transform(transform) => self.robot.frames.update(transform),
            Event::Clock(stamp) => {
                if let ClockStep::JumpBack(_) = self.clock.on_message(stamp, &mut self.out) {
                    self.robot.frames.clear();
                }
            }
            Event::Odometry(odometry) => {
                self.robot.twist = odometry.twist;
                self.robot.odometry.update(&odometry);
            }
            Event::TreeServiceCall(service) => {
                self.out.log(Level::Info, format!("the tree's service `{service}` was called"));
                self.robot.pause_controllers.handle_call(&service);
            }
            Event::Message { .. } | Event::TopicStatus { .. } => {
                self.robot.topics.handle(event, &self.robot.endpoints);
            }
            Event::NewGoal(goal) => {
                if self.goal.replace(goal).is_some() {
                    (self.goal_start_time, self.robot.recovery_count) = (self.duration(), 0);
                    navigator_keys::reset_recoveries(&mut self.tree);
                }
                self.write_goal_to_blackboard();
            }
            Event::Pause => self.set_paused(true),
            // A preempted mission sends nothing more.
            Event::Resume | Event::Stored { .. } if self.preemption_deadline.is_some() => {}
            Event::Resume => self.set_paused(false),
            Event::Stored { revision } => self.robot.on_stored(revision),
            Event::Preempt => self.start_preemption(now),
            Event::Signal(_) if self.preemption_deadline.is_some() => {
                self.preemption_deadline = Some(now);
            }
            Event::Cancel(reason) => self.end(MissionResult::Cancelled(reason)),
            Event::Signal(number) => self.end(MissionResult::Signal(number)),
            Event::Suspended(_) => self.robot.calls.restart_timeouts(now),
            Event::Stalled(duration) => {
                self.robot.calls.restart_timeouts(now);
                if self.robot.goals.has_live_goals() && matches!(self.phase, Phase::Running) {
                    let message = format!(
                        "the executor stood still for {}, so the guard cancels its goals",
                        format_duration(duration)
                    );
                    self.take_over(Failure::new(Reason::CancelledElsewhere, message));
                }
            }
            _ => {}
        }
        self.advance(now);
    }

    /// Does all that is due.
    fn advance(&mut self, now: SteadyTime) {
        self.set_time(now);
        self.robot.goals.settle(now, &mut self.out);
        self.start_when_ready(now);
        let mut is_stepped = false;
        loop {
            let has_acted = self.run_tree() || is_stepped && self.finish_preemption(now);
            if is_stepped && !has_acted {
                break;
            }
            self.robot.goals.step(now, &mut self.out);
            self.robot.calls.step(now, &mut self.out);
            self.robot.topics.step(&mut self.out);
            self.robot.python.step(&mut self.out);
            is_stepped = true;
        }
        if let Phase::Stopping(ending) = &self.phase
            && self.robot.goals.is_done()
        {
            let summary = Summary {
                result: ending.clone(),
                is_root_skipped: self.is_root_skipped,
                unconfirmed_stop: self.robot.goals.unconfirmed_stop().map(String::from),
                duration: self.schedule.duration(),
                ticks: self.schedule.statistics(),
                nodes: self.report_log.take_statistics(),
            };
            self.phase = Phase::Finished(summary);
        }
    }

    /// Returns when to call [`step`](Self::step) if no event comes first.
    pub fn next_wake(&self) -> SteadyTime {
        let phase_wake = match &self.phase {
            Phase::Starting(readiness) => readiness.next_wake(),
            Phase::Running if self.preemption_deadline.is_some() => self.next_preemption_wake(),
            Phase::Running => {
                self.clock.steady_time_of(self.schedule.next_tick().min(self.tree.next_deadline()))
            }
            Phase::Stopping(_) | Phase::Finished(_) => SteadyTime::NEVER,
        };
        phase_wake.min(self.robot.goals.next_wake()).min(self.robot.calls.next_wake())
    }

    /// Returns whether it waits for TF or odometry. Otherwise they may be delivered a tick late.
    pub fn is_awaiting_sensors(&self) -> bool {
        matches!(self.phase, Phase::Starting(_))
            || self.robot.goals.is_awaiting_sensors()
            || self.robot.frames.is_awaited
    }

    /// Returns the summary, once the mission has ended.
    pub fn summary(&self) -> Option<&Summary> {
        match &self.phase {
            Phase::Finished(summary) => Some(summary),
            _ => None,
        }
    }

    /// Returns the mission's state.
    pub fn state(&self) -> MissionState {
        match self.phase {
            Phase::Stopping(_) => MissionState::Stopping,
            Phase::Finished(_) => MissionState::Finished,
            _ if self.clock.is_paused && self.robot.goals.is_at_rest() => MissionState::Paused,
            _ if self.clock.is_paused => MissionState::Pausing,
            Phase::Starting(_) => MissionState::Starting,
            Phase::Running => MissionState::Running,
        }
    }

    /// Returns the time on the tree's clock.
    pub fn now(&self) -> TreeTime {
        self.clock.now()
    }

    /// Returns how long the mission has run, without its pauses.
    pub fn duration(&self) -> Duration {
        match self.phase {
            Phase::Running => self.clock.now() - self.schedule.started(),
            _ => self.schedule.duration(),
        }
    }

    /// Returns how long the mission has run since it received its latest goal.
    pub fn goal_duration(&self) -> Duration {
        self.duration().saturating_sub(self.goal_start_time)
    }

    /// Returns the statistics of the ticks so far.
    pub fn tick_statistics(&self) -> TickStatistics {
        self.schedule.statistics()
    }

    /// Returns the mission's latest goal, which is in the global frame once the mission has
    /// started.
    pub fn goal(&self) -> Option<&NewGoal> {
        self.goal.as_ref()
    }

    /// Returns the main tree's keys that its nodes have written, as JSON for a client. Keys that
    /// start with `_`, bt_navigator's keys, paths and other large values are omitted.
    pub fn outputs(&self) -> serde_json::Map<String, serde_json::Value> {
        outputs::collect_outputs(&self.tree)
    }

    /// Returns the tree.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Removes and returns the nodes' activity since the last call, if the tree logs it.
    pub fn drain_activity(&mut self) -> impl Iterator<Item = (NodeId, Activity)> {
        self.tree.drain_activity()
    }

    /// Removes and returns the run events of the last step. See [`Tree::take_run_events`].
    pub(crate) fn take_run_events(&mut self, captures_keys: bool) -> Vec<RunEvent> {
        self.tree.take_run_events(captures_keys)
    }

    /// Returns the mission's goals and its knowledge of the robot.
    pub fn robot(&self) -> &Robot {
        &self.robot
    }

    /// Returns the mission's TF.
    pub fn frames(&mut self) -> &mut Frames {
        &mut self.robot.frames
    }

    fn set_time(&mut self, now: SteadyTime) {
        self.clock.on_steady(now);
        self.robot.set_sensor_time(self.clock.sensor_time());
    }

    fn write_goal_to_blackboard(&mut self) {
        if let Some(goal) = &mut self.goal {
            destination::set_goal(goal, &mut self.tree, &mut self.robot);
        }
    }

    fn set_paused(&mut self, is_paused: bool) {
        if self.clock.is_paused != is_paused {
            self.record_progress();
            self.clock.is_paused = is_paused;
            self.update_goal_suspension();
            let line = if is_paused { "paused: timeouts are paused" } else { "resumed" };
            self.out.log(Level::Info, line.into());
        }
    }

    /// Suspends the base's goals during a pause, and while a condition has no reading. A Parallel,
    /// a WhileDoElse or a PipelineSequence does not halt a motion beside a RUNNING condition.
    fn update_goal_suspension(&mut self) {
        let Robot { goals, topics, .. } = &mut self.robot;
        goals.set_paused(self.clock.is_paused || topics.is_blocking_motion());
    }

    fn record_progress(&mut self) {
        let Robot { goals, frames, .. } = &mut self.robot;
        let pose = goals.needs_pose().then(|| frames.robot_pose()).flatten();
        goals.record_progress(
            pose,
            self.clock.now() - std::mem::replace(&mut self.last_progress_time, self.clock.now()),
        );
    }

    fn start_when_ready(&mut self, now: SteadyTime) {
        let Phase::Starting(readiness) = &mut self.phase else { return };
        match readiness.check(now, &mut self.robot, &mut self.out) {
            Ok(false) => {}
            Ok(true) if self.fixed_snapshot.is_some() => {
                self.out.log(Level::Info, "ready: the mission continues".into());
                self.robot.start(self.clock.now());
                self.robot.start_time = self.schedule.started();
                (self.clock.is_held, self.phase) = (false, Phase::Running);
            }
            Ok(true) => {
                self.out.log(Level::Info, "ready: the mission starts".into());
                destination::transform_inputs(&mut self.tree, &mut self.robot);
                self.write_goal_to_blackboard();
                self.schedule.start(self.clock.now());
                self.robot.start(self.clock.now());
                self.phase = Phase::Running;
            }
            Err(missing) => self.end(MissionResult::NotStarted(missing)),
        }
    }

    /// Ends or ticks the tree if either is due, and returns whether it did.
    fn run_tree(&mut self) -> bool {
        let Robot { goals, calls, frames, topics, pause_controllers, durability, python, .. } =
            &mut self.robot;
        let is_running = matches!(self.phase, Phase::Running);
        if goals.unconfirmed_stop().is_some()
            && (is_running || matches!(self.phase, Phase::Starting(_)))
        {
            self.end(MissionResult::Failed { failure: None, node: None });
        } else if !is_running {
            return false;
        } else if let Some(failure) = goals.taken_over().cloned() {
            self.take_over(failure);
        } else if self.clock.is_paused {
            return false;
        } else {
            let is_tick_requested = goals.take_tick_request()
                | calls.take_tick_request()
                | frames.take_tick_request()
                | pause_controllers.take_tick_request()
                | durability.take_tick_request()
                | topics.take_tick_request();
            let now = self.clock.now();
            if !self.schedule.is_due(
                now,
                self.tree.next_deadline(),
                is_tick_requested,
                goals.take_feedback_tick_request(),
                python.take_tick_request(),
                self.tree.has_yielded(),
            ) {
                return false;
            }
            self.tick();
        }
        true
    }

    fn tick(&mut self) {
        self.robot.tick += 1;
        self.fixed_snapshot = None;
        let recovery_count = self.robot.recovery_count;
        let status = self.tree.tick(self.clock.now(), &mut self.robot);
        if self.robot.recovery_count > recovery_count {
            navigator_keys::add_recoveries(
                &mut self.tree,
                self.robot.recovery_count - recovery_count,
            );
        }
        self.record_progress();
        self.robot.hold_new_effects();
        // A change of reading is logged before the starts and halts that it causes.
        self.robot.topics.flush_reading_changes(&mut self.out);
        self.read_reports();
        self.update_goal_suspension();
        let Robot { topics, endpoints, .. } = &mut self.robot;
        if let failure @ Some(_) =
            topics.reject_undeclared(self.tree.required_endpoints(), endpoints)
        {
            return self.end(MissionResult::Failed { failure, node: None });
        }
        match status {
            Status::Running => {}
            Status::Success => self.end(MissionResult::Succeeded),
            _ => {
                self.is_root_skipped =
                    status == Status::Skipped && self.report_log.last_reason().is_none();
                self.end(self.report_log.create_failure_result(&self.tree));
            }
        }
    }

    fn read_reports(&mut self) {
        for (node, report) in self.tree.drain_reports().collect::<Vec<_>>() {
            self.report_log.record_report(
                self.clock.now(),
                &self.tree,
                node,
                report,
                &mut self.out,
            );
        }
    }

    /// Ends the mission after a take-over. The tree gets no tick in which to try an alternative.
    fn take_over(&mut self, failure: Failure) {
        self.end(MissionResult::Failed { failure: Some(failure), node: None });
        // When it is halted, the leaf that owned the goal reports the same failure with its
        // location.
        if self.report_log.last_reason() == Some(Reason::CancelledElsewhere) {
            self.phase = Phase::Stopping(self.report_log.create_failure_result(&self.tree));
        }
    }

    /// Ends the tree. The first result is kept, so a second signal never shortens a stop. Only a
    /// preemption is overridden.
    fn end(&mut self, ending: MissionResult) {
        if let MissionResult::Signal(number) = ending {
            self.out
                .log(Level::Warn, format!("signal {number}: exiting once the robot has stopped"));
        }
        let must_halt = match self.phase {
            Phase::Starting(_) => false,
            Phase::Running => true,
            Phase::Stopping(MissionResult::Preempted) => self.is_suspended,
            Phase::Stopping(_) | Phase::Finished(_) => return,
        };
        if must_halt {
            self.schedule.stop(self.clock.now());
            self.report_log.record_ending(&ending);
            self.tree.halt(self.clock.now(), &mut self.robot);
            self.read_reports();
        }
        self.robot.python.close();
        (self.fixed_snapshot, self.phase) = (None, Phase::Stopping(ending));
    }
}
