//! `navtree stats`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::SystemTime;

use rayon::prelude::*;

use super::error::{EXIT_BAD_INPUT, Error};
use super::output_path::check_output_path;
use super::progress::create_progress_bar;
use crate::record::ReadError;
use crate::stats::{Accumulator, FileStatistics, find_recordings};
use crate::view::render_statistics;

/// Summarise recordings: success rates, times, timeouts and failures
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  navtree stats ~/.ros/navtree/recordings --since 7d
  navtree stats robot1 robot2 --report week.html

Exit code: 0, or 2 if there is no recording or one cannot be read. The others still count.")]
pub(super) struct Args {
    /// Recordings, and directories to search for *.mcap
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only files that end after this: an age such as 7d or 12h, or a date or time in UTC
    #[arg(long, value_name = "WHEN", value_parser = parse_start_time)]
    since: Option<SystemTime>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write an HTML page with charts
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self, out: &mut impl Write) -> Result<ExitCode, Error> {
        let files = self.list_files()?;
        if let Some(report) = &self.report {
            files.iter().try_for_each(|file| check_output_path(file, report))?;
        }
        let bar = create_progress_bar(files.len() as u64, "files");
        let accumulator = Mutex::new(Accumulator::new(self.since));
        let add_file = |path: &PathBuf| {
            let result = FileStatistics::read(path).map(|mut file| {
                let damage = file.damage.take();
                accumulator.lock().expect("no thread panics").add_file(path, file);
                damage
            });
            bar.inc(1);
            match result {
                // A directory may hold rosbags too, and a file that a kill has left empty.
                Err(ReadError::Foreign | ReadError::Empty) if !self.paths.contains(path) => None,
                Ok(damage) => damage,
                Err(error) => Some(error),
            }
            .map(|error| Error::Recording(path.clone(), error))
        };
        let errors: Vec<_> = files.par_iter().filter_map(add_file).collect();
        bar.finish_and_clear();
        let statistics = accumulator.into_inner().expect("no thread panics").finish();
        errors.iter().for_each(|error| _ = writeln!(io::stderr(), "{error}"));
        if statistics.file_count == 0 {
            let paths: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
            let filter = if self.since.is_some() && errors.is_empty() {
                " that ends after --since"
            } else {
                ""
            };
            return Err(Error::Usage(format!(
                "found no recording{filter} in {}",
                paths.join(", ")
            )));
        }
        if let Some(path) = self.report {
            fs::write(&path, render_statistics(&statistics)).map_err(|it| Error::File(path, it))?;
        }
        if self.json {
            serde_json::to_writer(&mut *out, &statistics).map_err(io::Error::from)?;
            writeln!(out)?;
        } else {
            write!(out, "{statistics}")?;
        }
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { EXIT_BAD_INPUT.into() })
    }

    fn list_files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = BTreeSet::new();
        for path in &self.paths {
            if path.is_dir() {
                let found = find_recordings(path);
                files.extend(found.map_err(|(path, error)| Error::Recording(path, error.into()))?);
            } else {
                files.insert(path.clone());
            }
        }
        Ok(files.into_iter().collect())
    }
}

/// Parses an age, a date or a time.
fn parse_start_time(text: &str) -> Result<SystemTime, String> {
    let text = text.trim();
    let from_age = humantime::parse_duration(text)
        .ok()
        .map(|age| SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH));
    let from_time = || {
        let mut completions = ["", ":00", " 00:00:00"].into_iter();
        completions.find_map(|rest| humantime::parse_rfc3339_weak(&format!("{text}{rest}")).ok())
    };
    from_age.or_else(from_time).ok_or_else(|| {
        "expected an age such as 7d, 12h or 30min, or a UTC time such as 2027-01-31 or \
         '2027-01-31 22:00'"
            .into()
    })
}
