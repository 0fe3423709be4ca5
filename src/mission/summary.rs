//! What was tried, for how long, and why the run ended.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::engine::{NodeId, NodeLabel, NodeReport};
use crate::exit_code;
use crate::failure::{Failure, Reason};
use crate::literal::{escape_log_text, format_duration};

/// A finished run.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// Why the tree ended.
    pub result: MissionResult,
    /// Whether the mission failed because the root returned SKIPPED.
    pub is_root_skipped: bool,
    /// Why the stop is not confirmed, if it is not.
    pub unconfirmed_stop: Option<String>,
    /// From the first tick to the tree's end, on the tree's clock.
    pub duration: Duration,
    /// The statistics of the ticks.
    pub ticks: TickStatistics,
    /// The leaves that ran and the timeouts that expired, in the order of their first report.
    pub nodes: Vec<NodeStatistics>,
}

/// Why a tree ended.
#[derive(Clone, Debug, PartialEq)]
pub enum MissionResult {
    /// The root returned SUCCESS.
    Succeeded,
    /// The root returned FAILURE or SKIPPED, or a fatal failure ended the mission.
    Failed {
        /// The failure that caused it, if that has a reason.
        failure: Option<Failure>,
        /// The path, file and line of the node that caused it.
        node: Option<String>,
    },
    /// Something that the tree requires was not ready within `startup_timeout`. Nothing was sent.
    NotStarted(String),
    /// An operator or a client ended it, for this reason.
    Cancelled(String),
    /// A signal, by number.
    Signal(u8),
    /// It was suspended, and another mission can continue from its snapshot.
    Preempted,
}

/// The statistics of one node.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeStatistics {
    /// The node.
    pub node: NodeId,
    /// Its name, or else its type.
    pub name: String,
    /// Its path from the root.
    pub path: String,
    /// Its file and line.
    pub location: String,
    /// How often it ran.
    pub count: u64,
    /// The total duration of its runs.
    pub duration: Duration,
    /// How often it failed for each reason.
    pub failures: BTreeMap<Reason, u64>,
    /// How often it succeeded.
    pub success_count: u64,
    /// Its latest failure.
    pub last_failure: Option<Failure>,
    /// How its last run ended.
    pub last: NodeReport,
}

/// Statistics of the ticks at the fixed rate, without the extra ticks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TickStatistics {
    /// How many were made.
    pub count: u64,
    /// The rate achieved, in Hz.
    pub rate: f64,
    /// How many were missed.
    pub overruns: u64,
    /// The median and the 99th percentile of their lateness. `None` on simulated time.
    pub lateness: Option<[Duration; 2]>,
}

/// Why a mission did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FailureDescription<'a> {
    /// A stable name.
    pub reason: &'static str,
    /// The details, which may be empty.
    pub message: &'a str,
    /// The path, file and line of the node that failed.
    pub node: Option<&'a str>,
}

impl Summary {
    /// Creates the summary of a run that had many missions, and so no tree of its own.
    pub(crate) fn without_nodes(result: MissionResult, duration: Duration) -> Self {
        let ticks = TickStatistics { count: 0, rate: 0.0, overruns: 0, lateness: None };
        Self {
            result,
            is_root_skipped: false,
            unconfirmed_stop: None,
            duration,
            ticks,
            nodes: Vec::new(),
        }
    }

    /// Describes the failure, or returns `None` if the mission succeeded, or was ended from outside
    /// and has stopped.
    pub fn describe_failure(&self) -> Option<FailureDescription<'_>> {
        let (reason, message, node) = match (&self.unconfirmed_stop, &self.result) {
            (Some(cause), _) => ("unconfirmed_stop", &**cause, None),
            (_, MissionResult::Failed { failure: Some(failure), node }) => {
                (failure.reason.name(), &*failure.message, node.as_deref())
            }
            (_, MissionResult::Failed { node, .. }) => ("failure", "", node.as_deref()),
            (_, MissionResult::NotStarted(cause)) => ("not_started", &**cause, None),
            _ => return None,
        };
        Some(FailureDescription { reason, message, node })
    }

    /// Returns the process's exit code.
    pub fn exit_code(&self) -> u8 {
        match self.result {
            _ if self.unconfirmed_stop.is_some() => exit_code::UNCONFIRMED_STOP,
            MissionResult::Succeeded => 0,
            MissionResult::Failed { .. }
            | MissionResult::Cancelled(_)
            | MissionResult::Preempted => exit_code::FAILURE,
            MissionResult::NotStarted(_) => exit_code::SETUP_ERROR,
            MissionResult::Signal(number) => 128 + number,
        }
    }

    /// Formats the mission's result as one line.
    pub fn format_result(&self) -> String {
        let after = format_duration(self.duration);
        let ending = match &self.result {
            MissionResult::Succeeded => format!("mission succeeded after {after}"),
            MissionResult::Failed { failure, node } => {
                let cause = match failure {
                    _ if self.is_root_skipped => ": the root was SKIPPED".into(),
                    Some(failure) => format!(": {failure}"),
                    None => String::new(),
                };
                let node = node.as_ref().map_or_else(String::new, |node| format!(" [{node}]"));
                format!("mission failed after {after}{cause}{node}")
            }
            MissionResult::NotStarted(missing) => format!("mission not started: {missing}"),
            MissionResult::Cancelled(reason) => {
                format!("mission cancelled after {after}: {reason}")
            }
            MissionResult::Preempted => format!("mission suspended after {after}"),
            MissionResult::Signal(number) => {
                format!("mission ended by signal {number} after {after}")
            }
        };
        let result = match &self.unconfirmed_stop {
            Some(cause) => format!("{ending}; STOP NOT CONFIRMED: {cause}"),
            None => ending,
        };
        escape_log_text(&result).into()
    }

    /// Formats the lines that precede the result: one for each node, and one for the ticks.
    pub fn format_details(&self) -> Vec<String> {
        if self.ticks.count == 0 {
            return Vec::new();
        }
        let label = |row: &NodeStatistics| format!("{} ({})", row.name, row.location);
        let width = self.nodes.iter().map(|row| label(row).chars().count()).max().unwrap_or(0);
        let mut lines = vec!["summary:".to_owned()];
        for row in &self.nodes {
            let outcomes = escape_log_text(&row.format_outcomes()).into_owned();
            let elapsed =
                if row.duration.is_zero() { String::new() } else { format_duration(row.duration) };
            lines.push(format!(
                "  {:width$} {:>3}x {elapsed:>8}  {outcomes}",
                label(row),
                row.count
            ));
        }
        lines.push(format!("  {}", self.ticks));
        lines
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.format_details().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        f.write_str(&self.format_result())
    }
}

impl fmt::Display for TickStatistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ticks: {} at {:.1} Hz", self.count, self.rate)?;
        let Some([median, percentile_99]) =
            self.lateness.map(|both| both.map(|late| late.as_micros()))
        else {
            return Ok(());
        };
        write!(
            f,
            ", {} overruns, late by {median} us (median) and {percentile_99} us (99th percentile)",
            self.overruns
        )
    }
}

impl NodeStatistics {
    pub(super) fn new(node: NodeId, label: NodeLabel) -> Self {
        Self {
            node,
            name: label.name.to_string(),
            path: label.path.to_string(),
            location: label.location(),
            count: 0,
            duration: Duration::ZERO,
            failures: BTreeMap::new(),
            success_count: 0,
            last_failure: None,
            last: NodeReport::Halted,
        }
    }

    /// Returns how often the node was halted.
    pub fn halt_count(&self) -> u64 {
        self.count - self.success_count - self.failures.values().sum::<u64>()
    }

    /// Formats the counts that are not zero, as in `77x succeeded, 2x aborted, 13x halted`.
    pub(crate) fn format_outcome_counts(
        success_count: u64,
        failures: impl Iterator<Item = (&'static str, u64)>,
        halt_count: u64,
    ) -> String {
        let outcomes = [("succeeded", success_count)].into_iter().chain(failures);
        let outcomes = outcomes.chain([("halted", halt_count)]).filter(|&(_, count)| count > 0);
        outcomes.map(|(name, count)| format!("{count}x {name}")).collect::<Vec<_>>().join(", ")
    }

    /// Formats the common outcome of all runs, or else the count of each outcome.
    fn format_outcomes(&self) -> String {
        let failures = self.failures.iter().map(|(reason, &count)| (reason.name(), count));
        let counts = Self::format_outcome_counts(self.success_count, failures, self.halt_count());
        match &self.last_failure {
            Some(failure) if self.failures[&failure.reason] == self.count => failure.to_string(),
            Some(failure) => format!("{counts}; last failure: {failure}"),
            None if self.success_count == self.count => "succeeded".into(),
            None if self.success_count == 0 => "halted".into(),
            None => counts,
        }
    }

    pub(super) fn format_path_and_location(&self) -> String {
        format!("{} at {}", self.path, self.location)
    }
}
