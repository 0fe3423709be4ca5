//! Nav2's control nodes and decorators, tick by tick, and their dependence on the installed Nav2.

use crate::harness::{
    V4, check_xml, create_file_xml, diagnostic_codes, run_navtree, run_trace, trace_steps,
};

const ROUND_ROBIN_SCRIPT: &str = "--leaf A=S --leaf B=F --ticks 2";

#[test]
fn round_robin_ends_after_its_last_child_unless_it_wraps_around() {
    let trace = |attribute: &str, script| {
        trace_steps(&format!("<RoundRobin {attribute}><A/><B/></RoundRobin>"), script)
    };
    let wrapped = ["A:S -> SUCCESS", "B:F A:S -> SUCCESS"];
    assert_eq!(trace("", ROUND_ROBIN_SCRIPT), wrapped);
    assert_eq!(trace("wrap_around='true'", ROUND_ROBIN_SCRIPT), wrapped);
    assert_eq!(
        trace("wrap_around='false'", "--leaf A=S --leaf B=F,S --ticks 5"),
        ["A:S -> SUCCESS", "B:F -> FAILURE", "A:S -> SUCCESS", "B:S -> SUCCESS", "A:S -> SUCCESS"]
    );
}

#[test]
fn the_installed_nav2_or_the_parameter_selects_the_default_of_wrap_around() {
    let tree = b"<Repeat num_cycles='2'><RoundRobin><AlwaysSuccess/><AlwaysFailure/></RoundRobin></Repeat>";
    let run = |version: &str, arguments: &str| {
        let manifest = format!("<package><version>{version}</version></package>");
        let files = [
            ("tree.xml", &tree[..]),
            ("install/share/ament_index/resource_index/packages/nav2_msgs", b""),
            ("install/share/nav2_msgs/package.xml", manifest.as_bytes()),
        ];
        run_navtree(&files, arguments)
    };
    assert_eq!(run("1.4.2", "sim tree.xml").code, 0);
    assert_eq!(run("1.5.4", "sim tree.xml").code, 1);
    assert_eq!(run("1.5.4", "sim tree.xml --param nav2_distribution=kilted").code, 0);
    assert_eq!(run("1.5.4", "sim tree.xml --param nav2_distribution=auto").code, 1);
    assert!(run("1.5.4", "trace tree.xml --quiet").stdout.contains("FAILURE"));
    let output = run("1.5.4", "sim tree.xml --param nav2_distribution=foxy");
    assert!(output.code == 2 && output.stderr.contains("kilted or lyrical"), "{output:?}");

    let directory = tempfile::tempdir().unwrap();
    let recording = directory.path().join("run.mcap").display().to_string();
    assert_eq!(run("1.5.4", &format!("sim tree.xml --record {recording}")).code, 1);
    let replay = run("1.3.14", &format!("replay {recording}"));
    assert_eq!(replay.code, 0, "{replay:?}");
}

#[test]
fn nonblocking_sequence_ticks_every_child_until_all_succeed_together() {
    let xml = "<NonblockingSequence><A/><B/></NonblockingSequence>";
    assert_eq!(
        trace_steps(xml, "--leaf A=R,S,S --leaf B=S,R,S"),
        ["A:R B:S -> RUNNING", "A:S B:R -> RUNNING", "A:S B:S -> SUCCESS"]
    );
    assert_eq!(
        trace_steps(xml, "--leaf A=R,F --leaf B=R"),
        ["A:R B:R -> RUNNING", "A:F B:halt -> FAILURE"]
    );
}

#[test]
fn persistent_sequence_continues_after_a_halt_and_restarts_after_a_result() {
    let xml = "<PersistentSequence current_child_idx='{index}'><A/><B/></PersistentSequence>";
    assert_eq!(
        trace_steps(xml, "--input index=0 --leaf A=S --leaf B=R,S,F,S --halt-after 1 --ticks 4"),
        [
            "A:S B:R -> RUNNING",
            "B:halt -> halt",
            "B:S -> SUCCESS",
            "A:S B:F -> FAILURE",
            "A:S B:S -> SUCCESS"
        ]
    );
    assert_eq!(trace_steps(xml, "--input index=2 --leaf A=F --leaf B=F"), [" -> SUCCESS"]);
    let output = run_trace(xml, "--input index=-1 --leaf A=S --leaf B=S");
    assert!(output.code == 1 && format!("{output:?}").contains("is -1, expected 0"), "{output:?}");
}

#[test]
fn persistent_sequence_halts_its_child_when_another_node_changes_the_index() {
    let xml = "<ReactiveSequence><Script code='index := 1 - index'/>
        <PersistentSequence current_child_idx='{index}'><A/><B/></PersistentSequence>
        </ReactiveSequence>";
    let steps = trace_steps(xml, "--input index=1 --leaf A=R --leaf B=R --ticks 2");
    assert!(steps[1].ends_with("A:halt B:R -> RUNNING"), "{steps:?}");
}

#[test]
fn single_trigger_runs_its_child_once_until_it_is_reset() {
    let xml = "<PipelineSequence><SingleTrigger><A/></SingleTrigger><B/></PipelineSequence>";
    assert_eq!(
        trace_steps(xml, "--leaf A=R,S --leaf B=R --ticks 4"),
        ["A:R -> RUNNING", "A:S B:R -> RUNNING", "B:halt -> FAILURE", "A:R -> RUNNING"]
    );
}

#[test]
fn invalid_uses_are_reported_at_load() {
    let controller = |resume: &str, child_count| {
        let children = "<AlwaysRunning/>".repeat(child_count);
        format!(
            "<PauseResumeController pause_service_name='pause' resume_service_name='{resume}'>\
             {children}</PauseResumeController>"
        )
    };
    for (xml, expected) in [
        (controller("resume", 5), "takes 1 to 4 children, but has 5"),
        (controller("pause", 1), "`pause` is also the `pause_service_name`"),
        ("<GoalUpdater><AlwaysSuccess/></GoalUpdater>".into(), "`input_goal` or `input_goals`"),
        ("<AreErrorCodesPresent error_code='1' error_codes_to_check='1;x'/>".into(), "`x` is not"),
        ("<TruncatePathLocal input_path='{p}' distance_forward='nan'/>".into(), "`nan` is not"),
        ("<GetNextFewGoals input_goals='1;0' num_goals='-1'/>".into(), "`-1` is not"),
        ("<ComputeCoveragePath/>".into(), "declare its action, service or topic"),
        ("<Shuffle><AlwaysSuccess/></Shuffle>".into(), "write a control node or a decorator"),
    ] {
        let diagnostics = check_xml(&xml).diagnostics;
        assert!(diagnostics.has_errors(), "{xml}");
        assert!(diagnostics.to_string().contains(expected), "{diagnostics}");
    }
}

#[test]
fn the_keys_of_bt_navigator_are_neither_inputs_nor_constants() {
    let tree = "<Sequence><ScriptCondition code='number_recoveries == 0'/><InitialPoseReceived/>
        <Repeat num_cycles='{number_recoveries}'><AlwaysSuccess/></Repeat></Sequence>";
    let xml = create_file_xml(V4, &[tree]);
    assert_eq!(diagnostic_codes(&xml), [""; 0]);
    assert_eq!(check_xml(&xml).trees[0].inputs, []);
}
