//! The results of the tests as text.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::time::Duration;

use super::loader::LoadedTest;
use crate::testing::{CoverageCounts, Mismatch, RunReport, TestReport};

/// The number of timeline entries that are shown up to a mismatch, and after it.
const CONTEXT_LENGTHS: (usize, usize) = (14, 6);
const MAX_LISTED_SEEDS: usize = 10;

pub(super) struct TestResult<'a> {
    pub(super) test: &'a LoadedTest,
    pub(super) report: TestReport,
    /// The wall time of its runs.
    pub(super) elapsed: Duration,
}

/// Writes a line for each test, and then the details of each that has an example run.
pub(super) fn write_results(
    results: &[TestResult],
    is_verbose: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    for results in results.chunk_by(|left, right| left.test.file == right.test.file) {
        writeln!(out, "{}", results[0].test.file.display())?;
        for result @ TestResult { test, report, .. } in results {
            let passed_count = report.run_count - report.failed_seeds.len() as u64;
            let runs = (report.run_count > 1)
                .then(|| format!(" ({passed_count} of {} runs)", report.run_count));
            writeln!(
                out,
                "  {:4}  {}{}",
                result.format_status(),
                test.name,
                runs.unwrap_or_default()
            )?;
        }
    }
    for result in results.iter().filter(|result| result.report.example_run.is_some()) {
        writeln!(
            out,
            "\n{} {}: {}",
            result.format_status(),
            result.test.location,
            result.test.name
        )?;
        write!(out, "{}", result.format_details(is_verbose))?;
    }
    writeln!(out)
}

pub(super) fn write_totals(
    results: &[TestResult],
    counts: CoverageCounts,
    out: &mut impl Write,
) -> io::Result<()> {
    let CoverageCounts { node_count, started_count, outcome_count, reached_outcome_count } = counts;
    let percent = (counts.fraction() * 1000.0).floor() / 10.0;
    writeln!(
        out,
        "coverage: {started_count} of {node_count} nodes, {reached_outcome_count} of {outcome_count} results ({percent}%)"
    )?;
    let passed_count = results.iter().filter(|result| result.report.is_passed).count();
    writeln!(out, "{passed_count} passed, {} failed", results.len() - passed_count)
}

impl TestResult<'_> {
    fn format_status(&self) -> &'static str {
        if self.report.is_passed { "ok" } else { "FAIL" }
    }

    pub(super) fn list_mismatches(&self) -> impl Iterator<Item = &Mismatch> {
        let run_mismatches = self.report.example_run.iter().flat_map(|run| &run.mismatches);
        self.report.rate_mismatch.iter().chain(run_mismatches)
    }

    /// Formats the mismatches, the seeds and the timeline of the example run.
    pub(super) fn format_details(&self, is_verbose: bool) -> String {
        let mut text = String::new();
        self.write_details(is_verbose, &mut text).expect("a String accepts every write");
        text
    }

    fn write_details(&self, is_verbose: bool, text: &mut String) -> std::fmt::Result {
        let Some(run) = &self.report.example_run else { return Ok(()) };
        for Mismatch { location, expected, actual, .. } in self.list_mismatches() {
            writeln!(text, "  {location}\n    expected: {expected}\n    actual:   {actual}")?;
        }
        let seeds = &self.report.failed_seeds;
        if seeds.len() > 1 {
            let listed = seeds.iter().take(MAX_LISTED_SEEDS).map(|seed| format!(" {seed}"));
            let rest = if seeds.len() > MAX_LISTED_SEEDS { " …" } else { "" };
            writeln!(text, "  failing seeds:{}{rest}", String::from_iter(listed))?;
        }
        writeln!(text, "  timeline of seed {}:", run.seed)?;
        write_timeline(run, is_verbose, text)?;
        if !is_verbose {
            let (file, name) = (
                quote_argument(&self.test.file.to_string_lossy()),
                quote_argument(&self.test.name),
            );
            writeln!(
                text,
                "  to see all of it: navtree test {file} --filter={name} --seed {} --verbose",
                run.seed
            )?;
        }
        Ok(())
    }
}

/// Writes the timeline around the first mismatch, or all of it, with a mark at that mismatch.
fn write_timeline(run: &RunReport, is_complete: bool, text: &mut String) -> std::fmt::Result {
    let seconds = run.mismatches.first().map(|mismatch| mismatch.time.as_secs_f64());
    let split_index = run
        .timeline
        .partition_point(|entry| seconds.is_none_or(|seconds| entry.seconds <= seconds));
    let (earlier, later) = run.timeline.split_at(split_index);
    let (earlier_count, later_count) =
        if is_complete { (usize::MAX, usize::MAX) } else { CONTEXT_LENGTHS };
    let (omitted, earlier) = earlier.split_at(earlier.len().saturating_sub(earlier_count));
    if !omitted.is_empty() {
        writeln!(text, "         …")?;
    }
    earlier.iter().try_for_each(|entry| writeln!(text, "  {entry}"))?;
    if let Some((seconds, mismatch)) = seconds.zip(run.mismatches.first()) {
        writeln!(text, "> {seconds:8.3}  not met: {}", mismatch.location)?;
    }
    later.iter().take(later_count).try_for_each(|entry| writeln!(text, "  {entry}"))?;
    if later.len() > later_count { writeln!(text, "         …") } else { Ok(()) }
}

/// Quotes `text` for a POSIX shell, if it needs that.
fn quote_argument(text: &str) -> String {
    match text.chars().all(|character| character.is_alphanumeric() || "._-/".contains(character)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
