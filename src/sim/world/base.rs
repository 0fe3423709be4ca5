//! The differential-drive base.

use std::time::Duration;

use super::{World, WorldView};
use crate::geometry::{Pose, Twist, compose, wrap_angle};

/// The period of the physics, of the odometry and of Nav2's controller.
pub(in crate::sim) const STEP_PERIOD: Duration = Duration::from_millis(50);
/// Nav2's velocity smoother stops a base that receives no command for this long.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(in crate::sim) struct Base {
    pub(in crate::sim) pose: Pose,
    pub(in crate::sim) twist: Twist,
    /// Whether the base is in contact with a wall or an obstacle.
    pub(in crate::sim) is_in_contact: bool,
    pub(in crate::sim) command: Twist,
    command_time: Option<Duration>,
    /// The base keeps its velocity and ignores commands until this time.
    pub(in crate::sim) coast_until: Duration,
    /// Whether an external simulator moves the base.
    pub(in crate::sim) is_external: bool,
}

impl Base {
    pub(in crate::sim) fn new(pose: Pose) -> Self {
        Self { pose, ..Self::default() }
    }

    /// Sets the velocity command. As on `cmd_vel`, the last command wins.
    pub(in crate::sim) fn set_command(&mut self, now: Duration, twist: Twist) {
        (self.command, self.command_time) = (twist, Some(now));
    }

    /// Returns whether the base's speed is at least 1 mm/s or 1 mrad/s.
    pub(in crate::sim) fn is_moving(&self) -> bool {
        self.twist.linear.abs().max(self.twist.angular.abs()) >= 1e-3
    }

    /// Returns whether the last command is within the base's command timeout.
    pub(in crate::sim) fn has_recent_command(&self, now: Duration) -> bool {
        self.command_time.is_some_and(|time| now <= time + COMMAND_TIMEOUT)
    }

    /// Returns the command, scaled down to the speed limit at the current pose.
    pub(in crate::sim) fn target_twist(&self, world: &World) -> Twist {
        // Scaling both components equally preserves the curvature.
        let scale = (world.speed_limit(self.pose, 0.0) / self.command.linear.abs()).min(1.0);
        self.command.scale(scale)
    }

    /// Advances by one [`STEP_PERIOD`], which ends at `now`.
    pub(in crate::sim) fn step(
        &mut self,
        now: Duration,
        world: &World,
        is_powered: bool,
        has_timeout: bool,
    ) {
        if !is_powered || has_timeout && !self.has_recent_command(now) {
            self.command = Twist::default();
        }
        if self.is_external {
            return;
        }
        let (limits, seconds) = (world.limits, STEP_PERIOD.as_secs_f64());
        if now >= self.coast_until {
            let target = self.target_twist(world);
            let approach = |value: f64, target: f64, rate: f64| {
                target.clamp(value - rate * seconds, value + rate * seconds)
            };
            self.twist = Twist {
                linear: approach(self.twist.linear, target.linear, limits.acceleration),
                angular: approach(self.twist.angular, target.angular, limits.turn_acceleration),
            };
        }
        if self.twist == Twist::default() {
            return;
        }
        let next = self.predict_pose(self.twist, seconds);
        if world.is_blocked(WorldView::GroundTruth, self.pose, next) {
            (self.twist.linear, self.pose.yaw, self.is_in_contact) = (0.0, next.yaw, true);
        } else {
            self.pose = next;
            self.is_in_contact =
                self.is_in_contact && world.clearance(WorldView::GroundTruth, next) < 0.05;
        }
    }

    /// Returns the pose after moving at `twist` for a short duration of `seconds`.
    pub(in crate::sim) fn predict_pose(&self, twist: Twist, seconds: f64) -> Pose {
        let Pose { x, y, yaw } = self.pose;
        let (length, turn) = (twist.linear * seconds, twist.angular * seconds);
        let (sin, cos) = (yaw + turn / 2.0).sin_cos();
        Pose { x: x + length * cos, y: y + length * sin, yaw: wrap_angle(yaw + turn) }
    }
}

/// Returns `pose` relative to `frame`: the inverse of [`compose`].
pub(in crate::sim) fn to_relative_pose(frame: Pose, pose: Pose) -> Pose {
    let inverse_rotation = Pose { yaw: -frame.yaw, ..Pose::default() };
    compose(inverse_rotation, Pose { x: pose.x - frame.x, y: pose.y - frame.y, ..pose })
}
