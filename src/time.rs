//! Instants on the three clocks, as types that cannot be mixed up.

mod freshness;
mod sensor_clock;

use std::marker::PhantomData;
use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use freshness::{Freshness, SampleTime};
pub use sensor_clock::{ClockStep, SensorClock};

/// A time on another process's clock, since that clock's epoch.
pub type Stamp = Duration;
/// The host's monotonic clock, on which the protocol's timeouts run.
pub type SteadyTime = Instant<Steady>;
/// The clock that trees run on. It never steps back and never jumps.
pub type TreeTime = Instant<Tree>;
/// The clock on which sensor readings age. See [`SensorClock`].
pub type SensorTime = Instant<Sensor>;

/// Marks [`SensorTime`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sensor;
/// Marks [`SteadyTime`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Steady;
/// Marks [`TreeTime`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tree;

/// Nanoseconds since a clock's start. Arithmetic saturates, so a huge timeout never expires.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Instant<Clock>(u64, #[serde(skip)] PhantomData<Clock>);

impl<Clock> Instant<Clock> {
    /// The clock's start.
    pub const ZERO: Self = Self(0, PhantomData);
    /// Later than anything that happens.
    pub const NEVER: Self = Self(u64::MAX, PhantomData);

    /// Returns the time since the clock's start.
    pub const fn elapsed(self) -> Duration {
        Duration::from_nanos(self.0)
    }

    /// Returns the next multiple of `period`, so that periodic tasks share their wake-ups.
    pub fn next_multiple_of(self, period: Duration) -> Self {
        let period = period.as_nanos() as u64;
        Self((self.0 / period + 1).saturating_mul(period), PhantomData)
    }

    /// Returns the instant that is `duration` earlier, or else the clock's start.
    pub(crate) fn saturating_sub(self, duration: Duration) -> Self {
        Self::ZERO + self.elapsed().saturating_sub(duration)
    }
}

impl<Clock> Add<Duration> for Instant<Clock> {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        let nanos = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(nanos), PhantomData)
    }
}

impl<Clock> Sub for Instant<Clock> {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}
