//! A stop is confirmed by fresh sensor data, and the base stops when its controller crashes.

use std::time::Duration;

use navtree::failure::Reason;
use navtree::geometry::Twist;
use navtree::protocol::{Action, Command, Event, VelocitySender};

use crate::harness::{ClockChange, ExecutorFault, FIRST_EXECUTOR, GUARD, History, TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, assert_millis, sequence, with_timeout};

const COASTING_FAULT: &str = "{kind: roll_on, by: 10s}";
const CONTROLLER_CRASH: &str =
    "{kind: no_command_timeout}, {kind: down, server: controller, from: 2s}";

/// Creates a drive that is cancelled after 1 s, under `faults`.
fn create_cancelled_drive(faults: &str) -> TestCase {
    TestCase::new(&with_timeout(1000, DIRECT)).with_faults(faults)
}

fn find_zero_velocities(run: &History, client: usize) -> Vec<Duration> {
    let zero_velocities = run
        .commands()
        .filter(|&(_, sender, command)| sender == client && *command == Command::ZeroVelocity);
    zero_velocities.map(|(time, ..)| time).collect()
}

fn create_foreign_command(linear: f64) -> Event {
    Event::VelocityCommand {
        sender: VelocitySender::Foreign,
        twist: Twist { linear, angular: 0.0 },
    }
}

#[test]
fn any_fresh_source_that_shows_motion_prevents_the_confirmation() {
    for (faults, source) in [
        ("{kind: no_twist}, {kind: silent_tf, from: 500ms}", "the odometry's pose"),
        ("{kind: no_twist}, {kind: pose_noise}", "the odometry's pose"),
        ("{kind: stuck_odometry}", "TF"),
        ("{kind: silent_odometry}", "TF"),
        ("{kind: stale_tf, from: 500ms}", "the odometry's twist"),
    ] {
        let run = create_cancelled_drive(&format!("{COASTING_FAULT}, {faults}"))
            .run()
            .assert_exit_code(3);
        run.assert_logged(&format!("the robot still moves: {source} shows 0."));
    }
}

#[test]
fn odometry_that_reports_a_standstill_waits_for_slow_tf() {
    let test_case = create_cancelled_drive(COASTING_FAULT).filter(|time, event| match event {
        Event::Odometry(odometry) => {
            (odometry.twist, odometry.pose) = (Twist::default(), Some(Default::default()));
            true
        }
        Event::Transform(_) => time.as_millis() % 800 == 0,
        _ => true,
    });
    test_case.run().assert_exit_code(3).assert_logged("TF shows");
}

#[test]
fn exact_poses_show_a_creep_just_above_the_threshold() {
    let test_case = TestCase::new(&with_timeout(1000, r#"<BackUp backup_speed="0.03"/>"#));
    let run = test_case
        .with_faults("{kind: roll_on, by: 4s}, {kind: no_twist}")
        .run()
        .assert_exit_code(3);
    run.assert_logged("shows 0.03 m/s");
}

#[test]
fn repeated_stamps_confirm_no_stop() {
    let faults = "{kind: stuck_odometry}, {kind: stale_tf, from: 1ms}";
    create_cancelled_drive(faults)
        .run()
        .assert_exit_code(3)
        .assert_logged("there is no fresh odometry");
}

#[test]
fn a_healthy_robot_with_imperfect_sensors_raises_no_alarm() {
    for faults in [
        "{kind: pose_noise}",
        "{kind: pose_noise}, {kind: no_twist}",
        "{kind: pose_noise}, {kind: silent_odometry}",
        "{kind: jumping_tf}",
        "{kind: no_odometry_at_rest}",
        "{kind: stuck_odometry, from: 500ms}",
    ] {
        for seed in 0..20 {
            let run = TestCase { seed, ..create_cancelled_drive(faults) }
                .run()
                .assert_failure(Reason::TimedOut);
            assert_millis(
                run.assert_logged("stop confirmed") - run.assert_sent([FOLLOW])[0].ended_at,
                200..=2500,
            );
        }
    }
}

#[test]
fn noisy_poses_at_five_hertz_confirm_a_stop() {
    for seed in 0..20 {
        let test_case =
            create_cancelled_drive("{kind: pose_noise}, {kind: no_twist}").filter(|time, event| {
                !matches!(event, Event::Odometry(_) | Event::Transform(_))
                    || time.as_millis() % 200 == 0
            });
        TestCase { seed, ..test_case }.run().assert_failure(Reason::TimedOut);
    }
}

#[test]
fn a_mission_starts_on_a_base_that_publishes_no_odometry_at_rest() {
    let run =
        TestCase::new(DIRECT).with_faults("{kind: no_odometry_at_rest}").run().assert_success();
    assert_eq!(run.assert_final_position(4.0, 0.0).assert_logged("the mission starts"), ms(0));
}

#[test]
fn the_first_tick_waits_for_a_source_whose_stamp_advances() {
    let faults = "{kind: silent_odometry, for: 5s}, {kind: silent_tf, for: 5s}";
    let run = TestCase::new("<Spin/>").with_faults(faults).run().assert_success();
    assert_eq!(
        run.assert_logged("waiting for odometry on odom or TF from odom to base_link"),
        ms(1000)
    );
    assert_eq!(run.assert_sent([Action::SPIN])[0].sent_at, ms(5050));
}

#[test]
fn no_motion_starts_once_every_source_has_stopped_publishing() {
    let tree = sequence(r#"<Sleep msec="3s"/>"#, "<Spin/>");
    let silence = |end| {
        format!("{{kind: silent_odometry, from: 1s, for: {end}}}, {{kind: silent_tf, from: 1s}}")
    };
    let run =
        TestCase::new(&tree).with_faults(&silence("1min")).run().assert_failure(Reason::NoReading);
    run.assert_sent([]);
    assert_eq!(run.exit_time(), ms(33_000));
    let run = TestCase::new(&tree).with_faults(&silence("3s")).run().assert_success();
    assert_eq!(run.assert_sent([Action::SPIN])[0].sent_at, ms(4000));
}

/// Pauses the simulator from 1.1 s to 20 s, while the robot brakes.
fn with_simulator_pause(test_case: TestCase) -> TestCase {
    test_case.with_clock(&[(1100, ClockChange::Silence), (20_000, ClockChange::Rate(1.0))]).filter(
        |time, event| {
            !matches!(event, Event::Odometry(_) | Event::Transform(_))
                || !(ms(1100)..ms(20_000)).contains(&time)
        },
    )
}

#[test]
fn a_paused_simulator_raises_no_alarm() {
    for faults in ["", "{kind: slow_cancel, by: 20s}"] {
        let run = with_simulator_pause(create_cancelled_drive(faults))
            .run()
            .assert_failure(Reason::TimedOut);
        assert_millis(run.assert_logged("stop confirmed"), 20_200..=22_000);
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_paused_simulator() {
    let test_case = with_simulator_pause(create_cancelled_drive(""))
        .with_executor_fault(8000, ExecutorFault::Signals(ms(1)));
    assert_eq!(test_case.run().assert_exit_code(3).assert_logged("stop not confirmed"), ms(8000));
}

#[test]
fn the_base_stops_within_two_seconds_of_its_controllers_crash() {
    for drive in [DIRECT, DETOUR] {
        let run = TestCase::new(drive).with_faults(CONTROLLER_CRASH).run();
        assert_millis(run.stationary_since(), 2001..=4000);
    }
}

#[test]
fn the_base_stops_when_its_controller_restarts_immediately() {
    let faults =
        "{kind: no_command_timeout}, {kind: down, server: controller, from: 2s, for: 600ms}";
    let run = TestCase::new(DIRECT).with_faults(faults).run().assert_failure(Reason::ServerLost);
    assert_millis(run.stationary_since(), 2001..=4000);
}

#[test]
fn an_empty_stop_topic_sends_nothing_to_a_base_whose_controller_has_crashed() {
    let test_case = TestCase::new(DIRECT)
        .with_faults(CONTROLLER_CRASH)
        .with_settings(|settings| settings.stop_topic = "".into());
    assert_eq!(find_zero_velocities(&test_case.run().assert_exit_code(3), FIRST_EXECUTOR), []);
}

#[test]
fn the_guard_stops_a_base_whose_controller_has_crashed() {
    let run = TestCase::new(DETOUR)
        .with_faults(CONTROLLER_CRASH)
        .with_executor_fault(2000, ExecutorFault::Kill)
        .run();
    assert_millis(find_zero_velocities(&run, GUARD)[0], 2001..=3500);
    assert_millis(run.stationary_since(), 2001..=4000);
}

#[test]
fn the_guard_sends_zero_velocity_only_if_its_stop_is_not_confirmed() {
    let kill = |faults| {
        TestCase::new(DIRECT)
            .with_faults(faults)
            .with_executor_fault(1000, ExecutorFault::Kill)
            .run()
    };
    assert_eq!(find_zero_velocities(&kill(COASTING_FAULT), GUARD).len(), 10);
    let healthy = kill("");
    assert_eq!(find_zero_velocities(&healthy, GUARD), []);
    healthy.assert_logged("stop confirmed");
}

#[test]
fn the_guard_completes_a_stop_that_the_executor_was_waiting_for() {
    let run =
        create_cancelled_drive(COASTING_FAULT).with_executor_fault(2000, ExecutorFault::Kill).run();
    assert!(run.assert_sent([FOLLOW])[0].journal_removed_at < ms(2000));
    assert_millis(find_zero_velocities(&run, GUARD)[0], 5000..=5100);
}

#[test]
fn a_controller_that_commands_is_not_overridden_though_its_replies_are_lost() {
    let faults = "{kind: loss, server: controller, message: result_reply, from: 1s, for: 3s}";
    let run = TestCase::new(DIRECT).with_faults(faults).run().assert_success();
    assert_eq!(find_zero_velocities(&run, FIRST_EXECUTOR), []);
}

#[test]
fn an_operator_is_not_overridden_and_is_not_a_failure() {
    for start in ["500ms", "1100ms"] {
        let faults = format!("{{kind: joystick, from: {start}, for: 9s}}");
        let run = create_cancelled_drive(&faults).run().assert_failure(Reason::TimedOut);
        run.assert_logged(
            "an operator's velocity commands have taken over, so the stop is not checked",
        );
        assert_eq!(find_zero_velocities(&run, FIRST_EXECUTOR), []);
    }
}

#[test]
fn an_operator_is_not_overridden_after_the_controllers_crash() {
    let faults = format!("{CONTROLLER_CRASH}, {{kind: joystick, from: 2500ms}}");
    let run = TestCase::new(DIRECT).with_faults(&faults).run().assert_exit_code(3);
    assert_eq!(find_zero_velocities(&run, FIRST_EXECUTOR), []);
}

#[test]
fn a_relay_of_nav2s_commands_is_not_an_operator() {
    let relay = |test_case: TestCase, speed: fn(u64) -> f64| {
        (10..200).fold(test_case, |test_case, step| {
            test_case.with_event(50 * step + 1, create_foreign_command(speed(50 * step)))
        })
    };
    // A velocity smoother that brakes slowly, on a base that coasts.
    let braking =
        relay(create_cancelled_drive(COASTING_FAULT), |time| 0.5 - time as f64 / 30_000.0);
    braking.run().assert_exit_code(3);
    // A multiplexer that repeats the last command of a crashed controller.
    let repeating = relay(TestCase::new(DIRECT).with_faults(CONTROLLER_CRASH), |_| 0.4);
    assert_millis(find_zero_velocities(&repeating.run(), FIRST_EXECUTOR)[0], 2001..=4000);
}

#[test]
fn a_behaviour_that_coasts_past_its_end_during_a_pause_is_not_sent_again() {
    let tree = r#"<DriveOnHeading dist_to_travel="1.5" speed="0.5"/>"#;
    let test_case = TestCase::new(tree).with_faults("{kind: roll_on, by: 1s}");
    let run = test_case
        .with_event(2600, Event::Pause)
        .with_event(6000, Event::Resume)
        .run()
        .assert_success();
    assert!(run.pose.x > 1.5, "{}", run.pose);
    run.assert_sent([Action::DRIVE_ON_HEADING]);
}

#[test]
fn a_localisers_jump_is_not_progress_of_a_behaviour() {
    let test_case = TestCase::new(r#"<DriveOnHeading dist_to_travel="2" speed="0.4"/>"#).filter(
        |time, event| {
            if let Event::Transform(transform) = event
                && &*transform.parent == "map"
                && time > ms(1000)
            {
                transform.translation[0] += 0.8;
            }
            true
        },
    );
    test_case
        .with_event(2000, Event::Pause)
        .with_event(4000, Event::Resume)
        .run()
        .assert_success()
        .assert_final_position(2.0, 0.0);
}

#[test]
fn a_behaviour_of_unknown_progress_is_not_sent_again() {
    let test_case = TestCase::new(r#"<BackUp backup_dist="1" backup_speed="0.3"/>"#)
        .with_faults("{kind: silent_tf, from: 500ms}");
    let run = test_case.with_event(2000, Event::Pause).with_event(4000, Event::Resume).run();
    run.assert_failure(Reason::Interrupted).assert_sent([Action::BACKUP]);
}
