//! The runs of each node in one file. A complete file stores this at its end, so that
//! `navtree stats` need not decompress the rest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Histogram, MissionEnd, MissionTime, NodeEnd, NodeState, Outline, StateUpdate};

/// The reason under which a failure counts if its node reported none, as a false condition does.
pub const NO_REASON: &str = "failure";
/// The reason under which a failure counts if a child caused it.
pub const CHILD_FAILED: &str = "child_failed";

/// What one file's updates amount to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileSummary {
    /// The times of the first and the last update, in milliseconds since the mission's start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span_millis: Option<[u64; 2]>,
    /// By the node's index in the outline.
    pub nodes: BTreeMap<usize, NodeRuns>,
    /// The mission's result, if it is in this file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<MissionEnd>,
}

/// The ended runs of one node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeRuns {
    /// The durations of the successful runs.
    pub success_millis: Histogram,
    /// The number of halted runs.
    pub halt_count: u64,
    /// The failed runs, by reason.
    pub failures: BTreeMap<String, FailedRuns>,
    /// `Some` if the node is a timeout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<TimeoutRuns>,
}

/// The number and the total duration of some failed runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct FailedRuns {
    pub count: u64,
    pub millis: u64,
}

/// The runs of one timeout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeoutRuns {
    /// The timeout's duration in each run.
    pub duration_millis: Histogram,
    /// The part of the timeout that each run used, unless it expired.
    pub used_per_mille: Histogram,
}

impl FileSummary {
    /// Adds an update that occurred `elapsed` after the mission's start.
    pub fn add_update(&mut self, elapsed: MissionTime, update: &StateUpdate) {
        let millis = elapsed.as_millis() as u64;
        self.span_millis.get_or_insert([millis; 2])[1] = millis;
        match update {
            StateUpdate::NodeEnd(end) => self.nodes.entry(end.node).or_default().add_run(end),
            StateUpdate::End(end) => self.end = Some(end.clone()),
            _ => {}
        }
    }

    /// Returns whether `outline` has every node that the summary names.
    pub(super) fn is_within(&self, outline: &Outline) -> bool {
        let mut nodes =
            self.nodes.keys().copied().chain(self.end.as_ref().and_then(|end| end.node));
        nodes.all(|node| node < outline.nodes.len())
    }
}

impl NodeRuns {
    fn add_run(&mut self, end: &NodeEnd) {
        let millis = to_millis(end.seconds);
        match end.state {
            NodeState::Success => self.success_millis.record(millis),
            NodeState::Failure => {
                let default_reason = if end.is_origin { NO_REASON } else { CHILD_FAILED };
                let reason = end.reason.as_deref().unwrap_or(default_reason);
                self.failures
                    .entry(reason.into())
                    .or_default()
                    .merge(FailedRuns { count: 1, millis });
            }
            _ => self.halt_count += 1,
        }
        if let Some(usage) = end.timeout {
            let timeout = self.timeout.get_or_insert_default();
            timeout.duration_millis.record(to_millis(usage.seconds));
            if end.reason.as_deref() != Some(crate::failure::Reason::TimedOut.name()) {
                timeout.used_per_mille.record(to_millis(usage.used_seconds / usage.seconds));
            }
        }
    }

    /// Adds the runs of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.success_millis.merge(&other.success_millis);
        self.halt_count = self.halt_count.saturating_add(other.halt_count);
        for (reason, runs) in &other.failures {
            self.failures.entry(reason.clone()).or_default().merge(*runs);
        }
        if let Some(other) = &other.timeout {
            let timeout = self.timeout.get_or_insert_default();
            timeout.duration_millis.merge(&other.duration_millis);
            timeout.used_per_mille.merge(&other.used_per_mille);
        }
    }
}

impl FailedRuns {
    /// Adds the runs of `other`.
    pub fn merge(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.millis = self.millis.saturating_add(other.millis);
    }
}

/// Rounds `seconds` to milliseconds. A negative number or NaN gives 0.
pub fn to_millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}
