//! Large files load, and pathological ones are rejected with a short message.

use navtree::Status::Success;

use crate::harness::{TreeHarness, V4, create_file_xml, run_navtree, run_trace};

fn nest_xml(open: &str, content: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), content, &close.repeat(depth)].concat()
}

/// Returns a file of `tree_count` trees, each of which instantiates the next `use_count` times.
fn create_subtree_chain(tree_count: usize, use_count: usize) -> String {
    let link = |next| {
        format!("<Sequence>{}</Sequence>", format!("<SubTree ID='T{next}'/>").repeat(use_count))
    };
    create_file_xml(
        V4,
        &(1..=tree_count).map(link).chain(["<AlwaysSuccess/>".into()]).collect::<Vec<_>>(),
    )
}

#[test]
fn a_hundred_thousand_nodes_load_and_so_does_the_deepest_nesting() {
    let wide = format!("<Sequence>{}</Sequence>", "<AlwaysSuccess/>".repeat(100_000));
    let script = format!("<Script code='x := {}'/>", nest_xml("(", "1", ")", 290));
    for xml in [wide, nest_xml("<ForceSuccess>", &script, "</ForceSuccess>", 299)] {
        assert_eq!(TreeHarness::new(&xml).tick(0), Success);
    }
}

#[test]
fn pathological_files_get_a_short_message_that_names_them() {
    let script = |code: String| format!("<Script code='{code}'/>");
    let entities =
        "<!DOCTYPE root [<!ENTITY a 'aaaa'><!ENTITY b '&a;&a;&a;'>]><AlwaysSuccess name='&b;'/>";
    for (xml, expected_message) in [
        (String::new(), "holds no tree"),
        ("\0\0\0".into(), "holds no tree"),
        (
            nest_xml("<Inverter>", "<AlwaysSuccess/>", "</Inverter>", 200_000),
            "nested more than 300",
        ),
        (script(nest_xml("(", "1", ")", 200_000)), "nested more than 300"),
        (script(nest_xml("-", "1", "", 200_000)), "nested more than 300"),
        (script(nest_xml("1?1:", "1", "", 200_000)), "nested more than 300"),
        (script(nest_xml("x:=", "1", "", 200_000)), "nested more than 300"),
        (entities.into(), "entities"),
        (
            create_file_xml(V4, &[format!("<SubTree ID='{}'/>", "a".repeat(1 << 20))])
                .replace("T0", &"b".repeat(1 << 20)),
            "no tree",
        ),
        (create_subtree_chain(60, 2), "more than 500000 nodes"),
        (create_subtree_chain(20_000, 1), "nested more than 300"),
    ] {
        let output = run_navtree(&[("absurd.xml", xml.as_bytes())], "check absurd.xml");
        assert!(
            output.code == 2 && output.stdout.len() < 2000,
            "{expected_message}: {} bytes",
            output.stdout.len()
        );
        assert!(
            output.stdout.contains(expected_message) && output.stdout.contains("absurd.xml"),
            "{output:?}"
        );
    }
}

#[test]
fn only_the_first_hundred_errors_are_listed() {
    let output = run_trace(&format!("<Sequence>\n{}</Sequence>", "<Nope/>\n".repeat(1000)), "");
    assert!(output.stderr.ends_with("… and 900 more\n\nthe tree cannot run: 1000 errors\n"));
}

#[test]
fn a_string_that_keeps_doubling_ends_the_run() {
    let output = run_trace("<Script code='t := t .. t'/>", "--input t=a --ticks 99 --quiet");
    assert!(output.code == 1 && output.stderr.contains("beyond 1 MiB"), "{output:?}");
}
