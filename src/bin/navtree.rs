//! The `navtree` program, which needs no ROS.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    navtree::cli::Cli::parse().run(&[])
}
