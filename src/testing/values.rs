//! Compares an expected value, as a test file writes it, with a field or a blackboard value.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value as Json;

use super::goal_fields::encode_path;
use crate::engine::{Value, parse_boolean};
use crate::geometry::{Pose, wrap_angle};
use crate::literal::{DurationUnit, Places, Target, parse_angle, parse_duration};
use crate::protocol::{DynamicMessage, Path};

/// Numbers are equal within this fraction of their size, which covers a `float32`'s rounding.
const RELATIVE_TOLERANCE: f64 = 1e-6;
/// Poses are equal within this many metres and radians.
const POSE_TOLERANCE: f64 = 0.01;
const MAX_PRINTED_CHARACTERS: usize = 200;

/// Expected values, by field path or by key.
pub(super) type ExpectedValues = BTreeMap<String, DynamicMessage>;

/// Returns `value` as the field of a message would hold it.
pub(super) fn convert_value(value: &Value) -> Json {
    let encode_pose = |target: &Target| {
        DynamicMessage::any_pose(target.frame.as_deref().unwrap_or_default(), target)
    };
    match value {
        Value::Integer(number) => (*number).into(),
        Value::Float(number) => DynamicMessage::encode_float(*number),
        Value::String(text) => (**text).into(),
        _ if let Some(target) = value.downcast() => encode_pose(target),
        _ if let Some(list) = value.downcast::<Vec<Target>>() => {
            list.iter().map(encode_pose).collect()
        }
        _ if let Some(path) = value.downcast::<Path>() => encode_path(path),
        _ if let Some(time) = value.downcast::<Duration>() => {
            DynamicMessage::encode_duration(*time)
        }
        _ if let Some(message) = value.downcast::<DynamicMessage>() => message.json().clone(),
        Value::Object(object) => object.format_summary().into(),
    }
}

/// Describes the first of `expected` that differs from its actual value, which `get_actual` returns.
pub(super) fn find_difference(
    expected: &ExpectedValues,
    get_actual: impl Fn(&str) -> Option<Json>,
    places: &Places,
) -> Option<String> {
    expected.iter().find_map(|(name, expected)| match get_actual(name) {
        Some(actual) if is_match(expected.json(), &actual, places) => None,
        Some(actual) => Some(format!("`{name}` is {}", format_actual(&actual))),
        None => (!expected.json().is_null()).then(|| format!("`{name}` has no value")),
    })
}

/// Formats `values` as a YAML flow mapping.
pub(super) fn format_expected(values: &ExpectedValues) -> String {
    let entries = values.iter().map(|(name, value)| format!("{name}: {}", value.json()));
    format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
}

/// Formats `actual` for a report, in at most a few lines.
pub(super) fn format_actual(actual: &Json) -> String {
    let is_pose = ["pose", "position"].iter().any(|key| actual.get(key).is_some());
    match DynamicMessage::pose_in(actual).filter(|_| is_pose) {
        Some(target) => format!("{target:#}"),
        None => match actual.to_string() {
            text if text.chars().count() > MAX_PRINTED_CHARACTERS => {
                format!("{text:.MAX_PRINTED_CHARACTERS$}…")
            }
            text => text,
        },
    }
}

fn is_match(expected: &Json, actual: &Json, places: &Places) -> bool {
    if let Some(expected) = DynamicMessage::float_in(expected) {
        return read_number(actual).is_some_and(|actual| is_nearly_equal(expected, actual));
    }
    match (expected, actual) {
        (Json::Bool(expected), Json::String(text)) => parse_boolean(text) == Ok(*expected),
        (Json::Bool(expected), _) => read_number(actual) == Some(f64::from(*expected)),
        (Json::String(text), _) => is_literal_match(text, actual, places),
        (Json::Array(expected), Json::Array(actual)) => {
            expected.len() == actual.len()
                && expected
                    .iter()
                    .zip(actual)
                    .all(|(expected, actual)| is_match(expected, actual, places))
        }
        // A list on the blackboard is a port's literal.
        (Json::Array(_), Json::String(text)) => {
            let items = text.split_terminator(if text.contains('|') { '|' } else { ';' });
            is_match(expected, &items.map(str::trim).collect(), places)
        }
        (Json::Object(keys), Json::String(text)) => {
            let part = keys.get("contains").and_then(Json::as_str).filter(|_| keys.len() == 1);
            part.is_some_and(|part| text.contains(part))
        }
        (Json::Object(fields), Json::Object(_) | Json::Array(_)) => {
            let message = DynamicMessage::from(actual.clone());
            fields.iter().all(|(path, expected)| {
                is_match(expected, message.get(path).unwrap_or(&Json::Null), places)
            })
        }
        _ => expected == actual,
    }
}

/// Returns whether `actual` is the string `literal`, or else the number, range, duration or poses
/// that `literal` denotes.
fn is_literal_match(literal: &str, actual: &Json, places: &Places) -> bool {
    if actual == literal {
        return true;
    }
    let parse_bound = |text: &str| {
        let parse_seconds = || parse_duration(text, DurationUnit::Seconds).ok();
        parse_angle(text.trim()).or_else(|| Some(parse_seconds()?.as_secs_f64()))
    };
    // A string such as `007` equals no other string.
    let range = literal.split_once("..").or((!actual.is_string()).then_some((literal, literal)));
    if let (Some((min, max)), Some(number)) = (range, read_number(actual)) {
        let is_within = |bound: &str, is_inside: fn(&f64, &f64) -> bool| {
            bound.trim().is_empty() && literal.contains("..")
                || parse_bound(bound).is_some_and(|bound| {
                    is_inside(&number, &bound) || is_nearly_equal(number, bound)
                })
        };
        return is_within(min, f64::ge) && is_within(max, f64::le);
    }
    let expected = Target::parse_list(literal, places).ok().filter(|poses| !poses.is_empty());
    expected.zip(read_poses(actual, places)).is_some_and(|(expected, actual)| {
        expected.len() == actual.len() && expected.iter().zip(&actual).all(is_same_pose)
    })
}

fn is_same_pose((expected, actual): (&Target, &Target)) -> bool {
    let (expected_pose, actual_pose) = (Pose::from(expected), Pose::from(actual));
    let yaw_error =
        expected.orientation.map_or(0.0, |_| wrap_angle(expected_pose.yaw - actual_pose.yaw));
    expected
        .frame
        .as_ref()
        .zip(actual.frame.as_ref())
        .is_none_or(|(expected, actual)| expected == actual)
        && expected_pose.distance(actual_pose) <= POSE_TOLERANCE
        && yaw_error.abs() <= POSE_TOLERANCE
}

fn read_poses(actual: &Json, places: &Places) -> Option<Vec<Target>> {
    match actual {
        Json::String(literal) => Target::parse_list(literal, places).ok(),
        _ => {
            // A submitted mission's outputs have the long form of a pose literal.
            let read_pose = |pose: &Json| {
                Target::from_json(pose.clone()).ok().or_else(|| DynamicMessage::pose_in(pose))
            };
            let poses = actual.get("poses").unwrap_or(actual);
            poses
                .as_array()
                .map_or(std::slice::from_ref(poses), Vec::as_slice)
                .iter()
                .map(read_pose)
                .collect()
        }
    }
}

/// Returns a number, a boolean, a duration in seconds, or an input that no port has parsed.
fn read_number(actual: &Json) -> Option<f64> {
    match actual {
        Json::Bool(flag) => Some(f64::from(*flag)),
        Json::String(text) => text.trim().parse().ok(),
        _ if actual.get("nanosec").is_some() => {
            Some(actual["sec"].as_f64()? + actual["nanosec"].as_f64()? / 1e9)
        }
        _ => DynamicMessage::float_in(actual),
    }
}

/// Integers, such as large ids, must be equal.
fn is_nearly_equal(left: f64, right: f64) -> bool {
    let has_fraction = left.fract() != 0.0 || right.fract() != 0.0;
    let max_error = RELATIVE_TOLERANCE * left.abs().max(right.abs()).clamp(1.0, 1000.0);
    left == right || has_fraction && (left - right).abs() <= max_error
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_matches_only_its_value() {
        let places = Places::parse("places: {lab: 1;2;90deg, hall: 3;4}", "p.yaml").unwrap();
        let encode_pose = |x, y, yaw| DynamicMessage::encode_pose("map", Pose { x, y, yaw });
        let (lab, hall) =
            (encode_pose(1.0, 2.0, std::f64::consts::FRAC_PI_2), encode_pose(3.0, 4.0, 1.0));
        let encode_seconds =
            |seconds| DynamicMessage::encode_duration(Duration::from_secs(seconds));
        for (expected, equal, different) in [
            (json!(true), json!(1), json!(2)),
            (json!(false), json!("false"), json!("")),
            (json!(0.1), json!(0.1f32), json!(0.1001)),
            (json!(123456789), json!("123456789"), json!(123456790)),
            (json!("007"), json!("007"), json!("7")),
            (json!(""), json!(""), json!(0)),
            (json!("1..2"), json!(2), json!(2.1)),
            (json!("..0.5"), json!(-3), json!(0.6)),
            (json!("90deg"), json!(std::f64::consts::FRAC_PI_2), json!(90)),
            (json!("2min"), encode_seconds(120), encode_seconds(2)),
            (json!("1s..5s"), encode_seconds(3), encode_seconds(6)),
            (json!("lab"), lab.clone(), encode_pose(1.0, 2.0, 0.0)),
            (
                json!("lab"),
                json!({"x": 1, "y": 2, "yaw": 1.575}),
                json!({"x": 1, "y": 2, "yaw": 0}),
            ),
            (json!("hall"), json!("3;4;1"), json!("lab")),
            (json!("lab|hall"), json!([lab, hall]), json!([hall, lab])),
            (json!(["a", 2]), json!("a;2"), json!("a;2;3")),
            (json!({"contains": "door"}), json!("the door"), json!("the gate")),
            (json!({"pose.position.x": 1}), lab.clone(), hall.clone()),
            (json!({"a": {"b": 1}}), json!({"a": {"b": 1, "c": 2}}), json!({"a": {"c": 1}})),
        ] {
            assert!(is_match(&expected, &equal, &places), "{expected} and {equal}");
            assert!(!is_match(&expected, &different, &places), "{expected} and {different}");
        }
    }
}
