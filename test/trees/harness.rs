//! Loads and ticks trees on virtual time.

use std::process::Command;
use std::time::Duration;

use navtree::robot::Robot;
use navtree::time::TreeTime;
use navtree::{CheckResult, Options, Status, Tree};

pub(crate) fn tree_time(millis: u64) -> TreeTime {
    TreeTime::ZERO + Duration::from_millis(millis)
}

pub(crate) struct TreeHarness {
    pub(crate) tree: Tree,
    robot: Robot,
}

impl TreeHarness {
    pub(crate) fn new(xml: &str) -> Self {
        Self::with_options(xml, &Options::default())
    }

    pub(crate) fn with_options(xml: &str, options: &Options) -> Self {
        let program = navtree::load_text(xml, "test.xml", options);
        let tree = program.unwrap_or_else(|diagnostics| panic!("{diagnostics}")).instantiate();
        Self { tree, robot: Robot::new(Default::default(), Default::default(), 0) }
    }

    pub(crate) fn tick(&mut self, millis: u64) -> Status {
        self.tree.tick(tree_time(millis), &mut self.robot)
    }

    pub(crate) fn halt(&mut self, millis: u64) {
        self.tree.halt(tree_time(millis), &mut self.robot);
    }

    pub(crate) fn get_value(&self, key: &str) -> String {
        self.tree.get(key).map_or_else(String::new, ToString::to_string)
    }
}

/// The exit code and output of one run of the `navtree` program.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs `navtree` with `arguments` in a temporary directory that contains `files`.
pub(crate) fn run_navtree(files: &[(&str, &[u8])], arguments: &str) -> Output {
    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_navtree"));
    command
        .args(arguments.split_whitespace())
        .current_dir(&directory)
        .env("AMENT_PREFIX_PATH", "install");
    let output = command.output().unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    let code = output.status.code().expect("navtree was terminated by a signal");
    Output { code, stdout: decode(output.stdout), stderr: decode(output.stderr) }
}

pub(crate) fn run_trace(xml: &str, arguments: &str) -> Output {
    run_navtree(&[("test.xml", xml.as_bytes())], &format!("trace test.xml {arguments}"))
}

/// Returns each step of a trace as one line, such as `a:F b:R -> RUNNING` or `b:halt -> halt`.
pub(crate) fn trace_steps(xml: &str, arguments: &str) -> Vec<String> {
    let output = run_trace(xml, &format!("--json {arguments}"));
    assert_eq!(output.code, 0, "{}", output.stderr);
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let format_step = |step: &serde_json::Value| {
        let events: Vec<String> = serde_json::from_value(step["events"].clone()).unwrap();
        format!("{} -> {}", events.join(" "), step["status"].as_str().unwrap_or("halt"))
    };
    json["ticks"].as_array().unwrap().iter().map(format_step).collect()
}

pub(crate) fn check_xml(xml: &str) -> CheckResult {
    navtree::check_text(xml, "test.xml", &Options::default())
}

/// Returns the code of each diagnostic for `xml`.
pub(crate) fn diagnostic_codes(xml: &str) -> Vec<&'static str> {
    check_xml(xml).diagnostics.listed().iter().map(|diagnostic| diagnostic.code).collect()
}

/// Returns a tree file with `attributes` on its root. `trees` get the IDs `T0`, `T1`…, and `T0` is
/// the main tree.
pub(crate) fn create_file_xml(attributes: &str, trees: &[impl AsRef<str>]) -> String {
    let tree = |(index, root_node): (usize, &str)| {
        format!("<BehaviorTree ID='T{index}'>{root_node}</BehaviorTree>")
    };
    let trees: String = trees.iter().map(AsRef::as_ref).enumerate().map(tree).collect();
    format!("<root {attributes} main_tree_to_execute='T0'>{trees}</root>")
}

pub(crate) const V3: &str = "BTCPP_format='3'";
pub(crate) const V4: &str = "BTCPP_format='4'";
