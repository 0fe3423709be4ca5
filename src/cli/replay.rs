//! `navtree replay`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::error::{EXIT_BAD_INPUT, Error};
use crate::OwnNodes;
use crate::literal::escape_log_text;
use crate::protocol::Level;
use crate::record::{Entry, MissionTime, Reader, ReplayResult, StateUpdate, TopicFilter, replay};

/// Run recorded missions through the core again, and compare the decisions
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  navtree replay mission.navtree.mcap
  navtree replay --quiet ~/.ros/navtree/recordings/0/*.mcap

Exit code: 0 all decisions are the same, 1 one differs, 2 a file cannot be replayed.")]
pub(super) struct Args {
    /// The recordings
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Do not print the missions' logs
    #[arg(short, long)]
    quiet: bool,
}

impl Args {
    pub(super) fn run(
        self,
        custom_nodes: OwnNodes,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        let mut exit_code = 0;
        for file in &self.files {
            let mut written = Ok(());
            let replayed = replay(file, custom_nodes, |elapsed, level, line| {
                if written.is_ok() && !self.quiet {
                    written = write_log_line(elapsed, level, line, out);
                }
            });
            written?;
            match replayed {
                Ok(replayed) => {
                    exit_code = exit_code.max(u8::from(replayed.difference.is_some()));
                    self.write_result(file, &replayed, out)?;
                }
                Err(cause) => {
                    exit_code = EXIT_BAD_INPUT;
                    out.flush()?;
                    _ = writeln!(io::stderr(), "{}", Error::Recording(file.clone(), cause));
                }
            }
        }
        Ok(exit_code.into())
    }

    fn write_result(
        &self,
        file: &Path,
        replayed: &ReplayResult,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let ReplayResult { step_count, decision_count, elapsed, summary, difference, .. } =
            replayed;
        let (name, seconds) = (file.display(), elapsed.as_secs_f64());
        if let Some(difference) = difference {
            let [release, recorded, replayed] =
                [&replayed.release, &difference.recorded, &difference.replayed]
                    .map(|text| escape_log_text(text));
            writeln!(out, "{name}: differs in step {step_count}, at {seconds:.3} s")?;
            writeln!(out, "  recorded by navtree {release}: {recorded}")?;
            writeln!(out, "  replayed by navtree {}: {replayed}", env!("CARGO_PKG_VERSION"))?;
            return if self.quiet { Ok(()) } else { write_recorded_log(file, *elapsed, out) };
        }
        if let Some(summary) = summary.as_ref().filter(|_| !self.quiet) {
            writeln!(out, "\n{summary}")?;
        }
        let end = match summary {
            Some(_) => "",
            None if replayed.is_complete => ", where the file ends before the mission does",
            None => ", where the recording is cut off",
        };
        writeln!(
            out,
            "{name}: the same {decision_count} decisions in {step_count} steps, up to {seconds:.3} s{end}"
        )
    }
}

/// Writes the log and the result that `file` stores from `start_time` on. The recorded events answer
/// the recorded decisions, so a replay cannot go past a difference.
fn write_recorded_log(
    file: &Path,
    start_time: MissionTime,
    out: &mut impl Write,
) -> io::Result<()> {
    let Ok(mut reader) = Reader::open(file, TopicFilter::Updates) else { return Ok(()) };
    writeln!(out, "\nThe rest, as it was recorded:")?;
    loop {
        match reader.next_entry() {
            Ok(Some((elapsed, _))) if elapsed < start_time => {}
            Ok(Some((elapsed, Entry::Update(StateUpdate::Log { level, text })))) => {
                write_log_line(elapsed, level, &text, out)?;
            }
            Ok(Some((_, Entry::Update(StateUpdate::End(end))))) => {
                return writeln!(out, "\n{}", escape_log_text(&end.verdict));
            }
            Ok(Some(_)) => {}
            Ok(None) => return writeln!(out, "\nthe file ends before the mission does"),
            Err(error) => return writeln!(out, "\nthe log ends early, as {error}"),
        }
    }
}

fn write_log_line(
    elapsed: MissionTime,
    level: Level,
    line: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    if level == Level::Debug {
        return Ok(());
    }
    writeln!(out, "{:8.3}  {:5}  {}", elapsed.as_secs_f64(), level.name(), escape_log_text(line))
}
