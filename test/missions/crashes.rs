//! Crashes of a server or of the executor.

use navtree::failure::Reason;
use navtree::protocol::{Command, GoalStatus};

use crate::harness::{
    ExecutorFault, FIRST_EXECUTOR, GUARD, History, SECOND_EXECUTOR, TestCase, ms,
};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, assert_millis, fallback, with_timeout};

fn get_second_exit_code(run: &History) -> u8 {
    run.lifetimes[SECOND_EXECUTOR].summary.as_ref().unwrap().exit_code()
}

#[test]
fn a_killed_or_hung_server_is_lost_within_five_seconds_and_its_goals_end_is_unconfirmed() {
    for kind in ["down", "hang"] {
        let faults = format!("{{kind: {kind}, server: controller, from: 2s}}");
        let run =
            TestCase::new(&fallback(DIRECT, DETOUR)).with_faults(&faults).run().assert_exit_code(3);
        run.assert_sent([FOLLOW]);
        assert_millis(run.assert_logged("server_lost"), 2000..=7000);
    }
}

#[test]
fn a_goal_that_is_never_acknowledged_counts_as_a_hung_server() {
    let test_case = TestCase::new(DETOUR).with_faults("{kind: loss, message: goal_request}");
    let run = test_case.run().assert_exit_code(3);
    run.assert_sent([NAVIGATE]);
    assert_eq!((run.failure().reason, run.summary().duration), (Reason::ServerLost, ms(4000)));
}

#[test]
fn after_a_restart_the_tree_continues() {
    let test_case = TestCase::new(&fallback(DETOUR, DETOUR));
    let run = test_case
        .with_faults("{kind: down, server: navigator, from: 2s, for: 1s}")
        .run()
        .assert_success();
    run.assert_sent([NAVIGATE, NAVIGATE]);
    assert_millis(run.assert_logged("server_lost"), 3000..=3010);
}

#[test]
fn a_quick_restart_that_discovery_misses_is_detected_late_in_a_long_goal_too() {
    let tree = r#"<WaitAndRetry duration="2min" goal="1;0"/>"#;
    let mut test_case = TestCase::new(tree).with_faults("{kind: down, from: 31100ms, for: 100ms}");
    test_case.detects_restarts = false;
    assert_millis(
        test_case.run().assert_failure(Reason::ServerLost).summary().duration,
        31_200..=36_100,
    );
}

#[test]
fn a_healthy_idle_server_is_not_lost() {
    TestCase::new(r#"<WaitAndRetry duration="1min" goal="1;0"/>"#).run().assert_success();
}

#[test]
fn a_crashed_planner_ends_a_direct_drive() {
    let test_case = TestCase::new(DIRECT).with_faults("{kind: down, server: planner, from: 1s}");
    let run = test_case.run().assert_failure(Reason::ServerLost);
    assert_millis(run.assert_sent([FOLLOW])[0].cancel_time(), 1000..=6000);
}

#[test]
fn a_signal_with_a_crashed_server_exits_in_time_and_names_the_goal() {
    let test_case = TestCase::new(DIRECT).with_faults("{kind: down, server: controller, from: 1s}");
    let run = test_case
        .with_executor_fault(1500, ExecutorFault::Signals(ms(100)))
        .run()
        .assert_exit_code(3);
    assert_eq!(run.exit_time(), ms(6500) + crate::ZERO_VELOCITY_BURST_DURATION);
    assert!(run.summary().format_result().contains(&run.assert_sent([FOLLOW])[0].id.to_string()));
}

#[test]
fn the_guard_cancels_a_killed_executors_goal_and_its_orphan() {
    let run = TestCase::new(DETOUR)
        .with_faults("{kind: orphan}")
        .with_executor_fault(1500, ExecutorFault::Kill)
        .run();
    assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time_by(GUARD), ms(1500));
    assert!(run.goals.iter().all(|goal| goal.ended_at < ms(1700)), "{run}");
}

#[test]
fn an_executor_that_resumes_after_the_guards_cancel_tries_no_alternative() {
    let test_case = TestCase::new(&fallback(DETOUR, DIRECT))
        .with_executor_fault(1000, ExecutorFault::Freeze(ms(3000)));
    let run = test_case.run().assert_failure(Reason::CancelledElsewhere);
    assert_eq!(run.assert_sent([NAVIGATE])[0].status, GoalStatus::Canceled);
}

#[test]
fn a_mission_continues_after_every_process_was_frozen() {
    // The heartbeats are 200 ms apart, so the freezes begin at each phase of their period.
    for (tree, action) in [(DETOUR, NAVIGATE), (DIRECT, FOLLOW)] {
        for start_millis in [1001, 1100, 1199] {
            for duration in [900, 1000, 1100, 1400, 60_000].map(ms) {
                let fault = ExecutorFault::FreezeAll { duration, executor_delay: ms(300) };
                let test_case = TestCase::new(tree).with_executor_fault(start_millis, fault);
                let run = test_case.run().assert_success();
                assert_eq!(run.assert_sent([action])[0].status, GoalStatus::Succeeded);
                let is_stop = |command: &Command| {
                    matches!(command, Command::CancelGoal { .. } | Command::ZeroVelocity)
                };
                assert!(!run.commands().any(|(_, _, command)| is_stop(command)), "{run}");
            }
        }
    }
}

#[test]
fn the_guard_cancels_for_an_executor_that_stays_frozen_after_the_others_resume() {
    let fault = ExecutorFault::FreezeAll { duration: ms(5000), executor_delay: ms(3000) };
    let test_case = TestCase::new(&fallback(DETOUR, DIRECT)).with_executor_fault(1100, fault);
    let run = test_case.run().assert_failure(Reason::CancelledElsewhere);
    assert_millis(run.assert_sent([NAVIGATE])[0].cancel_time_by(GUARD), 1100..=2300);
}

#[test]
fn a_stall_that_ends_just_before_the_heartbeat_timeout_does_not_end_the_mission() {
    let test_case =
        TestCase::new(DETOUR).with_executor_fault(1001, ExecutorFault::Freeze(ms(1170)));
    test_case.run().assert_success().assert_sent([NAVIGATE]);
}

#[test]
fn the_next_start_ends_orphaned_goals_before_it_sends_a_goal() {
    let test_case = TestCase::new(DETOUR).with_faults("{kind: slow_cancel, by: 1s}");
    let run = test_case.with_executor_fault(1000, ExecutorFault::KillBoth(ms(500))).run();
    let [orphaned, next] = run.assert_sent([NAVIGATE, NAVIGATE]);
    assert_eq!(
        (orphaned.cancel_time_by(SECOND_EXECUTOR), orphaned.status),
        (ms(1500), GoalStatus::Canceled)
    );
    assert!(orphaned.ended_at < next.sent_at && get_second_exit_code(&run) == 0, "{run}");
}

#[test]
fn an_orphaned_goal_that_is_unknown_to_its_server_does_not_delay_the_next_start() {
    let test_case = TestCase::new(DIRECT).with_faults("{kind: down, from: 1100ms, for: 1s}");
    let run = test_case.with_executor_fault(1000, ExecutorFault::KillBoth(ms(3000))).run();
    let [orphaned, next] = run.assert_sent([FOLLOW, FOLLOW]);
    assert_millis(next.sent_at, 4000..=4250);
    assert!(run.commands().any(|command| command
        == (ms(9000), SECOND_EXECUTOR, &Command::RemoveFromJournal { id: orphaned.id })));
}

#[test]
fn an_orphaned_goal_is_cancelled_however_late_it_is_accepted() {
    let tree = fallback(&with_timeout(100, DETOUR), r#"<TimeoutTimer msec="20s"/>"#);
    let test_case =
        TestCase::new(&tree).with_faults("{kind: delay, message: goal_request, by: 9s, for: 1ms}");
    let run = test_case.with_executor_fault(10, ExecutorFault::KillBoth(ms(10))).run();
    let orphaned = run.goals.iter().find(|goal| goal.owner == Some(FIRST_EXECUTOR)).unwrap();
    assert_eq!((orphaned.started_at, orphaned.status), (ms(9001), GoalStatus::Canceled));
}

#[test]
fn the_next_start_sends_nothing_while_a_hung_server_may_hold_an_orphaned_goal() {
    let test_case =
        TestCase::new(DETOUR).with_faults("{kind: hang, server: navigator, from: 1ms, for: 20s}");
    let run = test_case.with_executor_fault(10, ExecutorFault::KillBoth(ms(10))).run();
    run.assert_sent([NAVIGATE]);
    assert_eq!(get_second_exit_code(&run), 3);
}

#[test]
fn a_late_server_gets_the_full_timeout_to_report_an_orphaned_goal() {
    for downtime in ["5s", "9s"] {
        let faults = format!("{{kind: down, from: 1099ms, for: {downtime}}}");
        let test_case = TestCase::new(DIRECT)
            .with_faults(&faults)
            .with_executor_fault(1000, ExecutorFault::KillBoth(ms(100)));
        assert_eq!(get_second_exit_code(&test_case.run()), 0);
    }
}
