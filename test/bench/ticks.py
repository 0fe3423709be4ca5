"""Ticks, loading and memory, side by side with BehaviorTree.CPP in `behaviortreepy`.

Times are CPU times, and each is the best of a few rounds in which the engines alternate. navtree is
timed through its program, less a run that does nothing, and the peer less the Python call.
"""

import json
import multiprocessing
import os
import random
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import behaviortreepy
from harness import list_builds, read_integer_setting, read_peak_rss_bytes, rotate_order
from tick_trees import build_document, build_memory_trees, build_tick_trees

ROUND_COUNT = read_integer_setting("ROUNDS", 3)
SECONDS_PER_ROUND = 0.15

ONE_NODE_TREE = build_document("<AlwaysSuccess/>")
BUILDS = list_builds("navtree", "NAVTREE_BENCH_BASELINE_CLI")

# Maps a repetition count to the CPU seconds of that work, and of the overhead that these include.
Timer = Callable[[int], tuple[float, float]]


def measure_cpu_seconds(*command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_navtree_ticks(program: str, file: Path, count: int) -> tuple[float, float]:
    trace = partial(measure_cpu_seconds, program, "trace", str(file), "--quiet", "--ticks")
    # The first tick is excluded, as it is for the peer.
    return trace(str(count + 1)), trace("1")


def time_navtree_loads(program: str, file: Path, count: int) -> tuple[float, float]:
    check = partial(measure_cpu_seconds, program, "check", "--json", str(file))
    return check(*[str(file)] * count), check()


def time_peer_calls(xml: str, count: int) -> float:
    factory = behaviortreepy.BehaviorTreeFactory()
    tree = factory.create_tree_from_text(xml)
    tick = tree.tick_exactly_once
    tick()
    start = time.process_time()
    for _ in range(count):
        tick()
    return time.process_time() - start


def time_peer_ticks(file: Path, count: int) -> tuple[float, float]:
    """The overhead is a one-node tree's ticks: an upper bound of the cost of the Python calls."""
    return time_peer_calls(file.read_text(), count), time_peer_calls(ONE_NODE_TREE, count)


def time_peer_loads(file: Path, count: int) -> tuple[float, float]:
    factory, xml, seconds = behaviortreepy.BehaviorTreeFactory(), file.read_text(), 0.0
    for _ in range(count):
        start = time.process_time()
        tree = factory.create_tree_from_text(xml)
        seconds += time.process_time() - start
        del tree
    return seconds, 0.0


def require_same_work(file: Path) -> None:
    """The times compare only if both engines take the same path through the tree."""
    trace = subprocess.check_output(["navtree", "trace", str(file), "--json", "--ticks=20"])
    ours = json.loads(trace)["blackboard"]
    factory = behaviortreepy.BehaviorTreeFactory()
    tree = factory.create_tree_from_text(file.read_text())
    for _ in range(20):
        tree.tick_exactly_once()
    theirs = {key: tree.root_blackboard().get_string(key) for key in ours}
    if ours != theirs:
        raise RuntimeError(f"the blackboards differ: {ours} here, and {theirs} in the peer")


def calibrate_count(timer: Timer) -> int:
    """Returns the repetition count that takes about `SECONDS_PER_ROUND`."""
    count = 1
    while True:
        total, overhead = timer(count)
        if total - overhead >= SECONDS_PER_ROUND / 4:
            return max(1, round(count * SECONDS_PER_ROUND / (total - overhead)))
        count *= 4


def measure_seconds_per_call(timers: dict[str, Timer]) -> dict[str, float]:
    counts = {name: calibrate_count(timer) for name, timer in timers.items()}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in timers}
    for round_index in range(ROUND_COUNT):
        for name in rotate_order(list(timers), round_index):
            samples[name].append(timers[name](counts[name]))
    # The minimum of the differences would select the round with the slowest overhead run.
    return {
        name: (min(total for total, _ in rounds) - min(overhead for _, overhead in rounds))
        / counts[name]
        for name, rounds in samples.items()
    }


def measure_navtree_peak(file: Path) -> int:
    # The warning about the unused input is printed after loading, before the first tick.
    command = ["navtree", "trace", str(file), "--quiet", f"--ticks={2**60}", "--input=unused=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        process.stderr.readline()
        peak = read_peak_rss_bytes(process.pid)
        process.kill()
    return peak


def measure_peer_growth(file: Path) -> int:
    factory, xml = behaviortreepy.BehaviorTreeFactory(), file.read_text()
    before = read_peak_rss_bytes(os.getpid())
    factory.create_tree_from_text(xml)
    return read_peak_rss_bytes(os.getpid()) - before


def count_nodes(file: Path) -> int:
    report = subprocess.check_output(["navtree", "check", "--json", str(file)])
    return int(json.loads(report)["files"][0]["trees"][0]["nodes"])


def print_row(*cells: str) -> None:
    print(
        f"| {cells[0]:24} | " + " | ".join(f"{cell:>11}" for cell in cells[1:]) + " |", flush=True
    )


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("-" * 24, *["-" * 10 + ":"] * (len(titles) - 1))


def compare_times(trees: dict[str, str], file: Path) -> None:
    """Each ratio is the time in the column before it, divided by navtree's."""
    peers = [*list(BUILDS)[1:], "peer"]
    peer_titles = [title for peer in peers for title in (peer.capitalize(), "Ratio")]
    print_header("Tree", "Nodes", "Tick, ns", *peer_titles, "Load, µs", *peer_titles)
    metrics = [
        (time_navtree_ticks, time_peer_ticks, 1e9),
        (time_navtree_loads, time_peer_loads, 1e6),
    ]
    ratios: list[dict[str, list[float]]] = [{peer: [] for peer in peers} for _ in metrics]
    for tree_name, xml in trees.items():
        file.write_text(xml)
        require_same_work(file)
        cells = []
        for (time_navtree, time_peer, scale), metric_ratios in zip(metrics, ratios, strict=True):
            timers: dict[str, Timer] = {
                name: partial(time_navtree, program, file) for name, program in BUILDS.items()
            }
            seconds = measure_seconds_per_call(timers | {"peer": partial(time_peer, file)})
            cells.append(f"{seconds['navtree'] * scale:,.0f}")
            for peer in peers:
                metric_ratios[peer].append(ratio := seconds[peer] / seconds["navtree"])
                cells += [f"{seconds[peer] * scale:,.0f}", f"{ratio:.2f}x"]
        print_row(tree_name, f"{count_nodes(file):,}", *cells)
    # The peer's thread for each Timeout makes outliers, which the median is insensitive to.
    aggregates: dict[str, Callable[[list[float]], float]] = {
        "Geometric mean": statistics.geometric_mean,
        "Median": statistics.median,
    }
    for label, aggregate in aggregates.items():
        cells = []
        for metric_ratios in ratios:
            cells.append("")
            for peer in peers:
                cells += ["", f"{aggregate(metric_ratios[peer]):.2f}x"]
        print_row(label, "", *cells)


def compare_memory(trees: dict[str, str], file: Path) -> None:
    print_header("Peak memory", "Nodes", "Bytes/node", "Peer", "Ratio")
    file.write_text(ONE_NODE_TREE)
    empty = measure_navtree_peak(file)
    for name, xml in trees.items():
        file.write_text(xml)
        # A new process, as this one would reuse what earlier trees have freed.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            theirs = process.submit(measure_peer_growth, file).result()
        ours, nodes = measure_navtree_peak(file) - empty, count_nodes(file)
        sizes = f"{ours / nodes:,.0f}", f"{theirs / nodes:,.0f}", f"{theirs / ours:.1f}x"
        print_row(name, f"{nodes:,}", *sizes)


def main() -> None:
    # A new seed in each run prevents tuning for the generated trees.
    seed = read_integer_setting("SEED", random.randrange(10**6))
    print(f"navtree beside behaviortreepy {behaviortreepy.__version__}, with seed {seed}")
    with tempfile.TemporaryDirectory() as directory:
        compare_times(build_tick_trees(seed), Path(directory, "t.xml"))
        compare_memory(build_memory_trees(seed), Path(directory, "t.xml"))


if __name__ == "__main__":
    main()
