//! Converts between blackboard values and the JSON that the Python module exchanges.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::engine::Value;
use crate::failure::Failure;
use crate::geometry::Quaternion;
use crate::literal::Target;
use crate::protocol::{DynamicMessage, Path};
use crate::robot::{Frames, encode_pose};

/// Encodes `target` in the global frame, or returns a `no_transform` failure.
pub(super) fn encode_global_pose(target: &Target, frames: &Frames) -> Result<Json, Failure> {
    Ok(encode_pose(&frames.try_transform_to_global(target)?))
}

pub(super) fn encode_global_poses(targets: &[Target], frames: &Frames) -> Result<Json, Failure> {
    targets.iter().map(|target| encode_global_pose(target, frames)).collect()
}

pub(super) fn encode_duration(duration: Duration) -> Json {
    // Python's `timedelta` holds under 10^9 days.
    json!({"$seconds": duration.as_secs_f64().min(1e12)})
}

/// Encodes a value of any type. An object that Python has no type for becomes its summary.
pub(super) fn encode_value(value: &Value, frames: &Frames) -> Result<Json, Failure> {
    Ok(match value {
        Value::Integer(number) => (*number).into(),
        Value::Float(number) => DynamicMessage::encode_float(*number),
        _ if let Some(target) = value.downcast() => encode_global_pose(target, frames)?,
        _ if let Some(all) = value.downcast::<Vec<Target>>() => encode_global_poses(all, frames)?,
        _ if let Some(Path { frame, poses }) = value.downcast() => {
            let targets = poses.iter().map(|&pose| frames.create_target(frame, pose));
            encode_global_poses(&targets.collect::<Vec<_>>(), frames)?
        }
        _ if let Some(&duration) = value.downcast() => encode_duration(duration),
        _ if let Some(message) = value.downcast::<DynamicMessage>() => message.json().clone(),
        _ => value.to_string().into(),
    })
}

/// Decodes a value from Python. `None` and NaN give no value.
pub(super) fn decode_value(json: Json) -> Option<Value> {
    let decode_poses =
        |items: &Vec<Json>| items.iter().map(decode_pose).collect::<Option<Vec<_>>>();
    Some(match json {
        Json::Null => return None,
        Json::Bool(boolean) => Value::Integer(boolean.into()),
        Json::String(text) => Value::String(text.into()),
        _ if let Some(integer) = json.as_i64() => Value::Integer(integer),
        _ if let Some(number) = DynamicMessage::float_in(&json) => {
            return (!number.is_nan()).then_some(Value::Float(number));
        }
        _ if let Some(target) = decode_pose(&json) => Value::object(target),
        _ if let Some(seconds) = json["$seconds"].as_f64() => {
            Value::object(decode_seconds(seconds))
        }
        _ if let Some(poses) =
            json.as_array().filter(|it| !it.is_empty()).and_then(decode_poses) =>
        {
            Value::object(poses)
        }
        _ => Value::object(DynamicMessage::from(json)),
    })
}

pub(super) fn decode_seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

fn decode_pose(json: &Json) -> Option<Target> {
    let [x, y, yaw, frame] = json.get("$pose")?.as_array()?.as_slice() else { return None };
    Some(Target {
        frame: frame.as_str().map(Into::into),
        position: [x.as_f64()?, y.as_f64()?, 0.0],
        orientation: yaw.as_f64().map(Quaternion::from_yaw),
        stamp: None,
    })
}
