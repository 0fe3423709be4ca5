//! `navtree stats`.

use std::fs;
use std::path::Path;

use navtree::stats::FileStatistics;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{get_repository_path, run_navtree, simulate_tree};

const TREE: &str = r#"<Sequence name="job">
<Timeout name="limit" msec="10s"><Sleep name="work" msec="{duration}"/></Timeout>
</Sequence>"#;

/// Records missions whose work takes 2, 4, 9 and 15 s, of which the last times out.
fn record_missions() -> TempDir {
    let directory = tempdir().unwrap();
    fs::create_dir_all(directory.path().join("week/monday")).unwrap();
    for seconds in [2, 4, 9, 15] {
        let (file, input) = (format!("week/monday/{seconds}.mcap"), format!("duration={seconds}s"));
        simulate_tree(directory.path(), TREE, &file, &["--input", &input]);
    }
    directory
}

fn read_statistics(directory: &Path, arguments: &[&str]) -> Value {
    let (exit_code, output) = run_navtree(directory, &[&["stats", "--json"], arguments].concat());
    assert_eq!(exit_code, 0, "{output}");
    serde_json::from_str(&output).unwrap()
}

#[test]
fn rates_times_reasons_and_timeouts_are_computed() {
    let directory = record_missions();
    let statistics = read_statistics(directory.path(), &["week"]);
    let tree = &statistics["trees"][0];
    let select = |object: &Value, keys: &str| {
        Value::from_iter(keys.split(' ').map(|key| object.pointer(key).expect(key).clone()))
    };
    assert_eq!(
        select(tree, "/name /runs /failures /success_rate"),
        json!(["tree.xml", 4, 1, 0.75])
    );
    let expected = json!({"min": 2.0, "median": 4.0, "p95": 9.0, "p99": 9.0, "max": 9.0});
    assert_eq!(tree["success_seconds"], expected);
    assert_eq!(tree["lost_time"], json!([{"reason": "timed_out", "count": 1, "seconds": 10.0}]));
    let [job, limit, work] = [0, 1, 2].map(|index| &tree["nodes"][index]);
    assert_eq!(
        select(job, "/lost_time/0/reason /last_failure_file"),
        json!(["child_failed", null])
    );
    let keys = "/path /place /halts /success_rate /success_seconds/max /timeout";
    assert_eq!(select(work, keys), json!(["job/limit/work", "tree.xml:2", 1, 1.0, 9.0, null]));
    let keys = "/seconds/max /expired /used_fraction/median /used_fraction/max";
    assert_eq!(select(&limit["timeout"], keys), json!([10.0, 1, 0.4, 0.9]));
    assert_eq!(statistics["failures"].as_array().unwrap().len(), 1);
    assert_eq!(
        select(&statistics["failures"][0], "/reason /node /file"),
        json!(["timed_out", "limit (tree.xml:2)", "week/monday/15.mcap"])
    );
    let (_, text) = run_navtree(directory.path(), &["stats", "week"]);
    let lines: Vec<_> =
        text.lines().map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for expected in [
        "tree.xml: 3 succeeded, 1 failed",
        "limit (tree.xml:2) 4 0 75.0% 4.0 s 9.0 s 9.0 s 1x timed_out (10.0 s)",
        "job/limit (tree.xml:2) 10.0 s 1 of 4 40.0% 90.0% 90.0%",
        "week/monday/15.mcap",
    ] {
        assert!(lines.contains(&expected.into()), "{expected:?} is not in\n{text}");
    }
}

#[test]
fn the_stored_summary_equals_that_of_a_scan() {
    let (directory, tree) = (tempdir().unwrap(), get_repository_path("trees/navigator.xml"));
    run_navtree(directory.path(), &["sim", tree.to_str().unwrap(), "--record", "a"]);
    for file in
        [directory.path().join("a"), get_repository_path("test/fixtures/version_2_mission.mcap")]
    {
        let reader = navtree::record::Reader::open(&file, navtree::record::TopicFilter::Updates);
        let (_, stored) = reader.unwrap().read_stored_summary().unwrap();
        assert!(stored.nodes.len() > 3);
        assert_eq!(stored, FileStatistics::scan(&file).unwrap().summary);
    }
}

#[test]
fn copies_and_foreign_files_do_not_count_and_a_truncated_one_is_unfinished() {
    let directory = record_missions();
    let week = directory.path().join("week");
    fs::copy(week.join("monday/2.mcap"), week.join("copy.mcap")).unwrap();
    fs::write(week.join("rosbag.mcap"), "not ours").unwrap();
    fs::write(week.join("empty.mcap"), "").unwrap();
    simulate_tree(directory.path(), TREE, "long", &["--input", "duration=1h"]);
    let bytes = fs::read(directory.path().join("long")).unwrap();
    fs::write(week.join("cut.mcap"), &bytes[..bytes.len() * 6 / 10]).unwrap();
    let tree = &read_statistics(directory.path(), &["week", "week/monday"])["trees"][0];
    assert_eq!(
        [&tree["runs"], &tree["unfinished"], &tree["success_rate"]],
        [&json!(5), &json!(1), &json!(0.75)]
    );
    let (exit_code, output) =
        run_navtree(directory.path(), &["stats", "week/rosbag.mcap", "week/monday"]);
    assert!(exit_code == 2 && output.contains("rosbag.mcap: it is not a navtree"), "{output}");
    assert!(output.contains("3 succeeded, 1 failed"), "{output}");
}

#[test]
fn since_takes_an_age_or_a_date() {
    let directory = record_missions();
    let count_files =
        |since| read_statistics(directory.path(), &["week", "--since", since])["files"].clone();
    assert_eq!(
        ["7d", "1h 30min", "2020-01-31", "2020-01-31 22:00"].map(count_files),
        [4; 4].map(Value::from)
    );
    for (since, expected) in
        [("2999-01-01", "found no recording that ends after"), ("7", "such as 7d")]
    {
        let (exit_code, output) =
            run_navtree(directory.path(), &["stats", "week", "--since", since]);
        assert!(exit_code == 2 && output.contains(expected), "{output}");
    }
}

#[test]
fn two_trees_of_one_file_name_stay_apart() {
    let directory = tempdir().unwrap();
    for name in ["dock", "patrol"] {
        fs::create_dir(directory.path().join(name)).unwrap();
        let (tree, recording) = (format!("{name}/tree.xml"), format!("{name}/a.mcap"));
        fs::write(directory.path().join(&tree), "<AlwaysSuccess/>").unwrap();
        run_navtree(directory.path(), &["sim", &tree, "--record", &recording]);
    }
    let trees = &read_statistics(directory.path(), &["."])["trees"];
    assert_eq!([&trees[0]["name"], &trees[1]["name"]], ["dock/tree.xml", "patrol/tree.xml"]);
}

#[test]
fn every_stored_version_opens_whole_in_each_command() {
    for (version, result) in
        [(1, "mission succeeded after 21.65 s"), (2, "mission succeeded after")]
    {
        let file = get_repository_path(&format!("test/fixtures/version_{version}_mission.mcap"));
        let (directory, file) = (tempdir().unwrap(), file.to_str().unwrap());
        let tree = &read_statistics(directory.path(), &[file])["trees"][0];
        assert_eq!([&tree["successes"], &tree["nodes"][1]["timeout"]["expired"]], [1, 1]);
        assert_eq!(
            tree["lost_time"],
            json!([{"reason": "timed_out", "count": 1, "seconds": 10.0}])
        );
        // A later release may decide differently. It then exits with 1, after the recorded log.
        let (exit_code, output) = run_navtree(directory.path(), &["replay", file]);
        assert!(
            exit_code < 2 && output.contains("stop confirmed") && output.contains(result),
            "{output}"
        );
        assert_eq!(run_navtree(directory.path(), &["report", file, "-o", "a"]), (0, "a\n".into()));
        assert!(fs::read_to_string(directory.path().join("a")).unwrap().contains(result));
    }
}
