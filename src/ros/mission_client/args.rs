//! The arguments of `navtree_mission`.

use std::time::Duration;

use crate::cli::tree_args::parse_assignment;
use crate::literal::{DurationUnit, parse_duration};

/// Submit, query and cancel the missions of a navtree_node that has serve:=true
#[derive(Debug, clap::Parser)]
#[command(
    name = "navtree_mission",
    version,
    after_help = "\
Examples:
  navtree_mission submit --id order-17 --input pickup=lab --input dropoff=ward --wait
  navtree_mission status order-17
  navtree_mission --node /robot1/navtree cancel order-17

Exit code 2: the request is rejected, or the node does not answer."
)]
pub(in crate::ros) struct Args {
    /// The node's full name
    #[arg(long, global = true, default_value = "/navtree")]
    pub(super) node: String,
    /// How long to wait for the node's answer
    #[arg(long, global = true, value_name = "TIME", default_value = "10s", value_parser = |text: &str| parse_duration(text, DurationUnit::Seconds))]
    pub(super) timeout: Duration,
    /// Print each status as JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// Queue a mission
    Submit {
        /// A tree's file or ID in the node's tree_folders [default: its tree_file]
        tree: Option<String>,
        /// The mission's id. An id that the node knows never runs twice [default: a random one]
        #[arg(long)]
        id: Option<String>,
        /// An input of the tree, such as goal='3;1', route='lab|ward' or route='[[3,1],[2,0]]'; may be repeated
        #[arg(short, long = "input", value_name = "KEY=VALUE", value_parser = parse_assignment)]
        inputs: Vec<(String, String)>,
        /// A higher priority suspends the running mission
        #[arg(short, long, default_value_t = 0, allow_negative_numbers = true)]
        priority: i32,
        /// Wait for the end, and exit with the mission's code
        #[arg(short, long)]
        wait: bool,
    },
    /// Print the status of a mission, or of those in the last 100 changes
    Status {
        /// The mission's id
        id: Option<String>,
    },
    /// Cancel a mission, and wait until it has ended. Exits with 1 if it had another result
    Cancel {
        /// The mission's id
        id: String,
    },
}
