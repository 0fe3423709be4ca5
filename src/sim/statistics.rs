//! Statistics over many runs. They do not depend on the order of the runs.

use std::collections::BTreeMap;
use std::range::Range;
use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;

use super::{Simulation, SimulationRun};
use crate::engine::{NodeId, NodeReport};
use crate::failure::Reason;
use crate::mission::MissionResult;

/// The statistics of a series of runs.
#[derive(Debug, PartialEq, Serialize)]
#[expect(missing_docs)]
pub struct SimulationStatistics {
    #[serde(rename = "runs")]
    pub run_count: u64,
    #[serde(rename = "successes")]
    pub success_count: u64,
    pub success_rate: f64,
    /// The mission durations of the successful runs.
    pub mission_seconds: Option<DurationPercentiles>,
    /// The total simulated time of all runs, each until its exit.
    pub simulated_seconds: f64,
    #[serde(rename = "runs_with_collisions")]
    pub collision_run_count: u64,
    /// The leaves that ran and the timeouts that fired, in file order.
    pub nodes: Vec<AggregateNodeStatistics>,
    /// The failed runs grouped by cause, most frequent first.
    pub failures: Vec<FailedRuns>,
}

/// The percentiles of a set of durations, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[expect(missing_docs)]
pub struct DurationPercentiles {
    pub min: f64,
    pub median: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

/// The statistics of one node over all runs.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct AggregateNodeStatistics {
    /// The node's name, or its type if it has no name.
    pub name: String,
    /// The node's file and line.
    #[serde(rename = "place")]
    pub location: String,
    /// The number of runs in which the node started or fired.
    #[serde(rename = "runs")]
    pub run_count: u64,
    /// The number of runs in which the node failed with `timed_out`.
    #[serde(rename = "runs_timed_out")]
    pub timed_out_run_count: u64,
    /// The number of times that the node started or fired: the sum of its successes, halts and
    /// failures.
    pub count: u64,
    /// The number of successes.
    #[serde(rename = "successes")]
    pub success_count: u64,
    /// The number of halts.
    #[serde(rename = "halts")]
    pub halt_count: u64,
    /// The number of failures for each reason.
    pub failures: BTreeMap<&'static str, u64>,
    /// The node's duration in the runs where it ran once and succeeded.
    pub success_seconds: Option<DurationPercentiles>,
}

/// The runs that failed with the same exit code, reason and node.
#[derive(Debug, PartialEq, Serialize)]
#[expect(missing_docs)]
pub struct FailedRuns {
    pub exit_code: u8,
    pub reason: &'static str,
    /// The node that caused the failure.
    pub node: Option<String>,
    pub seeds: Vec<u64>,
}

#[derive(Default)]
struct StatisticsAccumulator {
    successes: Vec<Duration>,
    simulated: Duration,
    runs_with_collisions: u64,
    nodes: BTreeMap<NodeId, (AggregateNodeStatistics, Vec<Duration>)>,
    failures: BTreeMap<(u8, &'static str, Option<String>), Vec<u64>>,
}

impl Simulation {
    /// Runs each of `seeds` in parallel on all cores, and calls `on_run` after each run.
    pub fn run_seeds(&self, seeds: Range<u64>, on_run: impl Fn() + Sync) -> SimulationStatistics {
        let accumulator = std::sync::Mutex::new(StatisticsAccumulator::default());
        (seeds.start..seeds.end).into_par_iter().for_each(|seed| {
            let run = self.run(seed, |_, _| {});
            accumulator.lock().expect("no run panics").add(run);
            on_run();
        });
        accumulator.into_inner().expect("no run panics").finish(seeds.end - seeds.start)
    }
}

impl SimulationRun {
    /// Returns the stable name of the failure reason and the node that caused it, or `None` if the
    /// run succeeded.
    pub fn failure(&self) -> Option<(&'static str, Option<&str>)> {
        match self.summary.describe_failure() {
            Some(failure) => Some((failure.reason, failure.node)),
            None => {
                (self.summary.result != MissionResult::Succeeded).then_some(("time_limit", None))
            }
        }
    }
}

impl StatisticsAccumulator {
    fn add(&mut self, run: SimulationRun) {
        self.simulated += run.exit_time;
        self.runs_with_collisions += u64::from(run.collision_count > 0);
        match run.failure() {
            None => self.successes.push(run.summary.duration),
            Some((reason, node)) => {
                let cause = (run.summary.exit_code(), reason, node.map(String::from));
                self.failures.entry(cause).or_default().push(run.seed);
            }
        }
        for attempts in run.summary.nodes {
            let (statistics, durations) = self.nodes.entry(attempts.node).or_default();
            statistics.count += attempts.count;
            statistics.success_count += attempts.success_count;
            statistics.halt_count += attempts.halt_count();
            (statistics.name, statistics.location) = (attempts.name, attempts.location);
            statistics.run_count += 1;
            statistics.timed_out_run_count +=
                u64::from(attempts.failures.contains_key(&Reason::TimedOut));
            for (reason, count) in attempts.failures {
                *statistics.failures.entry(reason.name()).or_default() += count;
            }
            if attempts.count == 1 && attempts.last == NodeReport::Succeeded {
                durations.push(attempts.duration);
            }
        }
    }

    fn finish(self, runs: u64) -> SimulationStatistics {
        let mut failures = Vec::new();
        for ((exit_code, reason, node), mut seeds) in self.failures {
            seeds.sort_unstable();
            failures.push(FailedRuns { exit_code, reason, node, seeds });
        }
        failures.sort_by_key(|failed| std::cmp::Reverse(failed.seeds.len()));
        let nodes =
            (self.nodes.into_values()).map(|(statistics, durations)| AggregateNodeStatistics {
                success_seconds: DurationPercentiles::from_durations(durations),
                ..statistics
            });
        SimulationStatistics {
            run_count: runs,
            success_count: self.successes.len() as u64,
            success_rate: self.successes.len() as f64 / runs.max(1) as f64,
            mission_seconds: DurationPercentiles::from_durations(self.successes),
            simulated_seconds: self.simulated.as_secs_f64(),
            collision_run_count: self.runs_with_collisions,
            nodes: nodes.collect(),
            failures,
        }
    }
}

impl DurationPercentiles {
    /// Computes nearest-rank percentiles, so that each value is one of `durations`. Returns `None`
    /// if `durations` is empty.
    fn from_durations(mut durations: Vec<Duration>) -> Option<Self> {
        durations.sort_unstable();
        let percentile = |percent: usize| {
            durations[(durations.len() * percent).div_ceil(100).max(1) - 1].as_secs_f64()
        };
        (!durations.is_empty()).then(|| Self {
            min: percentile(0),
            median: percentile(50),
            p95: percentile(95),
            p99: percentile(99),
            max: percentile(100),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_use_the_nearest_rank() {
        let percentiles =
            DurationPercentiles::from_durations((1..=200).rev().map(Duration::from_secs).collect());
        assert_eq!(
            percentiles,
            Some(DurationPercentiles {
                min: 1.0,
                median: 100.0,
                p95: 190.0,
                p99: 198.0,
                max: 200.0
            })
        );
        assert_eq!(DurationPercentiles::from_durations(Vec::new()), None);
    }
}
