"""Missions on request, and the operator's services."""

import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateThroughPoses
from processes import ROOT, TIMEOUT, read_status_kib, wait_until
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_harness import (
    DRIVE,
    UNTIL_CANCELLED,
    create_goal,
    create_pose,
    wait_for_future,
    wait_for_goal_result,
    with_timeout,
)
from std_srvs.srv import Trigger

SUCCEEDED, CANCELED = (GoalStatus.STATUS_SUCCEEDED, 0), (GoalStatus.STATUS_CANCELED, 0)
ABORTED = GoalStatus.STATUS_ABORTED
MISSION_ACTION = "navtree/navigate_to_pose"
TO_GOAL = '<NavigateToWaypoint goal="{goal}"/>'
BT_NAVIGATOR_REMAPPINGS = [
    *("-r", "~/navigate_to_pose:=navigate_to_pose"),
    *("-r", "~/navigate_through_poses:=navigate_through_poses"),
]


def get_goal_x(event):
    return event["goal"]["pose"]["pose"]["position"]["x"]


def test_a_goal_reaches_the_tree_and_gets_feedback_and_nav2s_error_code(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[{"duration": 0.5}, {"abort": 208}])
    harness.start_navtree('<NavigateToWaypoint goal="{target}"/>', serve=True, goal_key="target")
    feedback = []
    assert (
        wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(3, 4), feedback.append))
        == SUCCEEDED
    )
    assert get_goal_x(nav2.wait_for_event("goal")) == 3
    assert feedback[0].feedback.distance_remaining == 5
    assert feedback[0].feedback.current_pose.header.stamp.sec > 0
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(9, 9))) == (
        ABORTED,
        208,
    )


def test_a_pose_from_rviz_starts_a_mission(harness):
    nav2 = harness.start_nav2(navigate_to_pose={})
    harness.start_navtree(TO_GOAL, serve=True)
    publisher = harness.node.create_publisher(PoseStamped, "navtree/goal_pose", 1)
    wait_until(
        lambda: publisher.publish(create_pose(2, 0)) or nav2.read_events("goal"),
        "a goal",
        poll_interval=1,
    )
    assert get_goal_x(nav2.wait_for_event("goal")) == 2


def test_a_cancelled_mission_ends_only_once_the_robot_is_stationary(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, plan={"coast_duration": 1})
    harness.start_navtree(TO_GOAL, serve=True)
    handle = harness.send_goal(MISSION_ACTION, create_goal(1, 1))
    nav2.wait_for_event("goal")
    for _ in range(3):
        assert wait_for_future(handle.cancel_goal_async()).goals_canceling
    assert wait_for_goal_result(handle) == CANCELED
    assert time.monotonic() - nav2.wait_for_event("end")["time"] > 1
    assert not wait_for_future(handle.cancel_goal_async()).goals_canceling


def test_a_new_goal_replaces_the_mission_from_a_clean_blackboard(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED | {"cancel_duration": 0.3}, {}])
    first_run_check = (
        '<Inverter><WasEntryUpdated entry="mark"/></Inverter><Script code="mark := 1"/>'
    )
    harness.start_navtree(f"<Sequence>{first_run_check}{TO_GOAL}</Sequence>", serve=True)
    first = harness.send_goal(MISSION_ACTION, create_goal(1, 0))
    nav2.wait_for_event("goal")
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(2, 0))) == SUCCEEDED
    assert wait_for_goal_result(first) == (ABORTED, 0)
    assert [outcome for _, outcome in nav2.list_goal_outcomes()] == ["canceled", "succeeded"]
    assert nav2.count_max_concurrent_goals() == 1


def test_as_bt_navigator_a_new_goal_causes_no_stop(harness):
    unused = [f"{name}:=unused/{name}" for name in ("navigate_to_pose", "navigate_through_poses")]
    robot = harness.start_sim_robot("-r", unused[0], "-r", unused[1], speed=3)
    tree = ROOT / "trees/navigator.xml"
    run = harness.start_navtree(tree, *BT_NAVIGATOR_REMAPPINGS, serve=True, use_sim_time=True)
    first = harness.send_goal("navigate_to_pose", create_goal(3, -1))
    robot.wait_for_log("follow_path accepts")
    assert (
        wait_for_goal_result(harness.send_goal("navigate_to_pose", create_goal(3, -2))) == SUCCEEDED
    )
    assert wait_for_goal_result(first) == (ABORTED, 0)
    assert "cancelling" not in run.log
    feedback = []
    through_poses_goal = NavigateThroughPoses.Goal(poses=[create_pose(1, -2), create_pose(0, 0)])
    handle = harness.send_goal(
        "navigate_through_poses",
        through_poses_goal,
        lambda message: feedback.append(message.feedback),
    )
    assert wait_for_goal_result(handle) == SUCCEEDED
    assert [entry.number_of_poses_remaining for entry in (feedback[0], feedback[-1])] == [2, 1]


def test_a_leaf_that_would_call_the_node_itself_is_rejected(harness):
    run = harness.start_navtree(TO_GOAL, *BT_NAVIGATOR_REMAPPINGS, serve=True)
    assert run.wait_for_exit() == 2
    assert "this node itself" in run.log


def test_an_invalid_goal_or_tree_is_rejected_and_the_mission_continues(harness):
    nav2 = harness.start_nav2(
        navigate_to_pose=UNTIL_CANCELLED, gripper={"result": {"stalled": True}}
    )
    (harness.directory / "trees").mkdir()
    outside = harness.directory / harness.write_file(
        "outside.xml", '<root><BehaviorTree ID="A"><AlwaysSuccess/></BehaviorTree></root>'
    )
    (harness.directory / "trees/link.xml").symlink_to(outside)
    harness.write_file("trees/broken.xml", "<Sequence>\n<Dance/></Sequence>")
    harness.write_file(
        "trees/includes.xml",
        '<root main_tree_to_execute="A"><include path="../outside.xml"/></root>',
    )
    harness.write_file("trees/grasp.xml", '<ExecuteGrasp server_name="gripper"/>')
    harness.start_navtree(TO_GOAL, serve=True, tree_folders="[trees]")
    harness.send_goal(MISSION_ACTION, create_goal(1, 1))
    nav2.wait_for_event("goal")
    unknown_frame_goal = create_goal(0, 0)
    unknown_frame_goal.pose.header.frame_id = "moon"
    invalid_goals = [(create_goal("nan", 0), 9000, "finite"), (unknown_frame_goal, 9002, "moon")]
    trees = {"broken": "broken.xml:2", "includes.xml": "outside `tree_folders`"}
    trees |= dict.fromkeys([str(outside), "../outside.xml", "link.xml", "absent"], "tree_folders")
    trees |= {"Grasp.xml": "did you mean `grasp`?"}
    invalid_goals += [
        (create_goal(0, 0, behavior_tree=name), 9001, cause) for name, cause in trees.items()
    ]
    for goal, code, cause in invalid_goals:
        response = wait_for_future(harness.send_goal(MISSION_ACTION, goal).get_result_async())
        assert (response.status, response.result.error_code) == (ABORTED, code)
        assert cause in response.result.error_msg
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    assert (
        wait_for_goal_result(
            harness.send_goal(MISSION_ACTION, create_goal(0, 0, behavior_tree="grasp.xml"))
        )
        == SUCCEEDED
    )


def test_the_guard_covers_an_action_that_a_later_tree_adds(harness):
    nav2 = harness.start_nav2(navigate_to_pose={}, gripper=UNTIL_CANCELLED)
    harness.write_file("grasp.xml", '<ExecuteGrasp server_name="gripper"/>')
    run = harness.start_navtree(TO_GOAL, serve=True, tree_folders=".")
    harness.send_goal(MISSION_ACTION, create_goal(0, 0, behavior_tree="grasp.xml"))
    nav2.wait_for_event("goal")
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


def test_a_serving_node_cancels_an_orphaned_goal_before_any_mission(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    first = harness.start_navtree(TO_GOAL, inputs={"goal": "1;1"})
    nav2.wait_for_event("goal")
    first.kill()
    harness.start_navtree(TO_GOAL, serve=True)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


def test_an_unconfirmed_stop_blocks_missions_until_the_robot_is_stationary(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}], plan={"coast_duration": 3})
    run = harness.start_navtree(with_timeout(TO_GOAL), serve=True, stop_timeout=0.5)
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(1, 1))) == (
        ABORTED,
        9000,
    )
    rejected = wait_for_future(
        harness.send_goal(MISSION_ACTION, create_goal(1, 1)).get_result_async()
    )
    assert "no new motion" in rejected.result.error_msg
    run.wait_for_log("missions may start again")
    harness.send_goal(MISSION_ACTION, create_goal(1, 1))
    assert nav2.wait_for_event("goal", 2)["time"] - nav2.wait_for_event("end")["time"] > 3


@pytest.mark.parametrize("serve", [False, True])
def test_a_pause_longer_than_the_timeout_stops_the_robot_and_keeps_the_tree_state(harness, serve):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}], plan={"coast_duration": 0.5})
    run = harness.start_navtree(with_timeout(TO_GOAL, 3000), serve=serve, inputs={"goal": "2;0"})
    if serve:
        assert harness.call_trigger("start").success
    assert not harness.call_trigger("resume").success
    nav2.wait_for_event("goal")
    assert not harness.call_trigger("start").success
    assert harness.call_trigger("pause").success
    assert time.monotonic() - nav2.wait_for_event("end")["time"] > 0.5
    time.sleep(3)
    assert len(nav2.read_events("goal")) == 1
    assert harness.call_trigger("resume").success
    run.wait_for_log("mission succeeded")
    assert [get_goal_x(goal) for goal in nav2.read_events("goal")] == [2, 2]


def test_a_pause_resume_controller_serves_its_two_services(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}])
    ports = 'pause_service_name="~/hold" resume_service_name="proceed"'
    tree = f"<PauseResumeController {ports}>{TO_GOAL}</PauseResumeController>"
    run = harness.start_navtree(tree, "-r", "proceed:=fleet/go", serve=True, inputs={"goal": "2;0"})
    assert "no PauseResumeController" in harness.call_trigger("hold").message
    assert harness.call_trigger("start").success
    nav2.wait_for_event("goal")
    assert not harness.call_trigger("go", node="fleet").success
    assert harness.call_trigger("hold").success
    run.wait_for_log("stop confirmed")
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert harness.call_trigger("go", node="fleet").success
    run.wait_for_log("mission succeeded")
    assert [get_goal_x(goal) for goal in nav2.read_events("goal")] == [2, 2]


def test_the_cancel_service_ends_a_single_run(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(TO_GOAL, inputs={"goal": "2;0"})
    nav2.wait_for_event("goal")
    assert harness.call_trigger("cancel").success
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert run.wait_for_exit() == 1


def test_a_reload_that_fails_keeps_the_old_tree(harness):
    tree = harness.directory / harness.write_file("mission.xml", "<AlwaysSuccess/>")
    harness.start_navtree(tree, serve=True)
    assert harness.call_trigger("cancel").success
    tree.write_text("<AlwaysFailur/>")
    response = harness.call_trigger("reload")
    assert not response.success
    assert "mission.xml:1" in response.message
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == SUCCEEDED
    tree.write_text("<AlwaysFailure/>")
    assert harness.call_trigger("reload").success
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0))) == (
        ABORTED,
        9000,
    )


def test_a_signal_aborts_the_mission_after_the_stop(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(TO_GOAL, serve=True)
    # After a first result, discovery cannot delay the next result request beyond the exit.
    assert (
        wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal("nan", 0)))[0] == ABORTED
    )
    result = harness.send_goal(MISSION_ACTION, create_goal(1, 1)).get_result_async()
    nav2.wait_for_event("goal")
    run.send_signal(signal.SIGTERM)
    assert wait_for_future(result).status == ABORTED
    assert run.wait_for_exit() == 143
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


def test_a_client_that_dds_discovers_late_still_gets_its_response(harness):
    run = harness.start_navtree("<AlwaysSuccess/>", serve=True)
    assert harness.call_trigger("cancel").success
    run.send_signal(signal.SIGSTOP)
    # Readers are announced in order, so the response reader is discovered long after the request.
    for index in range(1000):
        harness.node.create_subscription(PoseStamped, f"unused{index}", print, 1)
    client = harness.node.create_client(Trigger, "navtree/start")
    assert client.wait_for_service(TIMEOUT)
    future = client.call_async(Trigger.Request())
    run.send_signal(signal.SIGCONT)
    assert wait_for_future(future).message == "started"


def test_a_client_with_no_matched_reader_is_reported_and_timeouts_still_expire(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(with_timeout(DRIVE, "5s"), serve=True)
    # With this QoS the request is delivered, and the response reader never matches.
    incompatible_qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    client = harness.node.create_client(Trigger, "navtree/start", qos_profile=incompatible_qos)
    run.wait_for_log("waiting for missions")

    def is_request_received():
        client.call_async(Trigger.Request())
        time.sleep(1)
        return "a reply waits" in run.log

    wait_until(is_request_received, "the request")
    # The waits for these responses must not accumulate, or the guard would detect a stall.
    for _ in range(40):
        client.call_async(Trigger.Request())
        time.sleep(0.02)
    nav2.wait_for_event("cancel")
    run.wait_for_log("a reply is lost")
    assert not run.has_guard_intervened


def test_a_tree_with_the_other_planner_keeps_its_guard(harness):
    harness.start_sim_robot()
    planner = '<ComputePathThroughPoses goals="{goals}" path="{path}"/>'
    run = harness.start_navtree(
        '<ComputePathToPose goal="{goal}" path="{path}"/>',
        serve=True,
        through_poses_tree_file=harness.write_file("through_poses.xml", planner),
    )
    assert wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(2, -1))) == SUCCEEDED
    guard = run.wait_for_guard()
    goal = NavigateThroughPoses.Goal(poses=[create_pose(2, -1)])
    handle = harness.send_goal("navtree/navigate_through_poses", goal)
    assert wait_for_goal_result(handle) == SUCCEEDED
    assert run.wait_for_guard() == guard


def test_a_thousand_missions_in_a_row_need_no_more_memory(harness):
    nav2 = harness.start_nav2(wait={"duration": 0})
    run = harness.start_navtree('<Wait wait_duration="1ms"/>', serve=True)

    def measure_memory_after(mission_count):
        for _ in range(mission_count):
            assert (
                wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0)))
                == SUCCEEDED
            )
        return read_status_kib(run.pid, "RssAnon")

    early_kib, late_kib = measure_memory_after(300), measure_memory_after(700)
    print(f"{early_kib} KiB, then {late_kib} KiB")
    assert len(nav2.read_events("end")) == 1000
    assert late_kib - early_kib < 1024
