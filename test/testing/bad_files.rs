//! A test file that could not assert what it says is rejected, with its line and the cause.

use crate::harness::{DOOR_HEADER, DOOR_TREE, create_project, run_navtree, run_tests};

#[test]
fn an_invalid_test_is_rejected_before_any_run() {
    const OK: &str = "expect: {result: success}";
    let with_expect = |keys: &str| format!("{keys}\n  {OK}");
    for (keys, expected) in [
        ("expect: {}".into(), "would assert nothing"),
        ("expect:".into(), "would assert nothing"),
        ("expect: {never: []}".into(), "would assert nothing"),
        ("expect: {keys: {}}".into(), "at least one"),
        ("expect: {reslt: success}".into(), "unknown field `reslt`"),
        ("expect: {result: ok}".into(), "unknown variant `ok`"),
        ("expect: {reason: }".into(), "the key has no value"),
        ("expect: {reason: timeout}".into(), "did you mean `timed_out`?"),
        ("expect: {result: success, reason: unmet}".into(), "applies only to the result `failure`"),
        ("expect: {node: Opne}".into(), "did you mean `Open`?"),
        ("expect: {keys: {visit: 1}}".into(), "did you mean `visits`?"),
        ("expect: {near: labb}".into(), "did you mean `lab`?"),
        ("expect: {tolerance: 1}".into(), "no effect without `near`"),
        ("expect: {duration: 5s}".into(), "takes a range"),
        ("expect: {success_rate: 90%}".into(), "needs the test's `runs`"),
        ("expect: {success_rate: 90}".into(), "is not a fraction"),
        ("expect: {never: [{call: door/opn}]}".into(), "did you mean `door/open`?"),
        ("expect: {never: [{publish: door_is_open}]}".into(), "no leaf publishes a topic"),
        ("expect: {never: [{started: Open, within: 1s}]}".into(), "`within` does not apply"),
        ("expect: {never: [{started: Open, from: 2s, by: 1s}]}".into(), "earlier than `from`"),
        ("expect: {events: [{started: Open, failed: Open}]}".into(), "exactly one of the keys"),
        ("expect: {events: [{started: Open, reason: unmet}]}".into(), "`reason` does not apply"),
        ("expect: {events: [Open]}".into(), "such as {started: NavigateDirect}"),
        ("expect: {counts: [{started: Open}]}".into(), "needs a `count`"),
        (with_expect("inputs: {rom: lab}"), "did you mean `room`?"),
        (with_expect("parameters: {tick_rat: 5}"), "did you mean `tick_rate`?"),
        (with_expect("parameters: {places_file: p.yaml}"), "its own key `places`"),
        ("expect: {missions: {a: succeeded}}".into(), "submits no mission `a`"),
        (with_expect("runs: 0"), "`runs` is 0"),
        (with_expect("mocks: {Entr: success}"), "did you mean `Enter`?"),
        (with_expect("mocks: {Open: fine}"), "is not success, failure or running"),
        (with_expect("mocks: {Open: {result: success, reason: unmet}}"), "apply only to"),
        (with_expect("scenario: {servers: {door/opn: {}}}"), "but not `door/open`"),
        (with_expect("scenario: {servers: {door/open: {abort: 1}}}"), "which is a service"),
        (with_expect("scenario: {inputs: {rom: lab}}"), "never uses the input `rom`"),
        (with_expect("scenario: {start: 90;0}"), "is outside the map"),
        (with_expect("scenario: {obstacle: []}"), "unknown field `obstacle`"),
    ] {
        let text = format!("{DOOR_HEADER}tests:\n- {{name: good, {OK}}}\n- name: bad\n  {keys}\n");
        let output = run_tests(DOOR_TREE, &text, &[]);
        assert_eq!((output.code, &*output.stdout), (2, ""), "{keys}: {}", output.stderr);
        assert!(
            output.stderr.contains("t.test.yaml:9: ") && output.stderr.contains(expected),
            "{keys}: {}",
            output.stderr
        );
    }
}

#[test]
fn an_incomplete_file_is_rejected() {
    let test = "{name: a, expect: {result: success}}";
    for (text, expected) in [
        (String::new(), "has no `tests`"),
        ("tree: t.xml\ntests: []".into(), "has no `tests`"),
        (format!("tests: [{test}]"), "the test has no `tree`"),
        ("tree: t.xml\ntests: [{name: a}]".into(), "the test has no `expect`"),
        (format!("tree: t.xml\nexpect: {{result: failure}}\ntests: [{test}]"), "belongs to a test"),
        (format!("tree: t.xml\ntests: [{test}, {test}]"), "two tests are named `a`"),
        (format!("tree: absent.xml\ntests: [{test}]"), "note: in the test `a` at t.test.yaml:2"),
        (
            format!("tree: t.xml\nscenario: absent.yaml\ntests: [{test}]"),
            "absent.yaml: cannot read",
        ),
        (format!("tests: {}", "[".repeat(100_000)), "nested more than 100 deep"),
    ] {
        let output = run_tests("<AlwaysSuccess/>", &text, &[]);
        assert!(output.code == 2 && output.stderr.contains(expected), "{expected}: {output:?}");
    }
}

#[test]
fn a_command_line_that_selects_no_test_is_rejected() {
    let project = create_project(
        "<AlwaysSuccess/>",
        "tree: t.xml\ntests: [{name: a, expect: {result: success}}]",
    );
    std::fs::create_dir(project.path().join("empty")).unwrap();
    for (arguments, expected) in [
        (&["test", "empty"][..], "has no *.test.yaml"),
        (&["test", "t.xml"], "such as t.test.yaml"),
        (&["test", ".", "-k", "b"], "no test's name contains `b`"),
        (&["test", ".", "--junit", "t.xml"], "would replace t.xml"),
    ] {
        let output = run_navtree(project.path(), arguments);
        assert!(output.code == 2 && output.stderr.contains(expected), "{output:?}");
    }
}
