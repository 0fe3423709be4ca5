//! Intentional deviations from BehaviorTree.CPP.

use navtree::Status::{Failure, Running, Success};

use crate::harness::{TreeHarness, diagnostic_codes, run_trace, trace_steps};

#[test]
fn on_halted_runs_once_and_only_on_a_running_node() {
    let mut harness = TreeHarness::new(
        "<Sequence _onHalted='outer += 1'><Script code='outer := 0; inner := 0; idle := 0'/>
         <AlwaysRunning _onHalted='inner += 1'/><AlwaysRunning _onHalted='idle += 1'/></Sequence>",
    );
    harness.tick(0);
    harness.halt(0);
    harness.halt(0);
    assert_eq!(["outer", "inner", "idle"].map(|key| harness.get_value(key)), ["1", "1", "0"]);
}

#[test]
fn a_halt_clears_a_preconditions_latch() {
    let mut harness = TreeHarness::new(
        "<Sequence><RunOnce><Script code='go := 1'/></RunOnce>
         <Precondition if='go'><Sequence><Script code='go := 0'/><AlwaysRunning/></Sequence></Precondition></Sequence>",
    );
    assert_eq!([harness.tick(0), harness.tick(1)], [Running, Running]);
    harness.halt(1);
    assert_eq!(harness.tick(2), Failure);
}

#[test]
fn set_blackboard_replaces_what_a_script_wrote() {
    let mut harness = TreeHarness::new(
        "<Sequence><Script code='x := 1'/><SetBlackboard output_key='x' value='a'/>
         <SetBlackboard output_key='x' value='b'/></Sequence>",
    );
    assert_eq!((harness.tick(0), &*harness.get_value("x")), (Success, "b"));
}

#[test]
fn a_halt_ticks_a_cleanup_once_whatever_its_timeout() {
    let xml = "<Finally halt_timeout_msec='5000'><A/><B/></Finally>";
    let steps = trace_steps(xml, "--leaf A=R --leaf B=R,S --ticks 1 --halt-after 1");
    assert_eq!(steps, ["A:R -> RUNNING", "A:halt B:R B:halt -> halt"]);
    let check_timeout = |millis: u32| {
        diagnostic_codes(&format!(
            "<Finally halt_timeout_msec='{millis}'><AlwaysSuccess/><AlwaysSuccess/></Finally>"
        ))
    };
    assert_eq!([check_timeout(10), check_timeout(11)], [vec![], vec!["ignored-port"]]);
}

#[test]
fn an_expired_deadline_takes_precedence_over_a_late_success() {
    let xml = "<Timeout msec='50'><A/></Timeout>";
    assert_eq!(trace_steps(xml, "--leaf A=R,S"), ["A:R -> RUNNING", "A:halt -> FAILURE"]);
}

#[test]
fn a_runtime_error_ends_the_run_with_its_line_and_tries_no_alternative() {
    for (faulty_node, expected_message) in [
        ("<Script code='n /= 2'/>", "holds an integer"),
        ("<ScriptCondition code='m := n'/>", "3 is neither true nor false"),
        ("<Parallel success_count='{n}'><A/></Parallel>", "3 can never be reached"),
        ("<LoopBool queue='{n}'><A/></LoopBool>", "`3` is neither true nor false"),
    ] {
        let output = run_trace(
            &format!("<Fallback>\n{faulty_node}\n<A/></Fallback>"),
            "--leaf A=S --input n=3 --ticks 3",
        );
        assert_eq!(output.code, 1, "{output:?}");
        assert!(
            output.stderr.contains("test.xml:2") && output.stderr.contains(expected_message),
            "{output:?}"
        );
        assert!(!output.stdout.contains("A succeeds"), "{output:?}");
    }
}
