"""The Gazebo side of bridge.py: writes topics to stdout as JSON, reads velocities from stdin."""

import json
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

# The releases of gz-transport and gz-msgs: Harmonic's, and the next, which is wire-compatible.
RELEASES = [("gz.transport13", "gz.msgs10"), ("gz.transport14", "gz.msgs11")]
# Gazebo sends its clock at each step of the physics.
CLOCK_RATE = 100

installed = [pair for pair in RELEASES if find_spec("gz") and find_spec(pair[0])]
if not installed:
    sys.exit("Gazebo's Python bindings are missing: install python3-gz-transport13")
transport = import_module(installed[0][0])
node = transport.Node()
output_lock = threading.Lock()


def import_message_type(module: str, name: str) -> Any:
    return getattr(import_module(f"{installed[0][1]}.{module}_pb2"), name)


def relay_topic(
    topic: str, message_type: Any, convert: Callable[[Any], list[Any]], rate: int | None = None
) -> None:
    def write_line(message: Any) -> None:
        with output_lock:
            print(json.dumps([topic, *convert(message)]), flush=True)

    options = transport.SubscribeOptions()
    if rate:
        options.msgs_per_sec = rate
    node.subscribe(message_type, f"/{topic}", write_line, options)


def read_time(time: Any) -> list[int]:
    return [time.sec, time.nsec]


def read_odometry(odometry: Any) -> list[Any]:
    pose, twist = odometry.pose, odometry.twist
    return [
        read_time(odometry.header.stamp),
        [pose.position.x, pose.position.y, pose.orientation.z, pose.orientation.w],
        [twist.linear.x, twist.angular.z],
    ]


def read_scan(scan: Any) -> list[Any]:
    fields = {
        "angle_min": scan.angle_min,
        "angle_max": scan.angle_max,
        "angle_increment": scan.angle_step,
        "range_min": scan.range_min,
        "range_max": scan.range_max,
        "ranges": list(scan.ranges),
    }
    return [read_time(scan.header.stamp), scan.frame, fields]


def main() -> None:
    twist = import_message_type("twist", "Twist")
    publisher = node.advertise("/cmd_vel", twist)
    relay_topic(
        "clock",
        import_message_type("clock", "Clock"),
        lambda clock: [read_time(clock.sim)],
        CLOCK_RATE,
    )
    relay_topic("odom", import_message_type("odometry", "Odometry"), read_odometry)
    relay_topic("scan", import_message_type("laserscan", "LaserScan"), read_scan)
    for line in sys.stdin:
        command = twist()
        command.linear.x, command.angular.z = json.loads(line)
        publisher.publish(command)
    # A callback that runs while Python exits would crash it.
    for topic in node.subscribed_topics():
        node.unsubscribe(topic)


if __name__ == "__main__":
    main()
