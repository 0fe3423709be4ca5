//! Finally: its cleanup runs after any result, never delays a halt, and never outlives one.

use navtree::failure::Reason;
use navtree::protocol::{Action, Command, Event};

use crate::harness::{ExecutorFault, History, NEVER, TestCase, ms};
use crate::{DETOUR, NAVIGATE, assert_millis, fallback, with_timeout};

const BACK_UP: &str = r#"<BackUp backup_dist="1" backup_speed="0.2"/>"#;
const FAILING_DRIVE: &str = r#"<Timeout msec="1s"><NavigateDetour goal="4;0"/></Timeout>"#;

/// The `halt_timeout_msec` would block BehaviorTree.CPP's halt until the cleanup has finished.
fn finally(main: &str, cleanup: &str) -> String {
    format!(r#"<Finally halt_timeout_msec="60000">{main}{cleanup}</Finally>"#)
}

/// Returns a case for each way to end `tree` from outside at `millis`, with its exit code.
fn create_interrupted_cases(tree: &str, millis: u64) -> [(TestCase, u8); 3] {
    let take_over = format!("{{kind: take_over, server: navigator, goal: -2;0, from: {millis}ms}}");
    [
        (TestCase::new(tree).with_event(millis, Event::Cancel("by the test".into())), 1),
        (TestCase::new(tree).with_executor_fault(millis, ExecutorFault::Signals(ms(50))), 130),
        (TestCase::new(tree).with_faults(&take_over), 1),
    ]
}

#[track_caller]
fn assert_no_owned_goal_is_live(run: &History) {
    let mut owned_goals = run.goals.iter().filter(|goal| goal.sent_at < NEVER);
    assert!(!owned_goals.any(|goal| goal.is_live_after(run.exit_time())), "{run}");
}

#[test]
fn a_cleanup_motion_runs_after_a_failure_which_stays_the_result() {
    let run =
        TestCase::new(&finally(FAILING_DRIVE, BACK_UP)).run().assert_failure(Reason::TimedOut);
    let [drive, back_up] = run.assert_sent([NAVIGATE, Action::BACKUP]);
    assert!(back_up.sent_at >= drive.ended_at && back_up.cancels.is_empty(), "{run}");
}

#[test]
fn a_failed_cleanup_fails_a_successful_drive() {
    let tree = finally(DETOUR, r#"<TimeoutTimer msec="100"/>"#);
    TestCase::new(&tree).run().assert_failure(Reason::TimedOut).assert_final_position(4.0, 0.0);
}

#[test]
fn a_halt_cancels_the_drive_on_time_and_sends_no_cleanup_motion() {
    let tree = fallback(&with_timeout(1000, &finally(DETOUR, BACK_UP)), "<AlwaysSuccess/>");
    let run = TestCase::new(&tree).run().assert_success();
    assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), ms(1000));
}

#[test]
fn a_cancel_a_signal_or_a_take_over_starts_no_cleanup_motion() {
    for (test_case, exit_code) in create_interrupted_cases(&finally(DETOUR, BACK_UP), 2520) {
        let run = test_case.run().assert_exit_code(exit_code);
        run.assert_sent([NAVIGATE]);
        assert_no_owned_goal_is_live(&run);
    }
}

#[test]
fn a_cancel_a_signal_or_a_take_over_ends_a_running_cleanup_motion() {
    let tree = finally("<AlwaysFailure/>", &crate::sequence(DETOUR, BACK_UP));
    for (test_case, exit_code) in create_interrupted_cases(&tree, 2520) {
        let run = test_case.run().assert_exit_code(exit_code);
        assert_millis(run.assert_sent([NAVIGATE])[0].ended_at, 2520..=2700);
        assert_no_owned_goal_is_live(&run);
    }
}

#[test]
fn an_invalid_value_ends_the_mission_with_no_cleanup_motion() {
    let main = r#"<Sequence><Script code="n := 3"/><ScriptCondition code="n"/></Sequence>"#;
    TestCase::new(&finally(main, BACK_UP)).run().assert_failure(Reason::BadValue).assert_sent([]);
}

#[test]
fn a_halt_sends_the_cleanups_message_and_service_request_once() {
    let declarations = "Say: {publish: std_msgs/msg/String, name: speech}, \
                        Beep: {service: std_srvs/srv/Trigger, name: beep}";
    let tree = finally(DETOUR, "<Sequence><Say/><Beep/></Sequence>");
    for (test_case, exit_code) in create_interrupted_cases(&tree, 2520) {
        let run = test_case.with_declarations(declarations).run().assert_exit_code(exit_code);
        let messages =
            run.commands().filter(|(.., command)| matches!(command, Command::Publish { .. }));
        assert_eq!((messages.count(), run.service_calls().len()), (1, 1), "{run}");
    }
}
