"""A substitute for ros_gz_bridge, for the topics of bridge.yaml.

Gazebo's bindings and rclpy are seldom built for the same Python, so the Gazebo side is a separate
process. It runs on `gz-python` if that is on PATH, and otherwise on the system's Python.
"""

import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped, Twist
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage


class Bridge:
    def __init__(self) -> None:
        python = shutil.which("gz-python") or "/usr/bin/python3"
        # It exits when its standard input closes, so it needs no SIGINT.
        self.gazebo = subprocess.Popen(
            [python, Path(__file__).with_name("bridge_gz_transport.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.node = rclpy.create_node("gazebo_bridge")
        self.clock = self.node.create_publisher(Clock, "/clock", 10)
        self.odometry = self.node.create_publisher(Odometry, "odom", 10)
        self.tf = self.node.create_publisher(TFMessage, "tf", 100)
        self.scan = self.node.create_publisher(LaserScan, "scan", 5)
        self.node.create_subscription(Twist, "cmd_vel", self.send_velocity, 10)

    def send_velocity(self, twist: Twist) -> None:
        print(json.dumps([twist.linear.x, twist.angular.z]), file=self.gazebo.stdin, flush=True)

    def relay(self) -> None:
        handlers: dict[str, Any] = {
            "clock": lambda stamp: self.clock.publish(Clock(clock=stamp)),
            "odom": self.publish_odometry,
            "scan": self.publish_scan,
        }
        for line in self.gazebo.stdout or ():
            topic, (sec, nanosec), *fields = json.loads(line)
            handlers[topic](Time(sec=sec, nanosec=nanosec), *fields)

    def publish_odometry(self, stamp: Time, pose: list[float], twist: list[float]) -> None:
        header = Header(stamp=stamp, frame_id="odom")
        odometry = Odometry(header=header, child_frame_id="base_link")
        position, rotation = odometry.pose.pose.position, odometry.pose.pose.orientation
        position.x, position.y, rotation.z, rotation.w = pose
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = twist
        self.odometry.publish(odometry)
        transform = TransformStamped(header=header, child_frame_id="base_link")
        transform.transform.translation.x, transform.transform.translation.y = (
            position.x,
            position.y,
        )
        transform.transform.rotation = rotation
        self.tf.publish(TFMessage(transforms=[transform]))

    def publish_scan(self, stamp: Time, frame: str, fields: dict[str, Any]) -> None:
        self.scan.publish(LaserScan(header=Header(stamp=stamp, frame_id=frame), **fields))


def main() -> int:
    # The default signal action is enough: the process has nothing to clean up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    bridge = Bridge()
    threading.Thread(target=rclpy.spin, args=[bridge.node], daemon=True).start()
    bridge.relay()
    return bridge.gazebo.wait()


if __name__ == "__main__":
    sys.exit(main())
