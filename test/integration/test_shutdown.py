"""Each program exits with its own exit code, even if DDS hangs as it shuts down."""

import signal

import pytest
from processes import is_running, wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED

HANGING_FINI_SOURCE = "#include <unistd.h>\nint rcl_node_fini(void *node) { for (;;) pause(); }"
SHUTDOWN_TIMEOUT_MESSAGE = "DDS has not shut down"


@pytest.fixture(autouse=True)
def inject_shutdown_hang(harness):
    harness.preload_library(HANGING_FINI_SOURCE)


@pytest.mark.parametrize(("tree", "code"), [(DRIVE, 0), (f"<Inverter>{DRIVE}</Inverter>", 1)])
def test_the_executor_exits_with_its_files_complete(harness, tree, code):
    harness.start_nav2(navigate_to_pose={})
    run = harness.start_navtree(tree)
    assert run.wait_for_exit() == code
    assert SHUTDOWN_TIMEOUT_MESSAGE in run.log
    assert not harness.list_journals()
    (recording,) = harness.list_recordings()
    assert recording.read_bytes().endswith(b"\x89MCAP0\r\n")
    (log_file,) = harness.directory.glob("ros/log/navtree_node_*")
    assert "summary:" in log_file.read_text()


def test_the_guard_exits_after_its_cancel(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(DRIVE)
    nav2.wait_for_event("goal")
    guard = run.wait_for_guard()
    run.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(guard), "the guard to exit")
    assert SHUTDOWN_TIMEOUT_MESSAGE in run.log
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


def test_the_built_in_robot_exits(harness):
    robot = harness.start_sim_robot()
    robot.wait_for_log("the robot stands")
    robot.send_signal(signal.SIGINT)
    assert robot.wait_for_exit() == 0
    assert SHUTDOWN_TIMEOUT_MESSAGE in robot.log
