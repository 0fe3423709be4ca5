//! The object that the following server sees.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::geometry::Pose;
use crate::sim::deserialize::{MapPose, deserialize_mapping, deserialize_positive};

/// The key `followed_object`: an object that moves through waypoints from time zero, and then stays
/// at the last.
#[derive(Clone, Debug, PartialEq)]
pub struct FollowedObject {
    /// Never empty.
    waypoints: Vec<Pose>,
    speed: f64,
}

impl FollowedObject {
    pub(in crate::sim) fn from_fixed_pose(pose: Pose) -> Self {
        Self { waypoints: vec![pose], speed: default_speed() }
    }

    /// Returns the object's pose at `time`, and whether it is still moving.
    pub(in crate::sim) fn compute_pose(&self, time: Duration) -> (Pose, bool) {
        let mut distance = self.speed * time.as_secs_f64();
        for &[from, to] in self.waypoints.array_windows() {
            if distance < from.distance(to) {
                return (from.interpolate(to, distance / from.distance(to)), true);
            }
            distance -= from.distance(to);
        }
        (self.waypoints[self.waypoints.len() - 1], false)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FollowedObjectKeys {
    waypoints: Vec<MapPose>,
    #[serde(default = "default_speed", deserialize_with = "deserialize_positive")]
    speed: f64,
}

fn default_speed() -> f64 {
    0.2
}

impl<'de> Deserialize<'de> for FollowedObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_mapping(deserializer, |FollowedObjectKeys { waypoints, speed }| {
            if waypoints.is_empty() {
                return Err("`waypoints` is empty; expected at least one pose".to_owned());
            }
            Ok(Self { waypoints: waypoints.into_iter().map(|MapPose(pose)| pose).collect(), speed })
        })
    }
}
