//! The built-in simulator: a 2D world behind servers that behave like Nav2's.
//!
//! A [`Stack`] has no threads, clocks or sockets, so `navtree sim` and `sim_robot_node` share it.

pub(crate) mod deserialize;
mod drawing;
mod error;
mod fault_schedule;
mod map;
mod network;
mod run;
mod scenario;
mod scenario_issues;
mod serving;
mod simulation;
mod stack;
mod statistics;
mod timeline;
mod world;

pub use drawing::TrajectoryPlot;
pub use error::ScenarioError;
pub use map::{Cell, Map};
pub use network::{ClientId, Delivery, Network};
pub use run::{SimulationEvent, SimulationRun, StepObserver};
pub use scenario::{
    Battery, Disk, DriveLimits, DurationRange, Fault, FaultKind, FeedbackScript, FollowedObject,
    Frames, Kill, MessageKind, Obstacle, OperatorCall, OperatorService, PluginIds, Plugins,
    Publication, RouteGraph, Scenario, ScriptedMission, Sensing, ServerProcess, ServerScript,
    Shape, SlowZone, TimeWindow, Timing,
};
pub(crate) use scenario_issues::{IssueKind, find_scenario_issues};
pub use simulation::Simulation;
pub use stack::{Feedback, GoalSender, ProcessHealth, Stack, StackOutput};
pub use statistics::{
    AggregateNodeStatistics, DurationPercentiles, FailedRuns, SimulationStatistics,
};
pub(crate) use timeline::TimelineEntry;
