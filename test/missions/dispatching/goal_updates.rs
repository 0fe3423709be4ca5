//! A running mission keeps a new goal only if its tree acts on it.

use navtree::dispatch::NavigationTarget;
use navtree::literal::{Places, Target};
use navtree::protocol::GoalStatus::{Aborted, Canceled, Succeeded};

use super::dispatcher_harness::DispatcherHarness;
use super::{cancel_mission, create_replanning_tree, set_paused};

const PLAN: &str = r#"<ComputePathToPose goal="{goal}" path="{path}"/>"#;
const FOLLOW: &str = r#"<FollowPath path="{path}"/>"#;
const PLAN_ONCE: &str = r#"<RecoveryNode number_of_retries="3">
    <Sequence><ComputePathToPose goal="{goal}" path="{path}"/><FollowPath path="{path}"/></Sequence>
    <ReactiveFallback><GoalUpdated/><Wait wait_duration="2"/></ReactiveFallback>
  </RecoveryNode>"#;

fn create_pipeline(throttle: &str, planner: &str, driver: &str) -> String {
    let tag = throttle.split(' ').next().unwrap();
    format!("<PipelineSequence><{throttle}>{planner}</{tag}>{driver}</PipelineSequence>")
}

#[test]
fn a_replaced_goal_is_never_driven_to() {
    let rate = r#"RateController hz="2""#;
    let trees = [
        PLAN_ONCE.into(),
        create_replanning_tree(0.1),
        // The first plans to a different pose, and the second does not follow its plans.
        create_pipeline(rate, r#"<ComputePathToPose goal="4;0" path="{path}"/>"#, FOLLOW),
        create_pipeline(rate, PLAN, r#"<NavigateToPose goal="{goal}"/>"#),
    ];
    for (index, tree) in trees.iter().enumerate() {
        let mut harness = DispatcherHarness::new("");
        let first = harness.submit_goal(tree, "4;0");
        let second = harness.advance_to(1500).submit_goal(tree, "0;-2");
        harness.run_until(|harness| {
            harness.driver.mission_count == 2 || harness.robot().pose().x > 3.5
        });
        assert_eq!(
            (harness.wait_for_status(first), harness.driver.mission_count),
            (Aborted, 2),
            "{tree}"
        );
        assert!(harness.robot().pose().x < 1.3, "{tree}");
        assert_eq!(harness.wait_for_status(second), Succeeded);
        if index != 2 {
            harness.assert_position(0.0, -2.0);
        }
    }
}

#[test]
fn nav2s_replanning_patterns_take_a_new_goal_with_no_stop() {
    let only_if_invalid = format!(
        r#"<Fallback><ReactiveSequence><Inverter><GlobalUpdatedGoal/></Inverter>
           <IsPathValid path="{{path}}"/></ReactiveSequence>{PLAN}</Fallback>"#
    );
    let updater = r#"<GoalUpdater input_goal="{goal}" output_goal="{updated}">
        <ComputePathToPose goal="{updated}" path="{path}"/></GoalUpdater>"#;
    let through_poses = r#"<ReactiveSequence>
        <RemovePassedGoals input_goals="{goals}" output_goals="{goals}" radius="0.7"/>
        <ComputePathThroughPoses goals="{goals}" path="{path}"/></ReactiveSequence>"#;
    let trees = [
        (r#"RateController hz="1""#, PLAN),
        (r#"RateController hz="1""#, &only_if_invalid),
        (r#"RateController hz="1""#, updater),
        (r#"RateController hz="0.333""#, through_poses),
        (r#"DistanceController distance="1""#, PLAN),
        ("SpeedController", PLAN),
        ("GoalUpdatedController", PLAN),
    ];
    let slow_planner = "{kind: delay, server: planner, by: 400ms}";
    for (throttle, planner) in trees {
        for (faults, update_millis) in [("", 1100), (slow_planner, 2000), (slow_planner, 2700)] {
            let (tree, mut harness) =
                (create_pipeline(throttle, planner, FOLLOW), DispatcherHarness::new(faults));
            harness.submit_goal(&tree, "4;0");
            let second = harness.advance_to(update_millis).submit_goal(&tree, "2;-2");
            assert_eq!(
                (harness.wait_for_status(second), harness.driver.mission_count),
                (Succeeded, 1),
                "{tree}"
            );
            harness.assert_position(2.0, -2.0);
        }
    }
}

#[test]
fn a_stream_of_goals_that_outpaces_the_planner_causes_no_stop() {
    let mut harness = DispatcherHarness::new("{kind: delay, server: planner, by: 100ms}");
    for step in 0..70 {
        harness
            .advance_to(step * 100)
            .submit_goal(&create_replanning_tree(1.0), &format!("4;-0.{step:02}"));
    }
    assert_eq!((harness.driver.mission_count, harness.driver.cancel_times.len()), (1, 0));
}

#[test]
fn the_same_goal_again_causes_no_stop() {
    let mut harness = DispatcherHarness::new("");
    harness.submit_goal(PLAN_ONCE, "3;0");
    let second = harness.advance_to(1500).submit_goal(PLAN_ONCE, "3;0");
    assert_eq!((harness.wait_for_status(second), harness.driver.mission_count), (Succeeded, 1));
}

#[test]
fn a_resume_does_not_drive_to_a_goal_that_was_replaced_around_the_pause() {
    for is_paused_first in [true, false] {
        let mut harness = DispatcherHarness::new("");
        harness.submit_goal(PLAN_ONCE, "4;0");
        set_paused(harness.advance_to(1500), is_paused_first);
        let second = harness.submit_goal(PLAN_ONCE, "0;-2");
        set_paused(&mut harness, true);
        assert_eq!(harness.advance_to(5000).driver.mission_count, 2);
        set_paused(&mut harness, false);
        assert_eq!(harness.wait_for_status(second), Succeeded);
        harness.assert_position(0.0, -2.0);
    }
}

#[test]
fn a_cancel_during_the_restart_completes_at_a_standstill() {
    let mut harness = DispatcherHarness::new("{kind: roll_on, by: 1s}");
    harness.submit_goal(PLAN_ONCE, "4;0");
    let second = harness.advance_to(1500).submit_goal(PLAN_ONCE, "0;-2");
    cancel_mission(harness.run_until(|harness| !harness.driver.cancel_times.is_empty()), second);
    let response = harness.wait_for_response(second);
    assert_eq!((response.result.status, response.is_robot_stationary), (Canceled, true));
    assert_eq!(harness.driver.mission_count, 1);
}

#[test]
fn a_missed_update_near_the_old_goal_runs_again() {
    let mut harness = DispatcherHarness::new("");
    harness.submit_goal(PLAN_ONCE, "2;0");
    harness.run_until(|harness| harness.robot().pose().x > 1.85);
    let second = harness.submit_goal(PLAN_ONCE, "2;-0.8");
    assert_eq!(harness.wait_for_status(second), Succeeded);
    harness.assert_position(2.0, -0.8);
}

#[test]
fn a_served_round_trip_is_driven_completely() {
    let poses = Target::parse_list("3;0|3;-3|0;0", &Places::default()).unwrap();
    let mut harness = DispatcherHarness::new("");
    let goal = harness.submit_target(
        include_str!("../../../trees/navigator.xml"),
        NavigationTarget::Poses(poses),
    );
    harness.run_until(|harness| harness.robot().pose().y < -2.0);
    assert_eq!(harness.wait_for_status(goal), Succeeded);
    harness.assert_position(0.0, 0.0);
}

#[test]
fn a_new_goal_restarts_the_feedbacks_time_and_recovery_count() {
    let recovery = r#"<Wait wait_duration="0.5"/>"#;
    let drive = create_pipeline(r#"RateController hz="2""#, PLAN, FOLLOW);
    let tree = format!("<Sequence>{recovery}{drive}</Sequence>");
    let mut harness = DispatcherHarness::new("");
    harness.submit_goal(&tree, "4;0");
    let before = harness.advance_to(2000).compute_feedback();
    harness.submit_goal(&tree, "4;1");
    let after = harness.advance_to(3000).compute_feedback();
    assert_eq!(harness.driver.mission_count, 1);
    assert_eq!((before.number_of_recoveries, after.number_of_recoveries), (1, 0));
    assert!(before.navigation_time.as_millis() > 1900);
    assert_eq!(after.navigation_time.as_millis(), 1000);
}
