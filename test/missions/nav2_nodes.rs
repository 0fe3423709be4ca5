//! Nav2's nodes, in trees that drive with no navigator.

use navtree::failure::Reason;
use navtree::geometry::Pose;
use navtree::protocol::{Action, Command, Event, Goal, GoalStatus, NewGoal};

use crate::harness::{ClockChange, ExecutorFault, NEVER, TestCase, ms};
use crate::{FOLLOW, NAVIGATE, WAIT, assert_millis, fallback, race, sequence, with_timeout};

const PLAN: Action = Action::COMPUTE_PATH_TO_POSE;
const COMPUTE: &str = r#"<ComputePathToPose goal="{goal}" path="{path}"/>"#;
const FOLLOW_PATH: &str = r#"<FollowPath path="{path}"/>"#;

fn create_navigator_case() -> TestCase {
    TestCase::from_shipped_tree("navigator").with_input("goals", "4;0;0")
}

fn create_pipeline_case(throttle: &str, follow: &str) -> TestCase {
    let tag = throttle.split(' ').next().unwrap();
    let tree =
        format!("<PipelineSequence><{throttle}>{COMPUTE}</{tag}>{follow}</PipelineSequence>");
    TestCase::new(&tree).with_input("goal", "4;0;0")
}

fn create_goal_event(key: &str, x: f64, y: f64) -> Event {
    let poses = vec![Pose { x, y, yaw: 0.0 }.into()];
    Event::NewGoal(NewGoal { key: key.into(), poses, is_list: key == "goals" })
}

#[test]
fn a_new_path_preempts_the_old_with_no_cancel_and_no_stop() {
    let run = create_navigator_case().run().assert_success().assert_final_position(4.0, 0.0);
    let goals = run.goals_sent_to(FOLLOW);
    assert!(goals.len() >= 8 && goals.iter().all(|goal| goal.cancels.is_empty()), "{run}");
    let speeds = run.received_events(0).filter_map(|(time, event)| match event {
        Event::Odometry(odometry) if (ms(1000)..ms(7000)).contains(&time) => {
            Some(odometry.twist.linear)
        }
        _ => None,
    });
    assert!(speeds.fold(f64::MAX, f64::min) > 0.4);
}

#[test]
fn a_new_obstacle_is_avoided_by_replanning() {
    let run = create_navigator_case().with_obstacles("{at: 2.5;0, radius: 0.5, from: 1.5s}").run();
    assert!(run.assert_success().assert_final_position(4.0, 0.0).goals_sent_to(WAIT).is_empty());
}

#[test]
fn an_enclosed_robot_runs_each_recovery_in_order() {
    let walls = [
        "0.8;0, size: [0.2, 1.8]",
        "-0.8;0, size: [0.2, 1.8]",
        "0;0.8, size: [1.8, 0.2]",
        "0;-0.8, size: [1.8, 0.2]",
    ];
    let format_walls = |time| walls.map(|wall| format!("{{at: {wall}, for: {time}}}")).join(",");
    let run = create_navigator_case().with_obstacles(&format_walls("5s")).run().assert_success();
    assert_eq!([WAIT, Action::BACKUP].map(|action| run.goals_sent_to(action).len()), [1, 1]);
    assert_eq!(
        create_navigator_case().with_obstacles(&format_walls("1h")).run().failure().code,
        308
    );
}

#[test]
fn no_recovery_is_tried_for_a_goal_off_the_map() {
    let run =
        create_navigator_case().with_input("goals", "40;0").run().assert_failure(Reason::Aborted);
    assert_eq!((run.failure().code, run.goals.len()), (304, 1));
}

#[test]
fn a_timeout_or_a_crash_between_two_paths_leaves_neither_running() {
    for at in (1040..1160).step_by(8) {
        let killed = create_navigator_case().with_executor_fault(at, ExecutorFault::Kill).run();
        assert!(
            killed
                .goals
                .iter()
                .all(|goal| goal.started_at == NEVER || goal.ended_at < ms(at + 500)),
            "{killed}"
        );
        let tree =
            with_timeout(at, &create_pipeline_case("RateController hz=\"1\"", FOLLOW_PATH).xml);
        assert_eq!(
            TestCase::new(&tree)
                .with_input("goal", "4;0")
                .run()
                .assert_failure(Reason::TimedOut)
                .running_goal_count(),
            0
        );
    }
}

#[test]
fn a_cancelled_goal_is_never_a_success() {
    let run = create_navigator_case()
        .with_faults("{kind: operator_cancel, server: controller, from: 2.5s}")
        .run();
    assert_eq!(run.assert_failure(Reason::CancelledElsewhere).running_goal_count(), 0);
}

#[test]
fn cancel_control_ends_only_the_owned_goal() {
    let cancel =
        sequence(r#"<Sleep msec="500"/><CancelControl/><CancelWait/>"#, "<AlwaysRunning/>");
    let test_case =
        TestCase::new(&sequence(COMPUTE, &race(FOLLOW_PATH, &cancel))).with_input("goal", "4;0");
    let run = test_case
        .with_faults("{kind: bystander, for: 1min}")
        .run()
        .assert_failure(Reason::Cancelled);
    assert_eq!(
        (run.goals_sent_to(FOLLOW)[0].status, run.running_goal_count()),
        (GoalStatus::Canceled, 1)
    );
}

#[test]
fn each_throttle_plans_at_its_configured_rate() {
    let count_plans = |throttle| {
        create_pipeline_case(throttle, FOLLOW_PATH).run().assert_success().goals_sent_to(PLAN).len()
    };
    assert_eq!(count_plans(r#"RateController hz="0.5""#), 5);
    assert_eq!(count_plans(r#"DistanceController distance="1.5""#), 3);
    assert_eq!(count_plans("GoalUpdatedController"), 1);
    assert!(
        count_plans(r#"SpeedController max_speed="0.5""#)
            > 2 * count_plans(r#"SpeedController max_speed="5""#)
    );
}

#[test]
fn a_new_goal_is_driven_to_with_no_cancel() {
    let test_case = create_pipeline_case("GoalUpdatedController", FOLLOW_PATH)
        .with_event(2000, create_goal_event("goal", 2.0, -2.0));
    let run = test_case.run().assert_success().assert_final_position(2.0, -2.0);
    assert!(run.goals.iter().all(|goal| goal.cancels.is_empty()));
}

#[test]
fn a_new_goal_interrupts_a_recovery_and_an_old_one_does_not() {
    let recover = r#"<ReactiveFallback><GoalUpdated/><Wait wait_duration="5"/></ReactiveFallback>"#;
    let tree = sequence(r#"<Sleep msec="1000"/>"#, recover);
    let measure_duration = |at| {
        TestCase::new(&tree)
            .with_input("goal", "1;1")
            .with_event(at, create_goal_event("goal", 2.0, 0.0))
            .run()
            .summary()
            .duration
    };
    assert_millis(measure_duration(2010), 2050..=2050);
    assert_millis(measure_duration(500), 6000..=6200);
}

#[test]
fn a_followed_point_moves_with_its_topic_and_is_kept_at_a_distance() {
    let plan = format!(
        r#"<GoalUpdater input_goal="3;0" output_goal="{{goal}}">{COMPUTE}</GoalUpdater>
           <TruncatePath input_path="{{path}}" output_path="{{path}}" distance="1"/>"#
    );
    let tree = format!(r#"<Sequence><Sleep msec="200"/>{plan}{FOLLOW_PATH}</Sequence>"#);
    TestCase::new(&tree).run().assert_success().assert_final_position(2.0, 0.0);
    let moved =
        "messages: [{topic: goal_update, at: 0.1, message: {pose: {position: {x: -3, y: 0}}}}]";
    TestCase::new(&tree)
        .with_scenario_yaml(moved)
        .run()
        .assert_success()
        .assert_final_position(-2.0, 0.0);
}

#[test]
fn a_robot_that_follows_a_point_does_not_creep_up_to_it() {
    let tree = r#"<Timeout msec="2min"><PipelineSequence>
        <RateController hz="1"><Sequence>
          <ComputePathToPose goal="3;0" path="{whole}"/>
          <TruncatePath input_path="{whole}" output_path="{path}" distance="1"/>
        </Sequence></RateController>
        <KeepRunningUntilFailure><FollowPath path="{path}"/></KeepRunningUntilFailure>
      </PipelineSequence></Timeout>"#;
    TestCase::new(tree).run().assert_failure(Reason::TimedOut).assert_final_position(2.0, 0.0);
}

#[test]
fn is_path_valid_guards_a_running_drive_without_halting_it() {
    let guarded = format!(
        r#"<ReactiveSequence><IsPathValid path="{{path}}"/>{FOLLOW_PATH}</ReactiveSequence>"#
    );
    let test_case = || TestCase::new(&sequence(COMPUTE, &guarded)).with_input("goal", "4;0;0");
    test_case().run().assert_success().assert_sent([PLAN, FOLLOW]);
    let run =
        test_case().with_obstacles("{at: 3;0, radius: 0.3, from: 2s}").run().assert_exit_code(1);
    assert_millis(run.assert_sent([PLAN, FOLLOW])[1].cancel_time(), 2000..=2160);
}

#[test]
fn a_much_longer_path_near_the_goal_triggers_a_wait() {
    let wait_subtree = r#"<PathLongerOnApproach path="{path}" prox_len="5" length_factor="1.3">
        <Sequence><CancelControl/><Wait wait_duration="5"/></Sequence></PathLongerOnApproach>"#;
    let follow = format!("<ReactiveSequence>{wait_subtree}{FOLLOW_PATH}</ReactiveSequence>");
    let test_case = create_pipeline_case(r#"RateController hz="1""#, &follow);
    let run = test_case
        .with_obstacles("{at: 3;0, size: [0.2, 3], from: 0.5s, for: 2s}")
        .run()
        .assert_success();
    let [wait] = run.goals_sent_to(WAIT)[..] else { panic!("{run}") };
    assert_eq!(wait.status, GoalStatus::Canceled);
}

#[test]
fn behaviours_take_nav2s_units_and_give_its_codes() {
    let square = r#"<DriveOnHeading dist_to_travel="1" speed="0.25"/><Spin spin_dist="-1.5708"/>"#;
    let run =
        TestCase::new(&sequence(square, r#"<BackUp backup_dist="0.5" backup_speed="0.2"/>"#)).run();
    run.assert_success().assert_final_position(1.0, 0.5);
    let slow = r#"<DriveOnHeading dist_to_travel="1" time_allowance="2" error_code_id="{code}" error_msg="{why}"/>"#;
    TestCase::new(&fallback(slow, r#"<ScriptCondition code="code == 721 ? why != '' : false"/>"#))
        .run()
        .assert_success();
}

#[test]
fn a_selector_outputs_its_default_until_its_topic_has_a_message() {
    let tree = r#"<Sequence><Sleep msec="200"/>
        <PlannerSelector selected_planner="{planner}" default_planner="GridBased"/>
        <ComputePathToPose goal="1;0" planner_id="{planner}"/></Sequence>"#;
    TestCase::new(tree).run().assert_success();
    let other = "plugins: {planners: [GridBased]}\n\
                 messages: [{topic: planner_selector, at: 0.1, message: {data: Smac}}]";
    assert_eq!(TestCase::new(tree).with_scenario_yaml(other).run().failure().code, 201);
}

#[test]
fn time_expired_expires_under_a_reactive_node() {
    let tree = r#"<ReactiveSequence><Inverter><TimeExpired seconds="2"/></Inverter><AlwaysRunning/></ReactiveSequence>"#;
    assert_millis(TestCase::new(tree).run().assert_exit_code(1).summary().duration, 2000..=2000);
}

#[test]
fn conditions_see_the_pose_the_frames_and_the_battery() {
    let is_satisfied = |condition: &str| {
        let test_case = TestCase::new(&sequence(r#"<Sleep msec="1500"/>"#, condition));
        test_case.with_scenario_yaml("battery: {charge: 30%}").run().summary().exit_code() == 0
    };
    assert!(
        is_satisfied(r#"<GoalReached goal="0.2;0"/>"#)
            && !is_satisfied(r#"<GoalReached goal="0.3;0"/>"#)
    );
    assert!(is_satisfied(r#"<TransformAvailable parent="map" child="base_link"/>"#));
    assert!(!is_satisfied(r#"<TransformAvailable parent="map" child="tool"/>"#));
    assert!(
        is_satisfied(r#"<IsBatteryLow min_battery="0.3"/>"#)
            && !is_satisfied(r#"<IsBatteryLow min_battery="0.29"/>"#)
    );
}

#[test]
fn another_server_name_is_another_action() {
    let run =
        TestCase::new(r#"<NavigateToPose goal="1;0" server_name="drive"/>"#).run().assert_success();
    let sent =
        run.goals.iter().find(|goal| matches!(goal.request, Some(Goal::NavigateToPose { .. })));
    assert_ne!(sent.unwrap().action, NAVIGATE);
}

#[test]
fn a_docked_robot_charges_and_an_undocked_one_does_not() {
    let tree = r#"<Sequence><DockRobot dock_id="home"/><Sleep msec="1100"/><IsBatteryCharging/>
        <UndockRobot/><Sleep msec="1100"/><Inverter><IsBatteryCharging/></Inverter></Sequence>"#;
    TestCase::new(tree)
        .with_scenario_yaml("dock: 2;-1")
        .run()
        .assert_success()
        .assert_final_position(2.0, -1.0);
}

#[test]
fn docking_is_stopped_with_the_navigation_that_it_started() {
    for faults in ["", "{kind: orphan}", "{kind: hang, server: behaviors, from: 1s}"] {
        let run = TestCase::new(&with_timeout(2000, "<DockRobot/>"))
            .with_scenario_yaml("dock: 4;0")
            .with_faults(faults)
            .run();
        let mut child_goals = run.goals.iter().filter(|goal| goal.parent.is_some());
        assert!(child_goals.all(|goal| goal.ended_at < ms(4500)) && run.pose.x < 2.0, "{run}");
    }
}

#[test]
fn goals_that_a_tree_only_shortens_are_its_input() {
    let test_case = TestCase::from_shipped_tree("navigator");
    let error =
        navtree::load_text(&test_case.xml, "navigator.xml", &test_case.options).unwrap_err();
    assert!(error.to_string().contains("nothing writes or supplies `goals`"));
}

#[test]
fn a_distance_controller_fails_without_a_transform_to_the_robot() {
    let tree =
        r#"<DistanceController robot_base_frame="nose"><AlwaysSuccess/></DistanceController>"#;
    TestCase::new(tree).run().assert_failure(Reason::NoTransform);
}

#[test]
fn a_plan_that_is_live_after_its_cancel_stays_in_the_journal_during_the_next_drive() {
    let later = r#"<Sequence><Sleep msec="6s"/><Spin/><Sleep msec="2s"/></Sequence>"#;
    let tree = fallback(&with_timeout(1, COMPUTE), later);
    let run = TestCase::new(&tree).with_input("goal", "3;0");
    let run =
        run.with_faults("{kind: hang, server: planner, from: 2ms, for: 8s}").run().assert_success();
    let [plan, _] = run.assert_sent([PLAN, Action::SPIN]);
    let removal = run
        .commands()
        .find(|(.., command)| **command == Command::RemoveFromJournal { id: plan.id });
    assert_millis(removal.unwrap().0, 8000..=8100);
}

#[test]
fn a_delayed_status_list_does_not_make_a_dockings_navigation_foreign() {
    let late = "{kind: delay, server: navigator, message: status, by: 1s}, {kind: roll_on, by: 2s}";
    let run = TestCase::new(&with_timeout(600, "<DockRobot/>"))
        .with_scenario_yaml("dock: 3;0")
        .with_faults(late)
        .run();
    assert_eq!(run.find_log_times("another client"), [], "\n{run}");
    assert!(run.assert_logged("stop confirmed") > ms(2500), "\n{run}");
}

#[test]
fn a_plan_after_a_step_back_of_the_clock_does_not_hide_an_child_goal() {
    let plan = sequence(r#"<Sleep msec="500"/>"#, r#"<ComputePathToPose goal="1;0"/>"#);
    // The goal is occupied, so the navigator spins, and then waits.
    let tree = format!(r#"<ParallelAll><NavigateDetour goal="0;2"/>{plan}</ParallelAll>"#);
    let run = TestCase::new(&with_timeout(2500, &tree)).with_obstacles("{at: 0;2, radius: 1}");
    let run =
        run.with_clock(&[(200, ClockChange::Back(ms(60_000)))]).with_faults("{kind: orphan}").run();
    assert!(
        run.goals.iter().any(|goal| goal.action == WAIT && goal.cancel_time() < NEVER),
        "\n{run}"
    );
    assert_eq!(run.running_goal_count(), 0);
}

#[test]
fn a_new_path_waits_while_a_crashed_executors_late_goal_is_stopped() {
    let follow = format!(
        r#"<PipelineSequence><RateController hz="5">{COMPUTE}</RateController>{FOLLOW_PATH}</PipelineSequence>"#
    );
    let tree = format!("<ParallelAll>{follow}<Spin/></ParallelAll>");
    let faults = "{kind: delay, server: behaviors, message: goal_request, by: 3s, for: 1ms}, \
                  {kind: slow_cancel, server: behaviors, by: 1s}";
    let test_case = TestCase::new(&tree).with_input("goal", "4;0").with_faults(faults);
    let run = test_case.with_executor_fault(10, ExecutorFault::KillBoth(ms(10))).run();
    let (late, paths) = (run.goals_sent_to(Action::SPIN)[0], run.goals_sent_to(FOLLOW));
    assert!(
        paths[0].sent_at < late.started_at && late.ended_at < paths[paths.len() - 1].sent_at,
        "\n{run}"
    );
    assert!(
        paths.iter().all(|path| !(late.started_at + ms(2)..late.ended_at).contains(&path.sent_at)),
        "\n{run}"
    );
}

#[test]
fn a_spin_takes_degrees_and_warns_of_a_number_that_looks_like_them() {
    let yaw = TestCase::new(r#"<Spin spin_dist="-90deg"/>"#).run().assert_success().pose.yaw;
    assert!((yaw + 1.57).abs() < 0.1, "{yaw}");
    let program = navtree::load_text(r#"<Spin spin_dist="90"/>"#, "t.xml", &Default::default());
    assert_eq!(program.unwrap().warnings()[0].code, "wrong-unit");
}
