//! A batch of runs: a progress bar, and then their statistics.

use std::io::{self, Write};
use std::range::Range;

use crate::cli::progress::create_progress_bar;
use crate::exit_code;
use crate::mission::NodeStatistics;
use crate::sim::{
    AggregateNodeStatistics, DurationPercentiles, FailedRuns, Simulation, SimulationStatistics,
};

const MAX_LISTED_SEEDS: usize = 100;
const SEEDS_PER_LINE: usize = 10;

pub(super) fn run_batch(
    simulation: &Simulation,
    seeds: Range<u64>,
    json: bool,
    out: &mut impl Write,
) -> io::Result<u8> {
    let bar = create_progress_bar(seeds.end - seeds.start, "runs");
    let statistics = simulation.run_seeds(seeds, || bar.inc(1));
    bar.finish_and_clear();
    if json {
        serde_json::to_writer(&mut *out, &statistics)?;
        writeln!(out)?;
    } else {
        write_text(&statistics, seeds, out)?;
    }
    let mut codes = statistics.failures.iter().map(|failed| failed.exit_code);
    Ok(codes
        .clone()
        .find(|&code| code == exit_code::UNCONFIRMED_STOP)
        .or(codes.next())
        .unwrap_or(0))
}

fn write_text(
    statistics: &SimulationStatistics,
    seeds: Range<u64>,
    out: &mut impl Write,
) -> io::Result<()> {
    let &SimulationStatistics {
        run_count: runs,
        success_count: successes,
        collision_run_count: runs_with_collisions,
        ..
    } = statistics;
    // Rounding must not hide a single run with a different outcome.
    let format_fraction = |count: u64| match 100.0 * count as f64 / runs as f64 {
        99.9.. if count < runs => format!("{count} (>99.9%)"),
        ..0.1 if count > 0 => format!("{count} (<0.1%)"),
        percent => format!("{count} ({percent:.1}%)"),
    };
    writeln!(out, "runs          {runs}, with seeds {} to {}", seeds.start, seeds.end - 1)?;
    writeln!(out, "succeeded     {}", format_fraction(successes))?;
    writeln!(out, "collided      {}", format_fraction(runs_with_collisions))?;
    if let Some(spread) = statistics.mission_seconds {
        writeln!(out, "mission time  {}", format_distribution(spread))?;
    }

    let format_label =
        |node: &AggregateNodeStatistics| format!("{} ({})", node.name, node.location);
    let width =
        statistics.nodes.iter().map(|node| format_label(node).chars().count()).max().unwrap_or(0);
    if statistics.nodes.iter().all(|node| node.timed_out_run_count == 0) {
        writeln!(out, "no limit fired")?;
    }
    for node in &statistics.nodes {
        let mut lines = Vec::new();
        if node.run_count > node.timed_out_run_count || node.success_count + node.halt_count > 0 {
            lines.push(format!("ran in {}", format_fraction(node.run_count)));
        }
        if node.timed_out_run_count > 0 {
            lines.push(format!("fired in {}", format_fraction(node.timed_out_run_count)));
        }
        lines.extend(
            node.success_seconds
                .map(|spread| format!("succeeded in {}", format_distribution(spread))),
        );
        let failures = node.failures.iter().map(|(&reason, &count)| (reason, count));
        let outcomes =
            NodeStatistics::format_outcome_counts(node.success_count, failures, node.halt_count);
        lines.push(format!("outcomes: {outcomes}"));
        write!(
            out,
            "\n{:width$}  {}",
            format_label(node),
            lines.join(&format!("\n{:width$}  ", ""))
        )?;
    }
    writeln!(out)?;

    for FailedRuns { exit_code, reason, node, seeds } in &statistics.failures {
        let node = node.as_ref().map_or_else(String::new, |node| format!(" [{node}]"));
        writeln!(
            out,
            "\nexit {exit_code} in {}: {reason}{node}",
            format_fraction(seeds.len() as u64)
        )?;
        let (listed, rest) = seeds.split_at(seeds.len().min(MAX_LISTED_SEEDS));
        for line in listed.chunks(SEEDS_PER_LINE) {
            writeln!(
                out,
                "  seeds {}",
                line.iter().map(u64::to_string).collect::<Vec<_>>().join(" ")
            )?;
        }
        if !rest.is_empty() {
            writeln!(out, "  and {} more, which --json lists", rest.len())?;
        }
    }
    if let Some(failed) = statistics.failures.first() {
        writeln!(out, "\nTo see one, replace --runs with --seed {}.", failed.seeds[0])?;
    }
    Ok(())
}

fn format_distribution(
    DurationPercentiles { min, median, p95, p99, max }: DurationPercentiles,
) -> String {
    format!("min {min:.2} s, median {median:.2}, 95% {p95:.2}, 99% {p99:.2}, max {max:.2}")
}
