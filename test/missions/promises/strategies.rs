//! Proptest strategies that generate cases.

use std::time::Duration;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::case::{GOALS, Node, PropertyCase, TASKS};
use crate::harness::{Clock, ClockChange, ExecutorFault, ms};

/// Faults that a healthy robot may have permanently.
const BENIGN_FAULTS: &[&str] =
    &["no_twist", "no_odometry_at_rest", "jumping_tf", "pose_noise", "no_command_timeout"];

/// About `python_weight` in 28 + `python_weight` leaves are in Python.
pub(crate) fn any_case(python_weight: u32) -> impl Strategy<Value = PropertyCase> {
    let tree = (any_tree(python_weight), 2..90u32, any::<bool>());
    let long_drive = (any_long_drive(), 60..90u32, any::<bool>());
    let faults = (vec(any_fault(), 0..5), subsequence(BENIGN_FAULTS, 0..3)).prop_map(
        |(mut faults, benign_faults)| {
            faults.extend(benign_faults.iter().map(|kind| format!("{{kind: {kind}, for: 400s}}")));
            faults
        },
    );
    let tree_and_faults =
        prop_oneof![9 => (tree, faults), 1 => (long_drive, any_persistent_faults())];
    let disturbances = (
        option::weighted(0.3, any_executor_fault()),
        option::weighted(0.25, any_clock()),
        option::weighted(0.1, 500..6000u64),
    );
    let settings = (select(&[20.0, 20.0, 2.0, 50.0]), any::<[bool; 2]>(), any::<u64>().no_shrink());
    let pauses = prop_oneof![Just(vec![]), vec((any_time(), any_millis(9000).prop_map(ms)), 1..4)];
    (tree_and_faults, disturbances, pauses, settings).prop_map(
        |(tree_and_faults, disturbances, pauses, settings)| {
            let (
                ((body, timer_count, is_endless), faults),
                (executor_fault, clock, topic_silence_time),
            ) = (tree_and_faults, disturbances);
            let (tick_rate, [has_stop_topic, detects_restarts], seed) = settings;
            PropertyCase {
                body,
                timer_count,
                is_endless,
                faults,
                executor_fault,
                pauses,
                hold_times: Vec::new(),
                // Messages are published on the steady clock.
                topic_silence_time: topic_silence_time.filter(|_| clock.is_none()).map(ms),
                clock,
                tick_rate,
                has_stop_topic,
                detects_restarts,
                seed,
            }
        },
    )
}

/// Generates a case whose tree runs under a PauseWhile.
pub(crate) fn any_case_with_holds() -> impl Strategy<Value = PropertyCase> {
    (any_case(0), vec(any_millis(7000), 1..6)).prop_map(|(case, intervals)| {
        let hold_times = intervals.iter().scan(0, |time, interval| {
            *time += interval;
            Some(ms(*time))
        });
        // Messages are published on the steady clock, and only one topic may lack a reading.
        PropertyCase {
            hold_times: hold_times.collect(),
            clock: None,
            topic_silence_time: None,
            ..case
        }
    })
}

/// Generates a duration. Half are short enough to race with a message or a server's control loop.
fn any_millis(max_millis: u64) -> impl Strategy<Value = u64> + Clone {
    prop_oneof![1..120u64, 1..max_millis]
}

fn any_time() -> impl Strategy<Value = Duration> {
    prop_oneof![1 => 0..150u64, 3 => 0..3000u64, 1 => 0..10_000u64].prop_map(ms)
}

fn any_python_leaf() -> impl Strategy<Value = Node> {
    const DRIVES: &[&str] =
        &["PythonDrive", "PythonDriveIgnoringHalt", "PythonDriveAndWithdraw", "PythonDriveAndExit"];
    const OTHERS: &[&str] = &["PythonIsTrue", "PythonIsMostlyTrue", "PythonFail", "PythonWait"];
    prop_oneof![
        3 => (select(DRIVES), 0..GOALS.len()).prop_map(|(tag, goal)| Node::PythonDrive(tag, goal)),
        1 => (0..5usize).prop_map(Node::PythonTask),
        2 => select(OTHERS).prop_map(Node::PythonLeaf),
    ]
}

fn any_tree(python_weight: u32) -> impl Strategy<Value = Node> {
    const CONTROLS: &[&str] = &[
        "Fallback",
        "Fallback",
        "Sequence",
        "ReactiveFallback",
        "ReactiveSequence",
        "AsyncFallback",
        "SequenceWithMemory",
        r#"ParallelAll max_failures="1""#,
        r#"Parallel success_count="1" failure_count="1""#,
        r#"Parallel success_count="-1" failure_count="-1""#,
    ];
    const CHOICES: &[&str] = &["IfThenElse", "WhileDoElse", r#"TryCatch catch_on_halt="true""#];
    const FINALLY: &[&str] = &["Finally", r#"Finally halt_timeout_msec="5000""#];
    const DECORATORS: &[&str] = &[
        "Inverter",
        "ForceSuccess",
        "KeepRunningUntilFailure",
        r#"Delay delay_msec="70""#,
        r#"Repeat num_cycles="2""#,
        r#"RetryUntilSuccessful num_attempts="3""#,
        r#"RetryUntilSuccessful num_attempts="-1""#,
    ];
    let goal = || 0..GOALS.len();
    let leaf = prop_oneof![
        4 => goal().prop_map(Node::Direct),
        5 => goal().prop_map(Node::Detour),
        1 => (goal(), goal()).prop_map(|(goal, via)| Node::DetourVia(goal, via)),
        3 => (any_millis(1500), option::of(goal())).prop_map(|(time, goal)| Node::WaitAndRetry(time, goal)),
        5 => (goal(), select(&[1.0, 3.0, 20.0]), (0..1_000_000_000u32).no_shrink())
            .prop_map(|(goal, hz, number)| Node::Pipeline(goal, hz, number)),
        8 => (0..TASKS.len()).prop_map(Node::Task),
        1 => any_millis(3000).prop_map(Node::Timer),
        1 => select(&["AlwaysSuccess", "AlwaysFailure", "AlwaysRunning"]).prop_map(Node::Constant),
    ];
    let leaf = match python_weight {
        0 => leaf.boxed(),
        _ => prop_oneof![28 => leaf, python_weight => any_python_leaf()].boxed(),
    };
    let nested = with_optional_timeout(leaf).prop_recursive(3, 8, 3, |node| {
        with_optional_timeout(
            prop_oneof![
                5 => (select(CONTROLS), vec(node.clone(), 2..4)),
                1 => (select(CHOICES), vec(node.clone(), 2..4)),
                2 => (select(FINALLY), vec(node.clone(), 2)),
                2 => (select(DECORATORS), vec(node, 1)),
            ]
            .prop_map(|(tag, children)| Node::Branch(tag, children))
            .boxed(),
        )
    });
    (select(CONTROLS), vec(nested, 1..4)).prop_map(|(tag, children)| Node::Branch(tag, children))
}

/// Generates one long drive. In a random tree, most goals are halted before a lost server or path
/// is detected.
fn any_long_drive() -> impl Strategy<Value = Node> {
    const FAR: usize = 3;
    let drives = [
        Node::Direct(FAR),
        Node::Detour(FAR),
        Node::Pipeline(FAR, 1.0, 1),
        Node::Pipeline(FAR, 3.0, 1),
    ];
    select(drives.to_vec())
}

fn any_persistent_faults() -> impl Strategy<Value = Vec<String>> {
    const KINDS: &[&str] = &[
        "hang",
        "down",
        "loss, server: controller, message: goal_request",
        "delay, server: controller, message: goal_request, by: 0ms..3s",
    ];
    (select(KINDS), any_time(), vec(any_fault(), 0..3)).prop_map(
        |(kind, start_time, mut faults)| {
            faults.push(format!("{{kind: {kind}, from: {}ms, for: 12s}}", start_time.as_millis()));
            faults
        },
    )
}

fn with_optional_timeout(node: BoxedStrategy<Node>) -> impl Strategy<Value = Node> {
    (node, 0..5, any_millis(4000)).prop_map(|(node, form, time)| match form {
        0 | 1 => node,
        2 | 3 => Node::Timeout(time, node.into()),
        _ => Node::Race(time, node.into()),
    })
}

/// Each fault kind with the keys that it accepts: `S` server, `M` message, `H` share, `B` by, `F`
/// for, `G` goal.
const KINDS: &[(&str, &str)] = &[
    ("delay", "SMHBF"),
    ("delay", "SMHBF"),
    ("loss", "SMHF"),
    ("loss", "SMHF"),
    ("repeat", "SMHBF"),
    ("reject", "SHF"),
    ("abort", "S"),
    ("slow_cancel", "SHBF"),
    ("refuse_cancel", "SHF"),
    ("ignore_cancel", "SHF"),
    ("orphan", "HF"),
    ("roll_on", "HBF"),
    ("silent_odometry", "F"),
    ("silent_tf", "F"),
    ("no_twist", "F"),
    ("stuck_odometry", "F"),
    ("no_odometry_at_rest", "F"),
    ("stale_tf", "F"),
    ("jumping_tf", "F"),
    ("pose_noise", "F"),
    ("no_command_timeout", "F"),
    ("joystick", "F"),
    ("hang", "SF"),
    ("down", "SF"),
    ("bystander", "F"),
    ("operator_cancel", "S"),
    ("take_over", "SG"),
];

fn any_fault() -> impl Strategy<Value = String> {
    const SERVERS: &[&str] = &[
        "navigator",
        "navigator",
        "controller",
        "controller",
        "planner",
        "behaviors",
        "behaviors",
    ];
    const MESSAGES: &[&str] = &[
        "goal_request",
        "goal_reply",
        "cancel_request",
        "cancel_reply",
        "result_request",
        "result_reply",
        "service_request",
        "service_reply",
        "status",
    ];
    let timing = (
        option::weighted(0.6, any_time()),
        prop_oneof![3 => any_millis(2000), 2 => 1..9000u64, 2 => Just(99_000)],
    );
    let target = (option::weighted(0.6, select(SERVERS)), option::weighted(0.7, select(MESSAGES)));
    let parameters = (select(&[100, 100, 50, 20]), any_millis(8000), any::<bool>());
    (select(KINDS), timing, target, parameters).prop_map(
        |((kind, keys), (start_time, duration), target, parameters)| {
            let ((server, message), (percentage, delay_millis, is_range)) = (target, parameters);
            let pairs = keys.chars().filter_map(|key| match key {
                'S' => server.map(|server| format!(", server: {server}")),
                'M' => message.map(|message| format!(", message: {message}")),
                'H' => Some(format!(", share: {percentage}%")),
                'B' => {
                    Some(format!(", by: {}{delay_millis}ms", if is_range { "0ms.." } else { "" }))
                }
                'F' => Some(format!(", for: {duration}ms")),
                _ => Some(", goal: -1.5;-1".into()),
            });
            let start_time = start_time.unwrap_or_default().as_millis();
            format!("{{kind: {kind}, from: {start_time}ms{}}}", pairs.collect::<String>())
        },
    )
}

fn any_executor_fault() -> impl Strategy<Value = (Duration, ExecutorFault)> {
    let executor_fault = prop_oneof![
        any_millis(3000).prop_map(|interval| ExecutorFault::Signals(ms(interval))),
        Just(ExecutorFault::Kill),
        any_millis(6000).prop_map(|extra_millis| ExecutorFault::Freeze(ms(1500 + extra_millis))),
        any_millis(12_000).prop_map(|interval| ExecutorFault::KillBoth(ms(interval))),
    ];
    (any_time(), executor_fault)
}

fn any_clock() -> impl Strategy<Value = Clock> {
    let change = prop_oneof![
        select(&[0.0, 0.2, 1.0, 5.0]).prop_map(ClockChange::Rate),
        Just(ClockChange::Silence),
        (1..12_000u64).prop_map(|step| ClockChange::Forward(ms(step))),
        any_millis(12_000).prop_map(|step| ClockChange::Back(ms(step))),
        Just(ClockChange::Reset),
    ];
    let changes = vec((prop_oneof![1 => Just(Duration::ZERO), 5 => any_time()], change), 0..4);
    (select(&[20, 100]), changes, 1..7000u64).prop_map(|(period, mut changes, resume)| {
        changes.sort_by_key(|&(at, _)| at);
        let last = changes.last().map_or(Duration::ZERO, |&(at, _)| at);
        changes.push((last + ms(resume), ClockChange::Rate(1.0)));
        Clock { period: ms(period), changes }
    })
}
