//! Pose literals: `x;y`, `x;y;yaw`, or Nav2's nine fields.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use super::{parse_number, strip_unit};
use crate::geometry::{Pose, Quaternion};
use crate::time::Stamp;

/// The maximum yaw without a unit: a full turn in radians, rounded up.
const MAX_BARE_YAW: f64 = 6.3;

/// A pose as written, before it is transformed to the global frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The frame of the pose. `None` is the global frame.
    pub frame: Option<Arc<str>>,
    /// x, y and z in metres.
    pub position: [f64; 3],
    /// The final orientation. `None` leaves it unconstrained.
    pub orientation: Option<Quaternion>,
    /// The time of measurement in `frame`. `None` selects the latest transform, as a zero stamp
    /// does in ROS.
    pub stamp: Option<Stamp>,
}

/// An error from parsing a pose.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs)]
pub enum TargetError {
    #[error("`{0}` is not a pose; write x;y, x;y;yaw or stamp;frame;x;y;z;qx;qy;qz;qw")]
    Malformed(String),
    #[error("`{0}` is not a pose; separate the numbers with `;` and write decimals with `.`")]
    Separator(String),
    #[error("`{field}` in the pose `{text}` is not a finite number")]
    Number { text: String, field: String },
    #[error("the yaw of the pose `{0}` is over a full turn in radians; for degrees write {1}deg")]
    Degrees(String, String),
    #[error("the quaternion of the pose `{0}` is zero")]
    ZeroQuaternion(String),
    #[error("the JSON is not a PoseStamped: {0}")]
    Json(String),
    #[error("`{0}` is neither a pose (x;y;yaw) nor a known place{1}")]
    UnknownPlace(String, String),
    #[error("`{0}` is a route, but one pose is expected")]
    Route(String),
}

impl From<Pose> for Target {
    fn from(Pose { x, y, yaw }: Pose) -> Self {
        Self {
            frame: None,
            position: [x, y, 0.0],
            orientation: Some(Quaternion::from_yaw(yaw)),
            stamp: None,
        }
    }
}

/// Converts to a planar pose in the target's own frame. A missing orientation gives a yaw of zero.
impl From<&Target> for Pose {
    fn from(target: &Target) -> Self {
        let [x, y, _] = target.position;
        Self { x, y, yaw: target.orientation.map_or(0.0, Quaternion::yaw) }
    }
}

impl Target {
    /// Parses the long form in JSON: `{"x": 1, "y": 2, "yaw": "90deg", "frame": "map"}`.
    pub(crate) fn from_json(mut json: Json) -> Result<Self, serde_json::Error> {
        // Unlike YAML, JSON does not read a number as a string, which a yaw with a unit needs.
        let fields = json.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
        fields
            .filter(|field| field.is_number())
            .for_each(|field| *field = field.to_string().into());
        serde_json::from_value(json)
    }

    pub(super) fn from_fields(text: &str) -> Result<Self, TargetError> {
        let create_number_error = |field: &str| match field.contains(',') {
            true => TargetError::Separator(text.into()),
            false => TargetError::Number { text: text.into(), field: field.into() },
        };
        let number = |field| parse_number(field).ok_or_else(|| create_number_error(field));
        let planar = |x, y, orientation| {
            Ok(Self {
                frame: None,
                position: [number(x)?, number(y)?, 0.0],
                orientation,
                stamp: None,
            })
        };
        match split_fields(text)[..] {
            [x, y] => planar(x, y, None),
            [x, y, yaw] => {
                if parse_number(yaw).is_some_and(|radians| radians.abs() > MAX_BARE_YAW) {
                    return Err(TargetError::Degrees(text.into(), yaw.into()));
                }
                let yaw = parse_angle(yaw).ok_or_else(|| create_number_error(yaw))?;
                planar(x, y, Some(Quaternion::from_yaw(yaw)))
            }
            // Nine numbers are more likely three poses than one in a frame named by a number.
            [stamp, frame, x, y, z, qx, qy, qz, qw] if parse_number(frame).is_none() => {
                number(stamp)?;
                let rotation = [number(qx)?, number(qy)?, number(qz)?, number(qw)?];
                if is_zero_quaternion(rotation) {
                    return Err(TargetError::ZeroQuaternion(text.into()));
                }
                Ok(Self {
                    frame: (!frame.is_empty()).then(|| frame.into()),
                    position: [number(x)?, number(y)?, number(z)?],
                    orientation: Some(Quaternion(rotation)),
                    stamp: None,
                })
            }
            _ => Err(TargetError::Malformed(text.into())),
        }
    }
}

/// Formats the literal that parses back to this target, or with `{:#}` a short form for logs.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.position;
        if f.alternate() {
            match self.orientation {
                Some(rotation) => Pose { x, y, yaw: rotation.yaw() }.fmt(f)?,
                None => write!(f, "({x:.2}, {y:.2})")?,
            }
            return self.frame.iter().try_for_each(|frame| write!(f, " in {frame}"));
        }
        match (&self.frame, self.orientation) {
            (None, None) => write!(f, "{x};{y}"),
            (None, Some(rotation)) => write!(f, "{x};{y};{}", rotation.yaw()),
            (Some(frame), rotation) => {
                let [qx, qy, qz, qw] = rotation.unwrap_or(Quaternion::from_yaw(0.0)).0;
                write!(f, "0;{frame};{x};{y};{z};{qx};{qy};{qz};{qw}")
            }
        }
    }
}

/// Deserializes `1;2;90deg`, `[1, 2, 90deg]` or `{x: 1, y: 2, yaw: 90deg, frame: map}`.
impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PoseVisitor)
    }
}

struct PoseVisitor;

impl<'de> Visitor<'de> for PoseVisitor {
    type Value = Target;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a pose, such as 1.0;2.0;90deg")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Target, E> {
        Target::from_fields(text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Target, A::Error> {
        let fields = Vec::<String>::deserialize(SeqAccessDeserializer::new(seq))?;
        self.visit_str(&fields.join(";"))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Target, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields {
            x: String,
            y: String,
            #[serde(default)]
            yaw: String,
            frame: Option<Arc<str>>,
        }
        let Fields { x, y, yaw, frame } = Fields::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Target { frame, ..self.visit_str::<A::Error>(&format!("{x};{y};{yaw}"))? })
    }
}

pub(super) fn is_zero_quaternion(rotation: [f64; 4]) -> bool {
    rotation.iter().all(|part| part.abs() < 1e-6)
}

pub(super) fn split_fields(text: &str) -> Vec<&str> {
    let text = text.trim();
    text.strip_suffix(';').unwrap_or(text).split(';').map(str::trim).collect()
}

/// An angle in radians.
#[derive(Clone, Copy, Debug)]
pub struct Angle(pub f64);

/// Parses an angle and returns radians. A number without a unit is in radians.
pub fn parse_angle(text: &str) -> Option<f64> {
    match strip_unit(text, "deg").or_else(|| text.strip_suffix('°')) {
        Some(degrees) => parse_number(degrees).map(f64::to_radians),
        None => parse_number(strip_unit(text, "rad").unwrap_or(text)),
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;
    use std::f64::consts::FRAC_PI_2;

    use super::*;
    use crate::literal::Places;

    fn create_places() -> Places {
        Places::parse("places:\n  dock: 1;2;0\n  hall: 3;4\n", "places.yaml").unwrap()
    }

    fn parse(text: &str) -> Result<Target, TargetError> {
        Target::parse(text, &create_places())
    }

    #[test]
    fn a_yaw_over_a_full_turn_requires_a_unit() {
        let parse = |text| Target::parse(text, &Places::default());
        assert!(parse("1;1;90").unwrap_err().to_string().ends_with("write 90deg"));
        assert!(parse("1;1;-6.28").is_ok() && parse("1;1;90rad").is_ok());
    }

    #[test]
    fn every_syntax_parses_to_the_same_pose() {
        for text in ["1;2;1.5707963268", " 1 ; 2 ; 90 DEG ;", "1;2;90°", "0;map;1;2;0;0;0;1;1"] {
            let target = parse(text).unwrap();
            assert_eq!(target.position, [1.0, 2.0, 0.0], "{text}");
            assert!((target.orientation.unwrap().yaw() - FRAC_PI_2).abs() < 1e-9, "{text}");
        }
        assert_eq!(parse("3;4").unwrap().orientation, None);
        assert_eq!(parse("Hall"), parse("3;4"));
    }

    #[test]
    fn invalid_poses_return_specific_errors() {
        assert_matches!(parse("1,2,0"), Err(TargetError::Separator(_)));
        assert_matches!(parse("1,5;2,5"), Err(TargetError::Separator(_)));
        assert_matches!(parse("1;nan"), Err(TargetError::Number { field, .. }) if field == "nan");
        assert_matches!(parse("1;2;0;1"), Err(TargetError::Malformed(_)));
        assert_matches!(parse("1;2;0;3;4;0;5;6;0"), Err(TargetError::Malformed(_)));
        assert_matches!(parse("0;map;1;2;0;0;0;0;0"), Err(TargetError::ZeroQuaternion(_)));
        assert!(parse("dokc").unwrap_err().to_string().ends_with("did you mean `dock`?"));
    }

    #[test]
    fn parses_all_three_list_syntaxes() {
        for text in ["1;2;0 | hall", "dock;hall", "0;;1;2;0;0;0;0;1;0;;3;4;0;0;0;0;1"] {
            let list = Target::parse_list(text, &create_places()).unwrap();
            let positions: Vec<_> = list.iter().map(|target| target.position).collect();
            assert_eq!(positions, [[1.0, 2.0, 0.0], [3.0, 4.0, 0.0]], "{text}");
        }
    }
}
