//! The driver that runs a mission against the built-in robot on virtual time.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::run::{GroundTruth, SIGTERM, report_python_outputs};
use super::serving::{ServedTrees, ServingRun};
use super::{
    ClientId, Delivery, Frames, Network, Scenario, SimulationEvent, SimulationRun, StepObserver,
};
use crate::dispatch::scheduler::load_served_file;
use crate::mission::Mission;
use crate::protocol::{Command, EndpointTable, Event, Level};
use crate::python::LockstepHost;
use crate::settings::Settings;
use crate::time::SteadyTime;
use crate::{Diagnostics, Options, Program, load_file};

/// A tree and a scenario, ready to run with any seed.
#[derive(Debug)]
pub struct Simulation {
    program: Program,
    settings: Arc<Settings>,
    endpoints: Arc<EndpointTable>,
    scenario: Scenario,
    time_limit: Duration,
    /// Set if the node serves.
    served_trees: Option<ServedTrees>,
}

impl Simulation {
    /// Creates a simulation. A mission that is still running at `time_limit` receives SIGTERM.
    pub fn new(
        program: Program,
        settings: Settings,
        scenario: Scenario,
        time_limit: Duration,
    ) -> Self {
        // The robot uses the frame names from the settings.
        let (map, base) = (settings.global_frame.clone(), settings.robot_base_frame.clone());
        let mut scenario = scenario;
        scenario.frames = Frames::new(map, base);
        scenario.endpoints = program.endpoints().clone();
        let endpoints = Arc::new(scenario.endpoints.clone());
        // Steady time and ROS time are the same clock here, so the mission needs no `/clock`.
        let settings = Arc::new(Settings { use_sim_time: false, ..settings });
        Self { program, settings, endpoints, scenario, time_limit, served_trees: None }
    }

    /// Loads the tree `file`, and creates its simulation. If `scenario` submits missions, or if
    /// `settings` has an `idle_tree`, it is that of a node that serves.
    pub fn load(
        file: &Path,
        options: &Options,
        settings: Settings,
        scenario: Scenario,
        time_limit: Duration,
    ) -> Result<Self, Diagnostics> {
        if scenario.missions.is_empty() && settings.idle_tree.is_empty() {
            return Ok(Self::new(load_file(file, options)?, settings, scenario, time_limit));
        }
        let program = load_served_file(file, options)?;
        let trees = ServedTrees::load(&program, &settings, &scenario)?;
        let mut simulation =
            Self::new(program, Settings { serve: true, ..settings }, scenario, time_limit);
        simulation.scenario.endpoints = trees.options.endpoints.clone();
        Ok(Self { served_trees: Some(trees), ..simulation })
    }

    /// Returns whether the node serves, and so runs many missions.
    pub fn is_serving(&self) -> bool {
        self.served_trees.is_some()
    }

    /// Returns the tree, and the others that a serving node runs.
    pub(crate) fn list_programs(&self) -> Vec<&Program> {
        let served = (self.served_trees.iter())
            .flat_map(|trees| trees.submitted_trees.iter().chain(trees.idle_tree.as_deref()));
        [&self.program].into_iter().chain(served).collect()
    }

    /// Returns the scenario that each run starts from.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// Returns the program and the settings that each run uses.
    pub fn program_and_settings(&self) -> (&Program, &Settings) {
        (&self.program, &self.settings)
    }

    /// Runs the mission to completion with `seed`, and calls `on_event` for each event.
    pub fn run(&self, seed: u64, on_event: impl FnMut(Duration, SimulationEvent)) -> SimulationRun {
        self.run_with_observer(seed, None, on_event)
    }

    /// Runs the mission like [`Self::run`], and reports each step to `observer`, which is slower.
    pub fn run_with_observer(
        &self,
        seed: u64,
        observer: Option<&mut dyn StepObserver>,
        mut on_event: impl FnMut(Duration, SimulationEvent),
    ) -> SimulationRun {
        if let Some(trees) = &self.served_trees {
            let (trees, settings) = ((&self.program, trees), self.settings.clone());
            return ServingRun::new(trees, settings, &self.scenario, seed, observer, &mut on_event)
                .run(self.time_limit);
        }
        let mut network = Network::new(&self.scenario, seed);
        let mission = match observer {
            Some(_) => Mission::with_activity_log(
                self.program.instantiate(),
                self.settings.clone(),
                self.endpoints.clone(),
                seed.into(),
            ),
            None => Mission::new(
                self.program.instantiate(),
                self.settings.clone(),
                self.endpoints.clone(),
                seed.into(),
            ),
        };
        let mut driver = MissionDriver { mission, observer, commands: Vec::new() };
        let mut python = LockstepHost::new(self.settings.clone(), seed);
        let mut truth = GroundTruth::new(self.scenario.start);
        let (mut now, mut signal_time) = (Duration::ZERO, self.time_limit);
        driver.step(now, Some(Event::StateReplayed));
        driver.step(now, Some(Event::GuardReady));
        loop {
            let steady = SteadyTime::ZERO + now;
            truth.update_pose(now, network.stack(), &mut on_event);
            while let Some(delivery) = network.poll() {
                match delivery {
                    Delivery::Reply(_, event) | Delivery::Broadcast(event) => {
                        driver.step(now, Some(event))
                    }
                    Delivery::GroundTruth(output) => truth.record(now, &output, &mut on_event),
                }
            }
            for event in report_python_outputs(now, python.advance(now), &mut on_event) {
                driver.step(now, Some(event));
            }
            if now >= signal_time && driver.mission.summary().is_none() {
                signal_time = Duration::MAX;
                on_event(
                    now,
                    SimulationEvent::Log(Level::Warn, "the simulation's time limit is reached"),
                );
                driver.step(now, Some(Event::Signal(SIGTERM)));
            }
            if driver.mission.next_wake() <= steady {
                driver.step(now, None);
            }
            for command in driver.commands.drain(..) {
                SimulationEvent::from_command(&command).inspect(|event| on_event(now, *event));
                python.send(&command);
                network.send(ClientId(0), command);
            }
            if let Some(summary) = driver.mission.summary().cloned() {
                report_python_outputs(now, python.finish(now), &mut on_event);
                return truth.finish(now, seed, summary, &mut network, on_event);
            }
            let wake = driver.mission.next_wake().elapsed().min(python.next_wake().max(now));
            now = network.advance_towards(wake.min(signal_time));
        }
    }
}

/// Steps a mission, and buffers its commands until they are sent.
struct MissionDriver<'a> {
    mission: Mission,
    observer: Option<&'a mut dyn StepObserver>,
    commands: Vec<Command>,
}

impl MissionDriver<'_> {
    #[inline]
    fn step(&mut self, now: Duration, event: Option<Event>) {
        let (event_copy, previous_count) =
            (self.observer.as_ref().and_then(|_| event.clone()), self.commands.len());
        self.mission.step(SteadyTime::ZERO + now, event, &mut self.commands);
        if let Some(observer) = &mut self.observer {
            observer.step(
                now,
                event_copy.as_ref(),
                &self.commands[previous_count..],
                &mut self.mission,
            );
        }
    }
}
