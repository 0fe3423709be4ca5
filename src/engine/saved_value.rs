//! The form in which a snapshot stores a blackboard value.

use std::sync::Arc;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::{Object, Value};
use crate::geometry::Pose;
use crate::literal::Target;
use crate::protocol::{DynamicMessage, Path, WaypointStatuses, stored_targets};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedValue {
    Integer(i64),
    /// As [`DynamicMessage::encode_float`] writes it, which keeps infinities and NaN.
    Float(Json),
    String(Arc<str>),
    Duration(Duration),
    Pose(#[serde(with = "stored_targets")] Target),
    Poses(#[serde(with = "stored_targets")] Vec<Target>),
    /// The frame, and x, y and yaw of each pose.
    Path(Arc<str>, Vec<[f64; 3]>),
    WaypointStatuses(WaypointStatuses),
    Message(DynamicMessage),
    /// The summary of an object that has no [`Object::to_literal`].
    Lost(String),
}

/// Replaces an object that could not be saved, so that a port that reads it fails with the cause.
#[derive(Debug)]
struct LostObject(String);

impl Object for LostObject {
    fn format_summary(&self) -> String {
        format!("{} (lost when the mission was restored)", self.0)
    }
}

impl From<&Value> for SavedValue {
    fn from(value: &Value) -> Self {
        let object = match value {
            Value::Integer(number) => return Self::Integer(*number),
            Value::Float(number) => return Self::Float(DynamicMessage::encode_float(*number)),
            Value::String(text) => return Self::String(text.clone()),
            Value::Object(object) => object,
        };
        if let Some(&duration) = value.downcast() {
            Self::Duration(duration)
        } else if let Some(target) = value.downcast::<Target>() {
            Self::Pose(target.clone())
        } else if let Some(targets) = value.downcast::<Vec<Target>>() {
            Self::Poses(targets.clone())
        } else if let Some(Path { frame, poses }) = value.downcast() {
            Self::Path(frame.clone(), poses.iter().map(|pose| [pose.x, pose.y, pose.yaw]).collect())
        } else if let Some(statuses) = value.downcast::<WaypointStatuses>() {
            Self::WaypointStatuses(statuses.clone())
        } else if let Some(message) = value.downcast::<DynamicMessage>() {
            Self::Message(message.clone())
        } else if let Some(LostObject(summary)) = value.downcast() {
            Self::Lost(summary.clone())
        } else if let Some(literal) = object.to_literal() {
            Self::String(literal.into())
        } else {
            Self::Lost(object.format_summary())
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedValue::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match SavedValue::deserialize(deserializer)? {
            SavedValue::Integer(number) => Self::Integer(number),
            SavedValue::Float(json) => Self::Float(
                DynamicMessage::float_in(&json)
                    .ok_or_else(|| D::Error::custom(format!("`{json}` is not a float")))?,
            ),
            SavedValue::String(text) => Self::String(text),
            SavedValue::Duration(duration) => Self::object(duration),
            SavedValue::Pose(target) => Self::object(target),
            SavedValue::Poses(targets) => Self::object(targets),
            SavedValue::Path(frame, poses) => Self::object(Path {
                frame,
                poses: poses.into_iter().map(|[x, y, yaw]| Pose { x, y, yaw }).collect(),
            }),
            SavedValue::WaypointStatuses(statuses) => Self::object(statuses),
            SavedValue::Message(message) => Self::object(message),
            SavedValue::Lost(summary) => Self::object(LostObject(summary)),
        })
    }
}
