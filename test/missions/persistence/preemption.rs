//! A preemption stops the robot and ends the mission, which a new one then continues.

use navtree::failure::Reason;
use navtree::geometry::Pose;
use navtree::mission::MissionResult;
use navtree::protocol::{Command, Event};
use serde_json::json;

use super::create_case;
use super::runner::Runner;
use crate::{DETOUR, DIRECT, assert_millis};

const ELSEWHERE: Pose = Pose { x: 1.0, y: -2.0, yaw: 0.0 };
const FORWARD: &str = r#"<DriveOnHeading dist_to_travel="2" speed="0.4"/>"#;

fn start_with_slow_lift(children: &str, duration: &str) -> Runner {
    let yaml = format!("servers: {{lift: {{takes: {duration}}}}}");
    Runner::start(&create_case(children).with_scenario_yaml(&yaml), 5)
}

fn count_cancels(runner: &Runner) -> usize {
    runner.commands.iter().filter(|(_, it)| matches!(it, Command::CancelGoal { .. })).count()
}

#[test]
fn a_preemption_confirms_the_stop_and_runs_no_cleanup() {
    let tree =
        r#"<Finally><NavigateDetour goal="4;0" _onHalted="halted := 1"/><Notify/></Finally>"#;
    let mut runner = Runner::start(&create_case(tree), 5);
    let snapshot = runner.run_until(3000).preempt();
    assert_eq!(*runner.result(), MissionResult::Preempted);
    assert!(runner.to_string().contains("stop confirmed"), "{runner}");
    assert!(runner.mission.outputs().is_empty());
    assert_millis(runner.now, 3200..=4000);
    runner.assert_counts(&[("notify", 0)]).restore(snapshot).assert_success();
    runner.assert_position(4.0, 0.0).assert_counts(&[("notify", 1)]);
    assert!(runner.mission.outputs().is_empty());
}

#[test]
fn a_drive_continues_from_where_another_mission_left_the_robot() {
    for tree in [DETOUR, DIRECT, r#"<NavigateDetour via="1;0|3;0" goal="4;0"/>"#] {
        let mut runner = Runner::start(&create_case(tree), 5);
        let snapshot = runner.run_until(3000).preempt();
        runner.move_robot(ELSEWHERE);
        runner.restore(snapshot).assert_success().assert_position(4.0, 0.0);
    }
}

#[test]
fn a_relative_motion_continues_only_from_where_it_stopped() {
    let mut runner = Runner::start(&create_case(FORWARD), 5);
    runner.run_until(2000).suspend(5000).run_for(1000).suspend(100);
    runner.assert_success().assert_position(2.0, 0.0).assert_counts(&[("drive_on_heading", 3)]);

    let mut runner = Runner::start(&create_case(FORWARD), 5);
    let snapshot = runner.run_until(2000).preempt();
    runner.move_robot(ELSEWHERE);
    runner.restore(snapshot).assert_failure(Reason::Interrupted);
    runner.assert_counts(&[("drive_on_heading", 1)]);
}

#[test]
fn a_relative_motion_is_interrupted_if_tf_does_not_show_where_the_robot_is() {
    let test_case = create_case(FORWARD).with_faults("{kind: silent_tf, from: 4s, for: 1min}");
    let mut runner = Runner::start(&test_case, 5);
    runner.run_until(2000).suspend(3000).assert_failure(Reason::Interrupted);
    runner.assert_counts(&[("drive_on_heading", 1)]);
}

#[test]
fn a_resumed_remainder_is_not_sent_twice_after_a_kill() {
    let mut runner = Runner::start(&create_case(r#"<Spin spin_dist="12"/>"#), 300);
    runner.run_until(2000).suspend(100).run_for(1000).restart(100);
    runner.assert_failure(Reason::Interrupted).assert_counts(&[("spin", 2)]);
}

#[test]
fn a_declared_motion_that_is_not_repeatable_is_interrupted() {
    let mut runner = Runner::start(&create_case("<Sweep/>"), 5);
    runner.run_until(500).suspend(100).assert_failure(Reason::Interrupted);
    runner.assert_counts(&[("sweep", 1)]);
}

#[test]
fn an_action_that_is_not_repeatable_gets_time_to_finish() {
    let mut runner = start_with_slow_lift("<Lift/><Notify/>", "4s");
    let snapshot = runner.run_until(1000).preempt();
    assert_millis(runner.now, 4000..=4150);
    runner.assert_counts(&[("notify", 0)]).restore(snapshot).assert_success();
    runner.assert_counts(&[("lift", 1), ("notify", 1)]);
    assert_eq!(count_cancels(&runner), 0);
}

#[test]
fn the_response_of_a_call_is_kept_in_the_snapshot() {
    let test_case = create_case(r#"<Open reply="{reply}"/>"#)
        .with_scenario_yaml("servers: {open: {result: {success: true, message: opened}}}")
        .with_faults("{kind: delay, message: service_reply, by: 2s}");
    let mut runner = Runner::start(&test_case, 5);
    runner.run_until(500).suspend(100).assert_success().assert_counts(&[("open", 1)]);
    assert_eq!(runner.mission.outputs()["reply"], json!("opened"));
}

#[test]
fn an_action_that_outlasts_the_preemption_timeout_is_cancelled_and_interrupted() {
    let mut runner = start_with_slow_lift("<Lift/>", "1min");
    let snapshot = runner.run_until(1000).preempt();
    assert_millis(runner.now, 11_000..=11_150);
    assert_eq!(count_cancels(&runner), 1);
    runner.restore(snapshot).assert_failure(Reason::Interrupted).assert_counts(&[("lift", 1)]);
}

#[test]
fn an_effect_that_still_waits_for_the_disk_runs_after_the_suspension() {
    for (leaf, name) in
        [("<Open/>", "open"), ("<Lift/>", "lift"), ("<Spin/>", "spin"), ("<Notify/>", "notify")]
    {
        let mut runner = Runner::start(&create_case(leaf), 2000);
        runner.run_until(500).suspend(100).run_for(1000).assert_counts(&[(name, 0)]);
        runner.assert_success().assert_counts(&[(name, 1)]);
    }
}

#[test]
fn a_signal_shortens_a_preemption_and_keeps_the_snapshot() {
    let mut runner =
        start_with_slow_lift(&format!("<ParallelAll><Lift/>{DETOUR}</ParallelAll>"), "1min");
    runner.run_until(2000).send(Event::Preempt).send(Event::Signal(15)).finish();
    assert_eq!(*runner.result(), MissionResult::Preempted);
    assert_millis(runner.now, 2200..=3000);
    let snapshot = runner.mission.snapshot();
    runner.restore(snapshot).assert_failure(Reason::Interrupted).assert_position(4.0, 0.0);
}

#[test]
fn a_cancel_overrides_a_preemption_until_it_has_finished() {
    // The drive is cancelled before the snapshot, and the repeatable action after it.
    for leaf in [DETOUR, "<Scan/>"] {
        let mut runner =
            Runner::start(&create_case(&format!("<Finally>{leaf}<Notify/></Finally>")), 5);
        runner.run_until(500).send(Event::Preempt).send(Event::Cancel("test".into())).finish();
        assert_eq!(*runner.result(), MissionResult::Cancelled("test".into()));
        assert_eq!(runner.assert_counts(&[("notify", 1)]).mission.snapshot(), None);
    }
}

#[test]
fn a_resume_does_not_undo_a_preemption() {
    let mut runner = Runner::start(&create_case(DETOUR), 5);
    runner.run_until(2000).send(Event::Preempt).send(Event::Resume).finish();
    assert_eq!(
        *runner.assert_counts(&[("navigate_to_pose", 1)]).result(),
        MissionResult::Preempted
    );
}

#[test]
fn a_preemption_that_cannot_stop_the_robot_fails_the_mission() {
    let mut runner = Runner::start(&create_case(DETOUR).with_faults("{kind: refuse_cancel}"), 5);
    assert_eq!(runner.run_until(1000).preempt(), None);
    assert_eq!(runner.mission.summary().unwrap().exit_code(), 3);
}

#[test]
fn a_mission_that_has_not_ticked_keeps_the_snapshot_that_it_started_with() {
    let mut runner = Runner::start(&create_case(DETOUR), 5);
    assert_eq!(runner.preempt(), None);
    assert_eq!(*runner.result(), MissionResult::Preempted);

    let snapshot = runner.restore(None).run_until(2000).preempt();
    assert!(snapshot.is_some());
    assert_eq!(runner.restore(snapshot.clone()).preempt(), snapshot);
    runner.restore(snapshot.clone()).send(Event::Pause).run_for(1000);
    assert_eq!(runner.preempt(), snapshot);
}

#[test]
fn a_suspended_escalation_is_withdrawn() {
    let mut runner = Runner::start(&create_case("<Escalate/>"), 5);
    runner.run_until(500).preempt();
    let Some((_, Command::Publish { message, .. })) = runner.list_requests("~/escalation").pop()
    else {
        panic!("{runner}")
    };
    assert_eq!(message.string("data"), Some(""));
}
