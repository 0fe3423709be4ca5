//! The first tick waits only for the endpoints that the tree uses.

use navtree::failure::Reason;

use crate::harness::{ClockChange, ExecutorFault, TestCase, ms};
use crate::{DETOUR, DIRECT, NAVIGATE, with_timeout};

#[test]
fn a_late_endpoint_is_logged_and_does_not_consume_the_timeout() {
    let late = |fault| {
        TestCase::new(&with_timeout(1000, DETOUR)).with_faults(&format!("{{{fault}, for: 5s}}"))
    };
    let no_tf =
        TestCase::new(&with_timeout(1000, DETOUR)).with_faults("{kind: silent_tf, for: 4950ms}");
    let no_clock = TestCase::new(&with_timeout(1000, DETOUR));
    for (test_case, missing) in [
        (late("kind: down, server: navigator"), "the action navigate_to_pose"),
        // The stamp of the base's transform must advance once.
        (no_tf, "TF from map to base_link"),
        (
            no_clock.with_clock(&[(0, ClockChange::Silence), (5000, ClockChange::Rate(1.0))]),
            "/clock",
        ),
    ] {
        let run = test_case.run().assert_failure(Reason::TimedOut);
        let [goal] = run.assert_sent([NAVIGATE]);
        assert_eq!((goal.sent_at, goal.cancel_time()), (ms(5000), ms(6000)), "{missing}");
        assert_eq!(run.assert_logged(&format!("waiting for {missing}")), ms(1000));
    }
}

#[test]
fn a_missing_server_gives_exit_2_after_thirty_seconds_and_is_reported() {
    let run = TestCase::new(DIRECT)
        .with_faults("{kind: down, server: planner}")
        .run()
        .assert_exit_code(2);
    run.assert_sent([]);
    assert_eq!(run.exit_time(), ms(30_000));
    assert!(run.summary().format_result().contains("the service is_path_valid"));
}

#[test]
fn servers_that_the_tree_does_not_use_are_not_waited_for() {
    let faults = "{kind: down, server: navigator}, {kind: down, server: behaviors}";
    assert_eq!(
        TestCase::new(DIRECT).with_faults(faults).run().assert_success().assert_logged("ready"),
        ms(0)
    );
}

#[test]
fn a_tree_that_does_not_move_the_robot_needs_no_robot() {
    let faults = "{kind: down}, {kind: silent_tf}, {kind: silent_odometry}";
    assert_eq!(
        TestCase::new("<AlwaysSuccess/>").with_faults(faults).run().assert_success().exit_time(),
        ms(0)
    );
}

#[test]
fn a_signal_ends_the_wait_immediately() {
    let test_case = TestCase::new(DIRECT)
        .with_faults("{kind: down}")
        .with_executor_fault(700, ExecutorFault::Signals(ms(1)));
    assert_eq!(test_case.run().assert_exit_code(130).exit_time(), ms(700));
}
