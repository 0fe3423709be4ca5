//! The following server: `follow_object` drives straight at the scenario's object.

use std::time::Duration;

use serde_json::json;

use super::controller::compute_rotation;
use super::shared_state::SharedState;
use super::task::aborted_result;
use crate::geometry::{Pose, Twist, compose, wrap_angle};
use crate::protocol::{DynamicMessage, GoalResult, GoalStatus};
use crate::sim::FollowedObject;
use crate::sim::world::WorldView;

const FAILED_TO_DETECT_OBJECT: u16 = 902;
const FAILED_TO_CONTROL: u16 = 903;
/// The distance that the robot keeps from the object, and its tolerance.
const DESIRED_DISTANCE: f64 = 1.0;
const DISTANCE_TOLERANCE: f64 = 0.05;
/// Above this bearing of the object, the robot rotates in place.
const MAX_HEADING_ERROR: f64 = 0.5;
/// Where the object is, relative to the robot at the goal's start, if the scenario has none.
const DEFAULT_OFFSET: Pose = Pose { x: 2.0, y: 0.0, yaw: 0.0 };

/// A goal of `follow_object`.
#[derive(Clone, Debug)]
pub(super) struct Following {
    object: FollowedObject,
    start_time: Duration,
    /// Zero follows until the robot has reached an object that no longer moves.
    max_duration: Duration,
}

impl Following {
    pub(super) fn new(state: &SharedState, goal: &DynamicMessage) -> Result<Self, GoalResult> {
        if ["pose_topic", "tracked_frame"]
            .iter()
            .all(|name| goal.string(name).is_none_or(str::is_empty))
        {
            let message = "`pose_topic` and `tracked_frame` are both empty";
            return Err(aborted_result(FAILED_TO_DETECT_OBJECT, message));
        }
        let create_default =
            || FollowedObject::from_fixed_pose(compose(state.base.pose, DEFAULT_OFFSET));
        Ok(Self {
            object: state.followed_object.clone().unwrap_or_else(create_default),
            start_time: state.now,
            max_duration: goal.duration("max_duration").unwrap_or_default(),
        })
    }

    /// Commands the velocity for one cycle. Returns the result when the goal ends.
    pub(super) fn run_cycle(&self, state: &mut SharedState) -> Option<GoalResult> {
        let (pose, limits, elapsed) =
            (state.base.pose, state.world.limits, state.now - self.start_time);
        let (object_pose, is_object_moving) = self.object.compute_pose(state.now);
        let distance_error = pose.distance(object_pose) - DESIRED_DISTANCE;
        let is_finished = match self.max_duration {
            Duration::ZERO => !is_object_moving && distance_error <= DISTANCE_TOLERANCE,
            max_duration => elapsed >= max_duration,
        };
        let heading_error = wrap_angle(pose.bearing(object_pose) - pose.yaw);
        let mut twist = Twist::default();
        if distance_error > DISTANCE_TOLERANCE {
            twist = compute_rotation(heading_error, limits);
            if heading_error.abs() <= MAX_HEADING_ERROR {
                twist.linear = (2.0 * distance_error).min(limits.speed);
            }
        }
        let next_pose = state.base.predict_pose(twist, 0.5);
        let result = if is_finished {
            GoalStatus::Succeeded.into()
        } else if state.world.is_blocked(WorldView::LocalCostmap, pose, next_pose) {
            aborted_result(FAILED_TO_CONTROL, "collision ahead")
        } else {
            state.command_velocity(twist);
            return None;
        };
        let fields = json!({"total_elapsed_time": DynamicMessage::encode_duration(elapsed)});
        Some(GoalResult { fields: fields.into(), ..result })
    }
}
