//! Conditions on topics require a current, readable message.

use std::sync::Arc;
use std::time::Duration;

use navtree::dispatch::{Dispatcher, Driver, MissionRequest};
use navtree::engine::{Context, Kind, Leaf, Node, NodeType, Status};
use navtree::failure::Reason;
use navtree::mission::{Mission, Summary};
use navtree::protocol::{
    Command, Endpoint, Event, GoalId, GoalResult, Topic, TopicMode, TopicStatus,
};
use navtree::settings::Settings;
use navtree::time::SteadyTime;
use navtree::{Options, load_text};
use serde_json::{Value as Json, json};

use crate::harness::{ClockChange, History, NEVER, TestCase, ms};
use crate::{DETOUR, NAVIGATE, assert_millis, race, sequence, with_timeout};

const IS_RELEASED: &str = "<Inverter><IsEmergencyStopPressed/></Inverter>";
const RELEASED: &str = "topic: emergency_stop, message: {data: false}";
const PRESSED: &str = "topic: emergency_stop, message: {data: true}";

/// Creates a case for the shipped tree at 1 Hz, with `messages` as the scenario's messages.
fn build_emergency_stop(messages: &str) -> TestCase {
    let test_case = TestCase::from_shipped_tree("emergency_stop")
        .with_input("goal_position", "4;0")
        .with_tick_rate(1.0);
    test_case.with_scenario_yaml(&format!("messages: [{messages}]"))
}

fn get_cancel_time(run: &History) -> Duration {
    run.goals_sent_to(NAVIGATE)[0].cancel_time()
}

fn create_message(fields: Json) -> Event {
    Event::Message { topic: Topic(0), message: fields.into(), age: Duration::ZERO }
}

fn create_status(publisher_count: usize, latched_count: usize, has_lost_publisher: bool) -> Event {
    let status =
        TopicStatus { publisher_count, latched_count, has_lost_publisher, ..Default::default() };
    Event::TopicStatus { topic: Topic(0), status }
}

#[test]
fn the_emergency_stop_tree_arrives_while_the_button_is_released() {
    for timing in ["every: 20ms", "every: 2s", "latched: true", "at: 3s"] {
        let run = build_emergency_stop(&format!("{{{RELEASED}, {timing}}}")).run().assert_success();
        assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), NEVER, "{timing}");
    }
}

#[test]
fn a_pressed_button_cancels_the_drive_at_its_message() {
    let messages = format!("{{{RELEASED}}}, {{{PRESSED}, at: 2345ms}}, {{{RELEASED}, at: 2.4s}}");
    let run = build_emergency_stop(&messages).run().assert_exit_code(1);
    assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), ms(2345));
    let result = run.summary().format_result();
    assert!(result.contains("/FailOnEmergencyStop/IsEmergencyStopPressed at "), "{result}");
}

#[test]
fn the_first_reading_is_logged_before_the_drive_starts() {
    let run = build_emergency_stop(&format!("{{{RELEASED}, at: 321ms}}")).run().assert_success();
    let log = run.to_string();
    let find_index = |text| log.find(text).unwrap_or_else(|| panic!("no `{text}` in:\n{log}"));
    assert!(find_index("has a reading") < find_index(" started: "), "{log}");
}

#[test]
fn no_drive_starts_before_the_first_message() {
    let run = build_emergency_stop("").run().assert_failure(Reason::TimedOut);
    run.assert_sent([]);
    assert_eq!(run.assert_logged("has no reading: emergency_stop has had no message"), ms(0));
    build_emergency_stop(&format!("{{{PRESSED}, at: 300ms}}"))
        .run()
        .assert_exit_code(1)
        .assert_sent([]);
    let run = build_emergency_stop(&format!("{{{RELEASED}, at: 321ms}}")).run().assert_success();
    assert_eq!(run.assert_sent([NAVIGATE])[0].sent_at, ms(321));
}

#[test]
fn a_silent_periodic_topic_halts_the_drive_until_its_next_message() {
    for (period, end_millis, cancel_time) in [(20, 2340, 3340), (1000, 3000, 6000)] {
        let first = format!("{{{RELEASED}, every: {period}ms, until: {end_millis}ms}}");
        let messages = format!("{first}, {{{RELEASED}, at: 20.5s, every: {period}ms}}");
        let run = build_emergency_stop(&messages).run().assert_success();
        let [halted, resumed] = run.assert_sent([NAVIGATE; 2]);
        assert_eq!((halted.cancel_time(), resumed.sent_at), (ms(cancel_time), ms(20_500)));
        assert_eq!(run.find_log_times("is periodic, but has been silent"), [ms(cancel_time)]);
    }
}

#[test]
fn a_sensor_whose_every_message_differs_is_periodic() {
    for (header, count) in [(json!({"header": {}}), 8), (json!({}), 30)] {
        let mut test_case = build_emergency_stop("");
        for index in 0..count {
            let mut fields = header.clone();
            (fields["data"], fields["noise"]) = (false.into(), (0.5 + index as f64).into());
            test_case = test_case.with_event(50 * index, create_message(fields));
        }
        assert_eq!(get_cancel_time(&test_case.run()), ms(50 * (count - 1) + 1000));
    }
}

#[test]
fn a_topic_that_publishes_on_change_stays_current() {
    let toggles = (0..9).map(|index| (200 * index, index % 2 == 1)).collect();
    let bounces = (0..41).map(|index| (3 * index, index % 2 == 1)).collect();
    let burst = (0..3).map(|index| (100 * index, false)).collect();
    let irregular = vec![(0, false), (100, false), (1200, false), (1300, false), (1900, false)];
    for messages in [toggles, bounces, burst, irregular] {
        let guarded = format!("<ReactiveSequence>{IS_RELEASED}{DETOUR}</ReactiveSequence>");
        let mut test_case = TestCase::new(&sequence(r#"<Sleep msec="2000"/>"#, &guarded));
        for &(time, data) in &messages {
            test_case = test_case.with_event(time, create_message(json!({"data": data})));
        }
        assert_eq!(get_cancel_time(&test_case.run().assert_success()), NEVER, "{messages:?}");
    }
}

#[test]
fn a_message_expires_when_its_publisher_leaves() {
    for (timing, time) in [("latched: true", 1234), ("every: 20ms", 50), ("latched: false", 3210)] {
        let run = build_emergency_stop(&format!("{{{RELEASED}, {timing}, dies: {time}ms}}")).run();
        assert_eq!(get_cancel_time(&run), ms(time), "{timing}");
        assert_eq!(run.assert_logged("has lost its publisher"), ms(time));
    }
}

#[test]
fn the_message_of_a_one_shot_publisher_stays_current() {
    let run = build_emergency_stop(&format!("{{{RELEASED}, dies: 100ms}}")).run().assert_success();
    assert_eq!(get_cancel_time(&run), NEVER);
}

#[test]
fn a_remaining_publisher_must_confirm_the_message_of_one_that_left() {
    let released = || create_message(json!({"data": false}));
    let create_test_case = || {
        let test_case = build_emergency_stop("").with_event(0, create_status(2, 2, false));
        test_case.with_event(1, released()).with_event(2200, create_status(1, 1, true))
    };
    assert_eq!(get_cancel_time(&create_test_case().run()), ms(2700));
    assert_eq!(
        get_cancel_time(&create_test_case().with_event(2300, released()).run().assert_success()),
        NEVER
    );
}

#[test]
fn a_last_message_that_arrives_after_its_publisher_left_expires_too() {
    let create_test_case = || {
        let test_case = build_emergency_stop(&format!("{{{RELEASED}, latched: true, dies: 1s}}"));
        test_case.with_event(1010, create_message(json!({"data": false})))
    };
    assert!(create_test_case().run().assert_failure(Reason::TimedOut).pose.x < 1.0);
    create_test_case().with_event(1100, create_status(1, 1, false)).run().assert_success();
}

#[test]
fn a_drive_beside_a_condition_with_no_reading_stops_under_any_parent() {
    let monitor = format!("<KeepRunningUntilFailure>{IS_RELEASED}</KeepRunningUntilFailure>");
    let reactive = format!("<ReactiveSequence>{IS_RELEASED}{DETOUR}</ReactiveSequence>");
    let trees = [
        format!("<ReactiveFallback><IsEmergencyStopPressed/>{DETOUR}</ReactiveFallback>"),
        format!("<WhileDoElse>{IS_RELEASED}{DETOUR}<AlwaysFailure/></WhileDoElse>"),
        format!("<PipelineSequence>{IS_RELEASED}{DETOUR}</PipelineSequence>"),
        race(&monitor, DETOUR),
        race(DETOUR, &monitor),
        format!(r#"<root BTCPP_format="3"><BehaviorTree ID="A">{reactive}</BehaviorTree></root>"#),
        reactive,
    ];
    let messages = format!(
        "messages: [{{{RELEASED}, at: 510ms, every: 20ms, until: 2330ms}}, \
         {{{RELEASED}, at: 9876ms, every: 20ms}}]"
    );
    for tree in trees {
        let run = TestCase::new(&tree)
            .with_tick_rate(1.0)
            .with_scenario_yaml(&messages)
            .run()
            .assert_success();
        let [halted, resumed] = run.assert_sent([NAVIGATE; 2]);
        let times = [halted.sent_at, halted.cancel_time(), resumed.sent_at];
        assert_eq!(times, [510, 3330, 9876].map(ms), "{tree}");
    }
}

#[test]
fn a_message_ages_during_a_pause() {
    let test_case = build_emergency_stop(&format!("{{{RELEASED}, every: 20ms, until: 3s}}"));
    let run = test_case.with_event(2100, Event::Pause).with_event(6000, Event::Resume).run();
    run.assert_failure(Reason::TimedOut).assert_sent([NAVIGATE]);
}

#[test]
fn a_message_does_not_age_while_the_simulator_is_paused() {
    let messages =
        format!("{{{RELEASED}, every: 20ms, until: 2s}}, {{{RELEASED}, at: 6s, every: 20ms}}");
    let test_case = build_emergency_stop(&messages);
    let run = test_case
        .with_clock(&[(2000, ClockChange::Silence), (6000, ClockChange::Rate(1.0))])
        .run()
        .assert_success();
    assert_eq!(get_cancel_time(&run), NEVER);
}

/// Runs a condition on `range` one second after `message`, and returns its status.
fn evaluate_range(keys: &str, message: &str) -> Status {
    let entry = format!("Check: {{test: sensor_msgs/Range, name: range, {keys}}}");
    let tree = sequence(r#"<Sleep msec="1000"/>"#, &with_timeout(1000, "<Check/>"));
    let scenario_yaml = format!("messages: [{{topic: range, message: {message}}}]");
    let run =
        TestCase::new(&tree).with_declarations(&entry).with_scenario_yaml(&scenario_yaml).run();
    match run.summary().duration > ms(1000) {
        true => Status::Running,
        false => Status::of(run.summary().exit_code() == 0),
    }
}

#[test]
fn infinities_compare_as_numbers_and_nan_is_no_reading() {
    let cases = [
        ("range < 0.3", "{range: -.inf}", Status::Success),
        ("range > 0.5", "{range: .inf}", Status::Success),
        ("range > 0.5", "{range: -.inf}", Status::Failure),
        ("range == max_range", "{range: .inf, max_range: .inf}", Status::Success),
        ("range > 0.5", "{range: .nan}", Status::Running),
        ("ranges.2 > 0.5", "{ranges: [1.0]}", Status::Running),
    ];
    for (success, message, expected) in cases {
        assert_eq!(evaluate_range(&format!("success: {success}"), message), expected, "{message}");
    }
}

#[test]
fn when_unknown_chooses_the_result_for_a_message_past_its_timeout() {
    let cases = [
        ("", Status::Running),
        (", when_unknown: failure", Status::Failure),
        (", when_unknown: success", Status::Success),
    ];
    for (key, expected) in cases {
        let keys = format!("success: range > 0.5, timeout: 500ms{key}");
        assert_eq!(evaluate_range(&keys, "{range: 1.0}"), expected);
    }
}

#[test]
fn a_timeout_replaces_the_default_for_a_periodic_topic() {
    let entry = "IsEmergencyStopPressed: {test: std_msgs/Bool, name: emergency_stop, success: data, timeout: 3s}";
    let test_case = build_emergency_stop(&format!("{{{RELEASED}, every: 20ms, until: 1240ms}}"));
    assert_eq!(get_cancel_time(&test_case.with_declarations(entry).run()), ms(4240));
}

#[derive(Default)]
struct ExitCodes(Vec<u8>);

impl Driver for ExitCodes {
    fn begin_mission(&mut self, _: SteadyTime, _: &MissionRequest, _: &Mission) {}

    fn handle_step(&mut self, _: SteadyTime, _: Option<&Event>, _: &[Command], _: &mut Mission) {}

    fn finish_mission(&mut self, summary: &Summary) {
        self.0.push(summary.exit_code());
    }

    fn send_goal_result(&mut self, _: GoalId, _: GoalResult) {}
}

/// Starts `tree` at `start_millis`, after `events`. Returns its exit code, unless it is RUNNING.
fn start_mission_after(events: &[(u64, Event)], start_millis: u64, tree: &str) -> Option<u8> {
    let (mut dispatcher, mut exit_codes) = (Dispatcher::default(), ExitCodes::default());
    for (millis, event) in events {
        dispatcher.handle(SteadyTime::ZERO + ms(*millis), event.clone(), &mut exit_codes);
    }
    let program = load_text(tree, "tree.xml", &Options::default()).unwrap();
    let settings = Settings::default();
    let order = MissionRequest::new(None, None, program.into(), Arc::new(settings), 1).unwrap();
    dispatcher.submit(SteadyTime::ZERO + ms(start_millis), order, &mut exit_codes);
    exit_codes.0.pop()
}

#[test]
fn a_new_mission_inherits_the_state_of_earlier_messages() {
    let released = || create_message(json!({"data": false}));
    let periodic: Vec<_> = (0..50).map(|index| (20 * index, released())).collect();
    assert_eq!(start_mission_after(&periodic, 1500, IS_RELEASED), Some(0));
    assert_eq!(start_mission_after(&periodic, 5000, IS_RELEASED), None);
    let latched =
        [(0, create_status(1, 1, false)), (1, released()), (100, create_status(0, 0, true))];
    assert_eq!(start_mission_after(&latched[..2], 60_000, IS_RELEASED), Some(0));
    assert_eq!(start_mission_after(&latched, 60_000, IS_RELEASED), None);
    let battery = [(0, 2.0), (1000, 1.0)]
        .map(|(millis, percentage)| (millis, create_message(json!({"percentage": percentage}))));
    assert_eq!(start_mission_after(&battery, 1100, "<MonitorBatteryLevel/>"), Some(1));
}

#[test]
fn a_battery_level_is_compared_on_its_own_scale() {
    let is_low = |threshold: &str, messages: &[Json]| {
        let events: Vec<_> = messages.iter().map(|one| (0, create_message(one.clone()))).collect();
        let tree = format!(r#"<IsBatteryLow min_battery="{threshold}"/>"#);
        start_mission_after(&events, 0, &tree) == Some(0)
    };
    for threshold in ["25", "0.25"] {
        for (percentage, expected) in
            [(1.0, false), (0.26, false), (0.25, true), (26.0, false), (25.0, true)]
        {
            let message = json!({"percentage": percentage});
            assert_eq!(is_low(threshold, &[message]), expected, "{percentage} against {threshold}");
        }
        assert!(is_low(threshold, &[json!({"percentage": 30.0}), json!({"percentage": 1.0})]));
        assert!(is_low(threshold, &[json!({"percentage": 1.0, "charge": 0.5, "capacity": 50.0})]));
        assert!(!is_low(threshold, &[]));
    }
}

#[test]
fn a_battery_that_drops_to_one_percent_fails_the_monitor() {
    let test_case = TestCase::new("<MonitorBatteryLevel/>").filter(|now, event| {
        if let Event::Message { message, .. } = event {
            *message = json!({"percentage": if now < ms(1500) { 40.0 } else { 1.0 }}).into();
        }
        true
    });
    assert_eq!(
        test_case.run().assert_failure(Reason::LowBattery).failure().message,
        "the battery is at 1%"
    );
}

const DOOR_LEAVES: &str = "Open: {service: std_srvs/Trigger, name: open},
    AwaitDoor: {wait_for: std_msgs/Bool, name: door, success: data, timeout: 10s}";

/// Runs a tree whose service call starts at 1 s. The response arrives 0.5 s later.
fn run_door_tree(after_call: &str, message_timing: &str) -> History {
    let tree = format!(r#"<Sequence><Sleep msec="1000"/><Open/>{after_call}</Sequence>"#);
    let scenario_yaml =
        format!("messages: [{{topic: door, message: {{data: true}}, {message_timing}}}]");
    let test_case =
        TestCase::new(&tree).with_declarations(DOOR_LEAVES).with_scenario_yaml(&scenario_yaml);
    test_case.with_faults("{kind: delay, message: service_reply, by: 500ms}").run()
}

#[test]
fn a_wait_accepts_a_message_from_the_call_before_it() {
    let run = run_door_tree("<AwaitDoor/>", "at: 1.2s").assert_success();
    assert_millis(run.summary().duration, 1502..=1502);
    run_door_tree("<AwaitDoor/>", "at: 0.9s").assert_failure(Reason::TimedOut);
    run_door_tree("<AwaitDoor/><AwaitDoor/>", "at: 1.2s").assert_failure(Reason::TimedOut);
    run_door_tree(r#"<Sleep msec="1min"/><AwaitDoor/>"#, "at: 1.2s")
        .assert_failure(Reason::TimedOut);
    run_door_tree("<AwaitDoor/>", "every: 100ms, until: 1.2s").assert_failure(Reason::TimedOut);
}

#[test]
fn a_wait_accepts_a_latched_message_while_its_publisher_exists() {
    run_door_tree("<AwaitDoor/>", "latched: true").assert_success();
    run_door_tree("<AwaitDoor/>", "latched: true, dies: 0.5s").assert_failure(Reason::TimedOut);
}

#[derive(Clone)]
struct UndeclaredPublisher(Topic);

impl Leaf for UndeclaredPublisher {
    fn tick(&mut self, cx: &mut Context) -> Status {
        cx.robot.topics.publish(self.0, json!({"data": true}).into());
        Status::Success
    }
}

#[test]
fn a_message_on_a_topic_that_no_node_needs_is_a_bad_value() {
    static REPORT: NodeType = NodeType::new(Kind::Action, "Report", "", |node| {
        let endpoint = Endpoint::new("report", "std_msgs/msg/Bool", TopicMode::Out);
        Node::leaf(UndeclaredPublisher(node.endpoints_mut().add_topic(endpoint)))
    });
    let mut test_case = TestCase::new(&sequence("<Report/>", DETOUR));
    test_case.options.nodes = vec![&REPORT];
    let run = test_case.run().assert_failure(Reason::BadValue);
    run.assert_sent([]);
    assert!(run.commands().all(|(.., command)| !matches!(command, Command::Publish { .. })));
}

#[test]
fn no_drive_starts_beside_a_battery_monitor_before_its_first_reading() {
    let test_case = TestCase::new(&crate::race(crate::DETOUR, "<MonitorBatteryLevel/>"))
        .filter(|time, event| !matches!(event, Event::Message { .. }) || time >= ms(2000));
    assert_eq!(
        test_case.run().assert_success().assert_sent([crate::NAVIGATE])[0].sent_at,
        ms(2000)
    );
}
