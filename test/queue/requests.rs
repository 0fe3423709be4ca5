//! The parsing and checking of requests.

use navtree::dispatch::scheduler::{
    MAX_QUEUE_LENGTH, MAX_REQUEST_BYTES, Submission, SubmissionState,
};
use navtree::settings::Settings;

use crate::harness::{format_order, run_scenario};

#[test]
fn each_json_type_becomes_a_ports_literal() {
    for (json, expected) in [
        ("true", "true"),
        ("2.5", "2.5"),
        (r#""{key}""#, "{key}"),
        ("[1, 2, 0.5]", "1;2;0.5"),
        (r#"["lab", "ward"]"#, "lab;ward"),
        (r#"[[1, 2], "lab", {"x": 3, "y": 4}]"#, "1;2|lab|3;4"),
        (r#"{"pose": {"position": {"x": 1, "y": 2}}}"#, "1;2"),
    ] {
        let submission = Submission::parse(&format!(r#"{{"id": 7, "inputs": {{"key": {json}}}}}"#));
        assert_eq!((&*submission.id, &*submission.inputs["key"]), ("7", expected));
    }
}

#[test]
fn a_malformed_request_is_rejected_with_its_cause_and_its_id() {
    let large = format!(r#"{{"id": "a", "tree": "{}"}}"#, "x".repeat(MAX_REQUEST_BYTES));
    let nested = format!(r#"{{"id": "a", "inputs": {{"k": {}"#, "[".repeat(10_000));
    for (text, expected_id, expected_message) in [
        ("", "", "not a JSON object"),
        ("{}", "", "has no `id`"),
        (r#"{"id": "a\nb"}"#, "", "no control characters"),
        (r#"{"id": "a", "priorty": 1}"#, "a", "did you mean `priority`?"),
        (r#"{"id": "a", "priority": 1.5}"#, "a", "32-bit integer"),
        (r#"{"id": "a", "inputs": []}"#, "a", "expected an object"),
        (r#"{"id": "a", "inputs": {"k": null}}"#, "a", "the input `k`"),
        (r#"{"id": "a", "inputs": {"k": {"x": 1}}}"#, "a", "the input `k`"),
        (&large, "a", "at most 65536"),
        (&nested, "", "recursion limit"),
    ] {
        let Submission { id, error, .. } = Submission::parse(text);
        let message = error.unwrap().message;
        assert!(id == expected_id && message.contains(expected_message), "{id}: {message}");
    }
}

#[test]
fn a_payload_is_a_request_or_only_the_inputs() {
    let parse = |payload| Submission::parse_payload("Tree", payload, "goal".into());
    let expected = Submission { id: "goal".into(), tree: "Tree".into(), ..Submission::default() };
    let inputs = [("pickup".into(), "lab".into())].into();
    assert_eq!(parse(" "), expected);
    assert_eq!(parse(r#"{"pickup": "lab"}"#), Submission { inputs, ..expected.clone() });
    assert_eq!(
        parse(r#"{"id": "a", "priority": 2}"#),
        Submission { id: "a".into(), priority: 2, ..expected }
    );
    assert!(parse(r#"{"tree": "Other"}"#).error.unwrap().message.contains("`target_tree`"));
}

#[test]
fn a_bad_tree_or_input_is_rejected_before_any_motion() {
    for (keys, expected_reason, expected_message) in [
        ("inputs: {tag: 1, first: lab, second: lap}", "bad_input", "did you mean `lab`?"),
        ("inputs: {tag: heavy, first: lab, second: lab}", "bad_input", "the input `tag`"),
        (
            "inputs: {tag: 1, first: lab, secnd: lab}",
            "bad_input",
            "`secnd` looks like a misspelling",
        ),
        (
            "inputs: {tag: 1, first: lab, second: lab, speed: 2}",
            "bad_input",
            "never uses the input `speed`",
        ),
        ("tree: limited, inputs: {limit: 30}", "bad_input", "reads the input `limit` as"),
        ("tree: timd", "bad_tree", "did you mean `timed`?"),
        (
            concat!("tree: ", env!("CARGO_MANIFEST_DIR"), "/trees/retry.xml"),
            "bad_tree",
            "`tree_folders`",
        ),
    ] {
        let history =
            run_scenario(&format!("missions: [{{id: a, {keys}}}]"), Settings::default(), 1);
        let status = history.get_last_status("a");
        assert_eq!(
            (status.state, status.reason.as_deref()),
            (SubmissionState::Rejected, Some(expected_reason)),
            "{status}"
        );
        assert!(status.message.as_ref().unwrap().contains(expected_message), "{status}");
        assert!(!history.is_active(0.0, 400.0));
    }
}

#[test]
fn an_input_that_only_looks_like_a_number_keeps_its_digits() {
    let inputs = r#"{order: "1.10", item: "12E3", code: "007"}"#;
    let scenario = format!("missions: [{{id: a, tree: receipt, inputs: {inputs}}}]");
    let history = run_scenario(&scenario, Settings::default(), 1);
    let outputs = history.get_last_status("a").outputs.as_ref().unwrap();
    assert_eq!([&outputs["receipt"], &outputs["copy"]], ["no 1.10-12E3", "007"]);
}

#[test]
fn a_known_id_is_answered_and_never_runs_twice() {
    let missions = ["at: 0", "at: 0", "at: 3", "at: 60", "at: 70, tree: missing"]
        .map(|keys| format_order(1, keys));
    let history = run_scenario(
        &format!(
            "missions: [{}, {{id: last, at: 80, tree: timed}}]\nkills: [{{at: 50}}]",
            missions.join(", ")
        ),
        Settings::default(),
        1,
    );
    assert_eq!(history.format_steps(), "1.0 1.1 1.2 1.3");
    let answers = history.list_statuses("m1").into_iter().filter(|(time, _)| *time >= 60.0);
    assert_eq!(
        answers.map(|(_, status)| status.state).collect::<Vec<_>>(),
        [SubmissionState::Succeeded; 2]
    );
}

#[test]
fn only_a_reused_id_gets_a_warning() {
    let other_order = "{id: m1, at: 4, inputs: {tag: 2, first: lab, second: lab}}".into();
    let missions = ["at: 0", "at: 3", "at: 100"].map(|keys| format_order(1, keys));
    let scenario = format!("missions: [{}]", [&missions[..], &[other_order]].concat().join(", "));
    let history = run_scenario(&scenario, Settings::default(), 1);
    let list_seconds = |text| history.list_log_times(text).into_iter().map(f64::floor);
    assert!(list_seconds("is that of another request").eq([4.0]), "{}", history.format_log());
    assert!(list_seconds("is that of a mission that has ended").eq([100.0]));
}

#[test]
fn a_full_queue_rejects_the_next_mission() {
    let missions =
        (0..=MAX_QUEUE_LENGTH).map(|index| format!("  - {{id: m{index}, tree: idle}}\n"));
    let scenario = format!(
        "operator: [{{at: 1, service: cancel}}]\nmissions:\n{}",
        String::from_iter(missions)
    );
    let history = run_scenario(&scenario, Settings::default(), 1);
    let [last_accepted, rejected] = [MAX_QUEUE_LENGTH - 1, MAX_QUEUE_LENGTH]
        .map(|index| history.get_last_status(&format!("m{index}")));
    assert_eq!(last_accepted.state, SubmissionState::Canceled);
    assert_eq!(rejected.reason.as_deref(), Some("queue_full"));
}
