//! Edge cases of the script language that the recorded cases do not cover.

use crate::harness::{TreeHarness, check_xml, trace_steps};

#[test]
fn operators_bind_and_convert_as_in_behaviortree_cpp() {
    for (expression, value) in [
        ("0x10", "16"),
        ("7 / 2", "3.500000"),
        ("1 / 0", "inf"),
        ("6 & 3 == 2", "1.000000"),
        ("1 | 2 ^ 3", "0.000000"),
        ("1 < 2 < 2", "0.000000"),
        ("1 == 1.0000001", "1.000000"),
        ("'2' == 2", "1.000000"),
        ("'a' .. 1 .. 0.5", "a10.5"),
        ("1..2", "12"),
        ("1 .. 2 + 3", "15.000000"),
        ("true .. -0.0 .. 0.001 .. 1 / 3", "100.0010.3333333333333333"),
        ("0.0001 .. ' ' .. 1e21 .. ' ' .. -1 / 0", "1e-04 1e+21 -inf"),
        ("9007199254740993 .. ' ' .. 9007199254740992.0", "9007199254740993 9007199254740992"),
        ("&quot;it's&quot; + '!'", "it's!"),
        ("'007' * 2 - '1e1'", "4.000000"),
        ("!'True' || !'0'", "1.000000"),
        ("'0' ? 1 : 2", "2"),
        ("(1 ? 2 : 3) + 1 < 4 < 5", "1.000000"),
        ("0 ? 1 : 0 ? 2 : 3", "3"),
        ("(y := 2) + y", "4.000000"),
    ] {
        let mut harness = TreeHarness::new(&format!(r#"<Script code="x := {expression}"/>"#));
        harness.tick(0);
        assert_eq!(harness.get_value("x"), value, "{expression}");
    }
}

#[test]
fn a_syntax_error_is_rejected_with_its_cause() {
    for (script, expected_message) in [
        ("x := 10s", "`10s` is not a number"),
        ("x == 1 and y == 2", "`and` is no operator; write `&&`"),
        ("x := 1 OR (y == 2)", "`OR` is no operator; write `||`"),
        ("not x", "`not` is no operator; write `!`"),
        ("x := .5", "digits on both sides"),
        ("x := {y}", "without braces"),
        ("x := 'a", "closing `'`"),
        ("x := 5 % 2", "`%` has no meaning"),
        ("x := 99999999999999999999", "not a number that scripts can hold"),
        ("x := '+3' + 1", "needs a number"),
        ("x := '1' - '2'", "needs a number"),
        ("x := 1; x += '2'", "needs a number"),
        ("x := ~1.5", "needs an integer"),
        ("x := 2 && 1", "neither true nor false"),
        ("x := !'yes'", "where a number is needed"),
        ("1 := 2", "only a key"),
        ("x := 'a' * 2", "where a number is needed"),
        ("", "expected a value"),
    ] {
        let message = check_xml(&format!(r#"<Script code="{script}"/>"#)).diagnostics.to_string();
        assert!(message.contains(expected_message), "{script}: {message}");
    }
}

#[test]
fn a_script_can_come_from_the_blackboard() {
    let xml = "<Sequence><Script code='{setup}'/><ScriptCondition code='n == 2'/></Sequence>";
    assert_eq!(trace_steps(xml, "--input setup=n:=2"), [" -> SUCCESS"]);
}
