//! Tests of the WaitAndRetry leaf.

use navtree::failure::Reason;
use navtree::protocol::{Event, Goal, GoalStatus, Request, Service};

use crate::harness::{ExecutorFault, NEVER, TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, WAIT};
use crate::{assert_millis, fallback, race, sequence, with_timeout};

const WITHOUT_A_GOAL: &str = r#"<WaitAndRetry duration="1s"/>"#;
const WITH_A_GOAL: &str = r#"<WaitAndRetry duration="1s" goal="2;0"/>"#;

#[test]
fn it_waits_then_clears_both_costmaps_and_then_drives() {
    let run = TestCase::new(WITH_A_GOAL).run().assert_success();
    let [wait, drive] = run.assert_sent([WAIT, NAVIGATE]);
    assert_eq!(wait.request, Some(Goal::Wait(ms(1000))));
    let clear_at = wait.ended_at + ms(1);
    let clears = [
        (clear_at, &Request::ClearCostmap(Service::CLEAR_GLOBAL_COSTMAP)),
        (clear_at, &Request::ClearCostmap(Service::CLEAR_LOCAL_COSTMAP)),
    ];
    assert_eq!(run.service_calls(), clears);
    assert_eq!(drive.sent_at, clear_at + ms(2));
    assert!((run.pose.x - 2.0).abs() < 0.15);
}

#[test]
fn a_bare_duration_is_milliseconds() {
    let run = TestCase::new(r#"<WaitAndRetry duration="300" goal="1;0"/>"#).run().assert_success();
    assert_eq!(run.assert_sent([WAIT, NAVIGATE])[0].request, Some(Goal::Wait(ms(300))));
}

#[test]
fn it_retries_the_goal_of_a_leaf_that_sent_nothing() {
    let stale = "{at: 4;0, radius: 1, for: 500ms, sensing: stale}";
    let run = TestCase::new(&fallback(DIRECT, WITHOUT_A_GOAL))
        .with_obstacles(stale)
        .run()
        .assert_success();
    assert_eq!(run.assert_sent([WAIT, NAVIGATE])[1].target().unwrap().x, 4.0);
}

#[test]
fn it_retries_the_goal_of_the_last_leaf_that_started() {
    let both = with_timeout(500, DIRECT) + &with_timeout(500, r#"<NavigateDetour goal="-1;0"/>"#);
    let run = TestCase::new(&fallback(&both, WITHOUT_A_GOAL)).run().assert_success();
    assert_eq!(run.assert_sent([FOLLOW, NAVIGATE, WAIT, NAVIGATE])[3].target().unwrap().x, -1.0);
}

#[test]
fn its_goal_port_overrides_the_last_goal() {
    let run =
        TestCase::new(&fallback(&with_timeout(500, DIRECT), WITH_A_GOAL)).run().assert_success();
    assert_eq!(run.assert_sent([FOLLOW, WAIT, NAVIGATE])[2].target().unwrap().x, 2.0);
}

#[test]
fn with_no_goal_to_retry_it_fails_and_sends_nothing() {
    TestCase::new(WITHOUT_A_GOAL).run().assert_failure(Reason::NoGoal).assert_sent([]);
}

#[test]
fn an_arrival_clears_the_last_goal() {
    TestCase::new(&sequence(DIRECT, WITHOUT_A_GOAL))
        .run()
        .assert_failure(Reason::NoGoal)
        .assert_sent([FOLLOW]);
}

#[test]
fn it_makes_one_attempt_by_default() {
    let run = |attempts| {
        let tree = format!(r#"<WaitAndRetry duration="1s" goal="40;0" {attempts}/>"#);
        TestCase::new(&tree).run().assert_failure(Reason::Aborted)
    };
    run("").assert_sent([WAIT, NAVIGATE]);
    run(r#"attempts="3""#).assert_sent([WAIT, NAVIGATE, WAIT, NAVIGATE, WAIT, NAVIGATE]);
}

#[test]
fn each_attempt_has_its_own_timeout_and_the_first_arrival_ends_the_leaf() {
    let tree = r#"<WaitAndRetry duration="1s" goal="2;0" attempts="9" attempt_msec="3500"/>"#;
    let run = TestCase::new(tree).run().assert_success();
    let [_, first, _, second] = run.assert_sent([WAIT, NAVIGATE, WAIT, NAVIGATE]);
    assert_eq!((first.cancel_time(), second.cancel_time()), (first.sent_at + ms(3500), NEVER));
}

#[test]
fn an_attempt_times_out_after_five_minutes() {
    let tree = r#"<WaitAndRetry duration="0" goal="1;0"/>"#;
    let without_terminal_status = TestCase::new(tree).filter(|_, event| match event {
        Event::Status { .. } => false,
        Event::GoalResult { result, .. } => result.status == GoalStatus::Unknown,
        _ => true,
    });
    let run = without_terminal_status.run();
    assert_eq!(run.failure().reason, Reason::TimedOut);
    assert_eq!(run.summary().duration, ms(300_002));
}

#[test]
fn a_finished_wait_is_not_a_success_without_an_arrival() {
    let test_case = TestCase::new(WITH_A_GOAL).with_obstacles("{at: 2;0, radius: 1}");
    test_case.run().assert_failure(Reason::Aborted);
}

#[test]
fn its_wait_queues_behind_the_last_motion_whose_stop_is_still_confirmed() {
    let tree = fallback(&with_timeout(1000, DIRECT), r#"<WaitAndRetry duration="10s"/>"#);
    let run =
        TestCase::new(&tree).with_faults("{kind: slow_cancel, by: 2s}").run().assert_success();
    let [direct, wait, _] = run.assert_sent([FOLLOW, WAIT, NAVIGATE]);
    assert_eq!(wait.sent_at, direct.ended_at + ms(1));
    assert_millis(run.assert_logged("stop confirmed") - direct.ended_at, 200..=600);

    let run = TestCase::new(&tree).with_faults("{kind: roll_on, by: 5s}").run().assert_exit_code(3);
    run.assert_sent([FOLLOW, WAIT]);
}

#[test]
fn beside_a_live_motion_its_wait_is_only_a_timer() {
    for tree in [race(DETOUR, WITH_A_GOAL), race(WITH_A_GOAL, DETOUR)] {
        let run = TestCase::new(&tree).run().assert_success();
        assert!(run.goals.iter().all(|goal| goal.action != WAIT), "{run}");
        assert_eq!(run.service_calls()[0].0, ms(1000));
    }
}

#[test]
fn a_signal_in_any_of_its_phases_ends_that_phase_and_starts_no_other() {
    let run_with_signal_at = |millis| {
        let test_case = TestCase::new(WITH_A_GOAL)
            .with_faults("{kind: delay, message: service_reply, by: 400ms}");
        let run = test_case
            .with_executor_fault(millis, ExecutorFault::Signals(ms(1)))
            .run()
            .assert_exit_code(130);
        assert_eq!(run.running_goal_count(), 0);
        run
    };
    let waiting = run_with_signal_at(500);
    assert_eq!(
        (waiting.assert_sent([WAIT])[0].cancel_time(), waiting.service_calls().len()),
        (ms(500), 0)
    );
    run_with_signal_at(1300).assert_sent([WAIT]);
    assert_eq!(run_with_signal_at(3000).assert_sent([WAIT, NAVIGATE])[1].cancel_time(), ms(3000));
}
