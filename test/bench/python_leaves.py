"""Leaves in Python: ticks beside py_trees, a call's round trip, and cancels beside a busy leaf."""

import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import py_trees
from harness import (
    Harness,
    compute_median_and_p99,
    open_harness,
    print_table,
    read_integer_setting,
    time_command,
)
from processes import Process
from reactions import CYCLE_COUNT, SHORT_GOAL, TIMED_GOAL, build_cycles, compare_clients

ROUND_COUNT = read_integer_setting("ROUNDS", 5)
NODE_COUNT, CONDITION_COUNT = 1000, 10
# The root, and the leaf that keeps it running.
FILLER_COUNT = NODE_COUNT - CONDITION_COUNT - 2
TICK_COUNT = 20 * CYCLE_COUNT

LEAVES = """
import atexit, pathlib, time
import navtree

times, call_count = [], 0

@navtree.condition
def is_below(limit: int) -> bool:
    global call_count
    call_count += 1
    return call_count < limit

@navtree.action
def record_time() -> None:
    times.append(time.perf_counter())

@navtree.action
def spin_forever() -> None:
    while True:
        pass

@atexit.register
def write_results():
    pathlib.Path(__file__).with_name("results").write_text(" ".join(map(str, [call_count, *times])))
"""


class IsBelow(py_trees.behaviour.Behaviour):  # type: ignore[misc, unused-ignore]
    call_count = 0

    def update(self) -> py_trees.common.Status:
        IsBelow.call_count += 1
        status = py_trees.common.Status
        return status.SUCCESS if IsBelow.call_count < 10**9 else status.FAILURE


def time_peer_tick() -> float:
    children: list[py_trees.behaviour.Behaviour] = [
        *(IsBelow("condition") for _ in range(CONDITION_COUNT)),
        *(py_trees.behaviours.Success("filler") for _ in range(FILLER_COUNT)),
        py_trees.behaviours.Running("drive"),
    ]
    # The root alone: a `BehaviourTree` would add its visitors and handlers.
    root = py_trees.composites.Sequence("root", memory=False, children=children)
    root.tick_once()
    start_time = time.perf_counter()
    for _ in range(CYCLE_COUNT):
        root.tick_once()
    return (time.perf_counter() - start_time) / CYCLE_COUNT


def time_navtree_tick(directory: Path) -> float:
    """A trace waits for each tick's calls, so its wall time includes them and their transport."""

    def time_trace(tick_count: int) -> tuple[float, int]:
        flags = ["--nodes=leaves.py", f"--python={sys.executable}", f"--ticks={tick_count}"]
        seconds = time_command(directory, "trace", "tree.xml", "--quiet", *flags)
        return seconds, int((directory / "results").read_text())

    # Each condition's first result takes a tick.
    warmup_count = 2 * CONDITION_COUNT
    (overhead, warmup_calls), (total, calls) = map(
        time_trace, (warmup_count, warmup_count + TICK_COUNT)
    )
    if calls - warmup_calls != TICK_COUNT * CONDITION_COUNT:
        raise RuntimeError(f"{TICK_COUNT} ticks made {calls - warmup_calls} calls")
    return (total - overhead) / TICK_COUNT


def compare_ticks() -> None:
    children = '<IsBelow limit="1000000000"/>' * CONDITION_COUNT + "<AlwaysSuccess/>" * FILLER_COUNT
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "leaves.py").write_text(LEAVES)
        tree = f"<ReactiveSequence>{children}<AlwaysRunning/></ReactiveSequence>"
        (directory / "tree.xml").write_text(tree)
        rounds = [(time_navtree_tick(directory), time_peer_tick()) for _ in range(ROUND_COUNT)]
    own, peer = (sorted(column)[ROUND_COUNT // 2] for column in zip(*rounds, strict=True))
    print_table(
        ["µs per tick, median", "navtree", f"py_trees {version('py_trees')}", "ratio"],
        [
            f"{NODE_COUNT} nodes, {CONDITION_COUNT} conditions in Python",
            *(f"{seconds * 1e6:.0f}" for seconds in (own, peer)),
            f"{peer / own:.1f}x",
        ],
    )


def start_with_leaves(harness: Harness, tree: str) -> Process:
    nodes_file = harness.write_file("leaves.py", LEAVES)
    parameters = [f"nodes_file:={nodes_file}", f"python_executable:={sys.executable}"]
    return harness.start_navtree(tree, *parameters)


def measure_round_trips() -> None:
    """From one leaf's code to the next's: a result, a tick of the node, and a call."""
    # The pause lets every thread go idle, and keeps within the budget of extra ticks.
    cycle = '<Sequence><Sleep msec="10"/><RecordTime/><RecordTime/></Sequence>'
    with open_harness() as harness:
        executor = start_with_leaves(
            harness, f'<Repeat num_cycles="{10 * CYCLE_COUNT}">{cycle}</Repeat>'
        )
        if executor.wait_for_exit(timeout=60 + CYCLE_COUNT) != 0:
            raise RuntimeError("the mission did not succeed")
        _, *times = map(float, (harness.directory / "results").read_text().split())
    round_trips = [1000 * (end - start) for start, end in zip(times[::2], times[1::2], strict=True)]
    print_table(
        ["ms", "median", "99th percentile"],
        ["a call's round trip", *(f"{it:.3f}" for it in compute_median_and_p99(round_trips))],
    )


def start_cycles(neighbour: str, harness: Harness, timeouts_ms: Sequence[int]) -> None:
    cycles = build_cycles(SHORT_GOAL, TIMED_GOAL, timeouts_ms)
    start_with_leaves(harness, f'<Parallel success_count="1">{neighbour}{cycles}</Parallel>')


def main() -> None:
    compare_ticks()
    measure_round_trips()
    neighbours = {"beside a leaf that spins": "<SpinForever/>", "alone": "<AlwaysRunning/>"}
    compare_clients({name: partial(start_cycles, node) for name, node in neighbours.items()})
