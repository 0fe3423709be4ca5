//! Promises 4 to 6: a stop is confirmed, and a crash of the executor or of a server is detected.

use std::time::Duration;

use navtree::geometry::Twist;
use navtree::goals::Guard;
use navtree::protocol::{Action, Command, Event, Level, VelocitySender};
use navtree::sim::{FaultKind, ProcessHealth, ServerProcess, StackOutput};

use super::{
    CANCEL_TIMEOUT, CheckResult, InvariantChecker, REACTION_TOLERANCE, STANDSTILL_DURATION,
    is_replanned,
};
use crate::harness::{
    ExecutorFault, FIRST_EXECUTOR, GUARD, GoalRecord, NEVER, SECOND_EXECUTOR, TraceEntry, ms,
};

impl InvariantChecker<'_> {
    pub(super) fn check_standstill_before_clean_exit(&self) -> CheckResult {
        for (client, exit, _) in self.exits().filter(|(.., summary)| summary.exit_code() != 3) {
            self.check_stationary_by(client, exit)?;
        }
        Ok(())
    }

    pub(super) fn check_stationary_by(&self, client: usize, deadline: Duration) -> CheckResult {
        let is_owned_motion = |goal: &&GoalRecord| {
            goal.is_motion()
                && goal.started_at < deadline
                && goal.ended_at >= self.history.lifetimes[client].started_at + REACTION_TOLERANCE
                && self.is_responsible_for(client, goal, deadline)
        };
        let Some(last) =
            self.history.goals.iter().filter(is_owned_motion).max_by_key(|goal| goal.ended_at)
        else {
            return Ok(());
        };
        let last_motion_sent_at = self
            .goals_sent_by(client)
            .filter(|goal| goal.is_motion() && goal.started_at < deadline);
        let last_motion_sent_at =
            last_motion_sent_at.last().map_or(Duration::ZERO, |goal| goal.sent_at);
        let is_takeover = |other: &GoalRecord| {
            other.owner.is_none()
                && other.is_motion()
                && (last_motion_sent_at..=deadline).contains(&other.seen_live_at[client])
        };
        // Poses yield the mean speed, which falls below the thresholds slightly before the true
        // speed.
        let twist_faults = [
            FaultKind::NoTwist,
            FaultKind::SilentOdometry,
            FaultKind::StuckOdometry,
            FaultKind::NoOdometryAtRest,
        ];
        let duration = if twist_faults.into_iter().any(|kind| self.has_fault(kind)) {
            STANDSTILL_DURATION / 2
        } else {
            STANDSTILL_DURATION
        };
        let has_operator = self.history.received_events(client).any(|(time, event)| {
            matches!(event, Event::VelocityCommand { sender: VelocitySender::Foreign, twist } if *twist != Twist::default())
                && (last.ended_at..=deadline).contains(&time)
        });
        ensure!(
            self.was_stationary(last.ended_at, deadline, duration)
                || has_operator
                || self.history.goals.iter().any(is_takeover),
            "the robot was not stationary between the end of {last} and {deadline:?}"
        );
        Ok(())
    }

    pub(super) fn check_overdue_stop_raises_alarm(&self) -> CheckResult {
        let executor_commands =
            || self.history.commands().filter(|&(_, client, _)| client == FIRST_EXECUTOR);
        let Some(summary) = &self.history.lifetimes[FIRST_EXECUTOR].summary else { return Ok(()) };
        for goal in self.goals_sent_by(FIRST_EXECUTOR).filter(|goal| !goal.is_non_motion()) {
            let deadline =
                goal.cancel_time_by(FIRST_EXECUTOR) + CANCEL_TIMEOUT + REACTION_TOLERANCE;
            if goal.is_live_after(deadline) && self.is_undisturbed(deadline) {
                ensure!(
                    summary.exit_code() == 3,
                    "{goal} is live after `cancel_timeout`, but the exit is clean"
                );
                ensure!(
                    self.goals_sent_by(FIRST_EXECUTOR).all(|next| next.sent_at <= goal.sent_at
                        || next.sent_at <= deadline && self.may_overlap(goal, next)),
                    "a goal follows {goal}"
                );
            }
        }
        let contains_goal_id = |command: &Command| match command {
            Command::Log(Level::Error, line) => self
                .history
                .goals
                .iter()
                .any(|goal| !goal.is_non_motion() && line.contains(&goal.id.to_string())),
            _ => false,
        };
        let alarm = executor_commands()
            .find(|(.., command)| contains_goal_id(command))
            .map(|(time, ..)| time);
        ensure!(alarm.is_some() == (summary.exit_code() == 3), "exit 3 and its error do not agree");
        ensure!(
            self.goals_sent_by(FIRST_EXECUTOR).all(|goal| goal.sent_at < alarm.unwrap_or(NEVER)),
            "a goal follows the alarm"
        );
        if let Some(alarm) =
            alarm.filter(|_| self.case.has_stop_topic && !self.has_fault(FaultKind::Joystick))
        {
            let zero_velocities = executor_commands().filter(|&(time, _, command)| {
                (alarm..alarm + ms(300)).contains(&time) && *command == Command::ZeroVelocity
            });
            let count = zero_velocities.count();
            ensure!((2..=20).contains(&count), "{count} zero velocities follow the alarm");
        }
        Ok(())
    }

    pub(super) fn check_executor_crash_cancels_goals(&self) -> CheckResult {
        let mut journalled_ids = std::collections::BTreeSet::new();
        for (_, client, command) in self.history.commands() {
            match command {
                Command::RequestResult { .. } | Command::Call { .. } | Command::SendGoal { .. }
                    if client == GUARD =>
                {
                    return Err(format!("the guard can only cancel, but sends {command:?}"));
                }
                Command::InsertIntoJournal { id, .. } => _ = journalled_ids.insert(id),
                Command::SendGoal { id, .. } => {
                    ensure!(journalled_ids.contains(id), "{id} is sent before it is journalled")
                }
                _ => {}
            }
        }
        let (recovering_client, deadline) = match self.case.executor_fault {
            Some((at, ExecutorFault::Kill)) => (GUARD, at + ms(100)),
            Some((at, ExecutorFault::Freeze(_))) => {
                (GUARD, at + Guard::HEARTBEAT_TIMEOUT + ms(100))
            }
            Some((at, ExecutorFault::KillBoth(interval))) => {
                (SECOND_EXECUTOR, at + interval + ms(100))
            }
            _ => return Ok(()),
        };
        let lifetime = &self.history.lifetimes[recovering_client];
        if recovering_client == GUARD && lifetime.started_at > deadline {
            let was_live = |goal: &&GoalRecord| {
                goal.owner == Some(FIRST_EXECUTOR)
                    && goal.sent_at < deadline - ms(100)
                    && goal.is_live_after(deadline)
                    && goal.journal_removed_at > deadline
            };
            let missed =
                self.history.goals.iter().find(was_live).filter(|_| {
                    self.history.lifetimes[FIRST_EXECUTOR].ended_at + ms(1300) > deadline
                });
            ensure!(missed.is_none(), "the guard has not intervened by {deadline:?}");
            return Ok(());
        }
        for goal in self.history.goals.iter().filter(|goal| goal.owner == Some(FIRST_EXECUTOR)) {
            if lifetime.started_at < NEVER
                && goal.sent_at < lifetime.started_at
                && goal.is_live_after(deadline)
            {
                ensure!(
                    goal.cancel_time_by(recovering_client) <= deadline,
                    "client {recovering_client} has not cancelled {goal} by {deadline:?}"
                );
            }
            let (seen_at, repeat_deadline) = (
                goal.seen_live_at[recovering_client],
                goal.seen_live_at[recovering_client] + ms(1100),
            );
            if goal.sent_at < lifetime.started_at
                && goal.is_live_after(repeat_deadline)
                && lifetime.ended_at > repeat_deadline
            {
                let is_repeat = |&(time, sender): &(Duration, usize)| {
                    sender == recovering_client && (seen_at..=repeat_deadline).contains(&time)
                };
                ensure!(
                    goal.cancels.iter().any(is_repeat),
                    "client {recovering_client} sees {goal}, but does not repeat the cancel"
                );
            }
            if recovering_client == GUARD
                && goal.started_at < lifetime.started_at + CANCEL_TIMEOUT
                && goal.is_live_after(lifetime.ended_at)
                && self.is_responsible_for(
                    GUARD,
                    goal,
                    lifetime
                        .ended_at
                        .min(lifetime.started_at + REACTION_TOLERANCE)
                        .max(goal.seen_live_at[GUARD].min(lifetime.ended_at)),
                )
                && goal.parent.is_some() | (goal.sent_at < lifetime.started_at)
                && goal.started_at < lifetime.ended_at
                && self.history.lifetimes[FIRST_EXECUTOR].frozen_at == NEVER
            {
                let first_cancel = goal.cancel_time_by(GUARD);
                ensure!(
                    lifetime.ended_at >= first_cancel + CANCEL_TIMEOUT,
                    "the guard leaves {goal} running"
                );
            }
        }
        Ok(())
    }

    /// Checks that a lost server's goal is released: cancelled, or removed from the journal.
    pub(super) fn check_lost_server_fails_leaf(&self) -> CheckResult {
        let changes = self.history.trace.iter().filter_map(|(time, entry)| match entry {
            TraceEntry::GroundTruth(StackOutput::Health(process, health)) => {
                Some((*time, *process, *health))
            }
            _ => None,
        });
        for (start_time, process, health) in
            changes.clone().filter(|change| change.2 != ProcessHealth::Up)
        {
            let restart_time = changes.clone().find(|&(time, other_process, health)| {
                time > start_time && other_process == process && health == ProcessHealth::Up
            });
            let restart_time = restart_time.map_or(NEVER, |(time, ..)| time);
            let server = |goal: &GoalRecord| match goal.action {
                Action::FOLLOW_PATH
                    if process == ServerProcess::Planner
                        && self.case.clock.is_none()
                        && !is_replanned(goal) =>
                {
                    process
                }
                action => action.into(),
            };
            for goal in self
                .goals_sent_by(FIRST_EXECUTOR)
                .filter(|goal| server(goal) == process && goal.ended_at >= start_time)
            {
                let deadline = start_time.max(goal.sent_at) + ms(5000);
                // If a restart is still undetected at the next failure, the deadline counts from
                // that failure.
                let fails_again = changes.clone().any(|(time, other_process, health)| {
                    other_process == process
                        && health != ProcessHealth::Up
                        && (restart_time..deadline).contains(&time)
                });
                let is_lost_with_server =
                    health == ProcessHealth::Down && goal.ended_at == start_time;
                let is_release = |&(time, _, command): &(Duration, usize, &Command)| {
                    time <= deadline
                        && matches!(command, Command::CancelGoal { id, .. } | Command::RemoveFromJournal { id } if *id == goal.id)
                };
                ensure!(
                    !(restart_time > deadline || is_lost_with_server)
                        || fails_again
                        || !self.is_undisturbed(deadline)
                        || self.has_network_fault(process, goal.sent_at, deadline)
                        || self.history.commands().any(|command| is_release(&command)),
                    "{goal} is still awaited at {deadline:?}, though {process} failed at {start_time:?}"
                );
            }
        }
        Ok(())
    }
}
