//! A server's SUCCEEDED counts as an arrival only if TF confirms it.

use std::time::Duration;

use navtree::failure::Reason;
use navtree::geometry::Quaternion;
use navtree::protocol::{Action, Event, GoalStatus};
use serde_json::json;

use crate::harness::{TestCase, ms};
use crate::{DETOUR, NAVIGATE, assert_millis, sequence};

/// Creates a drive to an occupied goal. The planner's path ends 0.4 m short of it.
fn create_occupied_goal_case(ports: &str) -> TestCase {
    TestCase::new(&format!(r#"<NavigateDetour goal="2;0" {ports}/>"#))
        .with_obstacles("{at: 2;0, radius: 0.15}")
}

/// Makes TF report a heading that is 90° off the true heading, which is 0.
fn rotate_tf(_: Duration, event: &mut Event) -> bool {
    if let Event::Transform(transform) = event
        && &*transform.child == "base_link"
    {
        transform.rotation = Quaternion::from_yaw(0.0);
    }
    true
}

#[test]
fn a_false_report_of_arrival_fails_after_half_a_second() {
    let run = create_occupied_goal_case(r#"arrival_tolerance="0.2""#)
        .run()
        .assert_failure(Reason::NotArrived);
    assert_eq!(run.summary().duration, run.assert_sent([NAVIGATE])[0].ended_at + ms(501));
}

#[test]
fn a_false_arrival_after_a_cancel_of_the_child_goal_ends_the_mission() {
    let test_case = TestCase::new(&format!("<Fallback>{DETOUR}{DETOUR}</Fallback>"));
    let run =
        test_case.with_faults("{kind: operator_cancel, server: controller, from: 1520ms}").run();
    run.assert_failure(Reason::CancelledElsewhere).assert_sent([NAVIGATE]);
}

#[test]
fn a_true_arrival_succeeds_immediately() {
    let run = TestCase::new(DETOUR).with_tick_rate(2.0).run().assert_success();
    assert_eq!(run.summary().duration, run.assert_sent([NAVIGATE])[0].ended_at + ms(1));
}

#[test]
fn a_newer_transform_within_half_a_second_confirms_the_arrival() {
    let arrival = TestCase::new(DETOUR).run().assert_sent([NAVIGATE])[0].ended_at.as_millis();
    let run_with_tf_delay = |delay_millis: u128| {
        let silence =
            format!("{{kind: silent_tf, from: 1s, for: {}ms}}", arrival + delay_millis - 1000);
        TestCase::new(DETOUR).with_tick_rate(2.0).with_faults(&silence).run()
    };
    assert_millis(
        run_with_tf_delay(300).assert_success().summary().duration,
        arrival + 300..=arrival + 350,
    );
    run_with_tf_delay(600).assert_failure(Reason::NotArrived);
}

#[test]
fn the_tolerance_is_a_metre_a_parameter_or_a_port() {
    let with_strict_tolerance =
        |test_case: TestCase| test_case.with_settings(|settings| settings.arrival_tolerance = 0.2);
    create_occupied_goal_case("").run().assert_success();
    with_strict_tolerance(create_occupied_goal_case("")).run().assert_failure(Reason::NotArrived);
    with_strict_tolerance(create_occupied_goal_case(r#"arrival_tolerance="0.8""#))
        .run()
        .assert_success();
    create_occupied_goal_case(r#"arrival_tolerance="0.2""#)
        .run()
        .assert_failure(Reason::NotArrived);
}

#[test]
fn a_tolerance_on_the_blackboard_must_be_above_zero_too() {
    let test_case =
        create_occupied_goal_case(r#"arrival_tolerance="{near}""#).with_input("near", "-1");
    test_case.run().assert_failure(Reason::BadValue).assert_sent([]);
}

#[test]
fn the_heading_counts_only_if_the_goal_has_one() {
    let run = |ports| TestCase::new(&format!("<NavigateDirect {ports}/>")).filter(rotate_tf).run();
    run(r#"goal="1;0;0""#).assert_failure(Reason::NotArrived);
    run(r#"goal="1;0;0" arrival_yaw_tolerance="2""#).assert_success();
    run(r#"goal="1;0;0" arrival_yaw_tolerance="115deg""#).assert_success();
    run(r#"goal="1;0;0" arrival_yaw_tolerance="5deg""#).assert_failure(Reason::NotArrived);
    run(r#"goal="1;0""#).assert_success();
}

#[test]
fn headings_wrap_around() {
    TestCase::new(r#"<NavigateDetour goal="-1;0;540deg"/>"#).run().assert_success();
}

const ROUND_TRIP: &str = r#"<NavigateThroughPoses goals="3;0|3;-3|0;0"/>"#;
const PLANNED_ROUND_TRIP: &str = r#"<Sequence>
    <ComputePathThroughPoses goals="3;0|3;-3|0;0" path="{path}"/><FollowPath path="{path}"/>
  </Sequence>"#;

/// Rewrites the end of every goal to SUCCEEDED, so the fault `abort` becomes a false report of arrival.
fn report_abort_as_success(_: Duration, event: &mut Event) -> bool {
    let statuses = match event {
        Event::GoalResult { result, .. } => vec![&mut result.status],
        Event::Status { goals, .. } => goals.iter_mut().map(|goal| &mut goal.status).collect(),
        _ => vec![],
    };
    for status in statuses
        .into_iter()
        .filter(|status| matches!(status, GoalStatus::Aborted | GoalStatus::Canceled))
    {
        *status = GoalStatus::Succeeded;
    }
    true
}

fn create_false_arrival(tree: &str, server: &str) -> TestCase {
    let fault = format!("{{kind: abort, server: {server}, from: 200ms}}");
    TestCase::new(tree).with_faults(&fault).filter(report_abort_as_success)
}

/// Adds `waypoint_statuses` to each result, with the first `COUNT` waypoints as skipped.
fn report_skipped<const COUNT: usize>(time: Duration, event: &mut Event) -> bool {
    if let Event::GoalResult { result, .. } = event {
        let create_entry = |index| json!({"waypoint_index": index, "waypoint_status": if index < COUNT { 2 } else { 1 }});
        result.fields = json!({"waypoint_statuses": ([0, 1, 2].map(create_entry))}).into();
    }
    report_abort_as_success(time, event)
}

#[test]
fn a_round_trip_without_motion_is_not_an_arrival() {
    let run =
        create_false_arrival(ROUND_TRIP, "navigator").run().assert_failure(Reason::NotArrived);
    assert!(run.failure().message.ends_with("of the waypoint (3.00, 0.00)"), "{run}");
}

#[test]
fn only_the_waypoints_that_the_navigator_reports_as_skipped_may_be_missed() {
    let create_test_case = || create_false_arrival(ROUND_TRIP, "navigator");
    create_test_case().filter(report_skipped::<2>).run().assert_success();
    let run =
        create_test_case().filter(report_skipped::<1>).run().assert_failure(Reason::NotArrived);
    assert!(run.failure().message.ends_with("of the waypoint (3.00, -3.00)"), "{run}");
}

#[test]
fn waypoints_count_only_in_their_order() {
    // The robot passes 1;0 on its way to 5;0, where the navigator reports success.
    let tree = r#"<NavigateThroughPoses goals="5;0|1;0|5;0"/>"#;
    let test_case = create_false_arrival(tree, "navigator");
    let run = test_case.with_faults("{kind: abort, server: navigator, from: 10s}").run();
    let run = run.assert_failure(Reason::NotArrived);
    assert!(run.failure().message.ends_with("of the waypoint (1.00, 0.00)"), "{run}");
}

#[test]
fn a_driven_route_arrives_at_any_tick_rate_and_across_a_pause() {
    for tree in [ROUND_TRIP, PLANNED_ROUND_TRIP] {
        TestCase::new(tree)
            .with_tick_rate(0.05)
            .run()
            .assert_success()
            .assert_final_position(0.0, 0.0);
        let paused =
            TestCase::new(tree).with_event(9000, Event::Pause).with_event(15_000, Event::Resume);
        paused.run().assert_success().assert_final_position(0.0, 0.0);
    }
}

#[test]
fn follow_path_needs_tf_to_confirm_the_end_and_a_round_trip() {
    let plan = r#"<ComputePathToPose goal="3;0" path="{path}"/>"#;
    let one_way = sequence(plan, r#"<FollowPath path="{path}"/>"#);
    for tree in [&one_way, PLANNED_ROUND_TRIP] {
        let run = create_false_arrival(tree, "controller").run().assert_failure(Reason::NotArrived);
        assert_eq!(run.goals_sent_to(Action::FOLLOW_PATH).len(), 1);
    }
}
