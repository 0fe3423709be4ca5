use std::collections::BTreeMap;

use tempfile::TempDir;

use super::*;
use crate::dispatch::MissionRequest;
use crate::dispatch::scheduler::{
    Holds, MissionDefinition, MissionProgress, StoredMission, SubmissionState,
};
use crate::{Options, load_text};

fn create_mission(id: &str, sequence: u64) -> StoredMission {
    let program = load_text("<AlwaysSuccess/>", "tree.xml", &Options::default()).unwrap();
    let inputs = BTreeMap::from([("order".into(), format!("order of {id}"))]);
    let status = MissionStatus { id: id.into(), ..MissionStatus::default() };
    StoredMission {
        sequence,
        definition: MissionDefinition { inputs, ..(&program).into() }.into(),
        progress: MissionProgress { status, snapshot: None, is_cancel_requested: false },
    }
}

fn create_insert(missions: impl IntoIterator<Item = StoredMission>) -> Transaction {
    Transaction { inserts: missions.into_iter().collect(), ..Transaction::default() }
}

fn create_database(mission_count: u64) -> (TempDir, PathBuf, Database) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("missions/navtree.sqlite");
    let (mut database, _) = Database::open(path.clone()).unwrap();
    let missions = (0..mission_count).map(|index| create_mission(&format!("m{index}"), index));
    database.commit(&create_insert(missions)).unwrap();
    (directory, path, database)
}

fn read_queue(path: &Path) -> Result<StoredQueue> {
    let mut queue = Database::open(path.into())?.1.unwrap();
    queue.missions.sort_by_key(|mission| mission.sequence);
    Ok(queue)
}

#[test]
fn a_finished_id_is_answered_and_not_inserted_again() {
    let (_directory, path, mut database) = create_database(2);
    let mut progress = create_mission("m0", 0).progress;
    progress.status.state = SubmissionState::Succeeded;
    let holds = Holds { is_paused: true, is_idle_tree_canceled: false };
    let finish = Transaction {
        updates: vec![progress.clone()],
        holds: Some(holds),
        ..Transaction::default()
    };
    assert_eq!(database.commit(&finish).unwrap(), []);
    assert_eq!(
        database.commit(&create_insert([create_mission("m0", 7)])).unwrap(),
        [progress.status.clone()]
    );
    drop(database);
    let expected = StoredQueue {
        missions: vec![create_mission("m1", 1)],
        recent_statuses: vec![progress.status],
        holds,
    };
    assert_eq!(read_queue(&path).unwrap(), expected);
}

#[test]
fn a_lookup_creates_no_file() {
    let (_directory, path, mut database) = create_database(0);
    let lookup = Transaction { lookups: vec!["m0".into()], ..Transaction::default() };
    assert_eq!(database.commit(&lookup).unwrap(), []);
    assert!(!path.exists());
}

#[test]
fn a_cut_file_is_an_error_and_is_kept() {
    let (_directory, path, database) = create_database(100);
    drop(database);
    let bytes = fs::read(&path).unwrap();
    for length in (0..bytes.len()).step_by(1024).chain([1, 50, 100, bytes.len() - 1]) {
        fs::write(&path, &bytes[..length]).unwrap();
        let error = format!("{:#}", read_queue(&path).expect_err(&format!("{length} bytes")));
        assert!(error.contains(path.to_str().unwrap()), "{error}");
        assert_eq!(fs::read(&path).unwrap(), bytes[..length]);
    }
}

#[test]
fn a_changed_byte_is_an_error_or_changes_nothing() {
    let (_directory, path, database) = create_database(30);
    drop(database);
    let (bytes, expected) = (fs::read(&path).unwrap(), read_queue(&path).unwrap());
    let (mut rng, mut error_count) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..300 {
        let (mut damaged, index) = (bytes.clone(), rng.usize(..bytes.len()));
        damaged[index] ^= rng.u8(1..);
        fs::write(&path, &damaged).unwrap();
        match read_queue(&path) {
            Ok(queue) => assert_eq!(queue, expected, "byte {index}"),
            Err(_) => error_count += 1,
        }
        assert_eq!(fs::read(&path).unwrap(), damaged, "byte {index}");
    }
    assert!(error_count > 0);
}

#[test]
fn a_deleted_file_is_recreated_with_every_mission() {
    let (_directory, path, mut database) = create_database(2);
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    database.commit(&create_insert([create_mission("m2", 2)])).unwrap();
    drop(database);
    assert_eq!(read_queue(&path).unwrap().missions.len(), 3);
}

#[test]
fn a_full_disk_fails_the_whole_commit() {
    let (_directory, path, mut database) = create_database(1);
    database.connection.as_ref().unwrap().pragma_update(None, "max_page_count", 1).unwrap();
    let missions = (1..200).map(|index| create_mission(&format!("m{index}"), index));
    assert!(database.commit(&create_insert(missions)).unwrap_err().to_string().contains("full"));
    drop(database);
    assert_eq!(read_queue(&path).unwrap().missions, [create_mission("m0", 0)]);
}

#[test]
fn a_later_version_is_refused() {
    let (_directory, path, database) = create_database(1);
    database.connection.as_ref().unwrap().pragma_update(None, "user_version", 2).unwrap();
    drop(database);
    assert!(format!("{:#}", read_queue(&path).unwrap_err()).contains("its version is 2"));
}

/// The sample is that of a killed node: one mission has finished, one is in its second drive, and
/// one has not started.
#[test]
fn the_sample_of_version_1_opens_and_its_mission_can_be_restored() {
    let (directory, root) = (TempDir::new().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let path = directory.path().join("navtree.sqlite");
    fs::copy(root.join("test/fixtures/version_1_missions.sqlite"), &path).unwrap();
    let StoredQueue { missions, recent_statuses, .. } = read_queue(&path).unwrap();
    let statuses =
        recent_statuses.iter().chain(missions.iter().map(|mission| &mission.progress.status));
    let states: Vec<_> = statuses.map(|status| format!("{} {}", status.id, status.state)).collect();
    assert_eq!(states, ["first succeeded", "second running", "third queued"]);
    let program = missions[0].definition.load(&Options::default()).unwrap();
    let request = MissionRequest::new(None, None, program.into(), Default::default(), 0).unwrap();
    request.create_mission().restore(missions[0].progress.snapshot.as_ref().unwrap()).unwrap();
}
