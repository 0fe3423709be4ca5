//! Poses and velocities in the plane, and the rigid transforms that TF carries.

use std::f64::consts::{PI, TAU};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::time::SampleTime;

/// A position in metres and a heading in radians.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    pub yaw: f64,
}

impl Pose {
    /// Returns the straight-line distance to `other`.
    pub fn distance(self, other: Self) -> f64 {
        let (dx, dy) = (other.x - self.x, other.y - self.y);
        (dx * dx + dy * dy).sqrt()
    }

    /// Returns whether no part is NaN or infinite.
    pub fn is_finite(self) -> bool {
        (self.x + self.y + self.yaw).is_finite()
    }

    /// Returns the point at `fraction` of the line to `other`, facing along that line.
    pub fn interpolate(self, other: Self, fraction: f64) -> Self {
        Self {
            x: self.x + (other.x - self.x) * fraction,
            y: self.y + (other.y - self.y) * fraction,
            yaw: self.bearing(other),
        }
    }

    /// Returns the heading from this pose to `other`.
    pub fn bearing(self, other: Self) -> f64 {
        (other.y - self.y).atan2(other.x - self.x)
    }
}

impl fmt::Display for Pose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({:.2}, {:.2}, {:.0}°)", self.x, self.y, self.yaw.to_degrees())
    }
}

/// Returns `pose`, which is given in `frame`, in the frame that `frame` is given in.
pub fn compose(frame: Pose, pose: Pose) -> Pose {
    let (sin, cos) = frame.yaw.sin_cos();
    Pose {
        x: frame.x + cos * pose.x - sin * pose.y,
        y: frame.y + sin * pose.x + cos * pose.y,
        yaw: wrap_angle(frame.yaw + pose.yaw),
    }
}

/// Returns `angle` wrapped to -π..π.
pub fn wrap_angle(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// A rotation in ROS's order: x, y, z, w.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quaternion(pub [f64; 4]);

impl Quaternion {
    /// Creates a rotation by `yaw` about the vertical axis.
    pub fn from_yaw(yaw: f64) -> Self {
        let (z, w) = (yaw / 2.0).sin_cos();
        Self([0.0, 0.0, z, w])
    }

    /// Returns the heading of the rotated x axis. The quaternion need not be normalised.
    pub fn yaw(self) -> f64 {
        let [x, y, z, w] = self.0;
        (2.0 * (w * z + x * y)).atan2(w * w + x * x - y * y - z * z)
    }
}

/// A base's velocity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Twist {
    /// Metres per second.
    pub linear: f64,
    /// Radians per second.
    pub angular: f64,
}

impl Twist {
    /// Returns both velocities multiplied by `factor`, which keeps the curvature.
    pub fn scale(self, factor: f64) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }
}

/// One edge of the TF tree: the pose of `child` in `parent`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Transform {
    pub parent: Arc<str>,
    pub child: Arc<str>,
    pub translation: [f64; 3],
    pub rotation: Quaternion,
    /// From `tf_static`, which is sent only once.
    pub is_static: bool,
    #[serde(flatten)]
    pub time: SampleTime,
}

/// One message of odometry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Odometry {
    /// The base's measured velocity.
    #[serde(flatten)]
    pub twist: Twist,
    /// The base's pose in `frame`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
    /// The odometry's frame. It may be empty.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub frame: Arc<str>,
    /// When it was measured.
    #[serde(flatten)]
    pub time: SampleTime,
}

impl From<Twist> for Odometry {
    fn from(twist: Twist) -> Self {
        Self { twist, ..Self::default() }
    }
}
