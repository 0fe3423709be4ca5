//! Fuzzes scripts, with a blackboard entry of each type.
#![no_main]

libfuzzer_sys::fuzz_target!(|script: &str| {
    let code = script.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    navtree_fuzz::check_and_run(&format!(
        r#"<Sequence><Script code="i := 2; r := 0.5; t := 'a'"/><ScriptCondition code="{code}"/></Sequence>"#
    ));
});
