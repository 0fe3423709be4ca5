//! No attribute that starts with `_` is dropped without a diagnostic.

use navtree::Status::{Running, Skipped, Success};
use navtree::syntax::Severity;

use crate::harness::{
    TreeHarness, V4, check_xml, create_file_xml, diagnostic_codes, run_trace, trace_steps,
};

#[track_caller]
fn assert_diagnostic(xml: &str, expected_severity: Severity, expected_help: &str) {
    let report = check_xml(xml);
    let [diagnostic] = report.diagnostics.listed() else { panic!("{xml}: {}", report.diagnostics) };
    assert_eq!(
        (diagnostic.code, diagnostic.severity),
        ("unknown-port", expected_severity),
        "{xml}"
    );
    assert!(diagnostic.help.as_ref().unwrap().contains(expected_help), "{xml}: {diagnostic:?}");
}

#[test]
fn only_if_is_tested_before_the_start_only_and_on_start_runs_once() {
    let mut harness = TreeHarness::new(
        "<Sequence><Script code='n := 0'/>
           <Sleep msec='100' _onStart='n += 1' _onlyIf='n == 0'/>
           <AlwaysFailure _onStart='n += 10' _onlyIf='n == 0'/>
         </Sequence>",
    );
    assert_eq!([0, 50, 100].map(|millis| harness.tick(millis)), [Running, Running, Success]);
    assert_eq!(harness.get_value("n"), "1");
    assert_eq!(TreeHarness::new("<AlwaysSuccess _onlyIf='false'/>").tick(0), Skipped);
}

#[test]
fn a_typo_of_a_hook_is_an_error() {
    for (typo, hook) in [
        ("_onlyif", "_onlyIf"),
        ("_only_if", "_onlyIf"),
        ("__skipIf", "_skipIf"),
        ("_skip", "_skipIf"),
        ("_failIf", "_failureIf"),
        ("_whlie", "_while"),
        ("_onHalt", "_onHalted"),
        ("_OnStart", "_onStart"),
        ("_autoRemap", "_autoremap"),
    ] {
        assert_diagnostic(&format!("<AlwaysSuccess {typo}='true'/>"), Severity::Error, hook);
    }
    let subtree = create_file_xml(V4, &["<SubTree ID='T1' onlyIf='false'/>", "<AlwaysSuccess/>"]);
    assert_diagnostic(&subtree, Severity::Error, "_onlyIf");
}

#[test]
fn a_hook_outside_a_node_is_an_error() {
    let xml = "<BehaviorTree ID='T' _skipIf='true'><AlwaysSuccess/></BehaviorTree>";
    assert_diagnostic(xml, Severity::Error, "move it to a node");
    let xml = create_file_xml("_while='false'", &["<AlwaysSuccess/>"]);
    assert_diagnostic(&xml, Severity::Error, "move it to a node");
}

#[test]
fn any_other_attribute_is_a_warning_unless_an_editor_writes_it() {
    for name in ["_unless", "_cost", "_file", "_"] {
        assert_diagnostic(&format!("<AlwaysSuccess {name}='1'/>"), Severity::Warning, "_onlyIf");
    }
    assert_diagnostic("<AlwaysSuccess _autoremap='true'/>", Severity::Warning, "SubTree");
    assert!(run_trace("<AlwaysSuccess _unless='1'/>", "").stderr.contains("`_unless` is ignored"));
    let xml = "<BehaviorTree ID='T' _description='a' _favorite='true' _fullpath=''>
                 <AlwaysSuccess _uid='1' _collapsed='true' _description='b'/>
               </BehaviorTree>";
    assert_eq!(diagnostic_codes(xml), [""; 0]);
}

#[test]
fn a_skipped_condition_selects_no_branch_and_halts_the_running_one() {
    let xml = "<IfThenElse><A _onlyIf='false'/><A/><A/></IfThenElse>";
    assert_eq!(trace_steps(xml, "--leaf A=S"), [" -> SKIPPED"]);
    let xml = "<WhileDoElse><RunOnce><A/></RunOnce><B/></WhileDoElse>";
    assert_eq!(
        trace_steps(xml, "--leaf A=S --leaf B=R"),
        ["A:S B:R -> RUNNING", "B:halt -> SKIPPED"]
    );
}

#[test]
fn a_precondition_is_tested_again_after_its_child_was_skipped() {
    let xml = "<ReactiveSequence><Script code='n += 1'/>
                 <Precondition if='n == 1'><A _onlyIf='n == 2'/></Precondition>
               </ReactiveSequence>";
    assert_eq!(
        trace_steps(xml, "--leaf A=S --input n=0 --ticks 2"),
        [" -> SUCCESS", " -> FAILURE"]
    );
}
