"""The mission queue: submit to first drive, hand-over, cost by queue length, and restart."""

import json
import os
import signal
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise

import rclpy
from harness import DOMAIN, Harness, open_harness, print_table, read_integer_setting
from processes import Process
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

MISSION_COUNT = read_integer_setting("CYCLES", 40)
QUEUE_LENGTH = read_integer_setting("QUEUE", 10_000)
# The server ends a goal to the origin after 20 to 70 ms.
DRIVE = '<NavigateToPose goal="0;0"/>'
# The most submissions that await their answers, which is within the depth of the status topic.
WINDOW_SIZE = 50


class Client:
    def __init__(self, name: str) -> None:
        self.node = rclpy.create_node(name)
        self.states: dict[str, str] = {}
        self.publisher = self.node.create_publisher(String, "navtree/submit", 100)
        qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(String, "navtree/mission_status", self.handle_status, qos)

    def handle_status(self, message: String) -> None:
        status = json.loads(message.data)
        if status["state"] in ("rejected", "failed"):
            raise RuntimeError(message.data)
        self.states[status["id"]] = status["state"]

    def spin_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("no status within 60 s")
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def submit(self, mission_id: str, priority: int = 0) -> None:
        self.publisher.publish(String(data=json.dumps({"id": mission_id, "priority": priority})))

    def wait_for_success(self, mission_id: str) -> None:
        self.spin_until(lambda: self.states.get(mission_id) == "succeeded")

    def warm_up(self) -> None:
        self.spin_until(self.publisher.get_subscription_count)
        time.sleep(1)
        self.submit("first")
        self.wait_for_success("first")

    def call_service(self, name: str) -> None:
        client = self.node.create_client(Trigger, f"navtree/{name}")
        client.wait_for_service()
        self.spin_until(client.call_async(Trigger.Request()).done)


def start_executor(harness: Harness, tree: str, ros_home: str) -> Process:
    harness.env["ROS_HOME"] = ros_home
    return harness.start_navtree(tree, "serve:=true")


def format_median(seconds: list[float]) -> str:
    return f"{1000 * statistics.median(seconds):.2f}"


def measure_first_drive(ros_home: str) -> str:
    with open_harness() as harness:
        start_executor(harness, DRIVE, ros_home)
        client, delays = Client("first_drive"), []
        client.warm_up()
        for index in range(MISSION_COUNT):
            time.sleep(0.05)
            sent = time.time()
            client.submit(str(index))
            client.wait_for_success(str(index))
            delays.append(harness.wait_for_event("short", sent) - sent)
        client.node.destroy_node()
    return format_median(delays)


def measure_hand_over(ros_home: str) -> list[str]:
    """Returns the time from a result to the next goal, for `~/start` and for a submission."""
    delays: list[list[float]] = [[], []]
    with open_harness() as harness:
        tree = f'<Repeat num_cycles="{MISSION_COUNT}">{DRIVE}</Repeat>'
        executor, client = start_executor(harness, tree, ros_home), Client("hand_over")
        client.warm_up()
        for index in range(6):
            first_event = len(harness.read_events())
            if index % 2:
                client.submit(str(index))
            else:
                client.call_service("start")
            executor.wait_for_log("mission succeeded", index + 2)
            events = pairwise(harness.read_events()[first_event:])
            delays[index % 2] += [
                later - earlier for (_, earlier), (kind, later) in events if kind == "short"
            ]
        client.node.destroy_node()
    return [format_median(values) for values in delays]


def measure_long_queue(ros_home: str, length: int) -> list[str]:
    """Returns the costs of a mission with `length` others in the queue, and of a restart."""
    with open_harness() as harness:
        executor, client = start_executor(harness, DRIVE, ros_home), Client(f"queue_{length}")
        client.warm_up()
        client.call_service("pause")
        for index in range(length):
            client.submit(f"waiting-{index}", priority=-1)
            oldest_id = f"waiting-{index - WINDOW_SIZE}"
            client.spin_until(lambda: index < WINDOW_SIZE or oldest_id in client.states)  # noqa: B023
        client.spin_until(lambda: len(client.states) > length)
        answer_delays = []
        for index in range(MISSION_COUNT):
            sent = time.time()
            client.submit(str(index))
            client.spin_until(lambda: str(index) in client.states)  # noqa: B023
            answer_delays.append(time.time() - sent)
        cpu_clock = ~executor.pid << 3 | 2
        cpu_before = time.clock_gettime(cpu_clock)
        client.call_service("resume")
        client.wait_for_success(str(MISSION_COUNT - 1))
        cpu_seconds = (time.clock_gettime(cpu_clock) - cpu_before) / MISSION_COUNT
        executor.send_signal(signal.SIGKILL)
        executor.wait_for_exit()
        restarted = time.time()
        start_executor(harness, DRIVE, ros_home).wait_for_log("waiting for missions")
        restart_seconds = time.time() - restarted
        client.node.destroy_node()
    return [format_median(values) for values in (answer_delays, [cpu_seconds], [restart_seconds])]


def main() -> None:
    rclpy.init(args=[], domain_id=DOMAIN)
    # A tmpfs has no flush.
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as memory,
        tempfile.TemporaryDirectory() as disk,
    ):
        print_table(
            ["median ms", "no flush", "on disk"],
            ["submit to first drive", *(measure_first_drive(home) for home in (memory, disk))],
        )
        print_table(
            ["median ms", "not stored", "stored on disk"],
            ["result to next goal", *measure_hand_over(os.path.join(disk, "hand_over"))],
        )
        lengths = (10, QUEUE_LENGTH)
        columns = [
            measure_long_queue(os.path.join(disk, str(length)), length) for length in lengths
        ]
    rclpy.shutdown()
    labels = [
        "submit to `queued` (median)",
        "CPU for one mission (mean)",
        "restart to ready (once)",
    ]
    print_table(
        ["ms, on disk", *(f"{length:,} queued" for length in lengths)],
        *zip(labels, *columns, strict=True),
    )
