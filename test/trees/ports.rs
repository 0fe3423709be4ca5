//! Blank ports, JSON literals, and the constants and defaults of subtrees.

use crate::harness::{V4, check_xml, create_file_xml, diagnostic_codes, run_trace, trace_steps};

const COPY_TO_ROOT: &str = "<Script code='@result := p'/>";

fn read_result(xml: &str, arguments: &str) -> String {
    let output = run_trace(xml, &format!("--json {arguments}"));
    assert_eq!(output.code, 0, "{}", output.stderr);
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    json["blackboard"]["result"].as_str().unwrap().into()
}

fn with_model(xml: &str, port: &str) -> String {
    let model =
        format!("<TreeNodesModel><SubTree ID='T1'>{port}</SubTree></TreeNodesModel></root>");
    xml.replace("</root>", &model)
}

#[test]
fn a_blank_optional_port_of_any_built_in_node_equals_an_omitted_one() {
    for node_type in navtree::nodes::all() {
        let create_xml = |attributes: &str| {
            let (name, children) =
                (node_type.name, "<AlwaysSuccess/>".repeat(node_type.children.start));
            let format =
                node_type.version.map_or(V4.into(), |version| format!("BTCPP_format='{version}'"));
            create_file_xml(&format, &[format!("<{name}{attributes}>{children}</{name}>")])
        };
        let optional_ports = node_type.ports.iter().filter(|port| !port.is_required);
        let attributes: String = optional_ports.map(|port| format!(" {}=''", port.name)).collect();
        assert_eq!(
            diagnostic_codes(&create_xml(&attributes)),
            diagnostic_codes(&create_xml("")),
            "{node_type:?}"
        );
    }
}

#[test]
fn a_blank_port_takes_its_default_and_a_blank_script_does_not_run() {
    let xml = "<RunOnce then_skip=' ' _skipIf=''><A name=''/></RunOnce>";
    assert_eq!(trace_steps(xml, "--leaf A=S --ticks 2"), ["A:S -> SUCCESS", " -> SKIPPED"]);
}

#[test]
fn a_blank_required_port_is_missing() {
    assert_eq!(diagnostic_codes("<Sleep msec=''/>"), ["missing-port"]);
}

#[test]
fn an_empty_string_is_a_value_for_set_blackboard_a_switch_and_a_subtree() {
    let switch = "<Sequence><SetBlackboard output_key='k' value=''/>
        <Switch2 variable='{k}' case_1='a' case_2=''><A/><B/><A/></Switch2></Sequence>";
    assert_eq!(trace_steps(switch, "--leaf A=S --leaf B=S"), ["B:S -> SUCCESS"]);
    assert_eq!(
        read_result(&create_file_xml(V4, &["<SubTree ID='T1' p=''/>", COPY_TO_ROOT]), ""),
        ""
    );
}

#[test]
fn poses_lists_and_paths_may_be_json() {
    let pose = r#"{"header":{"frame_id":"map"},"pose":{"position":{"x":2.0,"y":-1.0,"z":0.0}}}"#;
    for leaf in [
        format!("<NavigateToPose goal='json:{pose}'/>"),
        format!(r#"<NavigateThroughPoses goals='json:{{"goals":[{pose},{pose}]}}'/>"#),
        format!(r#"<FollowPath path='json:{{"poses":[{pose},{pose}]}}'/>"#),
    ] {
        let diagnostics = check_xml(&format!("<Timeout msec='1min'>{leaf}</Timeout>")).diagnostics;
        assert!(diagnostics.listed().is_empty(), "{diagnostics}");
        assert!(diagnostic_codes(&leaf.replace(r#""x""#, r#""a""#)).contains(&"bad-value"));
    }
}

#[test]
fn a_subtrees_constant_keeps_its_digits() {
    for constant in ["007", "1.10", "1e3", "-0"] {
        let main = format!("<SubTree ID='T1' p='{constant}'/>");
        assert_eq!(read_result(&create_file_xml(V4, &[&main, COPY_TO_ROOT]), ""), constant);
    }
}

#[test]
fn a_script_that_cannot_use_a_constant_as_a_number_gets_a_warning() {
    for (script, expected_codes) in [
        ("p += 1", &["type-clash"][..]),
        ("p = 3", &["type-clash"]),
        ("x := -p", &["type-clash"]),
        ("x := p * p", &["type-clash"]),
        ("x := p + 0; x += 1", &[]),
    ] {
        let subtree = format!("<Script code='{script}'/>");
        let xml = create_file_xml(V4, &["<SubTree ID='T1' p='2'/>", &subtree]);
        assert_eq!(diagnostic_codes(&xml), expected_codes, "{script}");
    }
}

#[test]
fn with_autoremap_a_default_applies_unless_the_key_exists_at_load() {
    let read_with = |preceding_node: &str, arguments| {
        let main =
            format!("<Sequence>{preceding_node}<SubTree ID='T1' _autoremap='true'/></Sequence>");
        let xml = create_file_xml(V4, &[&main, COPY_TO_ROOT]);
        read_result(&with_model(&xml, "<input_port name='p' default='model'/>"), arguments)
    };
    assert_eq!(read_with("<Script code='p := 1'/>", ""), "model");
    assert_eq!(read_with("<LoopInt queue='1' value='{p}'><AlwaysSuccess/></LoopInt>", ""), "1");
    assert_eq!(read_with("", "--input p=input"), "input");
}

#[test]
fn retry_reads_its_attempt_count_again_after_a_failure() {
    let xml = "<Sequence><Script code='n := 5'/>
        <RetryUntilSuccessful num_attempts='{n}'><A _post='n = 1'/></RetryUntilSuccessful></Sequence>";
    assert_eq!(trace_steps(xml, "--leaf A=F"), ["A:F -> FAILURE"]);
}
