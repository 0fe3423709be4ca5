//! Assertions and queries on a history. All refer to the first executor.

use std::time::Duration;

use navtree::failure::{Failure, Reason};
use navtree::geometry::Pose;
use navtree::mission::{MissionResult, Summary};
use navtree::protocol::{Action, Command, Request};

use super::{FIRST_EXECUTOR, GoalRecord, History, NEVER};

impl History {
    pub(crate) fn summary(&self) -> &Summary {
        self.lifetimes[FIRST_EXECUTOR]
            .summary
            .as_ref()
            .unwrap_or_else(|| panic!("no exit:\n{self}"))
    }

    pub(crate) fn exit_time(&self) -> Duration {
        self.lifetimes[FIRST_EXECUTOR].ended_at
    }

    #[track_caller]
    pub(crate) fn assert_exit_code(self, code: u8) -> Self {
        assert_eq!(self.summary().exit_code(), code, "\n{self}");
        self
    }

    #[track_caller]
    pub(crate) fn assert_success(self) -> Self {
        self.assert_exit_code(0)
    }

    /// Asserts that the mission failed with `reason` and exit code 1.
    #[track_caller]
    pub(crate) fn assert_failure(self, reason: Reason) -> Self {
        assert_eq!(self.failure().reason, reason, "\n{self}");
        self.assert_exit_code(1)
    }

    #[track_caller]
    pub(crate) fn failure(&self) -> &Failure {
        match &self.summary().result {
            MissionResult::Failed { failure: Some(failure), .. } => failure,
            _ => panic!("no failure:\n{self}"),
        }
    }

    /// Asserts that goals were sent to exactly `actions`, in order, and returns those goals.
    #[track_caller]
    pub(crate) fn assert_sent<const N: usize>(&self, actions: [Action; N]) -> [&GoalRecord; N] {
        let sent_goals: Vec<_> = self.goals.iter().filter(|goal| goal.sent_at < NEVER).collect();
        assert_eq!(
            sent_goals.iter().map(|goal| goal.action).collect::<Vec<_>>(),
            actions,
            "\n{self}"
        );
        std::array::from_fn(|index| sent_goals[index])
    }

    /// Returns the goals that were sent to `action`.
    pub(crate) fn goals_sent_to(&self, action: Action) -> Vec<&GoalRecord> {
        self.goals.iter().filter(|goal| goal.sent_at < NEVER && goal.action == action).collect()
    }

    #[track_caller]
    pub(crate) fn assert_final_position(self, x: f64, y: f64) -> Self {
        assert!(self.pose.distance(Pose { x, y, yaw: 0.0 }) < 0.2, "{}:\n{self}", self.pose);
        self
    }

    pub(crate) fn service_calls(&self) -> Vec<(Duration, &Request)> {
        let calls = self.commands().filter_map(|(time, _, command)| match command {
            Command::Call { request, .. } => Some((time, request)),
            _ => None,
        });
        calls.collect()
    }

    /// Returns the time of each log line that contains `substring`.
    pub(crate) fn find_log_times(&self, substring: &str) -> Vec<Duration> {
        let is_match = |command: &Command| matches!(command, Command::Log(_, line) if line.contains(substring));
        self.commands().filter(|(.., command)| is_match(command)).map(|(time, ..)| time).collect()
    }

    /// Asserts that a log line contains `substring`, and returns the time of the first.
    #[track_caller]
    pub(crate) fn assert_logged(&self, substring: &str) -> Duration {
        *self
            .find_log_times(substring)
            .first()
            .unwrap_or_else(|| panic!("no line has `{substring}`:\n{self}"))
    }

    /// Returns the number of goals from any client that are still live after the exit.
    pub(crate) fn running_goal_count(&self) -> usize {
        self.goals.iter().filter(|goal| goal.is_live_after(self.exit_time())).count()
    }
}

impl GoalRecord {
    /// Returns when the first executor first cancelled this goal, or `NEVER`.
    pub(crate) fn cancel_time(&self) -> Duration {
        self.cancel_time_by(FIRST_EXECUTOR)
    }
}
