//! The outputs and failure reasons that `navtree trace` scripts.

use crate::harness::{run_trace, trace_steps};

fn trace_blackboard(xml: &str, arguments: &str) -> serde_json::Value {
    let output = run_trace(xml, &format!("--json {arguments}"));
    assert_eq!(output.code, 0, "{output:?}");
    serde_json::from_str::<serde_json::Value>(&output.stdout).unwrap()["blackboard"].take()
}

#[test]
fn each_result_writes_its_own_outputs() {
    let xml = "<Sequence><Detect count='{n}' label='{label}'/><ScriptCondition code='n == 2'/>\
               <Pick/></Sequence>";
    let arguments = "--leaf Detect=R(count=1),S(count=2,label='007') --leaf Pick=S";
    assert_eq!(trace_steps(xml, arguments), ["Detect:R -> RUNNING", "Detect:S Pick:S -> SUCCESS"]);
    assert_eq!(trace_blackboard(xml, arguments), serde_json::json!({"n": "2", "label": "007"}));
}

#[test]
fn an_output_reaches_the_default_key_of_a_known_type() {
    let xml = "<Sequence><ComputeTimeout/><DynamicTimeout/></Sequence>";
    let port = navtree::nodes::find("ComputeTimeout").unwrap().ports.iter();
    let port = port.into_iter().find(|port| port.default == Some("{timeout_duration}")).unwrap();
    let steps = trace_steps(xml, &format!("--leaf ComputeTimeout=S({}=100ms)", port.name));
    assert_eq!(steps, ["ComputeTimeout:S -> RUNNING", " -> RUNNING", " -> FAILURE"]);
}

#[test]
fn last_failure_reads_a_scripted_reason_and_code() {
    let xml = "<Fallback><Drive/><Sequence><LastFailure is='blocked' code='{code}'/><Detour/>\
               </Sequence></Fallback>";
    let trace = |result| trace_steps(xml, &format!("--leaf Drive={result} --leaf Detour=S"));
    assert_eq!(trace("F:blocked"), ["Drive:F Detour:S -> SUCCESS"]);
    assert_eq!(trace("F:server_lost"), ["Drive:F -> FAILURE"]);
    assert_eq!(trace_blackboard(xml, "--leaf Drive=F:blocked:208 --leaf Detour=S")["code"], "208");
}

#[test]
fn an_invalid_script_is_rejected_with_its_cause() {
    for (script, expected) in [
        ("F:blokked", "did you mean `blocked`?"),
        ("S:blocked", "only F may have"),
        ("F:blocked:x", "`x` is not an error code"),
        ("S(count=1", "lacks its `)`"),
        ("S(count)", "is not PORT=VALUE"),
        ("S(cuont=1)", "did you mean `count`?"),
    ] {
        let output = run_trace("<Detect count='{n}'/>", &format!("--leaf Detect={script}"));
        assert!(output.code == 2 && output.stderr.contains(expected), "{script}: {output:?}");
    }
}
