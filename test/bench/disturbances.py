"""Cancel latency beside a large topic, and on a lossy link."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

from harness import (
    BARE_R2R,
    MEASUREMENT_SECONDS,
    Harness,
    compute_median_and_p99,
    open_harness,
    print_table,
    read_pss_mib,
)
from processes import Process
from reactions import CYCLE_COUNT, SHORT_GOAL, TIMED_GOAL, build_cycles, compare_clients

NODES = "nodes: {HasImage: {test: sensor_msgs/Image, name: image, success: width > 0}}"
LOSS_PERCENT = 10


def start_beside_camera(condition: str, harness: Harness, body: str) -> Process:
    harness.start_process(BARE_R2R, "camera", "30")
    nodes_file = harness.write_file("nodes.yaml", NODES)
    tree = f"<ReactiveSequence>{condition}{body}</ReactiveSequence>"
    return harness.start_navtree(tree, f"nodes_file:={nodes_file}")


def start_cycles(condition: str, harness: Harness, timeouts_ms: Sequence[int]) -> None:
    start_beside_camera(condition, harness, build_cycles(SHORT_GOAL, TIMED_GOAL, timeouts_ms))


def measure_memory() -> list[str]:
    """Returns the node's PSS at three times, while a condition reads the camera."""
    with open_harness() as harness:
        executor = start_beside_camera("<HasImage/>", harness, TIMED_GOAL.format(timeout_ms="1h"))
        harness.wait_for_event("long", 0)
        cells = []
        for _ in range(3):
            time.sleep(MEASUREMENT_SECONDS)
            cells.append(f"{read_pss_mib(executor.pid):.1f}")
        harness.require_active_goal()
    return cells


def measure_lossy_cancels() -> list[float]:
    """Returns the milliseconds from each cancel's log line to its first arrival at the server."""
    drive = TIMED_GOAL.format(timeout_ms=400)
    tree = f'<Repeat num_cycles="{CYCLE_COUNT}"><ForceSuccess>{drive}</ForceSuccess></Repeat>'
    with open_harness() as harness:
        # The server's own lost replies wait for its default heartbeat of 3 s.
        timeouts = [f"{name}_timeout:=60" for name in ["startup", "server", "cancel", "stop"]]
        executor = harness.start_navtree(tree, *timeouts)
        if executor.wait_for_exit(timeout=60 + 3 * CYCLE_COUNT) != 0:
            raise RuntimeError("the mission did not succeed")
        send_times = re.findall(r"\[([\d.]+)\] \[navtree\]: cancelling goal", executor.log)
        goal_times = [event_time for kind, event_time in harness.read_events() if kind == "long"]
        arrival_times = [harness.wait_for_event("cancel", goal_time) for goal_time in goal_times]
    pairs = zip(send_times, arrival_times, strict=True)
    return [1000 * (arrival_time - float(send_time)) for send_time, arrival_time in pairs]


def main() -> None:
    conditions = {"reading 1 MB at 30 Hz": "<HasImage/>", "not reading it": "<AlwaysSuccess/>"}
    compare_clients({name: partial(start_cycles, node) for name, node in conditions.items()})
    times = [f"after {count * MEASUREMENT_SECONDS} s" for count in (1, 2, 3)]
    print_table(["PSS MiB", *times], ["reading 1 MB at 30 Hz", *measure_memory()])
    with tempfile.TemporaryDirectory() as directory:
        source, library = Path(__file__).with_name("packet_loss.cpp"), f"{directory}/packet_loss.so"
        subprocess.run(["g++", "-shared", "-fPIC", "-o", library, source], check=True)
        # Shared memory would bypass the loss.
        variables = {"LD_PRELOAD": library, "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
        with patch.dict(os.environ, variables, PACKET_LOSS=str(LOSS_PERCENT)):
            latencies = measure_lossy_cancels()
    cells = [f"{value:.1f}" for value in (compute_median_and_p99(latencies)[0], max(latencies))]
    print_table(
        [f"{LOSS_PERCENT}% packet loss, ms", "median", f"worst of {len(latencies)}"],
        ["cancel request sent to received", *cells],
    )
