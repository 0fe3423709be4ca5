"""Faults on real Nav2."""

import os
import signal

import pytest
from action_msgs.srv import CancelGoal
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from processes import TIMEOUT, is_running, wait_until
from ros_harness import create_goal
from stack import BRINGUP_TIMEOUT, NAV2_PACKAGES, require_packages

pytestmark = require_packages(*NAV2_PACKAGES)
DIRECT, DETOUR = '<NavigateDirect goal="4;0;0"/>', '<NavigateDetour goal="4;0;0"/>'
either_leaf = pytest.mark.parametrize("leaf", [DIRECT, DETOUR], ids=["direct", "detour"])


def start_driving(robot, tree, **parameters):
    mission = robot.start_navtree(tree, **parameters)
    robot.wait_until_driving()
    return mission


def is_stationary_before_goal(robot):
    return robot.is_stationary() and robot.read_position()[0] < 3


def change_state(robot, server, label):
    transition = Transition(label=label)
    assert robot.harness.call_service(
        ChangeState, f"{server}/change_state", transition=transition
    ).success


@either_leaf
def test_the_robot_stops_when_the_executor_is_killed(robot, leaf):
    mission = start_driving(robot, leaf)
    guard = mission.wait_for_guard()
    mission.send_signal(signal.SIGKILL)
    print(f"stopped after {robot.wait_until_stopped():.2f} s")
    assert is_stationary_before_goal(robot)
    wait_until(lambda: not is_running(guard), "the guard to exit")


@either_leaf
def test_the_robot_stops_when_the_executor_stalls_and_stays_stopped_when_it_resumes(robot, leaf):
    mission = start_driving(robot, f"<Fallback>{leaf}{DETOUR}</Fallback>")
    mission.send_signal(signal.SIGSTOP)
    try:
        print(f"stopped after {robot.wait_until_stopped():.2f} s")
    finally:
        mission.send_signal(signal.SIGCONT)
    assert mission.wait_for_exit() == 1
    assert is_stationary_before_goal(robot)


def test_the_next_start_stops_a_robot_whose_executor_and_guard_both_died(robot):
    robot.set_pose(-3, 0)
    start_driving(robot, DETOUR).kill()
    assert not robot.is_stationary()
    assert robot.start_navtree("<AlwaysSuccess/>").wait_for_exit() == 0
    assert is_stationary_before_goal(robot)


@pytest.mark.parametrize(
    ("leaf", "action"),
    [(DIRECT, "follow_path"), (DETOUR, "follow_path"), (DETOUR, "navigate_to_pose")],
    ids=["direct", "child", "parent"],
)
def test_a_foreign_cancel_fails_the_mission(robot, leaf, action):
    mission = start_driving(robot, f"<Fallback>{leaf}{DETOUR}</Fallback>")
    assert robot.harness.call_service(CancelGoal, f"{action}/_action/cancel_goal").goals_canceling
    assert mission.wait_for_exit() == 1
    assert "cancelled_elsewhere" in mission.log
    assert is_stationary_before_goal(robot)


@either_leaf
def test_an_operators_goal_ends_the_mission_and_is_not_cancelled(robot, leaf):
    mission = start_driving(robot, f"<Fallback>{leaf}{DETOUR}</Fallback>")
    result = robot.harness.send_goal("navigate_to_pose", create_goal(1, -1.5)).get_result_async()
    assert mission.wait_for_exit() == 1
    assert "cancelled_elsewhere" in mission.log
    wait_until(result.done, "the operator's goal to end")
    assert robot.is_stationary_at(1, -1.5)


@pytest.mark.parametrize(
    ("leaf", "server"),
    [(DIRECT, "controller_server"), (DETOUR, "bt_navigator")],
    ids=["controller", "navigator"],
)
def test_a_server_that_is_deactivated_fails_the_leaf(robot, leaf, server):
    bringup_count = robot.nav2.log.count("Managed nodes are active")
    mission = start_driving(robot, leaf)
    change_state(robot, server, "deactivate")
    code = mission.wait_for_exit()
    is_stationary = is_stationary_before_goal(robot)
    # The manager loses the server's bond, and restarts every server.
    robot.wait_for_nav2(bringup_count + 1)
    assert (code, is_stationary) == (1, True)


def test_the_robot_stops_within_two_seconds_when_the_controller_is_killed(robot):
    robot.set_pose(-3, 0)
    bringup_count = robot.nav2.log.count("Managed nodes are active")
    mission = start_driving(robot, DIRECT)
    os.kill(robot.nav2.find_pid("controller_server"), signal.SIGKILL)
    stop_duration = robot.wait_until_stopped()
    code = mission.wait_for_exit()
    is_stationary = is_stationary_before_goal(robot)
    second_run = robot.start_navtree(DIRECT, startup_timeout=BRINGUP_TIMEOUT)
    robot.wait_for_nav2(bringup_count + 1)
    assert stop_duration < 2
    assert (code, is_stationary) == (3, True)
    assert "server_lost" in mission.log
    assert second_run.wait_for_exit(TIMEOUT) == 0
    assert robot.is_stationary_at(4, 0)
