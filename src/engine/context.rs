//! The interface that a node uses during a tick or a halt.

use super::activity::ActivityLog;
use super::blackboard::Blackboard;
use super::failures::PendingFailures;
use super::layout::TreeLayout;
use super::run_log::{RunLog, TickPoint};
use super::timers::Timers;
use super::{
    Activity, BranchClock, Countdown, Input, NodeId, NodeLabel, NodeReport, PortValue, Status,
};
use crate::failure::{Failure, Reason};
use crate::robot::Robot;
use crate::time::TreeTime;

/// The error that aborts a tick, after a failure that ends the mission was reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickAborted(());

/// The result of ticking a control node.
pub type TickResult = Result<Status, TickAborted>;

/// The result of the node at which a tick resumed, until its parent ticks it.
#[derive(Clone, Copy)]
pub(super) struct DeferredResult {
    pub(super) node: NodeId,
    pub(super) status: Status,
    /// The status that the node's own tick left stored.
    pub(super) stored_status: Status,
    pub(super) cause: (NodeId, Status),
}

/// A node's access to the time, the robot and the blackboard during a tick or a halt.
pub struct Context<'a> {
    /// The time of this tick.
    pub now: TreeTime,
    /// The robot that the tree drives.
    pub robot: &'a mut Robot,
    pub(crate) blackboard: &'a mut Blackboard,
    pub(crate) timers: &'a mut Timers,
    pub(super) layout: &'a TreeLayout,
    pub(super) reports: &'a mut Vec<(NodeId, NodeReport)>,
    pub(super) activity_log: Option<&'a mut ActivityLog>,
    pub(super) run_log: Option<&'a mut RunLog>,
    pub(super) node: NodeId,
    /// The node that caused the latest result.
    pub(super) cause: NodeId,
    /// The status that `cause` returned, if it is a leaf or a hook forced its result. Otherwise
    /// IDLE.
    pub(super) cause_status: Status,
    /// The cause of the latest FAILURE.
    pub(super) last_failed: Option<NodeId>,
    pub(super) failures: &'a mut PendingFailures,
    /// A copy of [`PendingFailures::id_bound`], which would be slow to compute for each node.
    pub(super) failure_id_bound: NodeId,
    /// A node whose ID is below this takes the slow path after its tick.
    pub(super) slow_path_id_bound: NodeId,
    pub(super) deferred_result: Option<DeferredResult>,
    /// Whether the tick is aborted, the activity log is enabled, or a result is deferred.
    pub(super) takes_slow_path: bool,
    pub(super) is_halting_tree: bool,
    /// Whether a halt is ticking a cleanup branch, which gets no second tick.
    pub(super) is_in_cleanup: bool,
    pub(super) wake_time: TreeTime,
    pub(super) has_yielded: bool,
    pub(super) is_aborted: bool,
    /// The latest condition of this tick that is RUNNING only until its result arrives.
    pub(super) pending_condition: Option<NodeId>,
    pub(crate) remaining_iterations: u32,
}

impl Context<'_> {
    /// Returns the ID of the node that is being ticked or halted.
    #[inline]
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// Returns the name, path and source location of `node`.
    pub fn label(&self, node: NodeId) -> NodeLabel<'_> {
        self.layout.label(node)
    }

    /// Consumes one iteration of this tick's loop budget. Returns false if the budget is exhausted,
    /// and the loop should yield.
    #[inline]
    pub fn consume_iteration(&mut self) -> bool {
        self.remaining_iterations
            .checked_sub(1)
            .map(|count| self.remaining_iterations = count)
            .is_some()
    }

    /// Returns the value of `input`, or a [`Reason::BadValue`] failure if it is missing or invalid.
    #[inline]
    pub fn read<T: PortValue>(&self, input: &Input<T>) -> Result<T, Failure> {
        input.read(self.blackboard, &self.layout.places)
    }

    /// Returns the value of `input`, or `None` if it is missing or invalid.
    #[inline]
    pub fn try_read<T: PortValue>(&self, input: &Input<T>) -> Option<T> {
        input.lookup(self.blackboard, &self.layout.places)?.ok()
    }

    /// Returns the value of `input`, or aborts the tick if it is missing or invalid.
    #[inline]
    pub fn require<T: PortValue>(&mut self, input: &Input<T>) -> Result<T, TickAborted> {
        input.constant().cloned().map_or_else(|| self.require_entry(input), Ok)
    }

    #[inline(never)]
    fn require_entry<T: PortValue>(&mut self, input: &Input<T>) -> Result<T, TickAborted> {
        self.read(input).map_err(|failure| self.abort_tick(failure.message))
    }

    /// Requests a tick at `time`, if that is in the future. The request expires with the next tick.
    #[inline]
    pub fn wake_at(&mut self, time: TreeTime) {
        if time > self.now {
            self.wake_time = self.wake_time.min(time);
        }
    }

    /// Returns the time on the mission's clock. Below a PauseWhile, [`Self::now`] lags behind it.
    pub(crate) fn mission_time(&self) -> TreeTime {
        self.now + self.timers.lag
    }

    /// Runs `action` with the time of `clock`, which must not be paused.
    pub(crate) fn with_clock<T>(
        &mut self,
        clock: BranchClock,
        action: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (now, lag, wake_time) = (self.now, self.timers.lag, self.wake_time);
        (self.now, self.timers.lag, self.wake_time) =
            (now.saturating_sub(clock.lag), lag.saturating_add(clock.lag), TreeTime::NEVER);
        let result = action(self);
        (self.now, self.timers.lag, self.wake_time) =
            (now, lag, wake_time.min(self.wake_time + clock.lag));
        result
    }

    /// Disarms the timers of `node` and its descendants, until their next
    /// [`Control::check_timer`](super::Control::check_timer).
    pub(crate) fn disarm_timers(&mut self, node: NodeId) {
        self.timers.disarm_nodes(node..self.layout.end(node));
    }

    /// Returns whether the current leaf can return RUNNING before its result without changing what
    /// the tree does. It cannot in a halt, or where a reactive node evaluates it on every tick.
    pub(crate) fn may_delay_result(&self) -> bool {
        !self.is_in_cleanup && !self.layout.is_reevaluated(self.node)
    }

    /// Requests the next tick immediately, and returns RUNNING.
    pub fn yield_now(&mut self) -> Status {
        self.has_yielded = true;
        Status::Running
    }

    /// Sends `report` about the current node to the mission.
    pub fn report(&mut self, mut report: NodeReport) {
        if report.is_fatal() {
            self.is_aborted = true;
            self.update_id_bounds();
        }
        match &report {
            NodeReport::Failed(failure) => {
                let node = self.node;
                self.with_run_log(|run_log, point| run_log.log_failure(node, failure, point));
                self.record_failure(failure.clone());
            }
            NodeReport::Succeeded => {
                self.robot.effect_count += 1;
                self.failures.mark_superseded(self.node, self.layout);
            }
            NodeReport::Halted if !self.is_halting_tree => {
                report = NodeReport::HaltedBy(self.find_halt_cause());
            }
            _ => {}
        }
        self.reports.push((self.node, report));
    }

    /// Reports `failure` and returns FAILURE. A reason that ends the mission also aborts the tick,
    /// so that no fallback starts.
    pub fn fail(&mut self, failure: Failure) -> Status {
        self.report(NodeReport::Failed(failure));
        Status::Failure
    }

    /// Aborts the tick with a [`Reason::BadValue`] failure.
    #[cold]
    pub fn abort_tick(&mut self, message: impl Into<String>) -> TickAborted {
        self.fail(Failure::new(Reason::BadValue, message));
        TickAborted(())
    }

    /// Updates the bounds that let a node's tick test for a pending failure, the activity log and
    /// an abort with one comparison.
    #[inline]
    pub(super) fn update_id_bounds(&mut self) {
        self.failure_id_bound = self.failures.id_bound();
        self.takes_slow_path =
            self.is_aborted || self.activity_log.is_some() || self.deferred_result.is_some();
        self.slow_path_id_bound =
            if self.takes_slow_path { NodeId(u32::MAX) } else { self.failure_id_bound };
    }

    #[inline]
    pub(super) fn log_status(&mut self, node: NodeId, status: Status) {
        if let Some(activity_log) = &mut self.activity_log {
            std::hint::cold_path();
            activity_log.log_status(node, status);
        }
    }

    #[inline]
    pub(super) fn log_activity(&mut self, activity: Activity) {
        if let Some(activity_log) = &mut self.activity_log {
            activity_log.events.push((self.node, activity));
        }
    }

    /// Passes the running countdown of `node` to the run log. It is read only if that is enabled.
    #[inline]
    pub(super) fn log_countdown(&mut self, node: NodeId, read: impl FnOnce() -> Option<Countdown>) {
        if let Some(run_log) = &mut self.run_log
            && let Some(countdown) = read()
        {
            run_log.store_countdown(node, countdown);
        }
    }

    /// Logs that a tick of `node` returned `status`, or that it was halted if `status` is IDLE.
    #[inline]
    pub(super) fn log_result(&mut self, node: NodeId, status: Status) {
        self.with_run_log(|run_log, point| run_log.log_result(node, status, point));
    }

    #[inline]
    fn with_run_log(&mut self, log: impl FnOnce(&mut RunLog, TickPoint)) {
        let (now, branch_time, tick) = (self.mission_time(), self.now, self.robot.tick);
        if let Some(run_log) = &mut self.run_log {
            let (blackboard, layout) = (&*self.blackboard, self.layout);
            log(run_log, TickPoint { now, branch_time, tick, blackboard, layout });
        }
    }

    #[inline]
    pub(super) fn check_not_aborted(&self) -> Result<(), TickAborted> {
        if self.is_aborted { Err(TickAborted(())) } else { Ok(()) }
    }
}
