"""The exit of `ros2 run` or `ros2 launch` stops the node, and a deliberate detach does not."""

import signal
import sys
import time

import pytest
from processes import ROOT
from ros_harness import DRIVE, UNTIL_CANCELLED

# Like Jazzy's `ros2`, it forwards no signal. The thread that starts the child exits immediately,
# which must not count as the exit of the process.
MOCK_ROS2_SOURCE = """
import subprocess, sys, threading
children = []
threading.Thread(target=lambda: children.append(subprocess.Popen(sys.argv[2:]))).start()
while not children:
    pass
sys.exit(children[0].wait())
"""
# The shell exits once the file `exit` exists.
BACKGROUND_SHELL = ["bash", "-c", '"$@" & until [ -e exit ]; do sleep 0.1; done', "bash"]
FOREGROUND_SHELL = ["bash", "-c", '"$@"; true', "bash"]
# Seconds to wait before asserting that no cancel was sent.
SETTLE_TIME = 1.5


def start_driving(harness, prefix):
    """In `prefix`, "run" and "launch" stand for those `ros2` commands."""
    ros2 = [sys.executable, harness.write_file("ros2", MOCK_ROS2_SOURCE)]
    command_prefix = [
        token
        for part in prefix
        for token in ([*ros2, part] if part in ("run", "launch") else [part])
    ]
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    launcher = harness.start_navtree(DRIVE, command_prefix=command_prefix)
    nav2.wait_for_event("goal")
    return nav2, launcher


@pytest.mark.parametrize(
    ("prefix", "signal_number"),
    [
        (["run"], signal.SIGTERM),
        (["launch"], signal.SIGKILL),
        (["nohup", "run"], signal.SIGTERM),
        (["launch", *FOREGROUND_SHELL], signal.SIGTERM),
        (["launch", ROOT / "deploy/entrypoint.sh"], signal.SIGTERM),
    ],
    ids=["run", "launch", "nohup", "wrapper", "entrypoint"],
)
def test_the_exit_of_the_launcher_acts_as_sigterm(harness, prefix, signal_number):
    nav2, launcher = start_driving(harness, prefix)
    launcher.send_signal(signal_number)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"
    launcher.wait_for_log("signal 15")


@pytest.mark.parametrize(
    "prefix",
    [BACKGROUND_SHELL, [*BACKGROUND_SHELL, "nohup", "run"], ["run", *BACKGROUND_SHELL]],
    ids=["node", "nohup_ros2_run", "script_under_ros2_run"],
)
def test_a_background_job_outlives_its_shell(harness, prefix):
    nav2, parent = start_driving(harness, prefix)
    harness.write_file("exit", "")
    assert parent.wait_for_exit() == 0
    time.sleep(SETTLE_TIME)
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]


@pytest.mark.parametrize("command", ["setsid", "nohup"])
def test_a_detached_node_outlives_the_launcher(harness, command):
    nav2, launcher = start_driving(harness, ["run", command])
    launcher.send_signal(signal.SIGTERM)
    time.sleep(SETTLE_TIME)
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
