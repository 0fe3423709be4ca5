//! The fallback with memory and the action beside a timer, with scripted drives.

use crate::harness::{diagnostic_codes, run_trace, trace_steps};

const FALLBACK: &str = "<Fallback><NavigateDirect name='D'/><NavigateDetour name='T'/><WaitAndRetry name='W'/></Fallback>";

const FALLBACK_WITH_TIMEOUTS: &str = r#"<Fallback>
    <Timeout msec="10000">
        <NavigateDirect goal="{target}"/>
    </Timeout>
    <Timeout msec="20000">
        <NavigateDetour goal="{target}"/>
    </Timeout>
    <WaitAndRetry duration="5000"/>
</Fallback>"#;

const BESIDE_A_TIMER: &str = r#"<Parallel success_count="1" failure_count="1">
    <NavigateToWaypoint goal="{target_waypoint}" />
    <Timeout msec="30000">
        <AlwaysRunning />
    </Timeout>
</Parallel>"#;

const FIRST_TO_END: &str = "success_count='1' failure_count='1'";

/// Returns the rows of the trace table, without the tick and time columns.
fn trace_rows(xml: &str, arguments: &str) -> Vec<String> {
    let row = |line: &str| line.split('|').skip(3).map(str::trim).collect::<Vec<_>>().join("|");
    run_trace(xml, arguments).stdout.lines().skip(2).map(row).collect()
}

#[test]
fn a_fallback_resumes_at_the_detour_and_starts_over_after_success() {
    assert_eq!(
        trace_rows(FALLBACK, "--leaf D=R,F --leaf T=R,R,S --leaf W=R --ticks 5"),
        [
            "D running|RUNNING|D|",
            "D fails, T running|RUNNING|T|",
            "T running|RUNNING|T|",
            "T succeeds|SUCCESS|D|",
            "D running|RUNNING|D|",
        ]
    );
}

#[test]
fn a_fallback_advances_within_a_tick_and_restarts_when_all_have_failed() {
    assert_eq!(
        trace_rows(FALLBACK, "--leaf D=F --leaf T=F --leaf W=R,F"),
        ["D fails, T fails, W running|RUNNING|W|", "W fails|FAILURE|D|"]
    );
}

#[test]
fn a_halt_stops_the_running_child_and_clears_the_memory() {
    for (tag, advancing_status) in [("Fallback", "F"), ("Sequence", "S")] {
        let arguments =
            format!("--leaf D={advancing_status} --leaf T=R --leaf W=R --ticks 3 --halt-after 2");
        let start = format!("D:{advancing_status} T:R -> RUNNING");
        assert_eq!(
            trace_steps(&FALLBACK.replace("Fallback", tag), &arguments),
            [&start, "T:R -> RUNNING", "T:halt -> halt", &start]
        );
    }
}

#[test]
fn only_a_reactive_fallback_tries_the_direct_drive_again() {
    let second_tick =
        |xml: &str| trace_steps(xml, "--leaf D=F,R --leaf T=R --leaf W=R --ticks 2").remove(1);
    assert_eq!(second_tick(FALLBACK), "T:R -> RUNNING");
    assert_eq!(
        second_tick(&FALLBACK.replace("Fallback", "ReactiveFallback")),
        "D:R T:halt -> RUNNING"
    );
}

#[test]
fn each_attempt_of_the_fallback_has_its_own_timeout() {
    let leaves = "--leaf NavigateDirect=R --leaf NavigateDetour=R --leaf WaitAndRetry=S";
    assert_eq!(
        trace_steps(FALLBACK_WITH_TIMEOUTS, &format!("{leaves} --period 10s")),
        [
            "NavigateDirect:R -> RUNNING",
            "NavigateDirect:halt NavigateDetour:R -> RUNNING",
            "NavigateDetour:R -> RUNNING",
            "NavigateDetour:halt WaitAndRetry:S -> SUCCESS",
        ]
    );
}

#[test]
fn both_fragments_pass_the_checks_as_written() {
    assert_eq!(
        [diagnostic_codes(FALLBACK_WITH_TIMEOUTS), diagnostic_codes(BESIDE_A_TIMER)].concat(),
        [""; 0]
    );
}

#[test]
fn an_action_that_succeeds_first_halts_the_timer() {
    let last = trace_rows(BESIDE_A_TIMER, "--leaf NavigateToWaypoint=R,S").pop().unwrap();
    assert_eq!(last, "NavigateToWaypoint succeeds, AlwaysRunning halted|SUCCESS|");
}

#[test]
fn every_spelling_of_the_timer_halts_the_action_and_fails_on_time() {
    let (action, timer) = ("<NavigateToWaypoint/>", "<TimeoutTimer msec='30000'/>");
    for xml in [
        BESIDE_A_TIMER.into(),
        format!("<Parallel {FIRST_TO_END}>{action}{timer}</Parallel>"),
        format!(
            "<Parallel success_policy='SUCCESS_ONE' failure_policy='FAILURE_ONE'>{action}{timer}</Parallel>"
        ),
        format!("<Timeout msec='30s'>{action}</Timeout>"),
    ] {
        let steps = trace_steps(&xml, "--leaf NavigateToWaypoint=R --period 1s");
        assert_eq!(steps.len(), 31, "{xml}");
        assert!(steps[30].ends_with("NavigateToWaypoint:halt -> FAILURE"), "{xml}");
    }
}

#[test]
fn the_all_policies_wait_for_every_child() {
    let xml =
        "<Parallel success_policy='SUCCESS_ALL' failure_policy='FAILURE_ALL'><A/><B/></Parallel>";
    assert_eq!(
        trace_steps(xml, "--leaf A=S --leaf B=R,S"),
        ["A:S B:R -> RUNNING", "B:S -> SUCCESS"]
    );
    let xml = xml.replace("SUCCESS_ALL", "SUCCESS_ONE");
    assert_eq!(
        trace_steps(&xml, "--leaf A=F --leaf B=R,F"),
        ["A:F B:R -> RUNNING", "B:F -> FAILURE"]
    );
}

#[test]
fn a_halt_or_an_end_resets_the_timer() {
    let steps = trace_steps("<TimeoutTimer msec='100'/>", "--ticks 8 --halt-after 2").concat();
    let running_steps = " -> RUNNING -> RUNNING";
    assert_eq!(
        steps,
        format!("{running_steps} -> halt{running_steps} -> FAILURE{running_steps} -> FAILURE")
    );
}

#[test]
fn a_monitor_that_fails_halts_the_drive() {
    let xml =
        format!("<Parallel {FIRST_TO_END}><Drive/><TimeoutTimer msec='60s'/><Battery/></Parallel>");
    let last = |leaves| trace_steps(&xml, leaves).pop().unwrap();
    assert_eq!(
        last("--leaf Drive=R --leaf Battery=R,F"),
        "Drive:R Battery:F Drive:halt -> FAILURE"
    );
    assert_eq!(last("--leaf Drive=R,S --leaf Battery=R"), "Drive:S Battery:halt -> SUCCESS");
}

#[test]
fn each_stage_counts_from_its_own_start() {
    let stage = |leaf, timeout| {
        format!("<Parallel {FIRST_TO_END}><{leaf}/><TimeoutTimer msec='{timeout}s'/></Parallel>")
    };
    let xml = format!("<Sequence>{}{}{}</Sequence>", stage("A", 30), stage("B", 10), stage("C", 5));
    let steps = trace_steps(&xml, "--leaf A=R,R,R,S --leaf B=R,R,R,R,S --leaf C=R --period 1s");
    assert_eq!((steps.len() - 1, &*steps[12]), (3 + 4 + 5, "C:R C:halt -> FAILURE"));
}

#[test]
fn a_timeout_can_be_computed_beforehand() {
    let xml = format!(
        "<Sequence><Script code='limit := 1.5 * distance / 0.5 * 1000'/>
         <Parallel {FIRST_TO_END}><Drive/><TimeoutTimer msec='{{limit}}'/></Parallel></Sequence>"
    );
    assert_eq!(trace_steps(&xml, "--leaf Drive=R --period 1s --input distance=4").len(), 13);
}
