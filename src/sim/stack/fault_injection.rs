//! Injects the faults that act at one instant: server hangs, exits and restarts, aborts, and the
//! requests of a foreign client.

use std::f64::consts::FRAC_PI_2;

use super::behaviors::TIME_ALLOWANCE;
use super::task::{Behavior, Task, aborted_result};
use super::{GoalSender, ProcessHealth, Stack, StackOutput};
use crate::protocol::{Action, EndpointTable, Level};
use crate::sim::{Fault, FaultKind, ServerProcess, TimeWindow};

impl Stack {
    pub(super) fn start_and_end_faults(&mut self) {
        while self.state.faults.next_transition_time() <= self.state.now {
            let started = self.state.faults.pop_transition();
            for process in ServerProcess::ALL {
                self.update_health(process);
            }
            if let Some((fault, window)) = started {
                self.inject_fault(fault, window);
            }
        }
    }

    fn update_health(&mut self, process: ServerProcess) {
        let state = &mut self.state;
        let mut is_triggered =
            |kind| state.faults.trigger(kind, state.now, Some(process), None).is_some();
        let (health, level, verb) = if is_triggered(FaultKind::Down) {
            (ProcessHealth::Down, Level::Warn, "is down")
        } else if is_triggered(FaultKind::Hang) {
            (ProcessHealth::Hung, Level::Warn, "hangs")
        } else {
            (ProcessHealth::Up, Level::Info, "is up")
        };
        let previous = std::mem::replace(&mut state.healths[process as usize], health);
        if previous == health {
            return;
        }
        state.outputs.push_back(StackOutput::Health(process, health));
        state.log(level, format!("{process} {verb}"));
        for action in list_actions(&state.endpoints, Some(process)) {
            match (previous, health) {
                (_, ProcessHealth::Down) => state.servers[action.0] = Default::default(),
                (ProcessHealth::Hung, _) => state.publish_status(action),
                _ => {}
            }
        }
        // A process that exits cancels no child goal and sends no zero velocity.
        match process {
            _ if health != ProcessHealth::Down => {}
            ServerProcess::Navigator => self.navigator = Default::default(),
            ServerProcess::Controller => self.controller = Default::default(),
            ServerProcess::Behaviors => {
                (self.behaviors, self.declared_actions) = Default::default()
            }
            ServerProcess::Planner => {}
        }
    }

    fn inject_fault(&mut self, fault: Fault, window: TimeWindow) {
        let state = &mut self.state;
        let available_actions: Vec<_> = list_actions(&state.endpoints, fault.server)
            .filter(|&action| state.is_up(action))
            .collect();
        match fault.kind {
            FaultKind::Abort => {
                for action in available_actions {
                    if state.current_goal(action).is_some() {
                        state.end_current(
                            action,
                            aborted_result(0, "aborted by the scenario's `abort` fault"),
                        );
                        match ServerProcess::from(action) {
                            ServerProcess::Navigator => self.navigator.halt(state),
                            ServerProcess::Controller => self.controller.stop(state),
                            _ => {}
                        }
                    }
                }
            }
            FaultKind::OperatorCancel => {
                state.log(Level::Warn, "another client cancels".into());
                for action in available_actions {
                    for (id, _) in state.live_goals(action) {
                        state.cancel(action, id);
                    }
                }
            }
            FaultKind::Bystander => {
                let wait = Task::Behavior(Behavior::Wait(window.end - window.start));
                state.send_internal_goal(Action::WAIT, wait, GoalSender::Foreign);
            }
            FaultKind::TakeOver => {
                let goals = vec![fault.goal];
                let (action, task) = match fault.server {
                    Some(ServerProcess::Behaviors) => {
                        (Action::SPIN, Task::Behavior(Behavior::Spin(FRAC_PI_2, TIME_ALLOWANCE)))
                    }
                    Some(ServerProcess::Controller)
                        if let Ok(tracker) = state.world.plan(state.base.pose, &goals) =>
                    {
                        (Action::FOLLOW_PATH, Task::FollowPath(tracker))
                    }
                    _ => (
                        Action::NAVIGATE_TO_POSE,
                        Task::Navigate { goals, behavior_tree: "".into() },
                    ),
                };
                state.send_internal_goal(action, task, GoalSender::Foreign);
            }
            _ => {}
        }
    }
}

/// Returns the actions that `process` hosts, or all actions if it is `None`.
fn list_actions(
    endpoints: &EndpointTable,
    process: Option<ServerProcess>,
) -> impl Iterator<Item = Action> + use<> {
    endpoints
        .actions()
        .filter(move |&action| process.is_none_or(|selected| selected == action.into()))
}
