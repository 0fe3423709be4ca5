//! A client's goal is transformed at its stamp, which may precede its mission.

use navtree::dispatch::NavigationTarget;
use navtree::literal::{Places, Target};
use navtree::protocol::GoalStatus::{Aborted, Succeeded};

use super::dispatcher_harness::DispatcherHarness;
use super::{DRIVE, create_replanning_tree};
use crate::harness::ms;
use crate::transforms::create_transform;

/// Returns a pose `distance` metres along the x axis of `frame`.
fn create_target(frame: &str, distance: f64, stamp_millis: Option<u64>) -> NavigationTarget {
    let target = Target::parse(&format!("0;{frame};{distance};0;0;0;0;0;1"), &Places::default());
    NavigationTarget::Pose(Target { stamp: stamp_millis.map(ms), ..target.unwrap() })
}

/// Drives from x = 0 to 2 between 1 s and 7 s.
fn drive_two_metres(harness: &mut DispatcherHarness) {
    let goal = harness.advance_to(1000).submit_goal(DRIVE, "2;0;0");
    assert_eq!(harness.wait_for_status(goal), Succeeded);
    harness.advance_to(7000);
}

#[test]
fn a_goal_that_starts_a_mission_is_transformed_at_its_stamp() {
    let mut harness = DispatcherHarness::new("");
    drive_two_metres(&mut harness);
    let goal = harness.submit_target(DRIVE, create_target("base_link", 3.0, Some(500)));
    assert!(
        harness.driver.replayed_transform_count <= 20,
        "{}",
        harness.driver.replayed_transform_count
    );
    assert_eq!(harness.wait_for_status(goal), Succeeded);
    harness.assert_position(3.0, 0.0);
}

#[test]
fn a_goal_in_a_tags_frame_uses_the_pose_at_detection() {
    let mut harness = DispatcherHarness::new("");
    harness.advance_to(500);
    for (parent, child, x, stamp) in
        [("base_link", "camera", 0.2, None), ("camera", "tag", 2.8, Some(ms(500)))]
    {
        let event = create_transform(parent, child, x, stamp);
        harness.with_dispatcher(|dispatcher, now, driver| dispatcher.handle(now, event, driver));
    }
    drive_two_metres(&mut harness);
    let goal = harness.submit_target(DRIVE, create_target("tag", 0.0, None));
    assert_eq!(harness.wait_for_status(goal), Succeeded);
    harness.assert_position(3.0, 0.0);
}

#[test]
fn an_update_is_transformed_at_its_stamp() {
    let mut harness = DispatcherHarness::new("");
    harness.submit_goal(&create_replanning_tree(1.0), "4;0");
    let expected_x = harness.advance_to(2000).robot().pose().x + 2.0;
    let target = create_target("base_link", 2.0, Some(2000));
    let goal = harness.advance_to(4000).submit_target(&create_replanning_tree(1.0), target);
    assert_eq!((harness.wait_for_status(goal), harness.driver.mission_count), (Succeeded, 1));
    harness.assert_position(expected_x, 0.0);
}

#[test]
fn a_stamp_slightly_ahead_of_tf_uses_the_latest_transform() {
    let mut harness = DispatcherHarness::new("");
    let goal =
        harness.advance_to(1000).submit_target(DRIVE, create_target("base_link", 1.0, Some(1200)));
    assert_eq!(
        (harness.wait_for_status(goal), harness.driver.sent_goals[0].0),
        (Succeeded, ms(1000))
    );
    harness.assert_position(1.0, 0.0);
}

#[test]
fn a_stamp_that_tf_does_not_cover_fails_with_no_motion() {
    for (stamp_millis, expected) in [(500, "history that begins"), (900_000, "history that ends")] {
        let mut harness = DispatcherHarness::new("");
        drive_two_metres(&mut harness);
        let target = create_target("base_link", 1.0, Some(stamp_millis));
        let goal = harness.advance_to(30_000).submit_target(DRIVE, target);
        let result = harness.wait_for_response(goal).result.clone();
        assert_eq!(
            (result.status, result.error_code, harness.driver.sent_goals.len()),
            (Aborted, 9002, 1)
        );
        assert!(result.error_msg.contains(expected), "{}", result.error_msg);
    }
}

#[test]
fn a_mission_does_not_start_from_a_stale_cached_pose() {
    let mut harness = DispatcherHarness::new("{kind: silent_tf, from: 1s, for: 5s}");
    let goal = harness.advance_to(3000).submit_goal(DRIVE, "1;0");
    assert_eq!(harness.wait_for_status(goal), Succeeded);
    assert!(harness.driver.sent_goals[0].0 >= ms(6000));
}
