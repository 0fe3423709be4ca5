"""The stop promises when servers and other clients misbehave, with default settings."""

import signal
import time

import pytest
from action_msgs.srv import CancelGoal
from nav2_msgs.action import FollowPath, NavigateToPose, Spin
from ros_harness import DRIVE, UNTIL_CANCELLED, with_timeout

DIRECT = '<NavigateDirect goal="1;0"/>'
DRIVE_THEN_ANOTHER = f"<Fallback>{with_timeout(DRIVE)}{DIRECT}</Fallback>"


# The same server, for a leaf that is only declared.
DECLARED = """
nodes:
  NavigateToWaypoint:
    action: nav2_msgs/action/NavigateToPose
    name: /navigate_to_pose
    ports: {goal: pose}
"""


@pytest.fixture(params=["built_in", "declared"])
def harness(harness, request):
    """Runs each test with the built-in leaf, and with a declared leaf that shadows it."""
    if request.param == "declared":
        harness.parameters = {"nodes_file": harness.write_file("nodes.yaml", DECLARED)}
    return harness


def test_a_goal_accepted_long_after_its_halt_is_cancelled(harness):
    nav2 = harness.start_nav2(
        navigate_to_pose=UNTIL_CANCELLED | {"accept_delay": 3}, follow_path={}
    )
    assert harness.start_navtree(DRIVE_THEN_ANOTHER).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [
        ("navigate_to_pose", "canceled"),
        ("follow_path", "succeeded"),
    ]
    assert nav2.count_max_concurrent_goals() == 1


def test_a_response_half_a_second_late_is_no_fault_even_at_one_hertz(harness):
    harness.start_nav2(navigate_to_pose={"accept_delay": 0.5})
    assert harness.start_navtree(DRIVE, tick_rate=1).wait_for_exit() == 0


@pytest.mark.parametrize("response_kind", ["goal", "result"])
def test_a_lost_response_neither_fails_a_drive_nor_repeats_it(harness, response_kind):
    nav2 = harness.start_nav2(
        navigate_to_pose={"duration": 0.3, "dropped_responses": [response_kind]}
    )
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0
    assert len(nav2.read_events("request")) == 1


def test_with_every_first_response_lost_the_goal_is_still_cancelled_by_id(harness):
    lossy = UNTIL_CANCELLED | {"dropped_responses": ["goal", "cancel", "result"]}
    nav2 = harness.start_nav2(navigate_to_pose=lossy, follow_path={})
    assert harness.start_navtree(DRIVE_THEN_ANOTHER).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [
        ("navigate_to_pose", "canceled"),
        ("follow_path", "succeeded"),
    ]
    assert len(nav2.read_events("request")) == 2


def test_a_rejected_goal_fails_its_leaf(harness):
    nav2 = harness.start_nav2(navigate_to_pose={"reject": True})
    run = harness.start_navtree(DRIVE)
    assert run.wait_for_exit() == 1
    assert "rejected" in run.log.splitlines()[-1]
    assert len(nav2.read_events("request")) == 1


def test_the_next_motion_waits_for_a_slow_cancel_and_ticks_do_not(harness):
    nav2 = harness.start_nav2(
        navigate_to_pose=UNTIL_CANCELLED | {"cancel_duration": 3}, follow_path={}
    )
    # This timer expires during the cancel, which a blocked tick would not notice.
    timer = '<ForceSuccess><TimeoutTimer name="timer_in_cancel" msec="1500"/></ForceSuccess>'
    run = harness.start_navtree(
        f'<Parallel success_count="2">{DRIVE_THEN_ANOTHER}{timer}</Parallel>'
    )
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [
        ("navigate_to_pose", "canceled"),
        ("follow_path", "succeeded"),
    ]
    assert nav2.count_max_concurrent_goals() == 1
    assert run.log.index("timer_in_cancel") < run.log.index("ended CANCELED")


@pytest.mark.parametrize("stamped", [False, True])
def test_a_rejected_cancel_blocks_all_motion_and_sends_zero_velocity(harness, stamped):
    rejects_cancel = UNTIL_CANCELLED | {"reject_cancel": True}
    nav2 = harness.start_nav2(
        navigate_to_pose=rejects_cancel, follow_path={}, plan={"stamped_cmd_vel": stamped}
    )
    run = harness.start_navtree(DRIVE_THEN_ANOTHER)
    assert run.wait_for_exit() == 3
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    error_line = next(line for line in run.log.splitlines() if "STOP NOT CONFIRMED" in line)
    assert nav2.wait_for_event("goal")["id"] in error_line
    assert "may still be running" in error_line
    assert nav2.wait_for_event("velocity")["is_zero"]


@pytest.mark.parametrize(
    ("plan", "expected_code"),
    [({"coast_duration": 1}, 1), ({"coast_duration": 60}, 3)],
    ids=["briefly", "indefinitely"],
)
def test_the_exit_code_depends_on_how_long_the_robot_coasts(harness, plan, expected_code):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, plan=plan)
    assert harness.start_navtree(with_timeout(DRIVE)).wait_for_exit() == expected_code
    assert time.monotonic() - nav2.wait_for_event("end")["time"] > 1


def test_a_foreign_goal_is_not_cancelled_and_does_not_block_the_mission(harness):
    nav2 = harness.start_nav2(
        navigate_to_pose=[UNTIL_CANCELLED | {"accept_delay": 1.5}, {}], spin=UNTIL_CANCELLED
    )
    harness.send_goal("spin", Spin.Goal())
    run = harness.start_navtree(f"<Fallback>{with_timeout(DRIVE)}{DRIVE}</Fallback>")
    run.wait_for_exit()
    assert nav2.list_goal_outcomes() == [
        ("spin", "active"),
        ("navigate_to_pose", "canceled"),
        ("navigate_to_pose", "succeeded"),
    ]
    assert not nav2.read_events("cancel", action="spin")


@pytest.mark.parametrize("method", ["cancel", "goal"])
def test_an_operator_who_takes_over_ends_the_mission(harness, method):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, follow_path={})
    run = harness.start_navtree(f"<Fallback>{DRIVE}{DIRECT}</Fallback>")
    nav2.wait_for_event("goal")
    if method == "cancel":
        harness.call_service(CancelGoal, "navigate_to_pose/_action/cancel_goal")
    else:
        harness.send_goal("navigate_to_pose", NavigateToPose.Goal())
    assert run.wait_for_exit() == 1
    assert "cancelled_elsewhere" in run.log.splitlines()[-1]
    outcomes = {"cancel": ["canceled"], "goal": ["preempted", "active"]}[method]
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", outcome) for outcome in outcomes]


def test_a_child_goal_that_outlives_its_parent_is_cancelled_before_the_next_motion(harness):
    nav2 = harness.start_nav2(
        navigate_to_pose=UNTIL_CANCELLED | {"starts_child_goal": True},
        follow_path=[UNTIL_CANCELLED, {}],
    )
    assert harness.start_navtree(DRIVE_THEN_ANOTHER.replace("500", "2000")).wait_for_exit() == 0
    assert [outcome for _, outcome in nav2.list_goal_outcomes()] == [
        "canceled",
        "canceled",
        "succeeded",
    ]


def test_an_earlier_controller_goal_is_not_treated_as_a_child_goal(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED, follow_path=UNTIL_CANCELLED)
    harness.send_goal("follow_path", FollowPath.Goal())
    harness.start_navtree(with_timeout(DRIVE)).wait_for_exit()
    assert nav2.list_goal_outcomes() == [
        ("follow_path", "active"),
        ("navigate_to_pose", "canceled"),
    ]


def test_a_healthy_server_that_sends_no_feedback_is_alive(harness):
    harness.start_nav2(navigate_to_pose={"duration": 7})
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0


@pytest.mark.parametrize("signal_number", [signal.SIGSTOP, signal.SIGKILL], ids=["hung", "killed"])
def test_a_dead_server_fails_the_leaf(harness, signal_number):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(DRIVE)
    goal = nav2.wait_for_event("goal")
    nav2.send_signal(signal_number)
    assert run.wait_for_exit() == 3
    assert "server_lost" in run.log
    assert goal["id"] in run.log


def test_a_restarted_server_fails_the_leaf_and_the_tree_continues(harness):
    first = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(f"<Fallback>{DRIVE}{DRIVE}</Fallback>")
    first.wait_for_event("goal")
    first.kill()
    second = harness.start_nav2(navigate_to_pose={})
    assert run.wait_for_exit() == 0
    assert "server_lost" in run.log
    assert second.list_goal_outcomes() == [("navigate_to_pose", "succeeded")]


def test_sigint_with_a_dead_server_exits_and_logs_the_goal_id(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(DRIVE)
    goal = nav2.wait_for_event("goal")
    nav2.kill()
    run.send_signal(signal.SIGINT)
    assert run.wait_for_exit() == 3
    assert goal["id"] in run.log
