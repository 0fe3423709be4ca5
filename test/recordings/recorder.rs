//! The node's recorder, on virtual time.

use std::assert_matches;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use navtree::dispatch::MissionRequest;
use navtree::geometry::Twist;
use navtree::protocol::{Event, Topic};
use navtree::record::{
    Entry, MissionEnd, NodeState, Outline, ReadError, Recorder, RecordingDirectory, StateUpdate,
    TopicFilter, UpdateSink, replay,
};
use navtree::time::SteadyTime;
use navtree::view::LiveHistory;
use navtree::{Options, load_text};
use tempfile::tempdir;

use crate::read_updates;

/// Records a mission that counts for `seconds` seconds, with random odometry that does not
/// compress.
fn record_mission(recordings: &RecordingDirectory, seconds: u64) {
    let xml = format!(
        r#"<Sequence><Script code="n := 0"/><Repeat num_cycles="{seconds}">
        <Sleep msec="1000" _post="n += 1"/></Repeat></Sequence>"#
    );
    let program = load_text(&xml, "count.xml", &Options::default()).unwrap();
    let request = MissionRequest::new(None, None, program.into(), Arc::default(), 1).unwrap();
    let (mut mission, mut now) = (request.create_mission(), SteadyTime::ZERO);
    let mut recorder = Recorder::start(
        "/robot".into(),
        Some(recordings.clone()),
        LiveHistory::default(),
        |_, _| {},
    );
    recorder.begin_mission(now, &request, &mission);
    let mut rng = fastrand::Rng::with_seed(1);
    let create_random_odometry =
        || Event::Odometry(Twist { linear: rng.f64(), angular: rng.f64() }.into());
    for event in [Event::GuardReady, Event::StateReplayed]
        .into_iter()
        .chain(std::iter::repeat_with(create_random_odometry))
    {
        let mut commands = Vec::new();
        mission.step(now, Some(event.clone()), &mut commands);
        let activity: Vec<_> = mission.drain_activity().collect();
        recorder.record_step(now, Some(&event), &commands, &activity, &mut mission);
        if mission.summary().is_some() {
            return;
        }
        now = now + Duration::from_millis(100);
    }
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn sum_file_sizes(files: &[PathBuf]) -> u64 {
    files.iter().map(|file| file.metadata().unwrap().len()).sum()
}

#[test]
fn old_recordings_are_removed_and_other_files_are_kept() {
    let directory = tempdir().unwrap();
    let max_bytes = 300_000;
    let recordings = RecordingDirectory::new(directory.path().into(), max_bytes);
    fs::write(directory.path().join("0.rosbag.mcap"), "").unwrap();
    record_mission(&recordings, 20);
    let first = list_files(directory.path()).remove(1);
    for _ in 0..40 {
        record_mission(&recordings, 20);
        assert!(sum_file_sizes(&list_files(directory.path())) <= max_bytes);
    }
    let files = list_files(directory.path());
    assert!(files[0].ends_with("0.rosbag.mcap") && files.len() > 5 && !files.contains(&first));
    for file in &files[1..] {
        let replayed = replay(file, &[], |_, _, _| {}).unwrap();
        assert!(replayed.difference.is_none() && replayed.summary.is_some());
    }
}

#[test]
fn the_oldest_recording_is_removed_first_whatever_the_clock_said() {
    let directory = tempdir().unwrap();
    let future_files =
        ["2099-01-01T0_released", "0000007_2099-01-01T0_a", "0000008_2099-01-02T0_b"]
            .map(|name| directory.path().join(format!("{name}.navtree.mcap")));
    future_files.iter().for_each(|file| fs::write(file, [0; 44_000]).unwrap());
    let recordings = RecordingDirectory::new(directory.path().into(), 100_000);
    record_mission(&recordings, 1);
    record_mission(&recordings, 1);
    let files = list_files(directory.path());
    let numbers =
        files.iter().map(|file| file.file_name().unwrap().to_str().unwrap()[..7].to_owned());
    assert_eq!(numbers.collect::<Vec<_>>(), ["0000008", "0000009", "0000010"]);
}

#[test]
fn every_file_of_a_long_mission_replays_and_makes_a_report() {
    let directory = tempdir().unwrap();
    record_mission(&RecordingDirectory::new(directory.path().into(), 1_000_000), 800);
    let files = list_files(directory.path());
    assert!(files.len() >= 3, "{files:?}");
    let replays = files.iter().map(|file| replay(file, &[], |_, _, _| {}).unwrap());
    let replays: Vec<_> = replays.collect();
    assert!(replays.iter().all(|it| it.difference.is_none() && it.is_complete), "{replays:?}");
    assert!(replays.is_sorted_by(|first, second| first.step_count < second.step_count));
    assert_eq!(replays.iter().position(|it| it.summary.is_some()), Some(files.len() - 1));
    let continuation = read_updates(files.last().unwrap());
    assert!(continuation.contains(&StateUpdate::Node { node: 1, state: NodeState::Success }));
    assert_matches!(continuation.last(), Some(StateUpdate::End(MissionEnd { exit_code: 0, .. })));
    let (_, output) = crate::run_navtree(directory.path(), &["stats", ".", "--json"]);
    let tree = &serde_json::from_str::<serde_json::Value>(&output).unwrap()["trees"][0];
    assert_eq!([&tree["runs"], &tree["successes"], &tree["nodes"][3]["runs"]], [1, 1, 800]);
    fs::remove_file(&files[0]).unwrap();
    let error = replay(&files[2], &[], |_, _, _| {}).unwrap_err().to_string();
    assert!(error.contains("its replay starts in the earlier file \"0000001_"), "{error}");
}

#[test]
fn an_endless_mission_keeps_its_latest_files_within_the_size_limit() {
    let (directory, max_bytes) = (tempdir().unwrap(), 300_000);
    record_mission(&RecordingDirectory::new(directory.path().into(), max_bytes), 3000);
    let files = list_files(directory.path());
    assert!(
        files.len() > 1 && sum_file_sizes(&files) <= max_bytes,
        "{} in {files:?}",
        sum_file_sizes(&files)
    );
    assert_matches!(replay(files.last().unwrap(), &[], |_, _, _| {}), Err(ReadError::Continuation));
    assert_matches!(read_updates(files.last().unwrap()).last(), Some(StateUpdate::End { .. }));
}

/// Blocks the recorder's worker, as a hung disk does, until the sender is dropped.
struct BlockingSink(mpsc::Receiver<()>);

impl UpdateSink for BlockingSink {
    fn begin_mission(&self, _: &Outline, _: Duration) {
        _ = self.0.recv();
    }

    fn add_update(&self, _: Duration, _: &StateUpdate) {}

    fn create_snapshot(&self) -> Vec<StateUpdate> {
        Vec::new()
    }

    fn wait_for_clients(&self) {}
}

#[test]
fn the_backlog_of_a_blocked_worker_is_bounded_in_bytes() {
    let directory = tempdir().unwrap();
    let recordings = RecordingDirectory::new(directory.path().into(), 1 << 30);
    let program = load_text("<AlwaysRunning/>", "idle.xml", &Options::default()).unwrap();
    let request = MissionRequest::new(None, None, program.into(), Arc::default(), 1).unwrap();
    let (mut mission, now) = (request.create_mission(), SteadyTime::ZERO);
    let (unblock, receiver) = mpsc::channel();
    let mut recorder =
        Recorder::start("/robot".into(), Some(recordings), BlockingSink(receiver), |_, _| {});
    recorder.begin_mission(now, &request, &mission);
    let message = serde_json::json!({"data": "x".repeat(1_000_000)}).into();
    let event = Event::Message { topic: Topic(0), message, age: Duration::ZERO };
    for _ in 0..100 {
        recorder.record_step(now, Some(&event), &[], &[], &mut mission);
    }
    drop((unblock, recorder));
    let entries = crate::read_entries(&list_files(directory.path())[0], TopicFilter::Decisions);
    let step_count = entries.iter().filter(|(_, entry)| matches!(entry, Entry::Step(_))).count();
    assert!((8..=17).contains(&step_count), "{step_count} steps of 1 MB were queued");
}
