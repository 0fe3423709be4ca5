//! Leaves in Python under pauses, and under the faults of their executor.

use std::sync::LazyLock;

use navtree::engine::NodeType;
use navtree::failure::Reason;
use navtree::protocol::{Event, GoalStatus};

use crate::harness::{ExecutorFault, GUARD, TestCase, load_python_types, ms};
use crate::{DETOUR, NAVIGATE, with_timeout};

const SOURCE: &str = r#"
import navtree

@navtree.action
async def tour(robot: navtree.Robot):
    print("first")
    await robot.sleep(2)
    await robot.navigate("4;0")
    print("last")

@navtree.action
async def insist(robot: navtree.Robot):
    while True:
        try:
            return await robot.navigate("4;0")
        except navtree.Failure:
            pass

@navtree.condition
def is_before(robot: navtree.Robot, seconds: float) -> bool:
    return robot.time < seconds
"#;

static NODE_TYPES: LazyLock<Vec<&NodeType>> = LazyLock::new(|| load_python_types(SOURCE, ""));

fn create_case(tree: &str) -> TestCase {
    let mut test_case = TestCase::new(tree);
    test_case.options.nodes = NODE_TYPES.clone();
    test_case
}

#[test]
fn a_pause_holds_a_coroutine_in_its_sleep_and_in_its_drive() {
    let run = create_case(&with_timeout(15_000, "<Tour/>"))
        .with_event(1000, Event::Pause)
        .with_event(21_000, Event::Resume)
        .with_event(25_000, Event::Pause)
        .with_event(45_000, Event::Resume)
        .run()
        .assert_success()
        .assert_final_position(4.0, 0.0);
    let [first, second] = run.assert_sent([NAVIGATE; 2]);
    assert_eq!(
        [first.sent_at, first.cancel_time(), second.sent_at],
        [22_000, 25_000, 45_000].map(ms)
    );
    assert_eq!(run.find_log_times("Tour: first").len(), 1);
}

#[test]
fn a_resume_sends_no_goal_on_a_result_from_before_the_pause() {
    let tree = format!("<ReactiveSequence><IsBefore seconds=\"3.01\"/>{DETOUR}</ReactiveSequence>");
    let run = create_case(&tree)
        .with_event(3020, Event::Pause)
        .with_event(10_000, Event::Resume)
        .run()
        .assert_exit_code(1);
    assert_eq!(run.assert_sent([NAVIGATE])[0].cancel_time(), ms(3020));
}

#[test]
fn the_guard_cancels_the_drive_of_a_coroutine() {
    let run = create_case("<Tour/>").with_executor_fault(4000, ExecutorFault::Kill).run();
    let [goal] = run.assert_sent([NAVIGATE]);
    assert_eq!((goal.cancel_time_by(GUARD), goal.status), (ms(4000), GoalStatus::Canceled));
}

#[test]
fn a_coroutine_cannot_catch_a_take_over() {
    create_case("<ForceSuccess><Insist/></ForceSuccess>")
        .with_faults("{kind: operator_cancel, server: navigator, from: 2s}")
        .run()
        .assert_failure(Reason::CancelledElsewhere)
        .assert_sent([NAVIGATE]);
}
