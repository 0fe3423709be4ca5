//! The commands check declared leaves against the interface definitions of a sourced ROS.

use serde_json::{Value as Json, json};

use crate::harness::{Output, run_navtree};

const INDEX_FILE: &str = "install/share/ament_index/resource_index/rosidl_interfaces/lift_msgs";
const DESCRIPTION_FILE: &str = "install/share/lift_msgs/action/Lift.json";

/// Describes a message as rosidl does. A member is its name, its type id, and its capacity.
fn describe_message(type_name: &str, members: &[(&str, u8, usize)]) -> Json {
    let fields = members.iter().map(|&(name, type_id, capacity)| {
        let (capacity, string_capacity) = if type_id > 48 { (capacity, 0) } else { (0, capacity) };
        json!({"name": name, "type": {
            "type_id": type_id, "capacity": capacity, "string_capacity": string_capacity,
            "nested_type_name": "lift_msgs/msg/Load",
        }})
    });
    json!({"type_name": type_name, "fields": Json::from_iter(fields)})
}

fn describe_action() -> String {
    let goal = [
        ("trim", 2, 0),
        ("serial", 8, 0),
        ("label", 21, 3),
        ("title", 22, 2),
        ("gains", 58, 2),
        ("floors", 101, 2),
        ("payload", 160, 0),
        ("loads", 145, 0),
    ];
    let types = [
        describe_message("lift_msgs/action/Lift_Goal", &goal),
        describe_message("lift_msgs/action/Lift_Result", &[("done", 15, 0)]),
        describe_message("lift_msgs/action/Lift_Feedback", &[("height", 11, 0)]),
        describe_message("lift_msgs/msg/Load", &[("mass", 10, 0)]),
    ];
    let description = json!({
        "type_description": describe_message("lift_msgs/action/Lift", &[]),
        "referenced_type_descriptions": types,
    });
    json!({"type_description_msg": description}).to_string()
}

/// Runs `command` on a leaf of `interface` whose declaration has `entry` on line 5.
fn run_with_files(command: &str, interface: &str, entry: &str, files: &[(&str, &str)]) -> Output {
    let nodes = format!("nodes:\n  Lift:\n    action: {interface}\n    name: lift\n    {entry}\n");
    let own_files = [("t.xml", r#"<Timeout msec="9000"><Lift/></Timeout>"#), ("n.yaml", &nodes)];
    let files = own_files.iter().chain(files).map(|(name, text)| (*name, text.as_bytes()));
    run_navtree(&Vec::from_iter(files), &format!("{command} t.xml --nodes n.yaml"))
}

fn run_sourced(command: &str, interface: &str, entry: &str) -> Output {
    let scenario = "servers: {lift: {result: {dnoe: true}, feedback: [{message: {height: up}}]}}";
    let description = describe_action();
    let files =
        [(INDEX_FILE, "action/Lift.idl"), (DESCRIPTION_FILE, &description), ("s.yaml", scenario)];
    run_with_files(command, interface, entry, &files)
}

#[track_caller]
fn assert_output(output: Output, is_success: bool, expected: &str) {
    let text = format!("{}{}", output.stdout, output.stderr);
    assert!((output.code == 0) == is_success && text.contains(expected), "{output:?}");
}

#[test]
fn values_at_the_limits_of_every_kind_of_field_are_accepted() {
    let fields = "fields: {trim: -128, serial: -9223372036854775808, label: abc, title: éé, \
        gains: [1, .inf], floors: [65535, 0], payload: [255], loads.3.mass: 1e38}";
    assert_output(run_sourced("check", "lift_msgs/Lift", fields), true, "");
}

#[test]
fn a_wrong_field_length_or_range_is_reported_with_its_line() {
    let cases = [
        ("fields: {trim: 128}", "`trim` takes -128 to 127, not 128"),
        ("fields: {label: éé}", "`label` takes at most 3 bytes, not 4"),
        ("fields: {title: abc}", "`title` takes at most 2 UTF-16 code units, not 3"),
        ("fields: {gains: [1]}", "`gains` takes 2 items, not 1"),
        ("fields: {floors: [1, 2, 3]}", "`floors` takes at most 2 items, not 3"),
        ("fields: {payload: [256]}", "`payload.0` takes 0 to 255, not 256"),
        ("ports: {a: loads.0.mas}", "the message has no field `loads.0.mas`; did you mean `mass`?"),
        ("success: height > 1", "the message has no field `height`"),
        ("feedback: {failure: done}", "the message has no field `done`"),
        ("feedback: {outputs: {a: hieght}}", "the message has no field `hieght`; did you mean"),
    ];
    for (entry, expected) in cases {
        let expected = format!("n.yaml:5: Lift: {expected}");
        assert_output(run_sourced("check", "lift_msgs/Lift", entry), false, &expected);
    }
    for command in ["sim", "trace"] {
        assert_output(run_sourced(command, "lift_msgs/Lift", cases[0].0), false, cases[0].1);
    }
}

#[test]
fn a_missing_package_or_type_is_named_in_a_warning() {
    let cases = [
        ("lift_msg/Lift", "`lift_msg` is not under AMENT_PREFIX_PATH; did you mean `lift_msgs`?"),
        ("lift_msgs/Lif", "`lift_msgs` has no `action/Lif`; did you mean `action/Lift`?"),
    ];
    for (interface, expected) in cases {
        for command in ["check", "sim"] {
            assert_output(run_sourced(command, interface, "fields: {any: 1}"), true, expected);
        }
    }
}

#[test]
fn fields_are_unchecked_with_no_ros_or_no_readable_description() {
    let run = |files| run_with_files("check", "lift_msgs/Lift", "fields: {any: 1}", files);
    for files in [&[][..], &[(INDEX_FILE, "action/Lift.idl")]] {
        let output = run(files);
        assert!(output.code == 0 && !format!("{output:?}").contains("unavailable"), "{output:?}");
    }
    let files = [(INDEX_FILE, "action/Lift.idl"), (DESCRIPTION_FILE, "{")];
    assert_output(run(&files), true, "Lift.json is unreadable");
}

#[test]
fn a_scenario_is_checked_against_the_types() {
    for expected in [
        "`result` for `lift`, the message has no field `dnoe`; did you mean `done`?",
        "`feedback` for `lift`, the type of `height` is number",
    ] {
        assert_output(run_sourced("sim --scenario s.yaml", "lift_msgs/Lift", ""), true, expected);
    }
}

#[test]
fn the_node_reference_does_not_depend_on_the_sourced_ros() {
    let [sourced, unsourced] = [&[(INDEX_FILE, &b""[..])][..], &[]]
        .map(|files| run_navtree(files, "nodes --markdown").stdout);
    assert!(sourced.contains("## DockRobot") && sourced == unsourced);
}

#[test]
fn a_foreign_port_on_a_built_in_leaf_suggests_a_declaration() {
    let output = run_navtree(&[("t.xml", br#"<Wait msec="500"/>"#)], "check t.xml");
    assert_output(output, false, "if `Wait` is a leaf of your own, declare it in a nodes file");
}
