"""Start-up time, CPU, memory, tick lateness, and the guard's latency after SIGKILL."""

import re
import statistics
import time
from collections.abc import Callable

from harness import (
    BARE_R2R,
    MEASUREMENT_SECONDS,
    list_process_ids,
    measure_cpu_percent,
    open_harness,
    print_table,
    read_integer_setting,
    read_pss_mib,
    wait_until,
)

ENDLESS_DRIVE = '<NavigateToWaypoint goal="0.5;0;0"/>'
START_COUNT = read_integer_setting("ROUNDS", 10)


def measure_startup_and_sigkill() -> None:
    starts, bare_starts, cancel_latencies = [], [], []
    for _ in range(START_COUNT):
        with open_harness() as harness:
            time.sleep(1)
            started = time.time()
            executor = harness.start_navtree(ENDLESS_DRIVE)
            starts.append(harness.wait_for_event("long", started) - started)
            time.sleep(0.3)
            killed = time.time()
            executor.popen.kill()
            cancel_latencies.append(harness.wait_for_event("cancel", killed) - killed)
        with open_harness() as harness:
            time.sleep(1)
            started = time.time()
            harness.start_process(BARE_R2R, "client", "50")
            bare_starts.append(harness.wait_for_event("short", started) - started)
    rows = {
        "start to first goal": starts,
        "the same for bare r2r": bare_starts,
        "SIGKILL to cancel": cancel_latencies,
    }
    aggregates: list[Callable[[list[float]], float]] = [min, statistics.median, max]
    print_table(
        ["ms", "best", "median", "worst"],
        *(
            [name, *(f"{1000 * aggregate(times):.1f}" for aggregate in aggregates)]
            for name, times in rows.items()
        ),
    )


def measure_steady_state(rate: int) -> list[str]:
    with open_harness() as harness:
        executor = harness.start_navtree(ENDLESS_DRIVE, f"tick_rate:={rate}")
        harness.wait_for_event("long", 0)
        cpu = measure_cpu_percent(executor.pid, MEASUREMENT_SECONDS)
        memory = [f"{read_pss_mib(pid):.1f}" for pid in list_process_ids(executor.pid)]
        harness.require_active_goal()
        executor.popen.terminate()
        wait_until(lambda: executor.popen.poll() is not None, "the executor to exit")
        lateness = re.findall(r"(\d+) us", executor.log)
    return [f"{rate} Hz", *lateness, f"{cpu:.2f}", *memory]


def main() -> None:
    measure_startup_and_sigkill()
    print()
    headers = ["tick late, median us", "99th percentile", "CPU %", "PSS MiB", "guard's PSS"]
    print_table(["navigating at", *headers], measure_steady_state(20), measure_steady_state(100))
