//! Rigid transforms in three dimensions.

use std::ops::Mul;

use transforms::geometry::{Quaternion as Rotation, Vector3};

use crate::geometry::{Pose, Quaternion, Transform};

/// A rotation and then a translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Isometry {
    translation: Vector3,
    rotation: Rotation,
}

impl Isometry {
    pub(crate) const IDENTITY: Self =
        Self { translation: Vector3::zero(), rotation: Rotation::identity() };

    /// Normalises `rotation`. If that is impossible, the result is not finite.
    pub(crate) fn new([x, y, z]: [f64; 3], rotation: Quaternion) -> Self {
        let [qx, qy, qz, qw] = rotation.0;
        let invalid = Rotation::from_wxyz(f64::NAN, 0.0, 0.0, 0.0);
        let rotation = Rotation::from_wxyz(qw, qx, qy, qz).normalize().unwrap_or(invalid);
        Self { translation: Vector3::new(x, y, z), rotation }
    }

    pub(crate) fn translation(self) -> [f64; 3] {
        [self.translation.x, self.translation.y, self.translation.z]
    }

    pub(crate) fn rotation(self) -> Quaternion {
        Quaternion([self.rotation.x, self.rotation.y, self.rotation.z, self.rotation.w])
    }

    pub(crate) fn project_to_plane(self) -> Pose {
        Pose { x: self.translation.x, y: self.translation.y, yaw: self.rotation().yaw() }
    }

    pub(crate) fn is_finite(self) -> bool {
        self.translation().into_iter().chain(self.rotation().0).all(f64::is_finite)
    }

    pub(super) fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self { translation: rotation.rotate_vector(self.translation) * -1.0, rotation }
    }

    /// Returns `self` for a `fraction` of 0, and `other` for 1.
    pub(super) fn interpolate(self, other: Self, fraction: f64) -> Self {
        Self {
            translation: self.translation + (other.translation - self.translation) * fraction,
            rotation: self.rotation.slerp(other.rotation, fraction),
        }
    }

    /// Returns whether the two differ by at most `tolerance`, in metres and in radians.
    pub(super) fn is_near(self, other: Self, tolerance: f64) -> bool {
        let Vector3 { x, y, z } = self.translation - other.translation;
        let half_angle_cosine = (self.rotation.conjugate() * other.rotation).w.abs();
        x * x + y * y + z * z <= tolerance * tolerance
            && half_angle_cosine >= 1.0 - tolerance * tolerance / 8.0
    }
}

impl From<&Transform> for Isometry {
    fn from(transform: &Transform) -> Self {
        Self::new(transform.translation, transform.rotation)
    }
}

impl Mul for Isometry {
    type Output = Self;

    fn mul(self, child: Self) -> Self {
        Self {
            translation: self.rotation.rotate_vector(child.translation) + self.translation,
            rotation: self.rotation * child.rotation,
        }
    }
}
