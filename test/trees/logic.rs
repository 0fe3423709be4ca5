//! Templates, LoopAny and the syntax of function calls.

use navtree::Status;

use crate::harness::{TreeHarness, check_xml};

fn format_diagnostics(xml: &str) -> String {
    check_xml(xml).diagnostics.to_string()
}

#[test]
fn format_string_replaces_each_placeholder() {
    for (format, expected) in [
        ("{text}", "2.50"),
        ("{ whole }/{half}/{count}", "2/0.5/3"),
        ("{half:.3} {count:.1f} {text:.0}", "0.500 3.0 2"),
        ("{{{@count}}} é}}", "{3} é}"),
        ("", ""),
    ] {
        let mut harness = TreeHarness::new(&format!(
            r#"<Sequence><Script code="text := '2.50'; whole := 2.0; half := 0.5; count := 3"/>
            <FormatString format="{format}" output="{{result}}"/></Sequence>"#
        ));
        assert_eq!(harness.tick(0), Status::Success);
        assert_eq!(harness.get_value("result"), expected);
    }
}

#[test]
fn format_string_fails_for_a_key_with_no_value() {
    let mut harness = TreeHarness::new(
        r#"<Sequence><FormatString format="a{b}" output="{c}"/><Script code="b := 1"/></Sequence>"#,
    );
    assert_eq!((harness.tick(0), harness.get_value("c")), (Status::Failure, String::new()));
}

#[test]
fn a_placeholder_that_nothing_writes_is_an_input() {
    let result = check_xml(r#"<Log message="order {order} is done"/>"#);
    let input = &result.trees[0].inputs[0];
    assert_eq!((&*input.key, input.required), ("order", true));
}

#[test]
fn loop_any_takes_a_json_array() {
    let mut harness = TreeHarness::new(
        r#"<LoopAny queue='json:["a;b", 2]' value="{item}"><AlwaysSuccess/></LoopAny>"#,
    );
    let items = [0, 1].map(|time| (harness.tick(time), harness.get_value("item")).1);
    assert_eq!(items, ["a;b", "2"]);
    assert_eq!(harness.tick(2), Status::Success);
}

#[test]
fn invalid_templates_lists_and_calls_are_errors_at_load() {
    let script = |code| format!(r#"<Script code="x := {code}"/>"#);
    for (xml, cause) in [
        (r#"<Log message="a {b"/>"#.into(), "write `{{` for a brace"),
        (r#"<Log message="a } b"/>"#.into(), "write `}}` for a brace"),
        (r#"<Log message="{}"/>"#.into(), "`{}` is not a placeholder"),
        (r#"<Log message="{a:.99}"/>"#.into(), "`{a:.99}` is not a placeholder"),
        (r#"<Log message="a" level="loud"/>"#.into(), "`loud` is not debug, info"),
        (r#"<LoopPose queue="tuor"><AlwaysSuccess/></LoopPose>"#.into(), "nor a known place"),
        (r#"<LoopAny queue="json:3"><AlwaysSuccess/></LoopAny>"#.into(), "is not an array"),
        (script("distance('1;2')"), "`distance` takes 2 arguments, but has 1"),
        (script("now(1)"), "`now` takes 0 arguments, but has 1"),
        (script("pose_x('1;2'"), "expected `,` or `)`, but the script ends"),
        (script("pose_x('dock')"), "`dock` is neither a pose"),
        (script("distnace(a, b)"), "did you mean `distance`?"),
        (script("time()"), "`time` is not a function"),
    ] {
        let diagnostics = format_diagnostics(&xml);
        assert!(diagnostics.contains(cause), "{xml}: {diagnostics}");
    }
}

#[test]
fn a_key_may_have_the_name_of_a_function() {
    let code = "distance := 2; now := distance (y := now + distance)";
    let mut harness = TreeHarness::new(&format!(r#"<Script code="{code}"/>"#));
    assert_eq!((harness.tick(0), harness.get_value("y")), (Status::Success, "4.000000".into()));
}
