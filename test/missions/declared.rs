//! Declared leaves, which a nodes file defines.

use std::collections::BTreeMap;

use navtree::failure::Reason;
use navtree::nodes::declared::{Declarations, FieldType, InterfaceTypes};
use navtree::protocol::{Command, DynamicMessage, Event, Goal, GoalStatus, Request};
use navtree::{Options, load_text};
use serde_json::json;

use crate::harness::{ExecutorFault, History, TestCase, ms};
use crate::{DETOUR, assert_millis, fallback, sequence, with_timeout};

const DANCE: &str =
    "Dance: {action: fun/Dance, name: dance, outputs: {steps: count}, success: count > 2}";
const LONG_DANCE: &str = "servers: {dance: {takes: 1min}}";

fn create_dance_then_drive_case() -> TestCase {
    TestCase::new(&fallback(&with_timeout(1000, "<Dance/>"), DETOUR))
        .with_declarations(DANCE)
        .with_scenario_yaml(LONG_DANCE)
}

#[test]
fn ports_and_constants_fill_the_goal() {
    let entry = "Go: {action: fun/Go, name: go, fields: {style.loud: true}, ports: {
        to: {field: pose, type: pose}, speed: {field: style.speed, default: 2},
        time: {field: time, type: duration}, note: {field: note, optional: true}}}";
    let run = TestCase::new(r#"<Go to="1;2" time="1.5s"/>"#)
        .with_declarations(entry)
        .run()
        .assert_success();
    let Some(Goal::Declared(_, goal)) = &run.goals[0].request else { panic!("{run}") };
    assert_eq!(goal.get("style"), Some(&json!({"loud": true, "speed": 2})));
    assert_eq!(goal.get("time"), Some(&json!({"sec": 1, "nanosec": 500_000_000})));
    assert_eq!((goal.number("pose.pose.position.y"), goal.get("note")), (Some(2.0), None));
}

#[test]
fn the_result_is_written_to_ports_and_evaluated() {
    let tree = sequence(r#"<Dance steps="{n}"/>"#, r#"<ScriptCondition code="n == 3"/>"#);
    let run_with_script = |script| {
        TestCase::new(&tree)
            .with_declarations(DANCE)
            .with_scenario_yaml(&format!("servers: {{dance: {script}}}"))
            .run()
    };
    run_with_script("{result: {count: 3}}").assert_success();
    run_with_script("{result: {count: 2}}").assert_failure(Reason::Unmet);
    assert_eq!(run_with_script("{abort: 7}").assert_failure(Reason::Aborted).failure().code, 7);
}

#[test]
fn a_declared_action_keeps_the_stop_promises() {
    for fault in [
        "",
        "{kind: slow_cancel, by: 2s}",
        "{kind: loss, message: goal_reply}",
        "{kind: delay, message: goal_request, by: 2s}",
    ] {
        let run = create_dance_then_drive_case().with_faults(fault).run().assert_success();
        let (dance, drive) = (&run.goals[0], &run.goals[1]);
        assert!(dance.status == GoalStatus::Canceled && dance.ended_at <= drive.sent_at, "{run}");
    }
    assert_eq!(
        create_dance_then_drive_case()
            .with_faults("{kind: refuse_cancel}")
            .run()
            .assert_exit_code(3)
            .goals
            .len(),
        1
    );
    create_dance_then_drive_case()
        .with_faults("{kind: operator_cancel, from: 0.5s}")
        .run()
        .assert_failure(Reason::CancelledElsewhere);
    assert!(
        create_dance_then_drive_case().with_executor_fault(500, ExecutorFault::Kill).run().goals[0]
            .ended_at
            < ms(700)
    );
    let coasting = TestCase::new(&with_timeout(1000, "<Dance/>"))
        .with_declarations(DANCE)
        .with_scenario_yaml(LONG_DANCE);
    coasting.with_faults("{kind: roll_on, by: 10s}").run().assert_exit_code(3);
}

#[test]
fn a_service_is_called_once_even_if_its_reply_is_lost() {
    let entry = "Drop: {service: std_srvs/Trigger, name: drop}";
    let run = TestCase::new("<Drop/>")
        .with_declarations(entry)
        .with_faults("{kind: loss, message: service_reply}")
        .run();
    let run = run.assert_failure(Reason::ServerLost);
    assert!(matches!(run.service_calls()[..], [(_, Request::Declared(..))]));
}

#[test]
fn a_response_with_success_false_fails_by_default() {
    let test_case =
        TestCase::new("<Drop/>").with_declarations("Drop: {service: std_srvs/Trigger, name: drop}");
    test_case
        .with_scenario_yaml("servers: {drop: {result: {success: false}}}")
        .run()
        .assert_failure(Reason::Unmet);
}

#[test]
fn a_wait_accepts_only_a_new_message_that_meets_its_condition() {
    let entry = "Door: {wait_for: std_msgs/Bool, name: door, success: data, timeout: 10s}";
    let format_message = |at, open| format!("{{topic: door, at: {at}, message: {{data: {open}}}}}");
    let test_case = |messages: &[String]| {
        let tree = sequence(r#"<Sleep msec="1000"/>"#, "<Door/>");
        TestCase::new(&tree)
            .with_declarations(entry)
            .with_scenario_yaml(&format!("messages: [{}]", messages.join(",")))
            .run()
    };
    let run = test_case(&[
        format_message(0.5, true),
        format_message(2.0, false),
        format_message(3.01, true),
    ])
    .assert_success();
    assert_millis(run.summary().duration, 3010..=3010);
    test_case(&[format_message(0.5, true)]).assert_failure(Reason::TimedOut);
    assert!(
        test_case(&[]).failure().message.ends_with("no std_msgs/msg/Bool has ever come on door")
    );
}

#[test]
fn a_test_compares_a_fresh_field_with_a_port() {
    let entry = "Far: {test: a/B, name: scan, ports: {least: {type: number}}, success: front.range > least, timeout: 1s}";
    let is_satisfied = |min_range, wait| {
        let far = with_timeout(10, &format!(r#"<Far least="{min_range}"/>"#));
        let tree = sequence(&format!(r#"<Sleep msec="{wait}"/>"#), &far);
        let scenario_yaml = "messages: [{topic: scan, at: 0.1, message: {front: {range: 1.5}}}]";
        TestCase::new(&tree)
            .with_declarations(entry)
            .with_scenario_yaml(scenario_yaml)
            .run()
            .summary()
            .exit_code()
            == 0
    };
    assert_eq!(
        [
            is_satisfied(1.4, 500),
            is_satisfied(1.6, 500),
            is_satisfied(1.4, 50),
            is_satisfied(1.4, 1500)
        ],
        [true, false, false, false]
    );
}

#[test]
fn a_published_string_stays_a_string() {
    let entry =
        "Say: {publish: std_msgs/String, name: speech, ports: {text: {field: data, type: text}}}";
    let run = TestCase::new(r#"<Say text='12", "x": 1'/>"#)
        .with_declarations(entry)
        .run()
        .assert_success();
    let expected = json!({"data": "12\", \"x\": 1"});
    assert!(run.commands().any(
        |(.., command)| matches!(command, Command::Publish { message, .. } if *message.json() == expected)
    ));
}

fn create_message_templates() -> InterfaceTypes {
    let goal_and_result =
        [json!({"speed": 0.0, "count": 0, "style": {"loud": false}}), json!({"done": false})];
    BTreeMap::from([("fun/action/Go".into(), goal_and_result.map(FieldType::from))]).into()
}

#[test]
fn a_wrong_field_or_type_is_reported_with_its_line() {
    let cases = [
        ("ports: {a: sped}", "has no field `sped`; did you mean `speed`?"),
        ("ports: {a: {field: count, type: text}}", "`a` is text, but its field's is integer"),
        ("ports: {a: {field: count, default: 1.5}}", "`1.5` is not a whole number"),
        ("fields: {style: {lowd: true}}", "no field `style.lowd`"),
        ("fields: {speed: fast}", "the type of `speed` is number"),
        ("outputs: {a: result}", "no field `result`; there are done"),
        ("success: dne", "no field `dne`"),
        ("success: done = 1", "cannot assign"),
        ("success: done == 1 done == 2", "only the last part would count"),
        ("success: done and done", "`and` is no operator"),
        ("latched: true", "does not apply"),
        ("when_unknown: success", "does not apply"),
        ("timeout: soon", "`soon` is not a duration"),
    ];
    for (line, expected_message) in cases {
        let yaml = format!("nodes:\n  Go:\n    action: fun/Go\n    name: go\n    {line}\n");
        let file = Declarations::parse(&yaml, "n.yaml").unwrap();
        let error =
            file.create_node_types(Some(&create_message_templates())).unwrap_err().to_string();
        assert!(error.starts_with("n.yaml:5: Go: ") && error.contains(expected_message), "{error}");
    }
}

#[test]
fn the_built_in_robot_drives_to_a_declared_pose_once_it_has_its_type() {
    let run_with_ports = |port| {
        let entry = format!("Go: {{action: nav2_msgs/NavigateToPose, name: go, ports: {port}}}");
        TestCase::new(r#"<Go to="1;0"/>"#).with_declarations(&entry).run()
    };
    run_with_ports("{to: {field: pose, type: pose}}")
        .assert_success()
        .assert_final_position(1.0, 0.0);
    assert!(run_with_ports("{to: pose}").failure().message.contains("give its port `type: pose`"));
}

#[test]
fn an_empty_name_is_rejected() {
    let file = Declarations::parse("nodes:\n  Go:\n    action: fun/Go\n    name:\n", "n.yaml");
    let error = file.unwrap().create_node_types(None).unwrap_err().to_string();
    assert!(error.starts_with("n.yaml:4: Go: `name` is empty"), "{error}");
}

#[test]
fn a_type_that_is_not_installed_stops_only_the_trees_that_use_it() {
    let options = Options {
        nodes: Declarations::shipped()
            .create_node_types(Some(&create_message_templates()))
            .unwrap(),
        ..Options::default()
    };
    assert!(load_text("<AlwaysSuccess/>", "t.xml", &options).is_ok());
    let error = load_text("<ExecuteGrasp/>", "t.xml", &options).unwrap_err().to_string();
    assert!(
        error.contains("control_msgs/action/GripperCommand") && error.contains("is not installed")
    );
}

#[test]
fn the_built_in_gripper_reaches_its_position() {
    let grasp = r#"<ExecuteGrasp position="0.08" final_position="{gap}"/>"#;
    TestCase::new(&sequence(grasp, r#"<ScriptCondition code="gap == 0.08"/>"#))
        .run()
        .assert_success();
}

fn pause_once(test_case: TestCase) -> History {
    test_case.with_event(1000, Event::Pause).with_event(3000, Event::Resume).run()
}

fn count_requests(run: &History) -> usize {
    run.goals.iter().filter(|goal| goal.request.is_some()).count()
}

#[test]
fn a_resume_sends_only_a_repeatable_goal_again() {
    let run_step = |key: &str| {
        let entry = format!("Step: {{action: fun/Step, name: step{key}}}");
        pause_once(
            TestCase::new("<Step/>")
                .with_declarations(&entry)
                .with_scenario_yaml("servers: {step: {takes: 2s}}"),
        )
    };
    assert_eq!(count_requests(&run_step("").assert_failure(Reason::Interrupted)), 1);
    assert_eq!(count_requests(&run_step(", repeatable: true").assert_success()), 2);

    let scenario_yaml = "{dock: 3;0, servers: {undock_robot: {takes: 2s}}}";
    pause_once(TestCase::new("<DockRobot/>").with_scenario_yaml(scenario_yaml))
        .assert_success()
        .assert_final_position(3.0, 0.0);
    pause_once(TestCase::new("<UndockRobot/>").with_scenario_yaml(scenario_yaml))
        .assert_failure(Reason::Interrupted);
}

#[test]
fn a_declared_drive_is_repeatable_if_its_pose_is_absolute() {
    let run_drive = |keys: &str| {
        let entry = format!("Go: {{action: nav2_msgs/NavigateToPose, name: go, {keys}}}");
        pause_once(TestCase::new("<Go/>").with_declarations(&entry))
    };
    let port = "ports: {to: {field: pose, type: pose, default: 3;0}}";
    run_drive(port).assert_success().assert_final_position(3.0, 0.0);
    run_drive(&format!("{port}, repeatable: false")).assert_failure(Reason::Interrupted);
    let ahead = "{pose.header.frame_id: base_link, pose.pose.position: {x: 3.0, y: 0.0}}";
    run_drive(&format!("fields: {ahead}")).assert_failure(Reason::Interrupted);
}

fn get_published(run: &History) -> Vec<&DynamicMessage> {
    let messages = run.commands().filter_map(|(.., command)| match command {
        Command::Publish { message, .. } => Some(message),
        _ => None,
    });
    messages.collect()
}

/// Publishes the field `path` of a service's `response` through a port of `port_type`.
fn relay_field(response: &str, path: &str, port_type: &str) -> History {
    let entries = format!(
        "Detect: {{service: fun/Detect, name: detect, outputs: {{value: {path}}}}},
         Show: {{publish: fun/Shown, name: show, ports: {{value: {{field: value, type: {port_type}}}}}}}"
    );
    let tree =
        r#"<Sequence><Sleep msec="100"/><Detect value="{v}"/><Show value="{v}"/></Sequence>"#;
    let scenario_yaml = format!("{{start: 1;0;0, servers: {{detect: {{result: {response}}}}}}}");
    TestCase::new(tree).with_declarations(&entries).with_scenario_yaml(&scenario_yaml).run()
}

#[test]
fn a_pose_keeps_its_height_roll_and_frame_between_leaves() {
    let pose =
        "{position: {x: 2.0, y: 0.0, z: 0.75}, orientation: {x: 0.6, y: 0.0, z: 0.0, w: 0.8}}";
    let header = "header: {frame_id: base_link}";
    let cases = [
        (format!("{{found: {{{header}, pose: {pose}}}}}"), "found", "pose", "value", 3.0),
        (format!("{{{header}, label: cup, pose: {pose}}}"), "pose", "pose", "value", 3.0),
        (format!("{{{header}, poses: [{pose}]}}"), "poses", "poses", "value.0", 3.0),
        (format!("{{path: {{{header}, poses: [{pose}]}}}}"), "path", "path", "value.poses.0", 2.0),
    ];
    for (response, path, port_type, sent_path, expected_x) in cases {
        let run = relay_field(&response, path, port_type).assert_success();
        let sent = get_published(&run)[0].pose(sent_path).unwrap();
        let actual = sent.position.into_iter().chain(sent.orientation.unwrap().0);
        let expected = [expected_x, 0.0, 0.75, 0.6, 0.0, 0.0, 0.8];
        assert!(actual.zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{response}: {sent:?}");
    }
}

#[test]
fn other_values_pass_between_leaves_without_loss() {
    let run = relay_field("{range: -.inf}", "range", "number").assert_success();
    assert_eq!(get_published(&run)[0].number("value"), Some(f64::NEG_INFINITY));
    let run = relay_field("{gap: 0.000000125}", "gap", "list").assert_success();
    assert_eq!(get_published(&run)[0].number("value.0"), Some(1.25e-7));
    let run =
        relay_field("{item: {x: 1.0, y: 2.0, label: cup}}", "item", "message").assert_success();
    assert_eq!(get_published(&run)[0].string("value.label"), Some("cup"));
    assert!(
        get_published(
            &relay_field("{gap: .nan}", "gap", "number").assert_failure(Reason::BadValue)
        )
        .is_empty()
    );
}

#[test]
fn a_value_that_does_not_fit_fails_the_load_or_else_the_leaf_before_anything_is_sent() {
    let create_list = |min_length| FieldType::List {
        item: FieldType::Integer { min: 0, max: 255 }.into(),
        min_length,
        max_length: Some(2),
    };
    let cases = [
        (FieldType::Integer { min: 0, max: 255 }, "255", "300", "takes 0 to 255, not 300"),
        (FieldType::Integer { min: 0, max: 255 }, "0", "-1", "takes 0 to 255, not -1"),
        (FieldType::Float32, "inf", "1e39", "float32, which cannot hold 1e39"),
        (FieldType::Text { max_length: Some(2) }, "ab", "abc", "at most 2 bytes"),
        (FieldType::WideText { max_length: Some(2) }, "éé", "abc", "at most 2 UTF-16 code units"),
        (create_list(2), "1;2", "1", "takes 2 items, not 1"),
        (create_list(0), "1", "1;2;3", "at most 2 items, not 3"),
        (create_list(0), "1;2", "1;256", "`data.1` takes 0 to 255"),
    ];
    let file = "nodes: {Set: {publish: fun/Data, name: data, ports: {value: data}}}";
    for (field_type, valid, invalid, expected_message) in cases {
        let message_type = FieldType::Message([("data".into(), field_type)].into());
        let types =
            BTreeMap::from([("fun/msg/Data".into(), std::array::repeat(message_type))]).into();
        let mut test_case = TestCase::new(&format!(
            r#"<Sequence><Set value="{valid}"/><SetBlackboard output_key="key" value="{invalid}"/><Set value="{{key}}"/></Sequence>"#
        ));
        test_case.options.nodes =
            Declarations::parse(file, "n.yaml").unwrap().create_node_types(Some(&types)).unwrap();
        let literal = format!(r#"<Set value="{invalid}"/>"#);
        let error = navtree::load_text(&literal, "t.xml", &test_case.options).err().unwrap();
        assert!(error.to_string().contains(expected_message), "{error}");
        let run = test_case.run().assert_failure(Reason::BadValue);
        assert!(run.failure().message.contains(expected_message), "{run}");
        assert_eq!(get_published(&run).len(), 1);
    }
}

#[test]
fn a_path_that_would_exhaust_the_memory_or_the_stack_is_rejected() {
    let deep_path = format!("ports: {{a: {}}}", ["a"; 100_000].join("."));
    let cases = [
        ("fields: {ranges.4000000000: 1}", "over 100000 items"),
        ("ports: {a: ranges.18446744073709551615}", "over 100000 items"),
        ("fields: {a.60000: 1, b.60000: 1}", "over 100000 items"),
        (&deep_path, "over 32 parts"),
    ];
    for (line, expected_message) in cases {
        let yaml = format!("nodes:\n  Go:\n    publish: fun/Go\n    name: go\n    {line}\n");
        let file = Declarations::parse(&yaml, "n.yaml").unwrap();
        let error = file.create_node_types(None).unwrap_err().to_string();
        assert!(error.starts_with("n.yaml:5: Go: ") && error.contains(expected_message), "{error}");
    }
}
