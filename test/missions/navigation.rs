//! NavigateDirect, NavigateDetour and NavigateToWaypoint, and the reasons for which they fail.

use std::assert_matches;

use navtree::failure::Reason;
use navtree::geometry::Pose;
use navtree::protocol::{Action, Goal, GoalStatus, Request};

use crate::harness::{TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, assert_millis, fallback, sequence, with_timeout};

fn get_plugin_ids(test_case: TestCase) -> [String; 3] {
    let run = test_case.run();
    let [Some(Goal::FollowPath { controller_id, goal_checker_id, progress_checker_id, .. })] =
        run.assert_sent([FOLLOW]).map(|goal| &goal.request)
    else {
        unreachable!()
    };
    [controller_id, goal_checker_id, progress_checker_id].map(|id| id.to_string())
}

#[test]
fn a_direct_path_is_dense_runs_from_the_robot_to_the_goal_and_is_checked_first() {
    let run = TestCase::new(r#"<NavigateDirect goal="2;-1;90deg"/>"#).run().assert_success();
    let [goal] = run.assert_sent([FOLLOW]);
    let Some(Goal::FollowPath { path, .. }) = &goal.request else { unreachable!() };
    assert_eq!(&*path.frame, "map");
    assert!(path.poses[0].distance(Pose::default()) < 1e-9);
    assert_eq!(path.poses.last().unwrap().to_string(), "(2.00, -1.00, 90°)");
    assert!(path.poses.array_windows().all(|[a, b]| a.distance(*b) <= 0.05));
    assert!(path.poses.iter().all(|pose| (pose.x + 2.0 * pose.y).abs() < 1e-9));
    assert_eq!(run.service_calls()[0], (ms(0), &Request::IsPathValid(path.clone())));
    assert_eq!(goal.sent_at, ms(2));
}

#[test]
fn a_line_through_a_thin_wall_is_blocked_before_any_motion() {
    let run =
        TestCase::new(r#"<NavigateDirect goal="6;-0.5"/>"#).run().assert_failure(Reason::Blocked);
    run.assert_sent([]);
}

#[test]
fn a_line_that_becomes_blocked_during_the_drive_fails_long_before_the_obstacle() {
    let test_case = TestCase::new(DIRECT).with_obstacles("{at: 3;0, radius: 0.3, from: 2050ms}");
    let run = test_case.run().assert_failure(Reason::Blocked);
    assert_millis(run.assert_sent([FOLLOW])[0].cancel_time(), 2050..=2260);
    assert!(run.pose.x < 1.5);
}

#[test]
fn an_obstacle_behind_the_robot_does_not_block_the_line() {
    TestCase::new(DIRECT)
        .with_obstacles("{at: 0.5;0, radius: 0.2, from: 4s}")
        .run()
        .assert_success();
}

#[test]
fn an_excessively_long_line_fails_without_a_request() {
    let run =
        TestCase::new(r#"<NavigateDirect goal="1e9;0"/>"#).run().assert_failure(Reason::Blocked);
    assert_eq!(run.service_calls(), []);
}

#[test]
fn a_line_to_the_robots_position_only_rotates_it() {
    let run = TestCase::new(r#"<NavigateDirect goal="0;0;2"/>"#).run().assert_success();
    assert!(run.pose.distance(Pose::default()) < 0.01 && (run.pose.yaw - 2.0).abs() < 0.2);
}

#[test]
fn a_line_starts_where_the_last_motion_left_the_robot() {
    let tree = fallback(&with_timeout(1000, DETOUR), r#"<NavigateDirect goal="2;-1"/>"#);
    let test_case =
        TestCase::new(&tree).with_faults("{kind: slow_cancel, server: navigator, by: 3s}");
    let run = test_case.run().assert_success();
    let [_, direct] = run.assert_sent([NAVIGATE, FOLLOW]);
    assert_matches!(&direct.request, Some(Goal::FollowPath { path, .. }) if path.poses[0].x > 1.5);
}

#[test]
fn controller_and_checker_ids_are_ports_with_parameters_as_defaults() {
    let with_parameters = |xml| {
        TestCase::new(xml).with_settings(|settings| {
            settings.controller_id = "a".into();
            settings.goal_checker_id = "b".into();
            settings.progress_checker_id = "c".into();
        })
    };
    let ports = r#"<NavigateDirect goal="1;0" controller_id="x" goal_checker_id="" progress_checker_id="z"/>"#;
    assert_eq!(get_plugin_ids(TestCase::new(DIRECT)), ["", "", ""]);
    assert_eq!(get_plugin_ids(with_parameters(DIRECT)), ["a", "b", "c"]);
    assert_eq!(get_plugin_ids(with_parameters(ports)), ["x", "b", "z"]);
}

#[test]
fn a_detour_and_a_waypoint_avoid_an_obstacle() {
    for tag in ["NavigateDetour", "NavigateToWaypoint"] {
        let test_case = TestCase::new(&format!(r#"<{tag} goal="3;0"/>"#));
        let run = test_case.with_obstacles("{at: 1.5;0, radius: 0.4}").run().assert_success();
        run.assert_sent([NAVIGATE]);
        assert!(run.pose.distance(Pose { x: 3.0, ..Pose::default() }) < 0.15);
    }
}

#[test]
fn via_poses_come_before_the_goal_in_one_request() {
    let run =
        TestCase::new(r#"<NavigateDetour goal="2;0;0" via="0;1 | 1;1"/>"#).run().assert_success();
    let [goal] = run.assert_sent([Action::NAVIGATE_THROUGH_POSES]);
    let Some(Goal::NavigateThroughPoses { poses, .. }) = &goal.request else { unreachable!() };
    let poses: Vec<_> = poses.poses.iter().map(Pose::to_string).collect();
    assert_eq!(poses, ["(0.00, 1.00, 90°)", "(1.00, 1.00, 0°)", "(2.00, 0.00, 0°)"]);
}

#[test]
fn an_empty_via_on_the_blackboard_is_a_plain_navigation() {
    let test_case =
        TestCase::new(r#"<NavigateDetour goal="1;0" via="{via}"/>"#).with_input("via", "");
    test_case.run().assert_success().assert_sent([NAVIGATE]);
}

#[test]
fn a_detour_with_another_behavior_tree_runs_at_its_first_attempt() {
    let other = r#"<NavigateDetour goal="1;1" behavior_tree="/trees/careful.xml"/>"#;
    let run = TestCase::new(&fallback(&with_timeout(1000, DETOUR), other)).run().assert_success();
    assert_matches!(
        &run.assert_sent([NAVIGATE, NAVIGATE])[1].request,
        Some(Goal::NavigateToPose { behavior_tree, .. }) if &**behavior_tree == "/trees/careful.xml"
    );
}

#[test]
fn a_failure_has_its_reason_nav2s_code_and_text_and_the_nodes_path_and_line() {
    let tree = sequence("\n<AlwaysSuccess/>\n", r#"<NavigateDetour name="far" goal="40;0"/>"#);
    let run = TestCase::new(&tree).run().assert_failure(Reason::Aborted);
    let result_line = run.summary().format_result();
    let expected_suffix =
        "aborted (Nav2 code 204): the goal is outside the map [Sequence/far at tree.xml:3]";
    assert!(result_line.ends_with(expected_suffix), "{result_line}");
}

#[test]
fn a_rejected_goal_fails_the_leaf_and_needs_no_stop() {
    let test_case =
        TestCase::new(DETOUR).with_faults("{kind: reject}, {kind: silent_odometry, from: 1ms}");
    assert_eq!(test_case.run().assert_failure(Reason::Rejected).exit_time(), ms(2));
}

#[test]
fn the_controllers_own_failure_keeps_its_code() {
    let run = TestCase::new(r#"<NavigateDirect goal="1;0" controller_id="Nope"/>"#)
        .with_scenario_yaml("plugins: {controllers: [FollowPath]}")
        .run();
    assert_eq!(run.assert_failure(Reason::Aborted).failure().code, 101);
}

#[test]
fn a_late_abort_of_an_earlier_goal_does_not_fail_the_next() {
    let faults = "{kind: abort, server: navigator, from: 1s}, {kind: repeat, by: 2s, for: 1100ms}";
    let run = TestCase::new(&fallback(DETOUR, DETOUR)).with_faults(faults).run().assert_success();
    let statuses = run.assert_sent([NAVIGATE, NAVIGATE]).map(|goal| goal.status);
    assert_eq!(statuses, [GoalStatus::Aborted, GoalStatus::Succeeded]);
}

#[test]
fn an_acceptance_delayed_by_half_a_second_is_tolerated() {
    let test_case =
        TestCase::new(DETOUR).with_faults("{kind: delay, message: goal_reply, by: 500ms}");
    test_case.run().assert_success().assert_sent([NAVIGATE]);
}

#[test]
fn a_drive_survives_the_loss_of_any_one_kind_of_reply() {
    for message in ["goal_reply", "result_request", "result_reply", "status"] {
        let test_case = TestCase::new(DIRECT)
            .with_faults(&format!("{{kind: loss, message: {message}, for: 3s}}"));
        test_case.run().assert_success().assert_sent([FOLLOW]);
    }
    let test_case =
        TestCase::new(DIRECT).with_faults("{kind: loss, message: service_reply, for: 1s}");
    test_case.run().assert_success().assert_sent([FOLLOW]);
}

#[test]
fn no_goal_times_out_at_one_tick_a_second() {
    TestCase::new(&sequence(DIRECT, r#"<NavigateDetour goal="0;0"/>"#))
        .with_tick_rate(1.0)
        .run()
        .assert_success();
}
