"""navtree in place of bt_navigator, with Nav2's own trees and under its lifecycle manager."""

import math
import os
import re
import signal
import sys

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs import srv
from processes import ROOT, Process, wait_until
from ros_harness import create_goal, create_pose, wait_for_future, wait_for_goal_result
from stack import (
    NAV2_PACKAGES,
    TEST_DIRECTORY,
    Robot,
    get_position,
    is_moving,
    require_packages,
    start_launch,
)

pytestmark = require_packages(*NAV2_PACKAGES, "nav2_simple_commander")


@pytest.fixture(scope="module")
def shared_robot(shared_harness):
    robot = Robot(shared_harness, start_bt_navigator=False)
    nav2_params_file = ROOT / "config/small_nav2.yaml"
    robot.navigator = start_launch(
        shared_harness, "navtree.launch.py", as_bt_navigator=True, params_file=nav2_params_file
    )
    return robot.wait_for_nav2()


def send_manager_command(robot, command):
    service = "lifecycle_manager_navigation/manage_nodes"
    client = robot.harness.node.create_client(srv.ManageLifecycleNodes, service)
    request_type = srv.ManageLifecycleNodes.Request
    # The service has SystemDefaultsQoS, which is best effort on Fast DDS. It drops the requests of
    # a client that it has not discovered yet, so an unknown command probes it first.
    probes = []
    wait_until(
        lambda: (
            any(probe.done() for probe in probes)
            or probes.append(client.call_async(request_type(command=255)))
        ),
        "the manager's response",
        poll_interval=0.1,
    )
    request = request_type(command=getattr(request_type, command))
    assert wait_for_future(client.call_async(request)).success


def test_a_simple_commander_script_runs_unchanged(robot):
    script = Process(robot.harness, [sys.executable, TEST_DIRECTORY / "commander.py"])
    assert script.wait_for_exit(120) == 0
    assert re.findall(r"^([a-z ]+): ([A-Z]+)$", script.log, re.MULTILINE) == [
        ("off the map", "FAILED"),
        ("cancelled", "CANCELED"),
        ("replaced", "SUCCEEDED"),
        ("through poses", "SUCCEEDED"),
    ]
    assert robot.is_stationary_at(3.5, -1)
    assert min(math.dist(get_position(sample), (2.5, 1)) for sample in robot.samples) < 0.35


def test_a_new_goal_causes_no_stop(robot):
    first = robot.harness.send_goal("navigate_to_pose", create_goal(4, 0))
    robot.wait_until_driving()
    robot.samples.clear()
    assert (
        wait_for_goal_result(robot.harness.send_goal("navigate_to_pose", create_goal(2.5, 0.3)))[0]
        == GoalStatus.STATUS_SUCCEEDED
    )
    assert wait_for_goal_result(first) == (GoalStatus.STATUS_ABORTED, 0)
    assert all(is_moving(sample) for sample in robot.samples if get_position(sample)[0] < 2)
    assert robot.is_stationary_at(2.5, 0.3)


def test_a_pose_from_rviz_is_driven_to(robot):
    publisher = robot.harness.node.create_publisher(PoseStamped, "goal_pose", 1)
    wait_until(publisher.get_subscription_count, "a subscriber")
    wait_until(
        lambda: publisher.publish(create_pose(1.5, 0)) or not robot.is_stationary(),
        "the robot to drive",
    )
    wait_until(lambda: robot.is_stationary_at(1.5, 0), "the arrival")


def test_an_unreachable_goal_runs_the_recoveries_and_returns_nav2s_error_code(robot):
    feedback = []
    handle = robot.harness.send_goal("navigate_to_pose", create_goal(-3.99, -3.99), feedback.append)
    result = handle.get_result_async()
    wait_until(result.done, "the recoveries", 90)
    assert (result.result().status, result.result().result.error_code) == (
        GoalStatus.STATUS_ABORTED,
        208,
    )
    assert feedback[-1].feedback.number_of_recoveries > 3
    assert any(sample.twist.twist.angular.z > 0.3 for sample in robot.samples)
    assert any(sample.twist.twist.linear.x < 0 for sample in robot.samples)
    assert robot.is_stationary()


def test_the_manager_pauses_and_resumes_the_node_during_a_goal(robot):
    result = robot.harness.send_goal("navigate_to_pose", create_goal(4, 0)).get_result_async()
    robot.wait_until_driving()
    send_manager_command(robot, "PAUSE")
    assert wait_for_future(result).status == GoalStatus.STATUS_ABORTED
    assert robot.is_stationary()
    assert not robot.harness.send_goal("navigate_to_pose", create_goal(4, 0)).accepted
    send_manager_command(robot, "RESUME")
    assert (
        wait_for_goal_result(robot.harness.send_goal("navigate_to_pose", create_goal(2, 0)))[0]
        == GoalStatus.STATUS_SUCCEEDED
    )
    assert robot.is_stationary_at(2, 0)


def test_a_crash_stops_the_robot_and_the_manager_detects_it(robot):
    robot.harness.send_goal("navigate_to_pose", create_goal(4, 0))
    robot.wait_until_driving()
    assert "CRITICAL FAILURE" not in robot.nav2.log
    os.kill(robot.navigator.find_pid("navtree_node"), signal.SIGKILL)
    robot.wait_until_stopped()
    assert robot.is_stationary()
    assert robot.read_position()[0] < 3
    robot.nav2.wait_for_log("SERVER bt_navigator IS DOWN")
