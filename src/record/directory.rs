//! A directory of recordings with a size limit.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Only files whose names have this suffix are ever removed.
const SUFFIX: &str = ".navtree.mcap";
/// A month of missions of half a minute each. It bounds the duration of a scan.
const MAX_FILE_COUNT: usize = 100_000;
const FILES_PER_SCAN: usize = 1000;
/// The ratio of `max_bytes` to the maximum size of one file.
const FILES_PER_LIMIT: u64 = 10;

/// The directory in which the recorder creates files, and removes the oldest ones.
#[derive(Clone, Debug)]
pub struct RecordingDirectory {
    pub(super) path: PathBuf,
    max_bytes: u64,
    /// The size to which the last scan reduced the directory, at most.
    retained_bytes: u64,
    /// Orders the files. The wall clock cannot, since a robot may have no real-time clock.
    last_sequence_number: u64,
    /// The number of files that may be added before the directory is scanned again.
    files_until_scan: usize,
    /// The number of bytes that may be added before the directory is scanned again.
    bytes_until_scan: u64,
}

impl RecordingDirectory {
    /// Limits the recordings in `path` to `max_bytes` in total. The directory is created with the
    /// first file.
    pub fn new(path: PathBuf, max_bytes: u64) -> Self {
        Self {
            path,
            max_bytes,
            retained_bytes: max_bytes,
            last_sequence_number: 0,
            files_until_scan: 0,
            bytes_until_scan: 0,
        }
    }

    /// Accounts for a closed file of `bytes` bytes.
    pub(super) fn add_file_size(&mut self, bytes: u64) {
        self.bytes_until_scan = self.bytes_until_scan.saturating_sub(bytes);
    }

    /// Returns the size at which a file is rotated. The rest of a file's maximum size is for its last
    /// chunk, and for `bytes_until_scan`.
    pub(super) fn rotation_size(&self) -> u64 {
        self.max_bytes / FILES_PER_LIMIT / 10 * 8
    }

    /// Returns the size of a mission's files up to which it records steps. A replay starts in the
    /// first file, which the steps of a longer mission would displace.
    pub(super) fn max_replayable_bytes(&self) -> u64 {
        self.retained_bytes.saturating_sub(2 * self.rotation_size())
    }

    /// Creates a file, after removing the oldest ones if needed. It is locked for as long as it is
    /// open.
    pub(super) fn create_file(&mut self, title: &str) -> io::Result<(File, PathBuf)> {
        fs::create_dir_all(&self.path)?;
        if self.files_until_scan == 0 || self.bytes_until_scan == 0 {
            self.remove_oldest_files()?;
            (self.files_until_scan, self.bytes_until_scan) = (FILES_PER_SCAN, self.max_bytes / 200);
        }
        self.files_until_scan -= 1;
        self.last_sequence_number = self.last_sequence_number.saturating_add(1);
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string().replace(':', "");
        let tree_name = title.trim_end_matches(".xml").replace(|c: char| !c.is_alphanumeric(), "_");
        let tree_name = &tree_name[..tree_name.floor_char_boundary(100)];
        let name = format!("{:07}_{time}_{tree_name}{SUFFIX}", self.last_sequence_number);
        let path = self.path.join(name);
        let file = File::options().write(true).create_new(true).mode(0o640).open(&path)?;
        // A file system without locks can still store recordings.
        _ = file.try_lock();
        Ok((file, path))
    }

    fn remove_oldest_files(&mut self) -> io::Result<()> {
        let files = self.list_files()?;
        self.last_sequence_number = files.last().map_or(0, |&(number, ..)| number);
        let mut total_bytes: u64 = files.iter().map(|&(.., bytes)| bytes).sum();
        // The recordings leave at least as much of the disk free as they occupy.
        let free_bytes = rustix::fs::statvfs(&self.path)
            .map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        self.retained_bytes = (self.max_bytes - self.max_bytes / FILES_PER_LIMIT)
            .min(free_bytes.saturating_add(total_bytes) / 2);
        for (index, (_, name, bytes)) in files.iter().enumerate() {
            let remaining_count = files.len() - index;
            if total_bytes <= self.retained_bytes
                && remaining_count + FILES_PER_SCAN <= MAX_FILE_COUNT
            {
                break;
            }
            remove_unless_open(&self.path.join(name));
            total_bytes -= bytes;
        }
        Ok(())
    }

    /// Returns each recording's sequence number, name and size, oldest first. Release 0.1.0 started
    /// a name with its time, so those files have the number 0.
    fn list_files(&self) -> io::Result<Vec<(u64, OsString, u64)>> {
        let files = fs::read_dir(&self.path)?.flatten().filter_map(|entry| {
            let name = entry.file_name();
            let prefix = name.to_str()?.strip_suffix(SUFFIX)?.split('_').next()?;
            Some((prefix.parse().unwrap_or(0), name.clone(), entry.metadata().ok()?.len()))
        });
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        Ok(files)
    }
}

/// Removes `path` unless it is locked. Another node may share the directory, and may be writing the
/// file or removing it too.
fn remove_unless_open(path: &Path) {
    let lock = File::open(path).map(|file| file.try_lock());
    if !matches!(lock, Ok(Err(TryLockError::WouldBlock))) {
        _ = fs::remove_file(path);
    }
}
