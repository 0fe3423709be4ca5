"""gazebo.launch.py: Gazebo, real Nav2 and navtree, checked against Gazebo's ground truth."""

import re
import time

import pytest
from processes import is_running, list_children, wait_until
from stack import BRINGUP_TIMEOUT, NAV2_PACKAGES, require_packages, start_launch
from world import World, requires_gazebo

pytestmark = [*require_packages(*NAV2_PACKAGES, "tf2_ros"), requires_gazebo]
CRATE = (1, 0)


@pytest.fixture
def world(harness):
    return World(harness)


def start_scene(harness, scene, **arguments):
    run = start_launch(harness, "gazebo.launch.py", scene=scene, gui=False, **arguments)
    wait_until(
        lambda: "the mission starts" in run.log, "the bring-up", BRINGUP_TIMEOUT, poll_interval=0.2
    )
    return run


def wait_for_leaf_results(run):
    """Waits for the mission to end, and returns each leaf's name and result."""
    wait_until(
        lambda: re.search("mission (succeeded|failed)", run.log),
        "the mission to end",
        240,
        poll_interval=0.2,
    )
    return re.findall(r"\]:   ((?!Timeout)\w+) \(\S+\) +1x +(?:\S+ m?s +)?(\w+)", run.log)


def test_with_a_clear_path_the_direct_drive_arrives(harness, world):
    assert wait_for_leaf_results(start_scene(harness, "clear")) == [("NavigateDirect", "succeeded")]
    assert world.is_stationary_at_target()
    assert max(abs(sample.position[1]) for sample in world.samples) < 0.1


def test_the_detour_arrives_around_a_crate(harness, world):
    leaves = wait_for_leaf_results(start_scene(harness, "crate"))
    assert leaves == [("NavigateDirect", "blocked"), ("NavigateDetour", "succeeded")]
    assert world.is_stationary_at_target()
    assert world.compute_min_distance_to(CRATE) > 0.4


def test_ctrl_c_during_a_drive_leaves_no_process(harness, world):
    run = start_scene(harness, "clear")
    wait_until(lambda: world.wait_for_sample().position[0] > 0.1, "the robot to drive")
    child_pids = [pid for child in list_children(run.pid) for pid in (child, *list_children(child))]
    run.send_ctrl_c()
    run.wait_for_exit()
    wait_until(lambda: not any(map(is_running, child_pids)), "every process to end")


def test_wait_and_retry_arrives_through_a_door_that_opens_late(harness, world):
    direct, detour, waiting = wait_for_leaf_results(start_scene(harness, "door"))
    assert (direct, waiting) == (("NavigateDirect", "blocked"), ("WaitAndRetry", "succeeded"))
    assert detour in [("NavigateDetour", "halted"), ("NavigateDetour", "aborted")]
    assert world.is_stationary_at_target()


def start_slow_drive(harness, world):
    """Starts a 30 s drive under an 8 s timeout."""
    # Nav2's behaviour server is active before it has received TF, and then fails a goal.
    tree = """<Sequence><Sleep msec="5s"/><Timeout msec="8s">
        <DriveOnHeading dist_to_travel="3" speed="0.1" time_allowance="100"/>
    </Timeout></Sequence>"""
    run = start_scene(harness, "clear", tree_file=harness.write_file("slow_drive.xml", tree))
    wait_until(lambda: world.wait_for_sample().position[0] > 0.1, "the robot to drive")
    return run


def test_a_timeout_does_not_expire_during_a_pause_and_then_stops_the_robot(harness, world):
    run = start_slow_drive(harness, world)
    world.send_control_request("pause: true")
    time.sleep(10)
    assert "cancelling" not in run.log
    world.send_control_request("pause: false")
    assert wait_for_leaf_results(run)[-1] == ("DriveOnHeading", "halted")
    assert "stop confirmed" in run.log
    assert world.is_stationary()
    assert world.wait_for_sample().position[0] == pytest.approx(0.8, abs=0.15)


def test_a_reset_neither_triggers_nor_disables_a_timeout(harness, world):
    tree = '<Timeout msec="15s"><AlwaysRunning/></Timeout>'
    run = start_scene(harness, "clear", tree_file=harness.write_file("timer.xml", tree))
    start_time = world.wait_for_sample().time
    world.wait_sim_seconds(3)
    world.send_control_request("reset: {all: true}")
    run.wait_for_log("mission failed")
    times = [sample.time for sample in world.samples]
    reset_index = next(index for index in range(1, len(times)) if times[index] < times[index - 1])
    assert times[reset_index - 1] - start_time + times[-1] == pytest.approx(15, abs=1.5)


def test_a_mission_arrives_after_a_reset_during_the_drive(harness, world):
    tree = """<Timeout msec="2min"><RetryUntilSuccessful num_attempts="5">
        <NavigateDetour goal="{target}"/></RetryUntilSuccessful></Timeout>"""
    run = start_scene(harness, "clear", tree_file=harness.write_file("long_timeout.xml", tree))
    wait_until(lambda: world.wait_for_sample().position[0] > 0.2, "the robot to drive")
    world.send_control_request("reset: {all: true}")
    wait_until(
        lambda: re.search("mission (succeeded|failed)", run.log),
        "the mission to end",
        240,
        poll_interval=0.2,
    )
    assert "timed_out" not in run.log
    assert world.is_stationary_at_target()
