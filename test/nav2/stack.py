"""Real Nav2 on a kinematic base, and the launch files as they are installed."""

import math
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from geometry_msgs.msg import Pose2D
from nav_msgs.msg import Odometry
from processes import ROOT, Process, wait_until
from std_msgs.msg import Float64

TEST_DIRECTORY = Path(__file__).parent
NAV2_PACKAGES = [
    "nav2_behaviors",
    "nav2_bt_navigator",
    "nav2_controller",
    "nav2_lifecycle_manager",
    "nav2_map_server",
    "nav2_navfn_planner",
    "nav2_planner",
    "nav2_regulated_pure_pursuit_controller",
]
# Nav2's goal tolerance plus a margin, in metres.
GOAL_TOLERANCE = 0.35
BRINGUP_TIMEOUT = 150


def is_installed(package):
    marker = f"share/ament_index/resource_index/packages/{package}"
    return any(
        Path(prefix, marker).exists() for prefix in os.environ["AMENT_PREFIX_PATH"].split(":")
    )


def require_packages(*packages):
    """Returns marks that skip a test without `packages` or ros2launch, and run it serially."""
    missing = [package for package in ("ros2launch", *packages) if not is_installed(package)]
    reason = f"the ROS that is sourced lacks {', '.join(missing[:2])}"
    return [pytest.mark.skipif(bool(missing), reason=reason), pytest.mark.xdist_group("nav2")]


def start_launch(harness, file, **arguments):
    """Runs `ros2 launch navtree` on `file`, with this checkout as the installed package."""
    prefix = harness.directory / "install"
    if not prefix.exists():
        for directory in "lib/navtree", "share/ament_index/resource_index/packages":
            (prefix / directory).mkdir(parents=True)
        (prefix / "share/ament_index/resource_index/packages/navtree").touch()
        (prefix / "lib/navtree/navtree_node").symlink_to(shutil.which("navtree_node"))
        for directory in "config", "gazebo", "launch", "trees":
            shutil.copytree(ROOT / directory, prefix / "share/navtree" / directory)
        harness.env["AMENT_PREFIX_PATH"] = f"{prefix}:{harness.env['AMENT_PREFIX_PATH']}"
    tokens = [f"{name}:={value}" for name, value in arguments.items() if value != ""]
    # As from a terminal: in a process group of its own, and with SIGINT not ignored.
    command = ["env", "--default-signal=INT", "ros2", "launch", "navtree", file, *tokens]
    return LaunchProcess(harness, command, start_new_session=True)


class LaunchProcess(Process):
    def find_pid(self, name):
        return int(re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)", self.log)[-1])

    def send_ctrl_c(self):
        os.killpg(self.pid, signal.SIGINT)


class Nav2Stack:
    """small_nav2.launch.py on the depot's map."""

    def __init__(self, harness, **arguments):
        self.harness = harness
        self._arguments = {"map": ROOT / "config/scenarios/depot_map.yaml", **arguments}
        self._start_nav2()

    def _start_nav2(self):
        self.nav2 = start_launch(self.harness, "small_nav2.launch.py", **self._arguments)

    def wait_for_nav2(self, bringup_count=1):
        def is_active():
            # A response sent before discovery is lost, and Nav2's manager waits indefinitely.
            if bringup_count == 1 and re.search(
                r"failed to send response to \S+_state", self.nav2.log
            ):
                self.nav2.kill()
                self._start_nav2()
            assert "Aborting bringup" not in self.nav2.log
            assert bringup_count > 1 or not any(
                "has died" in process.log for process in self.harness.processes
            )
            return self.nav2.log.count("Managed nodes are active") >= bringup_count

        wait_until(is_active, "Nav2's bring-up", BRINGUP_TIMEOUT, poll_interval=0.2)
        return self


class Robot(Nav2Stack):
    """One robot on the depot's map. Assertions use its base's ground truth."""

    def __init__(self, harness, namespace="", **arguments):
        self.prefix = f"/{namespace}".rstrip("/")
        self.ros_args = ["-r", f"__ns:=/{namespace}"]
        self.samples = harness.collect_messages(Odometry, f"{self.prefix}/ground_truth")
        self._pose_publisher = harness.node.create_publisher(Pose2D, f"{self.prefix}/set_pose", 1)
        self._speed_limit_publisher = harness.node.create_publisher(
            Float64, f"{self.prefix}/max_speed", 1
        )
        Process(harness, [sys.executable, TEST_DIRECTORY / "base.py", "--ros-args", *self.ros_args])
        super().__init__(harness, namespace=namespace, **arguments)

    def start_navtree(self, tree, *ros_args, **parameters):
        return self.harness.start_navtree(tree, *self.ros_args, *ros_args, **parameters)

    def set_pose(self, x, y, yaw=0.0, speed_limit=math.inf):
        def is_pose_set():
            self._pose_publisher.publish(Pose2D(x=float(x), y=float(y), theta=float(yaw)))
            self._speed_limit_publisher.publish(Float64(data=speed_limit))
            time.sleep(0.3)
            return math.dist(self.read_position(), (x, y)) < 1e-6

        wait_until(is_pose_set, "the robot's pose to be set")
        self.samples.clear()

    def set_speed_limit(self, speed):
        self._speed_limit_publisher.publish(Float64(data=speed))

    def wait_for_sample(self):
        """Returns a ground-truth sample that is newer than this call."""
        call_time = time.time()
        wait_until(lambda: self.samples and get_time(self.samples[-1]) > call_time, "the base")
        return self.samples[-1]

    def read_position(self):
        return get_position(self.wait_for_sample())

    def read_yaw(self):
        rotation = self.wait_for_sample().pose.pose.orientation
        return math.remainder(2 * math.atan2(rotation.z, rotation.w), math.tau)

    def wait_until_driving(self):
        wait_until(lambda: self.wait_for_sample().twist.twist.linear.x > 0.05, "the robot to drive")

    def wait_until_stopped(self):
        """Waits for a standstill, and returns the elapsed time in seconds."""
        call_time = time.time()
        stationary_sample = wait_until(
            lambda: not is_moving(sample := self.wait_for_sample()) and sample, "the robot to stop"
        )
        return get_time(stationary_sample) - call_time

    def is_stationary(self, seconds=0.7):
        """Returns whether the robot is stationary for the next `seconds`."""
        start_time = get_time(self.wait_for_sample())
        time.sleep(seconds)
        return not any(
            is_moving(sample) for sample in self.samples if get_time(sample) >= start_time
        )

    def is_stationary_at(self, x, y):
        return self.is_stationary() and math.dist(self.read_position(), (x, y)) < GOAL_TOLERANCE


def get_time(sample):
    return sample.header.stamp.sec + sample.header.stamp.nanosec / 1e9


def get_position(sample):
    return sample.pose.pose.position.x, sample.pose.pose.position.y


def is_moving(sample):
    return bool(sample.twist.twist.linear.x or sample.twist.twist.angular.z)
