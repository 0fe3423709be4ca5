"""The built-in robot, tested with an rclpy client and with navtree."""

import math
import re
import signal

import pytest
from action_msgs.msg import GoalStatus
from nav2_msgs import action
from nav_msgs.msg import Odometry
from processes import ROOT, TIMEOUT, Process, is_running, list_children, wait_until
from ros_harness import create_goal, wait_for_future, wait_for_goal_result


def test_the_fallback_mission_arrives_by_the_detour_on_a_fast_clock(harness):
    odometry = harness.collect_messages(Odometry, "odom", 1)
    robot = harness.start_sim_robot(speed=5)
    run = harness.start_navtree(
        ROOT / "trees/fallback.xml", inputs={"target": "3;1;0"}, use_sim_time=True
    )
    assert run.wait_for_exit() == 0
    assert run.log.index("timed_out") < run.log.index("sent to /navigate_to_pose")
    assert "ran into" not in robot.log
    count = len(odometry)
    wait_until(lambda: len(odometry) > count + 1, "fresh odometry")
    arrival = re.search(r"navigate_to_pose succeeds at \((.+?), (.+?),", robot.log)
    assert math.dist(map(float, arrival.groups()), (3, 1)) < 0.3
    assert odometry[-1].twist.twist.linear.x == 0


def test_goals_end_as_they_do_on_nav2(harness):
    harness.start_sim_robot()
    assert wait_for_goal_result(harness.send_goal("navigate_to_pose", create_goal(500, 0))) == (
        GoalStatus.STATUS_ABORTED,
        204,
    )
    first = harness.send_goal("navigate_to_pose", create_goal(3.0, 1.0))
    second = harness.send_goal("navigate_to_pose", create_goal(3.0, -1.0))
    assert wait_for_goal_result(first) == (GoalStatus.STATUS_ABORTED, 0)
    assert wait_for_future(second.cancel_goal_async()).goals_canceling
    assert wait_for_goal_result(second) == (GoalStatus.STATUS_CANCELED, 0)


@pytest.mark.parametrize(
    "name", ["staged", "with_monitor", "computed_limit", "chained", "navigator"]
)
def test_a_shipped_tree_runs_on_the_built_in_robot(harness, name):
    robot = harness.start_sim_robot(speed=5)
    inputs = dict.fromkeys(["target", "goal_position", "goals"], "2;-1.5;0")
    places = ROOT / "config/places.yaml"
    run = harness.start_navtree(
        ROOT / f"trees/{name}.xml", inputs=inputs, places_file=places, use_sim_time=True
    )
    assert run.wait_for_exit() == 0
    assert "succeeds at" in robot.log
    assert "ran into" not in robot.log


def test_nav2s_behaviours_and_docking_run_on_the_built_in_robot(harness):
    harness.start_sim_robot(speed=5)
    tree = """<Sequence>
        <DriveOnHeading dist_to_travel="1" speed="0.4"/><Spin spin_dist="-1.57"/>
        <BackUp backup_dist="0.5" backup_speed="0.3"/><GoalReached goal="1;0.5"/>
        <DockRobot dock_id="home"/><GoalReached goal="0;0"/>
        <Sleep msec="2s"/><IsBatteryCharging/><UndockRobot/>
    </Sequence>"""
    assert harness.start_navtree(tree, use_sim_time=True).wait_for_exit() == 0


def test_its_servers_steer_a_body_in_another_simulator(harness):
    odometry = harness.collect_messages(Odometry, "body/odom", 1)
    scenario_file = harness.write_file("origin.yaml", "start: 0;0;0")
    run = harness.start_navtree('<NavigateDirect goal="2;0"/>', use_sim_time=True)
    harness.start_sim_robot(scenario_file=scenario_file, external_body=True)
    run.wait_for_log("waiting for TF")
    harness.start_sim_robot(
        "-r", "__ns:=/body", scenario_file=scenario_file, publish_clock=False, speed=2
    )
    assert run.wait_for_exit() == 0
    assert odometry[-1].pose.pose.position.x == pytest.approx(2, abs=0.3)


def test_a_journal_from_before_its_restart_names_none_of_its_new_goals(harness):
    robot = harness.start_sim_robot()
    first = harness.start_navtree('<NavigateToWaypoint goal="6.5;-2.5"/>')
    wait_until(
        lambda: any("/follow_path" in journal.read_text() for journal in harness.list_journals()),
        "a child goal",
    )
    first.kill()
    robot.kill()
    harness.start_sim_robot()
    second = harness.start_navtree('<NavigateToWaypoint goal="1.5;-1"/>')
    assert second.wait_for_exit() == 0
    assert "on /follow_path, which the executor orphaned" in second.log


@pytest.mark.parametrize("ros_args", [(), ("-r", "__node:=renamed")], ids=["default", "renamed"])
def test_the_joystick_fault_is_recognised_as_an_operator(harness, ros_args):
    odometry = harness.collect_messages(Odometry, "odom", 1)
    scenario_file = harness.write_file("joystick.yaml", "start: 0;0;0\nfaults: [{kind: joystick}]")
    harness.start_sim_robot(*ros_args, scenario_file=scenario_file)
    run = harness.start_navtree('<NavigateToWaypoint goal="6.5;-2.5"/>')
    run.wait_for_log("sent to")
    # The controller's commands take precedence over the joystick's while its goal is active.
    wait_until(lambda: odometry and odometry[-1].twist.twist.linear.x > 0.2, "the robot to drive")
    run.send_signal(signal.SIGTERM)
    assert run.wait_for_exit() == 128 + signal.SIGTERM
    assert "operator" in run.log


def test_an_invalid_scenario_is_reported(harness):
    robot = harness.start_sim_robot(
        scenario_file=harness.write_file("world.yaml", "\nobstacels: []\n")
    )
    assert robot.wait_for_exit() == 2
    assert "world.yaml" in robot.log
    assert "obstacels" in robot.log


def test_the_demo_shows_a_timeout_a_stop_and_an_arrival_and_leaves_no_process(harness):
    demo = Process(harness, [ROOT / "demo/built_in.sh"])
    demo.wait_for_log("ready")
    child_pids = list_children(demo.pid)
    assert demo.wait_for_exit(2 * TIMEOUT) == 0
    expected_lines = [
        "timed_out",
        "cancelling goal",
        "ended CANCELED",
        "sent to /demo/navigate_to_pose",
    ]
    indices = [demo.log.index(line) for line in [*expected_lines, "mission succeeded"]]
    assert indices == sorted(indices)
    assert not any(map(is_running, child_pids))


needs_route_server = pytest.mark.skipif(
    not hasattr(action, "ComputeRoute"), reason="the installed nav2_msgs has no route server"
)
ROUTE_GRAPH = """
start: 0;0;0
route_graph: {nodes: {1: 0;0, 2: 1;0, 3: 2;-1}, edges: [[1, 2], [2, 3]]}
"""


@needs_route_server
def test_a_computed_route_is_smoothed_validated_and_followed(harness):
    scenario_file = harness.write_file("graph.yaml", ROUTE_GRAPH)
    robot = harness.start_sim_robot(scenario_file=scenario_file, speed=2)
    tree = """<Sequence>
        <ClearCostmapAroundPose pose="1;0"
            service_name="global_costmap/clear_around_pose_global_costmap"/>
        <ComputeRoute start_id="1" goal_id="3" path="{route_path}" route="{route}"/>
        <ExtractRouteNodesAsGoals route="{route}" goals="{nodes}"/>
        <ComputePathThroughPoses goals="{nodes}"/>
        <SmoothPath unsmoothed_path="{route_path}" smoothed_path="{path}"/>
        <ValidatePath path="{path}"/><FollowPath path="{path}"/>
    </Sequence>"""
    assert harness.start_navtree(tree, use_sim_time=True).wait_for_exit() == 0
    arrival = re.search(r"follow_path succeeds at \((.+?), (.+?),", robot.log)
    assert math.dist(map(float, arrival.groups()), (2, -1)) < 0.3


@needs_route_server
def test_a_tracked_route_gives_its_path_as_feedback(harness):
    scenario_file = harness.write_file("graph.yaml", ROUTE_GRAPH)
    robot = harness.start_sim_robot(scenario_file=scenario_file, speed=2)
    tree = """<Parallel>
        <ComputeAndTrackRoute start_id="1" goal_id="3" path="{path}" next_node_id="{next}"/>
        <Precondition if="next != 0" else="RUNNING"><FollowPath path="{path}"/></Precondition>
    </Parallel>"""
    assert harness.start_navtree(tree, use_sim_time=True).wait_for_exit() == 0
    arrival = re.search(r"compute_and_track_route succeeds at \((.+?), (.+?),", robot.log)
    assert math.dist(map(float, arrival.groups()), (2, -1)) < 0.35


def test_a_timeout_cancels_an_assisted_teleop(harness):
    scenario_file = harness.write_file("teleop.yaml", "servers: {assisted_teleop: {takes: 1h}}")
    robot = harness.start_sim_robot(scenario_file=scenario_file)
    tree = '<Timeout msec="2s"><AssistedTeleop time_allowance="0"/></Timeout>'
    run = harness.start_navtree(tree, use_sim_time=True)
    assert run.wait_for_exit() == 1
    assert "stop confirmed" in run.log
    assert "assisted_teleop is cancelled" in robot.log


def test_the_frames_are_configurable(harness):
    frames = {"global_frame": "robot/map", "robot_base_frame": "robot/base"}
    robot = harness.start_sim_robot(**frames)
    run = harness.start_navtree('<NavigateDirect goal="1;0"/>', **frames)
    assert run.wait_for_exit() == 0
    assert "follow_path succeeds" in robot.log
