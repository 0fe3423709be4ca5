//! When to tick: at a fixed rate, and at once for a deadline, for an awaited event and for a yield.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::TickStatistics;
use crate::settings::Settings;
use crate::time::TreeTime;

/// Extra ticks in one period, so that a loop of instant failures cannot spin the CPU.
const YIELD_BUDGET: u32 = 32;
/// Awaited events have a budget of their own, which yields cannot use up: one tick for each such
/// interval.
const EVENT_TICK_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct Schedule {
    period: Duration,
    /// A coarse `/clock` skips periods through no fault of ours.
    counts_overruns: bool,
    started: TreeTime,
    stopped: TreeTime,
    next_tick: TreeTime,
    yield_budget: u32,
    event_budget: u32,
    /// Separate from `event_budget`, so that a flood of feedback delays no other event's tick.
    feedback_budget: u32,
    /// Also separate, so that a busy leaf in Python delays no other event's tick.
    python_budget: u32,
    tick_count: u64,
    skipped_count: u64,
    lateness_micros: Histogram<u64>,
}

impl Schedule {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            period: Duration::from_secs_f64(1.0 / settings.tick_rate),
            counts_overruns: !settings.use_sim_time,
            started: TreeTime::ZERO,
            stopped: TreeTime::ZERO,
            next_tick: TreeTime::NEVER,
            yield_budget: 0,
            event_budget: 0,
            feedback_budget: 0,
            python_budget: 0,
            tick_count: 0,
            skipped_count: 0,
            lateness_micros: Histogram::new(2).expect("two digits are within the allowed five"),
        }
    }

    pub(super) fn start(&mut self, now: TreeTime) {
        (self.started, self.next_tick) = (now, now);
    }

    /// Continues a run that began at `started`, with a tick at `now`.
    pub(super) fn restore(&mut self, started: TreeTime, now: TreeTime) {
        (self.started, self.stopped, self.next_tick) = (started, now, now);
    }

    pub(super) fn stop(&mut self, now: TreeTime) {
        self.stopped = now;
    }

    pub(super) fn started(&self) -> TreeTime {
        self.started
    }

    pub(super) fn next_tick(&self) -> TreeTime {
        self.next_tick
    }

    /// Returns whether to tick now. If so, the tick is counted.
    pub(super) fn is_due(
        &mut self,
        now: TreeTime,
        deadline: TreeTime,
        is_tick_requested: bool,
        has_feedback: bool,
        has_python_event: bool,
        has_yielded: bool,
    ) -> bool {
        if now >= self.next_tick {
            self.begin_period(now);
            return true;
        }
        now >= deadline
            || is_tick_requested && spend_budget(&mut self.event_budget)
            || has_feedback && spend_budget(&mut self.feedback_budget)
            || has_python_event && spend_budget(&mut self.python_budget)
            || has_yielded && spend_budget(&mut self.yield_budget)
    }

    /// Missed periods are skipped, and the rest keep their phase.
    fn begin_period(&mut self, now: TreeTime) {
        let lateness = now - self.next_tick;
        let missed = lateness.as_nanos() / self.period.as_nanos();
        self.next_tick =
            self.next_tick + Duration::from_nanos_u128((missed + 1) * self.period.as_nanos());
        self.tick_count += 1;
        self.skipped_count += missed as u64;
        // It grows to fit any value, so this cannot fail.
        _ = self.lateness_micros.record(lateness.as_micros() as u64);
        self.yield_budget = YIELD_BUDGET;
        self.event_budget =
            YIELD_BUDGET.max(self.period.div_duration_f64(EVENT_TICK_INTERVAL) as u32);
        (self.feedback_budget, self.python_budget) = (self.event_budget, self.event_budget);
    }

    pub(super) fn duration(&self) -> Duration {
        self.stopped - self.started
    }

    pub(super) fn statistics(&self) -> TickStatistics {
        let lateness =
            |quantile| Duration::from_micros(self.lateness_micros.value_at_quantile(quantile));
        let periods = (self.tick_count + self.skipped_count).max(1);
        TickStatistics {
            count: self.tick_count,
            rate: self.tick_count as f64 / (periods as f64 * self.period.as_secs_f64()),
            overruns: if self.counts_overruns { self.skipped_count } else { 0 },
            lateness: self.counts_overruns.then(|| [lateness(0.5), lateness(0.99)]),
        }
    }
}

fn spend_budget(budget: &mut u32) -> bool {
    budget.checked_sub(1).map(|remaining| *budget = remaining).is_some()
}
