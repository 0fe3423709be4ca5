//! Poses in the JSON syntax of BehaviorTree.CPP: `json:` and the fields of a ROS message.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Target, TargetError};
use crate::geometry::Quaternion;

#[derive(Deserialize)]
struct PoseStamped {
    #[serde(default)]
    header: Header,
    pose: Pose,
}

/// The stamp of a literal is ignored, as in the nine-field syntax.
#[derive(Default, Deserialize)]
struct Header {
    #[serde(default)]
    frame_id: String,
}

#[derive(Deserialize)]
struct Pose {
    position: Position,
    orientation: Option<Orientation>,
}

#[derive(Deserialize)]
struct Position {
    x: f64,
    y: f64,
    #[serde(default)]
    z: f64,
}

#[derive(Deserialize)]
struct Orientation {
    x: f64,
    y: f64,
    z: f64,
    w: f64,
}

/// Returns the JSON document in `text`, if `text` has the prefix `json:`.
pub(crate) fn strip_json_prefix(text: &str) -> Option<&str> {
    text.trim_start().strip_prefix("json:")
}

/// Parses `document` as a PoseStamped.
pub(super) fn parse_pose(document: &str) -> Result<Target, TargetError> {
    convert_pose(&parse_document(document)?)
}

/// Parses `document` as a PoseStamped, an array of them, a `nav_msgs/Goals` or a `nav_msgs/Path`.
pub(super) fn parse_poses(document: &str) -> Result<Vec<Target>, TargetError> {
    let json = parse_document(document)?;
    let items = json.get("goals").or(json.get("poses")).unwrap_or(&json);
    let list_frame = json["header"]["frame_id"].as_str().filter(|frame| !frame.is_empty());
    let convert_item = |item| {
        let target = convert_pose(item)?;
        Ok(Target { frame: target.frame.or(list_frame.map(Into::into)), ..target })
    };
    let items = items.as_array().map_or(std::slice::from_ref(items), Vec::as_slice);
    items.iter().map(convert_item).collect()
}

fn parse_document(document: &str) -> Result<Json, TargetError> {
    document.parse().map_err(|error: serde_json::Error| TargetError::Json(error.to_string()))
}

fn convert_pose(json: &Json) -> Result<Target, TargetError> {
    let PoseStamped { header, pose: Pose { position, orientation } } =
        PoseStamped::deserialize(json).map_err(|error| TargetError::Json(error.to_string()))?;
    let rotation = orientation.map(|Orientation { x, y, z, w }| [x, y, z, w]);
    if rotation.is_some_and(super::target::is_zero_quaternion) {
        return Err(TargetError::ZeroQuaternion(json.to_string()));
    }
    Ok(Target {
        frame: (!header.frame_id.is_empty()).then(|| header.frame_id.into()),
        position: [position.x, position.y, position.z],
        orientation: rotation.map(Quaternion),
        stamp: None,
    })
}

#[cfg(test)]
mod tests {
    use crate::literal::{Places, Target};

    const POSE: &str = r#"{"header": {"frame_id": "odom", "stamp": {"sec": 7, "nanosec": 0}},
        "pose": {"position": {"x": 2, "y": -1, "z": 0}, "orientation": {"x": 0, "y": 0, "z": 1, "w": 0}}}"#;

    #[test]
    fn a_json_pose_equals_its_nine_field_literal() {
        let places = Places::default();
        let expected = Target::parse("7;odom;2;-1;0;0;0;1;0", &places).unwrap();
        assert_eq!(Target::parse(&format!("json:{POSE}"), &places), Ok(expected.clone()));
        for list in [
            format!("json:[{POSE}, {POSE}]"),
            format!(r#"json:{{"goals": [{POSE}, {POSE}]}}"#),
            format!(
                r#"json:{{"header": {{"frame_id": "odom"}}, "poses": [{POSE}, {}]}}"#,
                POSE.replace("odom", "")
            ),
        ] {
            assert_eq!(Target::parse_list(&list, &places), Ok(vec![expected.clone(); 2]), "{list}");
        }
    }

    #[test]
    fn an_invalid_json_pose_is_rejected_with_its_cause() {
        for (document, expected_message) in [
            (POSE.replace(r#""y": -1, "#, ""), "missing field `y`"),
            (POSE.replace(r#""z": 1"#, r#""z": 0"#), "is zero"),
            (POSE.replace("-1", "1e999"), "out of range"),
            ("{".into(), "EOF"),
        ] {
            let error = Target::parse(&format!("json:{document}"), &Places::default()).unwrap_err();
            assert!(error.to_string().contains(expected_message), "{error}");
        }
    }
}
