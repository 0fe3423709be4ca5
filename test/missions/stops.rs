//! A halted goal is cancelled, the next motion waits for its end, and the stop is confirmed.

use navtree::failure::Reason;
use navtree::protocol::{Command, GoalStatus};

use crate::harness::{ExecutorFault, NEVER, TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, ZERO_VELOCITY_BURST_DURATION};
use crate::{assert_millis, fallback, race, sequence, with_timeout};

const NEARBY: &str = r#"<NavigateDetour goal="1;1"/>"#;

/// Creates a case in which `leaf` is cancelled at 1 s, under `faults`.
fn create_timeout_case(leaf: &str, faults: &str) -> TestCase {
    TestCase::new(&with_timeout(1000, leaf)).with_faults(faults)
}

fn create_fallback_case(leaf: &str, faults: &str) -> TestCase {
    TestCase::new(&fallback(&with_timeout(1000, leaf), NEARBY)).with_faults(faults)
}

#[test]
fn a_goal_that_is_accepted_long_after_its_halt_is_cancelled() {
    let test_case = TestCase::new(&race(DETOUR, r#"<TimeoutTimer msec="1"/>"#));
    let run = test_case
        .with_faults("{kind: delay, message: goal_request, by: 3s}")
        .run()
        .assert_exit_code(1);
    let [goal] = run.assert_sent([NAVIGATE]);
    assert_eq!((goal.started_at, goal.status), (ms(3001), GoalStatus::Canceled));
    assert_millis(goal.ended_at - goal.started_at, 0..=40);
}

#[test]
fn a_goal_that_is_halted_in_the_tick_that_requested_it_is_never_sent() {
    TestCase::new(&race(DETOUR, "<AlwaysSuccess/>")).run().assert_success().assert_sent([]);
}

#[test]
fn lost_replies_leave_one_goal_which_is_cancelled_by_its_id() {
    for message in ["goal_reply", "cancel_request", "cancel_reply", "result_reply", "status"] {
        let faults = format!("{{kind: loss, message: {message}, for: 2s}}");
        let run = create_timeout_case(DIRECT, &faults).run().assert_failure(Reason::TimedOut);
        assert_eq!(run.assert_sent([FOLLOW])[0].status, GoalStatus::Canceled);
    }
}

#[test]
fn the_next_motion_waits_for_the_end_of_a_slow_cancel() {
    let run = create_fallback_case(DIRECT, "{kind: slow_cancel, by: 2s}").run().assert_success();
    let [first, second] = run.assert_sent([FOLLOW, NAVIGATE]);
    assert_millis(first.ended_at, 3000..=3100);
    assert_eq!(second.sent_at, first.ended_at + ms(1));
}

#[test]
fn a_stop_is_confirmed_after_the_goals_end_and_not_after_the_cancels_reply() {
    let run = create_timeout_case(DIRECT, "{kind: slow_cancel, by: 1s}").run().assert_exit_code(1);
    assert_millis(
        run.assert_logged("stop confirmed") - run.assert_sent([FOLLOW])[0].ended_at,
        200..=500,
    );
}

#[test]
fn a_goal_that_ignores_its_cancel_blocks_all_motion_and_is_reported() {
    for kind in ["refuse_cancel", "ignore_cancel"] {
        let run =
            create_fallback_case(DIRECT, &format!("{{kind: {kind}}}")).run().assert_exit_code(3);
        let [goal] = run.assert_sent([FOLLOW]);
        assert_eq!(run.assert_logged("stop not confirmed"), ms(6000));
        assert_eq!(run.exit_time(), ms(6000) + ZERO_VELOCITY_BURST_DURATION);
        let result_line = run.summary().format_result();
        assert!(
            result_line.contains(&goal.id.to_string())
                && result_line.contains("may still be running")
        );
    }
}

#[test]
fn a_robot_that_coasts_after_its_goals_end_is_reported() {
    let run = create_timeout_case(DIRECT, "{kind: roll_on, by: 10s}").run().assert_exit_code(3);
    assert_eq!(run.assert_logged("still moves"), run.assert_sent([FOLLOW])[0].ended_at + ms(3001));
    create_timeout_case(DIRECT, "{kind: roll_on, by: 2s}").run().assert_exit_code(1);
}

#[test]
fn silent_sensors_are_never_a_confirmed_stop_even_after_a_success() {
    let faults = "{kind: silent_odometry, from: 1ms}, {kind: silent_tf, from: 1ms}";
    let run = TestCase::new("<Spin/>").with_faults(faults).run().assert_exit_code(3);
    run.assert_logged("there is no fresh odometry on odom or TF from odom to base_link");
}

#[test]
fn zero_velocity_is_sent_only_after_an_unconfirmed_stop_and_to_a_stop_topic() {
    let count_zero_velocities = |faults, topic: &str| {
        let run = create_timeout_case(DIRECT, faults)
            .with_settings(|settings| settings.stop_topic = topic.into())
            .run();
        run.commands().filter(|(.., command)| **command == Command::ZeroVelocity).count()
    };
    assert_eq!(count_zero_velocities("{kind: refuse_cancel}", "cmd_vel"), 10);
    assert_eq!(count_zero_velocities("{kind: refuse_cancel}", ""), 0);
    assert_eq!(count_zero_velocities("", "cmd_vel"), 0);
}

#[test]
fn a_child_goal_that_outlives_its_navigator_goal_is_cancelled_and_awaited() {
    let run = create_fallback_case(DETOUR, "{kind: orphan}").run().assert_success();
    let [first, second] = run.assert_sent([NAVIGATE, NAVIGATE]);
    let orphan = run.goals.iter().rfind(|goal| goal.parent == Some(first.id)).unwrap();
    assert_eq!(
        (orphan.cancel_time(), second.sent_at),
        (first.ended_at + ms(1), orphan.ended_at + ms(1))
    );
}

#[test]
fn the_child_goal_of_a_hung_navigator_is_cancelled() {
    let run = create_timeout_case(DETOUR, "{kind: hang, server: navigator, from: 500ms}").run();
    let child_goal = run.goals.iter().find(|goal| goal.parent.is_some()).unwrap();
    assert_eq!(child_goal.status, GoalStatus::Canceled);
    assert_millis(child_goal.cancel_time(), 1000..=2100);
    run.assert_exit_code(3);
}

#[test]
fn an_old_status_list_does_not_revive_a_goal_that_has_ended() {
    for late in [30, 60, 300] {
        let faults = format!("{{kind: repeat, message: status, by: {late}ms}}");
        let run = create_timeout_case(DETOUR, &faults).run().assert_exit_code(1);
        assert_eq!(run.find_log_times("stop confirmed").len(), 1, "{run}");
    }
}

#[test]
fn an_orphan_that_appears_late_is_not_classified_as_foreign() {
    let faults = "{kind: orphan}, {kind: delay, server: controller, message: status, by: 1500ms}";
    let run = create_timeout_case(DETOUR, faults).run().assert_exit_code(3);
    let orphan = run.goals.iter().find(|goal| goal.parent.is_some()).unwrap();
    assert_eq!(
        (orphan.cancel_time(), orphan.status),
        (run.assert_logged("the robot still moves"), GoalStatus::Canceled)
    );
}

#[test]
fn a_reactive_change_of_branch_gives_cancel_end_and_new_goal_in_that_order() {
    let flip = r#"<Sleep msec="700"/><Script code="is_near := true"/><AlwaysRunning/>"#;
    let choice =
        format!(r#"<WhileDoElse><ScriptCondition code="is_near"/>{NEARBY}{DIRECT}</WhileDoElse>"#);
    let tree =
        sequence(r#"<Script code="is_near := false"/>"#, &race(&sequence(flip, ""), &choice));
    let run =
        TestCase::new(&tree).with_faults("{kind: slow_cancel, by: 1s}").run().assert_success();
    let [old, new] = run.assert_sent([FOLLOW, NAVIGATE]);
    assert!(old.cancel_time() < old.ended_at && old.ended_at < new.sent_at, "{run}");
}

#[test]
fn two_motions_in_a_parallel_run_sequentially() {
    let tree = format!(r#"<Parallel success_count="2">{DIRECT}{NEARBY}</Parallel>"#);
    let run = TestCase::new(&tree).run().assert_success();
    let [first, second] = run.assert_sent([NAVIGATE, FOLLOW]);
    assert!(first.ended_at < second.sent_at);
}

#[test]
fn a_halt_reaches_a_drive_under_every_control_and_decorator() {
    // Each parent with its children: `D` is the drive, and `S` is AlwaysSuccess.
    let parents = [
        ("Sequence", "D"),
        ("AsyncSequence", "D"),
        ("SequenceWithMemory", "D"),
        ("ReactiveSequence", "SD"),
        ("Fallback", "D"),
        ("AsyncFallback", "D"),
        ("ReactiveFallback", "D"),
        ("Parallel", "SD"),
        ("ParallelAll", "SD"),
        ("IfThenElse", "SD"),
        ("WhileDoElse", "SD"),
        ("TryCatch", "DS"),
        (r#"Switch2 variable="a" case_1="a" case_2="b""#, "DSS"),
        (r#"Timeout msec="9000""#, "D"),
        (r#"Delay delay_msec="10""#, "D"),
        (r#"RetryUntilSuccessful num_attempts="2""#, "D"),
        (r#"Repeat num_cycles="2""#, "D"),
        ("Inverter", "D"),
        ("ForceSuccess", "D"),
        ("ForceFailure", "D"),
        ("KeepRunningUntilFailure", "D"),
        ("RunOnce", "D"),
        (r#"Precondition if="true""#, "D"),
        (r#"LoopInt queue="1;2""#, "D"),
        (r#"SkipUnlessUpdated entry="key""#, "D"),
        (r#"WaitValueUpdate entry="key""#, "D"),
    ];
    for (tag, children) in parents {
        let child = |letter| if letter == 'D' { DETOUR } else { "<AlwaysSuccess/>" };
        let children: String = children.chars().map(child).collect();
        let parent = format!("<{tag}>{children}</{}>", tag.split(' ').next().unwrap());
        let run = TestCase::new(&with_timeout(1000, &parent))
            .with_input("key", "1")
            .run()
            .assert_failure(Reason::TimedOut);
        assert_eq!(
            (run.assert_sent([NAVIGATE])[0].cancel_time(), run.running_goal_count()),
            (ms(1000), 0),
            "{tag}"
        );
    }
}

#[test]
fn a_thousand_interruptions_around_acceptance_and_completion_leave_no_goal() {
    // The robot is already at this goal, so the server finishes within two control cycles.
    let attempt = |millis| with_timeout(millis, r#"<NavigateDirect goal="0;0"/>"#);
    let mut statuses = Vec::new();
    for seed in 0..10 {
        let attempts: String =
            (1..=100).map(|n| fallback(&attempt(n), "<AlwaysSuccess/>")).collect();
        let mut test_case =
            TestCase::new(&sequence(&attempts, "")).with_faults("{kind: delay, by: 0ms..9ms}");
        test_case.seed = seed;
        let run = test_case.run().assert_success();
        assert_eq!(run.running_goal_count(), 0);
        assert!(run.goals.array_windows().all(|[one, next]| one.ended_at < next.sent_at));
        statuses.extend(run.goals.iter().map(|goal| (goal.status, goal.cancel_time() < NEVER)));
    }
    for race in [(GoalStatus::Canceled, true), (GoalStatus::Succeeded, true)] {
        assert!(statuses.contains(&race), "no goal ended as {race:?}");
    }
}

#[test]
fn a_second_signal_never_shortens_a_stop() {
    let test_case = TestCase::new(DIRECT).with_faults("{kind: slow_cancel, by: 2s}");
    let run = test_case
        .with_executor_fault(1000, ExecutorFault::Signals(ms(100)))
        .run()
        .assert_exit_code(130);
    assert_eq!(run.assert_sent([FOLLOW])[0].cancel_time(), ms(1000));
    assert_eq!(run.exit_time(), run.assert_logged("stop confirmed"));
}
