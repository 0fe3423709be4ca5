//! `navtree report`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::error::Error;
use super::output_path::check_output_path;
use crate::record::{Entry, ReadError, Reader, TopicFilter};
use crate::view::Report;

/// Convert a recording to a self-contained HTML page
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  navtree report mission.navtree.mcap -o mission.html")]
pub(super) struct Args {
    /// The recording
    file: PathBuf,
    /// The output file [default: the recording's name with .html, in the current directory]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self, out: &mut impl Write) -> Result<ExitCode, Error> {
        let wrap_error = |cause| Error::Recording(self.file.clone(), cause);
        let mut reader = Reader::open(&self.file, TopicFilter::Updates).map_err(wrap_error)?;
        let mut report = Report::new(&reader.outline);
        // The updates before any corruption are still reported.
        let notice = loop {
            match reader.next_entry() {
                Ok(Some((elapsed, Entry::Update(update)))) => report.add_update(elapsed, &update),
                Ok(Some(_)) => {}
                Ok(None) if report.has_result() => break None,
                Ok(None) if report.is_empty() => return Err(wrap_error(ReadError::Empty)),
                Ok(None) if reader.is_complete() => {
                    break Some("the mission continues in another file".to_owned());
                }
                Ok(None) => break Some("the recording is cut off before the mission's end".into()),
                Err(cause) if report.is_empty() => return Err(wrap_error(cause)),
                Err(cause) => break Some(cause.to_string()),
            }
        };
        if let Some(notice) = notice {
            _ = writeln!(io::stderr(), "warning: the report ends early: {notice}");
            report.set_notice(notice);
        }
        let get_file_name = || PathBuf::from(self.file.file_name().unwrap_or_default());
        let output = self.output.clone().unwrap_or_else(|| get_file_name().with_extension("html"));
        check_output_path(&self.file, &output)?;
        fs::write(&output, report.into_html())
            .map_err(|error| Error::File(output.clone(), error))?;
        writeln!(out, "{}", output.display())?;
        Ok(ExitCode::SUCCESS)
    }
}
