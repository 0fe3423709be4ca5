//! Property tests: a mission that is restored at random moments does what an uninterrupted one does.
//!
//! `PROPTEST_CASES` sets the number of cases, and `PROPTEST_RNG_SEED` sets the seed.

use std::sync::Arc;

use navtree::engine::{Kind, NodeType};
use navtree::mission::Mission;
use navtree::protocol::{Command, Event};
use navtree::syntax::Version;
use navtree::time::SteadyTime;
use navtree::{Program, load_text};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, contextualize_config};
use serde_json::{Map, Value as Json, json};

use super::create_case;
use super::runner::{Runner, copy_through_json, create_mission};
use crate::harness::{TestCase, ms};

/// Replaced with a number that is unique in the tree.
const NUMBER: &str = "#";

fn create_config(cases: u32) -> ProptestConfig {
    contextualize_config(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })
}

/// Gives each `<…>` of `xml` its own value of [`NUMBER`].
fn number_nodes(xml: &str) -> String {
    let tags = xml.split_inclusive('>').enumerate();
    tags.map(|(index, tag)| tag.replace(NUMBER, &index.to_string())).collect()
}

/// Returns the attributes of a node of `node_type`, or `None` if it needs a robot.
fn find_attributes(node_type: &NodeType) -> Option<&'static str> {
    Some(match node_type.name {
        "DistanceController" => return None,
        "Timeout" => r#"msec="170""#,
        "Delay" => r#"delay_msec="120""#,
        "Repeat" => r#"num_cycles="3""#,
        "RetryUntilSuccessful" => r#"num_attempts="3""#,
        "Precondition" => r#"if="count > 1""#,
        "LoopInt" | "LoopDouble" | "LoopString" | "LoopAny" => r#"queue="{items}" value="{item#}""#,
        "LoopBool" => r#"queue="true;false""#,
        "LoopPose" => r#"queue="1;2|3;4" value="{goal}""#,
        "SkipUnlessUpdated" | "WaitValueUpdate" => r#"entry="items""#,
        "PersistentSequence" => r#"current_child_idx="{index}""#,
        "PauseResumeController" => r#"pause_service_name="pause#" resume_service_name="resume#""#,
        "GoalUpdater" => r#"input_goal="{goal}" output_goal="{goal#}""#,
        "PathLongerOnApproach" => r#"path="{path}""#,
        name if name.starts_with("Switch") => r#"variable="{flag}" case_1="0" case_2="1""#,
        _ => "",
    })
}

/// Generates trees of every built-in control node and decorator.
fn any_logic_tree() -> impl Strategy<Value = String> {
    const LEAVES: &[&str] = &[
        r#"<Sleep msec="30" _post="count += 1"/>"#,
        r#"<Sleep msec="130" _onHalted="halts += 1"/>"#,
        r#"<Sleep msec="210" _onStart="flag = 1 - flag"/>"#,
        r#"<TimeoutTimer msec="80"/>"#,
        r#"<Script code="items = '4;5'"/>"#,
        r#"<SetBlackboard output_key="goal" value="1;#"/>"#,
        r#"<ScriptCondition code="flag == 1"/>"#,
        r#"<Log message="leaf # at {count}"/>"#,
        r#"<AlwaysSuccess _skipIf="flag == 0"/>"#,
        r#"<WasEntryUpdated entry="count"/>"#,
        r#"<TimeExpired seconds="0.2"/>"#,
        r#"<LastFailure reason="{reason}"/>"#,
        r#"<SubTree ID="Count" total="{count}"/>"#,
        "<GoalUpdated/>",
        "<GlobalUpdatedGoal/>",
        "<AlwaysFailure/>",
    ];
    let is_parent = |node_type: &&NodeType| {
        matches!(node_type.kind, Kind::Control | Kind::Decorator)
            && node_type.version != Some(Version::V3)
    };
    let parents = navtree::nodes::all().filter(is_parent);
    let parents: Vec<_> = parents.filter_map(|it| Some((it, find_attributes(it)?))).collect();
    let node = select(LEAVES).prop_map(String::from).prop_recursive(4, 30, 3, move |node| {
        (select(parents.clone()), vec(node, 2..4)).prop_map(|((parent, attributes), children)| {
            let count = children.len().clamp(parent.children.start, parent.children.last);
            let children: String = children.iter().cycle().take(count).cloned().collect();
            format!("<{0} {attributes}>{children}</{0}>", parent.name)
        })
    });
    vec(node, 1..4).prop_map(|branches| {
        let wrap = |it| format!("<KeepRunningUntilFailure><ForceSuccess>{it}</ForceSuccess></KeepRunningUntilFailure>");
        let branches: String = branches.iter().map(wrap).collect();
        number_nodes(&format!(
            r#"<root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main"><Sequence>
               <Script code="count := 0; halts := 0; flag := 0; index := 0; items := '1;2;3'"/>
               <SetBlackboard output_key="goal" value="0;0"/>
               <Parallel>{branches}</Parallel></Sequence></BehaviorTree>
               <BehaviorTree ID="Count"><Sleep msec="60" _onStart="own := total" _post="total = own + 2"/>
               </BehaviorTree></root>"#
        ))
    })
}

/// Runs `program` for one period per item of `restores`, and restores it before those that are true.
/// Returns the statuses and outputs after each step, with the reports of the nodes.
fn trace_periods(program: &Program, restores: &[bool]) -> Vec<String> {
    let (settings, mut trace) = (Arc::default(), Vec::new());
    let mut step = |mission: &mut Mission, now: SteadyTime, event| {
        let mut commands = Vec::new();
        mission.step(now, event, &mut commands);
        // A duration in the log starts anew in a restored mission.
        trace.extend(commands.iter().filter_map(|command| match command {
            Command::Log(_, line) if line.contains("leaf ") => Some(line.clone()),
            _ => None,
        }));
        let statuses: Vec<_> = mission.tree().statuses().map(|(_, status)| status).collect();
        trace.push(format!("{:?}: {statuses:?} {}", mission.now(), json!(mission.outputs())));
    };
    let mut mission = create_mission(program, &settings, 0);
    step(&mut mission, SteadyTime::ZERO, None);
    for (index, &should_restore) in restores.iter().enumerate() {
        let period_start = SteadyTime::ZERO + ms(50 * (index as u64 + 1));
        while mission.next_wake() < period_start {
            let wake_time = mission.next_wake();
            step(&mut mission, wake_time, None);
        }
        // A restored mission ticks at once, so the snapshot is taken when a tick is due.
        step(&mut mission, period_start, Some(Event::Pause));
        let Some(snapshot) = mission.snapshot() else { break };
        if should_restore {
            mission = create_mission(program, &settings, 0);
            mission.restore(&copy_through_json(&snapshot)).unwrap();
        }
        step(&mut mission, period_start, Some(Event::Resume));
    }
    trace
}

/// Generates trees whose course does not depend on whether a leaf is interrupted. Each leaf counts
/// its finished runs in its own key, and has its own endpoint if it is not repeatable.
fn any_robot_tree() -> impl Strategy<Value = String> {
    const LEAVES: &[&str] = &[
        r#"NavigateDetour goal="0.8;0""#,
        r#"NavigateDirect goal="0;0.6""#,
        r#"NavigateDetour via="0.5;-0.5" goal="-0.5;0""#,
        r#"WaitAndRetry duration="200" goal="0.3;0.3""#,
        r#"Wait wait_duration="0.3""#,
        r#"Spin spin_dist="0.5""#,
        r#"Open server_name="once#""#,
        r#"Lift server_name="once#""#,
        r#"Notify topic_name="once#""#,
        "Scan",
        "Query",
    ];
    const PARENTS: &[&str] = &["Sequence", "SequenceWithMemory", "Finally", "ParallelAll"];
    let leaf = select(LEAVES).prop_map(|leaf| {
        format!(r#"<ForceSuccess><{leaf} name="leaf#" _post="runs := runs .. '#,'" _onHalted="halted := 1"/></ForceSuccess>"#)
    });
    let node = leaf.prop_recursive(2, 5, 2, |node| {
        prop_oneof![
            3 => (select(PARENTS), node.clone(), node.clone()).prop_map(|(tag, a, b)| format!("<{tag}>{a}{b}</{tag}>")),
            1 => node.clone().prop_map(|it| format!(r#"<Repeat num_cycles="2">{it}</Repeat>"#)),
            1 => node.prop_map(|it| format!(r#"<Timeout msec="2min">{it}</Timeout>"#)),
        ]
    });
    vec(node, 1..4).prop_map(|nodes| {
        number_nodes(&format!(r#"<Script code="runs := ''"/>{}"#, nodes.concat()))
    })
}

/// Returns the number of each leaf that has finished, once per run.
fn list_finished_runs(outputs: &Map<String, Json>) -> Vec<String> {
    let runs = outputs.get("runs").and_then(|runs| runs.as_str()).unwrap_or_default();
    let mut runs: Vec<_> = runs.split_terminator(',').map(String::from).collect();
    runs.sort();
    runs
}

/// Kills or suspends the mission of `test_case` after each interval, and compares it with an
/// uninterrupted one.
fn check_interruptions(test_case: &TestCase, storage_delay: u64, interruptions: &[(u64, bool)]) {
    let mut reference = Runner::start(test_case, 0);
    let expected_runs = list_finished_runs(&reference.assert_success().mission.outputs());
    let count_runs = |runs: &[String], leaf: &String| runs.iter().filter(|it| *it == leaf).count();
    let mut runner = Runner::start(test_case, storage_delay);
    // The index of each restored mission's first command, and the runs that it knew as finished.
    let mut restores = Vec::new();
    let mut suspension_count = 0;
    for &(interval, is_kill) in interruptions {
        if runner.run_for(interval).mission.snapshot().is_none() {
            continue;
        }
        let snapshot = if is_kill { None } else { runner.preempt() };
        let first_command = runner.commands.len();
        match is_kill {
            true => runner.restart(interval / 2),
            false => runner.restore(snapshot),
        };
        restores.push((first_command, list_finished_runs(&runner.restored_outputs)));
        suspension_count += usize::from(!is_kill);
    }
    runner.assert_success();
    assert_eq!(list_finished_runs(&runner.mission.outputs()), expected_runs, "\n{runner}");
    assert!(!runner.mission.outputs().contains_key("halted"), "\n{runner}");
    // A suspended Spin continues with a goal for its remainder.
    let max_spin_count = reference.list_requests("spin").len() + suspension_count;
    assert!(runner.list_requests("spin").len() <= max_spin_count, "a Spin runs twice:\n{runner}");
    for leaf in &expected_runs {
        let (expected_count, name) = (count_runs(&expected_runs, leaf), format!("once{leaf}"));
        let sent_count = runner.list_requests(&name).len();
        if test_case.xml.contains(&format!(r#""{name}""#)) {
            assert!(sent_count <= expected_count, "{name} runs twice:\n{runner}");
            let has_kill = suspension_count < restores.len();
            assert!(sent_count == expected_count || has_kill, "{name} is lost:\n{runner}");
        }
        for (index, (first_command, finished_runs)) in restores.iter().enumerate() {
            let end = restores.get(index + 1).map_or(runner.commands.len(), |next| next.0);
            let is_start = |command: &Command| matches!(command, Command::Log(_, line) if line.starts_with(&format!("leaf{leaf} started")));
            let starts = runner.commands[*first_command..end].iter().filter(|(_, it)| is_start(it));
            assert!(
                starts.count() + count_runs(finished_runs, leaf) <= expected_count,
                "the finished leaf{leaf} runs again:\n{runner}"
            );
        }
    }
}

proptest! {
    #![proptest_config(create_config(400))]

    #[test]
    fn a_restored_tree_behaves_as_an_uninterrupted_one(
        xml in any_logic_tree(),
        restores in vec(any::<bool>(), 24),
    ) {
        let program = load_text(&xml, "tree.xml", &Default::default()).unwrap();
        let expected = trace_periods(&program, &[false; 24]);
        let actual = trace_periods(&program, &restores);
        let difference = expected.iter().zip(&actual).find(|(expected, actual)| expected != actual);
        prop_assert_eq!((difference, actual.len()), (None, expected.len()));
    }
}

proptest! {
    #![proptest_config(create_config(150))]

    #[test]
    fn no_kill_or_suspension_repeats_a_finished_leaf_or_an_effect(
        xml in any_robot_tree(),
        storage_delay in select(&[0, 3, 80, 400]),
        interruptions in vec((prop_oneof![1..200u64, 1..3000u64], any::<bool>()), 1..5),
    ) {
        check_interruptions(&create_case(&xml), storage_delay, &interruptions);
    }
}
