//! The arguments of `navtree sim`.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::tree_args::{TreeArgs, parse_assignment};
use crate::literal::{DurationUnit, parse_duration};

const MAX_RUN_COUNT: u64 = 10_000_000;

/// Run a tree against the built-in robot, on virtual time
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  navtree sim trees/fallback.xml --report run.html
  navtree sim trees/fallback.xml --input 'target=2;-1;0' -p cancel_timeout:=2
  navtree sim trees/fallback.xml --scenario config/scenarios/every_key.yaml --runs 1000

Exit code: 0 success, 1 failure, 2 bad input, 3 a stop was not confirmed, 143 time limit.
With --runs: 3 if any run had it, or else that of the most frequent failure, or else 0.")]
pub(in crate::cli) struct Args {
    /// The tree file
    pub(super) tree: PathBuf,
    /// The map, robot, obstacles and faults, in YAML [default: the built-in depot]
    #[arg(short, long, value_name = "FILE")]
    pub(super) scenario: Option<PathBuf>,
    /// A parameter of navtree_node; may be repeated
    #[arg(short, long = "param", value_name = "NAME:=VALUE", value_parser = parse_assignment)]
    pub(super) params: Vec<(String, String)>,
    #[command(flatten)]
    pub(super) load: TreeArgs,
    /// The seed for the scenario's random values
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(..=u64::MAX - MAX_RUN_COUNT))]
    pub(super) seed: u64,
    /// Run N simulations with consecutive seeds, and print statistics
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_RUN_COUNT))]
    pub(super) runs: Option<u64>,
    /// End a mission that is still running after this much virtual time, as SIGTERM would
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = |text: &str| parse_duration(text, DurationUnit::Seconds))]
    pub(super) time_limit: Duration,
    /// Write an SVG image of the map and the driven path
    #[arg(long, value_name = "FILE", conflicts_with = "runs")]
    pub(super) svg: Option<PathBuf>,
    /// Write the HTML page that `navtree report` would create for the run
    #[arg(long, value_name = "FILE", conflicts_with = "runs")]
    pub(super) report: Option<PathBuf>,
    /// Record the run as MCAP
    #[arg(long, value_name = "FILE", conflicts_with = "runs")]
    pub(super) record: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}
