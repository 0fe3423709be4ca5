//! The values that a tree has written, as JSON for a client.

use std::time::Duration;

use serde_json::{Map, Value as Json, json};

use crate::engine::{Tree, Value, ValueType};
use crate::geometry::Pose;
use crate::literal::Target;
use crate::navigator_keys;
use crate::protocol::DynamicMessage;

/// A value whose JSON is longer than this many bytes is not an output.
const MAX_OUTPUT_SIZE: usize = 16 * 1024;

/// Returns the keys of the main tree that a node has written, with their values.
pub(super) fn collect_outputs(tree: &Tree) -> Map<String, Json> {
    let navigator_values = navigator_keys::list_initial_values(None);
    let is_internal = |key: &str| {
        key.starts_with('_') || navigator_values.iter().any(|(internal, _)| *internal == key)
    };
    let values = tree.written_values().filter(|(key, ..)| !is_internal(key));
    values
        .filter_map(|(key, value, value_type)| Some((key.into(), convert(value, value_type)?)))
        .filter(|(_, json)| json.to_string().len() <= MAX_OUTPUT_SIZE)
        .collect()
}

/// Returns `None` for a path, and for an object with no literal. A float that is not finite is
/// `null`.
fn convert(value: &Value, value_type: ValueType) -> Option<Json> {
    Some(match value {
        Value::String(text) => json!(text),
        _ if value_type == ValueType::Boolean
            && let Some(number) = value.as_number() =>
        {
            json!(number != 0.0)
        }
        // A script computes on floats, so its 2 + 1 is not distinguishable from 3.0.
        _ if value_type != ValueType::Float
            && let Some(integer) = value.as_integer() =>
        {
            json!(integer)
        }
        Value::Integer(number) => json!(number),
        Value::Float(number) => json!(number),
        _ if let Some(duration) = value.downcast::<Duration>() => json!(duration.as_secs_f64()),
        _ if let Some(target) = value.downcast() => convert_target(target),
        _ if let Some(targets) = value.downcast::<Vec<Target>>() => {
            targets.iter().map(convert_target).collect()
        }
        _ if let Some(message) = value.downcast::<DynamicMessage>() => message.json().clone(),
        Value::Object(object) => json!(object.to_literal()?),
    })
}

/// Returns `x` and `y`, with `yaw` and `frame` if the pose has them.
fn convert_target(target: &Target) -> Json {
    let Pose { x, y, yaw } = target.into();
    let mut json = json!({"x": x, "y": y});
    if target.orientation.is_some() {
        json["yaw"] = json!(yaw);
    }
    if let Some(frame) = &target.frame {
        json["frame"] = json!(frame);
    }
    json
}
