"""Which navigator goals count as the child goals of a declared motion."""

import signal
import time

import pytest
import rclpy
from local_servers import LocalActionServer
from nav2_msgs.action import NavigateToPose, Spin
from processes import TIMEOUT, is_running, wait_until
from rclpy.action import ActionClient
from ros_harness import UNTIL_CANCELLED, create_goal

# The time for a status list to reach the node and its guard.
STATUS_DELAY = 1


def write_nodes(harness, entry):
    return harness.write_file("nodes.yaml", f"nodes:\n  Deliver: {{{entry}}}\n")


def stop_mission(harness, run, method):
    """Stops the mission by `method`, "cancel" or "kill", and waits for the stop to finish."""
    time.sleep(STATUS_DELAY)
    if method == "cancel":
        harness.call_trigger("cancel")
    else:
        guard = run.wait_for_guard()
        run.send_signal(signal.SIGKILL)
        wait_until(lambda: not is_running(guard), "the guard to exit")


@pytest.mark.parametrize("method", ["cancel", "kill"])
@pytest.mark.parametrize("is_client_late", [False, True], ids=["early", "late"])
def test_a_child_goal_is_cancelled_with_no_navigates_key(harness, is_client_late, method):
    def create_navigator_client():
        """Creates the client in a separate node, as with Nav2's BasicNavigator."""
        node = rclpy.create_node(
            "basic_navigator", context=harness.node.context, enable_rosout=False
        )
        client = ActionClient(node, NavigateToPose, "navigate_to_pose")
        assert client.wait_for_server(TIMEOUT)
        return client

    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    server = LocalActionServer(harness.node, Spin, "deliver", runs_until_cancel=True)
    client = None if is_client_late else create_navigator_client()
    nodes_file = write_nodes(harness, "action: nav2_msgs/Spin, name: deliver")
    run = harness.start_navtree("<Deliver/>", serve=True, nodes_file=nodes_file)
    assert harness.call_trigger("start").success
    wait_until(lambda: server.goal_handles, "the parent goal")
    client = client or create_navigator_client()
    client.send_goal_async(create_goal(1, 1))
    nav2.wait_for_event("goal")
    stop_mission(harness, run, method)
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


@pytest.mark.parametrize("method", ["cancel", "kill"])
@pytest.mark.parametrize("navigates", [True, False], ids=["added", "removed"])
def test_a_reload_applies_a_changed_navigates_key(harness, navigates, method):
    def declare_leaf(navigates):
        entry = "action: control_msgs/GripperCommand, name: gripper"
        return write_nodes(harness, f"{entry}, navigates: {str(navigates).lower()}")

    nav2 = harness.start_nav2(gripper=UNTIL_CANCELLED, navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree("<Deliver/>", serve=True, nodes_file=declare_leaf(not navigates))
    run.wait_for_log("waiting for missions")
    declare_leaf(navigates)
    assert harness.call_trigger("reload").success
    assert harness.call_trigger("start").success
    nav2.wait_for_event("goal")
    harness.send_goal("navigate_to_pose", create_goal(1, 1))
    stop_mission(harness, run, method)
    expected = "canceled" if navigates else "active"
    assert nav2.list_goal_outcomes() == [("gripper", "canceled"), ("navigate_to_pose", expected)]
