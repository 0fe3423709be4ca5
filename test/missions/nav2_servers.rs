//! Nav2's nodes that call the route server, the smoother, the following server and the services.

use navtree::distribution::Distribution;
use navtree::failure::Reason;
use navtree::geometry::Pose;
use navtree::protocol::{Action, Event, Goal, GoalStatus, NewGoal, Request, Response};
use navtree::{Options, load_text};
use serde_json::json;

use crate::harness::{ExecutorFault, GoalRecord, History, NEVER, TestCase, ms};
use crate::{FOLLOW, assert_millis, race, sequence, with_timeout};

const PLAN: &str = r#"<ComputePathToPose goal="4;0;0" path="{path}"/>"#;
const FOLLOW_PATH: &str = r#"<FollowPath path="{path}"/>"#;
/// Node 4 is reached over 2 and 3, or on a longer route over 5. Node 9 has no edge.
const GRAPH: &str = "route_graph:
  nodes: {1: 0;0, 2: 1;0, 3: 2;-1, 4: 3;-1, 5: 0;-3, 9: -1;0}
  edges: [[1, 2], [3, 2], [3, 4], [1, 5], [5, 4]]";
/// A straight path from (0, 0) to (3, 0), with a pose at each metre.
const SPARSE_PATH: &str = "0;map;0;map;0;0;0;0;0;0;1;0;map;1;0;0;0;0;0;1;\
                           0;map;2;0;0;0;0;0;1;0;map;3;0;0;0;0;0;1";
/// The motions, each of which would run for a minute, and their Cancel nodes.
const MOTIONS: [(&str, &str); 2] = [
    (r#"<AssistedTeleop time_allowance="0"/>"#, "<CancelAssistedTeleop/>"),
    ("<FollowObject/>", "<CancelFollowObject/>"),
];
const LONG_MOTIONS: &str = "servers: {assisted_teleop: {takes: 1min}}
followed_object: {waypoints: [2;0, 5;0], speed: 0.1}";

/// Returns a tree that runs `nodes`, and then fails unless the script `condition` holds.
fn with_condition(nodes: &str, condition: &str) -> String {
    sequence(nodes, &format!(r#"<ScriptCondition code="{condition}"/>"#))
}

fn list_sent_goals(run: &History) -> Vec<&GoalRecord> {
    run.goals.iter().filter(|goal| goal.sent_at < NEVER).collect()
}

fn get_load_error(xml: &str) -> String {
    load_text(xml, "tree.xml", &Options::default()).unwrap_err().to_string()
}

/// Returns the fields of each declared request.
fn list_request_fields(run: &History) -> Vec<serde_json::Value> {
    let fields = run.service_calls().into_iter().filter_map(|(_, request)| match request {
        Request::Declared(_, fields) | Request::DeclaredWithPath(_, fields, _) => {
            Some(fields.json().clone())
        }
        _ => None,
    });
    fields.collect()
}

#[test]
fn a_route_between_node_ids_is_smoothed_and_followed() {
    let tree = with_condition(
        r#"<ComputeRoute start_id="1" goal_id="4" path="{route_path}"/>
           <SmoothPath unsmoothed_path="{route_path}" smoothed_path="{path}" was_completed="{done}"/>
           <FollowPath path="{path}"/>"#,
        "done",
    );
    let run = TestCase::new(&tree).with_scenario_yaml(GRAPH).run();
    let run = run.assert_success().assert_final_position(3.0, -1.0);
    let goals = list_sent_goals(&run);
    let (Some(Goal::DeclaredWithPath(.., route_path)), Some(Goal::FollowPath { path, .. })) =
        (&goals[1].request, &goals[2].request)
    else {
        panic!("{run}")
    };
    assert!((route_path.length() - (2.0 + 2f64.sqrt())).abs() < 1e-9);
    assert!(path.length() < route_path.length() - 0.01);
}

#[test]
fn a_route_to_a_pose_needs_no_graph() {
    let route = r#"<ComputeRoute use_poses="true" goal="4;0" path="{path}"/>"#;
    TestCase::new(&sequence(route, FOLLOW_PATH))
        .run()
        .assert_success()
        .assert_final_position(3.45, 0.0);
}

#[test]
fn a_failed_route_gives_its_code_and_an_empty_path() {
    for (ends, scenario, code) in [
        (r#"start_id="1" goal_id="4""#, "{}", 402),
        (r#"start_id="1" goal_id="7""#, GRAPH, 403),
        (r#"start_id="1" goal_id="9""#, GRAPH, 405),
        (r#"use_poses="true" use_start="true" start="-1;0" goal="3;-1""#, GRAPH, 405),
    ] {
        let route = format!(
            r#"{PLAN}<Inverter><ComputeRoute {ends} path="{{path}}" error_code_id="{{code}}"/></Inverter>"#
        );
        let tree = sequence(&with_condition(&route, &format!("code == {code}")), FOLLOW_PATH);
        let run = TestCase::new(&tree).with_scenario_yaml(scenario).run();
        assert_eq!(run.failure().code, 103, "{ends}");
    }
}

#[test]
fn a_route_with_a_missing_or_invalid_end_is_rejected_at_load() {
    for (ports, expected) in [
        (r#"goal="1;1""#, "`start_id` of ComputeRoute: the port is missing"),
        (r#"use_poses="true""#, "`goal` of ComputeRoute: the port is missing"),
        (r#"use_poses="true" use_start="true" goal="1;1""#, "`start` of ComputeRoute"),
        (r#"start_id="1" goal_id="65536""#, "the node id 65536 is above 65535"),
    ] {
        let error = get_load_error(&format!("<ComputeRoute {ports}/>"));
        assert!(error.contains(expected), "{error}");
    }
}

/// Tracks a route to the node `{goal_id}`, and follows its path from the first feedback on.
fn create_tracking_case(beside: &str) -> TestCase {
    let tree = format!(
        r#"<Sequence><Script code="goal_id := 4"/>
           <Parallel success_count="3" failure_count="1">
             <ComputeAndTrackRoute start_id="1" goal_id="{{goal_id}}" path="{{path}}"
                 next_node_id="{{next}}" last_node_id="{{last}}" current_edge_id="{{edge}}"/>
             <Delay delay_msec="500">{FOLLOW_PATH}</Delay>
             {beside}
           </Parallel><ScriptCondition code="next == 0 &amp;&amp; last == 0"/></Sequence>"#
    );
    TestCase::new(&tree).with_scenario_yaml(GRAPH)
}

#[test]
fn a_tracked_route_gives_its_path_and_progress_as_feedback() {
    let wait_for_edge = r#"<Precondition if="last == 2 &amp;&amp; next == 3 &amp;&amp; edge == 2"
        else="RUNNING"><AlwaysSuccess/></Precondition>"#;
    let run = create_tracking_case(&with_timeout(20_000, wait_for_edge)).run();
    let run = run.assert_success().assert_final_position(3.0, -1.0);
    assert_eq!(run.goals_sent_to(FOLLOW).len(), 1);
}

#[test]
fn a_tracked_route_whose_first_feedback_is_lost_is_requested_again() {
    let tree = r#"<Parallel><ComputeAndTrackRoute start_id="4" goal_id="3" next_node_id="{next}"/>
        <Precondition if="next == 4" else="RUNNING"><AlwaysFailure/></Precondition></Parallel>"#;
    let test_case = TestCase::new(&with_timeout(10_000, tree)).with_scenario_yaml(GRAPH);
    let run = test_case
        .filter(|time, event| time > ms(1000) || !matches!(event, Event::Feedback { .. }))
        .run();
    assert_eq!(run.goals.len(), 2);
    assert_millis(run.exit_time(), 4000..=4600);
}

#[test]
fn a_clients_new_goal_is_routed_to_with_no_stop() {
    let route_ports = r#"use_poses="true" goal="{goal}" path="{path}""#;
    for tree in [
        format!(
            r#"<PipelineSequence><RateController hz="0.5"><ComputeRoute {route_ports}/></RateController>{FOLLOW_PATH}</PipelineSequence>"#
        ),
        format!(
            r#"<Parallel><ComputeAndTrackRoute {route_ports}/><Delay delay_msec="500">{FOLLOW_PATH}</Delay></Parallel>"#
        ),
    ] {
        let poses = vec![Pose { x: 0.0, y: -3.0, yaw: 0.0 }.into()];
        let run = TestCase::new(&tree)
            .with_scenario_yaml(GRAPH)
            .with_input("goal", "3;-1")
            .with_event(1000, Event::NewGoal(NewGoal { key: "goal".into(), poses, is_list: false }))
            .run();
        let run = run.assert_success().assert_final_position(0.0, -3.0);
        assert_millis(run.goals_sent_to(FOLLOW)[1].sent_at, 1000..=1300);
        assert!(run.goals_sent_to(FOLLOW).iter().all(|goal| goal.cancels.is_empty()), "{run}");
    }
}

#[test]
fn a_new_goal_id_replaces_the_tracked_route() {
    let run =
        create_tracking_case(r#"<Delay delay_msec="1000"><Script code="goal_id = 5"/></Delay>"#)
            .run();
    let run = run.assert_success().assert_final_position(0.0, -3.0);
    assert_eq!(list_sent_goals(&run)[0].status, GoalStatus::Canceled);
    assert!(run.goals_sent_to(FOLLOW).iter().all(|goal| goal.cancels.is_empty()));
}

#[test]
fn a_tracked_route_is_cancelled_by_its_cancel_node() {
    let run =
        create_tracking_case(r#"<Delay delay_msec="1000"><CancelComputeAndTrackRoute/></Delay>"#)
            .run();
    assert_eq!(run.assert_failure(Reason::Cancelled).running_goal_count(), 0);
}

#[test]
fn teleop_and_following_stop_on_a_timeout_a_cancel_node_and_a_kill() {
    for (motion, cancel) in MOTIONS {
        let create_case = |tree: &str| TestCase::new(tree).with_scenario_yaml(LONG_MOTIONS);
        let cancel =
            format!(r#"<Delay delay_msec="2000">{}</Delay>"#, sequence(cancel, "<AlwaysRunning/>"));
        for run in [
            create_case(&with_timeout(2000, motion)).run().assert_failure(Reason::TimedOut),
            create_case(&race(motion, &cancel)).run().assert_failure(Reason::Cancelled),
            create_case(motion).with_executor_fault(2000, ExecutorFault::Kill).run(),
        ] {
            assert_eq!(run.goals[0].status, GoalStatus::Canceled, "{run}");
            assert_millis(run.goals[0].cancels[0].0, 2000..=2010);
            assert_millis(run.stationary_since(), 2000..=2500);
            assert!(run.pose.x > 0.3, "{run}");
        }
    }
}

#[test]
fn teleop_and_following_that_ignore_a_cancel_raise_the_alarm() {
    for (motion, _) in MOTIONS {
        let test_case = TestCase::new(&with_timeout(2000, motion)).with_scenario_yaml(LONG_MOTIONS);
        test_case.with_faults("{kind: ignore_cancel}").run().assert_exit_code(3);
    }
}

#[test]
fn teleop_and_following_go_on_after_a_pause_unless_their_duration_would_restart() {
    let run_with_pause = |motion: &str| {
        let test_case = TestCase::new(&with_timeout(3000, motion)).with_scenario_yaml(LONG_MOTIONS);
        test_case.with_event(1000, Event::Pause).with_event(4000, Event::Resume).run()
    };
    for (motion, _) in MOTIONS {
        let run = run_with_pause(motion).assert_failure(Reason::TimedOut);
        assert_millis(run.goals[0].ended_at, 1000..=1200);
        assert_eq!(run.goals[1].sent_at, ms(4000));
    }
    run_with_pause(r#"<FollowObject max_duration="2"/>"#).assert_failure(Reason::Interrupted);
}

#[test]
fn the_end_of_a_teleops_time_allowance_fails_only_a_recovery() {
    let run = |is_recovery| {
        let teleop = format!(
            r#"<AssistedTeleop time_allowance="2" is_recovery="{is_recovery}" error_code_id="{{code}}"/>"#
        );
        TestCase::new(&with_condition(&teleop, "code == 731"))
            .with_scenario_yaml(LONG_MOTIONS)
            .run()
    };
    run(false).assert_success().assert_sent([Action::ASSISTED_TELEOP]);
    assert_eq!(run(true).assert_failure(Reason::Aborted).failure().code, 731);
}

#[test]
fn following_ends_behind_the_object_or_after_its_duration() {
    let run = |xml| TestCase::new(xml).with_scenario_yaml(LONG_MOTIONS).run();
    run("<FollowObject/>").assert_success().assert_final_position(4.0, 0.0);
    assert_millis(
        run(r#"<FollowObject max_duration="3"/>"#).assert_success().goals[0].ended_at,
        3000..=3200,
    );
    let no_topic =
        r#"<Sequence><Script code="topic := ''"/><FollowObject pose_topic="{topic}"/></Sequence>"#;
    assert_eq!(run(no_topic).failure().code, 902);
}

#[test]
fn any_plugin_id_is_accepted_unless_the_scenario_lists_them() {
    let tree = r#"<Sequence><ComputePathToPose goal="2;0" path="{path}" planner_id="A"/>
        <SmoothPath unsmoothed_path="{path}" smoothed_path="{path}" smoother_id="B"/>
        <FollowPath path="{path}" controller_id="C" goal_checker_id="D" progress_checker_id="E"
                    path_handler_id="F"/></Sequence>"#;
    TestCase::new(tree).run().assert_success();
    for (kind, id, code) in [
        ("planners", "A", 201),
        ("smoothers", "B", 501),
        ("controllers", "C", 101),
        ("goal_checkers", "D", 100),
        ("progress_checkers", "E", 100),
        ("path_handlers", "F", 100),
    ] {
        let run = |ids: &str| {
            TestCase::new(tree).with_scenario_yaml(&format!("plugins: {{{kind}: [{ids}]}}")).run()
        };
        assert_eq!(run("Other").failure().code, code, "{kind}");
        run(&format!("Other, {id}")).assert_success();
    }
}

#[test]
fn a_plugin_id_from_a_key_with_no_value_is_the_default() {
    let tree = r#"<Sequence><ComputePathToPose goal="2;0" path="{path}" planner_id="{planner}"/>
        <FollowPath path="{path}" controller_id="{controller}"/></Sequence>"#;
    let plugins = "plugins: {planners: [A], controllers: [B]}";
    TestCase::new(tree).with_scenario_yaml(plugins).run().assert_success();
}

#[test]
fn compute_timeout_selects_one_of_two_planners() {
    let create_case = |ports: &str| {
        TestCase::new(&format!(r#"<ComputeTimeout goal_position="2;0" {ports}/>"#))
            .with_scenario_yaml("plugins: {planners: [GridBased, Lattice]}")
    };
    assert_eq!(create_case("").run().failure().code, 201);
    create_case(r#"planner_id="Lattice""#).run().assert_success();
    create_case("")
        .with_settings(|settings| settings.planner_id = "Lattice".into())
        .run()
        .assert_success();
}

#[test]
fn a_plan_passes_through_its_viapoints() {
    let plan = r#"<ComputePathToPose goal="2;0" viapoints="1;-2" path="{path}"/>"#;
    let run = TestCase::new(&sequence(plan, FOLLOW_PATH)).run().assert_success();
    let Some(Goal::FollowPath { path, .. }) = &run.goals[1].request else { panic!("{run}") };
    assert!(path.poses.iter().any(|pose| (pose.x, pose.y) == (1.0, -2.0)));
    run.assert_final_position(2.0, 0.0);
}

#[test]
fn last_reached_index_is_the_planners_or_minus_one() {
    let plan =
        r#"<ComputePathThroughPoses goals="1;0|2;0" path="{path}" last_reached_index="{index}"/>"#;
    TestCase::new(&with_condition(plan, "index == -1")).run().assert_success();
    let partial_plan = TestCase::new(&with_condition(plan, "index == 0")).filter(|_, event| {
        if let Event::GoalResult { result, .. } = event {
            result.fields = json!({"last_reached_index": 0}).into();
        }
        true
    });
    partial_plan.run().assert_success();
}

#[test]
fn disabled_collision_checks_reach_the_server() {
    let run = |is_disabled| {
        let drive = format!(
            r#"<DriveOnHeading dist_to_travel="0.3" speed="0.5" disable_collision_checks="{is_disabled}"/>"#
        );
        TestCase::new(&drive).with_obstacles("{at: 0.8;0, radius: 0.15}").run()
    };
    assert_eq!(run(false).failure().code, 723);
    run(true).assert_success();
}

#[test]
fn the_controllers_feedback_is_received_only_for_a_connected_output() {
    let list_errors = |follow: &str| -> Vec<f64> {
        let plan = r#"<ComputePathToPose start="0;-0.3;0" goal="3;-0.3;0" path="{path}"/>"#;
        let run = TestCase::new(&sequence(plan, follow)).run().assert_success();
        let errors = run.received_events(0).filter_map(|(_, event)| match event {
            Event::Feedback { fields, .. } => {
                fields.number("tracking_feedback.position_tracking_error")
            }
            _ => None,
        });
        errors.collect()
    };
    assert!(list_errors(FOLLOW_PATH).is_empty());
    let errors = list_errors(r#"<FollowPath path="{path}" tracking_feedback="{feedback}"/>"#);
    // The robot starts to the left of the path, where the error is positive.
    assert!((errors[0] - 0.3).abs() < 0.05 && errors[errors.len() - 1].abs() < 0.1, "{errors:?}");
}

#[test]
fn validate_path_gives_the_poses_in_collision() {
    let run = |ports: &str| {
        let validate =
            format!(r#"<ValidatePath path="{SPARSE_PATH}" collision_poses="{{poses}}" {ports}/>"#);
        let plan = r#"<ComputePathThroughPoses goals="{poses}" path="{path}"/>"#;
        let run = TestCase::new(&format!("<Fallback>{validate}{plan}</Fallback>"))
            .with_obstacles("{at: 2;0, radius: 0.1}, {at: 3;0, radius: 0.1}")
            .run();
        run.goals.first().map(|goal| match &goal.request {
            Some(Goal::ComputePathThroughPoses(plan)) => {
                plan.goals.poses.iter().map(|pose| pose.x).collect()
            }
            _ => Vec::new(),
        })
    };
    assert_eq!(run(""), Some(vec![2.0]));
    assert_eq!(run(r#"stop_at_first_collision="false""#), Some(vec![2.0, 3.0]));
    assert_eq!(run(r#"max_lookahead_distance="1.5""#), None);
}

#[test]
fn a_path_that_could_not_be_checked_is_not_reported_as_blocked() {
    for tree in [
        r#"<NavigateDirect goal="2;0"/>"#.into(),
        format!(r#"<IsPathValid path="{SPARSE_PATH}"/>"#),
        format!(r#"<ValidatePath path="{SPARSE_PATH}"/>"#),
    ] {
        let scenario = "servers: {is_path_valid: {result: {success: false, is_valid: true}}}";
        TestCase::new(&tree)
            .with_scenario_yaml(scenario)
            .run()
            .assert_failure(Reason::NoReading)
            .assert_sent([]);
    }
}

#[test]
fn is_path_valid_sends_the_cost_limit_of_its_distribution() {
    let list_fields = |distribution, ports: &str| {
        let test_case = TestCase::new(&format!(r#"<IsPathValid path="{SPARSE_PATH}" {ports}/>"#));
        list_request_fields(
            &test_case
                .with_settings(|settings| settings.nav2_distribution = distribution)
                .run()
                .assert_success(),
        )
    };
    let create_fields = |cost| [json!({"max_cost": cost, "consider_unknown_as_obstacle": false})];
    assert!(list_fields(Distribution::Jazzy, "").is_empty());
    assert_eq!(list_fields(Distribution::Kilted, ""), create_fields(253));
    assert_eq!(list_fields(Distribution::Kilted, r#"max_cost="100""#), create_fields(100));
    assert!(get_load_error(r#"<ValidatePath path="{p}" max_cost="256"/>"#).contains("above 255"));
}

#[test]
fn each_clearing_node_clears_only_its_region() {
    let obstacles = "{at: 1;0, radius: 0.1, for: 100ms, sensing: stale}, \
                     {at: 3;0, radius: 0.1, for: 100ms, sensing: stale}";
    for (node, ports, expected) in [
        ("ClearEntireCostmap", "", [false, false]),
        ("ClearCostmapAroundRobot", r#"reset_distance="3""#, [false, true]),
        ("ClearCostmapExceptRegion", r#"reset_distance="3""#, [true, false]),
        ("ClearCostmapAroundPose", r#"pose="3;0""#, [true, false]),
    ] {
        let is_occupied = |x| {
            let clear = format!(
                r#"<Sleep msec="500"/><{node} service_name="global_costmap/clear" {ports}/>"#
            );
            let tree = sequence(&clear, &format!(r#"<CheckPoseOccupancy pose="{x};0"/>"#));
            let run = TestCase::new(&tree).with_obstacles(obstacles).run();
            assert_eq!(run.service_calls().len(), 2, "{run}");
            run.summary().exit_code() == 0
        };
        assert_eq!([1, 3].map(is_occupied), expected, "{node}");
    }
}

#[test]
fn clearing_sends_its_layers_repeats_a_lost_call_and_fails_on_a_refusal() {
    let clear = r#"<ClearEntireCostmap service_name="clear" plugins="a; b"/>"#;
    let run =
        TestCase::new(clear).with_faults("{kind: loss, message: service_reply, for: 100ms}").run();
    assert_eq!(list_request_fields(&run.assert_success()), vec![json!({"plugins": ["a", "b"]}); 2]);
    let refusal = "servers: {clear: {result: {success: false}}}";
    TestCase::new(clear).with_scenario_yaml(refusal).run().assert_failure(Reason::Unmet);
}

#[test]
fn occupancy_follows_the_threshold_and_the_rule_for_unknown_space() {
    for (cost, ports, expected_exit_code) in [
        (254, "", 0),
        (253, "", 1),
        (253, r#"cost_threshold="253""#, 0),
        (255, "", 1),
        (255, r#"consider_unknown_as_obstacle="true""#, 0),
    ] {
        let scenario =
            format!("servers: {{costs: {{result: {{success: true, costs: [{cost}]}}}}}}");
        let tree = format!(r#"<CheckPoseOccupancy pose="1;0" service_name="costs" {ports}/>"#);
        TestCase::new(&tree)
            .with_scenario_yaml(&scenario)
            .run()
            .assert_exit_code(expected_exit_code);
    }
}

#[test]
fn goals_in_collision_are_removed_unless_the_costs_are_incomplete() {
    let tree = r#"<Sequence><RemoveInCollisionGoals input_goals="1;0|2;0|3;0" output_goals="{goals}"/>
        <ComputePathThroughPoses goals="{goals}" path="{path}"/></Sequence>"#;
    let create_case = || TestCase::new(tree).with_obstacles("{at: 2;0, radius: 0.1}");
    let run = create_case().run().assert_success();
    let Some(Goal::ComputePathThroughPoses(plan)) = &run.goals[0].request else { panic!("{run}") };
    assert_eq!(plan.goals.poses.iter().map(|pose| pose.x).collect::<Vec<_>>(), [1.0, 3.0]);
    let incomplete = create_case().filter(|_, event| {
        if let Event::Response { response, .. } = event {
            *response = Response::Fields(json!({"success": true, "costs": [0]}).into());
        }
        true
    });
    incomplete.run().assert_failure(Reason::NoReading).assert_sent([]);
}

#[test]
fn the_declared_services_are_called_under_their_default_or_given_names() {
    let tree = r#"<Sequence><ReinitializeGlobalLocalization server_timeout="20"/>
        <ToggleCollisionMonitor enable="false" service_name="monitor/toggle"/></Sequence>"#;
    let run = TestCase::new(tree).run().assert_success();
    let names = run
        .service_calls()
        .into_iter()
        .map(|(_, request)| &*run.servers.service(request.service()).name);
    assert_eq!(names.collect::<Vec<_>>(), ["reinitialize_global_localization", "monitor/toggle"]);
    assert_eq!(list_request_fields(&run), [json!({}), json!({"enable": false})]);
}

#[test]
fn docking_writes_its_error_code_and_message() {
    let dock =
        r#"<Inverter><UndockRobot error_code_id="{code}" error_msg="{message}"/></Inverter>"#;
    TestCase::new(&with_condition(dock, "code == 905 &amp;&amp; message != ''"))
        .with_scenario_yaml("servers: {undock_robot: {abort: 905}}")
        .run()
        .assert_success();
}
