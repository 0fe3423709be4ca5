//! Foreign goals are never cancelled, and a client that takes over the robot is not interrupted.

use navtree::failure::Reason;
use navtree::geometry::{Pose, Twist};
use navtree::protocol::{Event, GoalId, GoalStatus, StatusEntry};
use uuid::Uuid;

use crate::harness::{History, TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, WAIT, fallback, sequence, with_timeout};

const UNLOAD: &str = r#"<NavigateDetour goal="-1;0"/>"#;

#[track_caller]
fn assert_no_foreign_goal_cancelled(run: &History) {
    let mut foreign_goals = run.goals.iter().filter(|goal| goal.owner.is_none()).peekable();
    assert!(
        foreign_goals.peek().is_some() && foreign_goals.all(|goal| goal.cancels.is_empty()),
        "{run}"
    );
}

#[test]
fn a_foreign_cancel_is_not_a_success_and_no_alternative_is_tried() {
    for tree in [sequence(DETOUR, UNLOAD), fallback(DETOUR, UNLOAD)] {
        let test_case = TestCase::new(&tree)
            .with_faults("{kind: operator_cancel, server: navigator, from: 2s}");
        let run = test_case.run().assert_failure(Reason::CancelledElsewhere);
        run.assert_sent([NAVIGATE]);
        assert!(run.summary().format_result().ends_with("/NavigateDetour at tree.xml:1]"));
    }
}

#[test]
fn a_foreign_cancel_counts_even_as_a_timeout_expires() {
    let test_case = TestCase::new(&fallback(&with_timeout(2001, DETOUR), UNLOAD));
    let run = test_case.with_faults("{kind: operator_cancel, server: navigator, from: 2s}").run();
    run.assert_failure(Reason::CancelledElsewhere).assert_sent([NAVIGATE]);
}

#[test]
fn a_cancelled_wait_ends_the_mission_too() {
    let tree = fallback(r#"<WaitAndRetry duration="5s" goal="1;0" attempts="2"/>"#, UNLOAD);
    let test_case = TestCase::new(&tree).with_faults("{kind: operator_cancel, from: 2s}");
    test_case.run().assert_failure(Reason::CancelledElsewhere).assert_sent([WAIT]);
}

#[test]
fn a_foreign_goal_that_preempts_the_owned_one_ends_the_mission_and_keeps_running() {
    for (leaf, action, server) in [
        (DETOUR, NAVIGATE, "navigator"),
        (DIRECT, FOLLOW, "navigator"),
        (DIRECT, FOLLOW, "controller"),
    ] {
        let faults = format!("{{kind: take_over, server: {server}, goal: -2;0, from: 2520ms}}");
        let run = TestCase::new(&fallback(leaf, UNLOAD)).with_faults(&faults).run();
        let run = run.assert_failure(Reason::CancelledElsewhere);
        run.assert_sent([action]);
        assert_no_foreign_goal_cancelled(&run);
        assert!(run.running_goal_count() > 0);
    }
}

#[test]
fn a_stalled_goal_is_cancelled_and_a_foreign_goal_is_not() {
    let faults = "{kind: bystander, for: 60s}, {kind: hang, server: navigator, from: 1s, for: 6s}";
    let tree = sequence(&fallback(r#"<TimeoutTimer msec="100"/>"#, "<AlwaysSuccess/>"), DETOUR);
    let run = TestCase::new(&tree).with_faults(faults).run().assert_failure(Reason::ServerLost);
    assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), run.assert_logged("server_lost"));
    assert_eq!(run.running_goal_count(), 1);
    assert_no_foreign_goal_cancelled(&run);
}

#[test]
fn an_earlier_foreign_goal_does_not_delay_the_mission() {
    let tree = fallback(r#"<TimeoutTimer msec="500"/>"#, DETOUR);
    let run =
        TestCase::new(&tree).with_faults("{kind: take_over, goal: -2;0}").run().assert_success();
    assert_eq!(run.assert_sent([NAVIGATE])[0].sent_at, ms(500));
    assert!(run.pose.distance(Pose { x: 4.0, ..Pose::default() }) < 0.15);
}

#[test]
fn a_stale_status_list_does_not_make_an_earlier_goal_a_child_goal() {
    let entry = StatusEntry {
        id: GoalId(Uuid::from_u128(7)),
        accepted: ms(0),
        status: GoalStatus::Executing,
    };
    let create_status_event = |goals| Event::Status { action: WAIT, goals };
    let tree = fallback(r#"<TimeoutTimer msec="500"/>"#, &with_timeout(1000, DETOUR));
    let test_case = TestCase::new(&tree)
        .with_event(100, create_status_event(vec![entry]))
        .with_event(700, create_status_event(vec![]));
    let run = test_case
        .with_event(800, create_status_event(vec![entry]))
        .run()
        .assert_failure(Reason::TimedOut);
    assert_no_foreign_goal_cancelled(&run);
}

#[test]
fn a_foreign_wait_goal_does_not_suppress_the_alarm_for_a_moving_robot() {
    let test_case = TestCase::new(&with_timeout(1000, DIRECT))
        .with_faults("{kind: bystander, from: 1200ms, for: 9s}");
    let rotating = test_case.filter(|_, event| {
        if let Event::Odometry(odometry) = event {
            odometry.twist = Twist { linear: 0.0, angular: -0.06 };
        }
        true
    });
    rotating.run().assert_exit_code(3);
}

#[test]
fn a_foreign_cancel_that_ties_with_the_trees_success_is_not_a_success() {
    let tree = format!("<Inverter>{}</Inverter>", crate::with_timeout(71, "<Spin/>"));
    let test_case = TestCase::new(&tree).with_faults("{kind: operator_cancel, from: 70ms}");
    test_case.run().assert_failure(Reason::CancelledElsewhere);
}
