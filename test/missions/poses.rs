//! Every pose syntax reaches the server in the global frame.

use navtree::failure::Reason;
use navtree::geometry::{Quaternion, Transform};
use navtree::literal::Places;
use navtree::protocol::{Event, Goal};

use crate::harness::{TestCase, ms, parse_scenario};
use crate::{FOLLOW, NAVIGATE, WAIT, fallback, sequence, with_timeout};

fn create_detour_case(goal: &str) -> TestCase {
    TestCase::new(&format!(r#"<NavigateDetour goal="{goal}"/>"#))
}

fn get_sent_pose(test_case: TestCase) -> String {
    let run = test_case.run().assert_success();
    let Some(Goal::NavigateToPose { frame, pose, .. }) = &run.assert_sent([NAVIGATE])[0].request
    else {
        unreachable!()
    };
    assert_eq!(&**frame, "map");
    pose.to_string()
}

#[test]
fn a_yaw_is_radians_degrees_or_a_quaternion() {
    for goal in ["1;-1;1.5708", "1;-1;90deg", "0;map;1;-1;0;0;0;0.7071;0.7071"] {
        assert_eq!(get_sent_pose(create_detour_case(goal)), "(1.00, -1.00, 90°)");
    }
}

#[test]
fn with_no_yaw_the_goal_faces_away_from_the_robot() {
    assert_eq!(
        get_sent_pose(create_detour_case("2;0").with_scenario(&parse_scenario("start: 1;1;3"))),
        "(2.00, 0.00, -45°)"
    );
}

#[test]
fn a_name_comes_from_the_places_file_also_through_the_blackboard() {
    for mut test_case in
        [create_detour_case("Dock"), create_detour_case("{where}").with_input("where", "dock")]
    {
        test_case.options.places = Places::parse("places: {dock: 1;-1;90deg}", "p.yaml").unwrap();
        assert_eq!(get_sent_pose(test_case), "(1.00, -1.00, 90°)");
    }
}

#[test]
fn a_pose_in_the_odometry_frame_is_transformed_by_tf() {
    assert_eq!(get_sent_pose(create_detour_case("0;odom;-2;-1;0;0;0;0;1")), "(2.00, 0.00, 90°)");
}

#[test]
fn a_line_to_a_pose_in_the_robots_frame_is_checked_and_driven_on_the_map() {
    let test_case = TestCase::new(r#"<NavigateDirect goal="0;base_link;1;0;0;0;0;0;1"/>"#);
    let run = test_case.with_scenario(&parse_scenario("start: 1;-1;90deg")).run().assert_success();
    assert_eq!(run.assert_sent([FOLLOW])[0].target().unwrap().to_string(), "(1.00, 0.00, 90°)");
}

#[test]
fn a_retry_uses_the_same_pose_though_the_goals_frame_has_moved() {
    let ahead = r#"<NavigateDetour goal="0;base_link;2;0;0;0;0;0;1"/>"#;
    let tree = fallback(&with_timeout(2000, ahead), r#"<WaitAndRetry duration="100"/>"#);
    let run = TestCase::new(&tree).run().assert_success();
    let [first, _, second] = run.assert_sent([NAVIGATE, WAIT, NAVIGATE]);
    assert_eq!(second.target().unwrap().to_string(), first.target().unwrap().to_string());
}

#[test]
fn an_unknown_frame_fails_the_leaf_by_name_and_sends_nothing() {
    let run = create_detour_case("0;shelf;0;0;0;0;0;0;1").run().assert_failure(Reason::NoTransform);
    run.assert_sent([]);
    assert_eq!(run.failure().message, "no transform from map to shelf");
}

#[test]
fn a_frame_that_arrives_late_is_used_immediately() {
    let shelf = Event::Transform(Transform {
        parent: "map".into(),
        child: "shelf".into(),
        translation: [1.0, 0.0, 0.0],
        rotation: Quaternion::from_yaw(0.0),
        is_static: true,
        time: Default::default(),
    });
    let run = create_detour_case("0;shelf;0;0;0;0;0;0;1")
        .with_tick_rate(2.0)
        .with_event(1234, shelf)
        .run()
        .assert_success();
    assert_eq!(run.assert_sent([NAVIGATE])[0].sent_at, ms(1234));
}

#[test]
fn an_external_pose_in_the_robots_frame_is_not_transformed_again_for_each_plan() {
    let replanning = r#"<PipelineSequence>
        <RateController hz="2"><ComputePathToPose goal="{to}" path="{path}"/></RateController>
        <FollowPath path="{path}"/></PipelineSequence>"#;
    let detection = "{header: {frame_id: base_link}, pose: {position: {x: 1.5, y: 0}}}";
    let input = TestCase::new(replanning).with_input("to", "0;base_link;1.5;0;0;0;0;0;1");
    let output = TestCase::new(&sequence(r#"<Look at="{to}"/>"#, replanning))
        .with_declarations("Look: {service: fun/Look, name: look, outputs: {at: found}}")
        .with_scenario_yaml(&format!("servers: {{look: {{result: {{found: {detection}}}}}}}"));
    let update = format!(
        r#"<GoalUpdater input_goal="0.5;0" output_goal="{{to}}">{replanning}</GoalUpdater>"#
    );
    let update = TestCase::new(&update).with_scenario_yaml(&format!(
        "messages: [{{topic: goal_update, at: 0.1s, message: {detection}}}]"
    ));
    for test_case in [input, output, update] {
        let run = test_case.run().assert_success();
        assert!((run.pose.x - 1.5).abs() < 0.3, "{run}");
    }
}
