//! A message of any ROS type, as JSON.

use std::sync::Arc;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};
use yaml_serde::Value as Yaml;

use super::FieldSelection;
use crate::geometry::Quaternion;
use crate::literal::Target;

/// JSON has no infinities and no NaN, so each is an object with this key, which no ROS field has.
const FLOAT_KEY: &str = "$float";

/// A message's fields. Cheap to clone. See [`DynamicMessage::encode_float`] for infinities and NaN.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct DynamicMessage(Arc<Json>);

/// Keeps YAML's `.inf` and `.nan`.
impl<'de> Deserialize<'de> for DynamicMessage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let yaml = Yaml::deserialize(deserializer)?;
        convert_yaml(&yaml).map(Self::from).map_err(D::Error::custom)
    }
}

fn convert_yaml(yaml: &Yaml) -> serde_json::Result<Json> {
    match yaml {
        Yaml::Sequence(items) => items.iter().map(convert_yaml).collect(),
        Yaml::Mapping(members) => (members.iter())
            .map(|(name, value)| match name.as_str() {
                Some(name) => Ok((name, convert_yaml(value)?)),
                None => Err(Error::custom("a field's name must be a string")),
            })
            .collect(),
        Yaml::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            Ok(DynamicMessage::encode_float(float))
        }
        scalar => serde_json::to_value(scalar),
    }
}

impl From<Json> for DynamicMessage {
    fn from(json: Json) -> Self {
        Self(Arc::new(json))
    }
}

impl DynamicMessage {
    /// Returns the whole message.
    pub fn json(&self) -> &Json {
        &self.0
    }

    /// Returns the field at a path such as `pose.position.x` or `ranges.0`. The empty path is the
    /// whole message.
    pub fn get(&self, path: &str) -> Option<&Json> {
        path.split_terminator('.').try_fold(self.json(), |json, step| match json {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            json => json.get(step),
        })
    }

    /// Returns the fields of `selection`, as a driver passes them. A path that the message lacks is
    /// omitted. With `None`, or for a simulated response with no fields, returns the message itself.
    pub fn project(&self, selection: Option<&FieldSelection>) -> Self {
        let Some(selection) = selection.filter(|_| !self.0.is_null()) else { return self.clone() };
        let mut projection = json!({});
        for path in selection.paths() {
            if let Some(field) = self.get(path) {
                let segments = path.split_terminator('.');
                *segments.fold(&mut projection, |parent, segment| &mut parent[segment]) =
                    field.clone();
            }
        }
        projection.into()
    }

    /// Returns the number at `path`, which may be infinite but is not NaN.
    pub fn number(&self, path: &str) -> Option<f64> {
        Self::float_in(self.get(path)?).filter(|number| !number.is_nan())
    }

    /// Returns `number` as a field: a JSON number if it is finite, or else like `{"$float": "inf"}`.
    pub fn encode_float(number: f64) -> Json {
        if number.is_finite() { number.into() } else { json!({FLOAT_KEY: number.to_string()}) }
    }

    /// Returns the number in `field`, which may be infinite or NaN.
    pub fn float_in(field: &Json) -> Option<f64> {
        field.as_f64().or_else(|| field.get(FLOAT_KEY)?.as_str()?.parse().ok())
    }

    /// Returns whether the field at `path` is the boolean true.
    pub fn is_true(&self, path: &str) -> bool {
        self.get(path) == Some(&Json::Bool(true))
    }

    /// Returns the `builtin_interfaces/Duration` at `path`, if it is not negative.
    pub fn duration(&self, path: &str) -> Option<Duration> {
        Self::duration_in(self.get(path)?)
    }

    /// Returns the Duration or the Time in `field`, if it is not negative.
    pub fn duration_in(field: &Json) -> Option<Duration> {
        let [seconds, nanos] = ["sec", "nanosec"].map(|part| field[part].as_u64());
        Some(Duration::from_secs(seconds?).saturating_add(Duration::from_nanos(nanos?)))
    }

    /// Returns `pose`, which is in `frame`, as a PoseStamped. Its stamp is zero, which means "now"
    /// to every server, whatever its clock.
    pub fn encode_pose(frame: &str, pose: impl Into<Target>) -> Json {
        let mut fields = Self::any_pose(frame, &pose.into());
        json!({"header": fields["header"].take(), "pose": fields["pose"].take()})
    }

    /// Returns `duration` as a Duration or a Time, whose seconds saturate at `i32::MAX`.
    pub fn encode_duration(duration: Duration) -> Json {
        let seconds = duration.as_secs().try_into().unwrap_or(i32::MAX);
        json!({"sec": seconds, "nanosec": duration.subsec_nanos()})
    }

    /// Returns the string at `path`.
    pub fn string(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// Returns the PoseStamped, Pose, Pose2D or Point at `path`.
    pub fn pose(&self, path: &str) -> Option<Target> {
        Self::pose_in(self.get(path)?)
    }

    /// Returns the pose in `stamped`, if that is a PoseStamped, a Pose, a Pose2D or a Point.
    pub fn pose_in(stamped: &Json) -> Option<Target> {
        let frame = stamped["header"]["frame_id"].as_str().filter(|frame| !frame.is_empty());
        let pose = stamped.get("pose").or(stamped.get("point")).unwrap_or(stamped);
        let point = pose.get("position").unwrap_or(pose);
        let position =
            [point["x"].as_f64()?, point["y"].as_f64()?, point["z"].as_f64().unwrap_or(0.0)];
        let orientation = match pose.get("orientation") {
            Some(rotation) => {
                let [x, y, z, w] = ["x", "y", "z", "w"].map(|part| rotation[part].as_f64());
                // A quaternion of all zeroes leaves the heading unspecified.
                Some(Quaternion([x?, y?, z?, w?])).filter(|rotation| rotation.0 != [0.0; 4])
            }
            None => pose["theta"].as_f64().map(Quaternion::from_yaw),
        };
        let stamp = Self::duration_in(&stamped["header"]["stamp"]);
        // A quaternion has x and y too.
        point.get("w").is_none().then(|| Target {
            frame: frame.map(Arc::from),
            position,
            orientation,
            stamp: stamp.filter(|stamp| !stamp.is_zero()),
        })
    }

    /// Returns the poses in `list`, if it is a list of nothing else.
    pub fn extract_poses(list: &Json) -> Option<Vec<Target>> {
        list.as_array()?.iter().map(Self::pose_in).collect()
    }

    /// Returns the frame and the poses of a Path or a PoseArray.
    pub fn path_in(path: &Json) -> Option<(Arc<str>, Vec<Target>)> {
        let frame = path["header"]["frame_id"].as_str().unwrap_or_default();
        Some((frame.into(), Self::extract_poses(&path["poses"])?))
    }

    /// Returns `target`, which is in `frame`, with the fields of every pose type. Each type takes
    /// its own.
    pub fn any_pose(frame: &str, target: &Target) -> Json {
        let rotation = target.orientation.unwrap_or(Quaternion::from_yaw(0.0));
        let ([x, y, z], [qx, qy, qz, qw]) = (target.position, rotation.0);
        let (position, orientation) =
            (json!({"x": x, "y": y, "z": z}), json!({"x": qx, "y": qy, "z": qz, "w": qw}));
        json!({
            "header": {"frame_id": frame},
            "pose": {"position": position, "orientation": orientation},
            "point": position, "position": position, "orientation": orientation,
            "x": x, "y": y, "z": z, "theta": rotation.yaw(),
        })
    }
}
