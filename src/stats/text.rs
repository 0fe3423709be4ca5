//! The statistics as text for a terminal.

use std::fmt::{self, Formatter};

use super::{
    LostTime, NodeStatistics, OutcomeCounts, Percentiles, Statistics, TimeoutStatistics,
    TreeStatistics,
};
use crate::literal::escape_log_text;

const MAX_FAILURE_COUNT: usize = 50;
/// Deeper nodes are indented no further.
const MAX_INDENT_DEPTH: usize = 12;

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.trees.iter().try_for_each(|tree| write_tree(tree, f))?;
        if self.failures.is_empty() {
            return writeln!(f, "No mission failed.");
        }
        writeln!(f, "Failed missions, newest first:")?;
        for failure in self.failures.iter().take(MAX_FAILURE_COUNT) {
            let node = failure.node.as_deref().unwrap_or_default();
            let id = failure.mission_id.as_deref().unwrap_or_default();
            let parts = [&*failure.time, &failure.robot, id, &failure.tree, &failure.reason, node];
            let line = parts.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("  ");
            writeln!(f, "  {}\n    {}", escape_log_text(&line), escape_log_text(&failure.file))?;
        }
        match self.failures.len().saturating_sub(MAX_FAILURE_COUNT) {
            0 => Ok(()),
            omitted_count => writeln!(f, "  and {omitted_count} more, which --json lists"),
        }
    }
}

impl OutcomeCounts {
    /// Formats the counts of a tree's missions that are not zero.
    pub(crate) fn format_missions(&self) -> String {
        let counts = [
            (self.success_count, "succeeded"),
            (self.failure_count, "failed"),
            (self.halt_count, "cancelled"),
            (self.unfinished_count, "unfinished"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> = counts.map(|(count, name)| format!("{count} {name}")).collect();
        if counts.is_empty() { "only suspended runs".into() } else { counts.join(", ") }
    }
}

impl NodeStatistics {
    /// Formats the number and the duration of the failures for each reason.
    pub(crate) fn format_failures(&self) -> String {
        let format_reason = |&LostTime { ref reason, count, seconds }| match seconds {
            0.0 => format!("{count}x {reason}"),
            _ => format!("{count}x {reason} ({})", format_seconds(seconds)),
        };
        self.lost_time.iter().map(format_reason).collect::<Vec<_>>().join(", ")
    }
}

impl TimeoutStatistics {
    /// Formats the timeout's duration, or the range of its durations.
    pub(crate) fn format_duration(&self) -> String {
        let [min, max] = [self.seconds.min, self.seconds.max].map(format_seconds);
        if min == max { min } else { format!("{min} to {max}") }
    }
}

fn write_tree(tree: &TreeStatistics, f: &mut Formatter<'_>) -> fmt::Result {
    writeln!(f, "{}: {}", escape_log_text(&tree.name), tree.counts.format_missions())?;
    if let Some(rate) = tree.counts.success_rate {
        writeln!(f, "  success rate  {}", format_fraction(rate))?;
    }
    if let Some(Percentiles { median, p95, p99, max, .. }) = tree.success_seconds {
        let [median, p95, p99, max] = [median, p95, p99, max].map(format_seconds);
        writeln!(f, "  mission time  median {median}, 95% {p95}, 99% {p99}, max {max}")?;
    }
    let lost_time = tree
        .lost_time
        .iter()
        .map(|lost| [lost.reason.clone(), lost.count.to_string(), format_seconds(lost.seconds)]);
    write_table(["reason", "failures", "time lost"], lost_time, f)?;
    let nodes = tree.nodes.iter().map(|node| {
        let indent = " ".repeat(node.depth.min(MAX_INDENT_DEPTH));
        let [median, p95, max] = format_percentiles(node.success_seconds, format_seconds);
        let label = format!("{indent}{} ({})", node.name, node.location);
        let [runs, halts] =
            [node.counts.run_count, node.counts.halt_count].map(|it| it.to_string());
        let rate = node.counts.success_rate.map_or("-".into(), format_fraction);
        [label, runs, halts, rate, median, p95, max, node.format_failures()]
    });
    write_table(["node", "runs", "halted", "success", "median", "95%", "max", FAILURES], nodes, f)?;
    let timeouts = tree.nodes.iter().filter_map(|node| {
        let timeout = node.timeout.as_ref()?;
        let [median, p95, max] = format_percentiles(timeout.used_fraction, format_fraction);
        let expired = format!("{} of {}", timeout.expired_count, node.counts.run_count);
        let label = format!("{} ({})", node.path, node.location);
        Some([label, timeout.format_duration(), expired, median, p95, max])
    });
    write_table(["timeout", "duration", "expired", "used: median", "95%", "max"], timeouts, f)?;
    writeln!(f)
}

/// The header of the only column besides the first that is aligned left.
const FAILURES: &str = "failures (time lost)";

/// Writes `rows` below `headers`, or nothing if there are none.
fn write_table<const N: usize>(
    headers: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    let rows = rows.map(|row| row.map(|cell| escape_log_text(&cell).into_owned()));
    let rows: Vec<_> = [headers.map(String::from)].into_iter().chain(rows).collect();
    if rows.len() == 1 {
        return Ok(());
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(u16::MAX.into())
    });
    writeln!(f)?;
    for row in &rows {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            match column == 0 || headers[column] == FAILURES {
                true => format!("  {cell:width$}"),
                false => format!("  {cell:>width$}"),
            }
        });
        writeln!(f, "{}", cells.collect::<String>().trim_end())?;
    }
    Ok(())
}

fn format_percentiles(percentiles: Option<Percentiles>, format: fn(f64) -> String) -> [String; 3] {
    percentiles.map_or(["-"; 3].map(String::from), |it| [it.median, it.p95, it.max].map(format))
}

/// Formats a duration in the unit that suits its size.
pub(crate) fn format_seconds(seconds: f64) -> String {
    match seconds {
        ..0.9995 => format!("{:.0} ms", seconds * 1000.0),
        ..600.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// Formats a fraction as a percentage. Rounding never hides a single different outcome.
pub(crate) fn format_fraction(fraction: f64) -> String {
    match 100.0 * fraction {
        99.95..100.0 => ">99.9%".into(),
        ..0.05 if fraction > 0.0 => "<0.1%".into(),
        percent => format!("{percent:.1}%"),
    }
}
