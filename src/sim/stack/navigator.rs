//! The two navigate actions, modelled on Nav2's default tree: the navigator sends the controller a
//! path every second, and aborts after six recoveries.

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;
use std::time::Duration;

use super::behaviors::TIME_ALLOWANCE;
use super::planner;
use super::shared_state::SharedState;
use super::task::{Behavior, Task, aborted_result, result_with_status};
use super::{Feedback, GoalSender};
use crate::geometry::Pose;
use crate::protocol::{self, Action, GoalId, GoalResult, GoalStatus, Level, StraightMove};
use crate::sim::world::{PathTracker, PlanError, WorldView};
use crate::sim::{FaultKind, ServerProcess};

const ACTIONS: [Action; 2] = [Action::NAVIGATE_TO_POSE, Action::NAVIGATE_THROUGH_POSES];
/// The delay before the navigator handles a request.
const REQUEST_LATENCY: Duration = Duration::from_millis(5);
/// The time that the navigator allows a child goal to end, before it reports CANCELED regardless.
const HALT_DURATION: Duration = Duration::from_millis(20);
const REPLAN_PERIOD: Duration = Duration::from_secs(1);
/// A waypoint counts as passed within this distance, in metres.
const WAYPOINT_TOLERANCE: f64 = 0.5;
const MAX_RECOVERY_COUNT: u8 = 6;
/// The recoveries, tried round-robin, with their log text. `None` clears both costmaps.
const RECOVERIES: [Option<(Action, Behavior, &str)>; 4] = [
    None,
    Some((Action::SPIN, Behavior::Spin(FRAC_PI_2, TIME_ALLOWANCE), "spins")),
    Some((Action::WAIT, Behavior::Wait(Duration::from_secs(5)), "waits")),
    Some((
        Action::BACKUP,
        Behavior::Drive(StraightMove {
            distance: 0.3,
            speed: -0.15,
            allowance: TIME_ALLOWANCE,
            disable_collision_checks: false,
        }),
        "backs up",
    )),
];

#[derive(Debug)]
pub(super) struct Navigator {
    /// The next time at which the navigator must run, in addition to each step.
    pub(super) next_wake: Duration,
    navigation: Option<Navigation>,
    /// The action whose cancel request is in progress, and the time at which it completes.
    halting: Option<(Action, Duration)>,
}

#[derive(Debug)]
struct Navigation {
    action: Action,
    id: GoalId,
    goals: Vec<Pose>,
    behavior_tree: Arc<str>,
    start_time: Duration,
    /// The last plan, with the costmap revision that it was computed for.
    plan: Option<(u64, Result<PathTracker, PlanError>)>,
    replan_time: Duration,
    child_goal: Option<(Action, GoalId)>,
    recovery_count: u8,
}

impl Default for Navigator {
    fn default() -> Self {
        Self { next_wake: Duration::MAX, navigation: None, halting: None }
    }
}

impl Navigator {
    pub(super) fn notify_request(&mut self, action: Action, now: Duration) {
        if ACTIONS.contains(&action) {
            self.next_wake = self.next_wake.min(now + REQUEST_LATENCY);
        }
    }

    pub(super) fn run(&mut self, state: &mut SharedState) {
        if self.next_wake <= state.now {
            self.next_wake = Duration::MAX;
        }
        if !state.is_up(ServerProcess::Navigator) {
            return;
        }
        if let Some((action, _)) = self.halting.take_if(|(_, end_time)| *end_time <= state.now) {
            state.end_all(action);
        }
        for action in ACTIONS {
            self.handle_requests(action, state);
        }
        if let Some((_, end_time)) = self.halting {
            self.next_wake = self.next_wake.min(end_time);
        } else if let Some(navigation) = &mut self.navigation
            && let Err(result) = navigation.tick(state)
        {
            state.end_current(navigation.action, result);
            self.halt(state);
        }
    }

    fn handle_requests(&mut self, action: Action, state: &mut SharedState) {
        let active_action = (self.halting.map(|(action, _)| action))
            .or(self.navigation.as_ref().map(|navigation| navigation.action));
        if active_action.is_some_and(|other| other != action) {
            if state.pending_task(action).is_some() {
                state.end_pending(action, aborted_result(0, "another navigation is in progress"));
            }
            return;
        } else if self.halting.is_some() {
            return;
        } else if state.is_cancel_requested(action) {
            self.halt(state);
            self.halting = Some((action, state.now + HALT_DURATION));
            return;
        }
        match (state.pending_task(action).cloned(), &self.navigation) {
            (Some(Task::End(result)), _) => state.end_pending(action, result),
            (Some(Task::Navigate { behavior_tree, .. }), Some(running))
                if behavior_tree != running.behavior_tree =>
            {
                state
                    .end_pending(action, aborted_result(0, "another behavior_tree cannot preempt"));
            }
            (Some(Task::Navigate { goals, behavior_tree }), _) => {
                state.take_pending(action);
                let child_goal = self.navigation.take().and_then(|preempted| preempted.child_goal);
                self.navigation = state.current_goal(action).map(|id| Navigation {
                    action,
                    id,
                    goals,
                    behavior_tree,
                    start_time: state.now,
                    plan: None,
                    replan_time: state.now,
                    child_goal,
                    recovery_count: 0,
                });
            }
            _ => {}
        }
    }

    /// Drops the navigation, and cancels its child goal.
    pub(super) fn halt(&mut self, state: &mut SharedState) {
        if let Some(Navigation { child_goal: Some((action, id)), .. }) = self.navigation.take()
            && state.faults.trigger(FaultKind::Orphan, state.now, None, None).is_none()
        {
            state.cancel(action, id);
        }
    }
}

impl Navigation {
    /// Monitors the child goal and replans. Returns the goal's result as `Err` when it ends.
    fn tick(&mut self, state: &mut SharedState) -> Result<(), GoalResult> {
        if let Some((action, id)) = self.child_goal
            && let Some(result) = state.result(action, id)
        {
            (self.child_goal, self.replan_time) = (None, state.now);
            match result.status {
                _ if action != Action::FOLLOW_PATH => {}
                // Nav2's leaf treats a cancellation by another client as success.
                GoalStatus::Succeeded | GoalStatus::Canceled => {
                    return Err(result_with_status(GoalStatus::Succeeded));
                }
                _ if result.error_code == 0 => {
                    return Err(aborted_result(
                        0,
                        "the child goal on follow_path ended with no error code",
                    ));
                }
                _ => {
                    self.plan = None;
                    self.recover(state, result)?;
                }
            }
        }
        let pose = state.base.pose;
        if self.goals.len() > 1 && pose.distance(self.goals[0]) < WAYPOINT_TOLERANCE {
            self.goals.remove(0);
        }
        if let Some((_, Ok(tracker))) = &mut self.plan {
            tracker.advance(pose, 0.5);
        }
        let is_recovering =
            self.child_goal.is_some_and(|(action, _)| action != Action::FOLLOW_PATH);
        if !is_recovering && self.replan_time <= state.now {
            self.replan(state)?;
        }
        self.publish_feedback(state);
        Ok(())
    }

    fn replan(&mut self, state: &mut SharedState) -> Result<(), GoalResult> {
        if !state.is_up(ServerProcess::Planner) {
            return Err(aborted_result(0, "the planner does not respond"));
        }
        let (world, pose) = (&state.world, state.base.pose);
        self.plan.take_if(|(revision, _)| *revision != world.revision);
        match self
            .plan
            .get_or_insert_with(|| (world.revision, world.plan(pose, &self.goals)))
            .1
            .clone()
        {
            Ok(tracker) => {
                self.replan_time = state.now + REPLAN_PERIOD;
                self.start_child_goal(state, Action::FOLLOW_PATH, Task::FollowPath(tracker))
            }
            Err(error) => {
                let result = planner::to_aborted_result(
                    error,
                    self.action == Action::NAVIGATE_THROUGH_POSES,
                );
                match error {
                    PlanError::GoalOutsideMap => Err(result),
                    PlanError::NoValidPath => self.recover(state, result),
                }
            }
        }
    }

    fn recover(&mut self, state: &mut SharedState, cause: GoalResult) -> Result<(), GoalResult> {
        if self.recovery_count == MAX_RECOVERY_COUNT {
            return Err(cause);
        }
        if let Some((action, id)) = self.child_goal.take() {
            state.cancel(action, id);
        }
        let recovery = RECOVERIES[usize::from(self.recovery_count) % RECOVERIES.len()];
        self.recovery_count += 1;
        let description = recovery.map_or("clears the costmaps", |(.., description)| description);
        state.log(Level::Warn, format!("the navigator {description}: {}", cause.error_msg));
        match recovery {
            Some((action, behavior, _)) => {
                self.start_child_goal(state, action, Task::Behavior(behavior))
            }
            None => {
                state.world.clear(WorldView::GlobalCostmap);
                state.world.clear(WorldView::LocalCostmap);
                Ok(())
            }
        }
    }

    fn start_child_goal(
        &mut self,
        state: &mut SharedState,
        action: Action,
        task: Task,
    ) -> Result<(), GoalResult> {
        let id = state.send_internal_goal(action, task, GoalSender::Child(self.id));
        self.child_goal =
            Some((action, id.ok_or_else(|| aborted_result(0, "a child goal was rejected"))?));
        Ok(())
    }

    fn publish_feedback(&self, state: &mut SharedState) {
        let distance_remaining = match &self.plan {
            Some((_, Ok(tracker))) => tracker.remaining_length,
            _ => 0.0,
        };
        let seconds_remaining = distance_remaining / state.world.limits.speed;
        let feedback = protocol::NavigationFeedback {
            current_pose: state.base.pose,
            navigation_time: state.now - self.start_time,
            estimated_time_remaining: Duration::from_secs_f64(seconds_remaining),
            number_of_recoveries: self.recovery_count.into(),
            distance_remaining,
            number_of_poses_remaining: self.goals.len(),
            waypoint_statuses: None,
        };
        state.publish_feedback(self.action, Feedback::Navigate(feedback));
    }
}
