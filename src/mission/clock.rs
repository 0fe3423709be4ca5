//! The tree's clock: the steady clock, or `/clock` with its jumps taken out. A pause stops it.

use crate::literal::format_duration;
use crate::protocol::{CommandQueue, Level, Stamp};
use crate::settings::Settings;
use crate::time::{ClockStep, SensorClock, SensorTime, SteadyTime, TreeTime};

pub(super) struct Clock {
    now: TreeTime,
    sensor_clock: SensorClock,
    last_steady: SteadyTime,
    pub(super) is_paused: bool,
    /// Whether the clock is stopped because a restored mission is not yet ready.
    pub(super) is_held: bool,
}

impl Clock {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            now: TreeTime::ZERO,
            sensor_clock: SensorClock::new(settings.use_sim_time, settings.max_clock_step),
            last_steady: SteadyTime::ZERO,
            is_paused: false,
            is_held: false,
        }
    }

    pub(super) fn now(&self) -> TreeTime {
        self.now
    }

    /// Sets the clock to `time`, and stops it until `is_held` is cleared.
    pub(super) fn hold_at(&mut self, time: TreeTime) {
        (self.now, self.is_held) = (time, true);
    }

    pub(super) fn sensor_time(&self) -> SensorTime {
        self.sensor_clock.now()
    }

    pub(super) fn on_steady(&mut self, now: SteadyTime) {
        self.last_steady = now;
        self.advance_with(|clock| clock.on_steady(now));
    }

    pub(super) fn on_message(&mut self, stamp: Stamp, out: &mut CommandQueue) -> ClockStep {
        let step = self.advance_with(|clock| clock.on_message(stamp));
        let (direction, size) = match step {
            ClockStep::Normal => return step,
            ClockStep::JumpForward(size) => ("forward", format_duration(size)),
            ClockStep::JumpBack(size) => ("back", format_duration(size)),
        };
        let line = format!("/clock jumped {direction} by {size}; no limit counts the jump");
        out.log(Level::Warn, line);
        step
    }

    /// Updates the sensor clock, and advances by as much as it does unless the mission is paused.
    fn advance_with<T>(&mut self, update: impl FnOnce(&mut SensorClock) -> T) -> T {
        let before = self.sensor_clock.now();
        let result = update(&mut self.sensor_clock);
        if !self.is_paused && !self.is_held {
            self.now = self.now + (self.sensor_clock.now() - before);
        }
        result
    }

    /// Returns when `time` comes on the steady clock. Simulated time advances only with a message,
    /// which wakes the driver anyway.
    pub(super) fn steady_time_of(&self, time: TreeTime) -> SteadyTime {
        let is_stopped =
            self.sensor_clock.is_simulated() || self.is_paused || time == TreeTime::NEVER;
        if is_stopped { SteadyTime::NEVER } else { self.last_steady + (time - self.now) }
    }
}
