//! Each kind of expectation holds for the right run, and fails for a wrong one.

use crate::harness::{DOOR_HEADER, DOOR_TREE, assert_outcomes};

const SHUT: &str = "scenario: {servers: {door/open: {result: {success: false, message: jammed}}}}";

#[test]
fn the_result_and_its_cause() {
    let cases = [
        ("result: failure, reason: unmet, node: Open, message: jammed", ""),
        ("node: Root/Open", ""),
        ("node: 't.xml:3', duration: 0s..1s", ""),
        ("result: success", "actual:   mission failed"),
        ("reason: aborted", "expected: the mission fails with `aborted`"),
        ("node: Say", "expected: the mission fails at `Say`"),
        ("code: 7", "the error code 7"),
        ("message: locked", "contains `locked`"),
        ("duration: 1s..2s", "the mission takes 1 s to 2 s"),
    ];
    let cases = cases.map(|(keys, expected)| (format!("{SHUT}, expect: {{{keys}}}"), expected));
    assert_outcomes(
        DOOR_TREE,
        DOOR_HEADER,
        &cases.each_ref().map(|(keys, expected)| (&**keys, *expected)),
    );
}

#[test]
fn the_final_state() {
    assert_outcomes(
        DOOR_TREE,
        DOOR_HEADER,
        &[
            ("expect: {near: lab, robot: stationary, keys: {room: 1;0}, outputs: {visits: 1}}", ""),
            ("expect: {near: [1, 0, 0], yaw_tolerance: 20deg}", ""),
            ("expect: {near: 1;0;90deg, yaw_tolerance: 20deg}", "within 0.3 m and 20° of"),
            ("expect: {near: hall}", "m away"),
            ("expect: {near: hall, tolerance: 2.5}", ""),
            ("expect: {robot: moving}", "the robot is stationary"),
            ("expect: {outputs: {visits: 2}}", "`visits` is 1"),
            ("expect: {keys: {visits: null}}", "`visits` is 1"),
            ("time_limit: 3s, expect: {result: running, robot: moving, keys: {visits: null}}", ""),
        ],
    );
}

#[test]
fn events_match_in_order_and_on_time() {
    assert_outcomes(
        DOOR_TREE,
        DOOR_HEADER,
        &[
            (
                "expect: {events: [{publish: speech, fields: {data: opening}}, {started: Open},
             {call: door/open, fields: {data: true}}, {receive: door_is_open, from: 2s},
             {goal: navigate_to_pose, to: lab, fields: {pose: lab}, within: 0s}, {robot: moving},
             {near: lab, by: 6s}, {succeeded: NavigateDetour}, {keys: {visits: 1}}]}",
                "",
            ),
            ("expect: {events: [{log: mission starts}, {succeeded: Root}]}", ""),
            (
                "expect: {events: [{started: Open}, {started: Say}]}",
                "it happens, which is too early",
            ),
            ("expect: {events: [{started: Open}, {started: Open}]}", "after `Open` starts at 0 s"),
            ("expect: {events: [{started: Enter, by: 1s}]}", "which is too late"),
            ("expect: {events: [{started: Open}, {started: Enter, within: 1s}]}", "too late"),
            ("expect: {events: [{started: Enter, from: 3s}]}", "too early"),
            ("expect: {events: [{call: door/open, fields: {data: false}}]}", "`data` is true"),
            ("expect: {events: [{goal: navigate_to_pose, to: hall}]}", "it leads to (1.00, 0.00"),
            ("expect: {events: [{halted: Enter}]}", "it has not happened when the run ends"),
            (
                "scenario: {robot: {speed: 0.001}}, expect: {events: [{failed: Timeout, reason: timed_out}]}",
                "",
            ),
            (
                &format!("{SHUT}, expect: {{events: [{{failed: Open, reason: aborted}}]}}"),
                "the reason is `unmet`",
            ),
        ],
    );
}

#[test]
fn never_and_counts_apply_within_their_windows() {
    assert_outcomes(
        DOOR_TREE,
        DOOR_HEADER,
        &[
            (
                "expect: {never: [{robot: moving, before: {succeeded: AwaitDoor}}, {robot: collided}]}",
                "",
            ),
            ("expect: {never: [{goal: navigate_to_pose, before: {succeeded: AwaitDoor}}]}", ""),
            (
                "expect: {never: [{goal: navigate_to_pose, after: {succeeded: AwaitDoor}}]}",
                "it happens at 2.0",
            ),
            ("expect: {never: [{started: Say, after: {started: Open}}]}", ""),
            ("expect: {never: [{started: Open, after: {started: Say}}]}", "it happens at 0 s"),
            ("expect: {never: [{robot: moving, by: 2s}]}", ""),
            (
                "expect: {never: [{robot: moving, after: {started: Enter}, from: 1s}]}",
                "it happens at 3.0",
            ),
            (
                "expect: {never: [{robot: moving, after: {failed: Enter}}]}",
                "the window never opens",
            ),
            ("expect: {never: [{publish: speech, fields: {data: closing}}]}", ""),
            (
                "expect: {never: [{publish: speech, fields: {dta: opening}}]}",
                "no such message has a field `dta`",
            ),
            ("expect: {counts: [{call: door/open, count: 1}, {robot: moving, count: 1..2}]}", ""),
            ("expect: {counts: [{call: door/open, count: 2..}]}", "it happens once"),
        ],
    );
}

#[test]
fn a_leaf_that_is_ticked_again_without_a_reset_counts_each_time() {
    let xml = "<PipelineSequence><AlwaysSuccess/><Sleep msec='1s'/></PipelineSequence>";
    let keys =
        "parameters: {tick_rate: 10}, expect: {counts: [{succeeded: AlwaysSuccess, count: 11}]}";
    assert_outcomes(xml, "tree: t.xml", &[(keys, "")]);
}

#[test]
fn a_collision_is_an_event() {
    let keys = "scenario: {obstacles: [{at: 1;0, radius: 0.2, sensing: unseen}]}, time_limit: 5s";
    assert_outcomes(
        "<NavigateDirect goal='2;0'/>",
        "tree: t.xml",
        &[(
            &format!("{keys}, expect: {{never: [{{robot: collided}}]}}"),
            "never: the robot collides",
        )],
    );
}

#[test]
fn an_endless_tree_passes_and_the_time_limits_halt_is_no_event() {
    let xml = "<Repeat num_cycles='-1'><Sleep msec='1s'/></Repeat>";
    assert_outcomes(
        xml,
        "tree: t.xml\ntime_limit: 10.5s",
        &[
            (
                "expect: {result: running, counts: [{succeeded: Sleep, count: 10}], never: [{halted: Sleep}]}",
                "",
            ),
            ("expect: {counts: [{succeeded: Sleep, count: 5}]}", "once too often at 6"),
            ("expect: {result: success}", "still running at the time limit of 10.5 s"),
        ],
    );
}

#[test]
fn an_unconfirmed_stop_fails_a_test_that_does_not_expect_it() {
    let keys =
        "scenario: {faults: [{kind: silent_odometry, from: 1s}, {kind: silent_tf, from: 1s}]}";
    assert_outcomes(
        "<Timeout msec='2s'><NavigateDetour goal='3;0'/></Timeout>",
        "tree: t.xml",
        &[
            (&format!("{keys}, expect: {{result: unconfirmed_stop}}"), ""),
            (&format!("{keys}, expect: {{result: failure}}"), "STOP NOT CONFIRMED"),
            (&format!("{keys}, expect: {{never: [{{robot: collided}}]}}"), "STOP NOT CONFIRMED"),
        ],
    );
}

#[test]
fn a_success_rate_excuses_failed_runs_but_no_violation() {
    let header = "tree: t.xml\nnodes: n.yaml\nruns: 20\nparameters: {tick_rate: 1}
scenario: {messages: [{topic: door_is_open, at: 0s..4s, message: {data: true}}]}";
    assert_outcomes(
        "<Timeout msec='2s'><AwaitDoor/></Timeout>",
        header,
        &[
            ("expect: {success_rate: 20%}", ""),
            ("expect: {success_rate: 90%}", "at least 90% of the runs"),
            ("expect: {success_rate: 20%, never: [{failed: Timeout}]}", "it happens at 2 s"),
            ("expect: {result: success}", "failing seeds: "),
        ],
    );
}

#[test]
fn a_tests_scenario_replaces_only_its_own_keys() {
    let header = format!("{DOOR_HEADER}time_limit: 30s");
    assert_outcomes(
        DOOR_TREE,
        &header,
        &[
            ("scenario: {start: 0.9;0}, expect: {result: success, duration: 2s..3s}", ""),
            (
                "scenario: [{start: 0.9;0}, {start: -2;0}], expect: {result: success, duration: 7s..12s}",
                "",
            ),
            (
                "scenario: {messages: [{topic: door_is_open, message: {data: false}}]}, expect: {node: AwaitDoor}",
                "",
            ),
            ("inputs: {room: hall}, expect: {near: hall}", ""),
        ],
    );
}
