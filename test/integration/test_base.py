"""The stop promises, checked against the commands received by a base that holds its last one."""

import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from processes import is_running, wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED, create_goal, wait_for_goal_result, with_timeout

DIRECT = '<NavigateDirect goal="9;0"/>'
NAV2_RELAYS = [
    ["velocity_smoother", "cmd_vel_nav", "cmd_vel_smoothed"],
    ["collision_monitor", "cmd_vel_smoothed", "cmd_vel"],
]
# The plan of the base's process, and that of the controller's.
LAYOUTS = {
    "direct": ({}, {}),
    "stamped": ({"is_stamped": True}, {"stamped_cmd_vel": True}),
    "remapped": ({"topic": "wheels"}, {"command_topic": "wheels"}),
    "composed_relays": ({}, {"command_topic": "cmd_vel_nav", "relays": NAV2_RELAYS}),
    "multiplexer": (
        {"relays": [["mux", "cmd_vel_nav", "cmd_vel"]]},
        {"command_topic": "cmd_vel_nav"},
    ),
}


def start_controller(harness, script=UNTIL_CANCELLED, action="follow_path", **plan):
    return harness.start_nav2(plan={"command_topic": "cmd_vel", **plan}, **{action: script})


def start_timed_drive(harness, base, publisher_count=1):
    """First waits for the base to discover its publishers, which can outlast the drive."""
    base.wait_for_event("publishers", total=publisher_count)
    return harness.start_navtree(with_timeout(DIRECT, 1500))


def wait_until_driving(base):
    """Returns after a second of commands."""
    base.wait_for_event("velocity", 20, is_zero=False)


def wait_until_stopped(base):
    wait_until(lambda: base.read_events("velocity")[-1]["is_zero"], "a zero velocity")


class Joystick:
    """A publisher on `cmd_vel` that is idle until `is_turning` is set."""

    def __init__(self, harness):
        self.is_turning = False
        self.publisher = harness.node.create_publisher(Twist, "cmd_vel", 10)
        harness.node.create_timer(0.05, self.publish_command)

    def publish_command(self):
        if self.is_turning:
            self.publisher.publish(Twist(angular=Vector3(z=0.5)))


def list_commands_since_first_turn(base):
    commands = base.read_events("velocity")
    return commands[commands.index(base.wait_for_event("velocity", is_turn=True)) :]


@pytest.mark.parametrize(("sends_final_zero", "expected_code"), [(True, 1), (False, 3)])
def test_odometry_without_a_twist_confirms_only_a_real_stop(
    harness, sends_final_zero, expected_code
):
    base = harness.start_base(reports_twist=False)
    start_controller(harness, sends_final_zero=sends_final_zero)
    run = start_timed_drive(harness, base)
    assert run.wait_for_exit() == expected_code
    assert ("stop confirmed" in run.log) == sends_final_zero
    wait_until_stopped(base)


def test_a_base_without_odometry_at_rest_starts_and_stops(harness):
    base = harness.start_base(reports_at_rest=False)
    nav2 = start_controller(harness)
    run = start_timed_drive(harness, base)
    assert run.wait_for_exit() == 1
    assert nav2.list_goal_outcomes() == [("follow_path", "canceled")]
    assert "stop confirmed" in run.log
    wait_until_stopped(base)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_base_stops_when_its_controller_dies(harness, layout):
    base_plan, controller_plan = LAYOUTS[layout]
    base, nav2 = harness.start_base(**base_plan), start_controller(harness, **controller_plan)
    run = harness.start_navtree(DIRECT, server_timeout=600)
    wait_until_driving(base)
    assert not base.read_events("velocity", is_zero=True)
    nav2.kill()
    wait_until_stopped(base)
    assert "server_lost" not in run.log


def test_zero_velocity_goes_through_relays_that_are_alive(harness):
    base = harness.start_base(relays=NAV2_RELAYS)
    nav2 = start_controller(harness, command_topic="cmd_vel_nav")
    run = harness.start_navtree(DIRECT)
    wait_until_driving(base)
    nav2.kill()
    wait_until_stopped(base)
    assert run.wait_for_exit() == 3
    assert not base.read_events("velocity", is_relayed=False)


def test_a_velocity_topic_that_appears_after_the_start_is_found(harness):
    run = harness.start_navtree("<Spin spin_dist='3'/>")
    run.wait_for_log("waiting for")
    base = harness.start_base(topic="wheels")
    nav2 = start_controller(harness, action="spin", command_topic="wheels")
    wait_until_driving(base)
    nav2.kill()
    wait_until_stopped(base)


def test_an_empty_stop_topic_sends_no_zero_velocity(harness):
    base, nav2 = harness.start_base(), start_controller(harness)
    run = harness.start_navtree(DIRECT, stop_topic="''", server_timeout=2, cancel_timeout=1)
    wait_until_driving(base)
    guard = run.wait_for_guard()
    nav2.kill()
    assert run.wait_for_exit() == 3
    wait_until(lambda: not is_running(guard), "the guard to exit")
    assert not base.read_events("velocity", is_zero=True)


@pytest.mark.parametrize("has_twist_subscriber", [False, True])
def test_zero_velocity_has_the_type_of_each_subscriber(harness, has_twist_subscriber):
    harness.node.create_publisher(Twist, "cmd_vel", 10)
    twists = harness.collect_messages(Twist, "cmd_vel") if has_twist_subscriber else None
    script = UNTIL_CANCELLED | {"reject_cancel": True}
    nav2 = harness.start_nav2(navigate_to_pose=script, plan={"stamped_cmd_vel": True})
    run = harness.start_navtree(with_timeout(DRIVE), stop_topic="cmd_vel")
    assert run.wait_for_exit() == 3
    assert nav2.wait_for_event("velocity", 10)["is_zero"]
    assert twists is None or wait_until(lambda: twists, "a Twist")[0] == Twist()


def test_zero_velocity_follows_a_subscriber_that_changes_its_type(harness):
    first = harness.node.create_subscription(TwistStamped, "stop", lambda _: None, 10)
    run = harness.start_navtree(DIRECT, stop_topic="stop")
    wait_until(
        lambda: harness.node.count_publishers("stop") == 2,
        "the executor's and the guard's publishers",
    )
    harness.node.destroy_subscription(first)
    base, nav2 = harness.start_base(topic="stop"), start_controller(harness, command_topic="stop")
    wait_until_driving(base)
    nav2.kill()
    wait_until_stopped(base)
    assert "cannot publish on" not in run.log
    assert "cannot send zero velocity" not in run.log


def test_the_guard_stops_the_base_if_the_controller_dies_with_the_executor(harness):
    base, nav2 = harness.start_base(), start_controller(harness)
    run = harness.start_navtree(DIRECT)
    wait_until_driving(base)
    nav2.kill()
    run.send_signal(signal.SIGKILL)
    wait_until_stopped(base)


def test_the_guard_stops_a_base_that_keeps_moving_after_the_cancel(harness):
    base, nav2 = (
        harness.start_base(reports_twist=False),
        start_controller(harness, sends_final_zero=False),
    )
    run = harness.start_navtree(DIRECT)
    wait_until_driving(base)
    run.send_signal(signal.SIGKILL)
    wait_until_stopped(base)
    assert nav2.list_goal_outcomes() == [("follow_path", "canceled")]


def test_the_guard_confirms_a_stop_and_adds_no_zero_velocity(harness):
    base, _ = harness.start_base(), start_controller(harness)
    run = harness.start_navtree(DIRECT)
    wait_until_driving(base)
    guard = run.wait_for_guard()
    run.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(guard), "the guard to exit")
    assert "stop confirmed" in run.log
    assert len(base.read_events("velocity", is_zero=True)) == 1


def test_an_operator_who_drives_after_a_cancel_is_no_failure(harness):
    base, joystick = harness.start_base(), Joystick(harness)
    nav2 = start_controller(harness, action="navigate_to_pose", sends_final_zero=False)
    harness.start_navtree('<NavigateToWaypoint goal="{goal}"/>', serve=True)
    handle = harness.send_goal("navtree/navigate_to_pose", create_goal(9, 0))
    wait_until_driving(base)
    handle.cancel_goal_async()
    nav2.wait_for_event("end")
    joystick.is_turning = True
    assert wait_for_goal_result(handle)[0] == GoalStatus.STATUS_CANCELED
    time.sleep(1)
    assert not any(command["is_zero"] for command in list_commands_since_first_turn(base))
    joystick.is_turning = False
    harness.send_goal("navtree/navigate_to_pose", create_goal(9, 0))
    nav2.wait_for_event("goal", 2)


def test_the_guard_does_not_override_an_operator(harness):
    base, joystick = harness.start_base(), Joystick(harness)
    nav2 = start_controller(harness, sends_final_zero=False)
    run = harness.start_navtree(DIRECT)
    wait_until_driving(base)
    guard = run.wait_for_guard()
    # Discovery can take longer than `stop_timeout`.
    wait_until(lambda: "navtree_guard" in harness.node.get_node_names(), "the guard's node")
    run.send_signal(signal.SIGKILL)
    nav2.wait_for_event("end")
    joystick.is_turning = True
    wait_until(lambda: not is_running(guard), "the guard to exit")
    assert "operator" in run.log
    assert not any(command["is_zero"] for command in list_commands_since_first_turn(base))


def test_a_controller_that_keeps_commanding_beside_an_idle_joystick_is_no_operator(harness):
    base, _ = harness.start_base(), Joystick(harness)
    start_controller(harness, coast_duration=60)
    run = start_timed_drive(harness, base, publisher_count=2)
    assert run.wait_for_exit() == 3
    assert "operator" not in run.log
    base.wait_for_event("velocity", is_zero=True)
