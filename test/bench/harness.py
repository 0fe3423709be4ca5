"""Starts the benchmarks' processes, and measures their CPU time and memory."""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import processes
from processes import Process, ProcessHarness, list_children, read_status_kib

DOMAIN = 77
BARE_R2R = str(Path(shutil.which("navtree_node") or "").parent / "bare_r2r")
SEED = int(os.environ.get("NAVTREE_BENCH_SEED", "1"))


def read_integer_setting(name: str, default: int) -> int:
    """Returns the environment variable NAVTREE_BENCH_`name`, or `default` if it is unset."""
    return int(os.environ.get(f"NAVTREE_BENCH_{name}", default))


MEASUREMENT_SECONDS = read_integer_setting("SECONDS", 10)


def list_builds(program: str, variable: str) -> dict[str, str]:
    """Maps "navtree" to `program`, and "baseline" to the path in `variable` if that is set."""
    baseline = os.environ.get(variable)
    if baseline and not shutil.which(baseline):
        raise RuntimeError(f"{variable} is {baseline}, which is not an executable file")
    return {"navtree": program} | ({"baseline": baseline} if baseline else {})


def list_navtree_nodes() -> dict[str, str]:
    return list_builds("navtree_node", "NAVTREE_BENCH_BASELINE_NODE")


def rotate_order(names: list[str], round_index: int) -> list[str]:
    """Returns `names` rotated by `round_index`, so that none always runs first."""
    offset = round_index % len(names)
    return names[offset:] + names[:offset]


# The benchmarks poll less often than the tests, as polling competes with the measured processes.
wait_until = partial(processes.wait_until, poll_interval=0.05)


class Harness(ProcessHarness):
    """A temporary directory, and a server that logs each request that it receives."""

    def __init__(self, directory: Path, server: Sequence[str]) -> None:
        super().__init__(directory, DOMAIN)
        self.server = self.start_process(*server)

    def start_process(self, *command: str) -> Process:
        """Runs `command` in the current directory, as a baseline's path may be relative."""
        # A shell's background job ignores SIGINT, and its children would inherit that.
        return Process(self, ["env", "--default-signal=INT", *command], cwd=None)

    def write_file(self, name: str, content: str) -> str:
        """Writes a file in the harness's directory, and returns its absolute path."""
        return str(self.directory / super().write_file(name, content))

    def start_navtree(self, tree: str, *parameters: str, program: str = "navtree_node") -> Process:
        defaults = [
            f"tree_file:={self.write_file('tree.xml', tree)}",
            "actions.navigate_to_pose:=drive",
        ]
        flags = [token for parameter in (*defaults, *parameters) for token in ("-p", parameter)]
        return self.start_process(program, "--ros-args", *flags)

    def read_events(self) -> list[tuple[str, float]]:
        """Returns the kind of each server event, and its time in seconds since the epoch."""
        lines = (line.split() for line in self.server.log.split("\n")[:-1])
        return [(tokens[0], int(tokens[1]) / 1e9) for tokens in lines if len(tokens) == 2]

    def require_active_goal(self) -> None:
        """Raises unless the server's last event is the start of a goal that never succeeds."""
        if (kinds := [kind for kind, _ in self.read_events()])[-1:] != ["long"]:
            raise RuntimeError(f"expected an active goal, but the server's events are {kinds}")

    def wait_for_event(self, kind: str, after: float) -> float:
        def find_times() -> list[float]:
            return [
                event_time
                for event_kind, event_time in self.read_events()
                if event_kind == kind and event_time > after
            ]

        return wait_until(find_times, f"the server event {kind!r}")[0]


@contextmanager
def open_harness(server: Sequence[str] = (BARE_R2R, "server", str(SEED))) -> Iterator[Harness]:
    with tempfile.TemporaryDirectory() as directory:
        harness = Harness(Path(directory), server)
        try:
            yield harness
        except Exception:
            for process in harness.processes:
                print(process.popen.args, process.log[-2000:], sep="\n", file=sys.stderr)
            raise
        finally:
            for process in reversed(harness.processes):
                process.send_signal(signal.SIGINT)
                process.popen.wait()


def list_process_ids(pid: int) -> list[int]:
    """Returns `pid` and the ids of its child processes."""
    return [pid, *list_children(pid)]


def measure_cpu_percent(pid: int, seconds: float) -> float:
    """Returns the CPU usage of `pid` and its guard over `seconds`, in percent of one core."""
    # Exclude the short-lived child process that fetches the map.
    wait_until(lambda: len(list_process_ids(pid)) <= 2, "the map fetcher to exit")
    # As clock_getcpuclockid, which also counts the threads that have ended.
    clocks = [~process_id << 3 | 2 for process_id in list_process_ids(pid)]
    started, before = time.monotonic(), sum(map(time.clock_gettime, clocks))
    time.sleep(seconds)
    return 100 * (sum(map(time.clock_gettime, clocks)) - before) / (time.monotonic() - started)


def read_pss_mib(pid: int) -> float:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(rollup[rollup.index("Pss:") + 1]) / 1024


def read_peak_rss_bytes(pid: int) -> int:
    """Requires a live process. The peak from `wait4` would include this process's, by the fork."""
    return read_status_kib(pid, "VmHWM") * 1024


def time_command(directory: Path, *arguments: str, exit_code: int = 0) -> float:
    """Returns the wall time of `navtree` with `arguments`, in seconds."""
    started = time.monotonic()
    if (
        subprocess.call(["navtree", *arguments], cwd=directory, stdout=subprocess.DEVNULL)
        != exit_code
    ):
        raise RuntimeError(f"navtree {arguments[0]} did not exit with code {exit_code}")
    return time.monotonic() - started


def compute_median_and_p99(values: Sequence[float]) -> tuple[float, float]:
    return statistics.median(values), statistics.quantiles(values, n=100, method="inclusive")[98]


def print_table(*rows: Sequence[str]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print(first.ljust(widths[0]), *cells, sep="   ", flush=True)
