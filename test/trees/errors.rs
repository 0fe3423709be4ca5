//! Errors that prevent a tree from running.

use navtree::syntax::Severity;

use crate::harness::{V4, check_xml, create_file_xml, diagnostic_codes, run_trace};

#[test]
fn each_invalid_tree_gives_one_error_with_its_cause_or_help() {
    let set = |value| format!("<SetBlackboard output_key='k' value='{value}'/>");
    let sequence = |children: &str| format!("<Sequence>{children}</Sequence>");
    for (xml, code, expected_part) in [
        (
            "<inverter><AlwaysSuccess/></inverter>".into(),
            "unknown-node",
            "did you mean `Inverter`?",
        ),
        ("<Action name='a'/>".into(), "unknown-node", "needs an `ID`"),
        (
            create_file_xml(V4, &["<T1/>", "<AlwaysSuccess/>"]),
            "unknown-node",
            r#"<SubTree ID="T1"/>"#,
        ),
        (create_file_xml(V4, &["<AlwaysSuccess/>", "<Unused/>"]), "unknown-node", "`Unused`"),
        ("<Sleep msecs='1'/>".into(), "unknown-port", "did you mean `msec`?"),
        ("<AlwaysSuccess skipIf='true'/>".into(), "unknown-port", "did you mean `_skipIf`?"),
        ("<AlwaysSuccess ID='a'/>".into(), "unknown-port", "use `name`"),
        ("<Sleep/>".into(), "missing-port", "needs `msec`"),
        ("<Sleep msec='-5'/>".into(), "bad-value", "`-5` is negative"),
        ("<Sleep msec='NaN'/>".into(), "bad-value", "`NaN`"),
        ("<NavigateDirect goal='1;nan;0'/>".into(), "bad-value", "`nan` in the pose"),
        ("<NavigateDirect goal='target'/>".into(), "bad-value", "write `{target}`"),
        (
            "<LoopInt queue='1;x'><AlwaysSuccess/></LoopInt>".into(),
            "bad-value",
            "`x` is not a whole",
        ),
        (
            "<Parallel success_count='2'><AlwaysSuccess/></Parallel>".into(),
            "bad-value",
            "never be reached",
        ),
        (
            "<ParallelAll max_failures='2'><AlwaysSuccess/></ParallelAll>".into(),
            "bad-value",
            "never be reached",
        ),
        ("<Sequence/>".into(), "child-count", "at least one child"),
        (
            "<Inverter><Sleep msec='1'/><Sleep msec='1'/></Inverter>".into(),
            "child-count",
            "in a Sequence",
        ),
        ("<Switch2><AlwaysSuccess/></Switch2>".into(), "child-count", "exactly 3 children"),
        ("<Script code='x := '/>".into(), "bad-script", "expected a value"),
        ("<Script code='x := 1; x := 1.5'/>".into(), "bad-script", "holds an integer"),
        ("<AlwaysSuccess _skipIf='2'/>".into(), "bad-script", "neither true nor false"),
        (
            sequence("<Sleep msec='{k}'/><NavigateDirect goal='{k}'/>"),
            "type-clash",
            "as pose here, but as duration",
        ),
        (
            sequence(&(set("soon") + "<Sleep msec='{k}'/>")),
            "type-clash",
            "`soon` is not a duration",
        ),
        (
            create_file_xml(V4, &["<SubTree ID='T1' k='later'/>", "<Sleep msec='{k}'/>"]),
            "type-clash",
            "write `{later}`",
        ),
        (
            create_file_xml(V4, &["<SubTree ID='T1'/>", "<Sleep msec='{k}'/>"]),
            "missing-input",
            r#"k="{k}""#,
        ),
        (create_file_xml(V4, &["<SubTree ID='T2'/>"]), "unknown-tree", "no tree `T2`"),
        (
            create_file_xml(V4, &["<SubTree ID='T1'/>", "<SubTree ID='T0'/>"]),
            "recursion",
            "contains itself",
        ),
        ("<Sequence><AlwaysSuccess></Sequence>".into(), "bad-xml", "</AlwaysSuccess>"),
    ] {
        let diagnostics = check_xml(&xml).diagnostics;
        assert_eq!(
            (diagnostics.count(Severity::Error), diagnostics.listed()[0].code),
            (1, code),
            "{diagnostics}"
        );
        assert!(diagnostics.to_string().contains(expected_part), "{diagnostics}");
    }
}

#[test]
fn all_diagnostics_are_reported_together_and_a_subtrees_only_once() {
    let main = "<Sequence><Nope/><Sleep msec='x'/><SubTree ID='T1'/><SubTree ID='T1'/><NavigateDirect goal='0;0'/></Sequence>";
    assert_eq!(
        diagnostic_codes(&create_file_xml(V4, &[main, "<Sleep/>"])),
        ["unknown-node", "bad-value", "missing-port", "no-limit"]
    );
}

#[test]
fn keys_that_nothing_writes_are_inputs_and_an_error_only_in_a_run_that_lacks_them() {
    let xml = "<Sequence><Script code='own := 1; count := count + own'/><Sleep msec='{rest}'/>
               <WasEntryUpdated entry='news'/></Sequence>";
    let report = check_xml(xml);
    let inputs =
        report.trees[0].inputs.iter().map(|input| (&*input.key, input.type_name, input.required));
    assert_eq!(
        Vec::from_iter(inputs),
        [("count", "any", true), ("rest", "duration", true), ("news", "any", false)]
    );
    assert!(!report.diagnostics.has_errors());
    let missing_input_output = run_trace(xml, "--input count=1 --input rst=0");
    assert!(
        missing_input_output.code == 2
            && missing_input_output.stderr.contains("`rst` looks like a misspelling"),
        "{missing_input_output:?}"
    );
    assert!(
        run_trace(xml, "--input count=1 --input rest=soon")
            .stderr
            .contains("the input `rest`: `soon`")
    );
    assert!(
        run_trace(xml, "--input count=1 --input rest=0 --json").stdout.contains(r#""count":"2""#)
    );
}

#[test]
fn a_models_default_fills_a_subtree_port_and_one_with_none_is_required() {
    let xml = |port| {
        let model = format!(
            "<TreeNodesModel><SubTree ID='T1'><input_port name='k' {port}/></SubTree></TreeNodesModel></root>"
        );
        create_file_xml(V4, &["<SubTree ID='T1'/>", "<ScriptCondition code='k == 3'/>"])
            .replace("</root>", &model)
    };
    assert_eq!(run_trace(&xml("default='3'"), "--quiet").stdout, "SUCCESS\n");
    assert!(diagnostic_codes(&xml("")).contains(&"missing-port"));
}
