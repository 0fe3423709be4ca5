//! Inputs that scripts read.

use navtree::{Options, Status, load_text};

use crate::harness::{TreeHarness, V4, create_file_xml};

/// Loads `xml` with the input `n`, and returns its errors.
fn list_errors(xml: &str, value: &str, is_replay: bool) -> String {
    let inputs = [("n".into(), value.into())].into();
    let options = Options { inputs, is_replay, ..Options::default() };
    load_text(xml, "test.xml", &options).err().map(|errors| errors.to_string()).unwrap_or_default()
}

fn format_condition(script: &str) -> String {
    format!(r#"<ScriptCondition code="{}"/>"#, script.replace('&', "&amp;").replace('<', "&lt;"))
}

#[test]
fn an_input_that_a_script_cannot_use_is_rejected_at_load() {
    for (script, valid, invalid) in [
        ("n > 3", "4", "many"),
        ("n <= 20", "inf", "nan"),
        ("n <= 20", "19.5", "19lb"),
        ("n <= 20", "1000", "1,000"),
        ("x := 20; n <= x", "19", "0x20"),
        ("x := 0; x += n", "2", "two"),
        ("3 == n", "3", "three"),
        ("0 < n < 9", "0.5", "half"),
        ("now() * 2 < n", "007", "soon"),
        ("n + 1 > 2", "1e3", "1,5"),
        ("1 / n > 2", "2", "2 m"),
        ("n += 1; n > 0", "-1", "one"),
        ("x := 1; x *= n", "2", "twice"),
        ("-n > 0", "-2", ""),
        ("(n & 4) > 0", "6", "1.5"),
        ("n", "true", "yes"),
        ("!n", "False", "no"),
        ("n && 1", "0", "2"),
        ("n ? 1 : 0", "true", "on"),
        ("pose_x(n) > 0", "1;2;0", "nowhere"),
        ("'order ' .. n != '' && n > 0", "1", "first"),
    ] {
        let xml = format_condition(script);
        assert_eq!(list_errors(&xml, valid, false), "", "{script}");
        let errors = list_errors(&xml, invalid, false);
        assert!(errors.contains("test.xml:1") && errors.contains("the input `n`"), "{script}");
        assert_eq!(list_errors(&xml, invalid, true), "", "{script} in a replay");
    }
}

#[test]
fn an_input_is_checked_against_the_hooks_of_a_subtree() {
    let xml = create_file_xml(V4, &["<SubTree ID='T1' p='{n}'/>", "<AlwaysSuccess _skipIf='p'/>"]);
    assert!(list_errors(&xml, "yes", false).contains("expected true or false, but got 'yes'"));
}

#[test]
fn an_input_that_may_fit_or_that_the_tree_tests_is_accepted() {
    let comparison = format_condition("n > 3");
    for xml in [
        format_condition("n + 's' == 'manys'"),
        format_condition("n < 'z'"),
        format_condition("n == (now() > 1 ? 'many' : 1)"),
        format_condition("place_exists(n) ? pose_x(n) > 0 : false"),
        format_condition("now() > 9 ? n > 3 : true"),
        format!("<Fallback>{}{comparison}</Fallback>", format_condition("n == 'many'")),
        format!(
            "<Switch2 variable='{{n}}' case_1='many' case_2='few'><AlwaysSuccess/><AlwaysFailure/>{comparison}</Switch2>"
        ),
        format!("<Sequence><SetBlackboard output_key='n' value='4'/>{comparison}</Sequence>"),
    ] {
        assert_eq!(list_errors(&xml, "many", false), "", "{xml}");
    }
}

#[test]
fn an_input_is_checked_against_another_that_is_a_number() {
    let inputs = [("a", "heavy"), ("b", "9")].map(|(key, text)| (key.into(), text.into())).into();
    let options = Options { inputs, ..Options::default() };
    let errors = load_text(&format_condition("a > b"), "test.xml", &options).err().unwrap();
    assert!(errors.to_string().contains("the input `a`: expected a number"), "{errors}");
}

#[test]
fn a_label_that_looks_like_a_number_is_compared_as_a_label() {
    for (script, a, b) in [
        ("a != 'lab' && b == 'lab'", "101", "lab"),
        ("a != 'lab' && b != 'lab'", "1.5", "true"),
        ("a != 'many' && a > 3 && b > 3", "4", "4"),
        ("a != b", "101", "lab"),
        ("a == b", "101", "101"),
        ("a == b", "1", "1.0"),
        ("a == b", "1", "true"),
    ] {
        let inputs = [("a", a), ("b", b)].map(|(key, text)| (key.into(), text.into())).into();
        let options = Options { inputs, ..Options::default() };
        let mut harness = TreeHarness::with_options(&format_condition(script), &options);
        assert_eq!(harness.tick(0), Status::Success, "{script} for {a} and {b}");
    }
}
