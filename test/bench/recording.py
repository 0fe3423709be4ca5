"""Overhead of recording and of a viewer, and the time to read a long recording."""

import os
import re
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

from harness import (
    MEASUREMENT_SECONDS,
    measure_cpu_percent,
    open_harness,
    print_table,
    read_peak_rss_bytes,
    read_pss_mib,
    time_command,
)

ENDLESS_DRIVE = '<Timeout msec="1h"><NavigateToWaypoint goal="0.5;0;0"/></Timeout>'
LEG = '<Timeout msec="1min"><NavigateDetour goal="{}"/></Timeout>'
PATROL = f"""<KeepRunningUntilFailure><Sequence>
{LEG.format("3;1;0")}{LEG.format("-2;-1;0")}</Sequence></KeepRunningUntilFailure>"""
HOURS = float(os.environ.get("NAVTREE_BENCH_HOURS", "8"))


def connect_viewer(port: int) -> None:
    """Reads the live event stream, as the page does, until the node exits."""
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/story")
    response = connection.getresponse()
    threading.Thread(target=response.read, daemon=True).start()


def measure_steady_state(name: str, *parameters: str, has_viewer: bool = False) -> list[str]:
    with open_harness() as harness:
        executor = harness.start_navtree(ENDLESS_DRIVE, "tick_rate:=100", *parameters)
        harness.wait_for_event("long", 0)
        if has_viewer:
            connect_viewer(int(re.findall(r"live view: .*:(\d+)", executor.log)[0]))
        cpu, memory = (
            measure_cpu_percent(executor.pid, MEASUREMENT_SECONDS),
            read_pss_mib(executor.pid),
        )
        harness.require_active_goal()
        executor.popen.terminate()
        executor.popen.wait()
        lateness = re.findall(r"(\d+) us", executor.log)
    return [name, *lateness, f"{cpu:.2f}", f"{memory:.1f}"]


def measure_time_and_peak_mib(directory: Path, *arguments: str) -> tuple[float, float]:
    peak = 0
    run = subprocess.Popen(["navtree", *arguments], cwd=directory, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        # The status of a process that has exited has no VmHWM.
        with suppress(ValueError):
            peak = read_peak_rss_bytes(run.pid)
        time.sleep(0.001)
    return time_command(directory, *arguments), peak / 2**20


def measure_long_patrol() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "patrol.xml").write_text(PATROL)
        sim = ["sim", "patrol.xml", "--time-limit", f"{HOURS}h", "--record", "patrol.mcap"]
        time_command(directory, *sim, exit_code=143)
        replay = measure_time_and_peak_mib(directory, "replay", "--quiet", "patrol.mcap")
        report = measure_time_and_peak_mib(directory, "report", "patrol.mcap")
        mcap, html = (
            (directory / f"patrol.{extension}").stat().st_size / 1e6
            for extension in ("mcap", "html")
        )
    print_table(
        [f"a patrol of {HOURS:g} h", "seconds", "peak MiB", "file, MB"],
        ["replay", *(f"{x:.2f}" for x in replay), f"{mcap:.1f}"],
        ["report", *(f"{x:.2f}" for x in report), f"{html:.1f}"],
    )


def main() -> None:
    print_table(
        ["navigating at 100 Hz", "tick late, median us", "99th percentile", "CPU %", "PSS MiB"],
        measure_steady_state("neither", "record:=false", "view:=false"),
        measure_steady_state("recording", "view:=false"),
        measure_steady_state("recording and a viewer", has_viewer=True),
    )
    print()
    measure_long_patrol()
