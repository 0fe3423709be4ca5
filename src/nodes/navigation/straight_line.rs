//! Follows a straight path for as long as the planner reports it as valid.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::Context;
use crate::failure::{Failure, Reason};
use crate::geometry::Pose;
use crate::goals::GoalHandle;
use crate::nodes::task::TaskPoll;
use crate::nodes::task::{halt_goal, poll_goal};
use crate::protocol::{Goal, Path, Request, Response};
use crate::robot::CallHandle;
use crate::time::TreeTime;

/// In metres. `is_path_valid` tests only the poses that it is given, and a sparse path can crash
/// the controller server.
const POSE_SPACING: f64 = 0.05;
/// In metres. A longer line is a user error, and its path would flood the middleware.
const MAX_LINE_LENGTH: f64 = 1000.0;
const CHECK_PERIOD: Duration = Duration::from_millis(200);

/// The controller server's plugins to use.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::nodes) struct ControllerPlugins {
    pub(super) controller_id: Arc<str>,
    pub(super) goal_checker_id: Arc<str>,
    pub(super) progress_checker_id: Arc<str>,
    pub(super) path_handler_id: Arc<str>,
}

#[derive(Clone)]
pub(super) struct StraightLine {
    /// `None` if the line is too long.
    poses: Option<Arc<[Pose]>>,
    controller: ControllerPlugins,
    goal_handle: Option<GoalHandle>,
    pending_check: Option<CallHandle>,
    next_check_time: TreeTime,
}

impl StraightLine {
    pub(super) fn new(start: Pose, goal: Pose, controller: ControllerPlugins) -> Self {
        let poses =
            (start.distance(goal) <= MAX_LINE_LENGTH).then(|| interpolate_poses(start, goal));
        Self {
            poses,
            controller,
            goal_handle: None,
            pending_check: None,
            next_check_time: TreeTime::ZERO,
        }
    }

    /// Returns whether another motion began during the first check, so that the line no longer
    /// starts at the robot.
    pub(super) fn is_start_pose_stale(&self, cx: &Context) -> bool {
        self.goal_handle.is_none() && cx.robot.goals.is_base_busy()
    }

    pub(super) fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let poll_state = self.poll_line(cx);
        if poll_state.is_ready() {
            self.halt(cx);
        }
        poll_state
    }

    pub(super) fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.pending_check.take().into_iter().for_each(|call| cx.robot.calls.abandon(call));
        halt_goal(cx, self.goal_handle.take()?)
    }

    fn poll_line(&mut self, cx: &mut Context) -> TaskPoll {
        let fail_blocked = |message: &str| Poll::Ready(Err(Failure::new(Reason::Blocked, message)));
        let Some(poses) = &self.poses else {
            return fail_blocked(&format!("the goal is more than {MAX_LINE_LENGTH} m away"));
        };
        if let Some(goal_handle) = self.goal_handle
            && let Poll::Ready(result) = poll_goal(cx, goal_handle)
        {
            return Poll::Ready(result);
        }
        let path = |cx: &Context| Path {
            frame: cx.robot.settings.global_frame.clone(),
            poses: poses.clone(),
        };
        if let Some(response) = self.pending_check.and_then(|call| cx.robot.calls.poll(call)) {
            self.pending_check = None;
            if !read_path_validity(&response?)? {
                return fail_blocked("the straight line to the goal is not free");
            }
            if self.goal_handle.is_none() {
                let ControllerPlugins {
                    controller_id,
                    goal_checker_id,
                    progress_checker_id,
                    path_handler_id,
                } = self.controller.clone();
                let goal = Goal::FollowPath {
                    path: path(cx),
                    controller_id,
                    goal_checker_id,
                    progress_checker_id,
                    path_handler_id,
                };
                self.goal_handle = Some(cx.robot.goals.request(goal));
            }
        }
        if self.pending_check.is_none() && cx.now >= self.next_check_time {
            let request = Request::IsPathValid(path(cx));
            self.pending_check = Some(cx.robot.calls.start(request));
            self.next_check_time = cx.now + CHECK_PERIOD;
        }
        cx.wake_at(self.next_check_time);
        Poll::Pending
    }
}

/// Returns whether a response of `is_path_valid` finds the path valid. From Lyrical on, the planner
/// may answer that it could not check the path, which is a `no_reading` failure.
pub(in crate::nodes) fn read_path_validity(response: &Response) -> Result<bool, Failure> {
    match response {
        Response::Fields(fields)
            if fields.get("success").is_some_and(|success| *success == false) =>
        {
            let message = "`is_path_valid` answered `success: false`: it has no robot pose or current \
                           costmap, or does not know the layer or the footprint";
            Err(Failure::new(Reason::NoReading, message))
        }
        Response::Fields(fields) => Ok(fields.is_true("is_valid")),
        response => Ok(*response == Response::PathValid(true)),
    }
}

/// Returns evenly spaced poses from `start` to `goal`. All but the last face along the line.
fn interpolate_poses(start: Pose, goal: Pose) -> Arc<[Pose]> {
    let step_count = (start.distance(goal) / POSE_SPACING).ceil().max(1.0);
    let pose_at = |step| start.interpolate(goal, f64::from(step) / step_count);
    (0..step_count as u32).map(pose_at).chain([goal]).collect()
}
