//! The attribute `_allow`, and `navtree check --deny-warnings`.

use crate::harness::{check_xml, diagnostic_codes, run_navtree};

#[test]
fn a_warning_is_allowed_only_at_its_node_and_by_its_code() {
    let xml = "<Sequence _allow='no-limit'>
                 <NavigateDirect goal='1;0' _allow='wrong-unit; no-limit'/>
                 <NavigateDirect goal='2;0' _allow='wrong-unit'/>
               </Sequence>";
    let result = check_xml(xml);
    let diagnostics = result.diagnostics.listed().iter();
    let found: Vec<_> =
        diagnostics.map(|found| (found.code, found.location.as_ref().unwrap().line)).collect();
    assert_eq!(found, [("no-limit", 3)]);
}

#[test]
fn a_warning_at_an_attribute_is_allowed_and_an_error_is_not() {
    assert_eq!(diagnostic_codes("<AlwaysSuccess _cost='1'/>"), ["unknown-port"]);
    assert!(diagnostic_codes("<AlwaysSuccess _allow='unknown-port' _cost='1'/>").is_empty());
    assert!(check_xml("<AlwaysSuccess _allow='unknown-port' cost='1'/>").diagnostics.has_errors());
}

#[test]
fn an_unknown_code_is_an_error() {
    let message = check_xml("<AlwaysSuccess _allow='no_limit'/>").diagnostics.to_string();
    assert!(message.starts_with("error") && message.contains("mean `no-limit`?"), "{message}");
}

#[test]
fn deny_warnings_fails_on_a_warning_that_is_not_allowed() {
    for (attribute, flags, expected_code) in [
        ("", "", 0),
        ("", "--deny-warnings", 2),
        ("", "--deny-warnings --json", 2),
        ("_allow='no-limit'", "--deny-warnings --json", 0),
    ] {
        let xml = format!("<NavigateDirect goal='1;0' {attribute}/>");
        let output = run_navtree(&[("t.xml", xml.as_bytes())], &format!("check t.xml {flags}"));
        assert_eq!(output.code, expected_code, "{output:?}");
        assert_eq!(output.stdout.contains("\"ok\": true"), !attribute.is_empty(), "{output:?}");
    }
}
