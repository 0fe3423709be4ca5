//! The options and output of `check`, `trace` and `nodes`.

use serde_json::{Value, json};

use crate::harness::{run_navtree, run_trace, trace_steps};

const VALID_FILE: (&str, &[u8]) = ("good.xml", b"<NavigateDirect goal='{target}'/>");
const INVALID_FILE: (&str, &[u8]) = ("bad.xml", b"<Sequence>\n  <Slep msec='1'/>\n</Sequence>");

#[test]
fn check_shows_the_line_and_exits_2_if_any_file_cannot_run() {
    let output = run_navtree(&[INVALID_FILE], "check bad.xml");
    let expected = "\
error[unknown-node]: there is no node type `Slep`
 --> bad.xml:2:4
  |
2 |   <Slep msec='1'/>
  |    ^^^^
  |
  = help: did you mean `Sleep`?

bad.xml: 1 error
";
    assert_eq!(output.stdout, expected);
    let code = |files| run_navtree(&[VALID_FILE, INVALID_FILE], &format!("check {files}")).code;
    assert_eq!(
        ["good.xml", "bad.xml good.xml", "good.xml absent.xml", "."].map(code),
        [0, 2, 2, 2]
    );
}

#[test]
fn check_reports_diagnostics_as_json() {
    let report: Value = serde_json::from_str(
        &run_navtree(&[VALID_FILE, INVALID_FILE], "check good.xml bad.xml --json").stdout,
    )
    .unwrap();
    let (tree, diagnostic) = (&report["files"][0]["trees"][0], &report["files"][1]["problems"][0]);
    assert_eq!(report["ok"], false);
    assert_eq!(tree["inputs"], json!([{ "key": "target", "type": "pose", "required": true }]));
    assert_eq!(
        tree["worst_case"],
        json!({ "kind": "unbounded", "node": "NavigateDirect", "file": "good.xml", "line": 1 })
    );
    assert_eq!(
        json!([diagnostic["code"], diagnostic["line"], diagnostic["column"]]),
        json!(["unknown-node", 2, 4])
    );
}

#[test]
fn a_leaf_is_scripted_by_its_name_before_its_type() {
    let xml = "<Sequence><Own name='a' any='port'/><Own name='b'/></Sequence>";
    assert_eq!(
        trace_steps(xml, "--leaf Own=S --leaf b=running,f"),
        ["a:S b:R -> RUNNING", "b:F -> FAILURE"]
    );
}

#[test]
fn trace_reports_unscripted_leaves_and_unused_scripts() {
    let output = run_trace("<NavigateDirect goal='{target}'/>", "--leaf NavigateDirekt=S --quiet");
    assert_eq!(output.stdout, "RUNNING\n");
    for expected_part in
        ["needs a robot", "did you mean `NavigateDirect`?", "still running after 10000 ticks"]
    {
        assert!(output.stderr.contains(expected_part), "{output:?}");
    }
    assert!(run_trace("<Own/>", "").stderr.contains("--leaf Own=R,S"));
    assert_eq!(run_trace("<Own/>", "--leaf Own=R,X").code, 2);
}

#[test]
fn a_long_wait_is_one_row_of_the_table() {
    let expected = "\
| Tick | Time | Children ticked | Returns |
| ---- | ---- | --------------- | ------- |
| 1-20 | 0 ms | Sleep running   | RUNNING |
| 21   | 1 s  | Sleep succeeds  | SUCCESS |
";
    assert_eq!(run_trace("<Sleep msec='1s'/>", "").stdout, expected);
}

#[test]
fn the_node_reference_is_not_stale() {
    let is_current =
        run_navtree(&[], "nodes --markdown").stdout == include_str!("../../docs/nodes.md");
    assert!(is_current, "run: navtree nodes --markdown > docs/nodes.md");
}

#[test]
fn nodes_lists_ports_and_suggests_names() {
    assert!(run_navtree(&[], "nodes Parallel").stdout.contains("success_count"));
    assert!(run_navtree(&[], "nodes Paralel").stderr.contains("did you mean `Parallel`?"));
}

#[test]
fn every_command_has_examples_and_completions() {
    let completions = run_navtree(&[], "completions bash").stdout;
    for command in ["check", "trace", "nodes", "completions"] {
        assert!(
            run_navtree(&[], &format!("{command} --help")).stdout.contains("Example"),
            "{command}"
        );
        assert!(completions.contains(&format!("navtree,{command})")), "{command}");
    }
}
