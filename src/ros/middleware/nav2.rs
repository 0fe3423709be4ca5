//! Encodes and decodes Nav2's goals, results and feedback. The differences between the message
//! types of ROS distributions are confined to this file, and are few: a type takes the fields that
//! it has, and ignores the rest.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::convert::{from_path, to_header, to_pose, write_path};
use super::json::Projection;
use super::message::{Field, FieldMut, Shape};
use crate::geometry::Pose;
use crate::protocol::{
    Action, DynamicMessage, FieldSelection, Goal, NavigationFeedback, Path, PlanRequest, Stamp,
    StraightMove, WaypointStatus,
};

/// Reads what the trees need of a result, a feedback message or a response.
pub(super) struct PayloadReader {
    projection: Projection,
    reads_path: bool,
}

pub(super) struct Payload {
    pub(super) fields: DynamicMessage,
    pub(super) path: Option<Path>,
    pub(super) byte_count: usize,
}

impl PayloadReader {
    /// Creates a reader for a part of the action type `interface`. Nav2's field `path` is read by
    /// offsets, and as JSON too only if `selection` names it.
    pub(super) fn new(shape: Shape, interface: &str, selection: Option<&FieldSelection>) -> Self {
        let reads_path = interface.starts_with("nav2_msgs/")
            && matches!(shape.resolve("path.poses").shape, Shape::List(_));
        let projection = match selection {
            None if reads_path => Projection::without_member(shape, "path"),
            _ => Projection::new(shape, selection),
        };
        Self { projection, reads_path }
    }

    pub(super) fn without_path(shape: Shape, selection: Option<&FieldSelection>) -> Self {
        Self { projection: Projection::new(shape, selection), reads_path: false }
    }

    pub(super) fn read(&self, message: Field) -> Payload {
        let (fields, byte_count) = self.projection.read(message).unwrap_or_else(|error| {
            tracing::error!("cannot read a server's message: {error:#}");
            // This satisfies no success condition, not even the default one.
            (json!({"success": false}).into(), 0)
        });
        let path = self.reads_path.then(|| from_path(message.get("path")));
        let byte_count = byte_count + path.as_ref().map_or(0, |path| size_of_val(&*path.poses));
        Payload { fields, path, byte_count }
    }
}

/// Writes `goal` to an action's goal message.
pub(super) fn write_goal(mut message: FieldMut, goal: &Goal) -> Result<()> {
    match goal {
        Goal::Declared(_, fields) | Goal::DeclaredWithPath(_, fields, _) => {
            message.write_json(fields.json())?
        }
        _ => message.write_json(&encode(goal))?,
    }
    match goal {
        Goal::FollowPath { path, .. } | Goal::DeclaredWithPath(.., path) => {
            write_path(message.get("path"), path)
        }
        Goal::NavigateThroughPoses { poses, .. } => write_goals(message.get("poses"), poses),
        Goal::ComputePathToPose(PlanRequest { goals, viapoints, .. }) if !viapoints.is_empty() => {
            let field = message.get("viapoints");
            ensure!(
                !matches!(field.shape(), Shape::Missing),
                "the installed ComputePathToPose has no `viapoints`; use ComputePathThroughPoses"
            );
            write_goals(field, &Path { frame: goals.frame.clone(), poses: viapoints[..].into() })
        }
        Goal::ComputePathThroughPoses(request) => write_goals(message.get("goals"), &request.goals),
        _ => Ok(()),
    }
}

/// Encodes the fields of one of Nav2's goals, except its lists of poses.
fn encode(goal: &Goal) -> Json {
    match goal {
        Goal::NavigateToPose { frame, pose, behavior_tree } => {
            json!({"pose": DynamicMessage::encode_pose(frame, *pose), "behavior_tree": behavior_tree})
        }
        Goal::NavigateThroughPoses { behavior_tree, .. } => {
            json!({"behavior_tree": behavior_tree})
        }
        Goal::FollowPath {
            controller_id,
            goal_checker_id,
            progress_checker_id,
            path_handler_id,
            ..
        } => json!({
            "controller_id": controller_id,
            "goal_checker_id": goal_checker_id,
            "progress_checker_id": progress_checker_id,
            "path_handler_id": path_handler_id,
        }),
        Goal::Wait(time) => json!({"time": DynamicMessage::encode_duration(*time)}),
        Goal::Spin { angle, allowance, disable_collision_checks } => json!({
            "target_yaw": angle,
            "time_allowance": DynamicMessage::encode_duration(*allowance),
            "disable_collision_checks": disable_collision_checks,
        }),
        Goal::BackUp(straight_move) | Goal::DriveOnHeading(straight_move) => json!({
            "target": {"x": straight_move.distance},
            "speed": straight_move.speed,
            "time_allowance": DynamicMessage::encode_duration(straight_move.allowance),
            "disable_collision_checks": straight_move.disable_collision_checks,
        }),
        Goal::ComputePathToPose(plan_request) | Goal::ComputePathThroughPoses(plan_request) => {
            let stamped = |pose: Option<Pose>| {
                DynamicMessage::encode_pose(&plan_request.goals.frame, pose.unwrap_or_default())
            };
            json!({
                "goal": stamped(plan_request.goals.poses.last().copied()),
                "start": stamped(plan_request.start),
                "use_start": plan_request.start.is_some(),
                "planner_id": plan_request.planner_id,
            })
        }
        Goal::Declared(..) | Goal::DeclaredWithPath(..) => Json::Null,
    }
}

fn write_goals(mut field: FieldMut, goals: &Path) -> Result<()> {
    let poses = Json::from_iter(
        goals.poses.iter().map(|&pose| DynamicMessage::encode_pose(&goals.frame, pose)),
    );
    // From Kilted on, the list has a header.
    match field.shape() {
        Shape::List(_) => field.write_json(&poses),
        _ => field
            .write_json(&json!({"header": to_header(&goals.frame, Stamp::ZERO), "goals": poses})),
    }
}

/// Returns the stamped poses in `field`, which is one pose, a list, a `Path` or a `Goals`.
pub(in crate::ros) fn extract_stamped_poses(field: &Json) -> &[Json] {
    let list = [field, &field["goals"], &field["poses"]].into_iter().find_map(Json::as_array);
    list.map_or(std::slice::from_ref(field), Vec::as_slice)
}

/// Decodes a goal that a server of `action` has received. A pose that contains a NaN becomes all
/// NaN.
pub(in crate::ros) fn decode(action: Action, fields: DynamicMessage) -> Goal {
    let json = fields.json();
    let read_string = |name: &str| Arc::from(json[name].as_str().unwrap_or_default());
    let number = |path| fields.number(path).unwrap_or_default();
    let time = |name| fields.duration(name).unwrap_or_default();
    let disable_collision_checks = fields.is_true("disable_collision_checks");
    let path = |name: &str| {
        let (poses, nan_pose) =
            (extract_stamped_poses(&json[name]), Pose { x: f64::NAN, y: f64::NAN, yaw: f64::NAN });
        let header_json = json[name].get("header").or(poses.first().map(|pose| &pose["header"]));
        Path {
            frame: header_json
                .and_then(|header| header["frame_id"].as_str())
                .unwrap_or_default()
                .into(),
            poses: poses
                .iter()
                .map(|pose| DynamicMessage::pose_in(pose).as_ref().map_or(nan_pose, Pose::from))
                .collect(),
        }
    };
    let straight_move = || StraightMove {
        distance: number("target.x"),
        speed: number("speed"),
        allowance: time("time_allowance"),
        disable_collision_checks,
    };
    let plan_request = |name| PlanRequest {
        goals: path(name),
        start: (json["use_start"] == true).then(|| path("start").poses[0]),
        planner_id: read_string("planner_id"),
        viapoints: json.get("viapoints").map_or_default(|_| path("viapoints").poses.to_vec()),
    };
    match action {
        Action::NAVIGATE_TO_POSE => {
            let Path { frame, poses } = path("pose");
            Goal::NavigateToPose {
                frame,
                pose: poses[0],
                behavior_tree: read_string("behavior_tree"),
            }
        }
        Action::NAVIGATE_THROUGH_POSES => Goal::NavigateThroughPoses {
            poses: path("poses"),
            behavior_tree: read_string("behavior_tree"),
        },
        Action::FOLLOW_PATH => Goal::FollowPath {
            path: path("path"),
            controller_id: read_string("controller_id"),
            goal_checker_id: read_string("goal_checker_id"),
            progress_checker_id: read_string("progress_checker_id"),
            path_handler_id: read_string("path_handler_id"),
        },
        Action::WAIT => Goal::Wait(time("time")),
        Action::SPIN => Goal::Spin {
            angle: number("target_yaw"),
            allowance: time("time_allowance"),
            disable_collision_checks,
        },
        Action::BACKUP => Goal::BackUp(straight_move()),
        Action::DRIVE_ON_HEADING => Goal::DriveOnHeading(straight_move()),
        Action::COMPUTE_PATH_TO_POSE => Goal::ComputePathToPose(plan_request("goal")),
        Action::COMPUTE_PATH_THROUGH_POSES => Goal::ComputePathThroughPoses(plan_request("goals")),
        _ => Goal::Declared(action, fields.clone()),
    }
}

/// Encodes the feedback of `NavigateToPose` and `NavigateThroughPoses`.
pub(in crate::ros) fn navigation_feedback(
    frame: &str,
    stamp: Stamp,
    progress: &NavigationFeedback,
) -> Json {
    let statuses = progress.waypoint_statuses.as_ref();
    json!({
        "waypoint_statuses": statuses.map_or(json!([]), |list| list.encode(WaypointStatus::Pending, frame)),
        "current_pose": {"header": to_header(frame, stamp), "pose": to_pose(progress.current_pose)},
        "navigation_time": DynamicMessage::encode_duration(progress.navigation_time),
        "estimated_time_remaining": DynamicMessage::encode_duration(progress.estimated_time_remaining),
        "number_of_recoveries": i16::try_from(progress.number_of_recoveries).unwrap_or(i16::MAX),
        "distance_remaining": progress.distance_remaining,
        "number_of_poses_remaining": i16::try_from(progress.number_of_poses_remaining).unwrap_or(i16::MAX),
    })
}
