//! What a recording says about each run of a node, and about keys.

use std::fs;
use std::time::Duration;

use navtree::record::{
    MissionOutcome, NodeEnd, NodeState, Outline, Reader, StateUpdate, TopicFilter,
};
use navtree::view::Report;
use serde_json::json;
use tempfile::tempdir;

use crate::{get_repository_path, read_updates, run_navtree, simulate_tree};

fn list_ends(updates: &[StateUpdate], node: usize) -> Vec<&NodeEnd> {
    let ends = updates.iter().filter_map(|update| match update {
        StateUpdate::NodeEnd(end) if end.node == node => Some(&**end),
        _ => None,
    });
    ends.collect()
}

fn record_updates(xml: &str) -> Vec<StateUpdate> {
    let directory = tempdir().unwrap();
    simulate_tree(directory.path(), xml, "a", &[]);
    read_updates(&directory.path().join("a"))
}

#[test]
fn a_failure_has_its_reason_and_the_values_before_its_hooks_and_its_recovery() {
    let updates = record_updates(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main"><Sequence>
        <Script code="limit := 'main'; delay := '250ms'"/>
        <Fallback><SubTree ID="Inner" limit="{delay}"/><Script code="delay := 'later'"/></Fallback>
        </Sequence></BehaviorTree><BehaviorTree ID="Inner"><Sequence><Script code="own := 1"/>
        <TimeoutTimer msec="{limit}" _onFailure="own := 2"/></Sequence></BehaviorTree></root>"#,
    );
    let [end] = list_ends(&updates, 6)[..] else { panic!("{updates:?}") };
    assert_eq!((end.state, end.reason.as_deref()), (NodeState::Failure, Some("timed_out")));
    assert_eq!((end.seconds, end.is_origin), (0.25, true));
    assert_eq!(json!(end.timeout), json!({"seconds": 0.25, "used_seconds": 0.25}));
    let expected = json!([{"name": "own", "value": "1"}, {"name": "msec", "value": "250ms"}]);
    assert_eq!((json!(end.values), json!(end.running)), (expected, json!([0, 2, 3, 4])));
    let find_key = |scope, key: &str, value: &str| {
        let expected =
            StateUpdate::Blackboard { scope, key: key.into(), value: Some(value.into()) };
        updates.iter().position(|update| *update == expected).unwrap()
    };
    let end_index = updates.iter().position(|it| *it == StateUpdate::NodeEnd(end.clone().into()));
    assert!(Some(find_key(1, "own", "1")) < end_index);
    assert!(end_index < Some(find_key(1, "own", "2").min(find_key(0, "delay", "later"))));
    assert!(!list_ends(&updates, 3)[0].is_origin);
}

#[test]
fn a_polled_result_is_one_run_and_each_round_of_a_loop_is_another() {
    let updates = record_updates(
        r#"<ReactiveSequence><AlwaysSuccess/><Repeat num_cycles="3">
        <Sequence><AlwaysSuccess/><Sleep msec="1000"/></Sequence></Repeat></ReactiveSequence>"#,
    );
    assert_eq!([1, 4, 5].map(|node| list_ends(&updates, node).len()), [1, 3, 3]);
}

#[test]
fn a_mission_names_the_failed_one_of_two_nodes_with_one_path_and_line() {
    let updates = record_updates(
        r#"<Sequence><ScriptCondition code="1"/><ScriptCondition code="0"/><ScriptCondition code="1"/></Sequence>"#,
    );
    let Some(StateUpdate::End(end)) = updates.last() else { panic!("{updates:?}") };
    assert_eq!((end.outcome, end.node, &end.reason), (MissionOutcome::Failed, Some(2), &None));
}

#[test]
fn values_are_exact_and_a_cut_is_marked() {
    let text = "é".repeat(200);
    let updates = record_updates(&format!(
        r#"<Script code="no := false; tiny := 4e-7; half := 0.5; ten := 10.0; text := '{text}'"/>"#
    ));
    let values = list_ends(&updates, 0)[0].values.iter().map(|port| port.value.clone().unwrap());
    let cut = format!("{}… (400 bytes)", "é".repeat(150));
    assert_eq!(values.collect::<Vec<_>>(), ["0", "4e-7", "0.5", "10", &cut]);
    let one_pose = vec![navtree::literal::Target::from(navtree::geometry::Pose::default())];
    assert_eq!(navtree::engine::Value::object(one_pose).to_string(), "1 pose");
}

#[test]
fn two_files_of_one_name_have_distinct_locations() {
    let directory = tempdir().unwrap();
    for name in ["A", "B"] {
        fs::create_dir(directory.path().join(name)).unwrap();
        let xml = format!(r#"<BehaviorTree ID="{name}"><AlwaysSuccess/></BehaviorTree>"#);
        fs::write(directory.path().join(name).join("part.xml"), xml).unwrap();
    }
    let xml = r#"<root BTCPP_format="4" main_tree_to_execute="M"><include path="A/part.xml"/><include path="B/part.xml"/>
        <BehaviorTree ID="M"><Sequence><SubTree ID="A"/><SubTree ID="B"/></Sequence></BehaviorTree></root>"#;
    simulate_tree(directory.path(), xml, "a", &[]);
    let outline = Reader::open(&directory.path().join("a"), TopicFilter::Updates).unwrap().outline;
    let locations = [0, 2, 4].map(|node| &outline.nodes[node].location);
    assert_eq!(locations, ["tree.xml:2", "A/part.xml:1", "B/part.xml:1"]);
}

#[test]
fn two_outputs_cannot_be_one_file() {
    let (directory, tree) = (tempdir().unwrap(), get_repository_path("trees/fallback.xml"));
    let arguments = ["sim", tree.to_str().unwrap(), "--record", "x", "--report", "./x"];
    let (exit_code, output) = run_navtree(directory.path(), &arguments);
    assert!(exit_code == 2 && output.contains("--report and --record both name x"), "{output}");
    assert!(!directory.path().join("x").exists());
}

#[test]
fn version_1_gets_its_ends_from_its_states_and_its_log() {
    let updates = read_updates(&get_repository_path("test/fixtures/version_1_mission.mcap"));
    let [expired] = list_ends(&updates, 1)[..] else { panic!("{updates:?}") };
    assert_eq!(expired.reason.as_deref(), Some("timed_out"));
    assert_eq!((&*expired.message, expired.seconds.round()), ("the limit of 10 s ran out", 10.0));
    assert_eq!(list_ends(&updates, 2)[0].state, NodeState::Halted);
    let usage = list_ends(&updates, 3)[0].timeout.unwrap();
    assert!(usage.seconds == 20.0 && (usage.used_seconds - 11.651).abs() < 0.002, "{usage:?}");
}

#[test]
fn a_downsampled_report_keeps_the_values_at_a_failure() {
    let mut report = Report::new(&Outline::default());
    for count in 0..60_000 {
        let (elapsed, value) = (Duration::from_secs(count / 100), Some(format!("v{count}")));
        report.add_update(elapsed, &StateUpdate::Blackboard { scope: 0, key: "n".into(), value });
        if count == 12_345 {
            let failure = NodeEnd { is_origin: true, ..NodeEnd::default() };
            report.add_update(elapsed, &StateUpdate::NodeEnd(failure.into()));
        }
    }
    let html = report.into_html();
    let is_kept = |count| html.contains(&format!("\"v{count}\""));
    assert_eq!([12_344, 12_345, 12_346, 12_399].map(is_kept), [false, true, false, true]);
}
