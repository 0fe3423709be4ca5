//! The steady clock or, under `use_sim_time`, `/clock` without its jumps.

use std::time::Duration;

use super::{SensorTime, Stamp, SteadyTime};

/// The source of [`SensorTime`]. A paused simulator stops it, and a paused mission does not.
#[derive(Clone, Copy, Debug)]
pub struct SensorClock {
    now: SensorTime,
    is_simulated: bool,
    max_step: Duration,
    last_stamp: Option<Stamp>,
}

/// How a message on `/clock` differs from the previous one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockStep {
    /// Time has passed normally, or not at all.
    Normal,
    /// A step forward of this size, which exceeds `max_clock_step` and adds no time.
    JumpForward(Duration),
    /// A step back of this size, which adds no time.
    JumpBack(Duration),
}

impl SensorClock {
    /// Creates a clock at zero. If it `is_simulated`, a step longer than `max_step` is a jump.
    pub fn new(is_simulated: bool, max_step: Duration) -> Self {
        Self { now: SensorTime::ZERO, is_simulated, max_step, last_stamp: None }
    }

    /// Makes the clock follow `/clock` from its current time on.
    pub fn switch_to_simulated(&mut self, max_step: Duration) {
        (self.is_simulated, self.max_step) = (true, max_step);
    }

    /// Returns the current time.
    pub fn now(&self) -> SensorTime {
        self.now
    }

    /// Returns whether the clock follows `/clock`.
    pub fn is_simulated(&self) -> bool {
        self.is_simulated
    }

    /// Advances to the steady time `now`, unless the clock follows `/clock`.
    pub fn on_steady(&mut self, now: SteadyTime) {
        if !self.is_simulated {
            self.now = SensorTime::ZERO + now.elapsed();
        }
    }

    /// Handles a message on `/clock`, if the clock follows that topic.
    pub fn on_message(&mut self, stamp: Stamp) -> ClockStep {
        let Some(last) = self.last_stamp.replace(stamp).filter(|_| self.is_simulated) else {
            return ClockStep::Normal;
        };
        match stamp.checked_sub(last) {
            Some(step) if step <= self.max_step => {
                self.now = self.now + step;
                ClockStep::Normal
            }
            Some(step) => ClockStep::JumpForward(step),
            None => ClockStep::JumpBack(last - stamp),
        }
    }
}
