//! One drive to a pose: transforms the goal to the global frame, sends it, and verifies the
//! arrival.

use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::arrival::{ArrivalCheck, await_transform};
use super::replanning::fix_goals;
use super::straight_line::{ControllerPlugins, StraightLine};
use crate::engine::{Builder, Context, Input, Node, Port};
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, Quaternion, wrap_angle};
use crate::goals::GoalHandle;
use crate::literal::{Angle, Target};
use crate::nodes::task::{
    ResumableTask, Task, TaskPoll, create_resumable_task_leaf, halt_goal, poll_goal_result,
    read_optional,
};
use crate::protocol::{Action, Goal, Server, stored_targets};
use crate::robot::{Robot, compute_heading};
use crate::time::TreeTime;

/// How long a frame may be missing from TF.
const TRANSFORM_TIMEOUT: Duration = Duration::from_secs(2);
/// The time allowance of a Spin goal, which suffices for 180° at any practical angular speed.
const SPIN_TIMEOUT: Duration = Duration::from_secs(30);

pub(in crate::nodes) const GOAL: Port = Port::new::<Target>("goal", "The goal pose.");
pub(in crate::nodes) const ARRIVAL_TOLERANCE: Port = Port::new::<f64>(
    "arrival_tolerance",
    "The maximum distance from the goal according to TF, in metres. Default: the parameter.",
)
.optional();
pub(in crate::nodes) const ARRIVAL_YAW_TOLERANCE: Port = Port::new::<Angle>(
    "arrival_yaw_tolerance",
    "The maximum heading error, in radians or like 30deg, if the goal has a heading. Default: the \
     parameter.",
)
.optional();

/// The ports `arrival_tolerance` and `arrival_yaw_tolerance`.
#[derive(Clone)]
pub(in crate::nodes) struct TolerancePorts {
    distance: Option<Input<f64>>,
    yaw: Option<Input<Angle>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::nodes) struct ArrivalTolerance {
    distance: f64,
    yaw: f64,
}

impl TolerancePorts {
    pub(in crate::nodes) fn new(node: &mut Builder) -> Self {
        node.needs(Server::Transforms);
        let distance = node.optional_input::<f64>(ARRIVAL_TOLERANCE.name);
        let yaw = node.optional_input::<Angle>(ARRIVAL_YAW_TOLERANCE.name);
        for (port, value) in [
            (ARRIVAL_TOLERANCE, distance.as_ref().and_then(Input::constant).copied()),
            (ARRIVAL_YAW_TOLERANCE, yaw.as_ref().and_then(Input::constant).map(|yaw| yaw.0)),
        ] {
            if let Some(value) = value.filter(|value| *value <= 0.0) {
                node.reject_port(port.name, format!("`{value}` is not above 0"));
            }
        }
        Self { distance, yaw }
    }

    pub(in crate::nodes) fn read(&self, cx: &Context) -> Result<ArrivalTolerance, Failure> {
        let settings = &cx.robot.settings;
        let distance = read_optional(cx, &self.distance)?;
        let yaw = read_optional(cx, &self.yaw)?.map(|yaw| yaw.0);
        let read = |port: Port, value: Option<f64>, default| match value {
            Some(value) if value > 0.0 => Ok(value),
            Some(value) => {
                let message = format!("`{}` is `{value}`, which is not above 0", port.name);
                Err(Failure::new(Reason::BadValue, message))
            }
            None => Ok(default),
        };
        Ok(ArrivalTolerance {
            distance: read(ARRIVAL_TOLERANCE, distance, settings.arrival_tolerance)?,
            yaw: read(ARRIVAL_YAW_TOLERANCE, yaw, settings.arrival_yaw_tolerance)?,
        })
    }
}

/// How a [`DriveTask`] moves to its target.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::nodes) enum DriveMode {
    Straight(ControllerPlugins),
    Planned {
        #[serde(with = "stored_targets")]
        via: Vec<Target>,
        navigator: Navigator,
        behavior_tree: Arc<str>,
    },
    /// Stops at this distance from the target, in metres, and faces it.
    Approach(f64),
    /// Only rotates to face the target.
    Turn,
}

/// An action that plans and drives.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::nodes) enum Navigator {
    ToPose(Action),
    ThroughPoses(Action),
}

impl Navigator {
    pub(super) fn action(self) -> Action {
        let (Self::ToPose(action) | Self::ThroughPoses(action)) = self;
        action
    }

    fn with_default_action(self) -> Self {
        match self {
            Self::ToPose(_) => Self::ToPose(Action::NAVIGATE_TO_POSE),
            Self::ThroughPoses(_) => Self::ThroughPoses(Action::NAVIGATE_THROUGH_POSES),
        }
    }
}

impl DriveMode {
    pub(super) fn planned(via: Vec<Target>, behavior_tree: Arc<str>) -> Self {
        let navigator = match via.is_empty() {
            true => Navigator::ToPose(Action::NAVIGATE_TO_POSE),
            false => Navigator::ThroughPoses(Action::NAVIGATE_THROUGH_POSES),
        };
        Self::Planned { via, navigator, behavior_tree }
    }

    /// Splits `via` into its last pose and a planned drive through the preceding ones.
    pub(in crate::nodes) fn through(
        mut via: Vec<Target>,
        navigator: Navigator,
        behavior_tree: Arc<str>,
    ) -> Result<(Target, Self), Failure> {
        let goal =
            via.pop().ok_or_else(|| Failure::new(Reason::NoGoal, "the list of poses is empty"))?;
        if matches!(navigator, Navigator::ToPose(_)) && !via.is_empty() {
            let message = format!("the goal has {} poses; expected 1", via.len() + 1);
            return Err(Failure::new(Reason::BadValue, message));
        }
        Ok((goal, Self::Planned { via, navigator, behavior_tree }))
    }
}

#[derive(Clone)]
pub(in crate::nodes) struct DriveTask {
    target: Target,
    mode: DriveMode,
    tolerance: ArrivalTolerance,
    state: DriveState,
    /// The poses of `via` and the original target in the global frame, once the motion has started.
    fixed_targets: Vec<Target>,
}

/// What remains of a drive. It starts anew from wherever the robot is when it is restored.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::nodes) struct SavedDrive {
    #[serde(with = "stored_targets")]
    target: Target,
    mode: DriveMode,
    tolerance: ArrivalTolerance,
}

/// Creates a leaf that runs a [`DriveTask`] on one of Nav2's default actions.
pub(super) fn create_drive_leaf(
    start: impl Fn(&mut Context) -> Result<DriveTask, Failure> + Clone + Send + Sync + 'static,
) -> Node {
    create_resumable_task_leaf(start, |saved, cx| Ok(DriveTask::resume(cx, saved, None)))
}

#[derive(Clone)]
enum DriveState {
    Transforming { deadline: Option<TreeTime> },
    Straight(ArrivalCheck, StraightLine),
    Navigating(ArrivalCheck, GoalHandle),
    Verifying(ArrivalCheck),
}

impl DriveTask {
    pub(in crate::nodes) fn new(
        cx: &mut Context,
        target: Target,
        mode: DriveMode,
        tolerance: ArrivalTolerance,
    ) -> Self {
        // A retry must not drive into an object that the robot was only to face.
        let is_facing_only = matches!(mode, DriveMode::Approach(_) | DriveMode::Turn);
        cx.robot.unreached_goal = (!is_facing_only).then(|| target.clone());
        let state = DriveState::Transforming { deadline: None };
        Self { target, mode, tolerance, state, fixed_targets: Vec::new() }
    }

    /// Continues a saved drive. `navigator` replaces the default action of a planned one.
    pub(in crate::nodes) fn resume(
        cx: &mut Context,
        SavedDrive { target, mut mode, tolerance }: SavedDrive,
        navigator: Option<Navigator>,
    ) -> Self {
        // The saved action is an index into a table, which differs between processes.
        if let DriveMode::Planned { navigator: saved, .. } = &mut mode {
            *saved = navigator.unwrap_or(saved.with_default_action());
        }
        Self::new(cx, target, mode, tolerance)
    }

    /// Returns how many poses of a route lie ahead, before its last one.
    fn count_remaining_waypoints(&self, robot: &Robot) -> usize {
        match &self.state {
            DriveState::Navigating(_, goal_handle)
                if let Some(Goal::NavigateThroughPoses { poses, .. }) =
                    robot.goals.find_remaining_goal(*goal_handle) =>
            {
                poses.poses.len().saturating_sub(1)
            }
            DriveState::Navigating(arrival, _) | DriveState::Verifying(arrival) => {
                arrival.count_remaining_waypoints(robot)
            }
            DriveState::Transforming { .. } | DriveState::Straight(..) => 0,
        }
    }

    /// Returns the goal, which is in the global frame once it has been transformed.
    pub(super) fn target(&self) -> &Target {
        &self.target
    }

    /// Transforms the goal to the global frame, and returns the first state that uses a server.
    fn start_motion(&mut self, cx: &mut Context) -> Result<DriveState, Failure> {
        let start = cx.robot.frames.placed_robot()?;
        let mut targets = match &self.mode {
            DriveMode::Planned { via, .. } => via.clone(),
            _ => Vec::new(),
        };
        targets.push(self.target.clone());
        let mut via = fix_goals(cx, targets.clone());
        let target = cx.robot.frames.place(via.pop().as_slice())?;
        let (frame, mut goal) = (target.frame, target.poses[0]);
        let mut has_heading = self.target.orientation.is_some();
        let orientation = has_heading.then(|| Quaternion::from_yaw(goal.yaw));
        let fixed_target = Target { orientation, ..goal.into() };
        if let DriveMode::Approach(_) | DriveMode::Turn = self.mode {
            let stand_off =
                if let DriveMode::Approach(distance) = self.mode { distance } else { f64::MAX };
            let (yaw, travel) =
                (compute_heading(start, goal), (start.distance(goal) - stand_off).max(0.0));
            goal = Pose { x: start.x + travel * yaw.cos(), y: start.y + travel * yaw.sin(), yaw };
            has_heading = true;
        }
        via.push(Target::from(goal));
        let poses = cx.robot.frames.place(&via)?;
        let yaw_tolerance = has_heading.then_some(self.tolerance.yaw);
        let arrival = ArrivalCheck::at_pose(goal, self.tolerance.distance, yaw_tolerance)
            .with_waypoints(cx, &poses.poses[..via.len() - 1]);
        let waypoints = poses.poses[..via.len() - 1].iter().map(|&pose| pose.into());
        self.fixed_targets = waypoints.chain([fixed_target]).collect();
        let (now, robot) = (cx.mission_time(), &mut *cx.robot);
        robot.frames.goal_usage.record_drive(&targets, now);
        let mut send = |action, request| {
            let goal_handle = robot.goals.request_on(action, request);
            // Even a turn has an absolute goal.
            robot.goals.mark_repeatable(goal_handle);
            DriveState::Navigating(arrival.clone(), goal_handle)
        };
        let to_pose = |behavior_tree| Goal::NavigateToPose { frame, pose: goal, behavior_tree };
        let state = match self.mode.clone() {
            DriveMode::Straight(controller) => {
                DriveState::Straight(arrival, StraightLine::new(start, goal, controller))
            }
            DriveMode::Planned { navigator: Navigator::ToPose(action), behavior_tree, .. } => {
                send(action, to_pose(behavior_tree))
            }
            DriveMode::Planned {
                navigator: Navigator::ThroughPoses(action),
                behavior_tree,
                ..
            } => send(action, Goal::NavigateThroughPoses { poses, behavior_tree }),
            DriveMode::Approach(_) => send(Action::NAVIGATE_TO_POSE, to_pose(Arc::default())),
            DriveMode::Turn => {
                let angle = wrap_angle(goal.yaw - start.yaw);
                send(
                    Action::SPIN,
                    Goal::Spin { angle, allowance: SPIN_TIMEOUT, disable_collision_checks: false },
                )
            }
        };
        // A retry must use the same global pose, even if the goal was given in a moving frame.
        let orientation = has_heading.then(|| Quaternion::from_yaw(goal.yaw));
        self.target =
            Target { frame: None, position: [goal.x, goal.y, 0.0], orientation, stamp: None };
        robot.unreached_goal = Some(self.target.clone());
        Ok(state)
    }
}

impl Task for DriveTask {
    fn describe(&self) -> String {
        match &self.mode {
            DriveMode::Straight(_) => format!("straight to {:#}", self.target),
            DriveMode::Planned { via, .. } if via.is_empty() => format!("to {:#}", self.target),
            DriveMode::Planned { via, .. } => {
                format!("to {:#} through {} more", self.target, via.len())
            }
            DriveMode::Approach(distance) => format!("to within {distance} m of {:#}", self.target),
            DriveMode::Turn => format!("to face {:#}", self.target),
        }
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        loop {
            self.state = match &mut self.state {
                // The robot moves until the previous motion has ended, so its pose is read only
                // then.
                DriveState::Transforming { .. } if cx.robot.goals.is_base_busy() => {
                    return Poll::Pending;
                }
                &mut DriveState::Transforming { deadline } => match self.start_motion(cx) {
                    Ok(state) => state,
                    Err(failure) => {
                        let deadline = deadline.unwrap_or(cx.now + TRANSFORM_TIMEOUT);
                        self.state = DriveState::Transforming { deadline: Some(deadline) };
                        return await_transform(cx, deadline, failure);
                    }
                },
                DriveState::Straight(_, line) if line.is_start_pose_stale(cx) => {
                    line.halt(cx);
                    DriveState::Transforming { deadline: None }
                }
                DriveState::Straight(arrival, line) => {
                    ready!(line.poll(cx))?;
                    DriveState::Verifying(arrival.clone())
                }
                DriveState::Navigating(arrival, goal_handle) => {
                    let (outcome, result) = ready!(poll_goal_result(cx, *goal_handle));
                    outcome?;
                    result.inspect(|result| arrival.remove_skipped_waypoints(result));
                    DriveState::Verifying(arrival.clone())
                }
                DriveState::Verifying(arrival) => {
                    ready!(arrival.poll(cx))?;
                    cx.robot.unreached_goal = None;
                    return Poll::Ready(Ok(()));
                }
            }
        }
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        match &mut self.state {
            DriveState::Straight(_, line) => line.halt(cx),
            DriveState::Navigating(_, goal_handle) => halt_goal(cx, *goal_handle),
            DriveState::Transforming { .. } | DriveState::Verifying(_) => None,
        }
    }
}

impl ResumableTask for DriveTask {
    type State = SavedDrive;

    fn save(&self, robot: &Robot) -> SavedDrive {
        let Self { target, mode, tolerance, state: _, fixed_targets } = self;
        let mut saved =
            SavedDrive { target: target.clone(), mode: mode.clone(), tolerance: *tolerance };
        if let Some((target, waypoints)) = fixed_targets.split_last() {
            saved.target = target.clone();
            if let DriveMode::Planned { via, .. } = &mut saved.mode {
                let passed_count =
                    waypoints.len().saturating_sub(self.count_remaining_waypoints(robot));
                *via = waypoints[passed_count..].into();
            }
        }
        saved
    }
}
