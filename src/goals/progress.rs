//! How much of a goal is done, so that a resume sends only the rest.

use std::time::Duration;

use crate::geometry::{Pose, wrap_angle};
use crate::protocol::{Goal, Path, StraightMove};

/// A waypoint is passed within this distance, as in Nav2's own tree.
const WAYPOINT_RADIUS: f64 = 0.7;
/// The nearest pose is searched only this far along the path, which may cross itself.
const MAX_LOOKAHEAD: f64 = 1.5;
/// Less than this, in metres or radians, is not worth another goal.
const MIN_REMAINDER: f64 = 0.01;
/// The first pose of a goal counts as its start if it comes within this time.
const MAX_START_POSE_DELAY: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct GoalProgress {
    has_started: bool,
    /// In the odometry's frame, where a localiser's jump is no progress.
    last_pose: Option<Pose>,
    /// `last_pose` is from the latest call.
    is_current: bool,
    has_start_pose: bool,
    passed_poses: usize,
    turned: f64,
    driven: f64,
    waited: Duration,
}

impl GoalProgress {
    pub(super) fn follows_path(goal: &Goal) -> bool {
        matches!(goal, Goal::NavigateThroughPoses { .. } | Goal::FollowPath { .. })
    }

    /// Returns whether `goal` is measured from where the robot starts it, in the odometry's frame.
    pub(super) fn is_relative(goal: &Goal) -> bool {
        matches!(goal, Goal::Spin { .. } | Goal::BackUp(_) | Goal::DriveOnHeading(_))
    }

    /// Returns whether the robot has done all of `goal`. Nav2 aborts a drive of 0 m.
    pub(super) fn is_complete(&self, goal: &Goal) -> bool {
        self.has_started
            && match *goal {
                Goal::Spin { angle, .. } => {
                    self.turned * angle.signum() + MIN_REMAINDER >= angle.abs()
                }
                Goal::BackUp(shift) | Goal::DriveOnHeading(shift) => {
                    self.driven.abs() + MIN_REMAINDER >= shift.distance.abs()
                }
                _ => false,
            }
    }

    /// Returns whether `goal` is relative, and the pose is missing from its start or from now.
    pub(super) fn is_unknown(&self, goal: &Goal) -> bool {
        self.has_started && Self::is_relative(goal) && !(self.has_start_pose && self.is_current)
    }

    /// Returns the robot's pose in the odometry's frame, if the latest sample had one.
    pub(super) fn current_pose(&self) -> Option<Pose> {
        self.last_pose.filter(|_| self.is_current)
    }

    pub(super) fn has_started(&self) -> bool {
        self.has_started
    }

    /// Starts to count the robot's motion, which until now was for another goal.
    pub(super) fn start(&mut self) {
        self.has_started = true;
    }

    pub(super) fn record_sample(
        &mut self,
        goal: &Goal,
        frame: &str,
        [pose, odometry_pose]: [Option<Pose>; 2],
        elapsed: Duration,
    ) {
        self.waited += elapsed;
        self.is_current = odometry_pose.is_some();
        self.has_start_pose |= self.is_current && self.waited <= MAX_START_POSE_DELAY;
        if let Some(pose) = odometry_pose
            && let Some(last) = self.last_pose.replace(pose).filter(|_| self.has_started)
        {
            self.turned += wrap_angle(pose.yaw - last.yaw);
            self.driven += (pose.x - last.x) * last.yaw.cos() + (pose.y - last.y) * last.yaw.sin();
        }
        let Some(pose) = pose.filter(|_| self.has_started) else { return };
        self.passed_poses += match goal {
            Goal::NavigateThroughPoses { poses, .. } if *poses.frame == *frame => {
                let ahead =
                    poses.poses[self.passed_poses..].split_last().map_or(&[][..], |all| all.1);
                ahead.iter().take_while(|via| via.distance(pose) <= WAYPOINT_RADIUS).count()
            }
            Goal::FollowPath { path, .. } if *path.frame == *frame => {
                find_nearest_index(&path.poses[self.passed_poses..], pose)
            }
            _ => 0,
        };
    }

    pub(super) fn compute_remainder(&self, goal: &Goal) -> Goal {
        let mut remaining_goal = goal.clone();
        match &mut remaining_goal {
            Goal::NavigateThroughPoses { poses: Path { poses, .. }, .. }
            | Goal::FollowPath { path: Path { poses, .. }, .. }
                if self.passed_poses > 0 =>
            {
                *poses = poses[self.passed_poses..].into();
            }
            Goal::Wait(time) => *time = time.saturating_sub(self.waited),
            Goal::Spin { angle, .. } => *angle -= self.turned,
            Goal::BackUp(StraightMove { distance, .. })
            | Goal::DriveOnHeading(StraightMove { distance, .. }) => {
                *distance = (distance.abs() - self.driven.abs()).max(0.0).copysign(*distance);
            }
            _ => {}
        }
        remaining_goal
    }
}

fn find_nearest_index(path: &[Pose], robot: Pose) -> usize {
    let mut along = 0.0;
    let steps = path.array_windows().take_while(|[from, to]| {
        along += from.distance(*to);
        along <= MAX_LOOKAHEAD
    });
    let distances = path.iter().take(steps.count() + 1).map(|pose| pose.distance(robot));
    distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}
