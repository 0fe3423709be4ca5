//! Faults in the language and the loader that users of other executors have reported.

use navtree::Status::{Failure, Running, Success};
use navtree::engine::Kind;
use navtree::nodes;
use navtree::syntax::Version;

use crate::harness::{
    TreeHarness, V3, V4, check_xml, create_file_xml, diagnostic_codes, run_navtree, trace_steps,
};

#[test]
fn every_control_and_decorator_passes_a_halt_down() {
    let parents = nodes::STANDARD
        .iter()
        .filter(|node_type| matches!(node_type.kind, Kind::Control | Kind::Decorator));
    for parent in parents {
        let value = |name| match name {
            "msec" => "1000",
            "delay_msec" => "0",
            "entry" => "key",
            _ => "1",
        };
        let required = parent.ports.iter().filter(|port| port.is_required);
        let ports: String =
            required.map(|port| format!(" {}='{}'", port.name, value(port.name))).collect();
        let (name, children) = (parent.name, "<A/>".repeat(parent.children.start));
        let root_node = format!(
            "<Sequence><SetBlackboard output_key='key' value='1'/><{name}{ports}>{children}</{name}></Sequence>"
        );
        let xml = create_file_xml(
            if parent.version == Some(Version::V3) { V3 } else { V4 },
            &[root_node],
        );
        let cleanup = if name == "Finally" { " A:R A:halt" } else { "" };
        assert_eq!(
            trace_steps(&xml, "--leaf A=R --ticks 1 --halt-after 1"),
            ["A:R -> RUNNING", &format!("A:halt{cleanup} -> halt")],
            "{name}"
        );
    }
}

#[test]
fn clocked_nodes_wait_for_as_long_as_the_clock_is_paused() {
    for (xml, result) in [
        ("<Timeout msec='10s'><AlwaysRunning/></Timeout>", Failure),
        ("<Delay delay_msec='10s'><AlwaysSuccess/></Delay>", Success),
        ("<Sleep msec='10s'/>", Success),
    ] {
        let mut harness = TreeHarness::new(xml);
        assert_eq!(
            [0, 9999, 9999, 10_000].map(|now| harness.tick(now)),
            [Running, Running, Running, result]
        );
    }
}

#[test]
fn a_deadline_at_any_step_of_a_retry_gives_one_halt_at_most_and_then_failure() {
    for timeout in (25..=300).step_by(25) {
        let xml = format!(
            "<Timeout msec='{timeout}'><RetryUntilSuccessful num_attempts='-1'><A/></RetryUntilSuccessful></Timeout>"
        );
        let mut steps = trace_steps(&xml, "--leaf A=F,R,F");
        assert_eq!(steps.len() - 1, usize::div_ceil(timeout, 50));
        let last = steps.pop().unwrap();
        let was_running = steps.last().unwrap().ends_with("A:R -> RUNNING");
        assert_eq!(last, if was_running { "A:halt -> FAILURE" } else { " -> FAILURE" });
    }
}

#[test]
fn a_parallel_follows_its_thresholds_for_every_outcome_of_three_children() {
    for (successes, failures, outcomes) in
        (1..=3).flat_map(|s| (1..=3).flat_map(move |f| (0..8).map(move |o| (s, f, o))))
    {
        let succeeds = [0, 1, 2].map(|child| outcomes >> child & 1 == 1);
        let children = succeeds
            .map(|succeeds| if succeeds { "<AlwaysSuccess/>" } else { "<AlwaysFailure/>" })
            .concat();
        let count = |child_count: usize, expected| {
            succeeds[..child_count].iter().filter(|&&each| each == expected).count()
        };
        let expected = (1..=3).find_map(|child_count| {
            match (count(child_count, true), count(child_count, false)) {
                (succeeded, _) if succeeded >= successes => Some(Success),
                (_, failed) => (failed == failures || 3 - failed < successes).then_some(Failure),
            }
        });
        let xml = format!(
            "<Parallel success_count='{successes}' failure_count='{failures}'>{children}</Parallel>"
        );
        assert_eq!(Some(TreeHarness::new(&xml).tick(0)), expected, "{xml}");
        let xml = format!("<ParallelAll max_failures='{failures}'>{children}</ParallelAll>");
        assert_eq!(TreeHarness::new(&xml).tick(0) == Failure, count(3, false) >= failures, "{xml}");
    }
}

#[test]
fn an_endless_retry_of_an_instant_failure_yields_each_tick_and_times_out() {
    let root_node = "<Timeout msec='1000'><RetryUntilSuccessful num_attempts='-1'><AlwaysFailure/></RetryUntilSuccessful></Timeout>";
    for version in [V3, V4] {
        let mut harness = TreeHarness::new(&create_file_xml(version, &[root_node]));
        assert_eq!((harness.tick(0), harness.tree.has_yielded()), (Running, true));
        assert_eq!([harness.tick(999), harness.tick(1000)], [Running, Failure]);
    }
}

#[test]
fn true_passed_through_a_subtree_reads_as_a_boolean() {
    let subtree = "<RunOnce then_skip='{skip}'><AlwaysSuccess/></RunOnce>";
    for (skip, second) in [("true", " -> SKIPPED"), ("false", " -> SUCCESS")] {
        let xml = create_file_xml(V4, &[&format!("<SubTree ID='T1' skip='{skip}'/>"), subtree]);
        assert_eq!(trace_steps(&xml, "--ticks 2")[1], second);
    }
}

#[test]
fn a_bad_literal_and_a_key_that_nothing_writes_are_reported_before_any_motion() {
    let xml = "<Sequence>\n<NavigateDirect goal='{target}'/>\n<Sleep msec='soon'/></Sequence>";
    let diagnostics = navtree::load_text(xml, "bad.xml", &Default::default()).unwrap_err();
    let lines: Vec<_> = diagnostics.listed().iter().map(ToString::to_string).collect();
    assert!(lines[0].starts_with("bad.xml:2: nothing writes or supplies `target`"), "{lines:?}");
    assert!(
        lines[1].starts_with("bad.xml:3: `msec` of Sleep: `soon` is not a duration"),
        "{lines:?}"
    );
}

#[test]
fn a_navigation_leaf_three_subtrees_deep_in_an_include_needs_no_remapping() {
    let drive = "<Timeout msec='1min'><NavigateDirect goal='1;2'/></Timeout>";
    let library = create_file_xml(V4, &["<SubTree ID='T1'/>", "<SubTree ID='T2'/>", drive]);
    let main = "<root main_tree_to_execute='Main'><include path='library.xml'/><BehaviorTree ID='Main'><SubTree ID='T0'/></BehaviorTree></root>";
    let output = run_navtree(
        &[("main.xml", main.as_bytes()), ("library.xml", library.as_bytes())],
        "check main.xml",
    );
    assert_eq!(output.stdout, "main.xml: ok\n  tree:       Main, 5 nodes\n  worst case: 60 s\n");
}

#[test]
fn both_spellings_give_one_tree() {
    let short = "<ReactiveSequence><Inverter><A/></Inverter><Sleep msec='100'/></ReactiveSequence>";
    let long = "<Control ID='ReactiveSequence' _uid='1'><Decorator ID='Inverter'><Condition ID='A'/></Decorator>
                <Action ID='Sleep' msec='100' _description='rest'/></Control>";
    assert_eq!(trace_steps(long, "--leaf A=F"), trace_steps(short, "--leaf A=F"));
}

#[test]
fn the_exported_model_lists_every_node_that_groot_lacks() {
    let palette = run_navtree(&[], "nodes --groot2").stdout;
    for node_type in nodes::OWN {
        assert!(
            palette.contains(&format!("<{:?} ID=\"{}\">", node_type.kind, node_type.name)),
            "{node_type:?}"
        );
    }
    assert!(palette.contains(r#"<input_port name="attempts" type="count" default="1">"#));
    let saved = palette.replace("</root>", "<BehaviorTree><AlwaysSuccess/></BehaviorTree></root>");
    assert_eq!((diagnostic_codes(&saved).len(), check_xml(&saved).trees.len()), (0, 1));
}
