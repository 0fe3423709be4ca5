//! Expectations about submitted missions.

use crate::harness::assert_outcomes;

const TREE: &str = "<Sequence><Sleep msec='2s'/><ScriptCondition name='IsSmall' code='n &lt; 5'/>\
                    <Script code='twice := 2 * n'/></Sequence>";
const HEADER: &str = "tree: t.xml
scenario:
  missions:
    - {id: first, inputs: {n: 1}}
    - {id: urgent, at: 1s, priority: 1, inputs: {n: 9}}
    - {id: typo, inputs: {m: 1}}
    - {id: dropped, inputs: {n: 2}, cancel_at: 1s}";

#[test]
fn each_missions_state_reason_and_outputs_are_checked_by_id() {
    assert_outcomes(TREE, HEADER, &[
        (
            "expect: {missions: {first: {state: succeeded, outputs: {twice: 2}}, dropped: canceled,
             urgent: {state: failed, node: IsSmall}, typo: {reason: bad_input}}}",
            "",
        ),
        ("expect: {missions: {urgent: succeeded}}", r#"actual:   mission "urgent": failed"#),
        ("expect: {missions: {first: {outputs: {twice: 4}}}}", r#"with {"twice":2}"#),
        ("expect: {missions: {typo: {reason: bad_tree}}}", "the reason `bad_tree`"),
        ("expect: {missions: {urgent: {node: Sleep}}}", "the node `Sleep`"),
        ("time_limit: 2s, expect: {missions: {first: suspended, urgent: running}}", ""),
        ("time_limit: 500ms, expect: {missions: {urgent: queued}}", "has not been submitted"),
    ]);
}

#[test]
fn a_missions_changes_of_state_are_events() {
    assert_outcomes(
        TREE,
        HEADER,
        &[
            (
                "expect: {events: [{mission: first, state: suspended, by: 1.1s}, {failed: IsSmall},
             {mission: urgent, state: failed}, {mission: first, state: succeeded, by: 4.2s}],
             counts: [{mission: first, state: running, count: 2}]}",
                "",
            ),
            ("expect: {never: [{mission: first, state: suspended}]}", "it happens at 1"),
        ],
    );
}
