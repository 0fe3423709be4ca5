//! Verifies a server's report of arrival with TF.

use std::task::Poll;
use std::time::Duration;

use crate::engine::Context;
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, wrap_angle};
use crate::nodes::task::TaskPoll;
use crate::protocol::{DynamicMessage, GoalResult};
use crate::robot::Robot;
use crate::tf::TrailCursor;
use crate::time::TreeTime;

/// How long TF may lag behind a server's report of arrival.
const ARRIVAL_TIMEOUT: Duration = Duration::from_millis(500);
/// In metres: the radius of RemovePassedGoals in Nav2's tree (0.7), plus 0.5 for the planner's
/// tolerance and for a controller that cuts corners.
const MIN_WAYPOINT_RADIUS: f64 = 1.2;
/// In metres. A part of a path that is at most this much farther than the nearest may be the
/// part that the robot is on.
const PATH_MATCH_MARGIN: f64 = 0.3;
/// `nav2_msgs/WaypointStatus.SKIPPED`.
const WAYPOINT_SKIPPED: u64 = 2;

/// The conditions under which a drive has reached its goal.
#[derive(Clone)]
pub(in crate::nodes) struct ArrivalCheck {
    goal: Pose,
    tolerance: f64,
    yaw_tolerance: Option<f64>,
    route: Option<WaypointCheck>,
    deadline: Option<TreeTime>,
}

/// The poses to pass before the goal.
#[derive(Clone)]
struct WaypointCheck {
    waypoints: Vec<Pose>,
    radius: f64,
    cursor: TrailCursor,
}

impl ArrivalCheck {
    /// Creates a check for `goal`. Without `yaw_tolerance`, any heading is accepted.
    pub(super) fn at_pose(goal: Pose, tolerance: f64, yaw_tolerance: Option<f64>) -> Self {
        Self { goal, tolerance, yaw_tolerance, route: None, deadline: None }
    }

    /// Also requires the robot to pass `waypoints` in order, starting now.
    pub(super) fn with_waypoints(self, cx: &mut Context, waypoints: &[Pose]) -> Self {
        self.with_route(cx, waypoints, 0.0)
    }

    /// Creates a check for the end of `path`, which is in the global frame, unless it is empty.
    ///
    /// A controller reports success as soon as the robot is at the last pose, so it skips the part
    /// of a round trip that leads away from there. The farthest pose of that part is a waypoint.
    pub(in crate::nodes) fn at_end_of_path(cx: &mut Context, path: &[Pose]) -> Option<Self> {
        let goal = *path.last()?;
        let arrival = Self::at_pose(goal, cx.robot.settings.arrival_tolerance, None);
        let robot = cx.robot.frames.robot_pose().unwrap_or(path[0]);
        let nearest_distance =
            path.iter().map(|pose| pose.distance(robot)).fold(f64::MAX, f64::min);
        let remaining = path
            .iter()
            .skip_while(|pose| pose.distance(robot) > nearest_distance + PATH_MATCH_MARGIN);
        let (mut min_distance, mut excursion, mut farthest) = (f64::MAX, 0.0, goal);
        for &pose in remaining {
            let distance = pose.distance(goal);
            min_distance = min_distance.min(distance);
            if distance - min_distance > excursion {
                (excursion, farthest) = (distance - min_distance, pose);
            }
        }
        Some(match excursion > MIN_WAYPOINT_RADIUS {
            true => arrival.with_route(cx, &[farthest], excursion / 2.0),
            false => arrival,
        })
    }

    fn with_route(self, cx: &mut Context, waypoints: &[Pose], min_radius: f64) -> Self {
        let route = (!waypoints.is_empty()).then(|| WaypointCheck {
            waypoints: waypoints.into(),
            radius: MIN_WAYPOINT_RADIUS.max(self.tolerance).max(min_radius),
            cursor: cx.robot.frames.start_trail(),
        });
        Self { route, ..self }
    }

    /// Returns how many waypoints the robot has yet to pass, according to its trail.
    pub(super) fn count_remaining_waypoints(&self, robot: &Robot) -> usize {
        let Some(WaypointCheck { waypoints, radius, cursor }) = &self.route else { return 0 };
        let missed_index = robot.frames.trail.find_missed_waypoint(cursor, waypoints, *radius);
        missed_index.map_or(0, |index| waypoints.len() - index)
    }

    /// Removes the waypoints that the navigator's `result` reports as skipped.
    pub(super) fn remove_skipped_waypoints(&mut self, result: &GoalResult) {
        let statuses = result.fields.get("waypoint_statuses").and_then(|list| list.as_array());
        let (Some(WaypointCheck { waypoints, .. }), Some(statuses)) = (&mut self.route, statuses)
        else {
            return;
        };
        let skipped = statuses.iter().filter(|entry| entry["waypoint_status"] == WAYPOINT_SKIPPED);
        let skipped_indices: Vec<_> = skipped
            .filter_map(|entry| {
                // A resume sends only the remaining waypoints, and the index counts from there.
                let index = entry["waypoint_index"].as_u64()? as usize;
                let pose =
                    DynamicMessage::pose_in(&entry["waypoint_pose"]).as_ref().map(Pose::from);
                let is_match =
                    |&i: &usize| pose.is_some_and(|pose| pose.distance(waypoints[i]) < 1e-3);
                Some((index..waypoints.len()).find(is_match).unwrap_or(index))
            })
            .collect();
        let mut indices = 0..;
        waypoints.retain(|_| indices.next().is_some_and(|index| !skipped_indices.contains(&index)));
    }

    /// Waits for TF to confirm the arrival. Call it once the server has reported success.
    pub(in crate::nodes) fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let Err(cause) = self.check_pose(cx) else { return Poll::Ready(Ok(())) };
        let message = format!("the server reports success, but {cause}");
        let failure = cx.robot.goals.cancelled_child_goal().cloned();
        let failure = failure.unwrap_or(Failure::new(Reason::NotArrived, message));
        await_transform(cx, *self.deadline.get_or_insert(cx.now + ARRIVAL_TIMEOUT), failure)
    }

    fn check_pose(&self, cx: &mut Context) -> Result<(), String> {
        let frames = &mut cx.robot.frames;
        let pose =
            frames.placed_robot().map_err(|failure| format!("there is {}", failure.message))?;
        let (distance, yaw_error) =
            (pose.distance(self.goal), wrap_angle(self.goal.yaw - pose.yaw).abs());
        if distance > self.tolerance {
            return Err(format!("the robot is at {pose}, {distance:.2} m from the goal"));
        } else if self.yaw_tolerance.is_some_and(|tolerance| yaw_error > tolerance) {
            return Err(format!(
                "the robot is at {pose}, {yaw_error:.2} rad off the goal's heading"
            ));
        }
        let Some(WaypointCheck { waypoints, radius, cursor }) = &self.route else { return Ok(()) };
        match frames.trail.find_missed_waypoint(cursor, waypoints, *radius) {
            Some(index) => Err(format!(
                "the robot has not passed within {radius:.2} m of the waypoint ({:.2}, {:.2})",
                waypoints[index].x, waypoints[index].y
            )),
            None => Ok(()),
        }
    }
}

/// Requests a tick at the next transform, or returns `failure` once `deadline` has passed.
pub(super) fn await_transform(cx: &mut Context, deadline: TreeTime, failure: Failure) -> TaskPoll {
    if cx.now >= deadline {
        return Poll::Ready(Err(failure));
    }
    cx.wake_at(deadline);
    cx.robot.frames.await_transform();
    Poll::Pending
}
