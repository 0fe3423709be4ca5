"""The two patterns, and halts of every origin, checked against the servers' events."""

import signal
from itertools import pairwise

import pytest
from processes import ROOT
from ros_harness import DRIVE, UNTIL_CANCELLED, with_timeout

TARGET = {"target": "3.0;1.0;0.0"}
SHORT_FALLBACK = (ROOT / "trees/fallback.xml").read_text().replace("0000", "000")


def test_a_free_straight_line_is_driven_as_a_dense_path(harness):
    nav2 = harness.start_nav2(follow_path={}, navigate_to_pose={}, wait={})
    assert harness.start_navtree(ROOT / "trees/fallback.xml", inputs=TARGET).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [("follow_path", "succeeded")]
    goal = nav2.wait_for_event("goal")
    assert nav2.wait_for_event("check")["time"] < goal["time"]
    points = [pose["pose"]["position"] for pose in goal["goal"]["path"]["poses"]]
    assert (points[-1]["x"], points[-1]["y"]) == (3.0, 1.0)
    assert max(b["x"] - a["x"] for a, b in pairwise(points)) <= 0.05


def test_each_timeout_cancels_its_goal_before_the_next_alternative(harness):
    slow_to_stop = UNTIL_CANCELLED | {"cancel_duration": 0.3}
    nav2 = harness.start_nav2(
        follow_path=slow_to_stop, navigate_to_pose=[slow_to_stop, {}], wait={}
    )
    run = harness.start_navtree(SHORT_FALLBACK, inputs=TARGET)
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [
        ("follow_path", "canceled"),
        ("navigate_to_pose", "canceled"),
        ("wait", "succeeded"),
        ("navigate_to_pose", "succeeded"),
    ]
    assert nav2.count_max_concurrent_goals() == 1
    assert {clear["costmap"] for clear in nav2.read_events("clear")} == {"global", "local"}
    summary = run.log.partition("summary:")[2]
    assert all(leaf in summary for leaf in ("NavigateDirect", "NavigateDetour", "WaitAndRetry"))


def test_a_path_that_becomes_blocked_is_cancelled(harness):
    nav2 = harness.start_nav2(
        follow_path=UNTIL_CANCELLED, navigate_to_pose={}, wait={}, plan={"valid_path_count": 2}
    )
    run = harness.start_navtree(ROOT / "trees/fallback.xml", inputs=TARGET)
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [
        ("follow_path", "canceled"),
        ("navigate_to_pose", "succeeded"),
    ]
    assert "blocked" in run.log


def test_when_all_alternatives_fail_the_mission_reports_nav2s_error_code(harness):
    nav2 = harness.start_nav2(
        follow_path={}, navigate_to_pose={"abort": 208}, wait={}, plan={"valid_path_count": 0}
    )
    run = harness.start_navtree(ROOT / "trees/fallback.xml", inputs=TARGET)
    assert run.wait_for_exit() == 1
    assert [action for action, _ in nav2.list_goal_outcomes()] == [
        "navigate_to_pose",
        "wait",
        "navigate_to_pose",
    ]
    assert "208" in run.log.splitlines()[-1]


@pytest.mark.parametrize(
    ("script", "code", "outcome"), [({}, 0, "succeeded"), (UNTIL_CANCELLED, 1, "canceled")]
)
def test_an_action_beside_a_timer(harness, script, code, outcome):
    nav2 = harness.start_nav2(navigate_to_pose=script)
    tree = (ROOT / "trees/action_beside_timer.xml").read_text().replace("30000", "2000")
    assert (
        harness.start_navtree(tree, inputs={"target_waypoint": "1;2;90deg"}).wait_for_exit() == code
    )
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", outcome)]


def test_a_deadline_and_a_result_do_not_wait_for_a_tick(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}])
    # The second tick at this rate would come long after the test's timeout.
    run = harness.start_navtree(
        f"<Fallback>{with_timeout(DRIVE)}{DRIVE}</Fallback>", tick_rate=0.01
    )
    assert run.wait_for_exit() == 0
    assert [outcome for _, outcome in nav2.list_goal_outcomes()] == ["canceled", "succeeded"]


def test_a_reactive_node_changes_branch_by_cancel_end_and_new_goal(harness):
    nav2 = harness.start_nav2(
        navigate_to_pose=UNTIL_CANCELLED | {"cancel_duration": 0.3}, follow_path={}
    )
    tree = f"""
        <Parallel success_count="2">
          <Sequence><Script code="flip := false"/><Sleep msec="500"/><Script code="flip = true"/></Sequence>
          <ReactiveFallback>
            <Sequence><ScriptCondition code="flip"/><NavigateDirect goal="1;0"/></Sequence>
            {DRIVE}
          </ReactiveFallback>
        </Parallel>"""
    assert harness.start_navtree(tree).wait_for_exit() == 0
    kinds = [event["kind"] for event in nav2.read_events("goal", "cancel", "end")]
    assert kinds == ["goal", "cancel", "end", "goal", "end"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_the_goal_and_a_second_does_not_shorten_the_stop(harness, signal_number):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED | {"cancel_duration": 1})
    run = harness.start_navtree(DRIVE)
    goal = nav2.wait_for_event("goal")
    run.send_signal(signal_number)
    assert nav2.wait_for_event("cancel")["id"] == goal["id"]
    run.send_signal(signal.SIGINT)
    assert run.wait_for_exit() == 128 + signal_number
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert run.log.index("ended CANCELED") < run.log.index("stop confirmed")


def test_a_reported_arrival_that_tf_contradicts_is_a_failure(harness):
    harness.start_nav2(navigate_to_pose={"arrives": False})
    run = harness.start_navtree(DRIVE)
    assert run.wait_for_exit() == 1
    assert "not_arrived" in run.log


def test_a_goal_in_another_frame_is_transformed_to_the_global_frame(harness):
    nav2 = harness.start_nav2(follow_path={}, plan={"map_in_odom": [1, 2]})
    assert (
        harness.start_navtree('<NavigateDirect goal="0;odom;3;2;0;0;0;0;1"/>').wait_for_exit() == 0
    )
    path = nav2.wait_for_event("goal")["goal"]["path"]
    last_position = path["poses"][-1]["pose"]["position"]
    assert (path["header"]["frame_id"], last_position["x"], last_position["y"]) == ("map", 2.0, 0.0)


def test_a_detour_with_another_tree_runs_on_its_first_attempt(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED | {"cancel_duration": 0.2}, {}])
    detour = '<NavigateDetour goal="2;1" behavior_tree="/trees/other.xml"/>'
    assert (
        harness.start_navtree(f"<Fallback>{with_timeout(DRIVE)}{detour}</Fallback>").wait_for_exit()
        == 0
    )
    assert nav2.wait_for_event("goal", 2)["goal"]["behavior_tree"] == "/trees/other.xml"
    assert nav2.count_max_concurrent_goals() == 1


def test_a_detour_goes_through_its_via_points(harness):
    nav2 = harness.start_nav2(navigate_to_pose={}, navigate_through_poses={})
    assert (
        harness.start_navtree('<NavigateDetour goal="3;0" via="1;1 | 2;1"/>').wait_for_exit() == 0
    )
    poses = nav2.wait_for_event("goal", action="navigate_through_poses")["goal"]["poses"]
    assert [pose["pose"]["position"]["x"] for pose in poses] == [1, 2, 3]
