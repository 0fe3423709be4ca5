//! Converts goals and requests to the fields of their ROS messages.

use serde_json::{Value as Json, json};

use crate::geometry::Pose;
use crate::protocol::{DynamicMessage, Goal, Path, Request};

/// Returns the fields of `goal`, with the names of its action type.
pub(super) fn convert_goal(goal: &Goal) -> Json {
    let encode_duration = |duration: &_| DynamicMessage::encode_duration(*duration);
    match goal {
        Goal::NavigateToPose { frame, pose, behavior_tree } => {
            json!({"pose": DynamicMessage::encode_pose(frame, *pose), "behavior_tree": behavior_tree})
        }
        Goal::NavigateThroughPoses { poses, behavior_tree } => {
            json!({"poses": encode_poses(poses), "behavior_tree": behavior_tree})
        }
        Goal::FollowPath {
            path,
            controller_id,
            goal_checker_id,
            progress_checker_id,
            path_handler_id,
        } => json!({
            "path": encode_path(path),
            "controller_id": controller_id,
            "goal_checker_id": goal_checker_id,
            "progress_checker_id": progress_checker_id,
            "path_handler_id": path_handler_id,
        }),
        Goal::Wait(time) => json!({"time": encode_duration(time)}),
        Goal::Spin { angle, allowance, disable_collision_checks } => json!({
            "target_yaw": angle,
            "time_allowance": encode_duration(allowance),
            "disable_collision_checks": disable_collision_checks,
        }),
        Goal::BackUp(shift) | Goal::DriveOnHeading(shift) => json!({
            "target": {"x": shift.distance, "y": 0, "z": 0},
            "speed": shift.speed,
            "time_allowance": encode_duration(&shift.allowance),
            "disable_collision_checks": shift.disable_collision_checks,
        }),
        Goal::ComputePathToPose(plan) | Goal::ComputePathThroughPoses(plan) => {
            let goals = encode_poses(&plan.goals);
            let (key, goals) = match goal {
                Goal::ComputePathToPose(_) => ("goal", goals[0].clone()),
                _ => ("goals", goals),
            };
            json!({
                key: goals,
                "start": DynamicMessage::encode_pose(&plan.goals.frame, plan.start.unwrap_or_default()),
                "use_start": plan.start.is_some(),
                "planner_id": plan.planner_id,
            })
        }
        Goal::Declared(_, fields) => fields.json().clone(),
        Goal::DeclaredWithPath(_, fields, path) => add_path(fields, path),
    }
}

/// Returns the fields of `request`, with the names of its service type.
pub(super) fn convert_request(request: &Request) -> Json {
    match request {
        Request::IsPathValid(path) => json!({"path": encode_path(path)}),
        Request::ClearCostmap(_) => json!({}),
        Request::Declared(_, fields) => fields.json().clone(),
        Request::DeclaredWithPath(_, fields, path) => add_path(fields, path),
    }
}

/// Returns the last pose that `goal` drives or plans to, if it has one.
pub(super) fn find_destination(goal: &Goal) -> Option<Pose> {
    match goal {
        Goal::ComputePathToPose(plan) | Goal::ComputePathThroughPoses(plan) => {
            plan.goals.poses.last().copied()
        }
        Goal::Declared(_, fields) => {
            let target =
                ["pose", "goal", "dock_pose"].into_iter().find_map(|path| fields.pose(path));
            target.as_ref().map(Pose::from)
        }
        goal => goal.destination(),
    }
}

/// Returns `path` as a `nav_msgs/Path`.
pub(super) fn encode_path(path: &Path) -> Json {
    json!({"header": {"frame_id": path.frame}, "poses": encode_poses(path)})
}

fn encode_poses(path: &Path) -> Json {
    path.poses.iter().map(|&pose| DynamicMessage::encode_pose(&path.frame, pose)).collect()
}

fn add_path(fields: &DynamicMessage, path: &Path) -> Json {
    let mut fields = fields.json().as_object().cloned().unwrap_or_default();
    fields.insert("path".into(), encode_path(path));
    fields.into()
}
