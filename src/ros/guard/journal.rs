//! The journal of the goals that an executor has sent and that have not terminated. It is kept in
//! shared memory for the guard, and on disk for the next startup.
//!
//! The shared memory has no path, so no file system change can disable the guard. Each executor
//! holds a lock on its own file, so a file that can be locked is orphaned.

mod format;

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::protocol::{Action, Endpoint, EndpointTable, GoalId, MotionRole};
use crate::ros::home;
use crate::ros::middleware::{create_inheritable_memory_file, open_inherited_file};
use format::{Entry, HEADER, SLOT_SIZE, pad_to_slot};

/// The number of slots preallocated at startup, so that a full disk does not stop a mission later.
const PREALLOCATED_SLOT_COUNT: usize = 15;
/// How often the file is compared with the shared memory while there are goals.
const VERIFY_INTERVAL: Duration = Duration::from_millis(500);

type Goals = Vec<(Action, GoalId)>;

/// The executor's handle to the journal. Dropping it removes the file if it contains no goals.
pub(in crate::ros) struct Journal(Arc<Mutex<Writer>>);

struct Writer {
    storage: Arc<Storage>,
    file: File,
    slots: Vec<Option<Entry>>,
}

/// The shared memory, and the path of its copy on disk.
pub(super) struct Storage {
    memory: File,
    path: PathBuf,
}

/// The file descriptor and the path with which a guard opens its executor's [`Storage`].
#[derive(Serialize, Deserialize)]
pub(super) struct StorageLocation {
    descriptor: RawFd,
    path: PathBuf,
}

impl Journal {
    /// Creates a journal that inherits the goals of the orphaned journals in this domain and
    /// `namespace`. Adds their actions to `endpoints`.
    pub(in crate::ros) fn open(
        namespace: &str,
        endpoints: &mut EndpointTable,
    ) -> Result<(Self, Goals)> {
        let directory = home::find_directory("", namespace)?;
        let (journal, goals) = Self::open_in(&directory, endpoints)
            .with_context(|| format!("cannot open the goal journal in {}", directory.display()))?;
        let writer = Arc::downgrade(&journal.0);
        thread::Builder::new()
            .name("journal".into())
            .spawn(move || verify_periodically(&writer))?;
        Ok((journal, goals))
    }

    fn open_in(directory: &Path, endpoints: &mut EndpointTable) -> Result<(Self, Goals)> {
        let storage = Storage::new(directory.join(format!("{}.journal", Uuid::new_v4().simple())))?;
        let mut journal = Self(Arc::new(Mutex::new(Writer {
            file: storage.write_file()?,
            storage: Arc::new(storage),
            slots: Vec::new(),
        })));
        let mut inherited = Vec::new();
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            let Some((_lock, bytes)) = read_orphan(&path) else { continue };
            if let Some(version) = format::find_later_version(&bytes) {
                let path = path.display();
                anyhow::bail!("{path} is a navtree journal {version}, from a later release");
            }
            for (action, id) in parse_goals(&bytes, endpoints) {
                journal.insert(id, endpoints.action(action))?;
                inherited.push((action, id));
            }
            // The dead executor's guard may have removed it already.
            _ = fs::remove_file(&path);
        }
        Ok((journal, inherited))
    }

    pub(super) fn location(&self) -> StorageLocation {
        let Storage { memory, path } = &*lock_writer(&self.0).storage;
        StorageLocation { descriptor: memory.as_raw_fd(), path: path.clone() }
    }

    /// Inserts goal `id`, or replaces its entry. The write reaches the kernel before this returns,
    /// so it survives a crash of the process.
    pub(in crate::ros) fn insert(
        &mut self,
        id: GoalId,
        action: &Endpoint<MotionRole>,
    ) -> Result<()> {
        let mut writer = lock_writer(&self.0);
        let slots = &writer.slots;
        let index =
            (slots.iter().position(|slot| slot.as_ref().is_some_and(|entry| entry.id == id)))
                .or_else(|| slots.iter().position(Option::is_none))
                .unwrap_or(slots.len());
        writer.write_slot(
            index,
            Some(Entry { id, role: action.role, action: action.name.clone() }),
        )?;
        if writer.file.metadata().is_ok_and(|metadata| metadata.nlink() == 0) {
            writer.recreate_file()?;
        }
        Ok(())
    }

    pub(in crate::ros) fn remove(&mut self, id: GoalId) {
        let mut writer = lock_writer(&self.0);
        let is_goal = |slot: &Option<Entry>| slot.as_ref().is_some_and(|entry| entry.id == id);
        if let Some(index) = writer.slots.iter().position(is_goal) {
            // A stale entry only causes one redundant cancel request.
            _ = writer.write_slot(index, None);
        }
    }
}

impl Writer {
    fn write_slot(&mut self, index: usize, entry: Option<Entry>) -> Result<()> {
        let line = entry.as_ref().map(Entry::to_string).unwrap_or_default();
        ensure!(
            line.len() < SLOT_SIZE,
            "the action name is too long for the goal journal: the entry has {} bytes, expected fewer than {SLOT_SIZE}",
            line.len()
        );
        let (slot, offset) = (pad_to_slot(&line), ((index + 1) * SLOT_SIZE) as u64);
        self.slots.resize(self.slots.len().max(index + 1), None);
        self.slots[index] = entry;
        let Storage { memory, path } = &*self.storage;
        ([memory, &self.file]
            .iter()
            .try_for_each(|file| file.write_all_at(slot.as_bytes(), offset)))
        .with_context(|| format!("cannot write the goal journal {}", path.display()))
    }

    fn recreate_file(&mut self) -> Result<()> {
        let path = self.storage.path.display();
        self.file = (self.storage.write_file())
            .with_context(|| format!("cannot recreate the goal journal {path}"))?;
        tracing::warn!("the goal journal {path} was deleted or damaged, and has been recreated");
        Ok(())
    }

    fn has_goals(&self) -> bool {
        self.slots.iter().any(Option::is_some)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.has_goals() {
            self.storage.remove_file();
        }
    }
}

impl Storage {
    fn new(path: PathBuf) -> io::Result<Self> {
        // Each guard inherits it.
        let memory = create_inheritable_memory_file(c"navtree_journal")?;
        memory.write_all_at(
            (pad_to_slot(HEADER) + &pad_to_slot("").repeat(PREALLOCATED_SLOT_COUNT)).as_bytes(),
            0,
        )?;
        Ok(Self { memory, path })
    }

    /// Opens the storage of the executor that spawned this process.
    pub(super) fn inherit(location: &StorageLocation) -> io::Result<Self> {
        Ok(Self { memory: open_inherited_file(location.descriptor)?, path: location.path.clone() })
    }

    /// Returns the goals in the shared memory, and adds their actions to `endpoints`.
    pub(super) fn read_goals(&self, endpoints: &mut EndpointTable) -> io::Result<Goals> {
        Ok(parse_goals(&self.read_memory()?, endpoints))
    }

    fn read_memory(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.memory.metadata()?.len() as usize];
        self.memory.read_exact_at(&mut bytes, 0)?;
        Ok(bytes)
    }

    pub(super) fn is_file_intact(&self) -> bool {
        fs::read(&self.path).is_ok_and(|file| self.read_memory().is_ok_and(|memory| file == memory))
    }

    /// Replaces the file with a copy of the shared memory, and returns it locked.
    pub(super) fn write_file(&self) -> io::Result<File> {
        let directory = self.path.parent().unwrap_or(&self.path);
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        // The file is renamed only after it is locked. Otherwise another executor that is starting
        // could treat it as orphaned.
        let temporary_path = directory.join(Uuid::new_v4().simple().to_string());
        let file =
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(&temporary_path)?;
        (file.lock())
            .and_then(|()| file.write_all_at(&self.read_memory()?, 0))
            .and_then(|()| fs::rename(&temporary_path, &self.path))
            .inspect_err(|_| _ = fs::remove_file(&temporary_path))?;
        Ok(file)
    }

    pub(super) fn remove_file(&self) {
        _ = fs::remove_file(&self.path);
    }
}

fn lock_writer(writer: &Mutex<Writer>) -> MutexGuard<'_, Writer> {
    writer.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Recreates a file that is deleted or damaged while it has goals.
fn verify_periodically(writer: &Weak<Mutex<Writer>>) {
    let mut has_failed = false;
    loop {
        thread::sleep(VERIFY_INTERVAL);
        let Some(storage) = writer.upgrade().map(|writer| {
            let writer = lock_writer(&writer);
            writer.has_goals().then(|| writer.storage.clone())
        }) else {
            return;
        };
        // The file is read without the lock, so a mismatch may be due to a concurrent write and is
        // checked again under the lock.
        if storage.is_some_and(|storage| !storage.is_file_intact())
            && let Some(writer) = writer.upgrade()
            && let mut writer = lock_writer(&writer)
            && !writer.storage.is_file_intact()
        {
            let result = writer.recreate_file();
            if let (Err(error), false) = (&result, has_failed) {
                tracing::error!("{error:#}");
            }
            has_failed = result.is_err();
        }
    }
}

/// Returns the lock and the content of the journal at `path`, if its executor is dead.
fn read_orphan(path: &Path) -> Option<(File, Vec<u8>)> {
    if path.extension()? != "journal" || !path.is_file() {
        return None;
    }
    let file = File::open(path).ok().filter(|file| file.try_lock().is_ok())?;
    let bytes = fs::read(path).inspect_err(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            tracing::warn!("cannot read the goal journal {}: {error}", path.display());
        }
    });
    Some((file, bytes.ok()?))
}

/// Parses the goals in `bytes`, and adds their actions to `endpoints`.
fn parse_goals(bytes: &[u8], endpoints: &mut EndpointTable) -> Goals {
    let goals = format::parse_entries(bytes).map(|entry| {
        (endpoints.add_action(Endpoint::from_resolved_name(&entry.action, entry.role)), entry.id)
    });
    goals.collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const SAMPLE: &[u8] = include_bytes!("../../../test/fixtures/version_1.journal");

    fn id(number: u128) -> GoalId {
        GoalId(Uuid::from_u128(number))
    }

    fn inherit_from(bytes: &[u8]) -> Result<Vec<(String, MotionRole, GoalId)>> {
        let directory = tempfile::tempdir()?;
        fs::write(directory.path().join("old.journal"), bytes)?;
        let mut endpoints = EndpointTable::default();
        let (_journal, goals) = Journal::open_in(directory.path(), &mut endpoints)?;
        let get_endpoint = |action| endpoints.action(action).clone();
        Ok(goals
            .into_iter()
            .map(|(action, id)| (get_endpoint(action).name, get_endpoint(action).role, id))
            .collect())
    }

    #[test]
    fn version_1_loads_all_entries() {
        let goals = [
            ("/robot1/navigate_to_pose".into(), MotionRole::Navigator, id(0x11)),
            ("/robot1/follow_path".into(), MotionRole::Velocity, id(0x22)),
            ("/robot1/wait".into(), MotionRole::Wait, id(0x33)),
        ];
        assert_eq!(inherit_from(SAMPLE).unwrap(), goals);
    }

    #[test]
    fn torn_write_loses_only_its_own_slot() {
        let expected = inherit_from(SAMPLE).unwrap();
        for length in 0..60 {
            let mut damaged = SAMPLE.to_vec();
            damaged[SLOT_SIZE + length..2 * SLOT_SIZE].fill(0xff);
            assert_eq!(inherit_from(&damaged).unwrap(), expected[1..]);
            assert_eq!(inherit_from(&SAMPLE[..2 * SLOT_SIZE + length]).unwrap(), expected[..1]);
        }
        assert_eq!(inherit_from(b"").unwrap(), []);
    }

    #[test]
    fn later_version_is_rejected() {
        let error = inherit_from(pad_to_slot("navtree journal 2").as_bytes()).unwrap_err();
        assert!(error.to_string().contains("from a later release"));
    }

    #[test]
    fn bit_flip_in_header_loses_no_goal() {
        let expected = inherit_from(SAMPLE).unwrap();
        for bit in 0..8 * (HEADER.len() + 2) {
            let mut damaged = SAMPLE.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(inherit_from(&damaged).unwrap(), expected, "bit {bit}");
        }
    }

    #[test]
    fn later_version_one_bit_from_version_1_is_rejected_by_its_layout() {
        let bytes = pad_to_slot("navtree journal 3") + &pad_to_slot(r#"{"goals": []}"#);
        assert!(inherit_from(bytes.as_bytes()).unwrap_err().to_string().contains("later release"));
    }

    #[test]
    fn deleted_journal_is_recreated_with_all_goals() {
        let directory = tempfile::tempdir().unwrap();
        let (directory, mut endpoints) = (directory.path().join("robot"), EndpointTable::default());
        let (mut journal, _) = Journal::open_in(&directory, &mut endpoints).unwrap();
        journal.insert(id(1), endpoints.action(Action::SPIN)).unwrap();
        fs::remove_dir_all(&directory).unwrap();
        journal.insert(id(2), endpoints.action(Action::WAIT)).unwrap();
        assert_eq!(Journal::open_in(&directory, &mut endpoints).unwrap().1, []);
        drop(journal);
        let expected = [(Action::SPIN, id(1)), (Action::WAIT, id(2))];
        assert_eq!(Journal::open_in(&directory, &mut endpoints).unwrap().1, expected);
    }

    #[test]
    fn duplicate_id_replaces_its_entry() {
        let (directory, mut endpoints) = (tempfile::tempdir().unwrap(), EndpointTable::default());
        let (mut journal, _) = Journal::open_in(directory.path(), &mut endpoints).unwrap();
        journal.insert(id(1), endpoints.action(Action::WAIT)).unwrap();
        journal
            .insert(id(2), &Endpoint::from_resolved_name("/dock", MotionRole::Navigator))
            .unwrap();
        journal.remove(id(1));
        journal
            .insert(id(2), &Endpoint::from_resolved_name("/dock", MotionRole::NavigatorClient))
            .unwrap();
        let bytes = fs::read(journal.location().path).unwrap();
        assert_eq!(
            inherit_from(&bytes).unwrap(),
            [("/dock".into(), MotionRole::NavigatorClient, id(2))]
        );
    }

    #[test]
    fn only_active_goals_of_dead_executor_are_inherited() {
        let directory = tempfile::tempdir().unwrap();
        let mut endpoints = EndpointTable::default();
        let (mut first, _) = Journal::open_in(directory.path(), &mut endpoints).unwrap();
        for number in 1..=20 {
            first.insert(id(number), endpoints.action(Action::FOLLOW_PATH)).unwrap();
        }
        (1..20).for_each(|number| first.remove(id(number)));
        assert_eq!(
            fs::metadata(first.location().path).unwrap().permissions().mode() & 0o777,
            0o600
        );
        assert_eq!(Journal::open_in(directory.path(), &mut endpoints).unwrap().1, []);

        drop(first);
        let (mut next, inherited) = Journal::open_in(directory.path(), &mut endpoints).unwrap();
        assert_eq!(inherited, [(Action::FOLLOW_PATH, id(20))]);
        next.remove(id(20));
        drop(next);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
    }
}
