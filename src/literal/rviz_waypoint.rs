//! A waypoint as RViz's Nav2 panel saves it.

use serde::Deserialize;

use super::Target;
use crate::geometry::Quaternion;

/// A pose in the global frame.
#[derive(Deserialize)]
#[serde(try_from = "SavedPose")]
pub(super) struct RvizWaypoint(pub(super) Target);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`pose: [x, y, z]` and `orientation: [w, x, y, z]`")]
struct SavedPose {
    pose: [f64; 3],
    orientation: [f64; 4],
}

impl TryFrom<SavedPose> for RvizWaypoint {
    type Error = &'static str;

    fn try_from(SavedPose { pose, orientation }: SavedPose) -> Result<Self, Self::Error> {
        if !pose.iter().chain(&orientation).all(|number| number.is_finite()) {
            return Err("a number in `pose` or `orientation` is not finite");
        }
        if orientation.iter().all(|part| part.abs() < 1e-6) {
            return Err("the quaternion `orientation` is zero");
        }
        let [w, x, y, z] = orientation;
        let orientation = Some(Quaternion([x, y, z, w]));
        Ok(Self(Target { frame: None, position: pose, orientation, stamp: None }))
    }
}
