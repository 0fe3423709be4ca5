//! The state that the servers share: the world, the base, the goals and the output queue.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use super::action_server::ActionServer;
use super::battery::BatteryState;
use super::scripts::ServerScripts;
use super::sensors::Sensors;
use super::{ProcessHealth, StackOutput};
use crate::geometry::{Pose, Twist};
use crate::protocol::{Action, EndpointTable, Level, Path, VelocitySender};
use crate::sim::fault_schedule::FaultSchedule;
use crate::sim::world::{Base, World};
use crate::sim::{FaultKind, FollowedObject, Frames, Plugins, RouteGraph, Scenario, ServerProcess};

/// The command of [`FaultKind::Joystick`].
const JOYSTICK_COMMAND: Twist = Twist { linear: 0.0, angular: 0.5 };

#[derive(Debug)]
pub(super) struct SharedState {
    pub(super) now: Duration,
    pub(super) world: World,
    pub(super) base: Base,
    pub(super) faults: FaultSchedule,
    sensors: Sensors,
    is_joystick_held: bool,
    pub(super) frames: Frames,
    pub(super) odom_origin: Pose,
    pub(super) battery: BatteryState,
    pub(super) dock: Pose,
    pub(super) plugins: Plugins,
    pub(super) route_graph: Option<RouteGraph>,
    pub(super) followed_object: Option<FollowedObject>,
    pub(super) endpoints: EndpointTable,
    pub(super) scripts: ServerScripts,
    /// Indexed by action.
    pub(super) servers: Vec<ActionServer>,
    /// Indexed by process.
    pub(super) healths: [ProcessHealth; 4],
    pub(super) rng: Rng,
    pub(super) id_salt: u128,
    pub(super) outputs: VecDeque<StackOutput>,
}

impl SharedState {
    pub(super) fn new(scenario: &Scenario, seed: u64, id_salt: u128) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            now: Duration::ZERO,
            world: World::new(scenario, &mut rng.fork()),
            base: Base::new(scenario.start),
            faults: FaultSchedule::new(&scenario.faults, rng.fork()),
            sensors: Sensors::new(scenario, seed),
            is_joystick_held: false,
            frames: scenario.frames.clone(),
            odom_origin: scenario.odom_origin,
            battery: BatteryState::new(scenario.battery, scenario.start),
            dock: scenario.dock,
            plugins: scenario.plugins.clone(),
            route_graph: scenario.route_graph.clone(),
            followed_object: scenario.followed_object.clone(),
            endpoints: scenario.endpoints.clone(),
            scripts: ServerScripts::new(scenario, seed),
            servers: scenario.endpoints.actions().map(|_| ActionServer::default()).collect(),
            healths: Default::default(),
            rng,
            id_salt,
            outputs: VecDeque::new(),
        }
    }

    pub(super) fn health(&self, process: ServerProcess) -> ProcessHealth {
        self.healths[process as usize]
    }

    pub(super) fn is_up(&self, process: impl Into<ServerProcess>) -> bool {
        self.health(process.into()) == ProcessHealth::Up
    }

    /// Returns the actions whose types are not among Nav2's navigation actions, one for each type.
    pub(super) fn list_declared_actions(&self) -> Vec<Action> {
        let declared = self.endpoints.actions().filter(|action| !action.is_nav2());
        declared.filter(|&action| self.endpoints.find_default_action(action) == action).collect()
    }

    pub(super) fn create_map_path(&self, poses: Vec<Pose>) -> Path {
        Path { frame: self.frames.map.clone(), poses: poses.into() }
    }

    pub(super) fn log(&mut self, level: Level, line: String) {
        self.outputs.push_back(StackOutput::Log(level, line));
    }

    /// Sends a zero velocity.
    pub(super) fn command_zero_velocity(&mut self) {
        if self.base.command != Twist::default()
            && let Some(effect) = self.faults.trigger(FaultKind::RollOn, self.now, None, None)
        {
            self.base.coast_until = self.now + effect.delay;
        }
        self.command_velocity(Twist::default());
    }

    /// Publishes a server's velocity command.
    pub(super) fn command_velocity(&mut self, twist: Twist) {
        self.publish_velocity(VelocitySender::Controller, twist);
    }

    /// Publishes the operator's command, and one zero when the joystick is released.
    pub(super) fn step_joystick(&mut self) {
        let is_held = self.faults.is_active(FaultKind::Joystick, self.now);
        if std::mem::replace(&mut self.is_joystick_held, is_held) || is_held {
            let twist = if is_held { JOYSTICK_COMMAND } else { Twist::default() };
            self.publish_velocity(VelocitySender::Foreign, twist);
        }
    }

    fn publish_velocity(&mut self, sender: VelocitySender, twist: Twist) {
        self.base.set_command(self.now, twist);
        self.outputs.push_back(StackOutput::VelocityCommand { sender, twist });
    }

    /// Advances the world and the base, and publishes the sensor data due in step number `step`.
    pub(super) fn step(&mut self, step: u32) {
        self.world.update(self.now, |shape, is_present| {
            let (Pose { x, y, .. }, verb) =
                (shape.centre, if is_present { "is at" } else { "has left" });
            let line = format!("an obstacle {verb} ({x:.2}, {y:.2})");
            self.outputs.push_back(StackOutput::Log(Level::Info, line));
        });
        let (charge, was_in_contact) = (self.battery.charge_at(self.now), self.base.is_in_contact);
        let has_timeout = !self.faults.is_active(FaultKind::NoCommandTimeout, self.now);
        let was_moving = self.base.is_moving();
        self.base.step(self.now, &self.world, charge > 0.0, has_timeout);
        if self.base.is_moving() != was_moving {
            self.outputs.push_back(StackOutput::MotionChanged { is_moving: !was_moving });
        }
        self.battery.update_contact(self.now, self.base.pose);
        if self.base.is_in_contact && !was_in_contact {
            self.outputs.push_back(StackOutput::Collision(self.base.pose));
            self.log(Level::Warn, format!("the robot collides at {}", self.base.pose));
        }

        self.sensors.publish(step, self.now, &self.base, &self.faults, &mut self.outputs);
        if step.is_multiple_of(20) {
            self.outputs.push_back(StackOutput::Battery {
                charge,
                is_charging: self.battery.is_charging(),
            });
        }
    }
}
