//! The goal supervisor: the stop promises as one state machine.
//!
//! Leaves request goals, and may be halted at any moment. The supervisor lives outside the tree,
//! and tracks each goal until it ends and the robot until it is stationary.
//!
//! ```text
//!  request (requests.rs)    goal (tracked.rs)                       stop (stop.rs)
//!
//!  queued ── base is free ─► sent ─► running ─────────► ended ────► awaiting standstill
//!    ▲                        │        │                  ▲           │     │      │
//!    │                        └────────┴─► cancelling ────┤           ▼     │      ▼
//!    │                        halt, pause,      │         │     confirmed   │  taken over
//!    └───────── resume ─────  lost server       ▼         │                 ▼
//!                                      `cancel_timeout` ──┴───────────► unconfirmed
//! ```

mod backlog;
mod feedback;
mod foreign_goals;
mod guard;
mod ids;
mod inheritance;
mod liveness;
mod motion_sensors;
mod ordering;
mod pauses;
mod pose_window;
mod progress;
mod request_table;
mod requests;
mod saved_goal;
mod standstill;
mod start_gate;
mod stop;
mod tracked;
mod velocity_commands;
mod zero_burst;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use crate::failure::Failure;
use crate::protocol::{
    Action, Command, CommandQueue, EndpointTable, Event, GoalId, Level, MotionRole, Server,
    StatusEntry,
};
use crate::settings::Settings;
use crate::time::SteadyTime;
use backlog::Backlog;
use foreign_goals::ForeignGoals;
#[doc(hidden)]
pub use guard::Guard;
use ids::IdGenerator;
use liveness::Liveness;
use motion_sensors::MotionSensors;
use ordering::GoalOrdering;
use request_table::GoalRequests;
pub use request_table::{GoalFeedback, GoalHandle, Outcome};
pub use saved_goal::SavedGoal;
use standstill::StandstillMonitor;
pub(crate) use start_gate::StartGate;
use tracked::{Origin, TrackedGoal};
use velocity_commands::VelocityCommands;
use zero_burst::ZeroBurst;

/// The prefixes of the log lines that report a stop. The recorder matches on them.
pub(crate) const STOP_CONFIRMED: &str = "stop confirmed";
pub(crate) const STOP_NOT_CONFIRMED: &str = "stop not confirmed";

/// The navigator's last child goal may reach us this much later than the navigator's end.
const CHILD_GOAL_LAG: Duration = Duration::from_millis(200);

/// Tracks every goal of ours until it ends, and confirms each stop.
///
/// Leaves call [`request`](Self::request), [`poll`](Self::poll) and [`halt`](Self::halt). The
/// mission passes it each event and steps it, which no leaf can do.
#[derive(Debug)]
pub struct Supervisor {
    settings: Arc<Settings>,
    endpoints: Arc<EndpointTable>,
    ids: IdGenerator,
    goal_requests: GoalRequests,
    goals: Vec<TrackedGoal>,
    backlog: Backlog,
    foreign_goals: ForeignGoals,
    liveness: Liveness,
    /// Our latest goal that starts child goals.
    navigator: Option<ParentGoal>,
    /// Our navigator client's goal that has just ended. Its navigator goals may still be live.
    navigator_client: Option<ParentGoal>,
    /// The failure for the navigator's latest child goal, if that ended by a cancel.
    cancelled_child_goal: Option<Failure>,
    sensors: MotionSensors,
    velocity_commands: VelocityCommands,
    stop: Option<StandstillMonitor>,
    burst: ZeroBurst,
    is_tick_requested: bool,
    has_new_feedback: bool,
    taken_over: Option<Failure>,
    unconfirmed: Option<String>,
    /// After an unconfirmed stop, the monitor that starts when the last goal has ended.
    late_stop: Option<StandstillMonitor>,
    is_paused: bool,
    /// A paused simulator pauses the timeouts of a stop.
    follows_simulator: bool,
    /// The driver can send result requests. The guard's cannot.
    can_probe: bool,
    /// When a motion that waits for a fresh sensor fails.
    sensor_deadline: SteadyTime,
}

/// A goal of ours under which new goals count as its children.
#[derive(Clone, Copy, Debug)]
struct ParentGoal {
    role: MotionRole,
    ordering: GoalOrdering,
    /// Goals that appear later are not its children. It is `NEVER` while the goal is live.
    deadline: SteadyTime,
}

impl Supervisor {
    /// Creates a supervisor with no goals. `seed` must differ between runs on a real graph.
    pub(crate) fn new(settings: Arc<Settings>, endpoints: Arc<EndpointTable>, seed: u128) -> Self {
        Self {
            ids: IdGenerator::new(seed),
            goal_requests: GoalRequests::default(),
            goals: Vec::new(),
            backlog: Backlog::default(),
            foreign_goals: ForeignGoals::default(),
            liveness: Liveness::new(&endpoints),
            navigator: None,
            navigator_client: None,
            cancelled_child_goal: None,
            sensors: MotionSensors::new(&settings),
            velocity_commands: VelocityCommands::default(),
            stop: None,
            burst: ZeroBurst::default(),
            is_tick_requested: false,
            has_new_feedback: false,
            taken_over: None,
            unconfirmed: None,
            late_stop: None,
            is_paused: false,
            follows_simulator: true,
            can_probe: true,
            sensor_deadline: SteadyTime::NEVER,
            settings,
            endpoints,
        }
    }

    /// Handles the events of servers, sensors and velocity topics, and ignores the others.
    pub(crate) fn handle(&mut self, now: SteadyTime, event: &Event) {
        self.sensors.set_time(now);
        match event {
            Event::GoalReply { id, accepted } => {
                self.on_reply(now, *id, |goal| goal.on_goal_reply(now, *accepted));
            }
            Event::GoalUnsent { id, cause } => {
                self.find_goal(*id).into_iter().for_each(|goal| goal.on_unsent(now, cause));
            }
            Event::NavigatorClientFound(action) => self.on_navigator_client_found(*action),
            Event::CancelReply { id, reply } => {
                self.on_reply(now, *id, |goal| goal.on_cancel_reply(now, *reply));
            }
            Event::GoalResult { action, id, call, result } => {
                if self.liveness.record_reply(now, *action) {
                    self.request_results_again(now, *action);
                }
                if let Some(goal) = self.find_goal(*id) {
                    goal.on_result(now, *call, result);
                }
            }
            Event::Feedback { action, id, fields, path } => {
                let feedback = GoalFeedback { fields: fields.clone(), path: path.clone() };
                self.on_feedback(*action, *id, feedback);
            }
            Event::Status { action, goals } => self.on_status(now, *action, goals),
            Event::ServerReady(Server::Action(action)) => {
                for goal in self.goals.iter_mut().filter(|goal| goal.action == *action) {
                    goal.on_server_ready(now);
                }
            }
            Event::Inherited { action, id } => self.inherit(now, *action, *id),
            Event::Clock(stamp) => {
                self.foreign_goals.on_clock(*stamp);
                self.on_sensor_event(now, event);
            }
            Event::Odometry(_) | Event::Transform(_) => self.on_sensor_event(now, event),
            Event::VelocityCommand { sender, twist } => {
                self.on_velocity_command(now, *sender, *twist)
            }
            Event::Signal(_) => self.stop_following_simulator(),
            // Replies may be waiting unread, so our own stall counts against no server.
            Event::Stalled(_) | Event::Suspended(_) => {
                self.goals.iter_mut().for_each(|goal| goal.restart_timeouts(now));
                self.stop.iter_mut().for_each(|stop| stop.restart(now, &self.sensors));
                self.liveness.restart_timeouts();
                self.sensor_deadline = SteadyTime::NEVER;
            }
            _ => {}
        }
    }

    /// Settles the goals that have ended, so that a tick can see their outcomes.
    pub(crate) fn settle(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        self.sensors.set_time(now);
        self.advance_backlog(now, out);
        if self.goals.is_empty() && self.navigator.is_none() {
            return;
        }
        self.adopt_child_goals(now, out);
        let mut index = 0;
        while let Some(goal) = self.goals.get(index) {
            if goal.is_settled(now, &self.settings) {
                let goal = self.goals.remove(index);
                self.remove_ended_goal(now, goal, out);
            } else {
                self.check_live_goal(now, index);
                index += 1;
            }
        }
    }

    /// Sends whatever is due: cancels first, then the next goal if the base is free.
    pub(crate) fn step(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        self.settle(now, out);
        self.convert_waits_to_timers();
        let is_simulator_paused = self.follows_simulator && self.sensors.is_simulator_paused();
        for index in 0..self.goals.len() {
            let should_keep = self.should_keep(now, &self.goals[index]);
            let goal = &mut self.goals[index];
            if !should_keep {
                goal.cancel(now, out);
            }
            if goal.repeat_requests(now, &mut self.ids, out) {
                self.liveness.expect_reply(now, goal.action);
            }
            if self.can_probe {
                self.liveness.probe(now, goal, &mut self.ids, out);
            }
            // A server on simulated time cannot end a goal while the simulator is paused.
            if is_simulator_paused && !self.liveness.is_unresponsive(now, goal.action) {
                goal.postpone_accepted_cancel(now);
            }
            match goal.check_overdue(now, &self.settings, out) {
                Some(cause) if goal.role == MotionRole::NonMotion => out.log(Level::Error, cause),
                Some(cause) => self.fail_to_stop(now, cause, out),
                None => {}
            }
        }
        self.monitor_controller(now, out);
        self.monitor_stop(now, out);
        self.send_zero_velocity(now, out);
        self.send_due_goals(now, out);
    }

    /// Returns when [`step`](Self::step) next has something to do.
    pub(crate) fn next_wake(&self) -> SteadyTime {
        let goals = self.goals.iter().map(|goal| {
            let probe = self.can_probe.then(|| self.liveness.next_wake(goal, &self.settings));
            goal.next_wake(&self.settings).min(probe.unwrap_or(SteadyTime::NEVER))
        });
        let controller_death = self.next_controller_death().map(|(time, _)| time);
        let own = self.stop_deadline().min(self.sensor_deadline).min(self.burst.next_wake());
        goals.chain(controller_death).fold(own, SteadyTime::min)
    }

    /// Returns whether a goal has ended since the last call, which requests a tick.
    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }

    /// Returns whether any goal may be live, in which case the guard has something to cancel.
    pub(crate) fn has_live_goals(&self) -> bool {
        self.goals.iter().any(TrackedGoal::may_be_live)
    }

    /// Returns the failure, once another client has cancelled or displaced a goal of ours.
    pub(crate) fn taken_over(&self) -> Option<&Failure> {
        self.taken_over.as_ref()
    }

    /// Returns the failure for a child goal that ended by a cancel. Nav2's navigator reports
    /// success when another client cancels its child goal, and this distinguishes that from other
    /// false arrivals.
    pub fn cancelled_child_goal(&self) -> Option<&Failure> {
        self.cancelled_child_goal.as_ref()
    }

    /// Returns the cause, once a stop could not be confirmed. No goal is sent from then on.
    pub(crate) fn unconfirmed_stop(&self) -> Option<&str> {
        self.unconfirmed.as_deref()
    }

    /// Returns whether nothing is left to wait for: each goal has ended or is overdue, and the stop
    /// has its result.
    pub(crate) fn is_done(&self) -> bool {
        self.goals.iter().all(TrackedGoal::is_abandoned)
            && (self.stop.is_none() || self.unconfirmed.is_some())
            && self.burst.next_wake() == SteadyTime::NEVER
    }

    /// Returns whether the base has no goal of ours, and its last stop is confirmed.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.stop.is_none()
            && self.unconfirmed.is_none()
            && self
                .goals
                .iter()
                .all(|goal| goal.role == MotionRole::NonMotion || !goal.may_be_live())
    }

    /// Returns whether odometry and TF are needed without delay, for a stop or for a queued motion.
    pub(crate) fn is_awaiting_sensors(&self) -> bool {
        self.stop.is_some()
            || self.unconfirmed.is_some()
            || self.sensor_deadline != SteadyTime::NEVER
    }

    /// Returns whether, after an unconfirmed stop, the goals have ended and the robot is
    /// stationary.
    pub(crate) fn is_late_stop_confirmed(&self) -> bool {
        self.late_stop.as_ref().is_some_and(StandstillMonitor::is_stationary)
    }

    /// Returns the base's goals that have not been seen to end, each with whether it has been
    /// removed from the journal.
    pub(crate) fn list_unfinished_goals(&self) -> impl Iterator<Item = (Action, GoalId, bool)> {
        let goals = self.goals.iter().filter(|goal| goal.role != MotionRole::NonMotion);
        let queued = self.backlog.queued.iter().map(|&(action, id)| (action, id, false));
        goals.map(|goal| (goal.action, goal.id, goal.is_removed_from_journal())).chain(queued)
    }

    fn should_keep(&self, now: SteadyTime, goal: &TrackedGoal) -> bool {
        // A navigator that hangs or ignores its cancel leaves the robot driving on its child goal.
        let keeps_child = |parent: &TrackedGoal| {
            // A status list may show the child goal before anything acknowledges its parent.
            let may_run =
                parent.has_run() || parent.is_awaited && goal.ordering.is_after(parent.ordering);
            parent.role.can_start(goal.role) && may_run && !parent.is_ignoring_cancel(now)
        };
        goal.is_awaited
            || goal.origin == Origin::Adopted && self.goals.iter().any(keeps_child)
            || self.is_handing_over(now, goal)
    }

    fn find_goal(&mut self, id: GoalId) -> Option<&mut TrackedGoal> {
        self.goals.iter_mut().find(|goal| goal.id == id)
    }

    fn track(
        &mut self,
        now: SteadyTime,
        action: Action,
        id: GoalId,
        origin: Origin,
        ordering: GoalOrdering,
    ) -> &mut TrackedGoal {
        let role = self.role(action);
        self.cancelled_child_goal.take_if(|_| role != MotionRole::NonMotion);
        if self.goals.iter().all(|goal| goal.action != action) {
            self.liveness.reset_silence(action);
        }
        self.goals.push_mut(TrackedGoal::new(
            now,
            action,
            self.endpoints.action(action),
            id,
            origin,
            ordering,
        ))
    }

    fn role(&self, action: Action) -> MotionRole {
        self.endpoints.action(action).role
    }

    fn has_live_motion(&self) -> bool {
        self.goals.iter().any(|goal| goal.role.is_motion() && goal.may_be_live())
    }

    fn on_reply(&mut self, now: SteadyTime, id: GoalId, apply: impl FnOnce(&mut TrackedGoal)) {
        if let Some(goal) = self.find_goal(id) {
            apply(goal);
            let action = goal.action;
            self.liveness.record_reply(now, action);
        }
    }

    fn on_status(&mut self, now: SteadyTime, action: Action, entries: &[StatusEntry]) {
        self.settle_backlog(now, action, entries);
        let (role, ids, goals) = (self.role(action), &self.ids, &self.goals);
        // A status list may still show a goal of ours whose result we already have.
        let is_ours = |id| ids.is_own_id(id) || goals.iter().any(|goal| goal.id == id);
        self.foreign_goals.update(action, role, entries, is_ours);
        for goal in self.goals.iter_mut().filter(|goal| goal.action == action) {
            let entry = entries.iter().rfind(|entry| entry.id == goal.id);
            goal.on_status(now, entry);
            goal.record_competitor(self.foreign_goals.has_competitor(goal));
        }
    }

    /// Navigator goals that appear under a goal of `action` are its child goals from now on.
    fn on_navigator_client_found(&mut self, action: Action) {
        if self.role(action) != MotionRole::Navigator || action.is_nav2() {
            return;
        }
        Arc::make_mut(&mut self.endpoints).set_role(action, MotionRole::NavigatorClient);
        for goal in self.goals.iter_mut().filter(|goal| goal.action == action) {
            goal.role = MotionRole::NavigatorClient;
        }
    }

    /// Requests the results of the goals on `action` again, because their server may have
    /// restarted.
    fn request_results_again(&mut self, now: SteadyTime, action: Action) {
        for goal in self.goals.iter_mut().filter(|goal| goal.action == action) {
            goal.on_missed_probe(now);
        }
    }

    /// Adopts the controller and behaviour goals that appear under our navigator goal, until
    /// another client's navigator goal is live.
    fn adopt_child_goals(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        let parent = self.goals.iter().find(|goal| goal.role.has_child_goals() && goal.has_run());
        self.navigator = match parent {
            Some(parent) => Some(ParentGoal {
                role: parent.role,
                ordering: parent.ordering,
                deadline: SteadyTime::NEVER,
            }),
            None => self.navigator.filter(|parent| now <= parent.deadline),
        };
        let is_superseded = parent.is_some_and(|parent| parent.origin != Origin::Adopted);
        self.navigator_client.take_if(|parent| now > parent.deadline || is_superseded);
        let parent =
            self.navigator_client.or(self.navigator).map(|parent| (parent.role, parent.ordering));
        if self.foreign_goals.has_navigator_besides(parent) {
            let adopted = self.goals.extract_if(.., |goal| goal.origin == Origin::Adopted);
            for goal in adopted.collect::<Vec<_>>() {
                out.push(Command::RemoveFromJournal { id: goal.id });
                self.foreign_goals.restore_goal(&goal);
                // The navigator goal may be our navigator client's own, seen late, and then the
                // stop is still owed.
                if goal.role.is_motion() {
                    self.expect_standstill(now, &goal);
                }
                self.is_tick_requested = true;
            }
            self.navigator.take_if(|parent| parent.deadline != SteadyTime::NEVER);
            self.navigator_client = None;
        } else if let Some(parent) = parent {
            while let Some((action, id, ordering)) = self.foreign_goals.take_child_goal(parent) {
                out.push(Command::InsertIntoJournal { action, id });
                self.track(now, action, id, Origin::Adopted, ordering);
            }
        }
    }

    /// Fails the leaf of a live goal if another client has cancelled it or its server is lost.
    fn check_live_goal(&mut self, now: SteadyTime, index: usize) {
        let goal = &mut self.goals[index];
        if goal.role.is_motion() && goal.has_run() {
            self.stop = None;
        }
        let failure = if goal.is_cancelled_elsewhere() {
            goal.cancelled_elsewhere()
        } else if let Some(failure) = self.liveness.check_server_lost(now, goal, &self.settings) {
            failure
        } else {
            return;
        };
        if let Some(request) = self.goal_requests.find_by_goal(goal.id) {
            let handle = request.handle;
            self.conclude(handle, Outcome::Failed(failure), None);
        } else if goal.origin == Origin::Sent {
            // The leaf is halted, but another client's cancel came before ours could be sent.
            self.record_take_over(&Outcome::Failed(failure));
        }
    }

    fn remove_ended_goal(
        &mut self,
        now: SteadyTime,
        mut goal: TrackedGoal,
        out: &mut CommandQueue,
    ) {
        out.push(Command::RemoveFromJournal { id: goal.id });
        goal.log_end(now, out);
        self.is_tick_requested |= goal.origin != Origin::Adopted || goal.is_cancelling();
        if goal.role.is_motion() && goal.has_run() {
            self.expect_standstill(now, &goal);
            self.foreign_goals.on_end(now, &goal);
            if goal.was_lost_in_restart()
                && (goal.role == MotionRole::Velocity
                    || !goal.action.is_nav2() && !self.has_live_motion())
            {
                let server = &self.endpoints.action(goal.action).name;
                self.on_controller_death(now, &format!("{server} has restarted"), out);
            }
        }
        if goal.role.has_child_goals() && goal.has_run() {
            let parent = ParentGoal {
                role: goal.role,
                ordering: goal.ordering,
                deadline: now + CHILD_GOAL_LAG,
            };
            self.navigator = Some(parent);
            if goal.origin != Origin::Adopted {
                self.navigator_client =
                    (goal.role == MotionRole::NavigatorClient).then_some(parent);
            }
        }
        if goal.origin == Origin::Adopted && goal.has_ended_cancelled() {
            self.cancelled_child_goal = Some(goal.cancelled_elsewhere());
        }
        if goal.origin == Origin::Sent {
            goal.record_competitor(self.foreign_goals.has_competitor(&goal));
            self.report_end(goal);
        } else {
            self.foreign_goals.mark_ended(&goal);
        }
    }
}
