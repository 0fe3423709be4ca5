//! The age of the odometry, and the acceleration between its last two messages.

use std::time::Duration;

use crate::geometry::Odometry;
use crate::time::{Freshness, SensorTime, Stamp};

/// Odometry whose stamp has not advanced for longer than this is stale.
const MAX_AGE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct OdometryHistory {
    pub(super) now: SensorTime,
    freshness: Freshness,
    /// The stamp and the linear velocity of the latest message.
    latest: Option<(Stamp, f64)>,
    acceleration: Option<f64>,
}

impl OdometryHistory {
    pub(crate) fn update(&mut self, odometry: &Odometry) {
        self.freshness.update(self.now, odometry.time);
        let latest = odometry.time.stamp.map(|stamp| (stamp, odometry.twist.linear));
        let samples = std::mem::replace(&mut self.latest, latest).zip(latest);
        self.acceleration = samples.and_then(|((previous_stamp, previous), (stamp, velocity))| {
            let interval = stamp.checked_sub(previous_stamp).filter(|it| !it.is_zero())?;
            Some((velocity - previous) / interval.as_secs_f64())
        });
    }

    pub(crate) fn is_fresh(&self) -> bool {
        self.freshness.is_fresh(self.now, MAX_AGE)
    }

    /// Returns the linear acceleration in m/s², if the odometry is fresh.
    pub(crate) fn acceleration(&self) -> Option<f64> {
        self.acceleration.filter(|_| self.is_fresh())
    }
}
