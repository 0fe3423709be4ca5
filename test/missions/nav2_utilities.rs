//! Nav2's nodes that call no server, and the keys that bt_navigator supplies.

use std::sync::Arc;

use navtree::engine::Value;
use navtree::failure::Reason;
use navtree::geometry::{Odometry, Pose, Twist};
use navtree::literal::Target;
use navtree::mission::{Mission, MissionResult};
use navtree::protocol::WaypointStatus::{Completed, Pending};
use navtree::protocol::{Action, DynamicMessage, Event, NewGoal, Path, WaypointStatuses};
use navtree::time::SteadyTime;
use navtree::{Options, load_text};
use serde_json::json;

use crate::harness::{TestCase, ms};
use crate::{DIRECT, FOLLOW, assert_millis, race, sequence};

/// A mission whose only sensors are the events that a test sends. `odom` is at (10, 0) in `map`.
struct MissionHarness {
    mission: Mission,
    now: SteadyTime,
}

impl MissionHarness {
    /// Starts `xml` with `entries` on the blackboard, and the robot at (`robot_x`, 0) in `map`.
    fn start(xml: &str, entries: &[(&str, Value)], robot_x: f64) -> Self {
        let deferred_inputs = entries.iter().map(|(key, _)| key.to_string()).collect();
        let program =
            load_text(xml, "tree.xml", &Options { deferred_inputs, ..Options::default() });
        let program = program.unwrap_or_else(|diagnostics| panic!("{diagnostics}"));
        let mut tree = program.instantiate();
        entries.iter().for_each(|(key, value)| tree.set(key, value.clone()));
        let mission = Mission::new(tree, Arc::default(), program.endpoints().clone().into(), 0);
        let mut harness = Self { mission, now: SteadyTime::ZERO };
        harness.send_transform("map", "odom", 10.0);
        harness.send_transform("base_link", "tool", 0.5);
        harness.send_transform("odom", "base_link", robot_x - 10.0);
        harness.send_event(Event::GuardReady);
        harness.run_tick();
        harness
    }

    fn send_event(&mut self, event: Event) {
        self.mission.step(self.now, Some(event), &mut Vec::new());
    }

    fn send_transform(&mut self, parent: &str, child: &str, x: f64) {
        self.send_event(Event::Transform(navtree::geometry::Transform {
            parent: parent.into(),
            child: child.into(),
            translation: [x, 0.0, 0.0],
            rotation: navtree::geometry::Quaternion::from_yaw(0.0),
            is_static: child != "base_link",
            time: Default::default(),
        }));
    }

    fn run_tick(&mut self) {
        self.now = self.now + ms(50);
        self.mission.step(self.now, None, &mut Vec::new());
    }

    fn move_robot(&mut self, x: f64) {
        self.send_transform("odom", "base_link", x - 10.0);
        self.run_tick();
    }

    /// Returns `Ok` for SUCCESS, or else the failure's reason.
    #[track_caller]
    fn result(&self) -> Result<(), Reason> {
        match &self.mission.summary().expect("the mission has not ended").result {
            MissionResult::Succeeded => Ok(()),
            MissionResult::Failed { failure, .. } => {
                Err(failure.as_ref().map_or(Reason::Unmet, |failure| failure.reason))
            }
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn get_output<T: navtree::engine::Object + Clone>(&self, key: &str) -> T {
        self.mission.tree().get(key).and_then(Value::downcast::<T>).expect(key).clone()
    }

    /// Returns the x of each pose of the path `output`.
    #[track_caller]
    fn get_path_coordinates(&self) -> Vec<f64> {
        self.get_output::<Path>("output").poses.iter().map(|pose| pose.x).collect()
    }

    /// Returns the x of each of the goals `output`.
    #[track_caller]
    fn get_goal_coordinates(&self) -> Vec<f64> {
        self.get_output::<Vec<Target>>("output").iter().map(|goal| goal.position[0]).collect()
    }
}

fn evaluate(xml: &str, entries: &[(&str, Value)]) -> Result<(), Reason> {
    MissionHarness::start(xml, entries, 0.0).result()
}

fn create_path(frame: &str, coordinates: &[f64]) -> Value {
    let poses = coordinates.iter().map(|&x| Pose { x, y: 0.0, yaw: 0.0 }).collect();
    Value::object(Path { frame: frame.into(), poses })
}

fn create_straight_path() -> [(&'static str, Value); 1] {
    [("path", create_path("map", &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))]
}

fn keep_running(child: &str) -> String {
    format!("<KeepRunningUntilFailure>{child}</KeepRunningUntilFailure>")
}

#[test]
fn truncate_path_local_keeps_the_section_around_the_robot() {
    let truncate = |ports: &str| {
        let xml =
            format!("<TruncatePathLocal input_path='{{path}}' output_path='{{output}}' {ports}/>");
        MissionHarness::start(&xml, &create_straight_path(), 3.2).get_path_coordinates()
    };
    assert_eq!(truncate("distance_forward='2.5' distance_backward='1'"), [2.0, 3.0, 4.0, 5.0]);
    assert_eq!(truncate("distance_forward='-1' distance_backward='0'"), [3.0, 4.0, 5.0, 6.0]);
    assert_eq!(truncate("max_robot_pose_search_dist='inf' transform_tolerance='0.2'").len(), 7);
    let find_closest =
        |ports| truncate(&format!("distance_forward='0' distance_backward='0' {ports}"));
    assert_eq!(find_closest("robot_base_frame='tool'"), [4.0]);
    assert_eq!(find_closest("robot_frame='tool'"), [4.0]);
    assert_eq!(find_closest("pose='1;0'"), [1.0]);
    assert_eq!(find_closest("pose='0;odom;-5;0;0;0;0;0;1'"), [5.0]);
}

#[test]
fn truncate_path_local_weighs_headings_and_uses_the_frame_of_the_path() {
    let poses = [(0.1, 0.0), (1.0, 0.0), (0.0, 3.0)].map(|(x, yaw)| Pose { x, y: 0.0, yaw });
    let path = [("path", Value::object(Path { frame: "odom".into(), poses: poses.into() }))];
    for (weight, expected) in [(0, 0.0), (1, 0.1)] {
        let xml = format!(
            "<TruncatePathLocal input_path='{{path}}' output_path='{{output}}' \
             distance_forward='0' distance_backward='0' angular_distance_weight='{weight}'/>"
        );
        assert_eq!(MissionHarness::start(&xml, &path, 10.0).get_path_coordinates(), [expected]);
    }
}

#[test]
fn is_goal_nearby_compares_the_remaining_length() {
    let xml = "<IsGoalNearby path='{path}' proximity_threshold='2.5'/>";
    let evaluate_at = |x| MissionHarness::start(xml, &create_straight_path(), x).result();
    assert_eq!([3.0, 4.0].map(evaluate_at), [Err(Reason::Unmet), Ok(())]);
    assert_eq!(evaluate(xml, &[]), Err(Reason::Unmet));
    assert_eq!(evaluate(xml, &[("path", create_path("map", &[]))]), Err(Reason::Unmet));
    assert_eq!(evaluate(xml, &[("path", create_path("moon", &[0.0]))]), Err(Reason::NoTransform));
}

#[test]
fn a_limited_search_follows_a_path_that_returns_to_its_start() {
    let path = [("path", create_path("map", &[0.0, 1.0, 2.0, 3.0, 2.0, 1.0, 0.0]))];
    assert_eq!(evaluate("<IsGoalNearby path='{path}'/>", &path), Ok(()));
    let xml = "<Inverter><IsGoalNearby path='{path}' max_robot_pose_search_dist='1.5'/></Inverter>";
    let mut harness = MissionHarness::start(&keep_running(xml), &path, 0.0);
    for x in [1.0, 2.0, 3.0, 2.0, 1.0, 0.0] {
        assert!(harness.mission.summary().is_none(), "before {x}");
        harness.move_robot(x);
    }
    assert!(harness.result().is_err());
}

#[test]
fn concatenate_paths_needs_one_frame_or_permission_to_transform() {
    let concatenate = |first: &[f64], second_frame, second: &[f64], ports: &str| {
        let xml = format!(
            "<ConcatenatePaths input_path1='{{a}}' input_path2='{{b}}' output_path='{{output}}' {ports}/>"
        );
        let paths = [("a", create_path("map", first)), ("b", create_path(second_frame, second))];
        let harness = MissionHarness::start(&xml, &paths, 0.0);
        harness.result().map(|()| harness.get_path_coordinates())
    };
    assert_eq!(concatenate(&[1.0, 2.0], "/map", &[3.0], ""), Ok(vec![1.0, 2.0, 3.0]));
    assert_eq!(concatenate(&[], "odom", &[3.0], ""), Ok(vec![3.0]));
    assert_eq!(concatenate(&[1.0], "odom", &[], ""), Ok(vec![1.0]));
    assert_eq!(concatenate(&[], "map", &[], ""), Err(Reason::NoGoal));
    assert_eq!(concatenate(&[1.0], "odom", &[3.0], ""), Err(Reason::NoTransform));
    let transform = "allow_frame_transform='true'";
    assert_eq!(concatenate(&[1.0], "odom", &[3.0], transform), Ok(vec![1.0, 13.0]));
    assert_eq!(concatenate(&[1.0], "moon", &[3.0], transform), Err(Reason::NoTransform));
}

#[test]
fn get_pose_from_path_counts_from_either_end() {
    let get_pose = |index: i32| {
        let xml = format!("<GetPoseFromPath path='{{path}}' index='{index}' pose='{{pose}}'/>");
        let harness =
            MissionHarness::start(&xml, &[("path", create_path("odom", &[1.0, 2.0, 3.0]))], 0.0);
        let pose = harness.result().map(|()| harness.get_output::<Target>("pose"))?;
        assert_eq!(pose.frame.as_deref(), Some("odom"));
        Ok(pose.position[0])
    };
    assert_eq!([0, 2, -1, -3].map(get_pose), [Ok(1.0), Ok(3.0), Ok(3.0), Ok(1.0)]);
    assert_eq!([3, -4, i32::MIN].map(get_pose), [Err(Reason::NoGoal); 3]);
}

#[test]
fn get_current_pose_uses_the_frames_in_its_ports() {
    let get_pose = |ports: &str| {
        let xml = format!("<GetCurrentPose current_pose='{{pose}}' {ports}/>");
        let harness = MissionHarness::start(&xml, &[], 2.0);
        let pose = harness.result().map(|()| harness.get_output::<Target>("pose"));
        pose.map(|pose| (pose.frame, pose.position[0]))
    };
    assert_eq!(get_pose(""), Ok((None, 2.0)));
    assert_eq!(get_pose("robot_base_frame='tool'"), Ok((None, 2.5)));
    assert_eq!(get_pose("global_frame='odom'"), Ok((Some("odom".into()), -8.0)));
    assert_eq!(get_pose("global_frame='moon'"), Err(Reason::NoTransform));
}

#[test]
fn distance_traveled_in_the_odometry_frame_ignores_a_jump_of_the_localiser() {
    for (frame, is_reached) in [("map", true), ("odom", false)] {
        let xml = format!("<Inverter><DistanceTraveled global_frame='{frame}'/></Inverter>");
        let mut harness = MissionHarness::start(&keep_running(&xml), &[], 0.0);
        harness.send_transform("map", "odom", 12.0);
        harness.run_tick();
        assert_eq!(harness.mission.summary().is_some(), is_reached, "{frame}");
    }
}

#[test]
fn are_poses_near_compares_poses_in_any_frames() {
    let compare = |target: &str| {
        // GetCurrentPose makes the start wait for TF.
        let condition = format!("<ArePosesNear ref_pose='1;0' target_pose='{target}'/>");
        evaluate(&sequence("<GetCurrentPose/>", &condition), &[])
    };
    assert_eq!(["1.5;0;3", "0;odom;-9;0;0;0;0;0;1"].map(compare), [Ok(()); 2]);
    assert_eq!(["1;0.6", "0;odom;1;0;0;0;0;0;1"].map(compare), [Err(Reason::Unmet); 2]);
    assert_eq!(compare("0;moon;1;0;0;0;0;0;1"), Err(Reason::NoTransform));
}

#[test]
fn goal_lists_are_built_from_a_route_and_shortened() {
    let xml = |goal_count: u32| {
        format!(
            "<Sequence><ExtractRouteNodesAsGoals route='{{route}}' goals='{{list}}'/>
               <AppendGoalPoseToGoals input_goals='{{list}}' output_goals='{{list}}' goal_pose='7;0'/>
               <GetNextFewGoals input_goals='{{list}}' num_goals='{goal_count}' output_goals='{{output}}'/>
             </Sequence>"
        )
    };
    let create_route = |nodes| {
        let route = json!({"header": {"frame_id": "odom"}, "nodes": nodes});
        [("route", Value::object(DynamicMessage::from(route)))]
    };
    let route =
        create_route(json!([{"position": {"x": 1, "y": 0}}, {"position": {"x": 2, "y": 0}}]));
    assert_eq!(MissionHarness::start(&xml(2), &route, 0.0).get_goal_coordinates(), [1.0, 2.0]);
    let harness = MissionHarness::start(&xml(9), &route, 0.0);
    assert_eq!(harness.get_goal_coordinates(), [1.0, 2.0, 7.0]);
    assert_eq!(harness.get_output::<Vec<Target>>("output")[0].frame.as_deref(), Some("odom"));
    assert_eq!(evaluate(&xml(2), &create_route(json!([]))), Err(Reason::NoGoal));
    assert_eq!(evaluate(&xml(2), &create_route(json!([1]))), Err(Reason::BadValue));
    let no_goals = [("list", Value::object(Vec::<Target>::new()))];
    let xml = "<GetNextFewGoals input_goals='{list}' num_goals='1'/>";
    assert_eq!(evaluate(xml, &no_goals), Err(Reason::NoGoal));
}

#[test]
fn a_goals_literal_may_have_nav2s_header() {
    let xml = "<GetNextFewGoals input_goals='0;map;0;map;1;0;0;0;0;0;1;0;map;2;0;0;0;0;0;1' \
               num_goals='5' output_goals='{output}'/>";
    assert_eq!(MissionHarness::start(xml, &[], 0.0).get_goal_coordinates(), [1.0, 2.0]);
}

#[test]
fn passed_goals_are_marked_as_completed_and_a_new_goal_resets_the_statuses() {
    let xml = keep_running(
        "<RemovePassedGoals input_goals='{goals}' output_goals='{goals}' \
         input_waypoint_statuses='{waypoint_statuses}' output_waypoint_statuses='{waypoint_statuses}'/>",
    );
    let list_statuses = |harness: &MissionHarness| {
        let WaypointStatuses(entries) = harness.get_output("waypoint_statuses");
        entries.into_iter().map(|(_, status)| status).collect::<Vec<_>>()
    };
    let goals = [("goals", Value::String("1;0|2;0|1;0|3;0".into()))];
    let mut harness = MissionHarness::start(&xml, &goals, 0.0);
    assert_eq!(list_statuses(&harness), [Pending; 4]);
    harness.move_robot(1.0);
    assert_eq!(list_statuses(&harness), [Completed, Pending, Pending, Pending]);
    [2.0, 1.0, 3.0].into_iter().for_each(|x| harness.move_robot(x));
    assert_eq!(list_statuses(&harness), [Completed, Completed, Completed, Pending]);
    let poses = [5.0, 6.0].map(|x| Pose { x, y: 0.0, yaw: 0.0 }.into()).into();
    harness.send_event(Event::NewGoal(NewGoal { key: "goals".into(), poses, is_list: true }));
    assert_eq!(list_statuses(&harness), [Pending; 2]);
}

#[test]
fn tracking_bounds_differ_to_the_left_and_to_the_right() {
    let xml = "<IsWithinPathTrackingBounds tracking_feedback='{feedback}' max_error_left='0.2' \
               max_error_right='-0.4' max_error_heading='1'/>";
    let check = |(position, heading): (f64, f64)| {
        let feedback = DynamicMessage::from(json!({
            "position_tracking_error": DynamicMessage::encode_float(position),
            "heading_tracking_error": heading,
        }));
        evaluate(xml, &[("feedback", Value::object(feedback))])
    };
    assert_eq!([(0.2, 1.0), (-0.4, -1.0)].map(check), [Ok(()); 2]);
    let violations = [(0.3, 0.0), (-0.5, 0.0), (0.0, -1.1), (f64::NAN, 0.0)];
    assert_eq!(violations.map(check), [Err(Reason::Unmet); 4]);
    let without_feedback = sequence("<UnsetBlackboard key='feedback'/>", xml);
    let invalid = [("feedback", Value::object(DynamicMessage::from(json!({}))))];
    assert_eq!(evaluate(&without_feedback, &invalid), Ok(()));
    assert_eq!(evaluate(xml, &invalid), Err(Reason::BadValue));
}

#[test]
fn error_code_conditions_match_their_codes() {
    let list_matches = |condition: &str| {
        let xml = format!("<{condition} error_code='{{code}}'/>");
        assert_eq!(evaluate(&xml, &[]), Err(Reason::Unmet));
        let codes = (0..6).flat_map(|group| 100 * group..100 * group + 10);
        let is_match = |code: &i64| evaluate(&xml, &[("code", Value::Integer(*code))]).is_ok();
        codes.filter(is_match).collect::<Vec<_>>()
    };
    assert_eq!(list_matches("WouldARouteRecoveryHelp"), [400, 404, 405]);
    assert_eq!(list_matches("WouldASmootherRecoveryHelp"), [500, 502, 503, 504]);
    assert_eq!(list_matches("WouldAPlannerRecoveryHelp"), [200, 207, 208, 300, 307, 308]);
    let controller = "WouldAControllerRecoveryHelp error_codes_to_check='1'";
    assert_eq!(list_matches(controller), [100, 104, 105, 106]);
    for codes in ["3;205", "3, 205", "json:[3,205]"] {
        let condition = format!("AreErrorCodesPresent error_codes_to_check='{codes}'");
        assert_eq!(list_matches(&condition), [3, 205]);
    }
}

#[test]
fn initial_pose_received_reads_its_port_or_the_blackboard() {
    assert_eq!(evaluate("<InitialPoseReceived/>", &[]), Err(Reason::Unmet));
    assert_eq!(evaluate("<InitialPoseReceived initial_pose_received='true'/>", &[]), Ok(()));
    let xml = sequence("<Script code='initial_pose_received := true'/>", "<InitialPoseReceived/>");
    assert_eq!(evaluate(&xml, &[]), Ok(()));
    let test_case = TestCase::new("<InitialPoseReceived/>");
    test_case.with_input("initial_pose_received", "true").run().assert_success();
}

#[test]
fn is_stuck_needs_an_impossible_deceleration() {
    for (velocity, is_stuck) in [(0.0, true), (0.4, false), (1.0, false)] {
        let xml = keep_running("<Inverter><IsStuck/></Inverter>");
        let mut harness = MissionHarness::start(&xml, &[], 0.0);
        for (stamp, linear) in [(20, 0.5), (40, 0.5), (60, velocity)] {
            let odometry = Odometry::from(Twist { linear, angular: 0.0 });
            harness.send_event(Event::Odometry(Odometry { time: ms(stamp).into(), ..odometry }));
        }
        harness.run_tick();
        assert_eq!(harness.mission.summary().is_some(), is_stuck, "{velocity}");
    }
}

#[test]
fn a_stop_check_waits_for_its_duration_and_fails_on_motion_or_without_evidence() {
    for name in ["CheckStopStatus", "IsStopped"] {
        let check = format!("<{name} duration_stopped='730'/>");
        let delayed = sequence("<Sleep msec='2000'/>", &check);
        for faults in ["", "{kind: silent_odometry}"] {
            let run = TestCase::new(&delayed).with_faults(faults).run().assert_success();
            assert_millis(run.summary().duration, 2730..=2730);
        }
        for faults in ["", "{kind: silent_odometry}"] {
            let run = TestCase::new(&race(DIRECT, &delayed)).with_faults(faults).run();
            assert!(
                run.assert_failure(Reason::Unmet).failure().message.contains("the robot moves")
            );
        }
        let test_case =
            TestCase::new(&delayed).with_faults("{kind: silent_odometry}, {kind: silent_tf}");
        test_case.run().assert_failure(Reason::NoReading);
    }
}

#[test]
fn the_newer_selectors_follow_their_topics() {
    for (name, plugin) in
        [("SmootherSelector", "smoother"), ("PathHandlerSelector", "path_handler")]
    {
        let xml = format!(
            "<Sequence><Sleep msec='200'/><{name} default_{plugin}='a' selected_{plugin}='{{id}}'/>
               <ScriptCondition code='id == expected'/></Sequence>"
        );
        TestCase::new(&xml).with_input("expected", "a").run().assert_success();
        let scenario =
            format!("messages: [{{topic: {plugin}_selector, at: 0.1, message: {{data: b}}}}]");
        let test_case = TestCase::new(&xml).with_scenario_yaml(&scenario);
        test_case.with_input("expected", "b").run().assert_success();
    }
}

#[test]
fn goal_updater_replaces_a_list_with_a_message_that_is_not_empty() {
    let xml = "<Sequence><Sleep msec='200'/>
        <GoalUpdater input_goals='1;0|2;0' output_goals='{list}'>
          <ComputePathThroughPoses goals='{list}' path='{path}'/>
        </GoalUpdater><FollowPath path='{path}'/></Sequence>";
    for (goals, expected_x) in [("", 2.0), ("{pose: {position: {x: -2, y: 0}}}", -2.0)] {
        let scenario =
            format!("messages: [{{topic: goals_update, at: 0.1, message: {{goals: [{goals}]}}}}]");
        let run = TestCase::new(xml).with_scenario_yaml(&scenario).run();
        run.assert_success().assert_final_position(expected_x, 0.0);
    }
}

#[test]
fn a_parameter_renames_the_topic_of_goal_updater() {
    let xml = "<Sequence><Sleep msec='200'/>
        <GoalUpdater input_goal='2;0' output_goal='{goal}'><NavigateDirect goal='{goal}'/></GoalUpdater>
        </Sequence>";
    let mut test_case = TestCase::new(xml)
        .with_scenario_yaml("messages: [{topic: goal_update, at: 0.1, message: {x: -2, y: 0}}]")
        .with_settings(|settings| settings.goal_updater_topic = "clicked".into());
    test_case.options.endpoints = test_case.settings.create_endpoint_table();
    // A scenario refers to a topic by its default name.
    let run = test_case.run().assert_success().assert_final_position(-2.0, 0.0);
    let names: Vec<_> = run.servers.topics().map(|topic| &run.servers.topic(topic).name).collect();
    assert_eq!(names, ["clicked"]);
}

#[test]
fn number_recoveries_counts_the_recoveries_and_a_tree_may_reset_it() {
    let expect = |count: u32| format!("<ScriptCondition code='number_recoveries == {count}'/>");
    let spin = "<Spin spin_dist='0.5'/>";
    let xml = format!(
        "<Sequence>{}{spin}<Spin spin_dist='0.5' is_recovery='false'/>{}{spin}{}
           <Script code='number_recoveries = 0'/>{spin}{}</Sequence>",
        expect(0),
        expect(1),
        expect(2),
        expect(1)
    );
    assert_eq!(TestCase::new(&xml).run().assert_success().goals_sent_to(Action::SPIN).len(), 4);
}

#[test]
fn a_tree_that_keeps_its_path_near_the_goal_stops_replanning_there() {
    let xml = "<PipelineSequence>
        <RateController hz='1'><Fallback>
          <IsGoalNearby path='{path}' proximity_threshold='3' max_robot_pose_search_dist='1.5'/>
          <ComputePathToPose goal='4;0' path='{path}'/>
        </Fallback></RateController>
        <FollowPath path='{path}'/></PipelineSequence>";
    let run = TestCase::new(xml).run().assert_success().assert_final_position(4.0, 0.0);
    assert!((2..=3).contains(&run.goals_sent_to(FOLLOW).len()), "{run}");
}
