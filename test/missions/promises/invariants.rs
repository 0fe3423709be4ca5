//! The eight stop promises as invariants on a history. No check reads the core's internal state.

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

mod base;
mod exit_codes;
mod goals;
mod pauses;
mod stops;
mod time;

use std::time::Duration;

use navtree::failure::Reason;
use navtree::mission::{MissionResult, Summary};
use navtree::protocol::{Command, Goal};
use navtree::sim::{Fault, FaultKind, ServerProcess};

use super::case::PropertyCase;
use crate::harness::{FIRST_EXECUTOR, GoalRecord, History, NEVER, ms};

/// The maximum latency of a reaction that must be immediate.
const REACTION_TOLERANCE: Duration = ms(2);
const CANCEL_TIMEOUT: Duration = ms(5000);
const STOP_TIMEOUT: Duration = ms(3000);
const STANDSTILL_DURATION: Duration = ms(200);

pub(crate) type CheckResult = Result<(), String>;

type Check = fn(&InvariantChecker) -> CheckResult;

const CHECKS: [(&str, Check); 23] = [
    ("promise 1, sent once", |checker| checker.check_goals_sent_once()),
    ("promise 1, only owned goals", |checker| checker.check_only_owned_goals_cancelled()),
    ("promise 1, tracked until the end", |checker| checker.check_goals_tracked_until_end()),
    ("promise 1, cancels repeat", |checker| checker.check_cancels_repeat()),
    ("promise 3", |checker| checker.check_motions_exclusive()),
    ("promise 3, preemption", |checker| checker.check_preempted_goal_ends()),
    ("promise 4, standstill", |checker| checker.check_standstill_before_clean_exit()),
    ("promise 4, ground truth", |checker| checker.check_stationary_at_confirmation()),
    ("promise 4, zero velocity", |checker| checker.check_zero_velocity_has_no_conflict()),
    ("promise 6, base", |checker| checker.check_zero_velocity_after_controller_crash()),
    ("promise 4, alarm", |checker| checker.check_overdue_stop_raises_alarm()),
    ("promise 5", |checker| checker.check_executor_crash_cancels_goals()),
    ("promise 6", |checker| checker.check_lost_server_fails_leaf()),
    ("promise 8", |checker| checker.check_first_tick_readiness()),
    ("promise 2", |checker| checker.check_monitor_rate()),
    ("promise 7", |checker| checker.check_timeouts_use_tree_clock()),
    ("pause, no goal", |checker| checker.check_no_goal_during_pause()),
    ("pause, standstill", |checker| checker.check_pause_confirms_stop()),
    ("PauseWhile, no goal", |checker| checker.check_no_goal_during_hold()),
    ("silent topic", |checker| checker.check_silent_topic_halts_motion()),
    ("signals", |checker| checker.check_first_signal_sets_exit_code()),
    ("take-over", |checker| checker.check_foreign_cancel_ends_mission()),
    ("no false alarm", |checker| checker.check_mild_faults_raise_no_alarm()),
];

/// Runs `case` and checks every invariant.
pub(crate) fn check_case(case: &PropertyCase) -> CheckResult {
    let history = case.to_test_case().run();
    let checker = InvariantChecker { case, history: &history };
    for (name, check) in CHECKS {
        check(&checker).map_err(|message| format!("{name}: {message}\n{history}"))?;
    }
    Ok(())
}

struct InvariantChecker<'a> {
    case: &'a PropertyCase,
    history: &'a History,
}

/// Queries that the checks share.
impl InvariantChecker<'_> {
    fn exits(&self) -> impl Iterator<Item = (usize, Duration, &Summary)> {
        let lifetimes = self.history.lifetimes.iter().enumerate();
        lifetimes.filter_map(|(client, lifetime)| {
            Some((client, lifetime.ended_at, lifetime.summary.as_deref()?))
        })
    }

    fn goals_sent_by(&self, client: usize) -> impl Iterator<Item = &GoalRecord> {
        self.history
            .goals
            .iter()
            .filter(move |goal| goal.owner == Some(client) && goal.sent_at < NEVER)
    }

    /// Returns whether the first executor was neither frozen nor ended until `time`.
    fn is_undisturbed(&self, time: Duration) -> bool {
        let lifetime = &self.history.lifetimes[FIRST_EXECUTOR];
        time < lifetime.frozen_at && time < lifetime.ended_at
    }

    /// Returns whether `client` is responsible for `goal` at `time`.
    ///
    /// A child goal counts once `client` has seen it and knows that its parent ran, unless a
    /// foreign navigator goal could have started it. A crashed executor's goal that its server has
    /// reported as unknown also counts only once seen, because most such goals ended long ago.
    fn is_responsible_for(&self, client: usize, goal: &GoalRecord, time: Duration) -> bool {
        let Some(parent) = goal.parent.and_then(|id| self.history.find(id)) else {
            let appears_terminated = goal.owner != Some(client) && goal.is_reported_unknown[client];
            return goal.owner.is_some()
                && goal.sent_at < time
                && (!appears_terminated || goal.seen_live_at[client] < time);
        };
        let is_foreign_navigation = |other: &GoalRecord| {
            other.owner.is_none() && other.is_navigation() && other.started_at <= time
        };
        let known_at = parent.seen_live_at[client].min(parent.acknowledged_at[client]);
        let is_traceable = match goal.owner == Some(client) {
            true => known_at.min(parent.seen_ended_at[client]) < time,
            // For a goal that is not in the journal, a recovering client also needs ordered stamps.
            false => known_at < time && goal.stamp >= parent.stamp || self.was_journalled(goal),
        };
        goal.owner.is_some()
            && is_traceable
            && (parent.parent.is_none() || self.is_responsible_for(client, parent, time))
            && goal.seen_live_at[client] < time
            && goal.seen_live_at[client] <= parent.seen_ended_at[client]
            && !self.history.goals.iter().any(is_foreign_navigation)
    }

    fn was_journalled(&self, goal: &GoalRecord) -> bool {
        self.history.commands().any(|(_, client, command)| {
            client == FIRST_EXECUTOR
                && matches!(command, Command::InsertIntoJournal { id, .. } if *id == goal.id)
        })
    }

    /// Returns whether a message of `process` could have been delayed or lost between `start_time`
    /// and `end_time`.
    fn has_network_fault(
        &self,
        process: ServerProcess,
        start_time: Duration,
        end_time: Duration,
    ) -> bool {
        self.history.faults.iter().any(|fault| {
            matches!(fault.kind, FaultKind::Delay | FaultKind::Loss | FaultKind::Repeat)
                && fault.server.is_none_or(|server| server == process)
                && fault.timing.start.min <= end_time
                && start_time <= fault_end_time(fault) + 2 * fault.delay.max
        })
    }

    fn has_fault(&self, kind: FaultKind) -> bool {
        self.history.faults.iter().any(|fault| fault.kind == kind)
    }

    /// Returns whether `goal` is either not live at `time` or cancelled by then.
    fn is_halted_by(&self, goal: &GoalRecord, time: Duration) -> bool {
        goal.sent_at > time
            || !goal.is_live_after(time)
            || goal.cancel_time_by(FIRST_EXECUTOR) <= time + REACTION_TOLERANCE
    }
}

/// Returns whether `goal` is a pipeline's path. Only pipelines set `controller_id`.
fn is_replanned(goal: &GoalRecord) -> bool {
    matches!(&goal.request, Some(Goal::FollowPath { controller_id, .. }) if !controller_id.is_empty())
}

fn fault_end_time(fault: &Fault) -> Duration {
    fault.timing.duration.map_or(NEVER, |duration| fault.timing.start.max + duration.max)
}

fn was_taken_over(summary: &Summary) -> bool {
    matches!(&summary.result, MissionResult::Failed { failure: Some(failure), .. } if failure.reason == Reason::CancelledElsewhere)
}
