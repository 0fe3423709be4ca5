//! The feedback of declared actions.

use navtree::failure::Reason;
use navtree::protocol::{Command, Event, GoalId, GoalStatus};
use uuid::Uuid;

use crate::harness::{History, TestCase, ms};
use crate::{assert_millis, race, sequence, with_timeout};

const PUSH: &str =
    "Push: {action: fun/Push, name: push, ports: {limit: {type: number, default: 10}},
    feedback: {outputs: {depth: tool.depth}, success: tool.depth >= 3, failure: force > limit}},
    Say: {publish: std_msgs/String, name: speech, ports: {text: data}}";

/// Creates a case whose server takes 5 s, and publishes each depth and force at its time in seconds.
fn create_push_case(tree: &str, messages: &[(u8, u8, &str)]) -> TestCase {
    let entries = messages.iter().map(|(time, depth, force)| {
        format!("{{at: {time}, message: {{tool: {{depth: {depth}}}, force: {force}}}}}")
    });
    let entries = entries.collect::<Vec<_>>().join(",");
    TestCase::new(tree)
        .with_declarations(PUSH)
        .with_scenario_yaml(&format!("servers: {{push: {{takes: 5s, feedback: [{entries}]}}}}"))
}

fn find_publish_time(run: &History) -> std::time::Duration {
    run.commands().find(|(.., command)| matches!(command, Command::Publish { .. })).unwrap().0
}

#[test]
fn feedback_is_written_to_ports_while_the_goal_runs() {
    let probe = sequence(r#"<Sleep msec="2500"/>"#, r#"<ScriptCondition code="d == 2"/>"#);
    let tree = race(r#"<Push depth="{d}"/>"#, &probe);
    let run = create_push_case(&tree, &[(1, 1, "0"), (2, 2, "0")]).run().assert_success();
    assert_millis(run.summary().duration, 2500..=2500);
}

#[test]
fn a_goal_runs_to_its_result_if_no_condition_holds() {
    let run = create_push_case("<Push/>", &[(1, 1, "10")]).run().assert_success();
    assert_eq!(run.goals[0].status, GoalStatus::Succeeded);
}

#[test]
fn a_success_condition_cancels_at_once_and_succeeds_after_the_stop() {
    let tree = sequence("<Push/>", r#"<Say text="done"/>"#);
    let run = create_push_case(&tree, &[(1, 1, "0"), (2, 3, "0")])
        .with_tick_rate(3.3)
        .with_faults("{kind: slow_cancel, by: 1s}")
        .run()
        .assert_success();
    assert_eq!(run.goals[0].status, GoalStatus::Canceled);
    assert_millis(run.goals[0].cancel_time() - run.goals[0].sent_at, 2002..=2002);
    assert!(run.goals[0].ended_at > ms(3000), "{run}");
    assert!(find_publish_time(&run) >= run.assert_logged("stop confirmed"), "{run}");
}

#[test]
fn a_failure_condition_has_priority_and_fails_closed() {
    let run = create_push_case(r#"<Push limit="5"/>"#, &[(1, 3, "6")]).run();
    let run = run.assert_failure(Reason::Unmet);
    assert!(run.failure().message.starts_with("`force > limit` is true"), "{run}");
    assert_eq!(run.goals[0].status, GoalStatus::Canceled);
    create_push_case("<Push/>", &[(1, 0, ".nan")]).run().assert_failure(Reason::NoReading);
}

#[test]
fn a_condition_does_not_hide_a_refused_cancel() {
    let tree = sequence("<Push/>", r#"<Say text="done"/>"#);
    let run = create_push_case(&tree, &[(0, 3, "0")]).with_faults("{kind: refuse_cancel}").run();
    let run = run.assert_exit_code(3);
    assert!(!run.commands().any(|(.., command)| matches!(command, Command::Publish { .. })));
}

#[test]
fn the_feedback_of_another_goal_is_ignored() {
    let run = create_push_case("<Push/>", &[(1, 3, "0")])
        .filter(|_, event| {
            if let Event::Feedback { id, .. } = event {
                *id = GoalId(Uuid::nil());
            }
            true
        })
        .run();
    assert_eq!(run.assert_success().goals[0].status, GoalStatus::Succeeded);
}

#[test]
fn a_flood_of_feedback_delays_neither_a_timer_nor_a_condition() {
    let declarations = format!("{PUSH}, Door: {{wait_for: std_msgs/Bool, name: door}}");
    let scenario_yaml = "{messages: [{topic: door, at: 0.777, message: {data: true}}],
        servers: {push: {takes: 5s, feedback: [{every: 0.1ms, message: {force: 0}}]}}}";
    for tree in [with_timeout(777, "<Push/>"), race("<Push/>", "<Door/>")] {
        let run = TestCase::new(&tree)
            .with_declarations(&declarations)
            .with_scenario_yaml(scenario_yaml)
            .with_tick_rate(10.0)
            .run();
        assert_eq!(run.goals[0].cancel_time(), ms(777));
    }
}

#[test]
fn a_declared_drive_ends_on_the_navigators_feedback() {
    let entry = "Approach: {action: nav2_msgs/NavigateToPose, name: navigate_to_pose,
        ports: {to: {field: pose, type: pose}},
        feedback: {success: current_pose.pose.position.x > 2}}";
    let run = TestCase::new(r#"<Approach to="4;0"/>"#).with_declarations(entry).run();
    let run = run.assert_success();
    assert!((2.0..2.5).contains(&run.pose.x), "{run}");
}

#[test]
fn the_log_names_the_feedback_that_cancels_a_goal() {
    for (force, expected) in [("0", "success"), ("11", "failure")] {
        let run = create_push_case("<Push/>", &[(1, 3, force)])
            .with_declarations(&PUSH.replace("name: push,", "name: push, motion: false,"))
            .run();
        let line = format!("cancels its goal: the feedback decides its {expected}");
        assert_millis(run.assert_logged(&line), 1000..=1060);
    }
}
