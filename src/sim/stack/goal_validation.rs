//! Validates a goal as its Nav2 server does, and converts it to a [`Task`] in the map frame.

use std::sync::Arc;

use serde_json::Value as Json;

use super::route_server::Route;
use super::shared_state::SharedState;
use super::smoother::smooth_path;
use super::task::{Behavior, Task, aborted_result, find_scripted_abort, result_with_status};
use crate::geometry::Pose;
use crate::protocol::{
    Action, DynamicMessage, Goal, GoalResult, GoalStatus, OptionalAction, Path, PlanRequest,
    Server, StraightMove,
};
use crate::sim::world::{PathTracker, compose};

impl SharedState {
    pub(super) fn create_task(&self, goal: &Goal) -> Task {
        let action = self.endpoints.find_default_action(goal.action());
        if action.is_nav2()
            && let Some(result) =
                find_scripted_abort(self.scripts.current_script(Server::Action(action)))
        {
            return Task::End(result);
        }
        let task = match goal {
            Goal::NavigateToPose { frame, pose, behavior_tree } => {
                self.create_navigation_task(frame, &[*pose], behavior_tree)
            }
            Goal::NavigateThroughPoses { poses, behavior_tree } => {
                self.create_navigation_task(&poses.frame, &poses.poses, behavior_tree)
            }
            Goal::FollowPath {
                path,
                controller_id,
                goal_checker_id,
                progress_checker_id,
                path_handler_id,
            } => {
                let plugins = [
                    (&self.plugins.controllers, controller_id, 101),
                    (&self.plugins.goal_checkers, goal_checker_id, 100),
                    (&self.plugins.progress_checkers, progress_checker_id, 100),
                    (&self.plugins.path_handlers, path_handler_id, 100),
                ];
                (plugins.into_iter())
                    .try_for_each(|(loaded, id, code)| {
                        loaded.check_id(id).map_err(|error| aborted_result(code, error))
                    })
                    .and_then(|()| self.create_follow_path_task(&path.frame, &path.poses))
            }
            Goal::Wait(time) => Ok(Task::Behavior(Behavior::Wait(*time))),
            Goal::Spin { angle, allowance, .. } => {
                Ok(Task::Behavior(Behavior::Spin(*angle, *allowance)))
            }
            Goal::BackUp(shift) => Ok(Task::Behavior(Behavior::Drive(StraightMove {
                speed: -shift.speed.abs(),
                ..*shift
            }))),
            Goal::DriveOnHeading(shift) if shift.distance * shift.speed < 0.0 => {
                Err(aborted_result(724, "the speed and the distance differ in sign"))
            }
            Goal::DriveOnHeading(shift) => Ok(Task::Behavior(Behavior::Drive(*shift))),
            Goal::ComputePathToPose(plan) => self.create_planning_task(plan, 200),
            Goal::ComputePathThroughPoses(plan) => self.create_planning_task(plan, 300),
            Goal::Declared(action, fields) => self.create_declared_task(*action, fields, None),
            Goal::DeclaredWithPath(action, fields, path) => {
                self.create_declared_task(*action, fields, Some(path))
            }
        };
        task.unwrap_or_else(Task::End)
    }

    fn create_declared_task(
        &self,
        action: Action,
        fields: &DynamicMessage,
        path: Option<&Path>,
    ) -> Result<Task, GoalResult> {
        let endpoint = self.endpoints.action(action);
        let script = self.scripts.current_script(Server::Action(action));
        let has_type = |known: OptionalAction| known.interface == endpoint.interface;
        match self.endpoints.find_default_action(action) {
            Action::NAVIGATE_TO_POSE if let Some(target) = fields.pose("pose") => {
                let frame = target.frame.as_deref().unwrap_or_default();
                self.create_navigation_task(frame, &[Pose::from(&target)], &"".into())
            }
            Action::NAVIGATE_TO_POSE => Err(aborted_result(
                0,
                "the field `pose` holds no pose; give its port `type: pose` in the nodes file",
            )),
            Action::ASSISTED_TELEOP => Ok(Task::Behavior(Behavior::Teleop {
                duration: self.scripts.current_duration(Server::Action(Action::ASSISTED_TELEOP)),
                allowance: fields.duration("time_allowance").unwrap_or_default(),
            })),
            action if action.is_nav2() => Err(aborted_result(
                0,
                "the built-in robot accepts this action type only from Nav2's own leaves",
            )),
            _ if script.abort_code.is_some() || script.result.is_some() => {
                Ok(Task::Declared(fields.clone()))
            }
            _ if has_type(OptionalAction::COMPUTE_ROUTE) => {
                Route::compute(self, fields).map(|route| Task::End(route.into_result()))
            }
            _ if has_type(OptionalAction::COMPUTE_AND_TRACK_ROUTE) => {
                Ok(Task::TrackRoute(fields.clone()))
            }
            _ if has_type(OptionalAction::SMOOTH_PATH) => {
                // A leaf from a nodes file has its path among the fields.
                let declared_path =
                    fields.get("path").and_then(DynamicMessage::path_in).map(|(frame, poses)| {
                        Path { frame, poses: poses.iter().map(Pose::from).collect() }
                    });
                smooth_path(self, fields, path.or(declared_path.as_ref())).map(Task::End)
            }
            _ if has_type(OptionalAction::FOLLOW_OBJECT) => Ok(Task::FollowObject(fields.clone())),
            _ => Ok(Task::Declared(fields.clone())),
        }
    }

    fn create_navigation_task(
        &self,
        frame: &str,
        poses: &[Pose],
        tree: &Arc<str>,
    ) -> Result<Task, GoalResult> {
        if poses.is_empty() {
            return Err(aborted_result(309, "no poses were given"));
        }
        let goals = self.transform_to_map(frame, poses, 0)?;
        if !goals.iter().all(is_finite) {
            Err(aborted_result(0, "a pose is not finite"))
        } else if !tree.is_empty() && (!tree.contains('/') || tree.contains('<')) {
            Err(aborted_result(0, "`behavior_tree` is not the path of a file"))
        } else {
            Ok(Task::Navigate { goals, behavior_tree: tree.clone() })
        }
    }

    fn create_planning_task(
        &self,
        plan: &PlanRequest,
        base_error_code: u16,
    ) -> Result<Task, GoalResult> {
        let transform_to_map =
            |poses: &[Pose]| self.transform_to_map(&plan.goals.frame, poses, base_error_code + 2);
        let poses = [&plan.viapoints[..], &plan.goals.poses].concat();
        let (goals, start) =
            (transform_to_map(&poses)?, transform_to_map(plan.start.as_slice())?.pop());
        if let Err(error) = self.plugins.planners.check_id(&plan.planner_id) {
            Err(aborted_result(base_error_code + 1, error))
        } else if goals.is_empty() {
            Err(aborted_result(309, "no poses were given"))
        } else if !goals.iter().chain(&start).all(is_finite) {
            Err(aborted_result(base_error_code, "a pose is not finite"))
        } else {
            Ok(Task::Plan { start, goals })
        }
    }

    fn create_follow_path_task(&self, frame: &str, poses: &[Pose]) -> Result<Task, GoalResult> {
        let poses = self.transform_to_map(frame, poses, 102)?;
        if poses.last().is_some_and(|end| !is_finite(end)) {
            return Err(result_with_status(GoalStatus::Succeeded));
        }
        let tracker = poses.iter().all(is_finite).then(|| PathTracker::new(poses.into())).flatten();
        let mut tracker =
            tracker.ok_or_else(|| aborted_result(103, "the path is empty or not finite"))?;
        tracker.advance(self.base.pose, 1.5);
        match self.base.pose.distance(tracker.remaining_poses()[0]) {
            ..=1.5 => Ok(Task::FollowPath(tracker)),
            _ => Err(aborted_result(103, "the path starts outside the local costmap")),
        }
    }

    /// Returns the PoseStamped `field` in the map frame, or a result with `error_code`.
    pub(super) fn read_map_pose(
        &self,
        field: Option<&Json>,
        error_code: u16,
    ) -> Result<Pose, GoalResult> {
        let target = (field.and_then(DynamicMessage::pose_in))
            .ok_or_else(|| aborted_result(error_code, "a pose is missing or not finite"))?;
        let frame = target.frame.as_deref().unwrap_or_default();
        Ok(self.transform_to_map(frame, &[Pose::from(&target)], error_code)?[0])
    }

    pub(super) fn transform_to_map(
        &self,
        frame: &str,
        poses: &[Pose],
        error_code: u16,
    ) -> Result<Vec<Pose>, GoalResult> {
        let origin = match frame {
            _ if *frame == *self.frames.map => return Ok(poses.into()),
            _ if *frame == *self.frames.odom => self.odom_origin,
            _ if *frame == *self.frames.base => self.base.pose,
            _ => return Err(aborted_result(error_code, format!("the frame `{frame}` is unknown"))),
        };
        Ok(poses.iter().map(|&pose| compose(origin, pose)).collect())
    }
}

fn is_finite(pose: &Pose) -> bool {
    pose.is_finite()
}
