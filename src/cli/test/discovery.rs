//! Finds the test files that the command line names.

use std::io;
use std::path::{Path, PathBuf};

use crate::cli::error::Error;

const SUFFIXES: [&str; 2] = [".test.yaml", ".test.yml"];

/// Returns each of `paths` that is no directory, and the test files in and below the others.
pub(super) fn find_test_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        let (previous_count, name) = (files.len(), path.display());
        if path.is_dir() {
            search_directory(path, &mut files).map_err(|error| {
                Error::Usage(format!("{name}: cannot search the directory: {error}"))
            })?;
        } else if path.extension().is_some_and(|extension| extension == "xml") {
            let expected = path.with_extension("test.yaml");
            let cause = format!("expected a test file, such as {}", expected.display());
            return Err(Error::Usage(format!("{name} is a tree; {cause}")));
        } else {
            files.push(path.clone());
        }
        if files.len() == previous_count {
            return Err(Error::Usage(format!("{name}: the directory has no *{}", SUFFIXES[0])));
        }
    }
    Ok(files)
}

/// Appends the test files in alphabetical order. Skips hidden entries, and links to directories.
fn search_directory(directory: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = directory.read_dir()?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        } else if entry.file_type()?.is_dir() {
            search_directory(&entry.path(), files)?;
        } else if SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            files.push(entry.path());
        }
    }
    Ok(())
}
