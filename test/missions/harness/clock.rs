//! A simulator's `/clock`, as a function of the steady time.

use std::time::Duration;

/// A change that a user makes to a simulator's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ClockChange {
    /// Sets the real-time factor. At zero the clock is paused and publishes a constant stamp.
    Rate(f64),
    /// Pauses the clock and stops publishing.
    Silence,
    Forward(Duration),
    Back(Duration),
    Reset,
}

#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub(crate) period: Duration,
    /// Sorted by time. The last change must leave the clock running, or the mission never ends.
    pub(crate) changes: Vec<(Duration, ClockChange)>,
}

impl Clock {
    /// Returns the stamp at the steady time `now`, and whether it is published.
    pub(crate) fn read(&self, now: Duration) -> (Duration, bool) {
        let (mut stamp, mut last_change_time, mut rate, mut is_published) =
            (Duration::from_secs(1000), Duration::ZERO, 1.0, true);
        for &(at, change) in self.changes.iter().take_while(|(at, _)| *at <= now) {
            (stamp, last_change_time) = (stamp + (at - last_change_time).mul_f64(rate), at);
            match change {
                ClockChange::Rate(new_rate) => (rate, is_published) = (new_rate, true),
                ClockChange::Silence => (rate, is_published) = (0.0, false),
                ClockChange::Forward(step) => stamp += step,
                ClockChange::Back(step) => stamp = stamp.saturating_sub(step),
                ClockChange::Reset => stamp = Duration::ZERO,
            }
        }
        (stamp + (now - last_change_time).mul_f64(rate), is_published)
    }
}
