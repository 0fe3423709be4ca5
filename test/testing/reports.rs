//! The text report, JUnit XML and coverage.

use quick_xml::events::Event;

use crate::harness::{DOOR_HEADER, DOOR_TREE, create_project, run_navtree, run_tests};

#[test]
fn a_failure_shows_its_expectation_its_timeline_and_a_command_that_repeats_it() {
    let tests = "tests:
- name: the robot's drive starts early
  seed: 5
  expect:
    events:
      - {started: Open}
      - {started: Enter, by: 1s}
";
    let project = create_project(DOOR_TREE, &format!("{DOOR_HEADER}{tests}"));
    let output = run_navtree(project.path(), &["test", "t.test.yaml"]);
    let mut rest = output.stdout.as_str();
    for expected in [
        "FAIL t.test.yaml:7: the robot's drive starts early\n  t.test.yaml:12\n",
        "expected: `Enter` starts, by 1 s, after `Open` starts at 0 s\n",
        "actual:   it happens at 2.001 s, which is too late\n",
        "timeline of seed 5:",
        "AwaitDoor started",
        ">    1.000  not met: t.test.yaml:12",
        r#"door_is_open is {"data":true}"#,
        r"navtree test t.test.yaml --filter='the robot'\''s drive starts early' --seed 5 --verbose",
        "0 passed, 1 failed",
    ] {
        rest =
            rest.split_once(expected).unwrap_or_else(|| panic!("{expected}\n{}", output.stdout)).1;
    }
    let verbose = run_navtree(project.path(), &["test", "t.test.yaml", "--seed", "5", "--verbose"]);
    assert!(verbose.code == 1 && verbose.stdout.contains("mission succeeded"), "{verbose:?}");
}

#[test]
fn junit_xml_has_a_case_for_each_test_and_a_failure_for_each_failed_one() {
    let tests = "tree: t.xml\ntests:\n- {name: a <&> b, expect: {result: success}}\n\
                 - {name: \"bell \\a\", expect: {result: failure}}";
    let project = create_project("<AlwaysSuccess/>", tests);
    // The second run replaces the first one's file.
    for _ in 0..2 {
        assert_eq!(run_navtree(project.path(), &["test", ".", "--junit", "out.xml"]).code, 1);
    }
    let xml = std::fs::read_to_string(project.path().join("out.xml")).unwrap();
    let (mut reader, mut tag_count) = (quick_xml::Reader::from_str(&xml), 0);
    loop {
        match reader.read_event().unwrap() {
            Event::Start(_) | Event::Empty(_) => tag_count += 1,
            Event::Eof => break,
            _ => {}
        }
    }
    assert!(tag_count == 5 && !xml.contains('\x07'), "{xml}");
    for expected in [
        r#"<testsuite name="./t.test.yaml" tests="2" failures="1""#,
        r#"<testcase name="a &lt;&amp;&gt; b""#,
        r#"<failure message="expected: the mission fails; actual: mission succeeded"#,
    ] {
        assert!(xml.contains(expected), "{expected}\n{xml}");
    }
}

#[test]
fn coverage_lists_the_possible_results_that_no_test_reaches() {
    let xml =
        "<Fallback>\n<Work/>\n<Sequence>\n<AlwaysSuccess/>\n<Recover/>\n</Sequence>\n</Fallback>";
    let header = "tree: t.xml\nmocks: {Work: success, Recover: success}\ntests:\n\
                  - {name: a, expect: {result: success}}\n";
    let get_gaps = |text: &str| {
        let output = run_tests(xml, text, &["--coverage"]);
        let lines = output
            .stdout
            .lines()
            .filter(|line| line.starts_with("t.xml") || line.starts_with("coverage"));
        lines.collect::<Vec<_>>().join("\n")
    };
    assert_eq!(
        get_gaps(header),
        "t.xml:1: Fallback never fails\nt.xml:2: Work never fails\nt.xml:3: Sequence never starts\n\
         t.xml:4: AlwaysSuccess never starts\nt.xml:5: Recover never starts\n\
         coverage: 2 of 5 nodes, 2 of 9 results (22.2%)"
    );
    let complete = format!(
        "{header}- {{name: b, mocks: {{Work: failure}}, expect: {{result: success}}}}\n\
         - {{name: c, mocks: {{Work: failure, Recover: failure}}, expect: {{result: failure}}}}"
    );
    assert_eq!(get_gaps(&complete), "coverage: 5 of 5 nodes, 9 of 9 results (100%)");
    assert_eq!(run_tests(xml, &complete, &["--min-coverage", "100%"]).code, 0);
    assert_eq!(run_tests(xml, header, &["--min-coverage", "23%"]).code, 1);
}
