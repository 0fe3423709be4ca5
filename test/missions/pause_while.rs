//! PauseWhile stops the motions of one branch and freezes its clock.

use navtree::failure::Reason;
use navtree::protocol::{Action, Goal, GoalStatus};
use navtree::{Options, WorstCase, check_text};

use crate::harness::{TestCase, ms};
use crate::{DETOUR, DIRECT, FOLLOW, NAVIGATE, WAIT, assert_millis, race, sequence, with_timeout};

const LEAVES: &str = "IsHeld: {test: std_msgs/Bool, name: hold, success: data},
    Sweep: {action: a/Sweep, name: sweep},
    Lift: {action: a/Lift, name: lift, motion: false}";

fn pause_while(branch: &str) -> String {
    format!("<PauseWhile><IsHeld/>{branch}</PauseWhile>")
}

/// Creates a case in which IsHeld is true from `start_time` to `end_time`.
fn create_case(tree: &str, start_time: u64, end_time: u64) -> TestCase {
    let messages = [(0, false), (start_time, true), (end_time, false)].map(|(time, data)| {
        format!("{{topic: hold, latched: true, at: {time}ms, message: {{data: {data}}}}}")
    });
    TestCase::new(tree)
        .with_declarations(LEAVES)
        .with_scenario_yaml(&format!("messages: [{}]", messages.join(",")))
}

#[test]
fn a_drive_is_cancelled_and_continues_with_its_timeout_frozen() {
    let tree = pause_while(&sequence("<Lift/>", &with_timeout(12_000, DETOUR)));
    let run =
        create_case(&tree, 3000, 60_000).run().assert_success().assert_final_position(4.0, 0.0);
    let [first, second] = run.goals_sent_to(NAVIGATE)[..] else { panic!("{run}") };
    assert_eq!(
        (first.cancel_time(), first.status, second.sent_at),
        (ms(3000), GoalStatus::Canceled, ms(60_000))
    );
    assert!(run.assert_logged("stop confirmed") < ms(4000));
    assert_eq!(run.assert_logged("pauses its branch: IsHeld (tree.xml:1) is true"), ms(3000));
    assert_eq!(run.find_log_times("Lift started").len(), 1);
}

#[test]
fn timeouts_and_timers_expire_late_by_the_pause() {
    let timer = r#"<TimeoutTimer msec="5010"/>"#;
    let nested =
        format!(r#"<PauseWhile><AlwaysFailure/>{}</PauseWhile>"#, with_timeout(5010, DETOUR));
    for branch in [with_timeout(5010, DETOUR), race(DETOUR, timer), nested] {
        let run =
            create_case(&pause_while(&branch), 3000, 10_000).run().assert_failure(Reason::TimedOut);
        assert_eq!(run.assert_sent([NAVIGATE; 2])[1].cancel_time(), ms(12_010), "{branch}");
    }
}

#[test]
fn a_timeout_outside_keeps_running_and_halts_the_paused_branch() {
    let tree = with_timeout(
        5000,
        &pause_while(&format!("<Finally>{DETOUR}<Log message='cleanup'/></Finally>")),
    );
    let run = create_case(&tree, 3000, 10_000).run().assert_failure(Reason::TimedOut);
    run.assert_sent([NAVIGATE]);
    assert_eq!(run.assert_logged("cleanup"), ms(5000));
}

#[test]
fn each_motion_continues_with_its_remainder() {
    let run_paused = |branch| create_case(&pause_while(branch), 2000, 4000).run().assert_success();
    run_paused(DIRECT).assert_final_position(4.0, 0.0).assert_sent([FOLLOW; 2]);
    run_paused(r#"<DriveOnHeading dist_to_travel="2" speed="0.4"/>"#)
        .assert_final_position(2.0, 0.0)
        .assert_sent([Action::DRIVE_ON_HEADING; 2]);
    let run = run_paused(r#"<Wait wait_duration="5"/>"#);
    let Some(Goal::Wait(remaining)) = run.assert_sent([WAIT; 2])[1].request else {
        panic!("{run}")
    };
    assert_millis(remaining, 3000..=3050);
}

#[test]
fn a_declared_motion_is_interrupted_and_another_action_continues() {
    create_case(&pause_while("<Sweep/>"), 500, 4000).run().assert_failure(Reason::Interrupted);
    let run = create_case(&pause_while("<Lift/>"), 500, 4000).run().assert_success();
    assert_eq!((run.goals.len(), run.goals[0].status), (1, GoalStatus::Succeeded));
    assert_eq!(run.summary().duration, ms(4000));
}

#[test]
fn another_branch_may_drive_during_the_pause() {
    let other = r#"<Delay delay_msec="4s"><NavigateDirect goal="1;-1"/></Delay>"#;
    let tree = format!("<ParallelAll>{}{other}</ParallelAll>", pause_while(DETOUR));
    let run =
        create_case(&tree, 3000, 20_000).run().assert_success().assert_final_position(4.0, 0.0);
    assert_millis(run.assert_sent([NAVIGATE, FOLLOW, NAVIGATE])[1].sent_at, 4000..=4100);
}

#[test]
fn a_condition_with_no_reading_pauses_the_branch() {
    let messages =
        "messages: [{topic: hold, message: {data: false}, at: 2s, every: 50ms, until: 4s},
                               {topic: hold, message: {data: false}, at: 30s, every: 50ms}]";
    let test_case =
        TestCase::new(&pause_while(&with_timeout(12_000, DETOUR))).with_declarations(LEAVES);
    let run = test_case.with_scenario_yaml(messages).run().assert_success();
    let [first, second] = run.assert_sent([NAVIGATE; 2]);
    assert_eq!((first.sent_at, second.sent_at), (ms(2000), ms(30_000)));
    assert_millis(first.cancel_time(), 4900..=5000);
}

#[test]
fn a_pause_that_cannot_stop_the_robot_ends_the_mission() {
    let test_case =
        create_case(&pause_while(DETOUR), 1000, 30_000).with_faults("{kind: refuse_cancel}");
    test_case.run().assert_exit_code(3).assert_sent([NAVIGATE]);
}

#[test]
fn a_failure_of_the_branch_is_not_attributed_to_the_condition() {
    let run = create_case(&pause_while(r#"<TimeoutTimer msec="100"/>"#), 500, 600).run();
    assert!(
        run.assert_failure(Reason::TimedOut).summary().format_result().contains("TimeoutTimer")
    );
}

#[test]
fn the_worst_case_is_unbounded_unless_a_timeout_covers_the_pauses() {
    let check = |tree: &str| check_text(tree, "tree.xml", &Options::default());
    let tree =
        format!("<PauseWhile><IsEmergencyStopPressed/>{}</PauseWhile>", with_timeout(9000, DETOUR));
    let find_worst_case = |tree: &str| check(tree).trees.remove(0).worst_case;
    assert!(
        matches!(find_worst_case(&tree), WorstCase::Unbounded { node, .. } if node == "PauseWhile")
    );
    assert_eq!(find_worst_case(&with_timeout(60_000, &tree)), WorstCase::Bounded { seconds: 60.0 });
    let diagnostics =
        check("<PauseWhile><AlwaysSuccess/><AlwaysFailure/></PauseWhile>").diagnostics;
    assert!(diagnostics.to_string().contains("never returns FAILURE"), "{diagnostics}");
}

#[test]
fn swapped_children_are_rejected() {
    let tree = format!("<PauseWhile>{DETOUR}<IsEmergencyStopPressed/></PauseWhile>");
    let diagnostics = check_text(&tree, "tree.xml", &Options::default()).diagnostics;
    assert!(diagnostics.has_errors());
    assert!(
        diagnostics.to_string().contains("is in the condition of `PauseWhile`"),
        "{diagnostics}"
    );
}
