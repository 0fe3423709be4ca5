//! The battery's charge, which falls linearly, and rises while the robot is on its dock.

use std::time::Duration;

use crate::geometry::Pose;
use crate::sim::Battery;

/// A robot that is this far from where it docked has left the charger, in metres.
const MAX_CONTACT_DISTANCE: f64 = 0.05;

#[derive(Debug)]
pub(super) struct BatteryState {
    battery: Battery,
    /// When charging last started or stopped, and the charge at that time.
    last_change: (Duration, f64),
    /// The pose at which the robot docked, while it is charging.
    contact_pose: Option<Pose>,
}

impl BatteryState {
    pub(super) fn new(battery: Battery, start: Pose) -> Self {
        let contact_pose = battery.is_docked.then_some(start);
        Self { battery, last_change: (Duration::ZERO, battery.charge), contact_pose }
    }

    pub(super) fn is_charging(&self) -> bool {
        self.contact_pose.is_some()
    }

    /// Returns the charge at `now`, from 0 to 1.
    pub(super) fn charge_at(&self, now: Duration) -> f64 {
        let (time, charge) = self.last_change;
        let get_fraction = |total: Duration| match total.is_zero() {
            true => 1.0,
            false => (now - time).div_duration_f64(total),
        };
        match self.is_charging() {
            true => (charge + get_fraction(self.battery.charge_time)).min(1.0),
            false => (charge - self.battery.discharge_time.map_or(0.0, get_fraction)).max(0.0),
        }
    }

    /// Starts charging at `contact_pose`, or stops if that is `None`.
    pub(super) fn set_contact(&mut self, now: Duration, contact_pose: Option<Pose>) {
        self.last_change = (now, self.charge_at(now));
        self.contact_pose = contact_pose;
    }

    /// Stops charging if the robot, which is at `pose`, has driven off the charger.
    pub(super) fn update_contact(&mut self, now: Duration, pose: Pose) {
        if self.contact_pose.is_some_and(|contact| contact.distance(pose) > MAX_CONTACT_DISTANCE) {
            self.set_contact(now, None);
        }
    }
}
