"""Only one node serves under a name."""

import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from ros_harness import DRIVE, UNTIL_CANCELLED, create_goal, wait_for_goal_result

MISSION_ACTION = "navtree/navigate_to_pose"
SUCCEEDED = (GoalStatus.STATUS_SUCCEEDED, 0)
# Under another name the lock does not apply, so only DDS detects it, as across machines.
SAME_ACTION = ["-r", "__node:=other", "-r", f"~/navigate_to_pose:=/{MISSION_ACTION}"]


@pytest.mark.parametrize("ros_args", [[], SAME_ACTION], ids=["lock", "dds"])
def test_a_second_node_exits_and_the_first_continues(harness, ros_args):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}])
    harness.start_navtree(DRIVE, serve=True)
    harness.send_goal(MISSION_ACTION, create_goal(0, 0))
    nav2.wait_for_event("goal")
    second = harness.start_navtree(DRIVE, *ros_args, serve=True)
    assert second.wait_for_exit() == 2
    assert "already serves" in second.log
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED


def test_the_newer_node_exits_if_discovery_comes_after_both_have_started(harness):
    first = harness.start_navtree("<AlwaysSuccess/>", serve=True)
    first.wait_for_log("waiting for missions")
    time.sleep(1)
    first.send_signal(signal.SIGSTOP)
    second = harness.start_navtree("<AlwaysFailure/>", *SAME_ACTION, serve=True)
    second.wait_for_log("waiting for missions")
    first.send_signal(signal.SIGCONT)
    assert second.wait_for_exit() == 2
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED


def test_a_node_does_not_serve_beside_a_server_of_another_kind(harness):
    harness.start_nav2(navigate_to_pose={})
    run = harness.start_navtree(
        "<AlwaysSuccess/>", "-r", "~/navigate_to_pose:=navigate_to_pose", serve=True
    )
    assert run.wait_for_exit() == 2
    assert "already serves /navigate_to_pose" in run.log


def test_a_restart_right_after_a_kill_serves(harness):
    first = harness.start_navtree("<AlwaysFailure/>", serve=True)
    first.wait_for_log("waiting for missions")
    first.send_signal(signal.SIGKILL)
    harness.start_navtree("<AlwaysSuccess/>", serve=True).wait_for_log("waiting for missions")
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED
