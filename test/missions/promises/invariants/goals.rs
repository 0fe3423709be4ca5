//! Promises 1 and 3: each goal is tracked until it terminates, and one motion runs at a time.

use std::time::Duration;

use navtree::protocol::{Command, MotionRole};

use super::{CANCEL_TIMEOUT, CheckResult, InvariantChecker, REACTION_TOLERANCE, is_replanned};
use crate::harness::{FIRST_EXECUTOR, GoalRecord, NEVER, SECOND_EXECUTOR, ms};

impl InvariantChecker<'_> {
    pub(super) fn check_goals_sent_once(&self) -> CheckResult {
        let mut sent_ids = std::collections::BTreeSet::new();
        for (_, _, command) in self.history.commands() {
            if let Command::SendGoal { id, .. } = command {
                ensure!(sent_ids.insert(id), "goal {id} is sent twice");
            }
        }
        Ok(())
    }

    /// Checks that no foreign goal is cancelled, unless it is indistinguishable from a child goal.
    ///
    /// That applies to a controller or behaviour goal that first appears during an owned navigator
    /// goal, to a navigator goal during an owned docking goal and, for a recovering client, to any
    /// goal that is not stamped earlier than the owned one.
    pub(super) fn check_only_owned_goals_cancelled(&self) -> CheckResult {
        for goal in self.history.goals.iter().filter(|goal| goal.owner.is_none()) {
            let Some(&(time, client)) = goal.cancels.first() else { continue };
            // At an alarm, any goal that an owned navigation may have started is cancelled.
            let is_alarm_cancel = self.history.find_log_times("stop not confirmed").contains(&time)
                && !goal.is_navigation()
                && self
                    .history
                    .goals
                    .iter()
                    .any(|owned_goal| owned_goal.owner.is_some() && owned_goal.is_navigation());
            if is_alarm_cancel {
                continue;
            }
            let first_seen_at = goal.seen_live_at[FIRST_EXECUTOR].min(goal.seen_live_at[client]);
            let could_be_parent = |owned_goal: &GoalRecord| {
                // A guard that cancels a goal uses only the events that it has received.
                let is_cancelled_by_client = owned_goal.cancel_time_by(client) <= first_seen_at;
                let removal_times =
                    self.history.commands().filter_map(|(time, sender, command)| {
                        let is_relevant = sender == client || !is_cancelled_by_client;
                        (is_relevant
                            && *command == Command::RemoveFromJournal { id: owned_goal.id })
                        .then_some(time)
                    });
                let is_journalled = self.history.commands().any(|(.., command)| {
                    matches!(command, Command::InsertIntoJournal { id, .. } if *id == owned_goal.id)
                });
                owned_goal.is_navigation()
                    && is_journalled
                    && (owned_goal.role == MotionRole::NavigatorClient || !goal.is_navigation())
                    && (owned_goal.sent_at.min(owned_goal.started_at) <= first_seen_at
                        || owned_goal.owner != Some(client)
                            && owned_goal.stamp.is_some_and(|stamp| Some(stamp) <= goal.stamp))
                    && first_seen_at <= removal_times.last().unwrap_or(NEVER) + ms(250)
            };
            ensure!(
                self.history.goals.iter().any(could_be_parent),
                "client {client} cancels another client's {goal} at {time:?}"
            );
        }
        Ok(())
    }

    pub(super) fn check_goals_tracked_until_end(&self) -> CheckResult {
        for (time, client, command) in self.history.commands() {
            if let Command::RemoveFromJournal { id } = command
                && let Some(goal) = self.history.find(*id)
                && self.is_responsible_for(client, goal, time + REACTION_TOLERANCE)
            {
                ensure!(
                    !goal.is_live_after(time),
                    "{goal} is removed from the journal at {time:?}, before its end"
                );
            }
        }
        for (client, exit, summary) in self.exits() {
            for goal in self.history.goals.iter().filter(|goal| goal.is_live_after(exit)) {
                if self.is_responsible_for(client, goal, exit) {
                    let is_abandoned = goal.is_non_motion()
                        && goal.cancel_time_by(client) + CANCEL_TIMEOUT <= exit;
                    ensure!(
                        summary.exit_code() == 3 || is_abandoned,
                        "{goal} is live after a clean exit"
                    );
                    ensure!(goal.cancel_time_by(client) < NEVER, "{goal} is left uncancelled");
                }
            }
        }
        Ok(())
    }

    pub(super) fn check_cancels_repeat(&self) -> CheckResult {
        for goal in self.goals_sent_by(FIRST_EXECUTOR).filter(|goal| goal.started_at < NEVER) {
            let cancel_times = goal
                .cancels
                .iter()
                .filter(|(_, sender)| *sender == FIRST_EXECUTOR)
                .map(|&(time, _)| time);
            for (cancel, next) in cancel_times.clone().zip(cancel_times.skip(1).chain([NEVER])) {
                let deadline = cancel + ms(1100);
                let is_cancel_required =
                    goal.is_live_after(deadline) && self.is_undisturbed(deadline);
                let has_cancel_timed_out =
                    deadline > goal.cancel_time_by(FIRST_EXECUTOR) + CANCEL_TIMEOUT;
                ensure!(
                    next <= deadline || !is_cancel_required || has_cancel_timed_out,
                    "{goal} gets no cancel by {deadline:?}"
                );
            }
        }
        Ok(())
    }

    /// Returns whether `next` is a new path from the same leaf as `earlier`, and `earlier` is that
    /// leaf's latest goal, accepted and not halted.
    fn preempts(&self, next: &GoalRecord, earlier: &GoalRecord) -> bool {
        let Some(client) = next.owner.filter(|_| is_replanned(next)) else { return false };
        let earlier_goals = self.goals_sent_by(client).take_while(|goal| goal.id != next.id);
        earlier_goals
            .filter(|goal| !goal.is_non_motion())
            .last()
            .is_some_and(|last| last.id == earlier.id)
            && is_replanned(earlier)
            && earlier.target().map(|end| end.yaw) == next.target().map(|end| end.yaw)
            && earlier.acknowledged_at[client].min(earlier.seen_live_at[client]) <= next.sent_at
            && earlier.cancel_time_by(client) >= next.sent_at
    }

    pub(super) fn may_overlap(&self, earlier: &GoalRecord, next: &GoalRecord) -> bool {
        earlier.is_non_motion() || next.is_non_motion() || self.preempts(next, earlier)
    }

    /// Checks that a preempted goal ends or is cancelled, as its replacement may never arrive.
    pub(super) fn check_preempted_goal_ends(&self) -> CheckResult {
        let paths: Vec<_> =
            self.goals_sent_by(FIRST_EXECUTOR).filter(|goal| is_replanned(goal)).collect();
        for [earlier, next] in paths.array_windows() {
            let deadline = next.sent_at + ms(1100);
            ensure!(
                !self.is_undisturbed(deadline + REACTION_TOLERANCE)
                    || self.is_halted_by(earlier, deadline),
                "{earlier} still runs at {deadline:?}, though {next} has replaced it"
            );
        }
        Ok(())
    }

    pub(super) fn check_motions_exclusive(&self) -> CheckResult {
        for client in [FIRST_EXECUTOR, SECOND_EXECUTOR] {
            for next in self.goals_sent_by(client) {
                for earlier in self.history.goals.iter().take_while(|goal| goal.id != next.id) {
                    // A status list with the same time may be received after `next` was sent.
                    let is_known = earlier.owner == Some(client) && earlier.parent.is_none()
                        || earlier.seen_trace_indices[client] <= next.sent_trace_index;
                    let time = next.sent_at + Duration::from_nanos(is_known.into());
                    ensure!(
                        !(earlier.is_motion()
                            && !self.may_overlap(earlier, next)
                            && earlier.is_live_after(next.sent_at)
                            && self.is_responsible_for(client, earlier, time)),
                        "{next} is sent at {:?}, before the end of {earlier}",
                        next.sent_at
                    );
                }
            }
        }
        Ok(())
    }
}
