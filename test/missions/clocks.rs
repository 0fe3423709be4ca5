//! Under `use_sim_time` trees run on `/clock`, and the protocol on the steady clock.

use std::time::Duration;

use navtree::failure::Reason;
use navtree::protocol::{Event, GoalStatus};

use crate::harness::{ClockChange, ExecutorFault, TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, WAIT, assert_millis, fallback, with_timeout};

/// Returns when a drive with a 1 s timeout is cancelled, given the clock `changes`.
fn measure_cancel_time(changes: &[(u64, ClockChange)]) -> Duration {
    let run = TestCase::new(&with_timeout(1000, DETOUR))
        .with_clock(changes)
        .run()
        .assert_failure(Reason::TimedOut);
    run.assert_sent([NAVIGATE])[0].cancel_time()
}

#[test]
fn a_timeout_counts_simulated_seconds_at_any_clock_rate() {
    assert_millis(measure_cancel_time(&[(0, ClockChange::Rate(0.2))]), 5000..=5010);
    assert_millis(measure_cancel_time(&[(0, ClockChange::Rate(5.0))]), 200..=210);
}

#[test]
fn a_pause_neither_fires_nor_disarms_a_timeout() {
    for pause in [ClockChange::Rate(0.0), ClockChange::Silence] {
        assert_millis(
            measure_cancel_time(&[(500, pause), (6500, ClockChange::Rate(1.0))]),
            7000..=7010,
        );
    }
}

#[test]
fn a_jump_in_either_direction_or_a_reset_adds_no_time() {
    for jump in [ClockChange::Forward(ms(5001)), ClockChange::Back(ms(60_000)), ClockChange::Reset]
    {
        assert_millis(measure_cancel_time(&[(500, jump)]), 1000..=1010);
    }
}

#[test]
fn a_step_forward_counts_up_to_max_clock_step() {
    let step = [(500, ClockChange::Forward(ms(4990)))];
    assert_eq!(measure_cancel_time(&step), ms(500));
    let test_case = TestCase::new(&with_timeout(1000, DETOUR)).with_clock(&step);
    let run = test_case.with_settings(|settings| settings.max_clock_step = ms(2000)).run();
    assert_millis(run.assert_sent([NAVIGATE])[0].cancel_time(), 1000..=1010);
}

#[test]
fn a_step_back_clears_tf() {
    let tree = fallback(r#"<TimeoutTimer msec="1s"/>"#, DETOUR);
    let test_case = |change| {
        TestCase::new(&tree)
            .with_faults("{kind: silent_tf, from: 400ms, for: 1600ms}")
            .with_clock(&[(500, change)])
    };
    assert_eq!(
        test_case(ClockChange::Reset).run().assert_success().assert_sent([NAVIGATE])[0].sent_at,
        ms(2000)
    );
    let forward = test_case(ClockChange::Forward(ms(9000))).run().assert_success();
    assert_millis(forward.assert_sent([NAVIGATE])[0].sent_at, 1000..=1010);
}

#[test]
fn a_child_goal_is_owned_even_if_a_reset_stamps_it_before_its_parent() {
    // The navigator's second recovery is the first goal that the wait server ever lists.
    let test_case =
        TestCase::new(&with_timeout(2000, DETOUR)).with_obstacles("{at: 4;0, radius: 1}");
    let run =
        test_case.with_faults("{kind: orphan}").with_clock(&[(500, ClockChange::Reset)]).run();
    let wait = run.goals.iter().find(|goal| goal.action == WAIT).unwrap();
    assert_eq!(wait.status, GoalStatus::Canceled);
}

#[test]
fn without_use_sim_time_the_clock_topic_is_ignored() {
    let test_case = TestCase::new(&with_timeout(1000, DETOUR)).with_event(100, Event::Clock(ms(0)));
    let run = test_case.with_event(200, Event::Clock(ms(4000))).run();
    assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), ms(1000));
}

#[test]
fn a_cancel_works_while_the_clock_is_paused() {
    let test_case = TestCase::new(DIRECT).with_clock(&[(500, ClockChange::Silence)]);
    let run = test_case
        .with_executor_fault(1000, ExecutorFault::Signals(ms(1)))
        .run()
        .assert_exit_code(130);
    assert_eq!(run.assert_sent([FOLLOW])[0].status, GoalStatus::Canceled);
}

#[test]
fn protocol_timeouts_run_while_the_clock_is_paused() {
    let test_case = TestCase::new(DETOUR).with_faults("{kind: hang, server: navigator, from: 1s}");
    let run = test_case.with_clock(&[(500, ClockChange::Silence)]).run().assert_exit_code(3);
    assert_millis(run.assert_logged("server_lost"), 1000..=6000);
    assert_eq!(
        run.exit_time(),
        run.assert_logged("server_lost") + ms(5000) + crate::ZERO_VELOCITY_BURST_DURATION
    );
}

#[test]
fn protocol_timeouts_do_not_shrink_with_a_fast_clock() {
    let test_case =
        TestCase::new(&with_timeout(5000, DIRECT)).with_faults("{kind: slow_cancel, by: 4s}");
    test_case.with_clock(&[(0, ClockChange::Rate(5.0))]).run().assert_failure(Reason::TimedOut);
}
