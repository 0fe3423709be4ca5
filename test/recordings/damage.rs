//! Truncated and corrupt recordings, and hostile text in intact ones.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use navtree::protocol::{Event, GoalStatus};
use navtree::record::{
    Entry, NodeState, Outline, OutlineNode, ReadError, Reader, StateUpdate, TopicFilter, Writer,
};
use navtree::stats::FileStatistics;
use tempfile::tempdir;

use crate::{copy_with_changes, get_repository_path, read_entries, run_navtree, simulate_tree};

/// Returns the offset of each top-level record of an intact file.
fn list_record_offsets(bytes: &[u8]) -> Vec<usize> {
    let find_next = |&offset: &usize| {
        let length = u64::from_le_bytes(bytes[offset + 1..offset + 9].try_into().unwrap());
        Some(offset + 9 + length as usize).filter(|next| next + 9 < bytes.len())
    };
    std::iter::successors(Some(8), find_next).collect()
}

fn count_updates(file: &Path) -> Result<usize, ReadError> {
    let mut reader = Reader::open(file, TopicFilter::Updates)?;
    std::iter::from_fn(|| reader.next_entry().transpose())
        .try_fold(0, |count, it| it.map(|_| count + 1))
}

#[test]
fn a_flipped_bit_in_any_header_is_detected_or_harmless_in_bounded_memory() {
    let directory = tempdir().unwrap();
    simulate_tree(directory.path(), "<AlwaysSuccess/>", "a", &[]);
    let (mut bytes, file) =
        (fs::read(directory.path().join("a")).unwrap(), directory.path().join("b"));
    let expected_count = count_updates(&directory.path().join("a")).unwrap();
    let headers = list_record_offsets(&bytes).into_iter().flat_map(|offset| offset..offset + 56);
    let (indices, mut error_count): (Vec<_>, _) =
        (headers.filter(|&it| it < bytes.len()).collect(), 0);
    for (index, bit) in indices.into_iter().flat_map(|index| [0, 3, 6].map(|bit| (index, bit))) {
        bytes[index] ^= 1 << bit;
        fs::write(&file, &bytes).unwrap();
        bytes[index] ^= 1 << bit;
        let heap = allocation_counter::measure(|| {
            match count_updates(&file) {
                Ok(count) => assert_eq!(count, expected_count, "byte {index}, bit {bit}"),
                Err(_) => error_count += 1,
            }
            _ = FileStatistics::read(&file);
        });
        assert!(heap.bytes_max < 300 << 20, "byte {index}, bit {bit}: {heap:?}");
    }
    assert!(error_count > 300, "{error_count}");
}

#[test]
fn a_truncated_file_says_so_and_one_without_a_step_is_an_error() {
    let directory = tempdir().unwrap();
    simulate_tree(directory.path(), r#"<Sleep msec="1min"/>"#, "a", &[]);
    let bytes = fs::read(directory.path().join("a")).unwrap();
    let offsets = list_record_offsets(&bytes);
    let run_on = |bytes: &[u8], command| {
        fs::write(directory.path().join("b"), bytes).unwrap();
        run_navtree(directory.path(), &[command, "b"])
    };
    for command in ["replay", "report"] {
        let expected = "error: b: it is cut off before its mission's first step\n";
        assert_eq!(run_on(&bytes[..offsets[3]], command), (2, expected.into()));
        // A power cut may leave zeros after the last chunk.
        for padding in [0, 4096] {
            let (exit_code, output) =
                run_on(&[&bytes[..offsets[4]], &vec![0; padding]].concat(), command);
            assert!(exit_code == 0 && output.contains("the recording is cut off"), "{output}");
        }
    }
}

#[test]
fn an_index_outside_the_outline_is_corruption() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (parent, node, expected) in
        [(1, 0, "precedes its parent"), (0, 1, "names node 1 of only 1")]
    {
        let nodes = vec![OutlineNode { parent, ..OutlineNode::default() }];
        let outline = Outline { nodes, ..Outline::default() };
        let mut writer = Writer::new(File::create(&file).unwrap(), &outline, None).unwrap();
        let update = StateUpdate::Node { node, state: NodeState::Running };
        writer.write_update(Duration::ZERO, &update).unwrap();
        writer.finish().unwrap();
        let error = count_updates(file.path()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_replay_escapes_a_servers_message() {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("s.yaml"), "faults: [{kind: abort, from: 1s}]").unwrap();
    let xml = r#"<NavigateToWaypoint goal="3;1;0"/>"#;
    simulate_tree(directory.path(), xml, "a", &["--scenario", "s.yaml"]);
    copy_with_changes(directory.path(), |entry| {
        if let Entry::Step(step) = entry
            && let Some(Event::GoalResult { result, .. }) = &mut step.event
            && result.status == GoalStatus::Aborted
        {
            result.error_msg = "stuck\x1b[2J\r\nFORGED line".into();
        }
    });
    let (exit_code, output) = run_navtree(directory.path(), &["replay", "b"]);
    assert!(exit_code == 0 && output.contains("stuck\\u{1b}[2J\\r\n    | FORGED"), "{output}");
    assert!(!output.contains(['\x1b', '\r']) && !output.contains("\nFORGED"), "{output}");
}

#[test]
fn a_file_that_another_tool_has_rewritten_opens() {
    let source = get_repository_path("test/fixtures/version_2_mission.mcap");
    let (bytes, copy) = (fs::read(&source).unwrap(), tempfile::NamedTempFile::new().unwrap());
    for uses_chunks in [true, false] {
        let options = mcap::WriteOptions::new().use_chunks(uses_chunks).compression(None);
        let mut writer = options.create(File::create(&copy).unwrap()).unwrap();
        let metadata = [("version".into(), "2".into())].into();
        writer
            .write_metadata(&mcap::records::Metadata { name: "navtree".into(), metadata })
            .unwrap();
        for message in mcap::MessageStream::new(&bytes).unwrap() {
            writer.write(&message.unwrap()).unwrap();
        }
        writer.finish().unwrap();
        let [expected, actual] =
            [&source, copy.path()].map(|file| read_entries(file, TopicFilter::Updates).len());
        assert_eq!(actual, expected);
    }
}
