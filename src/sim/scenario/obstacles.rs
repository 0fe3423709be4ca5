//! Obstacles and slow zones, which a scenario adds to its map.

use serde::{Deserialize, Deserializer};

use super::{DurationRange, Timing};
use crate::geometry::Pose;
use crate::sim::deserialize::{
    default_probability, deserialize_fraction, deserialize_mapping, deserialize_pose,
    deserialize_positive, deserialize_variant,
};

/// A disc or an axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The centre, with a yaw of zero.
    pub centre: Pose,
    /// A box's extent along x and y. Zero for a disc.
    pub size: [f64; 2],
    /// A disc's radius. Zero for a box.
    pub radius: f64,
}

impl Shape {
    fn new(
        centre: Pose,
        size: Option<[Length; 2]>,
        radius: Option<Length>,
    ) -> Result<Self, String> {
        match (size, radius) {
            _ if centre.yaw != 0.0 => Err(format!(
                "`at` has the yaw {}; expected none, as boxes are axis-aligned",
                centre.yaw
            )),
            (Some([x, y]), None) => Ok(Self { centre, size: [x.0, y.0], radius: 0.0 }),
            (None, Some(Length(radius))) => Ok(Self { centre, size: [0.0; 2], radius }),
            _ => Err("expected exactly one of `radius` and `size`".into()),
        }
    }

    /// Returns the signed distance from `pose` to the edge, which is zero or negative inside.
    #[inline]
    pub fn distance(&self, pose: Pose) -> f64 {
        let dx = (pose.x - self.centre.x).abs() - self.size[0] / 2.0;
        let dy = (pose.y - self.centre.y).abs() - self.size[1] / 2.0;
        (dx.max(0.0).powi(2) + dy.max(0.0).powi(2)).sqrt() + dx.max(dy).min(0.0) - self.radius
    }
}

#[derive(Deserialize)]
struct Length(#[serde(deserialize_with = "deserialize_positive")] f64);

/// A traversable area with a speed limit. The planner includes the extra time in its cost.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs)]
pub struct SlowZone {
    pub shape: Shape,
    pub speed: f64,
}

impl<'de> Deserialize<'de> for SlowZone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            #[serde(deserialize_with = "deserialize_pose")]
            at: Pose,
            size: Option<[Length; 2]>,
            radius: Option<Length>,
            #[serde(deserialize_with = "deserialize_positive")]
            speed: f64,
        }
        deserialize_mapping(deserializer, |Keys { at, size, radius, speed }| {
            Ok(Self { shape: Shape::new(at, size, radius)?, speed })
        })
    }
}

/// An obstacle that is not on the static map.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs)]
pub struct Obstacle {
    pub shape: Shape,
    /// The maximum random offset along each axis, sampled once per run.
    pub scatter: f64,
    pub timing: Timing,
    pub sensing: Sensing,
}

/// Selects when an obstacle is marked in the costmaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sensing {
    /// Marked while it is present.
    #[default]
    Live,
    /// Marked from its appearance until the costmap is cleared after its removal.
    Stale,
    /// Never marked, so the robot collides with it.
    Unseen,
}

impl<'de> Deserialize<'de> for Obstacle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            #[serde(deserialize_with = "deserialize_pose")]
            at: Pose,
            size: Option<[Length; 2]>,
            radius: Option<Length>,
            scatter: Option<Length>,
            #[serde(default)]
            from: DurationRange,
            r#for: Option<DurationRange>,
            #[serde(default = "default_probability", deserialize_with = "deserialize_fraction")]
            chance: f64,
            #[serde(default, deserialize_with = "deserialize_variant")]
            sensing: Sensing,
        }
        deserialize_mapping(deserializer, |keys: Keys| {
            Ok(Self {
                shape: Shape::new(keys.at, keys.size, keys.radius)?,
                scatter: keys.scatter.map_or(0.0, |Length(scatter)| scatter),
                timing: Timing { start: keys.from, duration: keys.r#for, probability: keys.chance },
                sensing: keys.sensing,
            })
        })
    }
}
