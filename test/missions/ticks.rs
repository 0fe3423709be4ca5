//! Ticks keep a fixed rate, and reactions do not wait for one.

use navtree::failure::Reason;

use crate::harness::{ClockChange, ExecutorFault, TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE};
use crate::{assert_millis, fallback, race, retry, sequence, with_timeout};

/// Fails immediately, and logs each failure.
const INSTANT_FAILURE: &str = r#"<WaitAndRetry duration="0"/>"#;

fn create_timer(millis: u64) -> String {
    format!(r#"<TimeoutTimer msec="{millis}"/>"#)
}

#[test]
fn the_rate_does_not_drift_whatever_extra_ticks_there_are() {
    let tree = race(&create_timer(60_010), &retry(-1, &create_timer(77)));
    for (rate, count) in [(20.0, 1201), (30.0, 1801), (2.0, 121)] {
        let ticks = TestCase::new(&tree).with_tick_rate(rate).run().summary().ticks;
        assert_eq!((ticks.count, ticks.overruns), (count, 0), "{rate} Hz");
    }
}

#[test]
fn a_suspended_executor_counts_its_overruns_and_does_not_catch_up() {
    let run = TestCase::new(&create_timer(3010))
        .with_executor_fault(1010, ExecutorFault::Freeze(ms(1000)))
        .run();
    let ticks = run.summary().ticks;
    assert_eq!((ticks.count, ticks.overruns), (42, 19));
    assert_eq!(format!("{:.1}", ticks.rate), "13.8");
}

#[test]
fn slow_servers_cause_no_overruns() {
    let tree = fallback(&with_timeout(3000, DIRECT), DETOUR);
    let run = TestCase::new(&tree)
        .with_faults("{kind: delay, by: 400ms}, {kind: slow_cancel, by: 2s}")
        .run();
    assert_eq!(run.assert_success().summary().ticks.overruns, 0);
}

#[test]
fn a_monitor_keeps_its_rate_during_a_slow_cancel() {
    let monitor = retry(-1, r#"<TimeoutTimer name="monitor" msec="100"/>"#);
    let tree = race(&monitor, &fallback(&with_timeout(1000, DIRECT), DETOUR));
    let run =
        TestCase::new(&tree).with_faults("{kind: slow_cancel, by: 2s}").run().assert_success();
    let expected: Vec<_> = (1..=40).map(|index| ms(100 * index)).collect();
    assert_eq!(run.find_log_times("monitor failed")[..40], expected);
}

#[test]
fn at_two_hertz_a_deadline_cancels_immediately_in_each_form() {
    let forms = [
        with_timeout(1234, DETOUR),
        race(DETOUR, &create_timer(1234)),
        race(DETOUR, &with_timeout(1234, "<AlwaysRunning/>")),
    ];
    for tree in forms {
        let run = TestCase::new(&tree).with_tick_rate(2.0).run().assert_failure(Reason::TimedOut);
        assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), ms(1234));
    }
}

#[test]
fn at_two_hertz_the_next_goal_is_sent_as_soon_as_the_last_has_ended() {
    let halted = fallback(&with_timeout(620, DIRECT), "<AlwaysSuccess/>");
    for first in [r#"<NavigateDirect goal="1;0"/>"#, &halted] {
        let run =
            TestCase::new(&sequence(first, DETOUR)).with_tick_rate(2.0).run().assert_success();
        let [first, next] = run.assert_sent([FOLLOW, NAVIGATE]);
        assert_eq!(next.sent_at, first.ended_at + ms(1));
    }
}

#[test]
fn between_a_result_and_a_deadline_the_first_wins() {
    let leaf = r#"<NavigateDetour goal="1.5;0"/>"#;
    let result = TestCase::new(leaf).run().summary().duration.as_millis() as u64;
    let forms: [fn(u64, &str) -> String; 3] = [
        with_timeout,
        |timeout, leaf| race(leaf, &create_timer(timeout)),
        |timeout, leaf| race(&create_timer(timeout), leaf),
    ];
    for form in forms {
        TestCase::new(&form(result + 1, leaf)).with_tick_rate(1.0).run().assert_success();
        TestCase::new(&form(result - 1, leaf))
            .with_tick_rate(1.0)
            .run()
            .assert_failure(Reason::TimedOut);
    }
}

#[test]
fn a_deadline_may_fall_on_any_step_of_a_retry_and_each_run_repeats_exactly() {
    for timeout in 1..=40 {
        let test_case =
            TestCase::new(&with_timeout(timeout, &retry(-1, r#"<NavigateDetour goal="40;0"/>"#)));
        let run = test_case.run().assert_failure(Reason::TimedOut);
        assert_eq!((run.summary().duration, run.running_goal_count()), (ms(timeout), 0));
        assert_eq!(run.to_string(), test_case.run().to_string());
    }
}

#[test]
fn a_few_instant_retries_take_no_time() {
    let run = TestCase::new(&retry(10, INSTANT_FAILURE))
        .with_tick_rate(2.0)
        .run()
        .assert_failure(Reason::NoGoal);
    assert_eq!((run.find_log_times("no_goal").len(), run.exit_time()), (10, ms(0)));
}

#[test]
fn an_endless_retry_of_an_instant_failure_keeps_to_a_budget_and_to_its_deadline() {
    let run = TestCase::new(&with_timeout(1025, &retry(-1, INSTANT_FAILURE)))
        .run()
        .assert_failure(Reason::TimedOut);
    assert_eq!(run.exit_time(), ms(1025));
    let per_period = run.find_log_times("no_goal").len() / 21;
    assert!((2..=40).contains(&per_period), "{per_period}");
}

#[test]
fn an_endless_retry_does_not_spin_while_the_clock_is_paused() {
    let test_case = TestCase::new(&with_timeout(100, &retry(-1, INSTANT_FAILURE)));
    let run =
        test_case.with_clock(&[(10, ClockChange::Rate(0.0)), (9000, ClockChange::Rate(1.0))]).run();
    assert!(run.find_log_times("no_goal").len() < 150);
}

#[test]
fn an_endless_retry_does_not_starve_a_goals_end() {
    let tree = race(&retry(-1, "<AlwaysFailure/>"), DETOUR);
    let run = TestCase::new(&tree).with_tick_rate(2.0).run().assert_success();
    assert_millis(run.summary().duration - run.assert_sent([NAVIGATE])[0].ended_at, 1..=1);
}
