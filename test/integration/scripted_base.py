"""A mock base that holds its last command indefinitely, in a process that outlives the controller.

    scripted_base.py PLAN_JSON EVENTS_FILE [--ros-args …]

The plan has the fields of `BasePlan`. Each command that the base receives goes to the events file.
"""

import json
import math
import sys
import time
from dataclasses import dataclass, field

import rclpy
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

# A relay sets `linear.z`, which no base uses, to this value, to identify its messages.
RELAY_TAG = 1.0


@dataclass
class BasePlan:
    topic: str = "cmd_vel"
    is_stamped: bool = False
    reports_twist: bool = True
    reports_at_rest: bool = True  # False publishes odometry only within 1 s of a command
    relays: list[list[str]] = field(default_factory=list)  # the arguments of each `Relay`


class Relay(Node):
    """Repeats its latest input at 20 Hz, as a smoother or a multiplexer may."""

    def __init__(self, name, input_topic, output_topic):
        super().__init__(name)
        self.command = None
        self.publisher = self.create_publisher(Twist, output_topic, 10)
        self.create_subscription(Twist, input_topic, self.handle_command, 10)
        self.create_timer(0.05, self.publish_command)

    def handle_command(self, command):
        self.command = command
        self.command.linear.z = RELAY_TAG

    def publish_command(self):
        if self.command:
            self.publisher.publish(self.command)


class ScriptedBase(Node):
    def __init__(self, plan, events_file):
        super().__init__("base")
        self.plan, self.events_file = plan, events_file
        self.x, self.y, self.yaw = 0.0, 0.0, 0.0
        self.command, self.command_time, self.step_time = Twist(), -math.inf, time.monotonic()
        message_type = TwistStamped if plan.is_stamped else Twist
        self.create_subscription(message_type, plan.topic, self.handle_command, 50)
        self.tf = self.create_publisher(TFMessage, "tf", 10)
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.create_timer(0.05, self.publish_state)
        self.publisher_count = 0
        self.create_timer(0.1, self.record_publisher_count)
        self.record_event("started")

    def record_event(self, kind, **details):
        print(
            json.dumps({"kind": kind, "time": time.monotonic(), **details}), file=self.events_file
        )

    def record_publisher_count(self):
        if (total := self.count_publishers(self.plan.topic)) != self.publisher_count:
            self.publisher_count = total
            self.record_event("publishers", total=total)

    def handle_command(self, message):
        self.integrate_pose()
        self.command, self.command_time = getattr(message, "twist", message), time.monotonic()
        self.record_event(
            "velocity",
            is_zero=not (self.command.linear.x or self.command.angular.z),
            is_turn=bool(self.command.angular.z),
            is_relayed=self.command.linear.z == RELAY_TAG,
        )

    def integrate_pose(self):
        now = time.monotonic()
        elapsed, self.step_time = now - self.step_time, now
        self.x += self.command.linear.x * elapsed * math.cos(self.yaw)
        self.y += self.command.linear.x * elapsed * math.sin(self.yaw)
        self.yaw += self.command.angular.z * elapsed

    def publish_state(self):
        self.integrate_pose()
        stamp = self.get_clock().now().to_msg()
        origin, base = create_transform("map", "odom"), create_transform("odom", "base_link")
        origin.header.stamp = base.header.stamp = stamp
        base.transform.translation.x, base.transform.translation.y = self.x, self.y
        rotation = base.transform.rotation
        rotation.z, rotation.w = math.sin(self.yaw / 2), math.cos(self.yaw / 2)
        self.tf.publish(TFMessage(transforms=[origin, base]))
        if self.plan.reports_at_rest or time.monotonic() - self.command_time < 1:
            odometry = Odometry(header=base.header, child_frame_id=base.child_frame_id)
            pose = odometry.pose.pose
            pose.position.x, pose.position.y, pose.orientation = self.x, self.y, rotation
            if self.plan.reports_twist:
                odometry.twist.twist = self.command
            self.odometry.publish(odometry)


def create_transform(parent, child, x=0, y=0):
    transform = TransformStamped(child_frame_id=child)
    transform.header.frame_id = parent
    transform.transform.translation.x, transform.transform.translation.y = float(x), float(y)
    return transform


def run_node(node_type, plan_type):
    """Spins the node that the command line describes, and its plan's relays in the same process."""
    rclpy.init()
    plan, executor = plan_type(**json.loads(sys.argv[1])), SingleThreadedExecutor()
    with open(sys.argv[2], "a", buffering=1) as events_file:
        for node in [*(Relay(*relay) for relay in plan.relays), node_type(plan, events_file)]:
            executor.add_node(node)
        executor.spin()


if __name__ == "__main__":
    run_node(ScriptedBase, BasePlan)
