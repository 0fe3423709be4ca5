//! The feedback messages that a scenario scripts.

use std::time::Duration;

use crate::protocol::{Action, DynamicMessage, GoalId};
use crate::sim::FeedbackScript;

/// The lower bound of `every`, so that a period of zero does not stall the clock.
const MIN_PERIOD: Duration = Duration::from_micros(100);

/// Schedules the `feedback` of the scenario's `servers`.
#[derive(Debug, Default)]
pub(super) struct ScriptedFeedback {
    scheduled: Vec<ScheduledFeedback>,
}

#[derive(Debug)]
struct ScheduledFeedback {
    action: Action,
    id: GoalId,
    time: Duration,
    /// When the script's next entry starts, which ends this one's repetition.
    end_time: Duration,
    script: FeedbackScript,
}

impl ScriptedFeedback {
    /// Starts `scripts` for the goal `id` of `action`, which is accepted `now`.
    pub(super) fn start(
        &mut self,
        now: Duration,
        action: Action,
        id: GoalId,
        scripts: &[FeedbackScript],
    ) {
        for script in scripts {
            let start_times = scripts.iter().map(|other| other.start_time);
            let next_start = start_times.filter(|time| *time > script.start_time).min();
            self.scheduled.push(ScheduledFeedback {
                action,
                id,
                time: now.saturating_add(script.start_time),
                end_time: now.saturating_add(next_start.unwrap_or(Duration::MAX)),
                script: script.clone(),
            });
        }
    }

    /// Stops the scripts of the goals for which `has_ended` returns true.
    pub(super) fn stop(&mut self, has_ended: impl Fn(Action, GoalId) -> bool) {
        self.scheduled.retain(|entry| !has_ended(entry.action, entry.id));
    }

    pub(super) fn next_wake(&self) -> Duration {
        self.scheduled.iter().map(|entry| entry.time).fold(Duration::MAX, Duration::min)
    }

    /// Returns the next message that is due at `now`.
    pub(super) fn poll(&mut self, now: Duration) -> Option<(Action, GoalId, DynamicMessage)> {
        let entry = self.scheduled.iter_mut().find(|entry| entry.time <= now)?;
        let next_time =
            entry.script.period.map(|period| now.saturating_add(period.max(MIN_PERIOD)));
        entry.time = next_time.filter(|time| *time < entry.end_time).unwrap_or(Duration::MAX);
        Some((entry.action, entry.id, entry.script.message.clone()))
    }
}
