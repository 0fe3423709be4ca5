//! `navtree python-package`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::error::Error;
use crate::python::PACKAGE_FILES;

const AFTER_HELP: &str = "\
Examples:
  navtree python-package .
  navtree python-package \"$(python3 -m site --user-site)\"

Running a tree does not need it: navtree always uses the copy that it embeds.";

/// Write the Python package `navtree`, for editors, mypy and pytest
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The directory in which to create `navtree/`
    #[arg(value_name = "DIRECTORY")]
    output_directory: PathBuf,
}

impl Args {
    pub(super) fn run(self, out: &mut impl Write) -> Result<ExitCode, Error> {
        let package = self.output_directory.join("navtree");
        let has_entries = fs::read_dir(&package).is_ok_and(|mut entries| entries.next().is_some());
        if has_entries && !package.join("_process.py").exists() {
            let package = package.display();
            return Err(Error::Usage(format!("{package} exists, and is not navtree's package")));
        }
        fs::create_dir_all(&package).map_err(|error| Error::File(package.clone(), error))?;
        for (name, text) in PACKAGE_FILES {
            let path = self.output_directory.join(name);
            fs::write(&path, text).map_err(|error| Error::File(path, error))?;
        }
        writeln!(out, "wrote {}", package.display())?;
        Ok(ExitCode::SUCCESS)
    }
}
