//! Pins the names that serde derives from Rust identifiers: scenario keys and `--json` keys.

use std::path::Path;
use std::process::Command;

use navtree::sim::Scenario;
use serde_json::Value;

/// Returns the names that the error for the unknown name in `yaml` lists as expected.
fn list_expected_names(yaml: &str) -> String {
    let error = Scenario::parse(yaml, Path::new("s.yaml")).unwrap_err().to_string();
    let (_, expected) = error.split_once("expected").expect(&error);
    expected.split('`').skip(1).step_by(2).collect::<Vec<_>>().join(" ")
}

fn list_sorted_keys(object: &Value) -> String {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys.join(" ")
}

#[test]
fn scenario_keys_and_values_are_stable() {
    for (yaml, expected) in [
        (
            "unknown: 1",
            "map start odom_origin dock servers messages inputs robot battery slow_zones \
             obstacles faults plugins route_graph followed_object missions operator kills disk",
        ),
        (
            "plugins: {unknown: 1}",
            "planners controllers goal_checkers progress_checkers path_handlers smoothers",
        ),
        ("route_graph: {unknown: 1}", "nodes edges"),
        ("followed_object: {unknown: 1}", "waypoints speed"),
        ("start: {unknown: 1}", "x y yaw frame"),
        ("robot: {unknown: 1}", "radius speed turn_rate acceleration turn_acceleration"),
        ("battery: {unknown: 1}", "charge lasts charges_in docked"),
        ("servers: {a: {unknown: 1}}", "takes abort reject result feedback"),
        ("messages: [{unknown: 1}]", "topic after nth at every until dies latched message"),
        ("slow_zones: [{unknown: 1}]", "at size radius speed"),
        ("obstacles: [{unknown: 1}]", "at size radius scatter from for chance sensing"),
        ("obstacles: [{sensing: unknown}]", "live stale unseen"),
        ("faults: [{unknown: 1}]", "kind from for chance server message share by goal"),
        (
            "faults: [{kind: unknown}]",
            "delay loss repeat reject abort slow_cancel refuse_cancel ignore_cancel orphan roll_on \
             silent_odometry silent_tf no_twist stuck_odometry no_odometry_at_rest stale_tf \
             jumping_tf pose_noise no_command_timeout joystick hang down bystander \
             operator_cancel take_over",
        ),
        (
            "faults: [{server: unknown}]",
            "bt_navigator navigator controller controller_server planner planner_server \
             behavior_server behaviors behaviours",
        ),
        (
            "faults: [{message: unknown}]",
            "goal_request goal_reply cancel_request cancel_reply result_request result_reply \
             service_request service_reply status",
        ),
    ] {
        assert_eq!(list_expected_names(yaml), expected, "{yaml}");
    }
}

#[test]
fn json_statistics_keys_are_stable() {
    let output = Command::new(env!("CARGO_BIN_EXE_navtree"))
        .env_remove("AMENT_PREFIX_PATH")
        .args(["sim", "trees/fallback.xml", "--scenario", "config/scenarios/every_key.yaml"])
        .args(["--runs", "12", "--json"])
        .output()
        .unwrap();
    let statistics: Value = serde_json::from_slice(&output.stdout).unwrap();
    for (object, expected) in [
        (
            &statistics,
            "failures mission_seconds nodes runs runs_with_collisions simulated_seconds \
             success_rate successes",
        ),
        (&statistics["mission_seconds"], "max median min p95 p99"),
        (
            &statistics["nodes"][0],
            "count failures halts name place runs runs_timed_out success_seconds successes",
        ),
        (&statistics["failures"][0], "exit_code node reason seeds"),
    ] {
        assert_eq!(list_sorted_keys(object), expected);
    }
}

#[test]
fn an_inconsistent_graph_or_object_is_rejected() {
    for (yaml, expected) in [
        (
            "route_graph: {nodes: {1: 0;0}, edges: [[1, 2]]}",
            "the node 2, which is not under `nodes`",
        ),
        ("followed_object: {waypoints: []}", "`waypoints` is empty"),
    ] {
        let error = Scenario::parse(yaml, Path::new("s.yaml")).unwrap_err().to_string();
        assert!(error.contains("s.yaml:1") && error.contains(expected), "{error}");
    }
}
