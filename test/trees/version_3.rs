//! Files of BehaviorTree.CPP 3, and version detection.

use crate::harness::{
    TreeHarness, V3, V4, check_xml, create_file_xml, diagnostic_codes, run_navtree, trace_steps,
};

const COPY: &str = "<SetBlackboard output_key='@seen' value='{p}'/>";

/// Returns the value of `p` in the subtree, when its parent defines `k` and `p`.
fn read_subtree_port(version: &str, subtree: &str) -> String {
    let set = "<SetBlackboard output_key='k' value='remapped'/><SetBlackboard output_key='p' value='shared'/>";
    let mut harness = TreeHarness::new(&create_file_xml(
        version,
        &[&format!("<Sequence>{set}{subtree}</Sequence>"), COPY],
    ));
    harness.tick(0);
    harness.get_value("seen")
}

#[test]
fn subtree_ports_have_their_versions_meaning() {
    for (version, subtree, expected) in [
        (V4, "<SubTree ID='T1' p='k'/>", "k"),
        (V3, "<SubTree ID='T1' p='k'/>", "remapped"),
        (V3, "<T1 p='k'/>", "remapped"),
        (V3, "<SubTree ID='T1' __shared_blackboard='true'/>", "shared"),
        (V3, "<SubTreePlus ID='T1' p='${k}'/>", "remapped"),
        (V3, "<SubTreePlus ID='T1' p='1.5'/>", "1.5"),
        (V4, "<SubTree ID='T1' p='1.50'/>", "1.50"),
        (V3, "<SubTreePlus ID='T1' __autoremap='true'/>", "shared"),
        ("", "<SequenceStar><SubTree ID='T1' p='k'/></SequenceStar>", "remapped"),
        ("", "<SubTree ID='T1' p='k' _skipIf='false'/>", "k"),
    ] {
        assert_eq!(read_subtree_port(version, subtree), expected, "{version} {subtree}");
    }
}

#[test]
fn a_bare_subtree_port_in_a_file_of_unknown_version_is_rejected_with_help() {
    let diagnostics =
        check_xml(&create_file_xml("", &["<SubTree ID='T1' p='k'/>", COPY])).diagnostics;
    assert!(
        diagnostics.has_errors() && diagnostics.to_string().contains(r#"add BTCPP_format="3""#),
        "{diagnostics}"
    );
}

#[test]
fn an_included_file_inherits_its_includers_version() {
    let main = "<root BTCPP_format='3' main_tree_to_execute='T0'><include path='old.xml'/></root>";
    let old = create_file_xml("", &["<SubTree ID='T1' p='k'/>", COPY]);
    let files = [("main.xml", main.as_bytes()), ("old.xml", old.as_bytes())];
    assert!(
        run_navtree(&files, "trace main.xml --json --input k=7").stdout.contains(r#""seen":"7""#)
    );
}

#[test]
fn version_3_loops_complete_in_one_tick() {
    let retry = "<RetryUntilSuccesful num_attempts='3'><A/></RetryUntilSuccesful>";
    assert_eq!(
        trace_steps(&create_file_xml("", &[retry]), "--leaf A=F"),
        ["A:F A:F A:F -> FAILURE"]
    );
    let repeat = "<Repeat num_cycles='2'><A/></Repeat>";
    assert_eq!(trace_steps(&create_file_xml(V3, &[repeat]), "--leaf A=S"), ["A:S A:S -> SUCCESS"]);
    assert_eq!(
        trace_steps(&create_file_xml(V4, &[repeat]), "--leaf A=S"),
        ["A:S -> RUNNING", "A:S -> SUCCESS"]
    );
}

#[test]
fn sequence_star_keeps_its_index_after_a_failure_but_not_after_a_halt() {
    let xml = create_file_xml("", &["<SequenceStar><A/><B/></SequenceStar>"]);
    assert_eq!(
        trace_steps(&xml, "--leaf A=S --leaf B=F,R,S --ticks 3 --halt-after 2"),
        ["A:S B:F -> FAILURE", "B:R -> RUNNING", "B:halt -> halt", "A:S B:S -> SUCCESS"]
    );
}

#[test]
fn parallel_accepts_its_version_3_thresholds() {
    let trace_parallel = |ports| {
        trace_steps(
            &create_file_xml("", &[format!("<Parallel {ports}><A/><B/></Parallel>")]),
            "--leaf A=F --leaf B=S",
        )
    };
    assert_eq!(trace_parallel("success_threshold='1'"), ["A:F -> FAILURE"]);
    assert_eq!(
        trace_parallel("success_threshold='1' failure_threshold='2'"),
        ["A:F B:S -> SUCCESS"]
    );
    assert_eq!(trace_parallel("threshold='1'"), ["A:F B:S -> SUCCESS"]);
}

#[test]
fn a_blackboard_check_halts_its_child_on_a_mismatch() {
    let root_node = "<BlackboardCheckInt value_A='{n}' value_B='1' return_on_mismatch='SUCCESS'>
               <Sequence><SetBlackboard output_key='n' value='2'/><A/></Sequence></BlackboardCheckInt>";
    assert_eq!(
        trace_steps(&create_file_xml("", &[root_node]), "--leaf A=R --input n=1"),
        ["A:R -> RUNNING", "A:halt -> SUCCESS"]
    );
}

#[test]
fn the_other_versions_names_are_rejected() {
    for (version, root_node) in [
        (V4, "<SequenceStar><AlwaysSuccess/></SequenceStar>"),
        (V4, "<Parallel success_threshold='1'><AlwaysSuccess/></Parallel>"),
        (V4, "<SubTree ID='T1' __shared_blackboard='true'/>"),
        (V3, "<AlwaysSuccess _skipIf='true'/>"),
        (V3, "<Script code='x := 1'/>"),
        ("BTCPP_format='5'", "<AlwaysSuccess/>"),
    ] {
        assert_eq!(
            diagnostic_codes(&create_file_xml(version, &[root_node, "<AlwaysSuccess/>"])),
            ["wrong-version"],
            "{root_node}"
        );
    }
}
