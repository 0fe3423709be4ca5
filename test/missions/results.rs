//! A result names the node that caused it.

use navtree::failure::Reason;
use navtree::mission::{MissionResult, NodeStatistics};
use navtree::protocol::Command;

use crate::harness::{History, TestCase};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, fallback, race, retry, sequence, with_timeout};

const DOOR_IS_OPEN: &str = r#"<ScriptCondition name="DoorIsOpen" code="false"/>"#;
const SUCCESS: &str = "<AlwaysSuccess/>";
/// Succeeds in its first run only.
const FIRST_RUN: &str = r#"<ScriptCondition name="IsFirstRun" code="n == 0" _post="n += 1"/>"#;

fn create_timer(name: &str, millis: u64) -> String {
    format!(r#"<TimeoutTimer name="{name}" msec="{millis}ms"/>"#)
}

fn wrap_in(tag: &str, children: &[&str]) -> String {
    let name = tag.split(' ').next().unwrap();
    format!("<{tag}>{}</{name}>", children.concat())
}

/// Runs `tree` with `n` at 0. `n` becomes 1 after 2 s.
fn run_with_delayed_write(tree: &str) -> History {
    let write = sequence(r#"<Sleep msec="2s"/>"#, r#"<Script code="n = 1"/><AlwaysRunning/>"#);
    TestCase::new(&sequence(r#"<Script code="n := 0"/>"#, &race(&write, tree))).run()
}

#[track_caller]
fn assert_cause(tree: &str, expected_node: &str, expected_reason: Option<Reason>) {
    let run = TestCase::new(&sequence(r#"<Script code="n := 0"/>"#, tree)).run();
    let MissionResult::Failed { failure, node: Some(node) } = &run.summary().result else {
        panic!("no failed node:\n{run}")
    };
    assert!(node.ends_with(&format!("/{expected_node} at tree.xml:1")), "{node} in {tree}");
    assert_eq!(failure.as_ref().map(|failure| failure.reason), expected_reason, "{tree}");
}

#[track_caller]
fn assert_escalation_starts_with(tree: &str, expected_prefix: &str) {
    let run = TestCase::new(tree).run();
    let prompt = run.commands().find_map(|(.., command)| match command {
        Command::Publish { message, .. } => message.string("data"),
        _ => None,
    });
    assert!(prompt.unwrap().starts_with(expected_prefix), "{prompt:?}");
}

fn find_row<'a>(run: &'a History, name: &str) -> &'a NodeStatistics {
    run.summary().nodes.iter().find(|row| row.name == name).unwrap()
}

#[test]
fn a_false_only_if_guard_sends_no_goal() {
    let drive = with_timeout(60_000, r#"<NavigateToPose goal="2;-1;0" _onlyIf="door_open"/>"#);
    let create_tree =
        |is_open| sequence(&format!(r#"<Script code="door_open := {is_open}"/>"#), &drive);
    TestCase::new(&create_tree(false))
        .run()
        .assert_success()
        .assert_final_position(0.0, 0.0)
        .assert_sent([]);
    TestCase::new(&create_tree(true))
        .run()
        .assert_success()
        .assert_final_position(2.0, -1.0)
        .assert_sent([NAVIGATE]);
}

#[test]
fn the_result_line_distinguishes_a_skipped_root_from_a_failure() {
    for (attribute, expected_cause) in
        [(r#"_onlyIf="false""#, ": the root was SKIPPED"), (r#"_failureIf="true""#, "")]
    {
        let drive = format!(r#"<NavigateDetour goal="1;0;0" {attribute}/>"#);
        let run = TestCase::new(&with_timeout(20_000, &drive)).run().assert_exit_code(1);
        run.assert_sent([]);
        assert_eq!(
            run.summary().format_result(),
            format!(
                "mission failed after 0 ms{expected_cause} [Timeout/NavigateDetour at tree.xml:1]"
            )
        );
    }
}

#[test]
fn a_recovered_timeout_is_not_the_cause_of_a_later_failure() {
    let recovered = fallback(&with_timeout(1000, DIRECT), DETOUR);
    let run = TestCase::new(&sequence(&recovered, &format!("\n{DOOR_IS_OPEN}")))
        .run()
        .assert_exit_code(1);
    run.assert_sent([FOLLOW, NAVIGATE]);
    let node = Some("Sequence/DoorIsOpen at tree.xml:2".into());
    assert_eq!(run.summary().result, MissionResult::Failed { failure: None, node });
}

#[test]
fn a_failure_that_does_not_propagate_is_not_the_cause() {
    let timer = create_timer("Recovered", 100);
    let cleanup = create_timer("CleanUp", 100);
    let skipped = r#"<AlwaysSuccess _skipIf="true"/>"#;
    for tree in [
        sequence(&wrap_in("ForceSuccess", &[&timer]), DOOR_IS_OPEN),
        sequence(&wrap_in("Inverter", &[&timer]), DOOR_IS_OPEN),
        fallback(&timer, &sequence(DETOUR, DOOR_IS_OPEN)),
        wrap_in("IfThenElse", &[&timer, SUCCESS, DOOR_IS_OPEN]),
        wrap_in("TryCatch", &[DOOR_IS_OPEN, &cleanup]),
        wrap_in("TryCatch", &[DOOR_IS_OPEN, SUCCESS]),
        wrap_in("ParallelAll", &[DOOR_IS_OPEN, &fallback(&timer, SUCCESS)]),
        fallback(DOOR_IS_OPEN, skipped),
        wrap_in("ReactiveFallback", &[DOOR_IS_OPEN, skipped]),
        // The branch that handles the failure is halted.
        race(
            &fallback(&timer, "<AlwaysRunning/>"),
            &sequence(r#"<Sleep msec="1s"/>"#, DOOR_IS_OPEN),
        ),
        race(
            &wrap_in(r#"TryCatch catch_on_halt="true""#, &["<AlwaysRunning/>", SUCCESS]),
            DOOR_IS_OPEN,
        ),
    ] {
        assert_cause(&tree, "DoorIsOpen", None);
    }
    assert_cause(&retry(2, &sequence(FIRST_RUN, &timer)), "IsFirstRun", None);
    assert_cause(&wrap_in("ForceFailure", &[&fallback(&timer, SUCCESS)]), "ForceFailure", None);
}

#[test]
fn a_failure_that_propagates_is_the_cause_despite_later_ones() {
    let (timer, other) = (create_timer("Cause", 100), create_timer("Other", 200));
    let recovered = fallback(&other, SUCCESS);
    for tree in [
        wrap_in("TryCatch", &[&timer, &other]),
        wrap_in("ParallelAll", &[&timer, &recovered]),
        fallback(&timer, &wrap_in("ForceFailure", &[&recovered])),
        fallback(&timer, &sequence(DETOUR, "<AlwaysFailure/>")),
        fallback(&timer, &sequence(DETOUR, r#"<LastFailure is="blocked"/>"#)),
        // The condition only rules out a recovery.
        wrap_in("RecoveryNode", &[&timer, DOOR_IS_OPEN]),
    ] {
        assert_cause(&tree, "Cause", Some(Reason::TimedOut));
    }
}

#[test]
fn last_failure_ignores_recovered_and_concurrent_failures() {
    let timer = create_timer("Timer", 100);
    let condition = r#"<LastFailure is="timed_out"/>"#;
    let delayed = sequence(r#"<Sleep msec="1s"/>"#, condition);
    assert_cause(&sequence(&fallback(&timer, SUCCESS), condition), "LastFailure", None);
    assert_cause(&race(&fallback(&timer, "<AlwaysRunning/>"), &delayed), "LastFailure", None);
}

#[test]
fn last_failure_sees_the_failure_that_is_being_handled() {
    let timer = create_timer("Timer", 100);
    let condition = r#"<LastFailure is="timed_out"/>"#;
    let recovered_block = fallback(r#"<NavigateDirect goal="40;0"/>"#, SUCCESS);
    for tree in [
        fallback(&timer, &sequence(&recovered_block, condition)),
        wrap_in("IfThenElse", &[&timer, "<AlwaysFailure/>", condition]),
        wrap_in(
            "RecoveryNode",
            &[
                &fallback(r#"<ScriptCondition code="n == 1"/>"#, &timer),
                &sequence(condition, r#"<Script code="n = 1"/>"#),
            ],
        ),
        retry(2, &fallback(condition, &timer)),
    ] {
        TestCase::new(&sequence(r#"<Script code="n := 0"/>"#, &tree)).run().assert_success();
    }
}

#[test]
fn an_escalation_names_the_failure_that_led_to_it() {
    let escalate = r#"<Escalate msec="1s"/>"#;
    let recovered = fallback(&create_timer("Recovered", 100), SUCCESS);
    assert_escalation_starts_with(
        &fallback(&sequence(&recovered, DOOR_IS_OPEN), escalate),
        "Fallback/Sequence/DoorIsOpen (tree.xml:1) caused a failure.",
    );
    assert_escalation_starts_with(
        &fallback(&create_timer("Cause", 100), &sequence(&recovered, escalate)),
        "Fallback/Cause (tree.xml:1) failed: timed_out",
    );
    assert_escalation_starts_with(&sequence(&recovered, escalate), "Answer on");
}

#[test]
fn a_halt_names_its_cause() {
    let is_clear = r#"<ScriptCondition name="IsClear" code="n == 0"/>"#;
    let is_pressed = r#"<ScriptCondition name="IsPressed" code="n == 1"/>"#;
    let evade = r#"<Sleep name="Evade" msec="1s"/>"#;
    for (tree, expected_cause) in [
        (
            wrap_in("ReactiveSequence", &[is_clear, DETOUR]),
            "IsClear (tree.xml:1), which returned FAILURE",
        ),
        (
            wrap_in("ReactiveSequence", &[&wrap_in("Inverter", &[is_pressed]), DETOUR]),
            "IsPressed (tree.xml:1), which returned SUCCESS",
        ),
        (
            wrap_in("WhileDoElse", &[is_clear, DETOUR, SUCCESS]),
            "IsClear (tree.xml:1), which returned FAILURE",
        ),
        (
            wrap_in("ReactiveFallback", &[&sequence(is_pressed, evade), DETOUR]),
            "Evade (tree.xml:1), which started after IsPressed (tree.xml:1)",
        ),
        (race(DETOUR, &create_timer("Timer", 2000)), "Timer (tree.xml:1): timed_out"),
        (with_timeout(2000, DETOUR), "Timeout (tree.xml:1): timed_out"),
        (
            sequence(&wrap_in(r#"Sequence name="Drive" _while="n == 0""#, &[DETOUR]), SUCCESS),
            "Drive (tree.xml:1), whose `_while` is false",
        ),
        (
            wrap_in(r#"Switch2 variable="{n}" case_1="0" case_2="1""#, &[DETOUR, SUCCESS, SUCCESS]),
            "Switch2 (tree.xml:1)",
        ),
    ] {
        run_with_delayed_write(&tree)
            .assert_logged(&format!("NavigateDetour halted after 2 s by {expected_cause}"));
    }
}

#[test]
fn a_timeout_names_its_child_and_the_running_leaf() {
    let get_failure_message =
        |child: &str| TestCase::new(&with_timeout(1000, child)).run().failure().message.clone();
    assert_eq!(
        get_failure_message(DETOUR),
        "the limit of 1 s ran out for NavigateDetour (tree.xml:1)"
    );
    assert_eq!(
        get_failure_message(&sequence(SUCCESS, &format!("\n{DETOUR}"))),
        "the limit of 1 s ran out for Sequence (tree.xml:1), in NavigateDetour (tree.xml:2)"
    );
}

#[test]
fn the_summary_counts_rejections_before_a_halt() {
    let tree = with_timeout(3000, &retry(-1, &sequence(r#"<Sleep msec="400ms"/>"#, DETOUR)));
    let run = TestCase::new(&tree)
        .with_faults("{kind: reject, for: 1s}")
        .run()
        .assert_failure(Reason::TimedOut);
    let row = find_row(&run, "NavigateDetour");
    assert_eq!((row.count, row.success_count, row.halt_count()), (3, 0, 1));
    let summary = run.summary().to_string();
    assert!(summary.contains("  2x rejected, 1x halted; last failure: rejected"), "{summary}");
}

#[test]
fn the_summary_counts_timeouts_before_a_success() {
    let run = TestCase::new(&retry(3, &with_timeout(4000, DETOUR))).run().assert_success();
    let summary = run.summary().to_string();
    assert!(summary.contains("  1x succeeded, 2x halted\n"), "{summary}");
    assert_eq!(find_row(&run, "Timeout").failures[&Reason::TimedOut], 2);
}

#[test]
fn a_halt_of_the_whole_tree_names_the_request() {
    use navtree::protocol::Event;
    TestCase::new(DETOUR)
        .with_event(2000, Event::Signal(15))
        .run()
        .assert_logged("halted after 2 s by signal 15");
    let cancel = Event::Cancel("operator".into());
    TestCase::new(DETOUR)
        .with_event(2000, cancel)
        .run()
        .assert_logged("by a cancel request: operator");
}
