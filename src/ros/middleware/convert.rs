//! Conversions between the core's plain values and common ROS messages. Small messages are written
//! as JSON.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::message::{Field, FieldMut, Scalar};
use crate::geometry::{Pose, Quaternion, Twist};
use crate::protocol::{DynamicMessage, GoalId, GoalStatus, Path, Stamp};

/// The statuses, indexed by the constants of `action_msgs/GoalStatus`.
const STATUSES: [GoalStatus; 7] = [
    GoalStatus::Unknown,
    GoalStatus::Accepted,
    GoalStatus::Executing,
    GoalStatus::Canceling,
    GoalStatus::Succeeded,
    GoalStatus::Canceled,
    GoalStatus::Aborted,
];
/// The fields of a PoseStamped that a planar pose takes.
const POSE_PATHS: [&str; 6] = [
    "pose.position.x",
    "pose.position.y",
    "pose.orientation.x",
    "pose.orientation.y",
    "pose.orientation.z",
    "pose.orientation.w",
];

pub(super) fn from_status(code: Field) -> GoalStatus {
    STATUSES.get(code.integer::<usize>()).copied().unwrap_or(GoalStatus::Unknown)
}

pub(super) fn to_status(status: GoalStatus) -> usize {
    STATUSES.iter().position(|known| *known == status).unwrap_or_default()
}

pub(super) fn to_id(id: GoalId) -> Json {
    json!({"uuid": id.0.as_bytes()})
}

pub(super) fn from_id(id: Field) -> GoalId {
    let bytes = id.get("uuid");
    GoalId(Uuid::from_bytes(std::array::from_fn(|index| bytes.item(index).integer())))
}

pub(super) fn to_goal_info(id: GoalId, accepted: Stamp) -> Json {
    json!({"goal_id": to_id(id), "stamp": DynamicMessage::encode_duration(accepted)})
}

pub(in crate::ros) fn from_time(time: Field) -> Stamp {
    Duration::new(time.get("sec").integer(), time.get("nanosec").integer())
}

pub(in crate::ros) fn to_header(frame: &str, stamp: Stamp) -> Json {
    json!({"stamp": DynamicMessage::encode_duration(stamp), "frame_id": frame})
}

pub(in crate::ros) fn to_quaternion(yaw: f64) -> Json {
    let [x, y, z, w] = Quaternion::from_yaw(yaw).0;
    json!({"x": x, "y": y, "z": z, "w": w})
}

pub(super) fn from_quaternion(rotation: Field) -> Quaternion {
    Quaternion(["x", "y", "z", "w"].map(|name| rotation.get(name).float()))
}

pub(in crate::ros) fn to_pose(Pose { x, y, yaw }: Pose) -> Json {
    json!({"position": {"x": x, "y": y}, "orientation": to_quaternion(yaw)})
}

pub(in crate::ros) fn from_pose(pose: Field) -> Pose {
    let (position, yaw) = (pose.get("position"), from_quaternion(pose.get("orientation")).yaw());
    Pose { x: position.get("x").float(), y: position.get("y").float(), yaw }
}

pub(in crate::ros) fn to_twist(twist: Twist) -> Json {
    json!({"linear": {"x": twist.linear}, "angular": {"z": twist.angular}})
}

/// Converts a twist. `linear` is the planar speed, because an omnidirectional base can move
/// sideways.
pub(super) fn from_twist(twist: Field) -> Twist {
    let [x, y, angular] = ["linear.x", "linear.y", "angular.z"].map(|path| twist.get(path).float());
    Twist { linear: x.hypot(y), angular }
}

/// Converts the twist of a differential base, whose `linear` is negative in reverse.
pub(in crate::ros) fn from_signed_twist(twist: Field) -> Twist {
    Twist { linear: twist.get("linear.x").float(), angular: twist.get("angular.z").float() }
}

/// Writes `path` to a `nav_msgs/Path` by offsets, which is a thousand times as fast as by JSON.
pub(super) fn write_path(mut field: FieldMut, path: &Path) -> Result<()> {
    let frame = || Scalar::String((*path.frame).into());
    field.get("header.frame_id").set(frame())?;
    let mut poses = field.get("poses");
    poses.resize(path.poses.len())?;
    let pose_shape = poses.shape().item();
    let (frame_accessor, accessors) =
        (pose_shape.resolve("header.frame_id"), POSE_PATHS.map(|path| pose_shape.resolve(path)));
    for (index, pose) in path.poses.iter().enumerate() {
        let (mut item, [x, y, z, w]) = (poses.item(index), Quaternion::from_yaw(pose.yaw).0);
        item.at(frame_accessor).set(frame())?;
        for (accessor, number) in accessors.into_iter().zip([pose.x, pose.y, x, y, z, w]) {
            item.at(accessor).set(Scalar::Float(number))?;
        }
    }
    Ok(())
}

/// Reads a `nav_msgs/Path` by offsets.
pub(in crate::ros) fn from_path(path: Field) -> Path {
    let items = path.get("poses");
    let accessors = POSE_PATHS.map(|path| items.shape().item().resolve(path));
    let poses = items.items().map(|item| {
        let [x, y, rotation @ ..] = accessors.map(|accessor| item.at(accessor).float());
        Pose { x, y, yaw: Quaternion(rotation).yaw() }
    });
    Path { frame: path.get("header.frame_id").string().into(), poses: poses.collect() }
}
