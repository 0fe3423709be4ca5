//! The steps of a trace, as a table or as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use crate::engine::{Activity, NodeId, Status, Tree};
use crate::literal::format_duration;
use crate::time::TreeTime;

/// A longer sequence of identical ticks is collapsed into one row of the table.
const MAX_REPEATED_ROWS: usize = 10;
/// A longer cell does not widen its column.
const MAX_COLUMN_WIDTH: usize = 72;

pub(super) struct StepLog {
    steps: Vec<TraceStep>,
    tick_count: usize,
}

/// A tick or a halt, with the identical ticks that follow it.
struct TraceStep {
    first_tick: usize,
    times: Vec<TreeTime>,
    outcome: StepOutcome,
}

#[derive(PartialEq)]
struct StepOutcome {
    /// The root's status, or `None` for a halt.
    status: Option<Status>,
    /// Each leaf's result, or `None` for its halt.
    leaves: Vec<(NodeId, Option<Status>)>,
    memory: Option<NodeId>,
}

impl StepLog {
    pub(super) fn new(tree: &mut Tree) -> Self {
        tree.enable_activity_log();
        Self { steps: Vec::new(), tick_count: 0 }
    }

    pub(super) fn push(&mut self, tree: &mut Tree, now: TreeTime, status: Option<Status>) {
        let leaves = tree.drain_activity().filter_map(|(node, activity)| match activity {
            Activity::Ticked(status) => Some((node, Some(status))),
            Activity::Halted => Some((node, None)),
            Activity::Changed { .. } | Activity::Failed(_) => None,
        });
        let outcome = StepOutcome { status, leaves: leaves.collect(), memory: tree.resume_node() };
        self.tick_count += usize::from(status.is_some());
        match self.steps.last_mut() {
            Some(last) if last.outcome == outcome && status.is_some() => last.times.push(now),
            _ => self.steps.push(TraceStep {
                first_tick: self.tick_count,
                times: vec![now],
                outcome,
            }),
        }
    }

    pub(super) fn write_table(&self, tree: &Tree, out: &mut impl Write) -> io::Result<()> {
        let mut rows =
            vec![["Tick", "Time", "Children ticked", "Returns", "Memory after"].map(String::from)];
        for TraceStep { first_tick, times, outcome } in &self.steps {
            let leaves = outcome.leaves.iter().map(|&(node, status)| {
                format!("{} {}", tree.name(node), format_leaf_result(status))
            });
            let leaves = leaves.collect::<Vec<_>>().join(", ");
            let create_row = |tick: String, time: &TreeTime| {
                let memory = outcome.memory.map_or("", |node| tree.name(node));
                let status = outcome.status.map_or("", Status::name);
                [
                    tick,
                    format_duration(time.elapsed()),
                    leaves.clone(),
                    status.into(),
                    memory.into(),
                ]
            };
            if outcome.status.is_none() {
                rows.push(create_row("halt".into(), &times[0]));
            } else if times.len() > MAX_REPEATED_ROWS {
                rows.push(create_row(
                    format!("{first_tick}-{}", first_tick + times.len() - 1),
                    &times[0],
                ));
            } else {
                rows.extend(
                    (*first_tick..)
                        .zip(times)
                        .map(|(tick, time)| create_row(tick.to_string(), time)),
                );
            }
        }
        let column_count =
            if self.steps.iter().any(|step| step.outcome.memory.is_some()) { 5 } else { 4 };
        let measure_width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> =
            (0..column_count).map(|column| measure_width(column).min(MAX_COLUMN_WIDTH)).collect();
        rows.insert(
            1,
            std::array::from_fn(|column| "-".repeat(widths.get(column).map_or(0, |&width| width))),
        );
        for row in rows {
            row.iter()
                .zip(&widths)
                .try_for_each(|(cell, width)| write!(out, "| {cell:width$} "))?;
            writeln!(out, "|")?;
        }
        Ok(())
    }

    /// Writes the trace as JSON, with the events of scripted leaves only.
    pub(super) fn write_json(&self, tree: &Tree, out: &mut impl Write) -> io::Result<()> {
        #[derive(Clone, Serialize)]
        #[serde(untagged)]
        enum Json {
            Tick { status: &'static str, events: Vec<String> },
            Halt { halt: bool, events: Vec<String> },
        }
        #[derive(Serialize)]
        struct Trace<'a> {
            ticks: Vec<Json>,
            blackboard: BTreeMap<&'a str, String>,
        }
        let ticks = self.steps.iter().flat_map(|TraceStep { times, outcome, .. }| {
            let events = (outcome.leaves.iter())
                .filter(|(node, _)| tree.node(*node).is_stub())
                .map(|&(node, status)| {
                    format!(
                        "{}:{}",
                        tree.name(node),
                        status.map_or("halt", |status| &status.name()[..1])
                    )
                })
                .collect();
            let step = match outcome.status {
                Some(status) => Json::Tick { status: status.name(), events },
                None => Json::Halt { halt: true, events },
            };
            std::iter::repeat_n(step, times.len())
        });
        let blackboard = tree.blackboard().map(|(key, value)| (key, value.to_string())).collect();
        serde_json::to_writer(&mut *out, &Trace { ticks: ticks.collect(), blackboard })?;
        writeln!(out)
    }
}

fn format_leaf_result(status: Option<Status>) -> &'static str {
    match status {
        None => "halted",
        Some(Status::Success) => "succeeds",
        Some(Status::Failure) => "fails",
        Some(Status::Skipped) => "skipped",
        Some(_) => "running",
    }
}
