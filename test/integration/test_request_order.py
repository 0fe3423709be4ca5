"""A cancel or a pause covers the requests before it, even those that are still loading."""

import os
import signal
import time
from contextlib import contextmanager

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from processes import TIMEOUT, wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED, create_goal, wait_for_future, wait_for_goal_result
from std_srvs.srv import Trigger

MISSION_ACTION = "navtree/navigate_to_pose"
PLACES = "places: {dock: 1;1;0}\n"
# Requests to different services have no order in DDS unless they are this many seconds apart.
REQUEST_INTERVAL = 0.5
# Seconds to wait before asserting that no goal was sent.
SETTLE_TIME = 2


@pytest.fixture
def nav2(harness):
    return harness.start_nav2(navigate_to_pose=[{}, UNTIL_CANCELLED])


@pytest.fixture
def node(harness, nav2):
    """A serving node that has completed one mission, so all discovery is done."""
    run = harness.start_navtree(
        DRIVE, serve=True, places_file=harness.write_file("places.yaml", PLACES)
    )
    assert (
        wait_for_goal_result(harness.send_goal(MISSION_ACTION, create_goal(0, 0)))[0]
        == GoalStatus.STATUS_SUCCEEDED
    )
    assert harness.call_trigger("cancel").success
    return run


def create_client(harness, service_name):
    client = harness.node.create_client(Trigger, f"navtree/{service_name}")
    assert client.wait_for_service(TIMEOUT)
    return client


def call_async(harness, service_name):
    future = create_client(harness, service_name).call_async(Trigger.Request())
    time.sleep(REQUEST_INTERVAL)
    return future


@contextmanager
def block_loader(harness):
    """Keeps the loader in a reload, which reads the places from a named pipe."""
    places_file = harness.directory / "places.yaml"
    places_file.unlink()
    os.mkfifo(places_file)
    reload = call_async(harness, "reload")
    with places_file.open("w") as pipe:
        yield
        pipe.write(PLACES)
    assert wait_for_future(reload).success


def assert_no_new_goal(nav2):
    time.sleep(SETTLE_TIME)
    assert len(nav2.read_events("request")) == 1


def test_a_cancel_covers_a_start_and_a_goal_that_wait_for_a_load(harness, nav2, node):
    with block_loader(harness):
        start = call_async(harness, "start")
        goal = harness.send_goal(MISSION_ACTION, create_goal(1, 1))
        assert harness.call_trigger("cancel").success
        assert not wait_for_future(start).success
        assert wait_for_goal_result(goal) == (GoalStatus.STATUS_CANCELED, 0)
    assert_no_new_goal(nav2)


def test_a_client_can_cancel_a_goal_that_waits_for_a_load(harness, nav2, node):
    with block_loader(harness):
        goal = harness.send_goal(MISSION_ACTION, create_goal(1, 1))
        assert wait_for_future(goal.cancel_goal_async()).goals_canceling
        assert wait_for_goal_result(goal) == (GoalStatus.STATUS_CANCELED, 0)
    assert_no_new_goal(nav2)


def test_a_cancel_covers_several_starts_that_wait_in_dds(harness, nav2, node):
    start, cancel = create_client(harness, "start"), create_client(harness, "cancel")
    time.sleep(REQUEST_INTERVAL)
    node.send_signal(signal.SIGSTOP)
    futures = [client.call_async(Trigger.Request()) for client in (start, start, start, cancel)]
    time.sleep(REQUEST_INTERVAL)
    node.send_signal(signal.SIGCONT)
    assert [wait_for_future(future).success for future in futures] == [False, False, False, True]
    assert_no_new_goal(nav2)


def test_a_pause_while_idle_delays_the_next_mission_and_is_reported(harness, nav2, node):
    reports = harness.collect_messages(DiagnosticArray, "/diagnostics")
    assert harness.call_trigger("pause").success
    wait_until(lambda: reports and reports[-1].status[0].message == "paused", "the paused state")
    assert harness.call_trigger("start").success
    assert_no_new_goal(nav2)
    assert harness.call_trigger("resume").success
    nav2.wait_for_event("goal", 2)


def test_a_pause_covers_a_start_that_waits_for_a_load(harness, nav2, node):
    with block_loader(harness):
        start = call_async(harness, "start")
        assert harness.call_trigger("pause").success
    assert wait_for_future(start).success
    assert_no_new_goal(nav2)
