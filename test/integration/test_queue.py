"""Submitted missions: the topics, ExecuteTree, navtree_mission, inputs and restarts."""

import json
import signal

import pytest
from action_msgs.msg import GoalStatus
from processes import TIMEOUT, Process, wait_until
from queue_client import QueueClient
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from ros_harness import UNTIL_CANCELLED, create_goal, wait_for_future, wait_for_goal_result

TWO_DRIVES = """<Sequence>
  <NavigateToPose goal="1;0"/>
  <NavigateToPose goal="{target}"/>
  <Script code="answer := 42"/>
</Sequence>"""


def list_goal_xs(nav2):
    return [event["goal"]["pose"]["pose"]["position"]["x"] for event in nav2.read_events("goal")]


def start_second_drive(harness, **parameters):
    """Starts the mission `first`, and waits until its drive to x = 2 is under way and stored."""
    nav2 = harness.start_nav2(navigate_to_pose=[{}, UNTIL_CANCELLED, {}])
    node, client = harness.start_navtree(TWO_DRIVES, serve=True, **parameters), QueueClient(harness)
    assert client.submit("first", inputs={"target": [2, 0]})["state"] == "queued"
    nav2.wait_for_event("goal", 2)
    # An answer follows the commit of all earlier progress.
    client.submit("first")
    return nav2, node, client


def test_a_higher_priority_suspends_a_mission_and_a_bad_request_harms_none(harness):
    nav2, _, client = start_second_drive(harness)
    rejection = client.submit("typo", inputs={"target": "nowhere"})
    assert (rejection["state"], rejection["reason"]) == ("rejected", "bad_input")
    assert client.send_request("submit", "{", "")["reason"] == "bad_request"
    client.submit("urgent", priority=1, inputs={"target": {"x": 3, "y": 0}})
    status = client.wait_for_state("first", "succeeded")
    assert status["outputs"] == {"answer": 42}
    assert status["submitted_at"] <= status["started_at"] < status["ended_at"]
    assert client.wait_for_state("first", "suspended")
    assert list_goal_xs(nav2) == [1, 2, 1, 3, 2]
    assert nav2.count_max_concurrent_goals() == 1


def test_a_navigation_goal_outranks_a_submitted_mission(harness):
    nav2, _, client = start_second_drive(harness, goal_key="target")
    handle = harness.send_goal("navtree/navigate_to_pose", create_goal(5, 0))
    assert wait_for_goal_result(handle) == (GoalStatus.STATUS_SUCCEEDED, 0)
    client.wait_for_state("first", "succeeded")
    assert list_goal_xs(nav2) == [1, 2, 1, 5, 2]


def test_a_cancel_stops_its_mission(harness):
    nav2, _, client = start_second_drive(harness)
    client.send_request("cancel_mission", "first", "first")
    client.wait_for_state("first", "canceled")
    assert nav2.list_goal_outcomes()[1:] == [("navigate_to_pose", "canceled")]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_keeps_the_queue_and_waits_for_a_resume(harness, signal_number):
    nav2, node, client = start_second_drive(harness)
    client.submit("second", inputs={"target": [3, 0]})
    node.send_signal(signal_number)
    node.wait_for_exit()
    nav2.wait_for_event("end", outcome="canceled")
    # The stored text runs, whatever has become of the file.
    harness.start_navtree("<AlwaysFailure/>", serve=True).wait_for_log("nothing moves until")
    assert client.submit("first")["state"] == "suspended"
    assert list_goal_xs(nav2) == [1, 2]
    assert harness.call_trigger("resume").success
    client.wait_for_state("second", "succeeded")
    assert client.submit("first")["state"] == "succeeded"
    assert list_goal_xs(nav2) == [1, 2, 2, 1, 3]


def test_a_cut_database_is_reported_and_kept(harness):
    _, node, _ = start_second_drive(harness)
    node.send_signal(signal.SIGTERM)
    node.wait_for_exit()
    (path,) = harness.directory.glob("ros/navtree/missions/*/navtree.sqlite")
    path.write_bytes(content := path.read_bytes()[:5000])
    node = harness.start_navtree(TWO_DRIVES, serve=True)
    assert node.wait_for_exit() == 2
    assert f"cannot read the mission database {path}" in node.log
    assert path.read_bytes() == content


def test_an_input_parameter_is_checked_and_applies_to_later_missions(harness):
    nav2 = harness.start_nav2(navigate_to_pose={})
    harness.start_navtree(TWO_DRIVES, serve=True, inputs={"target": "2;0"})

    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        response = harness.call_service(
            SetParameters, "navtree/set_parameters", parameters=parameters
        )
        return response.results[0]

    assert set_parameter("inputs.target", [4.0, 0.0]).successful
    assert "`nowhere` is neither a pose" in set_parameter("inputs.target", "nowhere").reason
    assert "no tree uses" in set_parameter("inputs.targte", "1;0").reason
    response = harness.call_service(
        GetParameters, "navtree/get_parameters", names=["inputs.target"]
    )
    assert list(response.values[0].string_array_value) == ["4.0", "0.0"]
    client = QueueClient(harness)
    client.submit("first")
    client.wait_for_state("first", "succeeded")
    assert harness.call_trigger("start").success
    nav2.wait_for_event("goal", 4)
    assert list_goal_xs(nav2) == [1, 4, 1, 4]


def test_execute_tree_runs_rejects_and_cancels_missions(harness):
    action = pytest.importorskip("btcpp_ros2_interfaces.action").ExecuteTree
    nav2 = harness.start_nav2(navigate_to_pose=[{}, {}, UNTIL_CANCELLED])
    harness.write_file(
        "order.xml", f'<root><BehaviorTree ID="Order">{TWO_DRIVES}</BehaviorTree></root>'
    )
    harness.start_navtree("<AlwaysSuccess/>", serve=True, tree_folders="[.]")
    harness.clients["tree"] = ActionClient(harness.node, action, "navtree/execute_tree")
    assert harness.clients["tree"].wait_for_server(TIMEOUT)
    feedback = []

    def send_goal(payload):
        goal = action.Goal(target_tree="Order", payload=json.dumps(payload))
        return harness.send_goal("tree", goal, feedback.append)

    def wait_for_result(handle):
        response = wait_for_future(handle.get_result_async())
        status = json.loads(response.result.return_message)
        return response.status, response.result.node_status.status, status["state"]

    succeeded = (GoalStatus.STATUS_SUCCEEDED, 2, "succeeded")
    assert wait_for_result(send_goal({"id": "a", "inputs": {"target": [2, 0]}})) == succeeded
    assert wait_for_result(send_goal({"id": "a", "inputs": {"target": [2, 0]}})) == succeeded
    assert wait_for_result(send_goal({"target": "nowhere"})) == (
        GoalStatus.STATUS_ABORTED,
        3,
        "rejected",
    )
    handle = send_goal({"target": [3, 0]})
    nav2.wait_for_event("goal", 3)
    wait_for_future(handle.cancel_goal_async())
    assert wait_for_result(handle) == (GoalStatus.STATUS_CANCELED, 0, "canceled")
    assert list_goal_xs(nav2) == [1, 2, 1]
    wait_until(lambda: any("running" in item.feedback.message for item in feedback), "feedback")


def test_navtree_mission_exits_with_the_missions_code(harness):
    harness.start_nav2(navigate_to_pose=[{}, {}, {"abort": 208}, UNTIL_CANCELLED])
    harness.start_navtree(TWO_DRIVES, serve=True)

    def run_client(*arguments):
        process = Process(harness, ["navtree_mission", "--timeout", str(TIMEOUT), *arguments])
        return process.wait_for_exit(), process.log.splitlines()[-1]

    code, line = run_client("submit", "--id", "a", "-i", "target=[2, 0]", "--wait", "--json")
    assert (code, json.loads(line)["outputs"]) == (0, {"answer": 42})
    code, line = run_client("submit", "--id", "b", "-i", "target=nowhere", "--wait")
    assert code == 2 and "bad_input" in line
    code, line = run_client("submit", "--id", "b", "-i", "target=2;0", "--wait")
    assert code == 1 and "failed: aborted" in line
    assert run_client("submit", "--id", "c", "-i", "target=2;0")[0] == 0
    assert run_client("cancel", "c") == (0, 'mission "c": canceled')
    assert run_client("status", "a") == (0, 'mission "a": succeeded with {"answer":42}')
    assert run_client("status", "unknown")[0] == 2
    assert "had already ended" not in "".join(process.log for process in harness.processes)
    assert run_client("submit", "--id", "a", "-i", "target=3;0")[0] == 0
    assert 'the mission "a" had already ended' in harness.processes[-1].log
