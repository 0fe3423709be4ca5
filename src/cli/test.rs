//! `navtree test`.

mod discovery;
mod junit;
mod loader;
mod report;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::range::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rayon::prelude::*;

use super::error::Error;
use super::progress::create_progress_bar;
use crate::literal::parse_fraction;
use crate::settings::Settings;
use crate::testing::Coverage;
use loader::{LoadedTest, TestLoader};
use report::TestResult;

const AFTER_HELP: &str = "\
Examples:
  navtree test trees/fallback.test.yaml
  navtree test trees --coverage --junit results.xml
  navtree test trees/fallback.test.yaml -k detour --seed 7 --verbose

Exit code: 0 if every test holds, 1 if one does not or the coverage is too low, 2 for a bad file.";

/// Run the tests of trees against the built-in robot, on virtual time
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// Test files, or directories to search for *.test.yaml
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose name contains TEXT
    #[arg(short = 'k', long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Run each test once, with this seed
    #[arg(long, value_parser = clap::value_parser!(u64).range(..u64::MAX))]
    seed: Option<u64>,
    /// Start no further test after one has failed
    #[arg(short = 'x', long)]
    fail_fast: bool,
    /// Print each test's whole timeline
    #[arg(short, long)]
    verbose: bool,
    /// List the nodes and results that no test reaches
    #[arg(long)]
    coverage: bool,
    /// Fail unless the tests reach this fraction of the nodes' possible results, such as 90%
    #[arg(long, value_name = "FRACTION", value_parser = parse_fraction)]
    min_coverage: Option<f64>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The interpreter for the leaves in Python [default: python3]
    #[arg(long = "python", value_name = "EXECUTABLE")]
    python_executable: Option<String>,
}

impl Args {
    pub(super) fn run(
        self,
        custom_nodes: crate::OwnNodes,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        let files = discovery::find_test_files(&self.paths)?;
        if let Some(output) = &self.junit {
            junit::check_replaceable(output)?;
        }
        let mut settings = Settings::for_installed_nav2();
        self.python_executable.as_deref().inspect(|&name| settings.python_executable = name.into());
        let mut loader = TestLoader::new(custom_nodes, settings);
        let mut tests = Vec::new();
        for file in &files {
            tests.extend(loader.load_file(file, &self.filter)?);
        }
        if tests.is_empty() {
            return Err(Error::Usage(format!("no test's name contains `{}`", self.filter)));
        }
        let (results, coverage) = self.run_tests(&tests);
        if let Some(path) = &self.junit {
            fs::write(path, junit::format_results(&results)?)
                .map_err(|error| Error::File(path.clone(), error))?;
        }
        let is_covered =
            self.min_coverage.is_none_or(|min| coverage.count().fraction() + 1e-9 >= min);
        let written = self.write_report(&results, &coverage, is_covered, out);
        // A closed pipe must not turn a failed test into exit code 0.
        if !is_covered || results.iter().any(|result| !result.report.is_passed) {
            return Ok(ExitCode::FAILURE);
        }
        Ok(written.map(|()| ExitCode::SUCCESS)?)
    }

    fn run_tests<'a>(&self, tests: &'a [LoadedTest]) -> (Vec<TestResult<'a>>, Coverage) {
        let select_seeds =
            |test: &LoadedTest| self.seed.map_or(test.seeds, |seed| Range::from(seed..seed + 1));
        let bar = create_progress_bar(
            tests.iter().map(select_seeds).map(|seeds| seeds.end - seeds.start).sum(),
            "runs",
        );
        let coverage = Mutex::new(Coverage::default());
        let has_failure = AtomicBool::new(false);
        let pending = tests.par_iter().filter(|_| !(self.fail_fast && has_failure.load(Relaxed)));
        let results = pending.map(|test| {
            let start_time = Instant::now();
            let mut report = test.runner.run_seeds(select_seeds(test), || bar.inc(1));
            report.move_coverage(&mut coverage.lock().expect("no test panics"));
            has_failure.fetch_or(!report.is_passed, Relaxed);
            report.example_run.take_if(|_| report.is_passed && !self.verbose);
            TestResult { test, report, elapsed: start_time.elapsed() }
        });
        let results = results.collect();
        bar.finish_and_clear();
        (results, coverage.into_inner().expect("no test panics"))
    }

    fn write_report(
        &self,
        results: &[TestResult],
        coverage: &Coverage,
        is_covered: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        report::write_results(results, self.verbose, out)?;
        if self.coverage || !is_covered {
            coverage.list_gaps().try_for_each(|gap| writeln!(out, "{gap}"))?;
        }
        report::write_totals(results, coverage.count(), out)?;
        match self.min_coverage.filter(|_| !is_covered) {
            Some(min) => {
                writeln!(out, "FAIL: the coverage is below --min-coverage {:.1}%", 100.0 * min)
            }
            None => Ok(()),
        }
    }
}
