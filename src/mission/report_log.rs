//! Turns the nodes' reports into log lines and into the summary's rows.

use std::collections::{HashMap, HashSet};

use super::{MissionResult, NodeStatistics};
use crate::engine::{HaltCause, NodeId, NodeReport, Tree};
use crate::failure::{Failure, Reason};
use crate::literal::format_duration;
use crate::protocol::{CommandQueue, Level};
use crate::time::TreeTime;

/// One row for each node that has reported, so an endless mission needs no more memory.
#[derive(Default)]
pub(super) struct ReportLog {
    /// Each row, with the start of its node's current run.
    rows: Vec<(NodeStatistics, Option<TreeTime>)>,
    /// The nodes whose work is routine.
    routine_nodes: HashSet<NodeId>,
    index_by_node: HashMap<NodeId, usize>,
    /// The latest failure that ends the mission whatever the tree returns.
    fatal_failure: Option<(NodeId, Failure)>,
    /// Why the whole tree is halted.
    tree_halt_cause: Option<String>,
}

impl ReportLog {
    pub(super) fn record_report(
        &mut self,
        now: TreeTime,
        tree: &Tree,
        node: NodeId,
        report: NodeReport,
        out: &mut CommandQueue,
    ) {
        if let NodeReport::Logged(level, line) = report {
            return out.log(level, line);
        }
        let index = *self.index_by_node.entry(node).or_insert_with(|| {
            self.rows.push((NodeStatistics::new(node, tree.label(node)), None));
            self.rows.len() - 1
        });
        let (row, started) = &mut self.rows[index];
        let elapsed = started.take().map(|started| now - started);
        let after = elapsed
            .map_or_else(String::new, |elapsed| format!(" after {}", format_duration(elapsed)));
        row.count += u64::from(elapsed.is_none() || matches!(report, NodeReport::Started(_)));
        row.duration += elapsed.unwrap_or_default();
        let (name, place) = (&row.name, &row.location);
        if matches!(&report, NodeReport::Started(description) if description.is_empty()) {
            self.routine_nodes.insert(node);
        }
        let default_level =
            if self.routine_nodes.contains(&node) { Level::Debug } else { Level::Info };
        let (level, line) = match &report {
            NodeReport::Started(description) => {
                *started = Some(now);
                (default_level, format!("{name} started: {description} [{place}]"))
            }
            NodeReport::Succeeded => {
                row.success_count += 1;
                (default_level, format!("{name} succeeded{after}"))
            }
            NodeReport::Halted => {
                let cause = self.tree_halt_cause.as_deref().unwrap_or("the end of the mission");
                (default_level, format!("{name} halted{after} by {cause}"))
            }
            NodeReport::HaltedBy(cause) => (
                default_level,
                format!("{name} halted{after} by {}", format_halt_cause(*cause, tree)),
            ),
            NodeReport::Logged(..) => unreachable!("the line has been logged"),
            NodeReport::Failed(failure) => {
                *row.failures.entry(failure.reason).or_default() += 1;
                row.last_failure = Some(failure.clone());
                if report.is_fatal() {
                    self.fatal_failure = Some((node, failure.clone()));
                }
                (
                    Level::Warn,
                    format!("{name} failed{after}: {failure} [{}]", row.format_path_and_location()),
                )
            }
        };
        row.last = if let NodeReport::HaltedBy(_) = report { NodeReport::Halted } else { report };
        out.log(level, line);
    }

    /// Records why the whole tree is about to be halted, for the log lines of its running leaves.
    pub(super) fn record_ending(&mut self, ending: &MissionResult) {
        self.tree_halt_cause = match ending {
            MissionResult::Cancelled(reason) => Some(format!("a cancel request: {reason}")),
            MissionResult::Preempted => Some("the mission's suspension".into()),
            MissionResult::Signal(number) => Some(format!("signal {number}")),
            MissionResult::Failed { failure: Some(failure), node } => Some(match node {
                Some(node) => format!("{node}: {}", failure.reason.name()),
                None => format!("the mission's failure: {failure}"),
            }),
            MissionResult::Failed { failure: None, node: None } => {
                Some("an unconfirmed stop".into())
            }
            _ => None,
        };
    }

    /// Returns the reason of the latest fatal failure.
    pub(super) fn last_reason(&self) -> Option<Reason> {
        self.fatal_failure.as_ref().map(|(_, failure)| failure.reason)
    }

    /// Returns the result that names the fatal failure, or else the cause of the root's result.
    pub(super) fn create_failure_result(&self, tree: &Tree) -> MissionResult {
        let (node, failure) = match &self.fatal_failure {
            Some((node, failure)) => (*node, Some(failure)),
            None => tree.failure_cause(),
        };
        let node = tree.label(node).format_path_and_location();
        MissionResult::Failed { failure: failure.cloned(), node: Some(node) }
    }

    pub(super) fn take_statistics(&mut self) -> Vec<NodeStatistics> {
        self.rows.drain(..).map(|(row, _)| row).collect()
    }
}

fn format_halt_cause(cause: HaltCause, tree: &Tree) -> String {
    let label = |node| tree.label(node).to_short_string();
    match cause {
        HaltCause::Failed(node, reason) => format!("{}: {}", label(node), reason.name()),
        HaltCause::Returned(node, status) => format!("{}, which returned {status}", label(node)),
        HaltCause::Preempted { leaf, condition } => {
            format!("{}, which started after {}", label(leaf), label(condition))
        }
        HaltCause::While(node) => format!("{}, whose `_while` is false", label(node)),
        HaltCause::Control(node) => label(node),
    }
}
