//! A goal's outcome and log lines.

use std::time::Duration;

use super::{Origin, TrackedGoal};
use crate::failure::{Failure, Reason};
use crate::goals::{CHILD_GOAL_LAG, Outcome};
use crate::literal::format_duration;
use crate::protocol::{Action, CommandQueue, GoalResult, GoalStatus, Level, MotionRole};
use crate::time::SteadyTime;

impl TrackedGoal {
    pub(in crate::goals) fn name(&self) -> String {
        format!("goal {} on {}", self.id, self.server_name)
    }

    pub(in crate::goals) fn cancelled_elsewhere(&self) -> Failure {
        Failure::new(Reason::CancelledElsewhere, format!("someone else cancelled {}", self.name()))
    }

    pub(in crate::goals) fn outcome(&self) -> Outcome {
        let server = &self.server_name;
        let result = self.end.as_ref().and_then(|end| end.result.as_ref());
        let (code, text) = result.map_or((0, ""), |result| (result.error_code, &*result.error_msg));
        Outcome::Failed(match self.end.as_ref().and_then(|end| end.status) {
            _ if self.is_cancelled_elsewhere() => self.cancelled_elsewhere(),
            // A route's result only excuses skipped waypoints.
            Some(GoalStatus::Succeeded)
                if self.needs_result
                    && result.is_none()
                    && self.action != Action::NAVIGATE_THROUGH_POSES =>
            {
                Failure::new(Reason::ServerLost, format!("{server} succeeded, but sent no result"))
            }
            Some(GoalStatus::Succeeded) => return Outcome::Succeeded,
            Some(GoalStatus::Canceled) if self.cancel.is_none() => self.cancelled_elsewhere(),
            Some(GoalStatus::Aborted) if code == 0 && self.has_competitor => Failure::new(
                Reason::CancelledElsewhere,
                format!("another client's goal displaced {}", self.name()),
            ),
            Some(GoalStatus::Unknown) => Failure::new(
                Reason::ServerLost,
                format!("{server} no longer knows the goal: it has restarted"),
            ),
            Some(_) if text.is_empty() => {
                Failure { code, ..Failure::new(Reason::Aborted, format!("{server} gave up")) }
            }
            Some(_) => Failure { code, ..Failure::new(Reason::Aborted, text) },
            None if let Some(cause) = &self.send_error => Failure::new(Reason::BadValue, cause),
            None => Failure::new(Reason::Rejected, format!("{server} did not take the goal")),
        })
    }

    pub(in crate::goals) fn into_result(self) -> Option<GoalResult> {
        self.end?.result
    }

    /// A navigator's end often reaches us just before that of its child goal, which is routine.
    pub(super) fn log_level(&self, since_cancel: Duration) -> Level {
        let is_only_late = self.origin == Origin::Adopted && since_cancel < CHILD_GOAL_LAG;
        if self.role == MotionRole::NonMotion || is_only_late { Level::Debug } else { Level::Info }
    }

    /// Logs the end of a cancelled goal. Any other end is reported by the goal's leaf.
    pub(in crate::goals) fn log_end(&self, now: SteadyTime, out: &mut CommandQueue) {
        let Some(cancel) = &self.cancel else { return };
        let (id, server) = (self.id.to_short_string(), &self.server_name);
        let after = format_duration(now - cancel.since);
        out.log(
            self.log_level(now - cancel.since),
            match self.end.as_ref().map(|end| end.status) {
                Some(None) => format!("goal {id} was rejected"),
                None | Some(Some(GoalStatus::Unknown)) => {
                    format!("goal {id} is unknown to {server}")
                }
                Some(Some(status)) => format!("goal {id} ended {status}, {after} after the cancel"),
            },
        );
    }
}
