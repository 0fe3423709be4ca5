//! The statistics. Their serde names are the keys of `navtree stats --json`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::{Histogram, MissionOutcome};

/// The statistics of a set of recordings.
#[derive(Debug, Serialize)]
pub struct Statistics {
    /// The number of files that count.
    #[serde(rename = "files")]
    pub file_count: usize,
    /// The trees, the one with the most missions first.
    pub trees: Vec<TreeStatistics>,
    /// The missions that failed or have no result, newest first.
    pub failures: Vec<MissionFailure>,
}

/// The statistics of one main tree file.
#[derive(Debug, Serialize)]
pub struct TreeStatistics {
    /// As much of `path` as distinguishes it from the other trees'.
    pub name: String,
    /// The file's path on the robot.
    pub path: String,
    /// Its missions.
    #[serde(flatten)]
    pub counts: OutcomeCounts,
    /// The durations of the successful missions.
    pub success_seconds: Option<Percentiles>,
    /// The missions by the UTC date of their end.
    pub days: BTreeMap<String, OutcomeCounts>,
    /// The runs of all nodes that failed by themselves, the reason with the most time first.
    pub lost_time: Vec<LostTime>,
    /// The nodes that ran, in the tree's order.
    pub nodes: Vec<NodeStatistics>,
}

/// The number of missions, or of a node's runs, with each outcome.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[expect(missing_docs)]
pub struct OutcomeCounts {
    #[serde(rename = "runs")]
    pub run_count: u64,
    #[serde(rename = "successes")]
    pub success_count: u64,
    #[serde(rename = "failures")]
    pub failure_count: u64,
    /// Cancelled missions, or halted nodes.
    #[serde(rename = "halts")]
    pub halt_count: u64,
    /// Missions whose recording has no result: it was cut off, or the mission still runs.
    #[serde(rename = "unfinished")]
    pub unfinished_count: u64,
    /// The fraction of successes among the successes and failures.
    pub success_rate: Option<f64>,
}

/// The statistics of one node.
#[derive(Debug, Serialize)]
pub struct NodeStatistics {
    /// Its name, or else its type.
    pub name: String,
    /// The names from the root to the node.
    pub path: String,
    /// The number of its ancestors.
    pub depth: usize,
    /// Its file and line in the latest recording.
    #[serde(rename = "place")]
    pub location: String,
    /// Its runs.
    #[serde(flatten)]
    pub counts: OutcomeCounts,
    /// The durations of the successful runs.
    pub success_seconds: Option<Percentiles>,
    /// The failed runs, the reason with the most time first.
    pub lost_time: Vec<LostTime>,
    /// The latest recording in which the node failed by itself.
    pub last_failure_file: Option<String>,
    /// `Some` if the node is a timeout.
    pub timeout: Option<TimeoutStatistics>,
}

/// The number and the total duration of the runs that failed for one reason.
#[derive(Debug, Serialize)]
#[expect(missing_docs)]
pub struct LostTime {
    pub reason: String,
    pub count: u64,
    pub seconds: f64,
}

/// How close the runs came to a timeout.
#[derive(Debug, Serialize)]
pub struct TimeoutStatistics {
    /// The timeout's durations, which differ if the tree computes them or was edited.
    pub seconds: Percentiles,
    /// The number of runs in which it expired.
    #[serde(rename = "expired")]
    pub expired_count: u64,
    /// The fraction of the timeout that the other runs used.
    pub used_fraction: Option<Percentiles>,
}

/// A mission that failed, or whose recording has no result.
#[derive(Debug, Serialize)]
pub struct MissionFailure {
    /// When it ended, in RFC 3339 and UTC.
    pub time: String,
    /// The [`TreeStatistics::name`].
    pub tree: String,
    /// The executor's node name.
    pub robot: String,
    /// The id of a submitted mission.
    pub mission_id: Option<String>,
    /// The failure's reason, or `unfinished`.
    pub reason: String,
    /// The name, file and line of the node that caused it.
    pub node: Option<String>,
    /// The mission's result as the log has it.
    pub verdict: Option<String>,
    /// The recording that holds its end.
    pub file: String,
}

/// Percentiles by the nearest rank, with four significant digits.
#[derive(Clone, Copy, Debug, Serialize)]
#[expect(missing_docs)]
pub struct Percentiles {
    pub min: f64,
    pub median: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

impl Percentiles {
    /// Converts a `histogram` of thousandths. Returns `None` if it is empty.
    pub(super) fn from_thousandths(histogram: &Histogram) -> Option<Self> {
        let find = |percent| Some(histogram.find_percentile(percent)? as f64 / 1000.0);
        Some(Self {
            min: find(0)?,
            median: find(50)?,
            p95: find(95)?,
            p99: find(99)?,
            max: find(100)?,
        })
    }
}

impl OutcomeCounts {
    /// Adds `count` runs with `outcome`, which is `None` if they have no result.
    pub(super) fn add_runs(&mut self, outcome: Option<MissionOutcome>, count: u64) {
        let outcome_count = match outcome {
            Some(MissionOutcome::Succeeded) => &mut self.success_count,
            Some(MissionOutcome::Failed) => &mut self.failure_count,
            Some(MissionOutcome::Cancelled) => &mut self.halt_count,
            // Its last run counts for the mission.
            Some(MissionOutcome::Suspended) => return,
            None => &mut self.unfinished_count,
        };
        *outcome_count = outcome_count.saturating_add(count);
        self.run_count = self.run_count.saturating_add(count);
        let result_count = self.success_count as f64 + self.failure_count as f64;
        self.success_rate = (result_count > 0.0).then(|| self.success_count as f64 / result_count);
    }
}
