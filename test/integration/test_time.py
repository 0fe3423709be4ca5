"""Timeouts on /clock, and start-up waits, which do not count towards a timeout."""

import signal
import time

import pytest
from processes import wait_until
from rclpy.time import Time
from ros_harness import DRIVE, UNTIL_CANCELLED, with_timeout
from rosgraph_msgs.msg import Clock


class SimulatedClock:
    def __init__(self, harness):
        self.publisher = harness.node.create_publisher(Clock, "/clock", 10)
        self.now = 100.0

    def publish(self):
        self.publisher.publish(Clock(clock=Time(nanoseconds=int(self.now * 1e9)).to_msg()))

    def pause_until(self, condition):
        """Republishes the current time, as a paused simulator does, until `condition` is true."""
        wait_until(lambda: self.publish() or condition(), "the end of the pause")

    def pause_for(self, seconds):
        deadline = time.monotonic() + seconds
        self.pause_until(lambda: time.monotonic() > deadline)

    def advance(self, seconds):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.publish()
            time.sleep(0.005)


@pytest.fixture
def ten_second_drive(harness):
    nav2, clock = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED), SimulatedClock(harness)
    run = harness.start_navtree(with_timeout(DRIVE, 10_000), use_sim_time=True)
    clock.pause_until(lambda: nav2.read_events("goal"))
    return nav2, clock, run


@pytest.mark.parametrize("jump_seconds", [0, -100, 3600], ids=["pause", "reset", "jump"])
def test_a_pause_or_a_jump_neither_triggers_nor_disables_a_timeout(ten_second_drive, jump_seconds):
    nav2, clock, run = ten_second_drive
    clock.advance(5)
    clock.now += jump_seconds
    clock.pause_for(0.3)
    clock.advance(4.5)
    clock.pause_for(1)
    assert not nav2.read_events("cancel")
    clock.advance(1)
    clock.pause_until(lambda: nav2.read_events("cancel"))
    assert run.wait_for_exit() == 1


def test_a_pause_longer_than_the_timeout_does_not_trigger_it_and_a_cancel_still_works(harness):
    nav2, clock = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED), SimulatedClock(harness)
    run = harness.start_navtree(with_timeout(DRIVE), use_sim_time=True)
    clock.pause_until(lambda: nav2.read_events("goal"))
    clock.pause_for(2)
    assert not nav2.read_events("cancel")
    run.send_signal(signal.SIGINT)
    assert run.wait_for_exit() == 130
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


def test_the_wait_for_a_late_server_does_not_count_towards_a_timeout(harness):
    run = harness.start_navtree(with_timeout(DRIVE, 2000))
    run.wait_for_log("/navigate_to_pose")
    time.sleep(2.5)
    harness.start_nav2(navigate_to_pose={})
    assert run.wait_for_exit() == 0


@pytest.mark.parametrize("delay_field", ["tf_delay", "activation_delay"])
def test_the_first_tick_waits_for_tf_and_for_an_active_server(harness, delay_field):
    nav2 = harness.start_nav2(navigate_to_pose={}, plan={delay_field: 3})
    assert harness.start_navtree(with_timeout(DRIVE, 2000)).wait_for_exit() == 0
    assert len(nav2.read_events("request")) == 1


@pytest.mark.parametrize(
    ("plan", "parameters", "missing"),
    [
        ({}, {"actions.navigate_to_pose": "drive"}, "/drive"),
        ({}, {"use_sim_time": True}, "/clock"),
        ({"odometry": False, "tf_delay": 600}, {}, "/odom"),
        ({}, {"robot_base_frame": "chassis"}, "chassis"),
    ],
)
def test_a_missing_dependency_is_reported_and_nothing_is_sent(harness, plan, parameters, missing):
    nav2 = harness.start_nav2(navigate_to_pose={}, plan=plan)
    run = harness.start_navtree(DRIVE, startup_timeout=3, **parameters)
    assert run.wait_for_exit() == 2
    assert missing in run.log.splitlines()[-1]
    assert not nav2.read_events("request")


def test_a_tree_that_uses_no_server_waits_for_none(harness):
    assert harness.start_navtree("<AlwaysSuccess/>").wait_for_exit() == 0
