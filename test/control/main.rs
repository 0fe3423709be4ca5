//! Requests take effect in their order of arrival, however slow the loader is. On virtual time.

mod harness;
mod served_goals;

use harness::{DEFAULT_GOAL_X, Harness, INVALID_TREE, MISSING_INPUT_TREE};
use navtree::dispatch::control::{LifecycleState, Reply, Request, RequestError};
use navtree::protocol::Event;
use navtree::protocol::GoalStatus::{Aborted, Canceled, Succeeded};
use navtree::settings::Settings;
use proptest::prelude::*;

const SIGTERM: u8 = 15;

#[test]
fn a_cancel_applies_to_a_start_and_a_goal_that_are_loading() {
    let mut node = Harness::new();
    let reload = node.call_service(Request::Reload);
    let start = node.call_service(Request::Start);
    let goal = node.send_goal(2.0, "");
    let cancel = node.call_service(Request::Cancel);
    node.run_for(1);
    assert_eq!(node.reply(cancel), Some(Ok(Reply::MissionEnded)));
    assert_eq!(node.reply(start), Some(Err(RequestError::Cancelled)));
    assert_eq!(node.goal_status(goal), Some(Canceled));
    node.complete_loads();
    node.run_for(2000);
    assert_eq!(node.reply(reload), Some(Ok(Reply::Reloaded)));
    assert!(node.driver.sent_goals.is_empty());
}

#[test]
fn a_cancel_does_not_apply_to_a_later_start() {
    let mut node = Harness::new();
    node.call_service(Request::Reload);
    let cancel = node.call_service(Request::Cancel);
    assert_eq!(node.reply(cancel), Some(Ok(Reply::NoMission)));
    node.call_service(Request::Start);
    node.complete_loads();
    node.run_for(1000);
    assert_eq!(node.driver.sent_goals, [DEFAULT_GOAL_X]);
}

#[test]
fn cancelling_a_loading_goal_stops_the_mission_that_it_replaces() {
    let (mut node, first) = Harness::start_driving();
    let second = node.send_goal(1.0, "");
    node.send_request(Request::CancelGoal(second));
    node.run_for(1);
    assert_eq!(node.goal_status(second), None, "the robot is still moving");
    node.run_for(2000);
    assert_eq!([first, second].map(|id| node.goal_status(id)), [Some(Aborted), Some(Canceled)]);
    node.complete_loads();
    node.run_for(2000);
    assert!(!node.is_robot_moving());
    assert_eq!(node.driver.sent_goals, [4.0]);
}

#[test]
fn a_pause_persists_while_idle_and_while_loading() {
    for is_pause_first in [true, false] {
        let mut node = Harness::new();
        let early_pause = is_pause_first.then(|| node.call_service(Request::Pause));
        let start = node.call_service(Request::Start);
        let pause = early_pause.unwrap_or_else(|| node.call_service(Request::Pause));
        assert_eq!(node.reply(pause), Some(Ok(Reply::PausedWhileIdle)));
        node.complete_loads();
        node.run_for(5000);
        assert_eq!(node.reply(start), Some(Ok(Reply::Started)));
        assert!(node.driver.sent_goals.is_empty());
        node.call_service(Request::Resume);
        node.run_for(100);
        assert_eq!(node.driver.sent_goals, [DEFAULT_GOAL_X]);
    }
}

#[test]
fn a_resume_waits_for_the_goal_that_replaces_the_paused_mission() {
    let (mut node, _) = Harness::start_driving();
    node.call_service(Request::Pause);
    node.run_for(2000);
    node.call_service(Request::Start);
    node.call_service(Request::Resume);
    let goal = node.send_goal(2.0, "");
    node.run_for(2000);
    assert!(!node.is_robot_moving());
    node.complete_loads();
    node.run_for(20_000);
    assert_eq!(node.goal_status(goal), Some(Succeeded));
    assert_eq!(node.driver.sent_goals, [4.0, 2.0]);
}

#[test]
fn a_resume_does_not_wait_for_a_reload() {
    let mut node = Harness::new();
    node.call_service(Request::Pause);
    node.call_service(Request::Reload);
    let resume = node.call_service(Request::Resume);
    assert_eq!(node.reply(resume), Some(Ok(Reply::Resumed)));
}

#[test]
fn a_pause_overrides_an_earlier_resume_that_is_queued() {
    let mut node = Harness::new();
    node.call_service(Request::Pause);
    node.send_goal(2.0, "");
    let resume = node.call_service(Request::Resume);
    node.call_service(Request::Pause);
    node.complete_loads();
    node.run_for(2000);
    assert_eq!(node.reply(resume), Some(Err(RequestError::PausedAgain)));
    assert!(node.driver.sent_goals.is_empty());
}

#[test]
fn cancelling_a_replaced_goal_does_not_clear_the_pause_of_the_loading_one() {
    let (mut node, first) = Harness::start_driving();
    node.send_goal(2.0, "");
    node.call_service(Request::Pause);
    node.send_request(Request::CancelGoal(first));
    node.complete_loads();
    node.run_for(5000);
    assert_eq!(node.driver.sent_goals, [4.0]);
}

#[test]
fn a_goal_that_is_replaced_while_loading_is_never_sent() {
    let mut node = Harness::new();
    let goals =
        [node.send_goal(1.0, ""), node.send_goal(2.0, ""), node.send_goal(3.0, INVALID_TREE)];
    while node.complete_load() {
        node.run_for(500);
    }
    node.run_for(20_000);
    assert_eq!(node.driver.sent_goals, [2.0]);
    let results =
        goals.map(|id| &node.driver.results[&id]).map(|result| (result.status, result.error_code));
    assert_eq!(results, [(Aborted, 0), (Succeeded, 0), (Aborted, 9001)]);
}

#[test]
fn a_goal_whose_tree_lacks_an_input_is_aborted_and_replaces_no_mission() {
    let (mut node, first) = Harness::start_driving();
    let second = node.send_goal(2.0, MISSING_INPUT_TREE);
    node.complete_loads();
    node.run_for(20_000);
    let result = &node.driver.results[&second];
    assert_eq!((result.status, result.error_code), (Aborted, 9000));
    assert!(result.error_msg.contains("`dock`"), "{}", result.error_msg);
    assert_eq!(node.goal_status(first), Some(Succeeded));
}

#[test]
fn goals_that_arrive_faster_than_they_load_do_not_starve() {
    let mut node = Harness::new();
    node.send_goal(1.0, "");
    for _ in 0..2 {
        node.send_goal(2.0, "");
        node.complete_load();
    }
    node.run_for(100);
    assert_eq!(node.driver.sent_goals, [2.0]);
}

#[test]
fn a_deactivation_aborts_a_loading_goal_even_if_the_node_is_activated_again() {
    let mut node = Harness::new();
    let goal = node.send_goal(2.0, "");
    node.change_state("deactivate");
    node.run_for(1);
    let start = node.call_service(Request::Start);
    node.change_state("activate");
    node.complete_loads();
    node.run_for(2000);
    assert_eq!(node.control.lifecycle_state(), LifecycleState::Active);
    assert_eq!(node.reply(start), Some(Err(RequestError::NotActive(LifecycleState::Inactive))));
    assert_eq!(node.goal_status(goal), Some(Aborted));
    assert!(node.driver.sent_goals.is_empty());
}

#[test]
fn a_signal_rejects_every_queued_request_before_the_exit() {
    let mut node = Harness::new();
    let callers = [Request::Reload, Request::Start].map(|request| node.call_service(request));
    let goal = node.send_goal(2.0, "");
    node.send_event(Event::Signal(SIGTERM));
    assert_eq!(node.exit_code(), Some(128 + SIGTERM));
    assert_eq!(node.goal_status(goal), Some(Aborted));
    for caller in callers {
        assert_eq!(node.reply(caller), Some(Err(RequestError::ShuttingDown)));
    }
}

#[test]
fn sigint_exits_with_0_only_if_it_ends_no_mission() {
    const SIGINT: u8 = 2;
    let mut idle_node = Harness::new();
    idle_node.send_event(Event::Signal(SIGINT));
    assert_eq!(idle_node.exit_code(), Some(0));

    let mut busy_node = Harness::new();
    busy_node.send_goal(2.0, "");
    busy_node.send_event(Event::Signal(SIGINT));
    assert_eq!(busy_node.exit_code(), Some(128 + SIGINT));
}

#[test]
fn a_single_mission_that_is_cancelled_while_loading_ends_the_process() {
    let mut node = Harness::with_settings(Settings { autostart: false, ..Settings::default() });
    node.change_state("configure");
    node.change_state("activate");
    assert_eq!(node.exit_code(), None);
    node.call_service(Request::Cancel);
    node.complete_loads();
    node.run_for(1000);
    assert_eq!(node.exit_code(), Some(1));
    assert!(node.driver.sent_goals.is_empty());
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Start,
    Goal,
    InvalidGoal,
    CancelLastGoal,
    Reload,
    Pause,
    Resume,
    Cancel,
    Deactivate,
    Activate,
    CompleteLoad,
    Run,
}

const STEPS: &[Step] = {
    use Step::*;
    &[
        Start,
        Goal,
        InvalidGoal,
        CancelLastGoal,
        Reload,
        Pause,
        Resume,
        Cancel,
        Deactivate,
        Activate,
        CompleteLoad,
        CompleteLoad,
        Run,
        Run,
    ]
};

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_earlier_request_moves_the_robot_after_a_stop_and_each_is_answered_once(
        steps in prop::collection::vec(prop::sample::select(STEPS), 0..20),
        stop in prop::sample::select(&[Step::Pause, Step::Cancel][..]),
    ) {
        let mut node = Harness::new();
        let (mut callers, mut goals) = (Vec::new(), Vec::new());
        for step in steps.into_iter().chain([stop]) {
            match step {
                Step::Start => callers.push(node.call_service(Request::Start)),
                Step::Goal => goals.push(node.send_goal(4.0, "")),
                Step::InvalidGoal => goals.push(node.send_goal(4.0, INVALID_TREE)),
                Step::CancelLastGoal => {
                    goals.last().inspect(|id| node.send_request(Request::CancelGoal(**id)));
                }
                Step::Reload => callers.push(node.call_service(Request::Reload)),
                Step::Pause => callers.push(node.call_service(Request::Pause)),
                Step::Resume => callers.push(node.call_service(Request::Resume)),
                Step::Cancel => callers.push(node.call_service(Request::Cancel)),
                Step::Deactivate => callers.push(node.change_state("deactivate")),
                Step::Activate => callers.push(node.change_state("activate")),
                Step::CompleteLoad => _ = node.complete_load(),
                Step::Run => node.run_for(200),
            }
        }
        let sent_goal_count = node.driver.sent_goals.len();
        node.run_for(1500);
        prop_assert!(callers.last().is_some_and(|caller| node.reply(*caller).is_some()));
        node.complete_loads();
        node.run_for(1000);
        prop_assert!(!node.is_robot_moving());
        prop_assert_eq!(node.driver.sent_goals.len(), sent_goal_count);

        node.call_service(Request::Cancel);
        node.run_for(1000);
        prop_assert_eq!(node.driver.replies.len(), callers.len() + 1);
        prop_assert_eq!(node.driver.results.len(), goals.len());
    }
}
