//! Missions on request: each client gets the correct result, and the stop promises hold between
//! missions.

mod dispatcher_harness;
mod goal_updates;
mod pause_controller;
mod stamped_goals;
mod waypoint_statuses;

use navtree::mission::MissionState;
use navtree::protocol::GoalStatus::{Aborted, Canceled, Succeeded};
use navtree::protocol::{Event, GoalId};

use crate::assert_millis;
use crate::harness::ms;
use dispatcher_harness::DispatcherHarness;

const DRIVE: &str = r#"<NavigateDetour goal="{goal}"/>"#;

fn create_replanning_tree(hz: f64) -> String {
    format!(
        r#"<PipelineSequence>
             <RateController hz="{hz}"><ComputePathToPose goal="{{goal}}" path="{{path}}"/></RateController>
             <FollowPath path="{{path}}"/>
           </PipelineSequence>"#
    )
}

fn start_drive(faults: &str) -> (DispatcherHarness, GoalId) {
    let mut harness = DispatcherHarness::new(faults);
    let first = harness.submit_goal(DRIVE, "4;0");
    harness.advance_to(2000);
    (harness, first)
}

fn cancel_mission(harness: &mut DispatcherHarness, id: GoalId) {
    harness.with_dispatcher(|dispatcher, now, driver| {
        dispatcher.cancel(now, Some(id), "enough", driver)
    });
}

fn set_paused(harness: &mut DispatcherHarness, is_paused: bool) {
    harness
        .with_dispatcher(|dispatcher, now, driver| dispatcher.set_paused(now, is_paused, driver));
}

/// Starts a mission whose tree ignores the update to `goal`, and runs until it is stopping on its
/// way to 1;0.
fn start_missed_update(goal: &str) -> (DispatcherHarness, GoalId) {
    let mut harness = DispatcherHarness::new("");
    harness.submit_goal(&create_replanning_tree(0.01), "1;0;0");
    let second = harness.advance_to(1000).submit_goal(&create_replanning_tree(0.01), goal);
    harness.run_until(|harness| harness.dispatcher.state() == Some(MissionState::Stopping));
    (harness, second)
}

#[test]
fn a_replacement_starts_only_after_a_confirmed_stop() {
    let (mut harness, first) = start_drive("{kind: slow_cancel, server: navigator, by: 1s}");
    let second = harness.submit_goal(DRIVE, "0;-1");
    let response = harness.wait_for_response(first);
    assert_eq!((response.result.status, response.is_robot_stationary), (Aborted, true));
    let stop_time = response.at;
    assert_millis(stop_time, 3200..=3700);
    assert_eq!(harness.wait_for_status(second), Succeeded);
    assert_eq!(harness.driver.sent_goals[1].0, stop_time);
    harness.assert_position(0.0, -1.0);
}

#[test]
fn of_two_replacements_only_the_last_runs() {
    let (mut harness, first) = start_drive("");
    let goals = [first, harness.submit_goal(DRIVE, "0;-1"), harness.submit_goal(DRIVE, "-1;0")];
    assert_eq!(goals.map(|id| harness.wait_for_status(id)), [Aborted, Aborted, Succeeded]);
    assert_eq!(harness.driver.mission_count, 2);
    harness.assert_position(-1.0, 0.0);
}

#[test]
fn a_tree_that_replans_accepts_a_new_goal_without_a_cancel() {
    let mut harness = DispatcherHarness::new("");
    let first = harness.submit_goal(&create_replanning_tree(1.0), "4;0");
    let second = harness.advance_to(2500).submit_goal(&create_replanning_tree(1.0), "3;-2");
    assert_eq!(
        (harness.wait_for_response(first).at, harness.wait_for_status(first)),
        (ms(2500), Aborted)
    );
    assert_eq!(harness.wait_for_status(second), Succeeded);
    assert_eq!((harness.driver.mission_count, harness.driver.cancel_times.len()), (1, 0));
    harness.assert_position(3.0, -2.0);
}

#[test]
fn a_tree_that_missed_its_update_runs_again() {
    let (mut harness, second) = start_missed_update("1;-2;0");
    assert_eq!((harness.wait_for_status(second), harness.driver.mission_count), (Succeeded, 2));
    harness.assert_position(1.0, -2.0);
}

#[test]
fn a_missed_update_that_only_turns_runs_again() {
    let (mut harness, second) = start_missed_update("1;0;90deg");
    assert_eq!(harness.wait_for_status(second), Succeeded);
    assert!((harness.robot().pose().yaw.to_degrees() - 90.0).abs() < 10.0);
}

#[test]
fn a_missed_update_is_not_a_success_when_it_is_cancelled_or_replaced() {
    let (mut harness, second) = start_missed_update("1;-2;0");
    cancel_mission(&mut harness, second);
    assert_eq!((harness.wait_for_status(second), harness.driver.mission_count), (Canceled, 1));

    let (mut harness, second) = start_missed_update("1;-2;0");
    let third = harness.submit_goal(DRIVE, "0;0");
    assert_eq!([second, third].map(|id| harness.wait_for_status(id)), [Aborted, Succeeded]);
}

#[test]
fn a_missed_update_does_not_run_again_after_a_signal_or_a_deactivation() {
    for is_signal in [true, false] {
        let (mut harness, second) = start_missed_update("1;-2;0");
        harness.with_dispatcher(|dispatcher, now, driver| match is_signal {
            true => dispatcher.handle(now, Event::Signal(2), driver),
            false => dispatcher.abort(now, "deactivated", driver),
        });
        assert_eq!((harness.wait_for_status(second), harness.driver.mission_count), (Aborted, 1));
        harness.advance_to(20_000).assert_position(0.7, 0.0);
    }
}

#[test]
fn a_cancel_completes_once_the_robot_is_stationary() {
    let (mut harness, first) = start_drive("{kind: roll_on, by: 1s}");
    cancel_mission(&mut harness, first);
    cancel_mission(harness.advance_to(2500), first);
    let response = harness.wait_for_response(first);
    assert_eq!((response.result.status, response.is_robot_stationary), (Canceled, true));
    assert_millis(response.at, 3200..=3700);
}

#[test]
fn a_replacement_that_is_cancelled_never_starts() {
    let (mut harness, first) = start_drive("");
    let second = harness.submit_goal(DRIVE, "0;-1");
    cancel_mission(&mut harness, second);
    assert_eq!([first, second].map(|id| harness.wait_for_status(id)), [Aborted, Canceled]);
    assert_eq!(harness.advance_to(20_000).driver.sent_goals.len(), 1);
}

#[test]
fn a_pause_applies_to_the_mission_that_replaces_the_paused_one() {
    let (mut harness, first) = start_drive("");
    set_paused(&mut harness, true);
    let second = harness.advance_to(3000).submit_goal(DRIVE, "0;-1");
    assert_eq!(harness.advance_to(60_000).wait_for_status(first), Aborted);
    assert_eq!(
        (harness.dispatcher.state(), harness.driver.sent_goals.len()),
        (Some(MissionState::Paused), 1)
    );
    set_paused(&mut harness, false);
    assert_eq!(
        (harness.wait_for_status(second), harness.driver.sent_goals[1].0),
        (Succeeded, ms(60_000))
    );
}

#[test]
fn a_cancel_ends_a_pause() {
    let (mut harness, first) = start_drive("");
    set_paused(&mut harness, true);
    cancel_mission(harness.advance_to(3000), first);
    assert_eq!(harness.wait_for_status(first), Canceled);
    let second = harness.submit_goal(DRIVE, "0;-1");
    assert_eq!(harness.wait_for_status(second), Succeeded);
}

#[test]
fn an_unconfirmed_stop_blocks_missions_until_the_goal_ends_and_the_robot_is_stationary() {
    let (mut harness, first) = start_drive("{kind: refuse_cancel, for: 8s}");
    let second = harness.submit_goal(DRIVE, "0;-1");
    assert_eq!([first, second].map(|id| harness.wait_for_status(id)), [Aborted; 2]);
    let third = harness.advance_to(7500).submit_goal(DRIVE, "0;-1");
    assert!(harness.wait_for_response(third).result.error_msg.starts_with("no new motion: goal "));
    harness.run_until(|harness| harness.dispatcher.blocking_reason().is_none());
    assert_eq!((harness.robot().twist(), harness.driver.sent_goals.len()), (Default::default(), 1));
    let fourth = harness.submit_goal(DRIVE, "0;-1");
    assert_eq!(harness.wait_for_status(fourth), Succeeded);
    assert_millis(harness.driver.sent_goals[1].0, 8200..=9000);
}

#[test]
fn a_block_stays_while_odometry_and_tf_are_silent() {
    let (mut harness, first) = start_drive(
        "{kind: silent_odometry, from: 2s, for: 20s}, {kind: silent_tf, from: 2s, for: 20s}",
    );
    cancel_mission(&mut harness, first);
    assert_eq!(harness.wait_for_status(first), Aborted);
    assert!(harness.advance_to(22_000).dispatcher.blocking_reason().is_some());
    assert_eq!(harness.advance_to(22_400).dispatcher.blocking_reason(), None);
}

#[test]
fn a_block_is_cleared_once_the_servers_have_restarted() {
    for server in ["", "server: navigator,"] {
        let (mut harness, first) =
            start_drive(&format!("{{kind: down, {server} from: 2s, for: 15s}}"));
        assert_eq!(harness.wait_for_status(first), Aborted);
        assert!(harness.advance_to(17_000).dispatcher.blocking_reason().is_some());
        let second = harness.advance_to(19_000).submit_goal(DRIVE, "0;-1");
        assert_eq!(harness.wait_for_status(second), Succeeded);
    }
}

#[test]
fn a_goal_that_is_accepted_after_its_block_is_cleared_is_still_cancelled() {
    let (mut harness, first) =
        start_drive("{kind: delay, message: goal_request, by: 20s, for: 1s}");
    assert_eq!(harness.wait_for_status(first), Aborted);
    assert_eq!(harness.advance_to(19_000).dispatcher.blocking_reason(), None);
    assert_eq!(harness.dispatcher.state(), None);
    harness.advance_to(30_000).assert_position(0.0, 0.0);
    assert_eq!(harness.driver.goal_terminations.last().map(|end| end.1), Some(Canceled));
}

#[test]
fn a_goal_that_is_accepted_many_missions_later_is_still_cancelled() {
    let (mut harness, first) =
        start_drive("{kind: delay, message: goal_request, by: 80s, for: 1s}");
    assert_eq!(harness.wait_for_status(first), Aborted);
    for (at, goal) in [(12_000, "0;-3"), (30_000, "0;0"), (50_000, "0;-1")] {
        let next = harness.advance_to(at).submit_goal(DRIVE, goal);
        assert_eq!(harness.wait_for_status(next), Succeeded);
    }
    harness.advance_to(100_000).assert_position(0.0, -1.0);
    assert_eq!(harness.driver.goal_terminations.last().map(|end| end.1), Some(Canceled));
}

#[test]
fn a_goal_in_the_robots_frame_is_transformed_once() {
    const AHEAD: &str = "0;base_link;2.5;0;0;0;0;0;1";
    let mut harness = DispatcherHarness::new("");
    let first = harness.submit_goal(&create_replanning_tree(1.0), AHEAD);
    assert_eq!(harness.wait_for_status(first), Succeeded);
    harness.assert_position(2.5, 0.0);

    // The same goal as an update, which the tree either applies or misses.
    for hz in [1.0, 0.01] {
        let mut harness = DispatcherHarness::new("");
        harness.submit_goal(&create_replanning_tree(hz), "1;0;0");
        let expected_x = harness.advance_to(1000).robot().pose().x + 2.5;
        let second = harness.submit_goal(&create_replanning_tree(hz), AHEAD);
        assert_eq!(harness.wait_for_status(second), Succeeded);
        harness.assert_position(expected_x, 0.0);
    }
}
