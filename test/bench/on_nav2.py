"""CPU and memory of navtree and bt_navigator on Nav2, with its default tree and manager."""

import re
import sys
import time

from ament_index_python import get_package_share_directory
from harness import (
    BARE_R2R,
    MEASUREMENT_SECONDS,
    list_process_ids,
    measure_cpu_percent,
    open_harness,
    print_table,
    read_pss_mib,
    wait_until,
)
from navigator import LIFECYCLE_CLIENT, PACKAGE, build_command, is_nav2_missing
from processes import ROOT

TREE = "behavior_trees/navigate_to_pose_w_replanning_and_recovery.xml"
# The drive must last longer than the measurement.
LOW_SPEED_PARAMETERS = (
    "/**/controller_server: {ros__parameters: {FollowPath: {desired_linear_vel: 0.15}}}"
)
NAMES = ["navtree", "bt_navigator"]
SENSOR_RATES = [20, 200]


def measure_resources(name: str, rate: int) -> list[float]:
    """Returns the navigator's idle CPU, navigating CPU and PSS, then a bare node's CPU and PSS."""
    base = [sys.executable, str(ROOT / "test/nav2/base.py"), "--ros-args", "-p", f"rate:={rate}"]
    with open_harness(base) as harness:
        bare = harness.start_process(BARE_R2R, "listener")
        navigator = harness.start_process(
            *build_command(name, f"{get_package_share_directory(PACKAGE)}/{TREE}")
        )
        arguments = [f"map:={ROOT}/config/scenarios/depot_map.yaml", "start_bt_navigator:=false"]
        arguments.append(
            f"nav2_params_file:={harness.write_file('low_speed.yaml', LOW_SPEED_PARAMETERS)}"
        )
        nav2 = harness.start_process(
            "ros2", "launch", str(ROOT / "launch/small_nav2.launch.py"), *arguments
        )
        wait_until(lambda: "Managed nodes are active" in nav2.log, "Nav2's bring-up")
        time.sleep(4)
        idle, bare_cpu = (
            measure_cpu_percent(process.pid, MEASUREMENT_SECONDS) for process in (navigator, bare)
        )
        harness.start_process(*LIFECYCLE_CLIENT, "drive")
        wait_until(lambda: "Received a goal" in nav2.log, "the drive to start")
        time.sleep(1)
        navigating = measure_cpu_percent(navigator.pid, MEASUREMENT_SECONDS)
        # A server logs "Aborting handle" if its goal fails.
        if match := re.search("Reached the goal|Aborting handle", nav2.log):
            raise RuntimeError(f"the drive ended during the measurement: Nav2 logged {match[0]!r}")
        memory = sum(map(read_pss_mib, list_process_ids(navigator.pid)))
        return [idle, navigating, memory, bare_cpu, read_pss_mib(bare.pid)]


def main() -> None:
    if is_nav2_missing():
        return
    labels = ["CPU %, idle", "CPU %, navigating", "PSS MiB, with the guard"]
    for rate in SENSOR_RATES:
        navtree_values, peer_values = (measure_resources(name, rate) for name in NAMES)
        bare_cpu, bare_pss = navtree_values[len(labels) :]
        bare_cells = [f"{bare_cpu:.2f}", "", f"{bare_pss:.2f}"]
        rows = zip(labels, navtree_values, peer_values, bare_cells, strict=False)
        print_table(
            [f"TF and odometry at {rate} Hz", *NAMES, "bare r2r", " / ".join(NAMES)],
            *(
                [label, f"{value:.2f}", f"{peer_value:.2f}", bare_cell, f"{value / peer_value:.2f}"]
                for label, value, peer_value, bare_cell in rows
            ),
        )
