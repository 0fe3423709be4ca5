//! The fallback and the action-beside-a-timer patterns as XML fragments, with each of their
//! outcomes.

use navtree::failure::Reason;
use navtree::geometry::Pose;
use navtree::protocol::GoalStatus;
use navtree::sim::Scenario;

use crate::harness::{TestCase, ms, parse_scenario};
use crate::{FOLLOW, NAVIGATE, WAIT, assert_millis};

const FALLBACK: &str = r#"<Fallback>
    <Timeout msec="10000">
        <NavigateDirect goal="{target}"/>
    </Timeout>
    <Timeout msec="20000">
        <NavigateDetour goal="{target}"/>
    </Timeout>
    <WaitAndRetry duration="5000"/>
</Fallback>
"#;

const BESIDE_A_TIMER: &str = r#"<Parallel success_count="1" failure_count="1">
    <NavigateToWaypoint goal="{target_waypoint}" />
    <Timeout msec="30000">
        <AlwaysRunning />
    </Timeout>
</Parallel>
"#;

const TARGET: Pose = Pose { x: 3.0, y: 1.0, yaw: 0.0 };

fn create_fallback_case() -> TestCase {
    TestCase::new(FALLBACK).with_input("target", "3.0;1.0;0.0")
}

fn create_timer_case() -> TestCase {
    TestCase::new(BESIDE_A_TIMER).with_input("target_waypoint", "3.0;1.0;0.0")
}

fn create_slow_robot_scenario() -> Scenario {
    parse_scenario("robot: {speed: 0.08}")
}

#[test]
fn a_free_line_needs_no_alternative() {
    let run = create_fallback_case().run().assert_success();
    run.assert_sent([FOLLOW]);
    assert!(run.pose.distance(TARGET) < 0.15);
}

#[test]
fn a_blocked_line_starts_the_detour_immediately() {
    let run =
        create_fallback_case().with_obstacles("{at: 1.5;0.5, radius: 0.3}").run().assert_success();
    let [detour] = run.assert_sent([NAVIGATE]);
    assert_eq!(detour.sent_at, ms(2));
    assert!(run.pose.distance(TARGET) < 0.15);
}

#[test]
fn a_slow_line_is_cancelled_at_its_timeout_and_the_detour_follows_its_end() {
    let run = create_fallback_case().with_scenario(&Scenario::built_in()).run().assert_success();
    let [direct, detour] = run.assert_sent([FOLLOW, NAVIGATE]);
    assert_eq!((direct.cancel_time(), direct.status), (ms(10_000), GoalStatus::Canceled));
    assert_eq!(detour.sent_at, direct.ended_at + ms(1));
}

#[test]
fn after_two_timeouts_the_robot_waits_and_drives_to_the_same_target() {
    let run =
        create_fallback_case().with_scenario(&create_slow_robot_scenario()).run().assert_success();
    let [direct, detour, wait, last] = run.assert_sent([FOLLOW, NAVIGATE, WAIT, NAVIGATE]);
    assert_eq!((direct.cancel_time(), detour.cancel_time()), (ms(10_000), ms(30_000)));
    assert_millis(last.sent_at - wait.sent_at, 5000..=5250);
    assert_eq!(last.target(), Some(TARGET));
    assert!(run.pose.distance(TARGET) < 0.15);
}

#[test]
fn the_line_is_not_tried_again_when_it_clears_during_the_detour() {
    let run = create_fallback_case()
        .with_obstacles("{at: 1.5;0.5, radius: 0.3, for: 500ms}")
        .run()
        .assert_success();
    run.assert_sent([NAVIGATE]);
    assert_eq!(run.service_calls().len(), 1);
}

#[test]
fn when_all_three_fail_the_last_reason_is_the_missions() {
    let run = create_fallback_case()
        .with_obstacles("{at: 3;1, radius: 1}")
        .run()
        .assert_failure(Reason::Aborted);
    run.assert_sent([NAVIGATE, WAIT, NAVIGATE]);
    assert_eq!(run.failure().code, 208);
    assert!(run.summary().format_result().ends_with("[Fallback/WaitAndRetry at tree.xml:8]"));
}

#[test]
fn an_arrival_halts_the_timer() {
    let run = create_timer_case().run().assert_success();
    let [drive] = run.assert_sent([NAVIGATE]);
    assert!(drive.cancels.is_empty());
    assert_millis(run.exit_time() - drive.ended_at, 200..=600);
}

#[test]
fn the_timer_cancels_a_drive_that_takes_too_long() {
    let run = create_timer_case()
        .with_scenario(&create_slow_robot_scenario())
        .run()
        .assert_failure(Reason::TimedOut);
    let [drive] = run.assert_sent([NAVIGATE]);
    assert_eq!((drive.cancel_time(), drive.status), (ms(30_000), GoalStatus::Canceled));
    assert_eq!(run.running_goal_count(), 0);
}

#[test]
fn a_failed_drive_does_not_wait_for_the_timer() {
    let run = create_timer_case()
        .with_faults("{kind: abort, from: 2s}")
        .run()
        .assert_failure(Reason::Aborted);
    assert_millis(run.summary().duration, 2000..=2010);
}
