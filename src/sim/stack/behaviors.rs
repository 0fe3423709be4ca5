//! The behaviour server: `wait`, `spin`, `backup`, `drive_on_heading` and `assisted_teleop`, which
//! run concurrently at 10 Hz.

use std::time::Duration;

use super::Feedback;
use super::controller::compute_rotation;
use super::shared_state::SharedState;
use super::task::{Behavior, Task, aborted_result, result_with_status};
use crate::geometry::{Pose, Twist, wrap_angle};
use crate::protocol::{Action, GoalResult, GoalStatus, StraightMove};
use crate::sim::ServerProcess;
use crate::sim::world::WorldView;

const ACTIONS: [Action; 5] =
    [Action::WAIT, Action::SPIN, Action::BACKUP, Action::DRIVE_ON_HEADING, Action::ASSISTED_TELEOP];
/// The operator's command during an assisted teleoperation.
const TELEOP_TWIST: Twist = Twist { linear: 0.2, angular: 0.0 };
/// The `time_allowance` of the navigator's recoveries.
pub(super) const TIME_ALLOWANCE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Behaviors([Option<ActiveBehavior>; ACTIONS.len()]);

#[derive(Debug)]
struct ActiveBehavior {
    behavior: Behavior,
    start_time: Duration,
    start_pose: Pose,
    last_yaw: f64,
    turned_angle: f64,
}

impl Behaviors {
    pub(super) fn run(&mut self, state: &mut SharedState) {
        if !state.is_up(ServerProcess::Behaviors) {
            return;
        }
        for (action, running) in ACTIONS.into_iter().zip(&mut self.0) {
            if state.is_cancel_requested(action) {
                state.end_all(action);
            }
            match state.take_pending(action) {
                Some(Task::Behavior(behavior)) => {
                    let (start_time, start_pose) = (state.now, state.base.pose);
                    *running = Some(ActiveBehavior {
                        behavior,
                        start_time,
                        start_pose,
                        last_yaw: start_pose.yaw,
                        turned_angle: 0.0,
                    });
                }
                Some(Task::End(result)) => state.end_current(action, result),
                _ => {}
            }
            let Some(behavior) = running else { continue };
            if state.current_goal(action).is_some() {
                match behavior.run_cycle(state, action) {
                    Ok(feedback) => state.publish_feedback(action, feedback),
                    Err(result) => state.end_current(action, result),
                }
            }
            // Every behaviour, even `wait`, ends with a zero velocity, also while another server
            // drives.
            if state.current_goal(action).is_none() {
                *running = None;
                state.command_zero_velocity();
            }
        }
    }
}

impl ActiveBehavior {
    fn run_cycle(
        &mut self,
        state: &mut SharedState,
        action: Action,
    ) -> Result<Feedback, GoalResult> {
        let (elapsed, pose) = (state.now - self.start_time, state.base.pose);
        self.turned_angle += wrap_angle(pose.yaw - std::mem::replace(&mut self.last_yaw, pose.yaw));
        let (timeout_code, collision_code) = match action {
            Action::SPIN => (701, 703),
            Action::BACKUP => (711, 714),
            Action::DRIVE_ON_HEADING => (721, 723),
            _ => (731, 730),
        };
        let is_blocked = |twist| {
            let next_pose = state.base.predict_pose(twist, 0.5);
            state.world.is_blocked(WorldView::LocalCostmap, pose, next_pose)
        };
        let (traveled, twist, allowance) = match self.behavior {
            Behavior::Wait(time) if elapsed < time => {
                return Ok(Feedback::Wait { time_left: time - elapsed });
            }
            Behavior::Spin(angle, allowance)
                if self.turned_angle * angle.signum() < angle.abs() - 0.05 =>
            {
                (
                    self.turned_angle,
                    compute_rotation(angle - self.turned_angle, state.world.limits),
                    allowance,
                )
            }
            Behavior::Drive(StraightMove {
                distance,
                speed,
                allowance,
                disable_collision_checks,
            }) if self.start_pose.distance(pose) < distance.abs() => {
                let twist = Twist { linear: speed, angular: 0.0 };
                if !disable_collision_checks && is_blocked(twist) {
                    return Err(aborted_result(collision_code, "collision ahead"));
                }
                (self.start_pose.distance(pose), twist, allowance)
            }
            Behavior::Teleop { duration, allowance } if elapsed < duration => {
                let twist = if is_blocked(TELEOP_TWIST) { Twist::default() } else { TELEOP_TWIST };
                (self.start_pose.distance(pose), twist, allowance)
            }
            _ => return Err(result_with_status(GoalStatus::Succeeded)),
        };
        if elapsed > allowance && !allowance.is_zero() {
            return Err(aborted_result(timeout_code, "the time allowance is exceeded"));
        }
        state.command_velocity(twist);
        Ok(Feedback::Traveled(traveled))
    }
}
