//! Loops over poses, WaitUntil, Log and the scripts' functions, on a robot.

use navtree::failure::Reason;
use navtree::literal::Places;
use navtree::protocol::{Command, Event, Level};

use crate::harness::{History, TestCase};
use crate::{NAVIGATE, assert_millis, race, sequence, with_timeout};

const PLACES: &str = "places: {dock: 1;0, desk: 2;1, 101: 3;4;90deg}\nroutes: {tour: [dock, desk]}";
const DRIVE: &str = r#"<NavigateDetour goal="4;0"/>"#;

fn create_case(xml: &str) -> TestCase {
    let mut test_case = TestCase::new(xml);
    test_case.options.places = Places::parse(PLACES, "places.yaml").unwrap();
    test_case
}

fn create_condition(code: &str) -> String {
    format!(r#"<ScriptCondition code="{code}"/>"#)
}

fn wait_until(code: &str) -> String {
    format!("<WaitUntil>{}</WaitUntil>", create_condition(code))
}

fn list_log_lines(run: &History, expected_level: Level) -> Vec<&str> {
    let lines = run.commands().filter_map(|(.., command)| match command {
        Command::Log(level, line) if *level == expected_level => Some(line.as_str()),
        _ => None,
    });
    lines.collect()
}

#[test]
fn loop_pose_drives_to_each_pose_of_a_route() {
    let tree =
        r#"<LoopPose queue="{stops}" value="{stop}"><NavigateDetour goal="{stop}"/></LoopPose>"#;
    let run = create_case(tree).with_input("stops", "tour|0;1").run().assert_success();
    let targets = run.assert_sent([NAVIGATE; 3]).map(|goal| goal.target().unwrap());
    assert_eq!(targets.map(|pose| [pose.x, pose.y]), [[1.0, 0.0], [2.0, 1.0], [0.0, 1.0]]);
}

#[test]
fn loop_pose_takes_a_planned_path() {
    let tree = r#"<Sequence><ComputePathToPose goal="0.5;0" path="{path}"/>
        <LoopPose queue="{path}" value="{pose}"><Script code="x := pose_x(pose)"/></LoopPose>
        <ScriptCondition code="x == 0.5"/></Sequence>"#;
    create_case(tree).run().assert_success();
}

#[test]
fn a_loop_takes_the_list_that_a_leaf_returns() {
    let run_loop = |node: &str, list: &str| {
        let tree = format!(
            r#"<Sequence><List items="{{items}}"/>
            <{node} queue="{{items}}" value="{{item}}"><Log level="error" message="{{item}}"/></{node}>
            </Sequence>"#
        );
        create_case(&tree)
            .with_declarations("List: {service: fun/List, name: list, outputs: {items: items}}")
            .with_scenario_yaml(&format!("servers: {{list: {{result: {{items: {list}}}}}}}"))
            .run()
    };
    for (node, list, expected) in [
        ("LoopString", "['a;b', c]", &["a;b", "c"][..]),
        ("LoopInt", "[3, 4.0]", &["3", "4"]),
        ("LoopBool", "[true, false]", &["1", "0"]),
        ("LoopAny", "[1.5, b]", &["1.5", "b"]),
        ("LoopPose", "[{x: 1.0, y: 2.0, theta: 0.0}]", &["(1.00, 2.00, 0°)"]),
        ("LoopPose", "[]", &[]),
    ] {
        assert_eq!(list_log_lines(&run_loop(node, list).assert_success(), Level::Error), expected);
    }
    for list in ["[1, 2.5]", "[{id: 1}]", "[.nan]"] {
        let run = run_loop("LoopInt", list).assert_failure(Reason::BadValue);
        assert!(run.failure().message.starts_with("`queue`: "), "{run}");
    }
}

#[test]
fn wait_until_succeeds_in_the_first_tick_in_which_its_condition_holds() {
    let run = create_case(&wait_until("now() >= 2")).run().assert_success();
    assert_millis(run.summary().duration, 2000..=2000);
    create_case(&with_timeout(500, &wait_until("false"))).run().assert_failure(Reason::TimedOut);
}

#[test]
fn now_counts_from_the_first_tick_and_not_during_a_pause() {
    let tree = sequence(&create_condition("now() == 0"), &wait_until("now() >= 2"));
    let run = create_case(&race(&tree, DRIVE))
        .with_faults("{kind: down, server: navigator, for: 1s}")
        .with_event(2000, Event::Pause)
        .with_event(7000, Event::Resume)
        .run()
        .assert_success();
    assert_millis(run.summary().duration, 2000..=2050);
    assert!(run.exit_time().as_secs() >= 8, "{run}");
}

#[test]
fn a_condition_on_the_distance_stops_a_drive() {
    let condition = wait_until("distance(robot_pose(), start) > 1.5");
    let tree = sequence(r#"<Script code="start := robot_pose()"/>"#, &race(&condition, DRIVE));
    create_case(&tree).run().assert_success().assert_final_position(1.6, 0.0);
}

#[test]
fn a_stale_pose_ends_the_mission_and_stops_the_robot() {
    let run = create_case(&race(&wait_until("pose_x(robot_pose()) > 3"), DRIVE))
        .with_faults("{kind: silent_tf, from: 1s}")
        .run()
        .assert_failure(Reason::BadValue);
    assert!(run.failure().message.contains("`robot_pose` failed: no transform"), "{run}");
    assert_millis(run.goals[0].cancel_time(), 1900..=2100);
}

#[test]
fn functions_take_places_and_literals() {
    for code in [
        "distance('0;0', '101') == 5 &amp;&amp; distance(room, 'Dock') > 4",
        "pose_x('desk') == 2 &amp;&amp; pose_y('desk') == 1 &amp;&amp; 1.57 &lt; pose_yaw(room) &lt; 1.58",
        "1 + distance('0;0', '0;' .. (1 + 1)) * 2 == 5",
        "place_exists(room) &amp;&amp; place_exists('DOCK')",
        "!place_exists('dokc') &amp;&amp; !place_exists('tour') &amp;&amp; !place_exists('1;2')",
    ] {
        create_case(&create_condition(code)).with_input("room", "101").run().assert_success();
    }
}

#[test]
fn log_writes_its_line_in_order_and_adds_no_row_to_the_summary() {
    let log = r#"<Log message="{{to}} {room}: {length:.1} m, {later}"/>"#;
    let tree = format!(
        r#"<Sequence><Script code="length := 1.26"/>{log}{DRIVE}<Script code="later := 1"/></Sequence>"#
    );
    let run = create_case(&tree).with_input("room", "007").run().assert_success();
    let lines = list_log_lines(&run, Level::Info);
    let index = lines.iter().position(|line| *line == "{to} 007: 1.3 m, <unset>").unwrap();
    assert!(lines[index + 1].starts_with("NavigateDetour started"), "{lines:?}");
    assert_eq!(run.summary().nodes.len(), 1);
}
