//! The SQLite file of the mission queue, and the thread that writes it.
//!
//! It has a rollback journal. A write-ahead log would flush less often, but a truncated one cannot
//! be told from a crash, so it would lose missions in silence.

mod format;
mod queries;
#[cfg(test)]
mod tests;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};

use crate::dispatch::scheduler::{MissionStatus, SchedulerEvent, StoredQueue, Transaction};
use crate::ros::middleware::EventSender;

const HEADER_SIZE: u64 = 100;

pub(super) struct Database {
    path: PathBuf,
    /// `None` until the first write creates the file.
    connection: Option<Connection>,
}

impl Database {
    /// Opens the file at `path`, and returns its queue if it exists.
    pub(super) fn open(path: PathBuf) -> Result<(Self, Option<StoredQueue>)> {
        if !path.exists() {
            return Ok((Self { path, connection: None }, None));
        }
        let read = || {
            let connection = connect(&path)?;
            format::check_database(&connection, fs::metadata(&path)?.len())?;
            anyhow::Ok((queries::read_queue(&connection)?, connection))
        };
        let (queue, connection) = read().with_context(|| {
            format!(
                "cannot read the mission database {}, which is kept as it is (move it away to start with no missions)",
                path.display()
            )
        })?;
        Ok((Self { path, connection: Some(connection) }, Some(queue)))
    }

    /// Moves the database to a thread, which commits each transaction that it is sent.
    pub(super) fn into_background(
        mut self,
        results: EventSender<SchedulerEvent>,
    ) -> Result<mpsc::Sender<Transaction>> {
        let (sender, transactions) = mpsc::channel();
        thread::Builder::new().name("database".into()).spawn(move || {
            for transaction in transactions {
                let result = self.commit(&transaction).map_err(|error| {
                    format!("cannot write the mission database {}: {error:#}", self.path.display())
                });
                results.send(SchedulerEvent::Committed(result));
            }
        })?;
        Ok(sender)
    }

    fn commit(&mut self, transaction: &Transaction) -> Result<Vec<MissionStatus>> {
        if self.connection.is_none()
            && transaction.inserts.is_empty()
            && transaction.holds.is_none()
        {
            return Ok(Vec::new());
        }
        let connection = match &mut self.connection {
            Some(connection) if self.path.exists() => connection,
            connection => {
                create_file(&self.path, connection.as_ref())?;
                connection.insert(connect(&self.path)?)
            }
        };
        let statuses = queries::commit(connection, transaction)?;
        ensure!(self.path.exists(), "the file was deleted");
        Ok(statuses)
    }
}

/// Opens and locks an existing file.
fn connect(path: &Path) -> Result<Connection> {
    // SQLite would overwrite a shorter file with a new database.
    ensure!(fs::metadata(path)?.len() >= HEADER_SIZE, "it is cut off within its header");
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 1000000;
         PRAGMA cache_size = -500",
    )?;
    connection.execute_batch("BEGIN EXCLUSIVE; COMMIT")?;
    Ok(connection)
}

/// Creates the file at `path`, as a copy of the database `deleted` or else with no missions. It
/// appears complete or not at all, so an empty file is always a damaged one.
fn create_file(path: &Path, deleted: Option<&Connection>) -> Result<()> {
    let (directory, temporary_path) = (path.parent().unwrap_or(path), path.with_extension("new"));
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    File::create(&temporary_path)?;
    if let Some(connection) = deleted {
        connection.execute(
            "VACUUM INTO ?1",
            [temporary_path.to_str().context("the path is not UTF-8")?],
        )?;
        tracing::warn!(
            "the mission database {} was deleted, and has been recreated",
            path.display()
        );
    } else {
        ensure!(!path.exists(), "another process has created it");
        let mut connection = Connection::open(&temporary_path)?;
        let transaction = connection.transaction()?;
        format::create_schema(&transaction)?;
        transaction.commit()?;
    }
    File::open(&temporary_path)?.sync_all()?;
    // SQLite would roll the journal of a database that was moved away back into this one.
    _ = fs::remove_file(path.with_extension("sqlite-journal"));
    fs::rename(&temporary_path, path)?;
    // The new directories, up to `$ROS_HOME` itself, must survive a power cut too.
    for directory in directory.ancestors().take(4) {
        _ = File::open(directory).and_then(|directory| directory.sync_all());
    }
    Ok(())
}
