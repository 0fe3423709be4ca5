"""Tick lateness and CPU with a long path or a high-rate topic."""

import re

from harness import (
    BARE_R2R,
    MEASUREMENT_SECONDS,
    Harness,
    measure_cpu_percent,
    open_harness,
    print_table,
    wait_until,
)

NODES = """nodes:
  IsClear: {test: sensor_msgs/Range, name: range, success: range > 1}
"""
PLAN_AND_FOLLOW = """<PipelineSequence>
  <RateController hz="{rate_hz}">
    <ComputePathToPose goal="1;0;0" path="{{path}}"/>
  </RateController>
  <FollowPath path="{{path}}"/>
</PipelineSequence>"""
TOPIC_CONDITION = (
    """<ReactiveFallback><IsClear/><NavigateToWaypoint goal="0.5;0;0"/></ReactiveFallback>"""
)


def measure_load(harness: Harness, tree: str) -> list[str]:
    """Returns the overruns, the median and 99th percentile of tick lateness, and the CPU usage."""
    nodes_file = harness.write_file("nodes.yaml", NODES)
    executor = harness.start_navtree(tree, f"nodes_file:={nodes_file}", "tick_rate:=100")
    wait_until(lambda: "ready: the mission starts" in executor.log, "the mission to start")
    cpu = measure_cpu_percent(executor.pid, MEASUREMENT_SECONDS)
    executor.popen.terminate()
    executor.popen.wait()
    log = executor.log
    if "ended by signal" not in log:
        raise RuntimeError("the mission ended during the measurement")
    return [*re.findall(r"(\d+) (?:overruns|us)", log), f"{cpu:.2f}"]


def measure_paths(pose_count: int, rate_hz: int) -> list[str]:
    with open_harness() as harness:
        planner = harness.start_process(BARE_R2R, "planner", str(pose_count))
        cells = measure_load(harness, PLAN_AND_FOLLOW.format(rate_hz=rate_hz))
        path_count = planner.log.split().count("path")
        # RateController's period starts at the planner's result, so the rate is below `rate_hz`.
        if path_count < (min_path_count := rate_hz * MEASUREMENT_SECONDS / 2):
            raise RuntimeError(f"expected at least {min_path_count:g} paths, got {path_count}")
    return [f"paths of {pose_count:,} poses at {rate_hz} Hz", *cells, str(path_count)]


def measure_topic(rate_hz: int) -> list[str]:
    with open_harness() as harness:
        harness.start_process(BARE_R2R, "sensor", str(rate_hz))
        cells = measure_load(harness, TOPIC_CONDITION)
        # The drive starts only if the condition has a message, and is halted if that expires.
        if (kinds := [kind for kind, _ in harness.read_events()]) != ["long", "cancel"]:
            raise RuntimeError(f"expected one uninterrupted drive, got the server events {kinds}")
    return [f"a condition on a {rate_hz:,} Hz topic", *cells, ""]


def main() -> None:
    print_table(
        ["at 100 Hz", "overruns", "tick late, median us", "99th percentile", "CPU %", "paths"],
        measure_paths(100, 1),
        measure_paths(10_000, 1),
        # At 1 Hz a path can delay only 1% of the ticks, which the 99th percentile does not show.
        measure_paths(10_000, 10),
        measure_topic(10),
        measure_topic(1000),
    )
