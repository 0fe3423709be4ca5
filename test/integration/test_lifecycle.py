"""The lifecycle, the bond, and the log, diagnostics and markers that the node publishes."""

import time

from action_msgs.msg import GoalStatus
from bond.msg import Status as Heartbeat
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetAvailableTransitions, GetState
from nav2_msgs.msg import BehaviorTreeLog
from processes import wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED, create_goal, wait_for_goal_result, with_timeout
from visualization_msgs.msg import MarkerArray

MISSION_ACTION = "navtree/navigate_to_pose"


def change_state(harness, **transition):
    return harness.call_service(
        ChangeState, "navtree/change_state", transition=Transition(**transition)
    ).success


def get_state(harness):
    return harness.call_service(GetState, "navtree/get_state").current_state.label


def test_a_managed_node_accepts_goals_only_while_active_and_deactivating_is_a_stop(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, plan={"coast_duration": 0.5})
    heartbeats = harness.collect_messages(Heartbeat, "bond")
    harness.start_navtree('<NavigateToWaypoint goal="{goal}"/>', serve=True, autostart=False)
    assert get_state(harness) == "unconfigured"
    assert not change_state(harness, label="activate")
    assert change_state(harness, id=Transition.TRANSITION_CONFIGURE)
    response = harness.call_service(GetAvailableTransitions, "navtree/get_available_transitions")
    assert [description.transition.label for description in response.available_transitions] == [
        "cleanup",
        "activate",
        "shutdown",
    ]
    assert not harness.send_goal(MISSION_ACTION, create_goal(1, 1)).accepted
    assert change_state(harness, label="activate")
    handle = harness.send_goal(MISSION_ACTION, create_goal(1, 1))
    nav2.wait_for_event("goal")
    assert (wait_until(lambda: heartbeats, "a heartbeat")[0].id, heartbeats[0].active) == (
        "navtree",
        True,
    )

    assert change_state(harness, label="deactivate")
    assert time.monotonic() - nav2.wait_for_event("end")["time"] > 0.5
    assert (get_state(harness), wait_for_goal_result(handle)) == (
        "inactive",
        (GoalStatus.STATUS_ABORTED, 0),
    )
    wait_until(lambda: not heartbeats[-1].active, "the bond to break")


def test_a_single_run_waits_for_its_activation(harness):
    nav2 = harness.start_nav2(navigate_to_pose={})
    run = harness.start_navtree(DRIVE, autostart=False)
    assert change_state(harness, label="configure")
    assert not nav2.read_events("request")
    assert change_state(harness, label="activate")
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "succeeded")]


def test_the_tree_log_diagnostics_and_markers(harness):
    log = harness.collect_messages(BehaviorTreeLog, "behavior_tree_log")
    reports, markers = (
        harness.collect_messages(DiagnosticArray, "/diagnostics"),
        harness.collect_messages(MarkerArray, "navtree/markers"),
    )
    harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, plan={"coast_duration": 60})
    harness.start_navtree(with_timeout(DRIVE, 2500), serve=True, stop_timeout=0.5)
    wait_until(lambda: reports and markers, "the first reports")
    assert harness.call_trigger("start").success

    def list_diagnostic_values():
        return [{pair.key: pair.value for pair in report.status[0].values} for report in reports]

    wait_until(lambda: list_diagnostic_values()[-1]["state"] == "blocked", "the blocked state")
    assert (reports[-1].status[0].level, list_diagnostic_values()[-1]["unconfirmed stops"]) == (
        b"\x02",
        "1",
    )
    assert {"idle", "running", "stopping"} <= {
        entries["state"] for entries in list_diagnostic_values()
    }
    changes = [
        (event.node_name, event.current_status) for batch in log for event in batch.event_log
    ]
    assert changes[:2] == [("Timeout", "RUNNING"), ("NavigateToWaypoint", "RUNNING")]
    assert ("Timeout", "FAILURE") in changes
    markers_by_namespace = {marker.ns: marker for batch in markers for marker in batch.markers}
    assert (
        markers_by_namespace["goal"].pose.position.x,
        markers_by_namespace["goal"].header.frame_id,
    ) == (2, "map")
