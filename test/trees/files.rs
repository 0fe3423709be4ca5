//! Tree file encodings, whitespace and includes.

use crate::harness::{V4, create_file_xml, run_navtree};

const CLEAN: &str = "<root BTCPP_format='4'>\n<BehaviorTree ID='Küche'>\n<Timeout msec='10000'>\n\
                     <NavigateDirect goal='1;2;0'/>\n</Timeout>\n</BehaviorTree>\n</root>\n";

fn check_bytes(bytes: &[u8]) -> String {
    run_navtree(&[("tree.xml", bytes)], "check tree.xml").stdout
}

#[test]
fn encoding_and_whitespace_do_not_change_the_result() {
    let declared = |encoding| format!("<?xml version='1.0' encoding='{encoding}'?>{CLEAN}");
    for bytes in [
        format!("\u{feff}{CLEAN}").into_bytes(),
        CLEAN.replace('\n', "\r\n").into(),
        declared("ISO-8859-1").chars().map(|letter| letter as u8).collect(),
        format!("\u{feff}{}", declared("UTF-16"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        format!("\n  {}", declared("UTF-8")).into(),
        format!("<!-- 台所へ -- на кухню 🤖 -->{CLEAN}").into(),
        [b"<!-- \xe9t\xe9 -->", CLEAN.as_bytes()].concat(),
        CLEAN.replace("1;2;0", " 1 ; 2 ;\n0 ").replace("10000", "10 s").into(),
    ] {
        assert_eq!(
            check_bytes(&bytes),
            "tree.xml: ok\n  tree:       Küche, 2 nodes\n  worst case: 10 s\n"
        );
    }
}

#[test]
fn an_error_has_the_same_line_with_each_line_ending() {
    let [expected, others @ ..] = ["\n", "\r\n", "\r"].map(|ending| {
        check_bytes(CLEAN.replace("1;2;0", "nowhere").replace('\n', ending).as_bytes())
    });
    assert!(expected.contains("tree.xml:4"), "{expected}");
    assert_eq!(others, [&*expected; 2]);
}

#[test]
fn includes_are_relative_to_their_includer_or_to_a_package() {
    let tree = |id, includes, root_node| {
        format!("<root>{includes}<BehaviorTree ID='{id}'>{root_node}</BehaviorTree></root>")
    };
    let both = "<include path='parts/a.xml'/><include path='parts/b.xml'/>";
    let main = tree("Main", both, "<SubTree ID='A'/>");
    let a = tree("A", "<include path='b.xml'/>", "<SubTree ID='B'/>");
    let b = tree("B", "<include ros_pkg='dock' path='trees/c.xml'/>", "<SubTree ID='C'/>");
    let c = tree("C", "", "<AlwaysFailure/>");
    let files = [
        ("main.xml", main.as_bytes()),
        ("parts/a.xml", a.as_bytes()),
        ("parts/b.xml", b.as_bytes()),
        ("install/share/dock/trees/c.xml", c.as_bytes()),
        ("install/share/ament_index/resource_index/packages/dock", b""),
    ];
    assert_eq!(run_navtree(&files, "trace main.xml --tree-id Main --quiet").stdout, "FAILURE\n");
    assert!(run_navtree(&files[..3], "check main.xml").stdout.contains("package `dock` is not on"));
    assert!(
        run_navtree(&files[..1], "check main.xml").stdout.contains("cannot read `parts/a.xml`")
    );
}

#[test]
fn a_missing_subtree_is_searched_for_in_the_tree_folders() {
    let tree = |id, root_node| format!("<BehaviorTree ID='{id}'>{root_node}</BehaviorTree>");
    let file = |trees: &[String]| format!("<root BTCPP_format='4'>{}</root>", trees.concat());
    let main = file(&[tree("Main", "<Inverter><SubTree ID='A'/></Inverter>")]);
    let conflicting = file(&[tree("A", "<AlwaysFailure/>"), tree("Main", "<AlwaysSuccess/>")]);
    let (a, b) = (file(&[tree("A", "<SubTree ID='B'/>")]), file(&[tree("B", "<AlwaysSuccess/>")]));
    let files = [
        ("main.xml", main.as_bytes()),
        ("parts/0_conflicting.xml", conflicting.as_bytes()),
        ("parts/1_malformed.xml", b"<root"),
        ("parts/a.xml", a.as_bytes()),
        ("more/b.xml", b.as_bytes()),
    ];
    let output =
        run_navtree(&files, "trace main.xml --tree-folder parts --tree-folder more --quiet");
    assert_eq!(output.stdout, "FAILURE\n", "{output:?}");
    let output = run_navtree(&files, "check main.xml --tree-folder parts");
    assert!(output.code == 2 && output.stdout.contains("there is no tree `B`"), "{output:?}");
}

#[test]
fn an_include_cycle_is_reported() {
    let create_includer = |path| {
        create_file_xml(V4, &["<AlwaysSuccess/>"])
            .replace("</root>", &format!("<include path='{path}'/></root>"))
    };
    let (a, b) = (create_includer("b.xml"), create_includer("./a.xml"));
    let output = run_navtree(&[("a.xml", a.as_bytes()), ("b.xml", b.as_bytes())], "check a.xml");
    assert!(output.code == 2 && output.stdout.contains("error[include-cycle]"), "{output:?}");
}

#[test]
fn a_file_that_names_no_main_tree_has_each_checked_but_does_not_run() {
    let trees = ["<SubTree ID='T1'/>", "<AlwaysSuccess/>", "<AlwaysFailure/>"];
    let xml = create_file_xml(V4, &trees).replace("main_tree_to_execute='T0'", "");
    let report = check_bytes(xml.as_bytes());
    assert!(
        report.contains("T0, 2 nodes") && report.contains("T2, 1 node") && !report.contains("T1"),
        "{report}"
    );
    let output = run_navtree(&[("tree.xml", xml.as_bytes())], "trace tree.xml");
    assert!(
        output.code == 2 && output.stderr.contains("nothing says which tree to run"),
        "{output:?}"
    );
}
