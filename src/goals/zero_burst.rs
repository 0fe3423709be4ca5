//! A few zero velocities: a single one could be lost, and an endless stream would lock the base.

use std::time::Duration;

use crate::protocol::{Command, CommandQueue};
use crate::time::SteadyTime;

const BURST_LENGTH: u8 = 10;
const BURST_PERIOD: Duration = Duration::from_millis(30);

#[derive(Debug, Default)]
pub(super) struct ZeroBurst {
    remaining: u8,
    next: SteadyTime,
}

impl ZeroBurst {
    pub(super) fn start(&mut self, now: SteadyTime) {
        *self = Self { remaining: BURST_LENGTH, next: now };
    }

    pub(super) fn abort(&mut self) {
        self.remaining = 0;
    }

    pub(super) fn step(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        if now >= self.next_wake() {
            out.push(Command::ZeroVelocity);
            *self = Self { remaining: self.remaining - 1, next: now + BURST_PERIOD };
        }
    }

    pub(super) fn next_wake(&self) -> SteadyTime {
        if self.remaining > 0 { self.next } else { SteadyTime::NEVER }
    }
}
