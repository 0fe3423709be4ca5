"""Latency of each request to a serving node, measured from an rclpy client's call."""

import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from urllib.request import urlopen

import rclpy
from commands import NODE_COUNTS, build_guarded_drive
from harness import (
    DOMAIN,
    MEASUREMENT_SECONDS,
    SEED,
    measure_cpu_percent,
    open_harness,
    print_table,
    read_integer_setting,
)
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

MISSION_COUNT = read_integer_setting("CYCLES", 20)
# The period of the default `tick_rate`, in seconds.
TICK_PERIOD = 0.05


def fetch_page(address: str) -> None:
    with urlopen(address) as page, urlopen(f"{address}story") as event_stream:
        page.read()
        next(line for line in event_stream if line.startswith(b"data:"))


def measure_requests(node_count: int) -> dict[str, str]:
    node = rclpy.create_node(f"client_{node_count}")
    navigator = ActionClient(node, NavigateToPose, "navtree/navigate_to_pose")
    service_names = ("pause", "resume", "cancel", "reload")
    services = {
        service_name: node.create_client(Trigger, f"navtree/{service_name}")
        for service_name in service_names
    }
    goal = NavigateToPose.Goal()
    goal.pose.pose.position.x = 0.5
    delays = defaultdict(list)
    rng = random.Random(SEED)

    def wait_for_future(future: Any) -> Any:
        rclpy.spin_until_future_complete(node, future, timeout_sec=30)
        if not future.done():
            raise TimeoutError("no response within 30 s")
        return future.result()

    def call_service(service_name: str) -> None:
        response = wait_for_future(services[service_name].call_async(Trigger.Request()))
        if not response.success:
            raise RuntimeError(f"~/{service_name} failed: {response.message}")

    with open_harness() as harness:
        executor = harness.start_navtree(build_guarded_drive(node_count), "serve:=true")
        navigator.wait_for_server()
        for client in services.values():
            client.wait_for_service()
        address = re.findall(r"live view: (\S+)", executor.log)[0]
        # Each step ends at the named server event, or at its response if that is None.
        steps: list[tuple[str, Callable[[], object], str | None]] = [
            (
                "goal to first motion",
                lambda: wait_for_future(navigator.send_goal_async(goal)),
                "long",
            ),
            ("pause to cancel", lambda: call_service("pause"), "cancel"),
            ("resume to motion", lambda: call_service("resume"), "long"),
            ("reload to its response", lambda: call_service("reload"), None),
            ("page and its first data", lambda: fetch_page(address), None),
            ("cancel to cancel", lambda: call_service("cancel"), "cancel"),
        ]
        for name, send_request, event_kind in steps * (MISSION_COUNT + 1):
            # Otherwise each request would follow the previous response, at a fixed tick phase.
            time.sleep(TICK_PERIOD * rng.uniform(1, 2))
            sent = time.time()
            send_request()
            delays[name].append(
                (harness.wait_for_event(event_kind, sent) if event_kind else time.time()) - sent
            )
        sent = time.time()
        wait_for_future(navigator.send_goal_async(goal))
        harness.wait_for_event("long", sent)
        cpu = measure_cpu_percent(executor.pid, MEASUREMENT_SECONDS / 2)
        harness.require_active_goal()
    node.destroy_node()
    # The first mission waits for discovery.
    medians = {name: 1000 * statistics.median(times[1:]) for name, times in delays.items()}
    return {name: f"{value:.2f}" for name, value in (medians | {"CPU %": cpu}).items()}


def main() -> None:
    rclpy.init(args=[], domain_id=DOMAIN)
    columns = [measure_requests(node_count) for node_count in NODE_COUNTS]
    rclpy.shutdown()
    print_table(
        ["median ms", *(f"{node_count:,} nodes" for node_count in NODE_COUNTS)],
        *([name, *(column[name] for column in columns)] for name in columns[0]),
    )
