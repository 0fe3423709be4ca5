//! `navtree completions`.

use std::io::Write;
use std::process::ExitCode;

use clap_complete::Shell;

use super::error::Error;

/// Print a script that completes navtree's commands in a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  source <(navtree completions bash)")]
pub(super) struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub(super) fn run(
        self,
        mut command: clap::Command,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        // The generator panics on a failed write, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "navtree", &mut script);
        out.write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
