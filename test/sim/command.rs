//! End-to-end tests of the `navtree sim` command.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const FALLBACK: &str = "trees/fallback.xml";
const EVERY_KEY: &str = "config/scenarios/every_key.yaml";

pub(crate) struct CommandOutput {
    pub(crate) exit_code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

fn run_sim_with_threads(thread_count: u8, arguments: &[&str]) -> CommandOutput {
    let output = Command::new(env!("CARGO_BIN_EXE_navtree"))
        .env_remove("AMENT_PREFIX_PATH")
        .env("RAYON_NUM_THREADS", thread_count.to_string())
        .arg("sim")
        .args(arguments)
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    CommandOutput { exit_code: output.status.code().unwrap(), stdout, stderr }
}

pub(crate) fn run_sim(arguments: &[&str]) -> CommandOutput {
    run_sim_with_threads(2, arguments)
}

fn run_sim_json(arguments: &[&str]) -> Value {
    serde_json::from_str(&run_sim(&[arguments, &["--json"]].concat()).stdout).unwrap()
}

pub(crate) fn write_file(directory: &TempDir, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = directory.path().join(name);
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

fn run_with_scenario(content: impl AsRef<[u8]>) -> CommandOutput {
    let directory = TempDir::new().unwrap();
    run_sim(&[
        FALLBACK,
        "--input",
        "target=2;0",
        "--scenario",
        &write_file(&directory, "s.yaml", content),
    ])
}

#[test]
fn the_first_sample_is_fresh_under_a_stamp_fault_from_time_zero() {
    let output = run_with_scenario("faults: [{kind: stale_tf}, {kind: stuck_odometry}]");
    let first_goal_line = output.stdout.lines().find(|line| line.contains("sent to")).unwrap();
    assert!(first_goal_line.trim_start().starts_with("0.0"), "{}", output.stdout);
    assert_ne!(output.exit_code, 0, "{}", output.stdout);
}

#[test]
fn the_shipped_patterns_succeed_in_the_built_in_scenario() {
    let fallback = run_sim(&[FALLBACK]);
    assert_eq!((fallback.exit_code, &*fallback.stderr), (0, ""));
    assert!(fallback.stdout.contains("  10.000  navtree  warn   Timeout failed: timed_out"));
    assert_eq!(run_sim(&["trees/action_beside_timer.xml"]).exit_code, 0);
}

#[test]
fn the_seed_determines_the_run() {
    let run = |seed| run_sim(&[FALLBACK, "--scenario", EVERY_KEY, "--seed", seed]).stdout;
    assert_eq!(run("7"), run("7"));
    assert_ne!(run("7"), run("8"));
}

#[test]
fn statistics_do_not_depend_on_the_number_of_cores() {
    let arguments = [FALLBACK, "--scenario", EVERY_KEY, "--runs", "12", "--json"];
    assert_eq!(
        run_sim_with_threads(1, &arguments).stdout,
        run_sim_with_threads(3, &arguments).stdout
    );
}

#[test]
fn the_seed_of_each_failure_reproduces_it() {
    let statistics = run_sim_json(&[FALLBACK, "--scenario", EVERY_KEY, "--runs", "12"]);
    let mut failure_count = 0;
    for kind in statistics["failures"].as_array().unwrap() {
        for seed in kind["seeds"].as_array().unwrap() {
            let run =
                &run_sim_json(&[FALLBACK, "-s", EVERY_KEY, "--seed", &seed.to_string()])["run"];
            assert_eq!((&run["exit_code"], &run["reason"]), (&kind["exit_code"], &kind["reason"]));
            failure_count += 1;
        }
    }
    assert!(failure_count > 0);
    assert_eq!(statistics["successes"], 12 - failure_count);
}

#[test]
fn statistics_report_how_often_each_timeout_fired() {
    let output = run_sim(&[FALLBACK, "--runs", "4"]).stdout;
    let timeout_line =
        output.lines().find(|line| line.starts_with("Timeout (fallback.xml:")).unwrap();
    assert!(timeout_line.ends_with("fired in 4 (100.0%)"), "{output}");
}

#[test]
fn the_summary_the_statistics_and_their_json_count_the_same_outcomes() {
    let directory = TempDir::new().unwrap();
    let xml = "<RetryUntilSuccessful num_attempts='3'>
                 <Timeout msec='4s'><NavigateDetour goal='4;0'/></Timeout>
               </RetryUntilSuccessful>";
    let (tree, scenario) =
        (write_file(&directory, "t.xml", xml), write_file(&directory, "s.yaml", ""));
    let (single, series) = ([&*tree, "-s", &scenario], [&*tree, "-s", &scenario, "--runs", "2"]);
    let get_counts = |nodes: &Value| {
        let drive = nodes.as_array().unwrap().iter().find(|node| node["name"] == "NavigateDetour");
        ["count", "successes", "halts"].map(|key| drive.unwrap()[key].as_u64().unwrap())
    };
    assert!(run_sim(&single).stdout.contains("  1x succeeded, 2x halted\n"));
    assert_eq!(get_counts(&run_sim_json(&single)["run"]["nodes"]), [3, 1, 2]);
    assert!(run_sim(&series).stdout.contains("outcomes: 2x succeeded, 4x halted\n"));
    assert_eq!(get_counts(&run_sim_json(&series)["nodes"]), [6, 2, 4]);
}

#[test]
fn a_bare_input_gets_the_units_check_from_each_source() {
    let directory = TempDir::new().unwrap();
    let xml = "<Timeout msec='{load_limit}'><NavigateDetour goal='4;0'/></Timeout>";
    let tree = write_file(&directory, "t.xml", xml);
    let scenario = write_file(&directory, "s.yaml", "inputs: {load_limit: 120}");
    for [flag, value] in
        [["-i", "load_limit=120"], ["-p", "inputs.load_limit:=120"], ["-s", &scenario]]
    {
        let stderr = run_sim(&[&tree, flag, value]).stderr;
        assert!(stderr.contains("the input `load_limit` as 120 milliseconds"), "{flag}: {stderr}");
    }
}

#[test]
fn the_exit_code_matches_that_of_the_node() {
    assert_eq!(run_sim(&[FALLBACK, "--input", "target=40;0"]).exit_code, 1);
    assert_eq!(run_sim(&[FALLBACK, "--input", "target=nowhere"]).exit_code, 2);
    let no_sensors = "faults: [{kind: silent_odometry, from: 1s}, {kind: silent_tf, from: 1s}]";
    assert_eq!(run_with_scenario(no_sensors).exit_code, 3);
    assert_eq!(run_sim(&[FALLBACK, "--time-limit", "3s"]).exit_code, 143);
}

#[test]
fn the_svg_escapes_the_tree_file_name() {
    let directory = TempDir::new().unwrap();
    let tree = write_file(&directory, "a<b>&c.xml", fs::read(FALLBACK).unwrap());
    let svg_path = write_file(&directory, "run.svg", "");
    assert_eq!(run_sim(&[&tree, "--svg", &svg_path]).exit_code, 0);
    let svg = fs::read_to_string(svg_path).unwrap();
    let mut reader = quick_xml::Reader::from_str(&svg);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
    assert!(svg.contains("a&lt;b&gt;&amp;c.xml") && svg.contains("data:image/png"));
}

#[test]
fn the_svg_names_a_declared_action() {
    let directory = TempDir::new().unwrap();
    let (tree, svg_path) =
        (write_file(&directory, "dock.xml", "<DockRobot/>"), write_file(&directory, "a.svg", ""));
    assert_eq!(run_sim(&[&tree, "--svg", &svg_path]).exit_code, 0);
    assert!(fs::read_to_string(svg_path).unwrap().contains("dock_robot at"));
}

#[test]
fn a_scenario_gives_the_same_run_in_any_encoding() {
    let text = "# 90° to the left\nstart: 0;-1;90deg\n";
    let expected = run_with_scenario(text).stdout;
    assert_ne!(expected, run_with_scenario("{}").stdout);
    let utf_16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1 = text.chars().map(|character| character as u8).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    for bytes in [utf_16, latin_1, windows] {
        assert_eq!(run_with_scenario(bytes).stdout, expected);
    }
}

#[test]
fn a_scenario_error_reports_its_line() {
    for (text, line, cause) in [
        ("robot:\n\tspeed: 1\n", 2, "not with tabs"),
        ("robot:\n  speed:\u{a0}1\n", 2, "no-break space"),
        ("robot:\n  speed: -1\n", 2, "`-1` is not a number from"),
        ("start: 0;0\nobstacle: []\n", 2, "unknown field `obstacle`"),
        ("faults:\n  - {kind: loss}\n  - {kind: delay}\n", 3, "needs `by`"),
    ] {
        let CommandOutput { exit_code, stdout, stderr } = run_with_scenario(text);
        assert_eq!((exit_code, &*stdout), (2, ""));
        assert!(stderr.contains(&format!("s.yaml:{line}: ")) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_top_row_of_a_map_image_has_the_highest_y() {
    let directory = TempDir::new().unwrap();
    write_file(&directory, "map.pgm", "P2 2 2 255\n255 0\n255 255\n");
    let keys =
        "resolution: 4\norigin: [-2, -2, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2";
    write_file(&directory, "map.yaml", format!("image: map.pgm\n{keys}"));
    let scenario = write_file(&directory, "s.yaml", "map: map.yaml");
    let tree = write_file(&directory, "tree.xml", r#"<NavigateDirect goal="{goal}"/>"#);
    let reason =
        |goal| run_sim_json(&[&tree, "-s", &scenario, "-i", goal])["run"]["reason"].clone();
    assert_eq!((reason("goal=4;0"), reason("goal=4;4")), (Value::Null, "blocked".into()));
}

#[test]
fn output_options_do_not_overwrite_input_files() {
    let directory = TempDir::new().unwrap();
    let files = ["tree", "included.XML", "scenario.yaml"]
        .map(|name| write_file(&directory, name, "<AlwaysSuccess/>"));
    for option in ["--svg", "--report", "--record"] {
        for file in &files {
            let output = run_sim(&[&files[0], option, file]);
            assert!(output.exit_code == 2 && output.stderr.contains("would replace"));
            assert_eq!(fs::read_to_string(file).unwrap(), "<AlwaysSuccess/>");
        }
        assert_eq!(
            run_sim(&[&files[0], option, &write_file(&directory, "earlier.out", "old")]).exit_code,
            0
        );
    }
}

#[test]
fn a_mission_that_fails_on_a_condition_names_it() {
    let directory = TempDir::new().unwrap();
    let tree = "<Sequence><Script code='a:=1'/>\n<ScriptCondition name='Two' code='a==2'/><AlwaysSuccess/></Sequence>";
    let output = run_sim(&[&write_file(&directory, "t.xml", tree)]);
    assert!(output.stdout.contains("Two at t.xml:2]"), "{}", output.stdout);
}

#[test]
fn a_message_published_in_the_last_tick_is_printed() {
    let directory = TempDir::new().unwrap();
    let nodes = "nodes: {Say: {publish: std_msgs/String, name: speech, fields: {data: hi}}}";
    let output = run_sim(&[
        &write_file(&directory, "t.xml", "<Say/>"),
        "--nodes",
        &write_file(&directory, "n.yaml", nodes),
    ]);
    assert!(output.stdout.contains(r#"speech says {"data":"hi"}"#), "{}", output.stdout);
}

#[test]
fn a_rejected_tree_prints_its_error_count_last() {
    let directory = TempDir::new().unwrap();
    let output = run_sim(&[&write_file(&directory, "t.xml", "<NavigateDirect goal='1;x'/>")]);
    assert_eq!(output.stderr.lines().last(), Some("the tree cannot run: 1 error, 1 warning"));
}

#[test]
fn typos_in_scenario_names_produce_warnings() {
    let directory = TempDir::new().unwrap();
    let tree = write_file(&directory, "t.xml", "<Sequence><Beep/><Escalate msec='1s'/></Sequence>");
    let nodes =
        write_file(&directory, "n.yaml", "nodes: {Beep: {service: std_srvs/Empty, name: beep}}");
    let get_warnings = |server: &str, topic: &str| {
        let text = format!(
            "servers: {{{server}: {{}}}}\nmessages: [{{topic: {topic}, message: {{data: retry}}}}]"
        );
        run_sim(&[&tree, "--nodes", &nodes, "--scenario", &write_file(&directory, "s.yaml", text)])
            .stderr
    };
    assert!(
        get_warnings("bep", "~/decision").contains("`bep`, which no leaf uses, but not `beep`")
    );
    assert!(get_warnings("beep", "~/desicion").contains("no leaf reads, but not `~/decision`"));
    for topic in ["~/decision", "another_trees_topic"] {
        assert!(!get_warnings("beep", topic).contains("the scenario"));
    }
}
