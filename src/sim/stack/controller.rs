//! `follow_path`: regulated pure pursuit, with Nav2's goal and progress checks.

use std::time::Duration;

use super::Feedback;
use super::shared_state::SharedState;
use super::task::{Task, aborted_result, result_with_status};
use crate::geometry::{Pose, Twist, wrap_angle};
use crate::protocol::{Action, GoalResult, GoalStatus};
use crate::sim::DriveLimits;
use crate::sim::world::{PathTracker, STEP_PERIOD, WorldView, to_relative_pose};

const ACTION: Action = Action::FOLLOW_PATH;
const XY_GOAL_TOLERANCE: f64 = 0.1;
const YAW_GOAL_TOLERANCE: f64 = 0.1;
/// The robot rotates in place while the heading error to the lookahead point exceeds this angle.
const MAX_HEADING_ERROR: f64 = 0.785;
/// Nav2 drops poses outside its local costmap, so it cannot follow a path with longer gaps.
const MAX_POSE_SPACING: f64 = 0.95;
/// How long the path may be blocked before the goal aborts. Nav2 calls this patience.
const BLOCKED_TIMEOUT: Duration = Duration::from_millis(300);
const MIN_PROGRESS_DISTANCE: f64 = 0.5;
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Controller(Option<ActivePath>);

#[derive(Debug)]
struct ActivePath {
    tracker: PathTracker,
    /// Whether the robot has reached the last position, and only rotates.
    is_at_goal_position: bool,
    last_progress: (Pose, Duration),
    last_unblocked: Duration,
}

impl Controller {
    pub(super) fn run(&mut self, state: &mut SharedState) {
        if !state.is_up(ACTION) {
            return;
        }
        if state.is_cancel_requested(ACTION) {
            state.end_all(ACTION);
            return self.stop(state);
        }
        let outcome = match state.take_pending(ACTION) {
            Some(Task::FollowPath(tracker)) => {
                // A new path does not restart the checks.
                let (last_progress, last_unblocked) = match &self.0 {
                    Some(old) => (old.last_progress, old.last_unblocked),
                    None => ((state.base.pose, state.now), state.now),
                };
                let active_path = ActivePath {
                    tracker,
                    is_at_goal_position: false,
                    last_progress,
                    last_unblocked,
                };
                self.0.insert(active_path).run_cycle(state)
            }
            Some(Task::End(result)) => Err(result),
            _ => self.0.as_mut().map_or(Ok(()), |active_path| active_path.run_cycle(state)),
        };
        if let Err(result) = outcome {
            state.end_current(ACTION, result);
            self.stop(state);
        }
    }

    pub(super) fn stop(&mut self, state: &mut SharedState) {
        if self.0.take().is_some() {
            state.command_zero_velocity();
        }
    }
}

impl ActivePath {
    /// Commands the velocity for one control period. Returns the goal's result as `Err` when it
    /// ends.
    fn run_cycle(&mut self, state: &mut SharedState) -> Result<(), GoalResult> {
        let (now, pose, end) = (state.now, state.base.pose, self.tracker.end());
        self.tracker.advance(pose, 0.5 + state.world.limits.speed * STEP_PERIOD.as_secs_f64());
        self.is_at_goal_position |=
            self.tracker.remaining_length < 0.5 && pose.distance(end) <= XY_GOAL_TOLERANCE;
        if pose.distance(self.last_progress.0) > MIN_PROGRESS_DISTANCE {
            self.last_progress = (pose, now);
        } else if now > self.last_progress.1 + PROGRESS_TIMEOUT {
            return Err(aborted_result(105, "failed to make progress"));
        }

        let twist = match wrap_angle(end.yaw - pose.yaw) {
            _ if !self.is_at_goal_position => self.compute_pursuit_twist(state),
            angle if angle.abs() > YAW_GOAL_TOLERANCE => {
                Some(compute_rotation(angle, state.world.limits))
            }
            _ => return Err(result_with_status(GoalStatus::Succeeded)),
        };
        if twist.is_some() {
            self.last_unblocked = now;
        } else if now > self.last_unblocked + BLOCKED_TIMEOUT {
            return Err(aborted_result(
                104,
                "collision ahead; the controller's patience is exceeded",
            ));
        }
        state.command_velocity(twist.unwrap_or_default());
        let feedback = Feedback::FollowPath {
            distance_to_goal: self.tracker.remaining_length,
            speed: state.base.twist.linear,
            robot_pose: pose,
            path_index: self.tracker.nearest_index,
            path_pose: self.tracker.nearest_pose_along_path(),
        };
        state.publish_feedback(ACTION, feedback);
        Ok(())
    }

    /// Returns the twist of the arc to the lookahead point, or `None` if the path is blocked.
    fn compute_pursuit_twist(&self, state: &SharedState) -> Option<Twist> {
        let (world, pose, limits) = (&state.world, state.base.pose, state.world.limits);
        // Reduce the lookahead and the speed near obstacles, so that the robot does not cut
        // corners.
        let clearance_scale =
            (0.5 + world.clearance(WorldView::LocalCostmap, pose) / 0.4).clamp(0.5, 1.0);
        let braking_distance = state.base.twist.linear.powi(2) / (2.0 * limits.acceleration);
        let lookahead = clearance_scale * (0.7 * limits.speed).max(0.35) + braking_distance;

        let mut lookahead_point = self.tracker.remaining_poses()[0];
        for &next in &self.tracker.remaining_poses()[1..] {
            if pose.distance(lookahead_point) >= lookahead
                || lookahead_point.distance(next) > MAX_POSE_SPACING
            {
                break;
            } else if world.is_blocked(WorldView::LocalCostmap, pose, next) {
                return None;
            }
            // Where the path reverses, the robot must first reach the cusp.
            if pose.distance(next) < pose.distance(lookahead_point)
                && pose.distance(lookahead_point) > 0.2
            {
                break;
            }
            lookahead_point = next;
        }
        let (offset, distance) =
            (to_relative_pose(pose, lookahead_point), pose.distance(lookahead_point));
        let angle = offset.y.atan2(offset.x);
        if distance < XY_GOAL_TOLERANCE / 2.0 {
            return Some(Twist::default());
        } else if angle.abs() > MAX_HEADING_ERROR * clearance_scale {
            return Some(compute_rotation(angle, limits));
        }
        let curvature = 2.0 * offset.y / distance.powi(2);
        let approach_speed =
            (self.tracker.remaining_length.max(distance) * limits.acceleration.min(0.4)).sqrt();
        let linear = (limits.speed * clearance_scale)
            .min(approach_speed)
            .min(0.6 * limits.turn_rate / curvature.abs());
        let twist = Twist { linear, angular: linear * curvature };
        if world.is_blocked(WorldView::LocalCostmap, pose, state.base.predict_pose(twist, 0.2)) {
            return (angle.abs() > YAW_GOAL_TOLERANCE).then(|| compute_rotation(angle, limits));
        }
        Some(twist)
    }
}

/// Returns a twist that rotates in place, slowly enough to stop within `angle`.
pub(super) fn compute_rotation(angle: f64, limits: DriveLimits) -> Twist {
    let rate = (limits.turn_acceleration * angle.abs()).sqrt().min(limits.turn_rate);
    Twist { linear: 0.0, angular: rate.min(5.0 * angle.abs()).copysign(angle) }
}
