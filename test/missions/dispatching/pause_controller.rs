//! PauseResumeController in a served mission.

use navtree::protocol::GoalStatus::{Aborted, Canceled, Succeeded};
use navtree::robot::TreeServiceError::{self, AlreadyPaused, NotPaused, NotRunning};

use super::{DRIVE, DispatcherHarness, cancel_mission, create_replanning_tree, set_paused};
use crate::harness::ms;

fn create_tree(children: &str) -> String {
    format!(
        r#"<PauseResumeController pause_service_name="pause" resume_service_name="resume">
             {children}
           </PauseResumeController>"#
    )
}

fn call_service(harness: &mut DispatcherHarness, service: &str) -> Result<(), TreeServiceError> {
    let mut result = None;
    harness.with_dispatcher(|dispatcher, now, driver| {
        result = Some(dispatcher.call_tree_service(now, service.into(), driver));
    });
    result.unwrap()
}

#[track_caller]
fn assert_stationary(harness: &mut DispatcherHarness, start_ms: u64, end_ms: u64) {
    let start_pose = harness.advance_to(start_ms).robot().pose();
    assert_eq!(harness.advance_to(end_ms).robot().pose(), start_pose);
}

#[test]
fn a_pause_cancels_the_drive_at_once_and_a_resume_restarts_it() {
    let mut harness = DispatcherHarness::new("");
    assert_eq!(call_service(&mut harness, "pause"), Err(NotRunning));
    let id = harness.submit_goal(&create_tree(DRIVE), "4;0");
    assert_eq!(call_service(harness.advance_to(2010), "resume"), Err(NotPaused));
    assert_eq!(call_service(&mut harness, "other"), Err(NotRunning));
    assert_eq!(call_service(&mut harness, "pause"), Ok(()));
    assert_eq!(harness.driver.cancel_times, [ms(2010)]);
    assert_stationary(&mut harness, 3000, 20_000);
    assert_eq!(call_service(&mut harness, "pause"), Err(AlreadyPaused));
    assert_eq!(call_service(&mut harness, "resume"), Ok(()));
    assert_eq!(harness.wait_for_status(id), Succeeded);
    harness.assert_position(4.0, 0.0);
    assert_eq!(call_service(&mut harness, "pause"), Err(NotRunning));
}

#[test]
fn the_branches_run_in_order() {
    let tree = create_tree(
        r#"<Fallback><ScriptCondition code="steps == 'prr'"/><AlwaysRunning/></Fallback>
           <Sequence><ScriptCondition code="steps == 'p'"/><Sleep msec="300"/></Sequence>
           <Sequence><Sleep msec="1000"/><Script code="steps += 'p'"/></Sequence>
           <Repeat num_cycles="2"><Script code="steps += 'r'"/></Repeat>"#,
    );
    let mut harness = DispatcherHarness::new("");
    let id = harness
        .submit_goal(&format!(r#"<Sequence><Script code="steps := ''"/>{tree}</Sequence>"#), "0;0");
    assert_eq!(call_service(harness.advance_to(1000), "pause"), Ok(()));
    assert_eq!(call_service(harness.advance_to(1900), "resume"), Err(NotPaused));
    assert_eq!(call_service(&mut harness, "pause"), Ok(()));
    assert_eq!(call_service(harness.advance_to(2800), "resume"), Ok(()));
    assert_eq!(harness.wait_for_status(id), Succeeded);
}

#[test]
fn a_failure_of_the_paused_branch_fails_the_node() {
    let mut harness = DispatcherHarness::new("");
    let id = harness.submit_goal(&create_tree(&format!("{DRIVE}<AlwaysFailure/>")), "4;0");
    assert_eq!(call_service(harness.advance_to(2000), "pause"), Ok(()));
    let response = harness.wait_for_response(id);
    assert_eq!((response.result.status, response.is_robot_stationary), (Aborted, true));
}

#[test]
fn a_goal_update_waits_for_the_resume() {
    let (mut harness, tree) =
        (DispatcherHarness::new(""), create_tree(&create_replanning_tree(1.0)));
    harness.submit_goal(&tree, "4;0");
    assert_eq!(call_service(harness.advance_to(2000), "pause"), Ok(()));
    let second = harness.advance_to(3000).submit_goal(&tree, "1;-2");
    assert_stationary(&mut harness, 3000, 20_000);
    assert_eq!(call_service(&mut harness, "resume"), Ok(()));
    assert_eq!(harness.wait_for_status(second), Succeeded);
    harness.assert_position(1.0, -2.0);
}

#[test]
fn a_goal_that_needs_a_new_mission_is_rejected_until_a_cancel() {
    let (mut harness, tree) = (DispatcherHarness::new(""), create_tree(DRIVE));
    let first = harness.submit_goal(&tree, "4;0");
    assert_eq!(call_service(harness.advance_to(2000), "pause"), Ok(()));
    let second = harness.advance_to(3000).submit_goal(&tree, "1;-2");
    assert!(harness.wait_for_response(second).result.error_msg.contains("call `resume`"));
    assert_stationary(&mut harness, 3000, 6000);
    cancel_mission(&mut harness, first);
    assert_eq!(harness.wait_for_status(first), Canceled);
    let third = harness.submit_goal(&tree, "1;-2");
    assert_eq!(harness.wait_for_status(third), Succeeded);
}

#[test]
fn a_call_during_the_missions_own_pause_applies_before_any_motion() {
    let mut harness = DispatcherHarness::new("");
    harness.submit_goal(&create_tree(DRIVE), "4;0");
    set_paused(harness.advance_to(2000), true);
    assert_eq!(call_service(harness.advance_to(4000), "pause"), Ok(()));
    set_paused(&mut harness, false);
    assert_stationary(&mut harness, 4000, 8000);
    assert_eq!(harness.driver.sent_goals.len(), 1);
}
