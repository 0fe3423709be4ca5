//! The `navtree` program: one module for each command.

mod check;
mod completions;
mod counts;
mod error;
mod nodes;
mod output_path;
mod progress;
mod python_package;
mod replay;
mod report;
mod sim;
mod stats;
mod test;
mod trace;
pub(crate) mod tree_args;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::OwnNodes;
use error::{EXIT_BAD_INPUT, Error};

const EXAMPLES: &str = "\
Examples:
  navtree check trees/fallback.xml
  navtree trace trees/fallback.xml --leaf NavigateDirect=R,F --leaf NavigateDetour=R,S
  navtree nodes Parallel
  navtree sim trees/fallback.xml --input 'target=2;-1;0'
  navtree test trees/fallback.test.yaml
  navtree report mission.navtree.mcap";

/// Check, trace, simulate, test and replay behaviour trees for Nav2, with no ROS.
#[derive(Debug, Parser)]
#[command(name = "navtree", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Check(check::Args),
    Trace(trace::Args),
    Nodes(nodes::Args),
    Sim(sim::Args),
    Test(test::Args),
    Replay(replay::Args),
    Report(report::Args),
    Stats(stats::Args),
    PythonPackage(python_package::Args),
    Completions(completions::Args),
}

impl Cli {
    /// Runs the command, with `custom_nodes` as additional node types, and returns its exit code.
    pub fn run(self, custom_nodes: OwnNodes) -> ExitCode {
        let mut out = BufWriter::new(io::stdout().lock());
        let result = match self.command {
            Command::Check(args) => args.run(custom_nodes, &mut out),
            Command::Trace(args) => args.run(custom_nodes, &mut out),
            Command::Nodes(args) => args.run(custom_nodes, &mut out),
            Command::Sim(args) => args.run(custom_nodes, &mut out),
            Command::Test(args) => args.run(custom_nodes, &mut out),
            Command::Replay(args) => args.run(custom_nodes, &mut out),
            Command::Report(args) => args.run(&mut out),
            Command::Stats(args) => args.run(&mut out),
            Command::PythonPackage(args) => args.run(&mut out),
            Command::Completions(args) => args.run(Self::command(), &mut out),
        };
        let flushed = out.flush();
        let result = match result {
            Ok(ExitCode::SUCCESS) => flushed.map(|()| ExitCode::SUCCESS).map_err(Error::from),
            failed => failed,
        };
        match result {
            Ok(code) => code,
            Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                ExitCode::SUCCESS
            }
            Err(error) => {
                // If stderr is closed too, only the exit code reports the error.
                let _ = writeln!(io::stderr(), "{error}");
                ExitCode::from(EXIT_BAD_INPUT)
            }
        }
    }
}
