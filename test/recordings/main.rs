//! Recordings, replay, reports and the live view's server.

mod commands;
mod damage;
mod format;
mod groot;
mod live;
mod node_ends;
mod recorder;
mod stable_names;
mod stats;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use navtree::record::{Entry, MissionTime, Reader, StateUpdate, TopicFilter, Writer};

fn get_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs `navtree` in `directory`, and returns its exit code and its stdout followed by its stderr.
fn run_navtree(directory: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_navtree"));
    let output = command
        .env_remove("AMENT_PREFIX_PATH")
        .current_dir(directory)
        .args(arguments)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().expect("navtree was killed by a signal"), text)
}

fn read_entries(file: &Path, filter: TopicFilter) -> Vec<(MissionTime, Entry)> {
    let mut reader = Reader::open(file, filter).unwrap();
    std::iter::from_fn(|| reader.next_entry().unwrap()).collect()
}

fn read_updates(file: &Path) -> Vec<StateUpdate> {
    let unwrap_update = |(_, entry)| match entry {
        Entry::Update(update) => update,
        other => panic!("expected a state update, got {other:?}"),
    };
    read_entries(file, TopicFilter::Updates).into_iter().map(unwrap_update).collect()
}

/// Writes `xml` to `tree.xml` in `directory`, and records its simulation in the file `recording`.
fn simulate_tree(directory: &Path, xml: &str, recording: &str, arguments: &[&str]) {
    fs::write(directory.join("tree.xml"), xml).unwrap();
    let arguments = [&["sim", "tree.xml", "--record", recording], arguments].concat();
    let (exit_code, output) = run_navtree(directory, &arguments);
    assert!(exit_code < 2, "{output}");
}

/// Copies the recording `a` to `b`, applying `change` to each entry.
fn copy_with_changes(directory: &Path, mut change: impl FnMut(&mut Entry)) {
    let outline = Reader::open(&directory.join("a"), TopicFilter::Decisions).unwrap().outline;
    let mut all = read_entries(&directory.join("a"), TopicFilter::Decisions).into_iter();
    let Some((_, Entry::Setup(setup))) = all.next() else { panic!("no setup") };
    let file = File::create(directory.join("b")).unwrap();
    let mut writer = Writer::new(file, &outline, Some(&setup)).unwrap();
    for (elapsed, mut entry) in all {
        change(&mut entry);
        match entry {
            Entry::Step(step) => writer.write_step(elapsed, &step).unwrap(),
            Entry::Update(update) => writer.write_update(elapsed, &update).unwrap(),
            Entry::Setup(_) => panic!("a second setup"),
        }
    }
    writer.finish().unwrap();
}
