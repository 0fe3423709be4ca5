"""bringup.launch.py on nav2_bringup's loopback simulation, with its stock parameters.

The stock controller and the simulator's laser need more than two idle cores. With less, the robot
makes no progress under any navigator.
"""

import math
import re
import sys

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from processes import Process, wait_until
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from stack import (
    BRINGUP_TIMEOUT,
    GOAL_TOLERANCE,
    TEST_DIRECTORY,
    get_position,
    require_packages,
    start_launch,
)
from tf2_msgs.msg import TFMessage

pytestmark = require_packages(
    "nav2_bringup",
    "nav2_loopback_sim",
    "nav2_minimal_tb3_sim",
    "nav2_mppi_controller",
    "nav2_simple_commander",
    "opennav_docking",
)

START_POSITION = (-2.0, -0.5)
STAGING_POSITION = (-1.25, -0.55)
TASKS = ["to pose", "through poses", "waypoints", "smoothed path", "dock", "undock"]
TOUR_TIMEOUT = 400


def test_a_simple_commander_script_drives_follows_waypoints_and_docks(harness):
    run = start_launch(
        harness,
        "bringup.launch.py",
        nav2_launch_file="tb3_loopback_simulation.launch.py",
        use_rviz=False,
    )
    # The simulator looks up its laser only until the initial pose, each time it publishes on `tf`.
    # If that pose comes first, every scan is empty.
    transforms = harness.collect_messages(TFMessage, "tf")
    wait_until(lambda: len(transforms) >= 30, "the simulator's set-up", BRINGUP_TIMEOUT)
    publisher = harness.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
    initial_pose = PoseWithCovarianceStamped()
    initial_pose.header.frame_id = "map"
    initial_pose.pose.pose.position.x, initial_pose.pose.pose.position.y = START_POSITION
    wait_until(
        lambda: publisher.publish(initial_pose) or "Received initial pose" in run.log,
        "the simulator's initial pose",
        poll_interval=0.5,
    )
    wait_until(
        lambda: re.search(r"manager_navigation\].*Managed nodes are active", run.log),
        "Nav2's bring-up",
        BRINGUP_TIMEOUT,
        poll_interval=0.5,
    )
    scans = harness.collect_messages(LaserScan, "scan", qos_profile_sensor_data)
    wait_until(lambda: scans and any(map(math.isfinite, scans[-1].ranges)), "a scan of the walls")
    odometry = harness.collect_messages(Odometry, "odom")

    script = Process(harness, [sys.executable, TEST_DIRECTORY / "tour_commander.py"])
    assert script.wait_for_exit(TOUR_TIMEOUT) == 0
    results = re.findall(r"^([a-z ]+): ([A-Z]+)$", script.log, re.MULTILINE)
    assert results == [(task, "SUCCEEDED") for task in TASKS]
    # One for each drive and waypoint, and one to the dock's staging pose.
    assert run.log.count("mission succeeded") == 5
    # The odometry's origin is the initial pose.
    position = map(sum, zip(START_POSITION, get_position(odometry[-1]), strict=True))
    assert math.dist(list(position), STAGING_POSITION) < GOAL_TOLERANCE
