"""A served mission waits for servers that were ready earlier, and no longer are."""

import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from local_servers import LocalActionServer, LocalLifecycle
from nav2_msgs.action import Wait
from processes import wait_until
from ros_harness import DRIVE, create_goal, wait_for_future, wait_for_goal_result

MISSION_ACTION = "navtree/navigate_to_pose"
SUCCEEDED = (GoalStatus.STATUS_SUCCEEDED, 0)
# The line may list stale sensors before the action.
WAITING = "(absent or not active)"


def send_goal_that_waits(harness, run):
    message_count = run.log.count(WAITING)
    handle = harness.send_goal(MISSION_ACTION, create_goal(0, 0))
    run.wait_for_log(WAITING, message_count + 1)
    return handle


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["killed", "exited"])
def test_a_mission_waits_until_a_dead_server_has_an_active_replacement(harness, signal_number):
    first = harness.start_nav2(navigate_to_pose={}, plan={"activation_delay": 0})
    run = harness.start_navtree(DRIVE, serve=True)
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED
    first.send_signal(signal_number)
    first.wait_for_exit()
    handle = send_goal_that_waits(harness, run)
    second = harness.start_nav2(navigate_to_pose={}, plan={"activation_delay": 4})
    assert wait_for_goal_result(handle) == SUCCEEDED
    assert len(second.read_events("request")) == 1


def test_a_server_that_stays_dead_does_not_block_the_node(harness):
    server = harness.start_nav2(wait={})
    run = harness.start_navtree('<Wait wait_duration="1ms"/>', serve=True, startup_timeout=8)
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED
    server.kill()
    result = wait_for_future(
        harness.send_goal(MISSION_ACTION, create_goal(0, 0)).get_result_async()
    ).result
    assert "still waiting for the action /wait" in result.error_msg
    assert harness.call_trigger("cancel").message == "no mission is running"
    run.send_signal(signal.SIGTERM)
    assert run.wait_for_exit() == 143


@pytest.mark.parametrize("publishes_events", [True, False], ids=["events", "get_state"])
def test_a_mission_waits_while_a_server_is_deactivated(harness, publishes_events):
    lifecycle = LocalLifecycle(harness.node, publishes_events)
    server = LocalActionServer(harness.node, Wait, "wait")
    run = harness.start_navtree('<Wait wait_duration="1ms"/>', serve=True)
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED
    if publishes_events:
        wait_until(lifecycle.publisher.get_subscription_count, "a subscriber to the transitions")
    request_count = lifecycle.request_count
    lifecycle.set_active(False)
    time.sleep(0.2)
    handle = send_goal_that_waits(harness, run)
    assert len(server.goal_handles) == 1
    lifecycle.set_active(True)
    assert wait_for_goal_result(handle) == SUCCEEDED
    assert (lifecycle.request_count == request_count) == publishes_events
