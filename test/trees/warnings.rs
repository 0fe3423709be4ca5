//! Lint warnings. Each test pairs a tree that triggers one with a similar tree that does not.

use navtree::{Options, load_text};

use crate::harness::{V4, check_xml, create_file_xml, diagnostic_codes};

const DRIVE: &str = "<NavigateDirect goal='1;2'/>";
const TIMER: &str = "<TimeoutTimer msec='30s'/>";

/// Asserts that `xml` gives exactly the warning `code` with `suspicious` in place of `#`, and no
/// diagnostic with `valid`.
#[track_caller]
fn assert_warning(code: &str, xml: &str, suspicious: &str, valid: &str) {
    let substitute =
        |replacement| xml.replace('#', replacement).replace("DRIVE", DRIVE).replace("TIMER", TIMER);
    assert_eq!(diagnostic_codes(&substitute(suspicious)), [code]);
    assert!(!check_xml(&substitute(suspicious)).diagnostics.has_errors());
    assert_eq!(diagnostic_codes(&substitute(valid)), [""; 0]);
}

#[test]
fn a_monitor_whose_success_would_count_as_an_arrival() {
    let race = "<Parallel success_count='1'>DRIVE#</Parallel>";
    assert_warning("false-arrival", race, "<Sleep msec='30s'/>", "TIMER");
    assert_warning(
        "false-arrival",
        race,
        "<Inverter>TIMER</Inverter>",
        "<ForceFailure><Sleep msec='30s'/></ForceFailure>",
    );
    assert_warning(
        "false-arrival",
        race,
        "TIMER<WaitValueUpdate entry='news'><AlwaysSuccess/></WaitValueUpdate>",
        "TIMER<AlwaysRunning/>",
    );
    let fallback = "<Fallback><Timeout msec='1min'>DRIVE</Timeout>#</Fallback>";
    assert_warning(
        "false-arrival",
        fallback,
        "<Sleep msec='5s'/>",
        "<WaitAndRetry duration='5s'/>",
    );
}

#[test]
fn a_parallel_that_waits_for_its_timer_to_succeed() {
    assert_warning("never-succeeds", "<Parallel #>DRIVE TIMER</Parallel>", "", "success_count='1'");
}

#[test]
fn two_motions_that_could_run_concurrently() {
    let xml = "<Timeout msec='1min'><#>DRIVE<Inverter>DRIVE</Inverter></#></Timeout>";
    assert_warning("two-motions", xml, "Parallel", "Sequence");
    assert_warning("two-motions", xml, "ParallelAll", "Fallback");
    assert_warning("two-motions", xml, "NonblockingSequence", "Sequence");
}

#[test]
fn a_motion_with_no_timeout() {
    assert_warning("no-limit", "#", "DRIVE", "<FollowPath path='{path}'/>");
    assert_warning("no-limit", "#", "DRIVE", "<Timeout msec='{limit}'>DRIVE</Timeout>");
    assert_warning(
        "no-limit",
        "<WaitAndRetry duration='5s' #/>",
        "attempt_msec='0'",
        "attempts='{attempts}'",
    );
}

#[test]
fn a_timeout_that_can_never_fire() {
    let code = "limit-never-fires";
    assert_warning(code, "<Timeout msec='#'><AlwaysRunning/></Timeout>", "0", "1s");
    assert_warning(code, "<Timeout msec='#'><Sleep msec='5s'/></Timeout>", "6s", "4s");
    assert_warning(
        code,
        "<Timeout msec='1s'>#</Timeout>",
        "<AlwaysSuccess/>",
        "<Repeat num_cycles='999'><AlwaysSuccess/></Repeat>",
    );
    let nested =
        "<Timeout msec='20s'><Sequence><Timeout msec='#'>DRIVE</Timeout>DRIVE</Sequence></Timeout>";
    assert_warning(code, nested, "21s", "19s");
    assert_warning(
        code,
        "<Parallel success_count='1'>DRIVE TIMER#</Parallel>",
        "<TimeoutTimer msec='1min'/>",
        "",
    );
    let ignored =
        format!("<Parallel success_count='1' failure_count='2'>{DRIVE}{TIMER}</Parallel>");
    assert_eq!(diagnostic_codes(&ignored), ["no-limit", code]);
}

#[test]
fn an_unreachable_branch() {
    assert_warning(
        "unreachable",
        "<Sequence>#<AlwaysSuccess/></Sequence>",
        "<AlwaysFailure/>",
        "<AlwaysFailure _skipIf='k'/>",
    );
    assert_warning(
        "unreachable",
        "<Fallback><#><Sleep msec='1'/></#><AlwaysSuccess/></Fallback>",
        "ForceSuccess",
        "Inverter",
    );
    assert_warning("unreachable", "<Repeat num_cycles='#'><AlwaysSuccess/></Repeat>", "0", "1");
    let choice = "<IfThenElse>#<AlwaysSuccess/><AlwaysFailure/></IfThenElse>";
    assert_warning("unreachable", choice, "<AlwaysSuccess/>", "<ScriptCondition code='k'/>");
}

#[test]
fn missing_braces() {
    let code = "forgotten-braces";
    let copy =
        "<Sequence><Script code='k := 1'/><SetBlackboard output_key='copy' value='#'/></Sequence>";
    assert_warning(code, copy, "k", "{k}");
    assert_warning(code, copy, "{other", "other");
    assert_warning(
        code,
        "<Switch2 variable='#'><AlwaysSuccess/><AlwaysSuccess/><AlwaysSuccess/></Switch2>",
        "mode",
        "{mode}",
    );
    assert_warning(
        code,
        "<LoopInt queue='1' value='#'><AlwaysSuccess/></LoopInt>",
        "item",
        "{item}",
    );
    let main = "<Sequence><Script code='k := 1'/><SubTree ID='T1' p='#'/></Sequence>";
    assert_warning(code, &create_file_xml(V4, &[main, "<AlwaysSuccess/>"]), "k", "{k}");
}

#[test]
fn a_duration_that_looks_like_the_wrong_unit() {
    assert_warning("wrong-unit", "<Timeout msec='#'>DRIVE</Timeout>", "30", "30ms");
    assert_warning(
        "wrong-unit",
        "<Parallel success_count='1'>DRIVE<TimeoutTimer msec='#'/></Parallel>",
        "120",
        "120000",
    );
    assert_warning("wrong-unit", "<WaitAndRetry duration='#'/>", "5", "5000");
    assert_warning("wrong-unit", "<Sleep msec='#'/>", "2.5", "10");
}

#[test]
fn a_constant_that_reaches_a_duration_port_through_a_key() {
    let timeout = "<Timeout msec='{limit}'>DRIVE</Timeout>";
    assert_warning(
        "wrong-unit",
        &create_file_xml(V4, &["<SubTree ID='T1' limit='#'/>", timeout]),
        "120",
        "120s",
    );
    let script = format!("<Sequence><Script code='limit := #'/>{timeout}</Sequence>");
    assert_warning("wrong-unit", &script, "120", "120000");
}

#[test]
fn an_input_that_looks_like_the_wrong_unit() {
    for (xml, suspicious, plausible, unit) in [
        (
            "<Timeout msec='{value}'><NavigateDirect goal='1;2'/></Timeout>",
            "120",
            "120s",
            "milliseconds",
        ),
        ("<Timeout msec='{value}'><AlwaysRunning/></Timeout>", "120", "120000", "milliseconds"),
        ("<Sleep msec='{value}' _skipIf='value == 0'/>", "2.5", "10", "milliseconds"),
        ("<Wait wait_duration='{value}'/>", "5000", "5", "seconds"),
        ("<Spin spin_dist='{value}'/>", "90", "90deg", "radians"),
    ] {
        let find_warning = |text: &str| {
            let options =
                Options { inputs: [("value".into(), text.into())].into(), ..Options::default() };
            let program = load_text(xml, "test.xml", &options).unwrap();
            let warning = program.warnings().iter().find(|warning| warning.code == "wrong-unit");
            warning.map(|warning| warning.message.clone())
        };
        let expected = format!("reads the input `value` as {suspicious} {unit}");
        assert!(
            find_warning(suspicious).is_some_and(|message| message.contains(&expected)),
            "{xml}"
        );
        assert_eq!(find_warning(plausible), None, "{xml}");
    }
}

#[test]
fn an_ignored_attribute_and_a_key_that_changes_its_kind() {
    assert_warning("unknown-port", "<AlwaysSuccess #='true'/>", "_unless", "_description");
    assert_warning(
        "type-clash",
        "<Sequence><Script code='k := #'/><Script code='k := 0.5'/></Sequence>",
        "1",
        "1.0",
    );
}

#[test]
fn a_timer_in_a_branch_that_a_running_condition_leaves_unticked() {
    let xml = "<WhileDoElse>#<Parallel success_count='1'>DRIVE TIMER</Parallel></WhileDoElse>";
    assert_warning("stalled-branch", xml, "<Sleep msec='1s'/>", "<ScriptCondition code='true'/>");
    let xml = "<#><Sleep msec='1s'/><Parallel success_count='1'>DRIVE TIMER</Parallel></#>";
    assert_warning("stalled-branch", xml, "WhileDoElse", "IfThenElse");
}

#[test]
fn a_condition_that_assigns() {
    let xml = "<Sequence><Script code='n:=0'/><ScriptCondition code='n # 1'/></Sequence>";
    assert_warning("assigning-condition", xml, "=", "==");
}

#[test]
fn a_condition_whose_first_expression_is_discarded() {
    let xml =
        "<Sequence><Script code='n:=0 m:=1'/><ScriptCondition code='n==1 # m==1'/></Sequence>";
    assert_warning("dropped-value", xml, "", "||");
    assert_warning("dropped-value", xml, ";", "||");
}
