//! Flags, JSON keys and stored names. They derive from Rust identifiers, so a rename could change
//! them and still compile.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use clap::CommandFactory;
use navtree::cli::Cli;
use navtree::record::{GoalPhase, NodeState};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{get_repository_path, run_navtree};

/// Returns one line for each object in `json`: its path, and its keys in alphabetical order. The
/// elements of an array share a line.
fn list_keys(json: &Value) -> Vec<String> {
    fn collect<'a>(json: &'a Value, path: &str, keys: &mut BTreeMap<String, BTreeSet<&'a str>>) {
        match json {
            Value::Array(items) => items.iter().for_each(|item| collect(item, path, keys)),
            Value::Object(members) => members.iter().for_each(|(key, value)| {
                keys.entry(path.into()).or_default().insert(key);
                collect(value, &format!("{path}.{key}"), keys);
            }),
            _ => {}
        }
    }
    let mut keys = BTreeMap::new();
    collect(json, "$", &mut keys);
    keys.into_iter()
        .map(|(path, keys)| format!("{path}: {}", Vec::from_iter(keys).join(" ")))
        .collect()
}

/// Runs `navtree` with `--json` next to `tree.xml`, which contains `xml`, and returns the keys.
fn list_output_keys(xml: &str, command_line: &str) -> Vec<String> {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("tree.xml"), xml).unwrap();
    let arguments: Vec<_> = command_line.split(' ').chain(["tree.xml", "--json"]).collect();
    let (_, output) = run_navtree(directory.path(), &arguments);
    // Warnings from stderr follow the JSON.
    let mut documents = serde_json::Deserializer::from_str(&output).into_iter();
    list_keys(&documents.next().unwrap().expect(&output))
}

fn read_fallback_tree() -> String {
    fs::read_to_string(get_repository_path("trees/fallback.xml")).unwrap()
}

#[test]
fn commands_and_flags_keep_their_names() {
    let format_argument = |argument: &clap::Arg| {
        let shorts = argument.get_short().map(|short| format!("-{short}"));
        let longs =
            argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
        let names: Vec<_> =
            shorts.into_iter().chain(longs.map(|long| format!("--{long}"))).collect();
        match argument.is_positional() {
            true => argument.get_value_names().unwrap()[0].to_string(),
            false => names.join("/"),
        }
    };
    let format_command = |command: &clap::Command| {
        let arguments: Vec<_> = command.get_arguments().map(format_argument).collect();
        format!("{} {}", command.get_name(), arguments.join(" "))
    };
    let tree_flags = "-i/--input --places --nodes --python --tree-id --tree-folder";
    let expected = [
        format!("check FILE --json --deny-warnings {tree_flags}"),
        format!(
            "trace TREE -l/--leaf -n/--ticks --halt-after --period --json -q/--quiet {tree_flags}"
        ),
        "nodes TYPE --groot2/--groot/--palette --nodes --python --markdown".into(),
        format!(
            "sim TREE -s/--scenario -p/--param {tree_flags} --seed --runs --time-limit --svg \
             --report --record --json"
        ),
        "test PATH -k/--filter --seed -x/--fail-fast -v/--verbose --coverage --min-coverage \
         --junit --python"
            .into(),
        "replay FILE -q/--quiet".into(),
        "report FILE -o/--output".into(),
        "stats PATH --since --json --report".into(),
        "python-package DIRECTORY".into(),
        "completions SHELL".into(),
    ];
    assert_eq!(Cli::command().get_subcommands().map(format_command).collect::<Vec<_>>(), expected);
}

#[test]
fn check_keeps_its_json_keys() {
    let xml = r#"<NavigateDirect goal="{target}"/>"#;
    let expected = [
        "$: files ok",
        "$.files: errors file ok problems trees warnings",
        "$.files.problems: code column file help line message severity",
        "$.files.trees: id inputs nodes worst_case",
        "$.files.trees.inputs: key required type",
        "$.files.trees.worst_case: file kind line node",
    ];
    assert_eq!(list_output_keys(xml, "check"), expected);
    let keys = list_output_keys(r#"<Sleep msec="5"/>"#, "check");
    assert!(keys.contains(&"$.files.trees.worst_case: kind seconds".into()), "{keys:?}");
}

#[test]
fn trace_keeps_its_json_keys() {
    let keys = list_output_keys("<Dock/>", "trace --leaf Dock=R --ticks 2 --halt-after 1");
    assert_eq!(keys, ["$: blackboard ticks", "$.ticks: events halt status"]);
}

#[test]
fn a_single_simulation_keeps_its_json_keys() {
    let expected = [
        "$: run timeline",
        "$.run: collisions distance exit_code mission_seconds missions node nodes pose reason seed \
         verdict",
        "$.run.nodes: count failures halts name place seconds successes",
        "$.run.nodes.failures: timed_out",
        "$.run.pose: x y yaw",
        "$.timeline: level seconds source text",
    ];
    assert_eq!(list_output_keys(&read_fallback_tree(), "sim"), expected);
}

#[test]
fn a_batch_of_simulations_keeps_its_json_keys() {
    let expected = [
        "$: failures mission_seconds nodes runs runs_with_collisions simulated_seconds \
         success_rate successes",
        "$.mission_seconds: max median min p95 p99",
        "$.nodes: count failures halts name place runs runs_timed_out success_seconds successes",
        "$.nodes.failures: timed_out",
        "$.nodes.success_seconds: max median min p95 p99",
    ];
    assert_eq!(list_output_keys(&read_fallback_tree(), "sim --runs 2"), expected);
    let keys = list_output_keys("<AlwaysFailure/>", "sim --runs 2");
    assert!(keys.contains(&"$.failures: exit_code node reason seeds".into()), "{keys:?}");
}

#[test]
fn stats_keeps_its_json_keys() {
    let file = get_repository_path("test/fixtures/version_2_mission.mcap");
    let (_, output) =
        run_navtree(&get_repository_path(""), &["stats", file.to_str().unwrap(), "--json"]);
    let keys = list_keys(&serde_json::from_str(&output).unwrap());
    for expected in [
        "$: failures files trees",
        "$.trees: days failures halts lost_time name nodes path runs success_rate success_seconds \
         successes unfinished",
        "$.trees.nodes: depth failures halts last_failure_file lost_time name path place runs \
         success_rate success_seconds successes timeout unfinished",
        "$.trees.nodes.timeout: expired seconds used_fraction",
    ] {
        assert!(keys.contains(&expected.into()), "{expected} is not in {keys:?}");
    }
}

#[test]
fn the_palette_keeps_its_element_names() {
    let (_, palette) = run_navtree(&get_repository_path(""), &["nodes", "--groot2"]);
    for kind in ["Action", "Condition", "Control", "Decorator"] {
        assert!(palette.contains(&format!("<{kind} ID=")), "{kind}");
    }
}

#[test]
fn a_recording_keeps_its_topics_and_keys() {
    let (directory, tree) = (tempdir().unwrap(), get_repository_path("trees/fallback.xml"));
    let arguments = ["sim", tree.to_str().unwrap(), "--input", "target=2;-1;0", "--record", "a"];
    run_navtree(directory.path(), &arguments);
    let bytes = fs::read(directory.path().join("a")).unwrap();
    let mut topics = BTreeMap::<String, Vec<Value>>::new();
    for message in mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap) {
        let messages = topics.entry(message.channel.topic.clone()).or_default();
        messages.extend(serde_json::from_slice(&message.data).ok());
    }
    let expected = [
        ("/blackboard", "$: key kind scope value"),
        ("/clock", "$: kind seconds"),
        ("/countdown", "$: kind node span"),
        ("/end", "$: exit_code kind outcome seconds verdict"),
        ("/goal", "$: action id kind phase"),
        ("/log", "$: kind level text"),
        ("/map", "$: kind origin png resolution"),
        ("/node", "$: kind node state"),
        ("/node_end", "$: kind node seconds state values"),
        ("/outline", "$: began nodes path robot scopes title"),
        ("/pose", "$: kind x y yaw"),
        ("/route", "$: kind points"),
        (
            "/setup",
            "$: files inputs is_submitted later_inputs nodes parameters places release seed servers \
             servers_before_the_load snapshot steady_nanos tree_id",
        ),
        ("/state", "$: kind state"),
    ];
    for (topic, keys) in expected {
        let first = &topics.get(topic).expect(topic)[0];
        assert_eq!(list_keys(first)[0], keys);
        assert!(first.get("kind").is_none_or(|kind| *kind == topic[1..]), "{topic}: {first}");
    }
    assert!(topics.contains_key("/steps"));
    assert_eq!(list_keys(&topics["/outline"][0])[1], "$.nodes: name parent place ports scope type");
    let states: Vec<_> = topics["/state"].iter().map(|update| &update["state"]).collect();
    assert_eq!(states, ["starting", "running", "stopping"]);
}

#[test]
fn node_states_and_goal_phases_keep_their_stored_names() {
    use {GoalPhase::*, NodeState::*};
    assert_eq!(
        json!([Idle, Running, Success, Failure, Halted]),
        json!(["idle", "running", "success", "failure", "halted"])
    );
    assert_eq!(
        json!([Sent, Accepted, Cancelling, Succeeded, Canceled]),
        json!(["sent", "accepted", "cancelling", "succeeded", "canceled"])
    );
    assert_eq!(
        json!([Aborted, Replaced, Rejected, Lost]),
        json!(["aborted", "replaced", "rejected", "lost"])
    );
}

#[test]
fn mission_states_keep_their_stored_names() {
    use navtree::mission::MissionState::*;
    let names = [Starting, Running, Pausing, Paused, Stopping].map(|state| state.name());
    assert_eq!(names, ["starting", "running", "pausing", "paused", "stopping"]);
}
