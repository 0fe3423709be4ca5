//! Each variant and each recovery strategy of `trees/`, with both of its outcomes.

use navtree::failure::Reason;
use navtree::protocol::{Action, Command, DynamicMessage, Event, GoalStatus, Topic};
use navtree::{Options, load_text};
use serde_json::json;

use crate::harness::{History, TestCase, ms};
use crate::{FOLLOW, NAVIGATE, assert_millis, race};

const THROUGH: Action = Action::NAVIGATE_THROUGH_POSES;
const SLOW: &str = "robot: {speed: 0.06}";

fn create_goal_case(name: &str) -> TestCase {
    TestCase::from_shipped_tree(name).with_input("goal_position", "4;0")
}

fn get_published_strings(run: &History) -> Vec<String> {
    let strings = run.commands().filter_map(|(.., command)| match command {
        Command::Publish { message, .. } => Some(message.string("data")?.into()),
        _ => None,
    });
    strings.collect()
}

#[test]
fn a_monitor_lets_an_arrival_succeed() {
    create_goal_case("with_monitor").run().assert_success().assert_final_position(4.0, 0.0);
}

#[test]
fn a_low_battery_cancels_the_drive_immediately() {
    let run = create_goal_case("with_monitor")
        .with_scenario_yaml("battery: {charge: 23.5%, lasts: 100s}")
        .run();
    let run = run.assert_failure(Reason::LowBattery);
    assert_millis(run.assert_sent([NAVIGATE])[0].cancel_time(), 4000..=4002);
}

#[test]
fn a_silent_or_unknown_battery_level_fails_the_monitor() {
    let silent = create_goal_case("with_monitor")
        .filter(|now, event| now < ms(1500) || !matches!(event, Event::Message { .. }));
    assert_millis(
        silent.run().assert_failure(Reason::NoReading).assert_sent([NAVIGATE])[0].cancel_time(),
        6000..=6002,
    );

    let message = DynamicMessage::from(json!({"percentage": null}));
    let unknown = Event::Message { topic: Topic(0), message, age: ms(0) };
    create_goal_case("with_monitor")
        .with_event(1500, unknown)
        .run()
        .assert_failure(Reason::NoReading);
}

#[test]
fn a_battery_percentage_from_0_to_100_is_supported() {
    let message = DynamicMessage::from(json!({"percentage": 15.0}));
    let low = Event::Message { topic: Topic(0), message, age: ms(0) };
    create_goal_case("with_monitor").with_event(1500, low).run().assert_failure(Reason::LowBattery);
}

#[test]
fn the_stages_approach_face_and_grasp() {
    let run = TestCase::from_shipped_tree("staged")
        .with_input("target", "0;-2")
        .run()
        .assert_success()
        .assert_final_position(0.0, -1.2);
    assert!((run.pose.yaw + 1.57).abs() < 0.15, "{}", run.pose);
    assert_eq!(run.goals.iter().filter(|goal| goal.request.is_some()).count(), 3);
}

#[test]
fn each_stage_has_its_own_timeout() {
    let stuck = "servers: {gripper_controller/gripper_cmd: {takes: 1min}}";
    let run = TestCase::from_shipped_tree("staged")
        .with_input("target", "3;0")
        .with_scenario_yaml(stuck)
        .run()
        .assert_failure(Reason::TimedOut);
    let grasp = run.goals.last().unwrap();
    assert_millis(grasp.cancel_time() - grasp.sent_at, 5000..=5000);
    assert_eq!(grasp.status, GoalStatus::Canceled);
}

#[test]
fn a_grasp_that_closes_on_nothing_fails() {
    let empty = "servers: {gripper_controller/gripper_cmd: {result: {reached_goal: false, stalled: false}}}";
    TestCase::new("<ExecuteGrasp/>").with_scenario_yaml(empty).run().assert_failure(Reason::Unmet);
}

#[test]
fn a_computed_timeout_is_factor_times_distance_over_speed() {
    create_goal_case("computed_limit").run().assert_success();
    let run = create_goal_case("computed_limit")
        .with_scenario_yaml(SLOW)
        .run()
        .assert_failure(Reason::TimedOut);
    let drive = run.goals_sent_to(NAVIGATE)[0];
    assert_millis(drive.cancel_time() - drive.sent_at, 19_900..=20_100);
}

#[test]
fn a_computed_timeout_has_a_minimum_and_may_use_the_straight_line() {
    let measure_timeout = |goal| {
        let compute = format!(r#"<ComputeTimeout goal_position="{goal}" straight_line="true"/>"#);
        let tree = crate::sequence(&compute, "<DynamicTimeout/>");
        TestCase::new(&tree).run().assert_failure(Reason::TimedOut).summary().duration
    };
    assert_millis(measure_timeout("0;3"), 14_999..=15_001);
    assert_millis(measure_timeout("0.1;0"), 10_000..=10_000);
}

#[test]
fn a_dynamic_timeout_needs_a_unit_and_more_than_zero() {
    for (value, expected_message) in [("30", "no unit"), ("0s", "not above 0"), ("-1s", "negative")]
    {
        let inputs = [("timeout_duration".into(), value.into())].into();
        let rejected =
            load_text("<DynamicTimeout/>", "t.xml", &Options { inputs, ..Options::default() });
        assert!(rejected.unwrap_err().to_string().contains(expected_message), "{value}");
    }
    let computed = crate::sequence(
        r#"<Script code="n := 3; timeout_duration := n * 10"/>"#,
        "<DynamicTimeout/>",
    );
    TestCase::new(&computed).run().assert_failure(Reason::BadValue);
}

#[test]
fn a_retry_continues_from_the_robots_position_and_fails_after_three_attempts() {
    create_goal_case("retry")
        .with_scenario_yaml("robot: {speed: 0.2}")
        .run()
        .assert_success()
        .assert_sent([NAVIGATE; 2]);
    create_goal_case("retry")
        .with_scenario_yaml(SLOW)
        .run()
        .assert_failure(Reason::TimedOut)
        .assert_sent([NAVIGATE; 3]);
}

#[test]
fn an_alternative_is_tried_only_for_the_reasons_that_the_tree_names() {
    let blocked = create_goal_case("alternative").with_obstacles("{at: 2;0, radius: 0.3}");
    blocked.run().assert_success().assert_sent([NAVIGATE]);
    let rejected =
        create_goal_case("alternative").with_faults("{kind: reject, server: controller}");
    rejected.run().assert_failure(Reason::Rejected).assert_sent([FOLLOW]);
}

#[test]
fn the_safe_state_is_reached_only_after_a_failure_which_still_counts() {
    create_goal_case("safe_state").run().assert_success().assert_final_position(4.0, 0.0);
    create_goal_case("safe_state")
        .with_scenario_yaml(SLOW)
        .run()
        .assert_failure(Reason::TimedOut)
        .assert_final_position(-2.0, 0.0);
}

fn run_escalation(messages: &str) -> History {
    create_goal_case("escalation")
        .with_scenario_yaml(&format!("robot: {{speed: 0.1}}\nmessages: [{messages}]"))
        .run()
}

#[test]
fn an_escalation_reports_the_failure_and_waits_for_a_valid_decision() {
    let format_decision =
        |at, decision| format!("{{topic: ~/decision, at: {at}, message: {{data: {decision}}}}}");
    let run = run_escalation(
        &[format_decision(5, "abort"), format_decision(40, "rety"), format_decision(50, "Retry")]
            .join(","),
    )
    .assert_success();
    assert_millis(run.assert_sent([NAVIGATE; 2])[1].sent_at, 50_000..=50_002);
    let [prompt, withdrawal] = &get_published_strings(&run)[..] else { panic!("{run}") };
    assert!(prompt.starts_with("Fallback/Timeout (tree.xml:") && prompt.contains("timed_out"));
    assert_eq!((withdrawal.as_str(), run.find_log_times("`rety` is no decision").len()), ("", 1));
}

#[test]
fn an_escalation_fails_on_abort_and_at_its_timeout() {
    run_escalation("{topic: ~/decision, at: 40, message: {data: abort}}")
        .assert_failure(Reason::Declined);
    let unanswered =
        TestCase::new(r#"<Escalate msec="2s"/>"#).run().assert_failure(Reason::TimedOut);
    assert_eq!(get_published_strings(&unanswered).last().unwrap(), "");
}

#[test]
fn the_chain_takes_the_main_route_then_the_alternate_then_the_safe_place() {
    TestCase::from_shipped_tree("chained")
        .run()
        .assert_success()
        .assert_final_position(6.5, 2.5)
        .assert_sent([THROUGH]);
    let slow_aisle = "slow_zones: [{at: 2;-1, radius: 1.3, speed: 0.04}]";
    let run = TestCase::from_shipped_tree("chained")
        .with_scenario_yaml(slow_aisle)
        .run()
        .assert_success()
        .assert_final_position(6.5, 2.5);
    run.assert_sent([THROUGH; 2]);
    let blocked = TestCase::from_shipped_tree("chained")
        .with_obstacles("{at: 5.05;1.35, size: [0.4, 1.6]}")
        .run();
    blocked
        .assert_success()
        .assert_final_position(-2.0, 0.0)
        .assert_sent([THROUGH, THROUGH, NAVIGATE]);
}

#[test]
fn a_gripper_does_not_wait_for_the_base() {
    let both =
        format!(r#"<Parallel success_count="2">{}<ExecuteGrasp/></Parallel>"#, crate::DETOUR);
    let run = TestCase::new(&race(&both, "<AlwaysRunning/>")).run().assert_success();
    assert!(
        run.goals.iter().filter(|goal| goal.request.is_some()).all(|goal| goal.sent_at == ms(0))
    );
}
