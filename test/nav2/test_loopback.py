"""Nav2's own loopback simulator, which publishes odometry only within 1 s of a command."""

import math

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from processes import ROOT, Process, wait_until
from stack import GOAL_TOLERANCE, NAV2_PACKAGES, Nav2Stack, get_position, require_packages
from tf2_msgs.msg import TFMessage

pytestmark = require_packages(*NAV2_PACKAGES, "nav2_loopback_sim", "ros2run")


def test_the_fallback_tree_arrives_on_the_loopback_simulator(harness):
    odometry, transforms = (
        harness.collect_messages(Odometry, "odom"),
        harness.collect_messages(TFMessage, "tf"),
    )
    command = ["ros2", "run", "nav2_loopback_sim", "loopback_simulator"]
    Process(harness, [*command, "--ros-args", "-p", "base_frame_id:=base_link"])
    publisher = harness.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
    initial_pose = PoseWithCovarianceStamped()
    initial_pose.header.frame_id = "map"

    def is_localised():
        publisher.publish(initial_pose)
        return any(message.transforms[0].header.frame_id == "map" for message in transforms)

    wait_until(is_localised, "TF from the map", poll_interval=0.5)
    Nav2Stack(harness).wait_for_nav2()
    assert not odometry

    mission = harness.start_navtree(ROOT / "trees/fallback.xml", inputs={"target": "2;1;0"})
    assert mission.wait_for_exit(120) == 0
    assert "stop confirmed" in mission.log
    assert math.dist(get_position(odometry[-1]), (2, 1)) < GOAL_TOLERANCE
