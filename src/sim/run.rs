//! What a simulated run reports, while it lasts and at its end.

use std::time::Duration;

use super::{Delivery, Network, Shape, Stack, StackOutput, TimeWindow};
use crate::dispatch::MissionRequest;
use crate::dispatch::scheduler::MissionStatus;
use crate::geometry::Pose;
use crate::mission::{Mission, Summary};
use crate::protocol::{Command, Event, Goal, GoalId, Level};
use crate::python::HostOutput;

/// The signal that ends a run at its time limit.
pub(super) const SIGTERM: u8 = 15;

/// An event that a run reports to its callback.
#[derive(Clone, Copy, Debug)]
pub enum SimulationEvent<'a> {
    /// A log message of the mission.
    Log(Level, &'a str),
    /// The mission sent a goal.
    GoalSent(GoalId, &'a Goal),
    /// Ground truth from the server side.
    GroundTruth(&'a StackOutput),
    /// The robot's true pose changed.
    PoseChanged(Pose),
    /// The node published the status of a submitted mission.
    MissionStatus(&'a MissionStatus),
}

/// Observes every step of a mission, for example to record it.
pub trait StepObserver {
    /// Called before the first step of each mission that a serving node starts or resumes.
    fn begin_mission(&mut self, _now: Duration, _request: &MissionRequest, _mission: &Mission) {}

    /// Called after `mission` has handled `event`, or has advanced to `now` if `event` is `None`.
    /// `commands` are those that the step produced.
    fn step(
        &mut self,
        now: Duration,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    );
}

/// The result of a finished run.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulationRun {
    /// The seed that reproduces the run.
    pub seed: u64,
    /// The mission's own summary. With submitted missions, that of the first to fail.
    pub summary: Summary,
    /// The simulated time at which the node would have exited.
    pub exit_time: Duration,
    /// The robot's true final pose.
    pub pose: Pose,
    /// The distance driven, in metres.
    pub distance: f64,
    /// The number of collisions.
    pub collision_count: u64,
    /// The obstacles sampled for this seed.
    pub obstacles: Vec<(Shape, TimeWindow)>,
    /// The last status of each of the scenario's missions that has one.
    pub missions: Vec<MissionStatus>,
}

impl<'a> SimulationEvent<'a> {
    /// Returns the event that reports `command`, if there is one.
    pub(super) fn from_command(command: &'a Command) -> Option<Self> {
        match command {
            Command::Log(level, line) => Some(Self::Log(*level, line)),
            Command::SendGoal { id, goal, .. } => Some(Self::GoalSent(*id, goal)),
            _ => None,
        }
    }
}

/// Passes the log lines in `outputs` to `on_event`, and returns the events for the missions.
pub(super) fn report_python_outputs(
    now: Duration,
    outputs: Vec<HostOutput>,
    mut on_event: impl FnMut(Duration, SimulationEvent),
) -> Vec<Event> {
    let events = outputs.into_iter().filter_map(|output| match output {
        HostOutput::Event(event) => Some(Event::Python(event.into())),
        HostOutput::Log(level, line) => {
            on_event(now, SimulationEvent::Log(level, &line));
            None
        }
    });
    events.collect()
}

/// Accumulates what the robot really does during a run.
pub(super) struct GroundTruth {
    pose: Pose,
    distance: f64,
    collision_count: u64,
}

impl GroundTruth {
    pub(super) fn new(start: Pose) -> Self {
        Self { pose: start, distance: 0.0, collision_count: 0 }
    }

    pub(super) fn update_pose(
        &mut self,
        now: Duration,
        stack: &Stack,
        mut on_event: impl FnMut(Duration, SimulationEvent),
    ) {
        if stack.pose() != self.pose {
            self.distance += self.pose.distance(stack.pose());
            self.pose = stack.pose();
            on_event(now, SimulationEvent::PoseChanged(self.pose));
        }
    }

    pub(super) fn record(
        &mut self,
        now: Duration,
        output: &StackOutput,
        mut on_event: impl FnMut(Duration, SimulationEvent),
    ) {
        self.collision_count += u64::from(matches!(output, StackOutput::Collision(_)));
        on_event(now, SimulationEvent::GroundTruth(output));
    }

    /// Reports the servers' last log lines, and returns the result of a run that exits `now`.
    pub(super) fn finish(
        self,
        now: Duration,
        seed: u64,
        summary: Summary,
        network: &mut Network,
        mut on_event: impl FnMut(Duration, SimulationEvent),
    ) -> SimulationRun {
        while let Some(delivery) = network.poll() {
            if let Delivery::GroundTruth(output @ StackOutput::Log(..)) = delivery {
                on_event(now, SimulationEvent::GroundTruth(&output));
            }
        }
        let Self { pose, distance, collision_count } = self;
        let obstacles = network.stack().obstacles().collect();
        SimulationRun {
            seed,
            summary,
            exit_time: now,
            pose,
            distance,
            collision_count,
            obstacles,
            missions: Vec::new(),
        }
    }
}
