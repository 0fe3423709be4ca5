//! Finds recordings, and reads the summary of each.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::record::{Entry, FileSummary, Outline, ReadError, Reader, TopicFilter};

/// One recording, reduced to what the statistics need.
#[derive(Debug)]
pub struct FileStatistics {
    /// The recorded tree.
    pub outline: Outline,
    /// Its runs in this file.
    pub summary: FileSummary,
    /// The corruption at which reading stopped, if any.
    pub damage: Option<ReadError>,
}

impl FileStatistics {
    /// Reads the summary that `path` stores. A truncated file or one of version 1 has none, and is
    /// read in full.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        match Reader::open(path, TopicFilter::Updates)?.read_stored_summary() {
            Some((outline, summary)) => Ok(Self { outline, summary, damage: None }),
            None => Self::scan(path),
        }
    }

    /// Computes the summary of `path` from its updates.
    pub fn scan(path: &Path) -> Result<Self, ReadError> {
        let (mut reader, mut summary) =
            (Reader::open(path, TopicFilter::Updates)?, FileSummary::default());
        let damage = loop {
            match reader.next_entry() {
                Ok(Some((elapsed, Entry::Update(update)))) => summary.add_update(elapsed, &update),
                Ok(Some(_)) => {}
                Ok(None) => break None,
                Err(error) => break Some(error),
            }
        };
        Ok(Self { outline: reader.outline, summary, damage })
    }
}

/// Returns the files named `*.mcap` in and below `directory`, sorted. It follows no symbolic link to
/// a directory, since that could be a cycle.
pub fn find_recordings(directory: &Path) -> Result<BTreeSet<PathBuf>, (PathBuf, io::Error)> {
    let (mut files, mut directories) = (BTreeSet::new(), vec![directory.to_owned()]);
    while let Some(directory) = directories.pop() {
        let add_path = |error| (directory.clone(), error);
        for entry in fs::read_dir(&directory).map_err(add_path)? {
            let entry = entry.map_err(add_path)?;
            let path = entry.path();
            if entry.file_type().map_err(add_path)?.is_dir() {
                directories.push(path);
            } else if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("mcap")) {
                files.insert(path);
            }
        }
    }
    Ok(files)
}
