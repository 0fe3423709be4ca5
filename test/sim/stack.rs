//! Tests that the built-in robot's servers behave like Nav2's.

use std::path::Path as FilePath;
use std::time::Duration;

use navtree::geometry::{Pose, Twist};
use navtree::protocol::GoalStatus::{Aborted, Canceled, Succeeded, Unknown};
use navtree::protocol::{
    Action, CancelReply, Goal, GoalId, GoalStatus, Path, Request, Response, Service,
};
use navtree::sim::{GoalSender, Scenario, Stack, StackOutput};
use uuid::Uuid;

type SentGoal = (Action, GoalId);

struct StackHarness {
    stack: Stack,
    outputs: Vec<StackOutput>,
    sent_goal_count: u128,
}

impl StackHarness {
    fn new(scenario: &str) -> Self {
        Self::from_scenario(&Scenario::parse(scenario, FilePath::new("test.yaml")).unwrap())
    }

    fn from_scenario(scenario: &Scenario) -> Self {
        Self { stack: Stack::new(scenario, 1, 0), outputs: Vec::new(), sent_goal_count: 0 }
    }

    fn send_goal(&mut self, goal: Goal) -> SentGoal {
        self.sent_goal_count += 1;
        let sent = (goal.action(), GoalId(Uuid::from_u128(self.sent_goal_count)));
        assert!(self.stack.send_goal(sent.1, goal).is_some());
        sent
    }

    fn advance_millis(&mut self, millis: u64) {
        self.stack.advance_to(self.stack.now() + Duration::from_millis(millis));
        self.outputs.extend(std::iter::from_fn(|| self.stack.poll_output()));
    }

    /// Advances until the goal terminates, and returns its status and error code.
    fn wait_for_result(&mut self, (action, id): SentGoal) -> (GoalStatus, u16) {
        for _ in 0..20_000 {
            if let Some(result) = self.stack.request_result(action, id) {
                return (result.status, result.error_code);
            }
            self.advance_millis(10);
        }
        panic!("the goal did not end within 200 s; the robot is at {}", self.stack.pose());
    }

    fn run_goal(&mut self, goal: Goal) -> (GoalStatus, u16) {
        let sent = self.send_goal(goal);
        self.wait_for_result(sent)
    }

    fn is_path_valid(&mut self, path: Path) -> bool {
        self.stack.call_service(Request::IsPathValid(path)) == Response::PathValid(true)
    }

    fn list_child_goals(&self, expected_action: Action) -> Vec<GoalId> {
        let child_goals = self.outputs.iter().filter_map(|output| match *output {
            StackOutput::GoalAccepted { action, id, origin: GoalSender::Child(_) }
                if action == expected_action =>
            {
                Some(id)
            }
            _ => None,
        });
        child_goals.collect()
    }

    fn count_collisions(&self) -> usize {
        self.outputs.iter().filter(|output| matches!(output, StackOutput::Collision(_))).count()
    }
}

fn create_pose(x: f64, y: f64) -> Pose {
    Pose { x, y, yaw: 0.0 }
}

fn create_path(poses: impl IntoIterator<Item = Pose>) -> Path {
    Path { frame: "map".into(), poses: poses.into_iter().collect() }
}

fn create_straight_path(x: f64, y: f64, segment_count: u32) -> Path {
    create_path(
        (0..=segment_count)
            .map(|n| f64::from(n) / f64::from(segment_count))
            .map(|fraction| create_pose(x * fraction, y * fraction)),
    )
}

fn follow_path_goal(path: Path) -> Goal {
    let [controller_id, goal_checker_id, progress_checker_id, path_handler_id] = Default::default();
    Goal::FollowPath { path, controller_id, goal_checker_id, progress_checker_id, path_handler_id }
}

fn navigate_goal_in_frame(frame: &str, pose: Pose) -> Goal {
    Goal::NavigateToPose { frame: frame.into(), pose, behavior_tree: "".into() }
}

fn navigate_goal(x: f64, y: f64) -> Goal {
    navigate_goal_in_frame("map", create_pose(x, y))
}

fn navigate_through_goal(poses: &[Pose]) -> Goal {
    Goal::NavigateThroughPoses {
        poses: create_path(poses.iter().copied()),
        behavior_tree: "".into(),
    }
}

#[test]
fn in_the_demo_the_line_is_free_but_slow_and_the_detour_arrives() {
    let mut harness = StackHarness::from_scenario(&Scenario::built_in());
    let direct = harness.send_goal(follow_path_goal(create_straight_path(3.0, 1.0, 64)));
    harness.advance_millis(10_000);
    assert!(harness.is_path_valid(create_straight_path(3.0, 1.0, 64)));
    assert!(harness.stack.twist().linear > 0.05);
    assert_eq!(harness.stack.cancel_goal(direct.0, direct.1), CancelReply::Accepted);
    assert_eq!(harness.wait_for_result(direct), (Canceled, 0));
    assert_eq!(harness.run_goal(navigate_goal(3.0, 1.0)), (Succeeded, 0));
    assert!(harness.stack.now() < Duration::from_secs(26), "{:?}", harness.stack.now());
    assert!(harness.stack.pose().distance(create_pose(3.0, 1.0)) < 0.15);
    harness.advance_millis(500);
    assert_eq!(harness.stack.twist(), Twist::default());
}

#[test]
fn the_robot_reaches_any_free_pose_without_a_collision() {
    let (mut harness, map) = (StackHarness::new("{}"), Scenario::built_in().map);
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let goal =
            Pose { x: rng.f64() * 11.0 - 3.5, y: rng.f64() * 8.0 - 3.5, yaw: rng.f64() * 6.0 };
        if map.clearance(goal).unwrap() > 0.25 {
            assert_eq!(
                harness.run_goal(navigate_goal_in_frame("map", goal)),
                (Succeeded, 0),
                "{goal}"
            );
            assert!(harness.stack.pose().distance(goal) < 0.2, "{goal}");
        }
    }
    assert_eq!(harness.count_collisions(), 0);
}

#[test]
fn goals_may_be_in_the_frame_of_the_odometry_or_of_the_base() {
    let mut harness = StackHarness::new("odom_origin: 1;0;90deg");
    assert_eq!(
        harness.run_goal(navigate_goal_in_frame("odom", create_pose(1.0, 0.0))),
        (Succeeded, 0)
    );
    assert!(harness.stack.pose().distance(create_pose(1.0, 1.0)) < 0.15);
    assert_eq!(
        harness.run_goal(navigate_goal_in_frame("base_link", create_pose(1.0, 0.0))),
        (Succeeded, 0)
    );
    assert!(harness.stack.pose().distance(create_pose(1.0, 2.0)) < 0.3);
    assert_eq!(
        harness.run_goal(navigate_goal_in_frame("moon", create_pose(1.0, 0.0))),
        (Aborted, 0)
    );
}

#[test]
fn a_round_trip_passes_its_poses() {
    let mut harness = StackHarness::new("{}");
    assert_eq!(
        harness.run_goal(navigate_through_goal(&[create_pose(2.0, 0.0), create_pose(0.0, 0.0)])),
        (Succeeded, 0)
    );
    let is_far = |output: &StackOutput| matches!(output, StackOutput::Odometry(odometry) if odometry.pose.unwrap().x > 1.5);
    assert!(harness.outputs.iter().any(is_far));
    assert!(harness.stack.pose().distance(create_pose(0.0, 0.0)) < 0.15);
}

#[test]
fn invalid_goals_abort_with_nav2_error_codes() {
    let blocked_scenario = "obstacles: [{at: 2;0, radius: 1}]";
    for (scenario, goal, code) in [
        ("{}", navigate_goal(50.0, 0.0), 204),
        ("{}", navigate_goal(f64::NAN, 0.0), 0),
        (blocked_scenario, navigate_goal(2.0, 0.0), 208),
        ("{}", navigate_through_goal(&[]), 309),
        ("{}", navigate_through_goal(&[create_pose(50.0, 0.0)]), 304),
        ("{}", follow_path_goal(create_path([])), 103),
        ("{}", follow_path_goal(create_path([create_pose(2.0, 0.0), create_pose(2.1, 0.0)])), 103),
        (
            "{}",
            follow_path_goal(Path { frame: "".into(), ..create_straight_path(1.0, 0.0, 20) }),
            102,
        ),
        ("{}", follow_path_goal(create_straight_path(4.0, 0.0, 2)), 105),
        (blocked_scenario, follow_path_goal(create_straight_path(4.0, 0.0, 80)), 104),
    ] {
        assert_eq!(StackHarness::new(scenario).run_goal(goal.clone()), (Aborted, code), "{goal:?}");
    }
}

#[test]
fn recoveries_are_visible_child_goals() {
    let mut harness = StackHarness::new("obstacles: [{at: 2;0, radius: 1}]");
    harness.run_goal(navigate_goal(2.0, 0.0));
    let counts = [Action::SPIN, Action::WAIT, Action::BACKUP]
        .map(|expected_action| harness.list_child_goals(expected_action).len());
    assert_eq!(counts, [2, 1, 1]);
}

#[test]
fn a_cancelled_child_goal_makes_the_navigator_report_success() {
    let mut harness = StackHarness::new("{}");
    let sent = harness.send_goal(navigate_goal(4.0, 0.0));
    harness.advance_millis(500);
    harness
        .stack
        .cancel_goal(Action::FOLLOW_PATH, harness.list_child_goals(Action::FOLLOW_PATH)[0]);
    assert_eq!(harness.wait_for_result(sent), (Succeeded, 0));
    assert!(harness.stack.pose().x < 1.0);
}

#[test]
fn a_goal_right_after_a_cancel_preempts_and_one_during_the_halt_aborts() {
    for (delay_millis, expected_first, expected_second) in
        [(0, Aborted, Succeeded), (15, Canceled, Aborted), (40, Canceled, Succeeded)]
    {
        let mut harness = StackHarness::new("{}");
        let first = harness.send_goal(navigate_goal(4.0, 0.0));
        harness.advance_millis(1510);
        harness.stack.cancel_goal(first.0, first.1);
        harness.advance_millis(delay_millis);
        let second = harness.send_goal(navigate_goal(2.0, 0.0));
        assert_eq!(
            (harness.wait_for_result(first).0, harness.wait_for_result(second).0),
            (expected_first, expected_second),
            "{delay_millis} ms"
        );
    }
}

#[test]
fn follow_path_and_a_navigation_abort_each_other() {
    let goals = [navigate_goal(4.0, 0.0), follow_path_goal(create_straight_path(4.0, 0.0, 80))];
    for (first, second) in [(0, 1), (1, 0)] {
        let mut harness = StackHarness::new("{}");
        let first = harness.send_goal(goals[first].clone());
        harness.advance_millis(500);
        let second = harness.send_goal(goals[second].clone());
        assert_eq!(
            (harness.wait_for_result(first), harness.wait_for_result(second)),
            ((Aborted, 0), (Succeeded, 0))
        );
    }
}

#[test]
fn a_result_expires_and_failed_cancels_report_their_reason() {
    let mut harness = StackHarness::new("{}");
    let (action, id) = harness.send_goal(Goal::Wait(Duration::from_secs(1)));
    assert_eq!(harness.stack.send_goal(id, Goal::Wait(Duration::ZERO)), None);
    assert_eq!(harness.wait_for_result((action, id)), (Succeeded, 0));
    assert_eq!(harness.stack.cancel_goal(action, id), CancelReply::NotCancelable);
    harness.advance_millis(10_000);
    assert_eq!(harness.wait_for_result((action, id)), (Unknown, 0));
    assert_eq!(harness.stack.cancel_goal(action, id), CancelReply::UnknownGoal);
}

#[test]
fn only_a_clear_removes_a_stale_obstacle() {
    let mut harness =
        StackHarness::new("obstacles: [{at: 1;0, radius: 0.2, for: 1s, sensing: stale}]");
    harness.stack.call_service(Request::ClearCostmap(Service::CLEAR_GLOBAL_COSTMAP));
    harness.advance_millis(2000);
    assert!(!harness.is_path_valid(create_straight_path(2.0, 0.0, 40)));
    assert!(
        harness.is_path_valid(create_straight_path(2.0, 0.0, 1)),
        "only the poses given are tested"
    );
    harness.stack.call_service(Request::ClearCostmap(Service::CLEAR_GLOBAL_COSTMAP));
    assert!(harness.is_path_valid(create_straight_path(2.0, 0.0, 40)));
    assert_eq!(
        harness.run_goal(follow_path_goal(create_straight_path(2.0, 0.0, 40))),
        (Aborted, 104)
    );
    harness.stack.call_service(Request::ClearCostmap(Service::CLEAR_LOCAL_COSTMAP));
    assert_eq!(
        harness.run_goal(follow_path_goal(create_straight_path(2.0, 0.0, 40))),
        (Succeeded, 0)
    );
}

#[test]
fn the_robot_collides_with_an_unseen_obstacle() {
    let mut harness = StackHarness::new("obstacles: [{at: 1;0, size: [0.1, 2], sensing: unseen}]");
    assert_eq!(
        harness.run_goal(follow_path_goal(create_straight_path(2.0, 0.0, 40))),
        (Aborted, 105)
    );
    assert_eq!(harness.count_collisions(), 1);
    assert!(harness.stack.pose().x < 0.75);
}

#[test]
fn the_robot_keeps_driving_when_the_navigator_exits() {
    let mut harness =
        StackHarness::new("faults: [{kind: down, server: navigator, from: 1s, for: 1s}]");
    let sent = harness.send_goal(navigate_goal(4.0, 0.0));
    harness.advance_millis(4000);
    assert_eq!(harness.wait_for_result(sent), (Unknown, 0));
    assert_eq!(harness.stack.twist().linear, 0.5);
}

#[test]
fn an_empty_battery_stops_the_robot() {
    let mut harness = StackHarness::new("battery: {charge: 2%, lasts: 100s}");
    assert_eq!(
        harness.run_goal(follow_path_goal(create_straight_path(4.0, 0.0, 80))),
        (Aborted, 105)
    );
    assert!(harness.stack.pose().x < 1.1);
    assert!(harness.outputs.contains(&StackOutput::Battery { charge: 0.01, is_charging: false }));
}
