//! Pathological YAML files are rejected with a short message, and large ones load.

use crate::harness::run_navtree;

const OPTIONS: [&str; 3] = ["check t.xml --nodes", "check t.xml --places", "sim t.xml --scenario"];

/// Returns `level_count` lists, each of which has `width` aliases of the previous one.
fn create_alias_chain(first: &str, level_count: usize, width: usize) -> String {
    let create_level =
        |level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(width));
    format!("a0: &a0 {first}\n{}", String::from_iter((1..=level_count).map(create_level)))
}

#[test]
fn a_pathological_file_is_rejected_with_its_line_and_cause() {
    let wide_list = format!("[{}]", "1,".repeat(20_000));
    for (text, expected) in [
        (create_alias_chain("1", 9, 10), "more than 1000000 keys and values"),
        (create_alias_chain(&wide_list, 1, 20_000), "more than 1000000 keys and values"),
        (create_alias_chain(&"x".repeat(100_000), 1, 1000), "more than 16 MiB"),
        (format!("nodes: {}", "[".repeat(100_000)), "nested more than 100 deep"),
        (format!("nodes: {}", "{a: ".repeat(100_000)), "nested more than 100 deep"),
        ("- ".repeat(100_000), "nested more than 100 deep"),
        ("nodes: &a [*a]".into(), "an alias refers to a collection that contains it"),
        (format!("a: ]\nb: {}", "[".repeat(100_000)), "big.yaml:1: "),
        ("servers:\n  a: {}\n  a: {}".into(), "big.yaml:3: `a` is given twice"),
        ("a: &a {b: 1}\nc: {<<: *a}".into(), "big.yaml:2: the merge key `<<` is not supported"),
    ] {
        for option in OPTIONS {
            let files = [("t.xml", &b"<AlwaysSuccess/>"[..]), ("big.yaml", text.as_bytes())];
            let output = run_navtree(&files, &format!("{option} big.yaml"));
            assert!(output.code == 2 && output.stderr.len() < 500, "{option}: {expected}");
            assert!(
                output.stderr.contains("big.yaml:") && output.stderr.contains(expected),
                "{output:?}"
            );
        }
    }
}

#[test]
fn ten_thousand_declared_leaves_load() {
    let declare = |index| format!("  Leaf{index}: {{service: a/B, name: server{index}}}\n");
    let nodes = format!("nodes:\n{}", String::from_iter((0..10_000).map(declare)));
    let leaves = String::from_iter((0..10_000).map(|index| format!("<Leaf{index}/>")));
    let xml = format!("<Sequence>{leaves}</Sequence>");
    let files = [("t.xml", xml.as_bytes()), ("n.yaml", nodes.as_bytes())];
    let output = run_navtree(&files, "check t.xml --nodes n.yaml");
    assert!(output.code == 0 && output.stdout.contains("10001 nodes"), "{output:?}");
}
