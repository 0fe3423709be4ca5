//! Runs one test with each of its seeds, and decides whether it passes.

use std::cell::RefCell;
use std::range::Range;
use std::time::Duration;

use rayon::prelude::*;

use super::coverage::{Coverage, NodeActivity};
use super::expectations::Expectations;
use super::file::TestCase;
use super::mismatch::Mismatch;
use super::pattern_keys::NameScope;
use super::run_observer::RunObserver;
use super::scenario_layers::LayeredScenario;
use crate::literal::YamlError;
use crate::mission::Mission;
use crate::protocol::{Command, Event};
use crate::sim::{Simulation, StepObserver, TimelineEntry};

/// A validated test and its simulation.
pub(crate) struct TestRunner {
    simulation: Simulation,
    expectations: Expectations,
    time_limit: Duration,
    /// The warnings about its scenario files.
    pub(crate) warnings: Vec<YamlError>,
}

/// The result of one run.
pub(crate) struct RunReport {
    pub(crate) seed: u64,
    /// In the order of their times.
    pub(crate) mismatches: Vec<Mismatch>,
    pub(crate) timeline: Vec<TimelineEntry<'static>>,
    /// Whether something under `never` happened, which no success rate excuses.
    has_violation: bool,
}

/// The result of all runs of a test.
#[derive(Default)]
pub(crate) struct TestReport {
    pub(crate) run_count: u64,
    /// The seeds of the runs that have a mismatch, in ascending order.
    pub(crate) failed_seeds: Vec<u64>,
    /// The first run with a violation, or else with a mismatch, or else the first of all.
    pub(crate) example_run: Option<RunReport>,
    /// Set if too few runs meet the expectations of a test that has a `success_rate`.
    pub(crate) rate_mismatch: Option<Mismatch>,
    pub(crate) is_passed: bool,
    activity: NodeActivity,
}

impl TestRunner {
    /// Validates `test` and its `scenario` against the tree that `simulation` runs.
    pub(crate) fn new(
        test: &TestCase,
        scenario: &LayeredScenario,
        simulation: Simulation,
    ) -> Result<Self, YamlError> {
        let (program, settings) = simulation.program_and_settings();
        let programs = &simulation.list_programs();
        test.check_names(programs)?;
        let warnings = scenario.check(&simulation)?;
        let scope = NameScope {
            programs,
            scenario: simulation.scenario(),
            is_serving: simulation.is_serving(),
            places: &program.options().places,
            global_frame: &settings.global_frame,
        };
        let expectations = test.expectations.validate(test.location.get("expect"), &scope)?;
        if expectations.success_rate.is_some() && test.seeds.end - test.seeds.start < 2 {
            let location = expectations.location.get("success_rate");
            return Err(
                location.create_error("`success_rate` needs the test's `runs`, such as 100")
            );
        }
        Ok(Self { simulation, expectations, time_limit: test.time_limit, warnings })
    }

    /// Runs each of `seeds` on all cores, and calls `on_run` after each run. A single run must meet
    /// every expectation, whatever the success rate.
    pub(crate) fn run_seeds(&self, seeds: Range<u64>, on_run: impl Fn() + Sync) -> TestReport {
        let reports = (seeds.start..seeds.end).into_par_iter().map(|seed| {
            let report = self.run_seed(seed);
            on_run();
            report
        });
        let mut report = reports.reduce(TestReport::default, TestReport::merge);
        // A tree that no run starts counts for the coverage too.
        for program in self.simulation.list_programs() {
            report.activity.get_changes(program.tree());
        }
        let passed_count = report.run_count - report.failed_seeds.len() as u64;
        let rate = passed_count as f64 / report.run_count as f64;
        let min_rate = self.expectations.success_rate.filter(|_| report.run_count > 1);
        // A fraction such as 95% is not exact in binary.
        report.rate_mismatch =
            min_rate.filter(|min_rate| rate + 1e-9 < *min_rate).map(|min_rate| Mismatch {
                location: self.expectations.location.get("success_rate"),
                expected: format!(
                    "at least {}% of the runs meet the expectations",
                    (min_rate * 1e8).round() / 1e6
                ),
                actual: format!("{passed_count} of {} do", report.run_count),
                time: Duration::ZERO,
            });
        let has_violation = report.example_run.as_ref().is_some_and(|run| run.has_violation);
        report.is_passed = report.failed_seeds.is_empty()
            || min_rate.is_some() && report.rate_mismatch.is_none() && !has_violation;
        report
    }

    fn run_seed(&self, seed: u64) -> TestReport {
        let programs = &self.simulation.list_programs();
        let (places, start) = (&programs[0].options().places, self.simulation.scenario().start);
        let observer =
            RefCell::new(RunObserver::new(&self.expectations, places, start, self.time_limit));
        let run = self.simulation.run_with_observer(seed, Some(&mut &observer), |time, event| {
            observer.borrow_mut().handle_event(time, event)
        });
        let (mut observer, end_time) = (observer.into_inner(), run.exit_time.min(self.time_limit));
        let mut mismatches = observer.list_violations(end_time);
        let has_violation = !mismatches.is_empty();
        mismatches.extend(self.expectations.check_result(&run, programs, end_time));
        mismatches.extend(self.expectations.missions.iter().filter_map(|expected| {
            let (time, status) =
                observer.statuses.get(&expected.id).map(|(time, status)| (*time, status)).unzip();
            expected.check(status, time.unwrap_or(end_time), programs, places)
        }));
        mismatches.extend(observer.list_mismatches(end_time));
        mismatches.sort_by_key(|mismatch| mismatch.time);
        if !self.simulation.is_serving() {
            let result = run.summary.format_result();
            observer.timeline.push_back(TimelineEntry::from_text(run.exit_time, "navtree", result));
        }
        TestReport {
            run_count: 1,
            failed_seeds: Vec::from_iter((!mismatches.is_empty()).then_some(seed)),
            example_run: Some(RunReport {
                seed,
                mismatches,
                timeline: observer.timeline.into(),
                has_violation,
            }),
            activity: observer.activity,
            ..TestReport::default()
        }
    }
}

/// The simulation's two callbacks share the observer.
impl StepObserver for &RefCell<RunObserver<'_>> {
    fn step(
        &mut self,
        now: Duration,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    ) {
        self.borrow_mut().handle_step(now, event, commands, mission);
    }
}

impl TestReport {
    /// Adds the runs of `later`, whose seeds follow this report's.
    fn merge(mut self, later: Self) -> Self {
        self.run_count += later.run_count;
        self.failed_seeds.extend(later.failed_seeds);
        self.activity.merge(later.activity);
        let runs = self.example_run.take().into_iter().chain(later.example_run);
        self.example_run =
            runs.min_by_key(|run| (!run.has_violation, run.mismatches.is_empty(), run.seed));
        self
    }

    /// Moves the nodes and results that the runs reached into `coverage`.
    pub(crate) fn move_coverage(&mut self, coverage: &mut Coverage) {
        coverage.add(&std::mem::take(&mut self.activity));
    }
}
