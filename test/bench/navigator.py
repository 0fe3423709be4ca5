"""Compares navtree with bt_navigator on the same tree, server, lifecycle client and tick rate."""

import statistics
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ament_index_python import PackageNotFoundError, get_package_prefix
from harness import (
    Harness,
    list_navtree_nodes,
    open_harness,
    print_table,
    read_integer_setting,
    rotate_order,
    wait_until,
)
from reactions import build_cycles, compare_clients

START_COUNT = read_integer_setting("ROUNDS", 9)
PACKAGE = "nav2_bt_navigator"
LIFECYCLE_CLIENT = [sys.executable, str(Path(__file__).with_name("lifecycle_client.py"))]


def build_drive(x: float) -> str:
    return f'<NavigateToPose server_name="drive" goal="0;map;{x};0;0;0;0;0;1"/>'


# Sleep comes first, so that each navigator starts the timer before it sends the goal. bt_navigator's
# action leaf blocks until the goal is acknowledged, which would otherwise count as latency.
TIMED_GOAL = f"""<Parallel success_count="1" failure_count="1">
  <Inverter><Sleep msec="{{timeout_ms}}"/></Inverter>
  {build_drive(0.5)}
</Parallel>"""


def is_nav2_missing() -> bool:
    try:
        get_package_prefix(PACKAGE)
    except PackageNotFoundError:
        print(f"skipped: the ROS that is sourced has no {PACKAGE}")
        return True
    return False


def build_command(name: str, tree: str) -> list[str]:
    """Both tick at bt_navigator's default 100 Hz."""
    if program := list_navtree_nodes().get(name):
        remaps = ["__node:=bt_navigator", "~/navigate_to_pose:=navigate_to_pose"]
        flags = [token for remap in remaps for token in ("-r", remap)]
        parameters = [f"tree_file:={tree}", "serve:=true", "autostart:=false", "tick_rate:=100"]
    else:
        program, flags = f"{get_package_prefix(PACKAGE)}/lib/{PACKAGE}/bt_navigator", []
        parameters = [
            f"default_nav_to_pose_bt_xml:={tree}",
            "navigators:=[navigate_to_pose]",
            "navigate_to_pose.plugin:=nav2_bt_navigator::NavigateToPoseNavigator",
            "wait_for_service_timeout:=10000",
            "default_server_timeout:=2000",
        ]
    return [
        program,
        "--ros-args",
        *flags,
        *(token for parameter in parameters for token in ("-p", parameter)),
    ]


def start_navigator(name: str, body: str, harness: Harness) -> tuple[float, float]:
    """Returns the times of the navigator's start and of its discovery by the lifecycle client."""
    xml = f'<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>'
    tree = harness.write_file("tree.xml", xml)
    lifecycle_client = harness.start_process(*LIFECYCLE_CLIENT, "activate", "drive")
    wait_until(lambda: "waiting" in lifecycle_client.log, "the lifecycle client to start")
    started = time.time()
    harness.start_process(*build_command(name, tree))
    wait_until(lambda: lifecycle_client.popen.poll() is not None, "the lifecycle client to exit")
    return started, float(lifecycle_client.log.split()[1])


def start_cycles(name: str, harness: Harness, timeouts_ms: Sequence[int]) -> None:
    start_navigator(name, build_cycles(build_drive(0), TIMED_GOAL, timeouts_ms), harness)


def measure_startup(name: str) -> tuple[float, float]:
    """Returns the seconds to the first goal from the process start, and from `configure`."""
    with open_harness() as harness:
        started, discovered = start_navigator(name, build_drive(0.5), harness)
        goal_time = harness.wait_for_event("long", started)
    return goal_time - started, goal_time - discovered


def compare_startup(names: list[str]) -> None:
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for round_index in range(START_COUNT):
        for name in rotate_order(names, round_index):
            samples[name].append(measure_startup(name))
    columns = []
    for name in names:
        starts, activations = zip(*samples[name], strict=True)
        columns.append([statistics.median(starts), min(starts), statistics.median(activations)])
    labels = ["start to first goal, median", "best", "configure to first goal, median"]
    rows = [["s", *names, *(f"{names[0]} / {peer}" for peer in names[1:])]]
    for label, values in zip(labels, zip(*columns, strict=True), strict=True):
        ratios = (f"{values[0] / peer_value:.2f}" for peer_value in values[1:])
        rows.append([label, *(f"{value:.3f}" for value in values), *ratios])
    print_table(*rows)


def main() -> None:
    if is_nav2_missing():
        return
    names = [*list_navtree_nodes(), "bt_navigator"]
    compare_clients({name: partial(start_cycles, name) for name in names})
    print()
    compare_startup(names)
