//! Invariants: no motion runs while a mission is paused or a condition has no reading.

use std::time::Duration;

use navtree::protocol::{Command, Event};

use super::{CheckResult, InvariantChecker, REACTION_TOLERANCE, STOP_TIMEOUT};
use crate::harness::{FIRST_EXECUTOR, NEVER, TraceEntry, ms};

impl InvariantChecker<'_> {
    pub(super) fn is_paused_at(&self, time: Duration) -> bool {
        self.history
            .pauses(FIRST_EXECUTOR)
            .iter()
            .any(|&(pause, resume)| (pause..=resume).contains(&time))
    }

    pub(super) fn check_no_goal_during_pause(&self) -> CheckResult {
        let mut is_paused = [false; 3];
        for (time, entry) in &self.history.trace {
            match *entry {
                TraceEntry::Received(client, Event::Pause) => is_paused[client] = true,
                TraceEntry::Received(client, Event::Resume) => is_paused[client] = false,
                TraceEntry::Sent(client, Command::SendGoal { id, .. }) => {
                    ensure!(
                        !is_paused[client],
                        "goal {} is sent at {time:?}",
                        id.to_short_string()
                    );
                }
                _ => {}
            }
        }
        for (pause, _) in self.history.pauses(FIRST_EXECUTOR) {
            for goal in self
                .goals_sent_by(FIRST_EXECUTOR)
                .filter(|goal| goal.sent_at < pause && !goal.is_non_motion())
            {
                ensure!(
                    !self.is_undisturbed(pause + REACTION_TOLERANCE)
                        || self.is_halted_by(goal, pause),
                    "{goal} ignores the pause at {pause:?}"
                );
            }
        }
        Ok(())
    }

    /// Returns the start and end time of each interval in which PauseWhile's condition is true.
    fn list_holds(&self) -> Vec<(Duration, Duration)> {
        let intervals = self.case.hold_times.chunks(2);
        intervals.map(|times| (times[0], times.get(1).copied().unwrap_or(NEVER))).collect()
    }

    pub(super) fn check_no_goal_during_hold(&self) -> CheckResult {
        for (start_time, end_time) in self.list_holds() {
            let goals = self.goals_sent_by(FIRST_EXECUTOR);
            for goal in goals.filter(|_| self.is_undisturbed(start_time + REACTION_TOLERANCE)) {
                ensure!(
                    goal.sent_at <= start_time || goal.sent_at >= end_time,
                    "{goal} is sent although the branch is paused from {start_time:?}"
                );
                ensure!(
                    goal.is_non_motion() || self.is_halted_by(goal, start_time),
                    "{goal} ignores the branch's pause at {start_time:?}"
                );
            }
        }
        Ok(())
    }

    pub(super) fn check_silent_topic_halts_motion(&self) -> CheckResult {
        let Some(deadline) =
            self.case.topic_silence_time.map(|silence_time| silence_time + ms(1100))
        else {
            return Ok(());
        };
        for goal in self.goals_sent_by(FIRST_EXECUTOR).filter(|goal| goal.is_motion()) {
            ensure!(
                !self.is_undisturbed(deadline + REACTION_TOLERANCE)
                    || goal.sent_at <= deadline && self.is_halted_by(goal, deadline),
                "{goal} runs at {deadline:?}, though the emergency stop's topic is silent"
            );
        }
        Ok(())
    }

    /// Checks that a long pause confirms a standstill. An alarm would have ended the paused
    /// mission.
    pub(super) fn check_pause_confirms_stop(&self) -> CheckResult {
        for (pause, resume) in [self.history.pauses(FIRST_EXECUTOR), self.list_holds()].concat() {
            let goals = self.history.goals.iter().filter(|goal| {
                goal.sent_at.min(goal.started_at) < resume && self.was_journalled(goal)
            });
            let last_end = goals.map(|goal| goal.journal_removed_at).fold(pause, Duration::max);
            let deadline = last_end + STOP_TIMEOUT + ms(1100);
            if deadline < resume && self.is_undisturbed(deadline) {
                self.check_stationary_by(FIRST_EXECUTOR, deadline)?;
            }
        }
        Ok(())
    }
}
