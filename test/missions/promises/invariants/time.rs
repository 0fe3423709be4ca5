//! Promises 2, 7 and 8: the mission starts on time, and its timeouts expire on time.

use std::time::Duration;

use navtree::protocol::MotionRole;

use super::{
    CANCEL_TIMEOUT, CheckResult, InvariantChecker, REACTION_TOLERANCE, STOP_TIMEOUT, was_taken_over,
};
use crate::harness::{ExecutorFault, FIRST_EXECUTOR, GoalRecord, NEVER, ms};
use crate::promises::case::GOALS;
use crate::promises::timing::{
    compute_expiry_range, find_first_request_time, find_ready_time, find_start_time,
};

impl InvariantChecker<'_> {
    pub(super) fn check_first_tick_readiness(&self) -> CheckResult {
        let (ready_time, first_request_time) =
            (find_start_time(self.history), find_first_request_time(self.history, FIRST_EXECUTOR));
        let [earliest, latest] = [NEVER, Duration::ZERO]
            .map(|max_age| find_ready_time(self.case, self.history, max_age));
        ensure!(
            earliest <= ready_time && ready_time <= first_request_time,
            "the first request is at {first_request_time:?}, before all is ready"
        );
        let is_signalled = matches!(self.case.executor_fault, Some((at, ExecutorFault::Signals(_))) if at <= ready_time + REACTION_TOLERANCE);
        if is_signalled || !self.is_undisturbed(ready_time.min(ms(29_999))) {
            return Ok(());
        }
        ensure!(
            ready_time <= latest || latest > ms(30_000),
            "all is ready at {latest:?}, but the start is later"
        );
        let lifetime = &self.history.lifetimes[FIRST_EXECUTOR];
        if ready_time > ms(30_000) {
            let is_startup_failure =
                lifetime.summary.as_ref().is_some_and(|summary| summary.exit_code() == 2);
            ensure!(is_startup_failure && lifetime.ended_at <= ms(30_100), "no exit 2 after 30 s");
        } else if self.case.body.starts_with_request()
            && !self.is_paused_at(ready_time)
            && self.case.topic_silence_time.is_none()
            && self.case.hold_times.is_empty()
        {
            ensure!(
                first_request_time <= ready_time + REACTION_TOLERANCE,
                "all is ready at {ready_time:?}, but nothing is sent"
            );
        }
        Ok(())
    }

    pub(super) fn check_monitor_rate(&self) -> CheckResult {
        if self.case.clock.is_none() { self.check_outer_timeout() } else { Ok(()) }
    }

    pub(super) fn check_timeouts_use_tree_clock(&self) -> CheckResult {
        if self.case.clock.is_some() {
            self.check_outer_timeout()?;
        }
        // A goal that leaves the base alone outlives a PauseWhile's pause, which freezes its timeout.
        let is_checked =
            |goal: &&GoalRecord| self.case.hold_times.is_empty() || !goal.is_non_motion();
        for goal in self.goals_sent_by(FIRST_EXECUTOR).filter(is_checked) {
            let index = GOALS
                .iter()
                .position(|pose| goal.target().is_some_and(|t| t.distance(*pose) < 0.01));
            let action = &*self.history.servers.action(goal.action).declared_name;
            let max_timeout = self.case.body.max_timeout((action, index), true);
            let Some(max_timeout) = max_timeout.filter(|&max_timeout| max_timeout < NEVER) else {
                continue;
            };
            let [_, deadline] =
                compute_expiry_range(self.case, self.history, goal.sent_at, max_timeout);
            ensure!(
                !self.is_undisturbed(deadline + REACTION_TOLERANCE)
                    || self.is_halted_by(goal, deadline),
                "{goal} is not cancelled at its timeout, {deadline:?}"
            );
        }
        Ok(())
    }

    /// Checks that the whole tree's timeout expires neither early nor late, and that the exit
    /// follows in time.
    fn check_outer_timeout(&self) -> CheckResult {
        let start = find_start_time(self.history);
        let [earliest, latest] =
            compute_expiry_range(self.case, self.history, start, self.case.timeout());
        let lifetime = &self.history.lifetimes[FIRST_EXECUTOR];
        ensure!(lifetime.ended_at < NEVER, "the mission never ends");
        if self.is_undisturbed(latest + REACTION_TOLERANCE) {
            for goal in self.goals_sent_by(FIRST_EXECUTOR) {
                ensure!(goal.sent_at <= latest, "{goal} is sent after the timeout at {latest:?}");
                ensure!(self.is_halted_by(goal, latest), "{goal} is not cancelled at {latest:?}");
            }
            // Stopped in order: a docking goal, a navigator goal, its child goal, and the base.
            let has_docking_goal = self
                .goals_sent_by(FIRST_EXECUTOR)
                .any(|goal| goal.role == MotionRole::NavigatorClient);
            let exit_deadline = latest
                + (2 + u32::from(has_docking_goal)) * CANCEL_TIMEOUT
                + STOP_TIMEOUT
                + ms(2500);
            ensure!(
                lifetime.ended_at <= exit_deadline || lifetime.frozen_at < NEVER,
                "no exit by {exit_deadline:?}"
            );
        }
        if let Some(summary) = lifetime.summary.as_ref().filter(|_| lifetime.frozen_at == NEVER)
            && self.case.is_endless
            && summary.exit_code() == 1
            && !was_taken_over(summary)
        {
            ensure!(
                lifetime.ended_at >= earliest,
                "the mission ends before its timeout at {earliest:?}"
            );
            let timeout = self.case.timeout();
            let is_exact =
                self.case.clock.is_some() || summary.duration.abs_diff(timeout) <= ms(10);
            ensure!(is_exact, "the timeout of {timeout:?} took {:?}", summary.duration);
        }
        Ok(())
    }
}
