//! The feedback of Nav2's servers.

use std::time::Duration;

use serde_json::json;

use crate::geometry::{Pose, wrap_angle};
use crate::protocol::{DynamicMessage, NavigationFeedback, Path};
use crate::sim::world::to_relative_pose;

/// The fields of Nav2's feedback messages.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub enum Feedback {
    Navigate(NavigationFeedback),
    FollowPath {
        distance_to_goal: f64,
        speed: f64,
        robot_pose: Pose,
        /// The index of the nearest pose of the path.
        path_index: usize,
        /// That pose, facing along the path.
        path_pose: Pose,
    },
    /// The fields of a tracked route's feedback, and its path.
    Route {
        fields: DynamicMessage,
        path: Path,
    },
    Wait {
        time_left: Duration,
    },
    /// The angle that a spin has turned, or the distance that a straight drive has covered.
    Traveled(f64),
}

impl Feedback {
    /// Returns the fields that the message has in any distribution, with its poses in `frame`.
    pub fn to_fields(&self, frame: &str) -> DynamicMessage {
        let encode_duration = DynamicMessage::encode_duration;
        DynamicMessage::from(match *self {
            Self::Navigate(ref feedback) => json!({
                "current_pose": DynamicMessage::encode_pose(frame, feedback.current_pose),
                "navigation_time": encode_duration(feedback.navigation_time),
                "estimated_time_remaining": encode_duration(feedback.estimated_time_remaining),
                "number_of_recoveries": feedback.number_of_recoveries,
                "distance_remaining": feedback.distance_remaining,
                "number_of_poses_remaining": feedback.number_of_poses_remaining,
            }),
            Self::FollowPath { distance_to_goal, speed, robot_pose, path_index, path_pose } => {
                json!({
                    "distance_to_goal": distance_to_goal,
                    "speed": speed,
                    "tracking_feedback": {
                        "header": {"frame_id": frame},
                        "position_tracking_error": to_relative_pose(path_pose, robot_pose).y,
                        "heading_tracking_error": wrap_angle(path_pose.yaw - robot_pose.yaw),
                        "current_path_index": path_index,
                        "robot_pose": DynamicMessage::encode_pose(frame, robot_pose),
                        "distance_to_goal": distance_to_goal,
                        "speed": speed,
                        "remaining_path_length": distance_to_goal,
                    },
                })
            }
            Self::Route { ref fields, .. } => return fields.clone(),
            Self::Wait { time_left } => json!({"time_left": encode_duration(time_left)}),
            Self::Traveled(amount) => {
                json!({"distance_traveled": amount, "angular_distance_traveled": amount})
            }
        })
    }

    /// Returns the message's field `path`, if it has one.
    pub fn path(&self) -> Option<&Path> {
        if let Self::Route { path, .. } = self { Some(path) } else { None }
    }
}
