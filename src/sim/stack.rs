//! The simulated robot and its Nav2 servers. Inputs are requests and the time; outputs are
//! [`StackOutput`]s.

mod action_server;
mod actions;
mod battery;
mod behaviors;
mod controller;
mod declared_actions;
mod fault_injection;
mod feedback;
mod following;
mod goal_validation;
mod navigator;
mod output;
mod planner;
mod route_server;
mod scripts;
mod sensors;
mod services;
mod shared_state;
mod smoother;
mod task;

use std::time::Duration;

use super::world::{STEP_PERIOD, compose};
use super::{FaultKind, MessageKind, Scenario, ServerProcess, ServerScript, Shape, TimeWindow};
use crate::geometry::{Pose, Twist};
use crate::protocol::{
    Action, CancelReply, EndpointTable, Goal, GoalId, GoalResult, Request, Response, Server, Stamp,
    StatusEntry,
};
use behaviors::Behaviors;
use controller::Controller;
use declared_actions::DeclaredActions;
pub use feedback::Feedback;
use navigator::Navigator;
pub use output::{GoalSender, ProcessHealth, StackOutput};
use shared_state::SharedState;

/// Nav2 on a simulated robot. Requests take effect at the time last passed to [`Self::advance_to`].
#[derive(Debug)]
pub struct Stack {
    state: SharedState,
    navigator: Navigator,
    controller: Controller,
    behaviors: Behaviors,
    declared_actions: DeclaredActions,
    step_count: u32,
    next_step_time: Duration,
}

impl Stack {
    /// Creates the stack at time zero. `seed` determines every random value of `scenario`.
    ///
    /// `id_salt` must differ between runs on a real ROS graph, or an old journal would contain the
    /// IDs of new goals.
    pub fn new(scenario: &Scenario, seed: u64, id_salt: u128) -> Self {
        let mut stack = Self {
            state: SharedState::new(scenario, seed, id_salt),
            navigator: Navigator::default(),
            controller: Controller::default(),
            behaviors: Behaviors::default(),
            declared_actions: DeclaredActions::default(),
            step_count: 0,
            next_step_time: Duration::ZERO,
        };
        stack.advance_to(Duration::ZERO);
        stack
    }

    /// Returns the served endpoints. An action with one of Nav2's types is an alias of Nav2's own
    /// action.
    pub fn endpoints(&self) -> &EndpointTable {
        &self.state.endpoints
    }

    /// Returns the simulated time since the start.
    pub fn now(&self) -> Duration {
        self.state.now
    }

    /// Returns the time of the next scheduled event, at most 50 ms ahead.
    pub fn next_wake(&self) -> Duration {
        self.next_step_time
            .min(self.navigator.next_wake)
            .min(self.state.faults.next_transition_time())
    }

    /// Advances the simulation to `time`.
    pub fn advance_to(&mut self, time: Duration) {
        while let wake = self.next_wake()
            && wake <= time
        {
            self.state.now = wake;
            self.start_and_end_faults();
            if wake == self.next_step_time {
                self.step();
            }
            self.navigator.run(&mut self.state);
        }
        self.state.now = self.state.now.max(time);
    }

    fn step(&mut self) {
        self.state.step(self.step_count);
        self.state.step_joystick();
        self.controller.run(&mut self.state);
        if self.step_count.is_multiple_of(2) {
            self.behaviors.run(&mut self.state);
            self.declared_actions.run(&mut self.state);
        }
        planner::run(&mut self.state);
        self.step_count = self.step_count.wrapping_add(1);
        self.next_step_time += STEP_PERIOD;
    }

    /// Returns the next output to publish. Drain the outputs after every other call.
    pub fn poll_output(&mut self) -> Option<StackOutput> {
        self.state.outputs.pop_front()
    }

    /// Returns the health of the process that hosts `server`. Send requests only while it is
    /// [`ProcessHealth::Up`].
    pub fn health(&self, server: Server) -> ProcessHealth {
        self.state.health(ServerProcess::from_server(server))
    }

    /// Sends a goal, and returns its acceptance time, or `None` if it is rejected. As in Nav2, an
    /// invalid goal is accepted and then aborted.
    pub fn send_goal(&mut self, id: GoalId, goal: Goal) -> Option<Stamp> {
        let action = self.endpoints().find_default_action(goal.action());
        self.state.scripts.advance(Server::Action(action));
        let task = self.state.create_task(&goal);
        self.navigator.notify_request(action, self.state.now);
        self.state.accept_goal(action, id, task, GoalSender::Client).then_some(self.state.now)
    }

    /// Requests the cancellation of the goal `id`, whichever client sent it.
    pub fn cancel_goal(&mut self, action: Action, id: GoalId) -> CancelReply {
        self.navigator.notify_request(action, self.state.now);
        self.state.cancel(action, id)
    }

    /// Returns the active goals of `action` with their acceptance times, for a request that cancels
    /// several.
    pub fn live_goals(&self, action: Action) -> Vec<(GoalId, Stamp)> {
        self.state.live_goals(action)
    }

    /// Returns the latest message on the status topic of `action`, which a new subscriber receives.
    pub fn status_list(&self, action: Action) -> Vec<StatusEntry> {
        self.state.status_list(action)
    }

    /// Returns the result of a terminated or unknown goal. Returns `None` for an active goal, whose
    /// result follows in [`StackOutput::GoalEnded`].
    pub fn request_result(&self, action: Action, id: GoalId) -> Option<GoalResult> {
        self.state.result(action, id)
    }

    /// Handles a service call.
    pub fn call_service(&mut self, request: Request) -> Response {
        self.state.call_service(&request)
    }

    /// Handles a message on `cmd_vel`. It applies until the next one, for at most a second.
    pub fn command_velocity(&mut self, twist: Twist) {
        if twist.linear.is_finite() && twist.angular.is_finite() {
            self.state.base.set_command(self.state.now, twist);
        }
    }

    /// Sets the pose and twist from an external simulator's odometry, and disables the built-in
    /// physics.
    pub fn set_external_odometry(&mut self, pose: Pose, twist: Twist) {
        let SharedState { base, odom_origin, .. } = &mut self.state;
        (base.pose, base.twist, base.is_external) = (compose(*odom_origin, pose), twist, true);
    }

    /// Returns the velocity command for an external simulator, limited by the slow zones.
    pub fn target_twist(&self) -> Twist {
        self.state.base.target_twist(&self.state.world)
    }

    /// Returns the robot's true pose in the map frame.
    pub fn pose(&self) -> Pose {
        self.state.base.pose
    }

    /// Returns the robot's true velocity.
    pub fn twist(&self) -> Twist {
        self.state.base.twist
    }

    /// Returns the obstacles sampled for this run, with their time windows.
    pub fn obstacles(&self) -> impl Iterator<Item = (Shape, TimeWindow)> {
        self.state.world.obstacles()
    }

    /// Returns the script for the latest request to `server`, and how long that request takes.
    pub(super) fn current_script(&self, server: Server) -> (&ServerScript, Duration) {
        (self.state.scripts.current_script(server), self.state.scripts.current_duration(server))
    }

    pub(super) fn process_health(&self, process: ServerProcess) -> ProcessHealth {
        self.state.health(process)
    }

    /// Returns the sampled delay if a fault of `kind` triggers for `message` of `process`.
    pub(super) fn sample_fault_delay(
        &mut self,
        kind: FaultKind,
        process: ServerProcess,
        message: MessageKind,
    ) -> Option<Duration> {
        let effect = self.state.faults.trigger(kind, self.state.now, Some(process), Some(message));
        effect.map(|effect| effect.delay)
    }
}
