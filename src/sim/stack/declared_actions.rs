//! The action servers that exist only if the tree uses them: routing, smoothing, following, docking,
//! and any other action by the scenario's script.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::GoalSender;
use super::following::Following;
use super::route_server::{Route, TrackedRoute};
use super::shared_state::SharedState;
use super::task::{Task, aborted_result, find_scripted_abort};
use crate::geometry::{Pose, Twist};
use crate::protocol::{Action, DynamicMessage, GoalId, GoalResult, GoalStatus, Server};
use crate::sim::{ServerProcess, ServerScript};

/// The velocity of a scripted motion: visible in odometry, and unable to cause a collision.
const SCRIPTED_TWIST: Twist = Twist { linear: 0.0, angular: 0.1 };

#[derive(Debug, Default)]
pub(super) struct DeclaredActions(BTreeMap<Action, ActiveGoal>);

#[derive(Debug)]
enum ActiveGoal {
    Scripted(ScriptedGoal),
    TrackRoute(TrackedRoute),
    FollowObject(Following),
}

#[derive(Debug)]
struct ScriptedGoal {
    script: ServerScript,
    /// The child goal that navigates to the dock, before the script starts.
    navigation: Option<GoalId>,
    start_time: Duration,
    duration: Duration,
    /// The `command.position` of a gripper goal.
    gripper_position: f64,
}

impl DeclaredActions {
    pub(super) fn run(&mut self, state: &mut SharedState) {
        if !state.is_up(ServerProcess::Behaviors) {
            return;
        }
        for action in state.list_declared_actions() {
            if state.is_cancel_requested(action) {
                state.end_all(action);
            }
            let task = state.take_pending(action);
            if (task.is_some() || state.current_goal(action).is_none())
                && let Some(ended) = self.0.remove(&action)
            {
                ended.stop(state, action);
            }
            match task.and_then(|task| ActiveGoal::start(state, action, task)) {
                Some(Ok(goal)) => _ = self.0.insert(action, goal),
                Some(Err(result)) => state.end_current(action, result),
                None => {}
            }
            if let Some(result) =
                self.0.get_mut(&action).and_then(|goal| goal.run_cycle(state, action))
            {
                self.0.remove(&action).inspect(|ended| ended.stop(state, action));
                state.end_current(action, result);
            }
        }
    }
}

fn has_type(state: &SharedState, action: Action, type_name: &str) -> bool {
    state.endpoints.action(action).interface.rsplit('/').next() == Some(type_name)
}

impl ActiveGoal {
    /// Returns the goal for `task`, or its result if it ends at once. Returns `None` for a task of
    /// another server.
    fn start(
        state: &mut SharedState,
        action: Action,
        task: Task,
    ) -> Option<Result<Self, GoalResult>> {
        Some(match task {
            Task::Declared(goal) => Ok(Self::Scripted(ScriptedGoal::start(state, action, &goal))),
            Task::TrackRoute(goal) => Route::compute(state, &goal)
                .map(|route| Self::TrackRoute(TrackedRoute::new(route, state.now))),
            Task::FollowObject(goal) => Following::new(state, &goal).map(Self::FollowObject),
            Task::End(result) => Err(result),
            _ => return None,
        })
    }

    fn run_cycle(&mut self, state: &mut SharedState, action: Action) -> Option<GoalResult> {
        match self {
            Self::Scripted(goal) => goal.run_cycle(state, action),
            Self::TrackRoute(route) => route.run_cycle(state, action),
            Self::FollowObject(following) => following.run_cycle(state),
        }
    }

    fn stop(&self, state: &mut SharedState, action: Action) {
        if let Self::Scripted(ScriptedGoal { navigation: Some(id), .. }) = self {
            state.cancel(Action::NAVIGATE_TO_POSE, *id);
        } else if state.endpoints.action(action).role.is_motion() {
            state.command_zero_velocity();
        }
    }
}

impl ScriptedGoal {
    fn start(state: &mut SharedState, action: Action, goal: &DynamicMessage) -> Self {
        let flag = |name| goal.get(name).is_none_or(|flag| flag == true);
        let requested_pose = goal.pose("dock_pose").filter(|_| !flag("use_dock_id"));
        let goals = vec![requested_pose.as_ref().map_or(state.dock, Pose::from)];
        let parent = state
            .current_goal(action)
            .filter(|_| has_type(state, action, "DockRobot") && flag("navigate_to_staging_pose"));
        let navigation = parent.and_then(|parent| {
            let task = Task::Navigate { goals, behavior_tree: "".into() };
            state.send_internal_goal(Action::NAVIGATE_TO_POSE, task, GoalSender::Child(parent))
        });
        let script = state.scripts.current_script(Server::Action(action)).clone();
        let duration = state.scripts.current_duration(Server::Action(action));
        let gripper_position = goal.number("command.position").unwrap_or_default();
        Self { script, navigation, start_time: state.now, duration, gripper_position }
    }

    fn run_cycle(&mut self, state: &mut SharedState, action: Action) -> Option<GoalResult> {
        if let Some(id) = self.navigation {
            if state.result(Action::NAVIGATE_TO_POSE, id)?.status != GoalStatus::Succeeded {
                return Some(aborted_result(903, "the staging pose was not reached"));
            }
            (self.navigation, self.start_time) = (None, state.now);
        }
        let is_docking =
            has_type(state, action, "DockRobot") || has_type(state, action, "UndockRobot");
        if state.now < self.start_time + self.duration {
            if state.endpoints.action(action).role.is_motion() && !is_docking {
                state.command_velocity(SCRIPTED_TWIST);
            }
            return None;
        } else if let result @ Some(_) = find_scripted_abort(&self.script) {
            return result;
        }
        let default_fields = if is_docking {
            json!({"success": true, "num_retries": 0, "error_code": 0, "error_msg": ""})
        } else if has_type(state, action, "GripperCommand") {
            json!({"reached_goal": true, "stalled": false, "position": self.gripper_position})
        } else {
            json!(null)
        };
        let fields = self.script.result.clone().unwrap_or(default_fields.into());
        if is_docking && fields.get("success").is_none_or(|success| success == true) {
            let contact_pose = has_type(state, action, "DockRobot").then_some(state.base.pose);
            state.battery.set_contact(state.now, contact_pose);
        }
        Some(GoalResult { fields, ..GoalStatus::Succeeded.into() })
    }
}
