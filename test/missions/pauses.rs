//! A pause stops the robot and the tree's clock, and a resume sends the remainder of each goal.

use navtree::failure::Reason;
use navtree::protocol::{Action, Event, Goal, GoalStatus};

use crate::harness::{TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, WAIT, assert_millis, with_timeout};

fn create_paused_case(tree: &str, start_time: u64, end_time: u64) -> TestCase {
    TestCase::new(tree).with_event(start_time, Event::Pause).with_event(end_time, Event::Resume)
}

#[test]
fn a_pause_longer_than_the_timeout_fires_nothing() {
    let run = create_paused_case(&with_timeout(12_000, DETOUR), 3000, 60_000)
        .run()
        .assert_success()
        .assert_final_position(4.0, 0.0);
    let [first, second] = run.assert_sent([NAVIGATE; 2]);
    assert_eq!(
        (first.cancel_time(), first.status, second.sent_at),
        (ms(3000), GoalStatus::Canceled, ms(60_000))
    );
    assert!(run.assert_logged("stop confirmed") < ms(4000));
}

#[test]
fn a_timeout_resumes_with_its_remaining_duration() {
    let run = create_paused_case(&with_timeout(5000, DETOUR), 3000, 10_000)
        .run()
        .assert_failure(Reason::TimedOut);
    assert_eq!(run.assert_sent([NAVIGATE; 2])[1].cancel_time(), ms(12_000));
}

#[test]
fn a_resume_does_not_revisit_waypoints() {
    let run = create_paused_case(r#"<NavigateDetour via="1;0|2;-2" goal="4;0"/>"#, 4000, 6000)
        .run()
        .assert_success();
    let [_, resumed] = run.assert_sent([Action::NAVIGATE_THROUGH_POSES; 2]);
    let Some(Goal::NavigateThroughPoses { poses, .. }) = &resumed.request else { unreachable!() };
    assert_eq!(poses.poses.iter().map(|pose| pose.x).collect::<Vec<_>>(), [2.0, 4.0]);
}

#[test]
fn a_path_is_resumed_from_the_robot() {
    create_paused_case(DIRECT, 6000, 8000)
        .run()
        .assert_success()
        .assert_final_position(4.0, 0.0)
        .assert_sent([FOLLOW; 2]);
}

#[test]
fn behaviours_resume_with_the_remainder() {
    create_paused_case(r#"<DriveOnHeading dist_to_travel="2" speed="0.4"/>"#, 2000, 4000)
        .run()
        .assert_success()
        .assert_final_position(2.0, 0.0);
    let yaw =
        create_paused_case(r#"<Spin spin_dist="5"/>"#, 2200, 4000).run().assert_success().pose.yaw;
    assert!((yaw.rem_euclid(std::f64::consts::TAU) - 5.0).abs() < 0.15, "{yaw}");
    let run = create_paused_case(r#"<Wait wait_duration="5"/>"#, 2000, 4000).run().assert_success();
    assert_eq!(run.assert_sent([WAIT; 2])[1].request, Some(Goal::Wait(ms(3000))));
}

#[test]
fn a_resume_during_a_slow_cancel_waits_for_the_goals_end() {
    let run = create_paused_case(DETOUR, 1000, 1100)
        .with_faults("{kind: slow_cancel, server: navigator, by: 2s}")
        .run()
        .assert_success();
    let [first, second] = run.assert_sent([NAVIGATE; 2]);
    assert_millis(second.sent_at - first.ended_at, 0..=60);
}

#[test]
fn a_pause_that_cannot_stop_the_robot_ends_the_mission() {
    create_paused_case(DETOUR, 1000, 30_000)
        .with_faults("{kind: refuse_cancel}")
        .run()
        .assert_exit_code(3)
        .assert_sent([NAVIGATE]);
}

#[test]
fn a_quick_resume_keeps_a_child_goal_that_appears_before_its_parent() {
    let late = "{kind: delay, server: navigator, message: status, by: 50ms, from: 1100ms, for: 1s}, \
                {kind: delay, server: navigator, message: goal_reply, by: 50ms, from: 1s}";
    create_paused_case(DETOUR, 1000, 1100)
        .with_faults(late)
        .run()
        .assert_success()
        .assert_final_position(4.0, 0.0);
}

#[test]
fn a_success_that_comes_from_cancelling_the_child_goal_is_driven_again() {
    let test_case = create_paused_case(DETOUR, 1000, 4000)
        .with_faults("{kind: refuse_cancel, server: navigator}");
    test_case.run().assert_success().assert_final_position(4.0, 0.0).assert_sent([NAVIGATE; 2]);
}
