//! `navtree sim --record`, `replay` and `report`.

use std::assert_matches;
use std::fs;
use std::path::Path;

use navtree::protocol::{Command, Event};
use navtree::record::{
    Entry, GoalPhase, MissionEnd, NodeState, ReadError, StateUpdate, TopicFilter, replay,
};
use tempfile::{TempDir, tempdir};

use crate::{copy_with_changes, get_repository_path, read_entries, read_updates, run_navtree};

fn record_simulation(tree: &Path) -> TempDir {
    let directory = tempdir().unwrap();
    let (exit_code, output) =
        run_navtree(directory.path(), &["sim", tree.to_str().unwrap(), "--record", "a"]);
    assert!(exit_code < 2, "{output}");
    directory
}

#[test]
fn every_shipped_tree_replays_with_faults_and_runs_as_it_would_unrecorded() {
    let (directory, scenario) =
        (tempdir().unwrap(), get_repository_path("config/scenarios/every_key.yaml"));
    let mut replayed = 0;
    let files =
        fs::read_dir(get_repository_path("trees")).unwrap().map(|file| file.unwrap().path());
    for tree in files.filter(|file| file.extension().unwrap() == "xml") {
        for extra in [&[][..], &["--scenario", scenario.to_str().unwrap(), "--seed", "7"]] {
            let sim = [&["sim", tree.to_str().unwrap(), "--time-limit", "40"], extra].concat();
            let unrecorded = run_navtree(directory.path(), &sim);
            assert_eq!(
                run_navtree(directory.path(), &[&sim[..], &["--record", "a"]].concat()),
                unrecorded
            );
            if unrecorded.0 != 2 {
                let (exit_code, output) = run_navtree(directory.path(), &["replay", "a"]);
                assert!(exit_code == 0 && !output.contains("cut off"), "{tree:?}: {output}");
                replayed += 1;
            }
        }
    }
    assert!(replayed >= 11, "only {replayed} ran");
}

#[test]
fn a_replay_needs_no_other_file() {
    let directory = tempdir().unwrap();
    let files = [
        (
            "main.xml",
            r#"<root BTCPP_format="4" main_tree_to_execute="M">
            <include path="one.xml"/><include path="two.xml"/><include path="three.xml"/>
            <BehaviorTree ID="M"><Sequence><SubTree ID="Two"/><SubTree ID="Three"/></Sequence>
            </BehaviorTree></root>"#,
        ),
        ("one.xml", r#"<root><include path="two.xml"/></root>"#),
        ("two.xml", r#"<root><BehaviorTree ID="Two"><Say/></BehaviorTree></root>"#),
        ("three.xml", r#"<BehaviorTree ID="Three"><NavigateDetour goal="door"/></BehaviorTree>"#),
        ("places.yaml", "places: {door: '1;0;0'}"),
        ("nodes.yaml", "nodes: {Say: {publish: std_msgs/msg/Empty, name: speech}}"),
    ];
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    let sim = "sim main.xml --places places.yaml --nodes nodes.yaml -p tick_rate:=7 --record a";
    let (exit_code, output) = run_navtree(directory.path(), &sim.split(' ').collect::<Vec<_>>());
    assert_eq!(exit_code, 0, "{output}");
    files.iter().for_each(|(name, _)| fs::remove_file(directory.path().join(name)).unwrap());
    let (exit_code, output) = run_navtree(directory.path(), &["replay", "a"]);
    assert!(exit_code == 0 && output.contains("at 7.0 Hz"), "{output}");
    assert!(output.contains("mission succeeded"), "{output}");
    assert!(output.contains("  info   "), "{output}");
}

#[test]
fn a_replay_names_the_first_difference() {
    let directory = record_simulation(&get_repository_path("trees/fallback.xml"));
    let assert_difference = |change: &mut dyn FnMut(&mut Entry), expected: [&str; 2]| {
        copy_with_changes(directory.path(), change);
        let (exit_code, output) = run_navtree(directory.path(), &["replay", "--quiet", "b"]);
        let lines: Vec<_> = output.lines().collect();
        assert!(exit_code == 1 && lines[0].starts_with("b: differs in step"), "{output}");
        assert!(lines[1].contains(expected[0]) && lines[2].contains(expected[1]), "{output}");
    };
    let remove_cancels = &mut |entry: &mut Entry| {
        if let Entry::Step(step) = entry {
            step.commands.retain(|command| !matches!(command, Command::CancelGoal { .. }));
        }
    };
    assert_difference(remove_cancels, ["recorded", "CancelGoal"]);
    let shift_robot = &mut |entry: &mut Entry| {
        if let Entry::Step(navtree::record::Step { event: Some(Event::Transform(edge)), .. }) =
            entry
        {
            edge.translation[0] += 0.001;
        }
    };
    assert_difference(shift_robot, ["IsPathValid", "IsPathValid"]);
    let replace_halts = &mut |entry: &mut Entry| {
        if let Entry::Update(StateUpdate::Node { state: state @ NodeState::Halted, .. }) = entry {
            *state = NodeState::Success;
        }
    };
    assert_difference(replace_halts, ["Success", "Halted"]);
    let replace_end = &mut |entry: &mut Entry| {
        if let Entry::Update(end @ StateUpdate::End { .. }) = entry {
            *end = StateUpdate::End(MissionEnd {
                exit_code: 1,
                verdict: "it failed".into(),
                ..Default::default()
            });
        }
    };
    assert_difference(replace_end, ["it failed", "mission succeeded"]);
}

#[test]
fn a_truncated_file_replays_up_to_the_truncation() {
    let directory = record_simulation(&get_repository_path("trees/fallback.xml"));
    let (bytes, truncated) =
        (fs::read(directory.path().join("a")).unwrap(), directory.path().join("cut"));
    let mut steps = Vec::new();
    for length in (0..=40).map(|step| bytes.len() * step / 40).chain([bytes.len() - 1]) {
        fs::write(&truncated, &bytes[..length]).unwrap();
        match replay(&truncated, &[], |_, _, _| {}) {
            Ok(replayed) => {
                assert_eq!(replayed.difference, None);
                steps.push(replayed.step_count);
            }
            Err(error) => assert!(steps.is_empty() && matches!(error, ReadError::Empty), "{error}"),
        }
    }
    assert!(steps.len() > 20 && steps.is_sorted() && steps[0] < steps[20], "{steps:?}");
}

#[test]
fn a_corrupt_or_foreign_file_is_rejected_with_its_cause() {
    let directory = record_simulation(&get_repository_path("trees/fallback.xml"));
    let mut bytes = fs::read(directory.path().join("a")).unwrap();
    let get_replay_error = |bytes: &[u8]| {
        fs::write(directory.path().join("b"), bytes).unwrap();
        let (exit_code, output) = run_navtree(directory.path(), &["replay", "-q", "b"]);
        assert_eq!(exit_code, 2, "{output}");
        output
    };
    assert_eq!(
        get_replay_error(b"<Fallback></Fallback>"),
        "error: b: it is not a navtree recording\n"
    );
    let middle = bytes.len() / 2;
    bytes[middle..middle + 64].fill(0x55);
    assert!(get_replay_error(&bytes).starts_with("error: b: it is corrupt"));
    let (exit_code, output) = run_navtree(directory.path(), &["report", "b"]);
    assert!(exit_code == 0 && output.contains("the report ends early"), "{output}");
    let version = bytes.windows(7).position(|window| window == b"version").unwrap() + 11;
    bytes[version] = b'9';
    assert!(get_replay_error(&bytes).contains("has version 9"));
    assert_eq!(run_navtree(directory.path(), &["report", "a", "-o", "./a"]).0, 2);
}

#[test]
fn a_recording_has_the_updates_of_an_expired_timeout() {
    let directory = record_simulation(&get_repository_path("trees/fallback.xml"));
    let updates = read_updates(&directory.path().join("a"));
    let phases = updates.iter().filter_map(|update| match update {
        StateUpdate::Goal { phase, .. } => Some(*phase),
        _ => None,
    });
    use GoalPhase::*;
    let expected = [Sent, Accepted, Cancelling, Canceled, Sent, Accepted, Succeeded];
    assert_eq!(phases.collect::<Vec<_>>(), expected);
    let is_timeout =
        |update: &_| matches!(update, StateUpdate::Countdown { node: 1, span: Some([10.0, _]) });
    assert!(
        updates.iter().any(is_timeout) && updates.contains(&StateUpdate::Stop { confirmed: true })
    );
    assert!(updates.contains(&StateUpdate::Node { node: 2, state: NodeState::Halted }));
    assert_matches!(updates.last(), Some(StateUpdate::End(MissionEnd { exit_code: 0, .. })));
}

#[test]
fn an_unchanged_condition_adds_no_update_and_each_retry_does() {
    let tree = tempfile::NamedTempFile::new().unwrap();
    let xml = r#"<ReactiveSequence><AlwaysSuccess/><RetryUntilSuccessful num_attempts="3">
        <TimeoutTimer msec="1000"/></RetryUntilSuccessful></ReactiveSequence>"#;
    fs::write(&tree, xml).unwrap();
    let updates = read_updates(&record_simulation(tree.path()).path().join("a"));
    let list_states = |expected| {
        let states = updates.iter().filter_map(|update| match *update {
            StateUpdate::Node { node, state } if node == expected => Some(state),
            _ => None,
        });
        states.collect::<Vec<_>>()
    };
    assert_eq!(list_states(1), [NodeState::Success]);
    assert_eq!(list_states(3), [NodeState::Running, NodeState::Failure].repeat(3));
}

#[test]
fn a_goal_preempted_by_a_new_path_is_replaced_not_aborted() {
    let updates = read_updates(
        &record_simulation(&get_repository_path("trees/navigator.xml")).path().join("a"),
    );
    let has_phase = |expected| {
        updates
            .iter()
            .any(|update| matches!(*update, StateUpdate::Goal { phase, .. } if phase == expected))
    };
    assert!(has_phase(GoalPhase::Replaced) && !has_phase(GoalPhase::Aborted));
}

/// The observer recognizes a stop's result by the prefix of the supervisor's log message.
#[test]
fn confirmed_and_unconfirmed_stops_are_recorded() {
    let (directory, tree) = (tempdir().unwrap(), get_repository_path("trees/fallback.xml"));
    let record_stops = |scenario: &str| {
        fs::write(directory.path().join("scenario.yaml"), scenario).unwrap();
        let arguments = ["sim", tree.to_str().unwrap(), "-s", "scenario.yaml", "--record", "a"];
        let (exit_code, _) = run_navtree(directory.path(), &arguments);
        let updates = read_updates(&directory.path().join("a")).into_iter();
        let stops = updates.filter(|update| matches!(update, StateUpdate::Stop { .. }));
        (exit_code, stops.map(|stop| serde_json::json!(stop)).next())
    };
    let create_stop = |confirmed| Some(serde_json::json!({"kind": "stop", "confirmed": confirmed}));
    let scenario = "inputs: {target: '6.5;-2.5;0'}\nrobot: {speed: 0.2}";
    assert_eq!(record_stops(scenario).1, create_stop(true));
    let scenario = format!("{scenario}\nfaults: [{{kind: ignore_cancel}}]");
    assert_eq!(record_stops(&scenario), (3, create_stop(false)));
}

#[test]
fn sim_warns_about_each_unused_input_once() {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("scenario.yaml"), "inputs: {shared: a, overridden: b}")
        .unwrap();
    // The warnings are printed whether or not the tree loads.
    for (xml, expected_exit_code) in [("<AlwaysSuccess/>", 0), (r#"<Sleep msec="{delay}"/>"#, 2)] {
        fs::write(directory.path().join("tree.xml"), xml).unwrap();
        let command_line = "sim tree.xml -s scenario.yaml -i overridden=c -i extra=d";
        let (exit_code, output) =
            run_navtree(directory.path(), &command_line.split(' ').collect::<Vec<_>>());
        assert_eq!(exit_code, expected_exit_code, "{output}");
        assert_eq!(output.matches("warning[unused-input]").count(), 3, "{output}");
        assert!(output.contains("`overridden`") && output.contains("`extra`"), "{output}");
    }
}

#[test]
fn a_report_embeds_its_modules_and_allows_only_scripts_with_its_nonce() {
    let directory = record_simulation(&get_repository_path("trees/fallback.xml"));
    let create_report = || {
        assert_eq!(run_navtree(directory.path(), &["report", "a"]).0, 0);
        fs::read_to_string(directory.path().join("a.html")).unwrap()
    };
    let extract_nonce =
        |html: &str| html.split_once("script-src 'nonce-").unwrap().1[..32].to_owned();
    let html = create_report();
    let nonce = extract_nonce(&html);
    assert_ne!(nonce, extract_nonce(&create_report()));
    assert!(html.contains("default-src 'none'"));
    let (_, rest) =
        html.split_once(&format!(r#"<script type="importmap" nonce="{nonce}">"#)).unwrap();
    let import_map: serde_json::Value =
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    for entry in fs::read_dir(get_repository_path("src/view/page")).unwrap() {
        let specifier = format!("navtree/{}", entry.unwrap().file_name().display());
        let url = import_map["imports"][&specifier].as_str();
        let is_embedded = url.is_some_and(|url| url.starts_with("data:text/javascript;"));
        assert_eq!(is_embedded, specifier.ends_with(".js"), "{specifier}");
    }
}

#[test]
fn feedback_is_recorded_by_its_selected_fields_and_replays() {
    let directory = tempdir().unwrap();
    let files = [
        ("t.xml", "<Lift/>"),
        ("n.yaml", "nodes: {Lift: {action: a/Lift, name: lift, feedback: {success: height > 1}}}"),
        ("s.yaml", "servers: {lift: {feedback: [{at: 0.5, message: {height: 2, load: 3}}]}}"),
    ];
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    let sim = ["sim", "t.xml", "--nodes", "n.yaml", "--scenario", "s.yaml", "--record", "a"];
    for arguments in [&sim[..], &["replay", "a"]] {
        let (exit_code, output) = run_navtree(directory.path(), arguments);
        assert!(exit_code == 0 && output.contains("cancelling goal"), "{output}");
    }
    let entries = read_entries(&directory.path().join("a"), TopicFilter::Decisions);
    let feedback = entries.into_iter().find_map(|(_, entry)| match entry {
        Entry::Step(ref step) if let Some(Event::Feedback { fields, .. }) = &step.event => {
            Some(fields.json().to_string())
        }
        _ => None,
    });
    assert_eq!(feedback.as_deref(), Some(r#"{"height":2}"#));
}

#[test]
fn each_run_of_a_queue_is_recorded_and_replays() {
    let directory = tempdir().unwrap();
    let scenario = "missions:
  - {id: first, inputs: {target: '2;-1;0'}}
  - {id: urgent, at: 2, priority: 1, inputs: {target: '0;-1;0'}}
  - {id: outside, inputs: {target: '99;0;0'}}
kills: [{at: 1}]";
    fs::write(directory.path().join("shift.yaml"), scenario).unwrap();
    let tree = get_repository_path("trees/fallback.xml");
    let flags =
        ["--scenario=shift.yaml", "--record=run.mcap", "--report=run.html", "-pauto_resume:=true"];
    let (exit_code, output) =
        run_navtree(directory.path(), &[&["sim", tree.to_str().unwrap()], &flags[..]].concat());
    assert_eq!(exit_code, 1, "{output}");
    let files = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().unwrap() == "mcap").collect();
    assert!(files.len() > 3 && files.contains(&directory.path().join("run.001.mcap")), "{files:?}");
    for file in files {
        assert_eq!(replay(&file, &[], |_, _, _| {}).unwrap().difference, None);
        assert!(file.with_extension("html").exists());
    }
    let (_, statistics) = run_navtree(directory.path(), &["stats", "."]);
    assert!(statistics.contains("fallback.xml: 2 succeeded, 1 failed\n"), "{statistics}");
    assert!(statistics.contains("  outside  fallback.xml  "), "{statistics}");
}
