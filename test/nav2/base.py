"""A kinematic base. Like some real ones, it holds its last command indefinitely.

`ground_truth` carries its pose in the map frame and its velocity. `set_pose` relocalises it, and
`max_speed` limits its speed, which simulates a slippery floor.
"""

import cmath
import math
import time

import rclpy
from geometry_msgs.msg import Pose2D, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage


class KinematicBase(Node):
    def __init__(self):
        super().__init__("base")
        # Poses are pairs of complex numbers: the position, and the heading as a unit vector.
        self.position, self.heading = 0j, 1 + 0j
        self.origin = (0j, 1 + 0j)
        self.command, self.speed_limit, self.step_time = Twist(), math.inf, time.monotonic()
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.ground_truth = self.create_publisher(Odometry, "ground_truth", 10)
        self.tf = self.create_publisher(TFMessage, "tf", 100)
        self.create_subscription(Twist, "cmd_vel", self.handle_command, 10)
        self.create_subscription(Pose2D, "set_pose", self.handle_set_pose, 1)
        self.create_subscription(Float64, "max_speed", self.handle_speed_limit, 1)
        self.create_timer(1 / self.declare_parameter("rate", 20).value, self.publish_state)
        battery = self.create_publisher(BatteryState, "battery_status", 1)
        self.create_timer(0.5, lambda: battery.publish(BatteryState(percentage=0.9, present=True)))

    def handle_command(self, command):
        self.integrate_pose()
        fraction = self.speed_limit / abs(command.linear.x) if command.linear.x else 1
        command.linear.x *= min(fraction, 1)
        command.angular.z *= min(fraction, 1)
        self.command = command

    def handle_speed_limit(self, speed):
        self.speed_limit = speed.data

    def handle_set_pose(self, pose):
        self.handle_command(Twist())
        turn = cmath.rect(1, pose.theta) / self.heading
        self.origin = (complex(pose.x, pose.y) - turn * self.position, turn)

    def integrate_pose(self):
        now = time.monotonic()
        seconds, self.step_time = now - self.step_time, now
        half_turn = cmath.rect(1, self.command.angular.z * seconds / 2)
        self.position += self.command.linear.x * seconds * self.heading * half_turn
        self.heading *= half_turn**2

    def publish_state(self):
        self.integrate_pose()
        translation, turn = self.origin
        body = self.create_transform("odom", "base_link", self.position, self.heading)
        self.tf.publish(
            TFMessage(transforms=[self.create_transform("map", "odom", translation, turn), body])
        )
        self.odometry.publish(self.create_odometry(body))
        map_transform = self.create_transform(
            "map", "base_link", translation + turn * self.position, turn * self.heading
        )
        self.ground_truth.publish(self.create_odometry(map_transform))

    def create_transform(self, parent, child, position, heading):
        transform = TransformStamped(child_frame_id=child)
        transform.header.frame_id, transform.header.stamp = parent, self.get_clock().now().to_msg()
        translation, rotation = transform.transform.translation, transform.transform.rotation
        half_turn = cmath.sqrt(heading)
        translation.x, translation.y = position.real, position.imag
        rotation.w, rotation.z = half_turn.real, half_turn.imag
        return transform

    def create_odometry(self, transform):
        odometry = Odometry(header=transform.header, child_frame_id=transform.child_frame_id)
        pose, translation = odometry.pose.pose, transform.transform.translation
        pose.position.x, pose.position.y = translation.x, translation.y
        pose.orientation, odometry.twist.twist = transform.transform.rotation, self.command
        return odometry


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(KinematicBase())
