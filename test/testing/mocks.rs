//! The key `mocks`, which replaces nodes.

use crate::harness::{assert_outcomes, create_project, run_navtree};

#[test]
fn a_mock_answers_in_turn_and_writes_its_outputs() {
    let xml = "<Sequence><RetryUntilSuccessful num_attempts='5'><FindShelf pose='{shelf}' count='{n}'/>\
               </RetryUntilSuccessful><NavigateDetour goal='{shelf}'/></Sequence>";
    let mock = "mocks: {FindShelf: [failure, {takes: 2s, reason: blocked}, {outputs: {pose: hall, count: 3}}]}";
    assert_outcomes(xml, &format!("tree: t.xml\nplaces: p.yaml\n{mock}"), &[
        (
            "expect: {result: success, near: hall, keys: {n: 3}, counts: [{started: FindShelf, count: 3}],
             events: [{failed: FindShelf, reason: blocked, from: 2s, by: 2.1s}]}",
            "",
        ),
        ("mocks: {FindShelf: {outputs: {pose: {x: 1, y: 0, theta: 0}}}}, expect: {near: lab}", ""),
        ("mocks: {FindShelf: {code: 9, message: dark}}, expect: {reason: aborted, code: 9, message: dark}", ""),
    ]);
}

#[test]
fn a_mocked_condition_changes_at_its_time() {
    let xml = "<ReactiveSequence><IsSafe/><Work/></ReactiveSequence>";
    let keys = "mocks: {IsSafe: [success, {from: 3s, result: failure}], Work: running},
                expect: {node: IsSafe, duration: 3s..3.1s, events: [{halted: Work}]}";
    assert_outcomes(xml, "tree: t.xml", &[(keys, "")]);
}

#[test]
fn a_mock_replaces_a_subtree() {
    let xml = "<root BTCPP_format='4' main_tree_to_execute='Main'>
      <BehaviorTree ID='Main'><SubTree ID='Fetch' item='{item}'/></BehaviorTree>
      <BehaviorTree ID='Fetch'><Script code='item := 1'/></BehaviorTree></root>";
    assert_outcomes(
        xml,
        "tree: t.xml",
        &[
            ("mocks: {Fetch: {outputs: {item: '007'}}}, expect: {outputs: {item: '007'}}", ""),
            ("tree_id: Fetch, expect: {outputs: {item: 1}}", ""),
        ],
    );
}

#[test]
fn leaves_in_python_run_beside_declared_ones_unless_they_are_mocked() {
    let tests = "tree: t.xml\nnodes: [n.yaml, leaves.py]\ntests:
- {name: real, expect: {result: success, events: [{publish: speech, fields: {data: ab}}]}}
- name: mocked
  mocks: {JoinWords: {outputs: {result: mock}}}
  expect: {result: success, events: [{publish: speech, fields: {data: mock}}]}";
    let xml =
        "<Sequence><JoinWords left='a' right='b' result='{text}'/><Say text='{text}'/></Sequence>";
    let project = create_project(xml, tests);
    let code = "import navtree\n\n@navtree.action\n\
                def join_words(left: str, right: str) -> str:\n    return left + right\n";
    std::fs::write(project.path().join("leaves.py"), code).unwrap();
    let output = run_navtree(project.path(), &["test", "."]);
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
}
