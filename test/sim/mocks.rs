//! The scenario's scripted servers and publishers, and the dock's charger.

use tempfile::TempDir;

use crate::command::{CommandOutput, run_sim, write_file};

const NODES: &str = "nodes:
  Open: {service: std_srvs/Trigger, name: door/open}
  Close: {service: std_srvs/Trigger, name: door/close}
  Lift: {action: lift_msgs/Lift, name: lift, motion: false, outputs: {height: height}}
  Say: {publish: std_msgs/String, name: speech, fields: {data: hi}}
  AwaitDoor: {wait_for: std_msgs/Bool, name: door_is_open, success: data, timeout: 20s}
  IsOpen: {test: std_msgs/Bool, name: door_is_open, success: data}
  AwaitCharge:
    wait_for: sensor_msgs/BatteryState
    name: battery_status
    ports: {above: {type: number, default: -1}, below: {type: number, default: 2}}
    success: percentage > above && percentage < below
";

fn simulate(xml: &str, scenario: &str, arguments: &[&str]) -> CommandOutput {
    let directory = TempDir::new().unwrap();
    let [tree, nodes, scenario] = [("t.xml", xml), ("n.yaml", NODES), ("s.yaml", scenario)]
        .map(|(name, text)| write_file(&directory, name, text));
    run_sim(&[&[&tree, "--nodes", &nodes, "--scenario", &scenario], arguments].concat())
}

/// Returns the time of each line of the timeline that contains `text`.
fn list_times(output: &CommandOutput, text: &str) -> Vec<f64> {
    let lines = output.stdout.lines().filter(|line| line.contains(text));
    lines.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect()
}

#[track_caller]
fn assert_times(output: &CommandOutput, text: &str, expected: &[f64]) {
    let times = list_times(output, text);
    let is_close = |(actual, expected): (&f64, &f64)| (actual - expected).abs() < 0.25;
    assert!(
        times.len() == expected.len() && times.iter().zip(expected).all(is_close),
        "{text}: {times:?}\n{}{}",
        output.stdout,
        output.stderr
    );
}

#[test]
fn a_server_answers_in_turn_and_repeats_its_last_answer() {
    let xml = "<Repeat num_cycles='4'><ForceSuccess><Open/></ForceSuccess></Repeat>";
    let scenario = "servers: {door/open: [{result: {success: false}}, {takes: 2s}, {takes: 1s}]}";
    let output = simulate(xml, scenario, &[]);
    assert_times(&output, "Open failed", &[0.0]);
    assert_times(&output, "Open succeeded", &[2.0, 3.0, 4.0]);
}

#[test]
fn an_action_rejects_aborts_with_its_result_and_then_succeeds() {
    let xml = "<RetryUntilSuccessful num_attempts='3'><Lift/></RetryUntilSuccessful>";
    let scenario = "servers: {lift: [{reject: true}, {abort: 7, result: {error_msg: jam}}, {}]}";
    let CommandOutput { exit_code, stdout, .. } = simulate(xml, scenario, &[]);
    assert_eq!(exit_code, 0, "{stdout}");
    assert!(stdout.contains("1x succeeded, 1x aborted, 1x rejected"), "{stdout}");
    assert!(stdout.contains("code 7): jam"), "{stdout}");
}

#[test]
fn a_nav2_action_follows_its_script() {
    let xml = "<RetryUntilSuccessful num_attempts='2'><NavigateToPose goal='1;0;0'/>\
               </RetryUntilSuccessful>";
    let output = simulate(xml, "servers: {navigate_to_pose: [{abort: 208}, {}]}", &[]);
    assert!(output.exit_code == 0 && output.stdout.contains("code 208"), "{}", output.stdout);
}

#[test]
fn a_service_that_takes_too_long_fails_its_leaf() {
    assert_eq!(simulate("<Open/>", "servers: {door/open: {takes: 1min}}", &[]).exit_code, 1);
}

#[test]
fn a_message_follows_a_call_a_goal_or_a_message() {
    for (leaf, name) in [("Open", "door/open"), ("Lift", "lift"), ("Say", "speech")] {
        let xml = format!("<Sequence><Sleep msec='5s'/><{leaf}/><AwaitDoor/></Sequence>");
        let scenario = format!(
            "messages: [{{topic: door_is_open, after: {name}, at: 3s, message: {{data: true}}}}]"
        );
        assert_times(&simulate(&xml, &scenario, &[]), "AwaitDoor succeeded", &[8.0]);
    }
}

#[test]
fn a_message_follows_only_the_nth_request() {
    let xml = "<RetryUntilSuccessful num_attempts='3'><Sequence><Open/><AwaitDoor/></Sequence>\
               </RetryUntilSuccessful>";
    let scenario = "messages: [{topic: door_is_open, after: door/open, nth: 2, at: 1s, message: {data: true}}]";
    assert_times(&simulate(xml, scenario, &[]), "AwaitDoor succeeded", &[21.0]);
}

#[test]
fn a_triggered_message_replaces_the_topics_repeating_one() {
    let xml = "<Sequence><Open/><AwaitDoor/><ReactiveSequence><IsOpen/><Sleep msec='5s'/>\
               </ReactiveSequence></Sequence>";
    let scenario = "messages:
      - {topic: door_is_open, every: 100ms, message: {data: false}}
      - {topic: door_is_open, after: door/open, at: 2s, every: 100ms, message: {data: true}}";
    let output = simulate(xml, scenario, &[]);
    assert_eq!(output.exit_code, 0, "{}", output.stdout);
}

#[test]
fn the_seed_samples_a_messages_time_and_a_goals_duration() {
    for (xml, scenario) in [
        ("<AwaitDoor/>", "messages: [{topic: door_is_open, at: 2s..9s, message: {data: true}}]"),
        ("<Lift/>", "servers: {lift: {takes: 2s..9s}}"),
    ] {
        let output = simulate(xml, scenario, &["--runs", "30", "--json"]);
        let statistics: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        let [min, max] = ["min", "max"].map(|key| statistics["mission_seconds"][key].as_f64());
        let (min, max) = (min.unwrap(), max.unwrap());
        assert!((2.0..4.0).contains(&min) && (7.0..9.3).contains(&max), "{xml}: {min} to {max}");
    }
}

#[test]
fn a_fields_path_in_a_result_is_a_nested_field() {
    let directory = TempDir::new().unwrap();
    let nodes = "nodes: {Get: {service: a/B, name: get, success: state.level == 3}}";
    let files = [
        ("t.xml", "<Get/>"),
        ("n.yaml", nodes),
        ("s.yaml", "servers: {get: {result: {state.level: 3}}}"),
    ];
    let [tree, nodes, scenario] = files.map(|(name, text)| write_file(&directory, name, text));
    assert_eq!(run_sim(&[&tree, "--nodes", &nodes, "-s", &scenario]).exit_code, 0);
}

#[test]
fn the_dock_charges_until_the_robot_leaves() {
    let xml = "<Sequence><DockRobot/><AwaitCharge name='Full' above='0.9'/>\
               <NavigateDirect goal='1;0'/><AwaitCharge name='Used' below='0.5'/></Sequence>";
    let output = simulate(xml, "battery: {charge: 40%, lasts: 100s, charges_in: 20s}", &[]);
    let [docked, full, used] = ["DockRobot succeeded", "Full succeeded", "Used succeeded"]
        .map(|text| list_times(&output, text)[0]);
    assert!((10.0..12.0).contains(&(full - docked)), "{}", output.stdout);
    assert!((40.0..52.0).contains(&(used - full)), "{}", output.stdout);
}

#[test]
fn the_robot_charges_only_after_a_successful_docking_or_a_docked_start() {
    let get_exit_code = |first: &str, scenario: &str| {
        let xml = format!(
            "<Sequence><ForceSuccess>{first}</ForceSuccess><AwaitCharge above='0.6'/></Sequence>"
        );
        simulate(&xml, scenario, &["--time-limit", "1min"]).exit_code
    };
    let (undocked, docked) = (
        "battery: {charge: 50%, charges_in: 1min}",
        "battery: {charge: 50%, charges_in: 1min, docked: true}",
    );
    let failed_docking =
        format!("{undocked}\nservers: {{dock_robot: {{result: {{success: false}}}}}}");
    assert_eq!(get_exit_code("<AlwaysSuccess/>", docked), 0);
    assert_eq!(get_exit_code("<UndockRobot/>", docked), 143);
    assert_eq!(get_exit_code("<DockRobot/>", &failed_docking), 143);
}

#[test]
fn a_key_that_a_server_would_ignore_is_an_error_with_its_line() {
    for (name, keys, expected) in [
        ("door/open", "abort: 1", "`abort` has no effect on `door/open`, which is a service"),
        ("door/open", "reject: true", "`reject` has no effect on `door/open`"),
        ("door/open", "feedback: [{message: {a: 1}}]", "`feedback` has no effect"),
        ("spin", "takes: 3s", "`takes` has no effect on `spin`"),
        ("spin", "result: {a: 1}", "`result` has no effect on `spin`"),
        ("door/open", "result: false", "expected `key: value` pairs"),
        ("door/open", "result: {success: }", "the field `success` has no value"),
    ] {
        let scenario = format!("start: 0;0\nservers:\n  {name}:\n    {keys}\n");
        let CommandOutput { exit_code, stderr, .. } = simulate("<Open/>", &scenario, &[]);
        assert_eq!(exit_code, 2, "{keys}");
        assert!(stderr.contains("s.yaml:4: ") && stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn each_misspelt_name_gets_the_nearest_suggestion() {
    let xml = "<Sequence><Lift/><Open/><Close/><AwaitDoor/></Sequence>";
    let scenario = "servers: {door/clse: {}, /door/open: {}}\n\
                    messages: [{topic: door_is_open, after: door/opn, message: {data: true}}]\n\
                    inputs: {pikup: lab}";
    let stderr = simulate(xml, scenario, &[]).stderr;
    for expected in [
        "`door/clse`, which no leaf uses, but not `door/close`",
        "`/door/open`, which no leaf uses, but not `door/open`",
        "s.yaml:2: `after` is `door/opn`",
        "did you mean `door/open`?",
        "never uses the input `pikup`",
    ] {
        assert!(stderr.contains(expected), "{expected}: {stderr}");
    }
}

#[test]
fn a_field_that_resembles_the_one_that_a_leaf_reads_gets_a_warning() {
    let scenario = "servers: {door/open: {result: {sucess: false}}}\n\
                    messages: [{topic: door_is_open, message: {Data: true}}]";
    let stderr = simulate("<Sequence><Open/><AwaitDoor/></Sequence>", scenario, &[]).stderr;
    assert!(stderr.contains("`sucess`, but its leaves read `success`"), "{stderr}");
    assert!(stderr.contains("`Data`, but its leaves read `data`"), "{stderr}");
}
