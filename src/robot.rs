//! The leaves' interface to the robot: goals, service calls, topics and TF.

mod calls;
mod durability;
mod fixed_goals;
mod frames;
mod goal_usage;
mod odometry;
mod pause_controllers;
mod python;
mod servers;
mod snapshot;
mod topics;

use std::sync::Arc;

use crate::geometry::Twist;
use crate::goals::Supervisor;
use crate::literal::Target;
use crate::protocol::EndpointTable;
use crate::settings::Settings;
use crate::time::{SensorTime, TreeTime};
pub use calls::{CallHandle, Calls, SavedCall};
pub use durability::Durability;
pub(crate) use fixed_goals::ReplanningScope;
pub use frames::{Frames, compute_heading};
pub(crate) use goal_usage::PlanHandle;
use odometry::OdometryHistory;
pub use pause_controllers::TreeServiceError;
pub(crate) use pause_controllers::{PauseControllers, PauseServices, PauseState};
pub(crate) use python::{PythonCalls, encode_pose};
use servers::ServerAvailability;
pub(crate) use snapshot::RobotSnapshot;
pub use topics::{Reading, Topics};

/// What leaves can read from the robot and request of it.
#[derive(Debug)]
pub struct Robot {
    /// The run's parameters.
    pub settings: Arc<Settings>,
    /// The actions, services and topics, with their names on the graph.
    pub endpoints: Arc<EndpointTable>,
    /// Action goals.
    pub goals: Supervisor,
    /// Service calls.
    pub calls: Calls,
    /// TF.
    pub frames: Frames,
    /// Topics.
    pub topics: Topics,
    /// The revision of the mission's progress, for leaves with effects of their own.
    pub durability: Durability,
    /// The latest odometry.
    pub twist: Twist,
    pub(crate) odometry: OdometryHistory,
    pub(crate) pause_controllers: PauseControllers,
    pub(crate) python: PythonCalls,
    pub(crate) servers: ServerAvailability,
    /// How many tasks have ended in a way that may change what a condition reads.
    pub(crate) effect_count: u64,
    /// The time of the mission's first tick.
    pub(crate) start_time: TreeTime,
    /// How many of Nav2's recoveries have started since the latest goal, for a mission's feedback.
    pub recovery_count: u64,
    /// The number of the current tick, from 1.
    pub(crate) tick: u64,
    /// The goal of the last navigation leaf that started, until the robot arrives somewhere.
    pub unreached_goal: Option<Target>,
}

impl Robot {
    /// Creates a robot that has received no events. `seed` determines its goal ids.
    #[doc(hidden)]
    pub fn new(settings: Arc<Settings>, endpoints: Arc<EndpointTable>, seed: u128) -> Self {
        Self {
            goals: Supervisor::new(settings.clone(), endpoints.clone(), seed),
            calls: Calls::new(settings.clone(), endpoints.clone()),
            frames: Frames::new(settings.clone()),
            topics: Topics::default(),
            durability: Durability::default(),
            twist: Twist::default(),
            odometry: OdometryHistory::default(),
            pause_controllers: PauseControllers::default(),
            python: PythonCalls::new(seed),
            servers: ServerAvailability::default(),
            effect_count: 0,
            start_time: TreeTime::ZERO,
            recovery_count: 0,
            tick: 0,
            unreached_goal: None,
            settings,
            endpoints,
        }
    }

    /// Records that the tree's first tick is at `now`.
    pub(crate) fn start(&mut self, now: TreeTime) {
        self.start_time = now;
        self.servers.discovery_deadline = now + self.settings.server_timeout;
    }

    /// Sets the time by which transforms and messages age.
    pub(crate) fn set_sensor_time(&mut self, now: SensorTime) {
        self.frames.now = now;
        self.odometry.now = now;
        self.python.now = now;
        self.topics.set_sensor_time(now);
    }

    /// Returns whether a tick has skipped a node since its `last_tick`, and sets that to the
    /// current tick.
    pub fn has_missed_tick(&self, last_tick: &mut Option<u64>) -> bool {
        last_tick.replace(self.tick).is_none_or(|last| last + 1 < self.tick)
    }
}
