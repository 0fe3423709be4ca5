//! Runs `navtree test` on files in a temporary directory.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub(crate) const NODES: &str = "nodes:
  Open: {service: std_srvs/SetBool, name: door/open, ports: {on: {field: data, type: boolean, default: true}}}
  Say: {publish: std_msgs/String, name: speech, ports: {text: {field: data, type: text}}}
  AwaitDoor: {wait_for: std_msgs/Bool, name: door_is_open, success: data, timeout: 20s}
";

/// Opens a door, waits for it, and drives through.
pub(crate) const DOOR_TREE: &str = "<Sequence name='Root'>
  <Say text='opening'/>
  <Open/>
  <AwaitDoor/>
  <Timeout msec='20s'><NavigateDetour name='Enter' goal='{room}'/></Timeout>
  <Script code='visits := 1'/>
</Sequence>";

/// The keys of a test file for [`DOOR_TREE`] before its tests. The door opens 2 s after each call.
pub(crate) const DOOR_HEADER: &str = "tree: t.xml
nodes: n.yaml
places: p.yaml
inputs: {room: lab}
scenario: {messages: [{topic: door_is_open, after: door/open, at: 2s, message: {data: true}}]}
";

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Creates a directory with `t.xml`, `t.test.yaml`, a nodes file and a places file.
pub(crate) fn create_project(xml: &str, test_file: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    let places = "places: {lab: 1;0;0, hall: -1;0;0}";
    for (name, text) in
        [("t.xml", xml), ("t.test.yaml", test_file), ("n.yaml", NODES), ("p.yaml", places)]
    {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    directory
}

/// NAVTREE_PROGRAM selects another build of the program.
pub(crate) fn run_navtree(directory: &Path, arguments: &[&str]) -> Output {
    let program = std::env::var_os("NAVTREE_PROGRAM");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_navtree").into()));
    let output = command
        .env_remove("AMENT_PREFIX_PATH")
        .current_dir(directory)
        .args(arguments)
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code().expect("no signal ends navtree"), stdout, stderr }
}

pub(crate) fn run_tests(xml: &str, test_file: &str, flags: &[&str]) -> Output {
    run_navtree(create_project(xml, test_file).path(), &[&["test", "t.test.yaml"], flags].concat())
}

/// Runs a test for each case: its keys, and either nothing if it must pass, or a part of its report.
#[track_caller]
pub(crate) fn assert_outcomes(xml: &str, header: &str, cases: &[(&str, &str)]) {
    let tests = cases
        .iter()
        .enumerate()
        .map(|(index, (keys, _))| format!("- {{name: case{index}., {keys}}}\n"));
    let output = run_tests(xml, &format!("{header}\ntests:\n{}", String::from_iter(tests)), &[]);
    let has_failure = cases.iter().any(|(_, expected)| !expected.is_empty());
    assert_eq!(output.code, i32::from(has_failure), "{}{}", output.stdout, output.stderr);
    for (index, (keys, expected)) in cases.iter().enumerate() {
        let title = format!(": case{index}.\n");
        let report = output.stdout.split("\nFAIL ").find(|report| report.contains(&title));
        match report {
            Some(report) => {
                assert!(!expected.is_empty() && report.contains(expected), "{keys}\n{report}")
            }
            None => assert!(expected.is_empty(), "{keys} passed"),
        }
    }
}
