//! Regression cases that the default number of random cases does not generate.

use super::case::{Node, PropertyCase};
use super::invariants::check_case;
use crate::harness::{Clock, ClockChange, ms};

const SPIN: Node = Node::Task(0);
const DOCK: Node = Node::Task(5);

fn create_case(body: Node, timer_count: u32, seed: u64, faults: &[&str]) -> PropertyCase {
    PropertyCase {
        body,
        timer_count,
        seed,
        faults: faults.iter().map(ToString::to_string).collect(),
        is_endless: false,
        executor_fault: None,
        pauses: Vec::new(),
        hold_times: Vec::new(),
        clock: None,
        topic_silence_time: None,
        tick_rate: 20.0,
        has_stop_topic: false,
        detects_restarts: false,
    }
}

#[track_caller]
fn assert_promises_hold(case: &PropertyCase) {
    assert!(check_case(case).inspect_err(|message| eprintln!("{message}")).is_ok());
}

#[test]
fn a_dockings_second_navigator_goal_is_owned_even_if_it_appears_after_the_end() {
    let brief_docking = Node::Branch("Inverter", vec![Node::Timeout(71, DOCK.into())]);
    let body = Node::Branch("ReactiveSequence", vec![brief_docking, SPIN]);
    let faults = [
        "{kind: hang, server: navigator, for: 397ms}",
        "{kind: delay, message: goal_reply, by: 1ms, for: 1ms}",
        "{kind: delay, from: 1604ms, share: 50%, by: 381ms, for: 497ms}",
    ];
    assert_promises_hold(&create_case(body, 64, 7471941260354659736, &faults));
}

#[test]
fn a_dockings_unseen_navigator_goal_is_not_classified_as_foreign() {
    let brief_detour = Node::Timeout(4, Node::Detour(1).into());
    let body = Node::Branch("AsyncFallback", vec![brief_detour, DOCK]);
    let faults = [
        "{kind: delay, server: navigator, by: 1436ms, for: 99s}",
        "{kind: orphan, for: 1ms}",
        "{kind: ignore_cancel, from: 1442ms, share: 20%, for: 2959ms}",
    ];
    // With the longer pause, the navigator goal appears while its child goal is being cancelled.
    for pause in [869, 969] {
        let pauses = vec![(ms(0), ms(pause))];
        assert_promises_hold(&PropertyCase {
            pauses,
            ..create_case(body.clone(), 21, 6150853176953072623, &faults)
        });
    }
}

#[test]
fn a_delayed_status_list_from_before_a_clock_reset_is_not_a_takeover() {
    let attempts = vec![Node::Timeout(1, Node::Detour(0).into()), Node::Direct(4)];
    let attempts = Node::Branch(r#"TryCatch catch_on_halt="true""#, attempts);
    let first = Node::Branch("AsyncFallback", vec![attempts, Node::Timer(1)]);
    let body = Node::Branch("ReactiveFallback", vec![first, Node::Pipeline(0, 1.0, 90370237)]);
    let faults = ["{kind: delay, server: controller, by: 1972ms, for: 3451ms}"];
    let changes = vec![(ms(2001), ClockChange::Reset), (ms(2002), ClockChange::Rate(1.0))];
    let clock = Some(Clock { period: ms(100), changes });
    assert_promises_hold(&PropertyCase {
        clock,
        ..create_case(body, 23, 7229874170312908188, &faults)
    });
}

#[test]
fn a_new_motion_goal_does_not_turn_an_operator_into_a_relay() {
    let drives = Node::Branch("Sequence", vec![Node::Direct(0), Node::Direct(0)]);
    let detours = vec![Node::Timeout(1, Node::Detour(0).into()), Node::DetourVia(4, 0)];
    let detours = Node::Timeout(1, Node::Branch("Fallback", detours).into());
    let body = Node::Branch("Fallback", vec![drives, detours]);
    let faults = ["{kind: joystick, from: 51ms, for: 99s}", "{kind: down, from: 51ms, for: 47ms}"];
    assert_promises_hold(&PropertyCase {
        has_stop_topic: true,
        detects_restarts: true,
        ..create_case(body, 11, 18356502217009268157, &faults)
    });
}

#[test]
fn a_new_path_does_not_hide_an_operator_from_a_controller_restart() {
    let drives = Node::Branch("Sequence", vec![Node::Pipeline(0, 1.0, 711249194), Node::Direct(0)]);
    let body = Node::Branch("Fallback", vec![drives, Node::Detour(0)]);
    let faults = ["{kind: joystick, from: 551ms, for: 99s}", "{kind: down, from: 101ms, for: 1ms}"];
    assert_promises_hold(&PropertyCase {
        has_stop_topic: true,
        ..create_case(body, 16, 2795510542628861346, &faults)
    });
}
