"""Latency from a deadline to its cancel request and from a result to the next goal."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from harness import (
    BARE_R2R,
    SEED,
    Harness,
    compute_median_and_p99,
    list_navtree_nodes,
    open_harness,
    print_table,
    read_integer_setting,
    rotate_order,
    wait_until,
)

ROUND_COUNT = read_integer_setting("ROUNDS", 10)
CYCLE_COUNT = read_integer_setting("CYCLES", 100)
# The first cycles include discovery.
WARMUP_CYCLE_COUNT = 2
# The range is a whole number of periods at 20 Hz and at 100 Hz, so all phases are equally likely.
TIMEOUTS_MS = range(40, 90)
CYCLE_EVENTS = ["short", "success", "long", "cancel"]
SHORT_GOAL = '<NavigateToWaypoint goal="0;0;0"/>'
TIMED_GOAL = '<Timeout msec="{timeout_ms}"><NavigateToWaypoint goal="0.5;0;0"/></Timeout>'
METRICS = ["deadline to cancel", "result to next goal"]

# Starts a client that runs one cycle for each timeout, in milliseconds.
StartClient = Callable[[Harness, Sequence[int]], object]


def build_cycles(short_goal: str, timed_goal: str, timeouts_ms: Sequence[int]) -> str:
    """Returns a loop that sets `{timeout_ms}`. Unrolling it would multiply the peer's clients."""
    # BehaviorTree.CPP converts a string entry to Sleep's unsigned port, but rejects an int entry.
    return f"""
<LoopString queue="{";".join(map(str, timeouts_ms))}" value="{{timeout_ms}}"><Sequence>
  {short_goal}
  <ForceSuccess>{timed_goal}</ForceSuccess>
</Sequence></LoopString>"""


def compute_latencies(
    events: Sequence[tuple[str, float]], timeouts_ms: Sequence[int]
) -> list[tuple[float, float]]:
    """Returns `METRICS` for each cycle after the warm-up, in milliseconds.

    The deadline is the server's receipt of the timed goal plus that goal's timeout.
    """
    starts = [index for index, (kind, _) in enumerate(events) if kind == CYCLE_EVENTS[0]]
    cycles = [events[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    latencies = []
    for cycle, timeout_ms in list(zip(cycles, timeouts_ms, strict=True))[WARMUP_CYCLE_COUNT:]:
        if [kind for kind, _ in cycle] != CYCLE_EVENTS:
            raise RuntimeError(f"expected the server events {CYCLE_EVENTS}, got {cycle}")
        _, result, goal, cancel = (event_time for _, event_time in cycle)
        latencies.append((1000 * (cancel - goal) - timeout_ms, 1000 * (goal - result)))
    return latencies


def measure_cycles(start_client: StartClient, seed: int) -> list[tuple[float, float]]:
    """`seed` determines the timeouts here, and the short goals' durations in the server."""
    timeouts_ms = random.Random(seed).choices(TIMEOUTS_MS, k=WARMUP_CYCLE_COUNT + CYCLE_COUNT)
    with open_harness((BARE_R2R, "server", str(seed))) as harness:

        def is_finished() -> bool:
            kinds = [kind for kind, _ in harness.read_events()]
            return kinds.count("long") >= len(timeouts_ms) and kinds[-1] == "cancel"

        start_client(harness, timeouts_ms)
        wait_until(
            is_finished, "the last cancel", poll_interval=1, timeout=40 + 0.3 * len(timeouts_ms)
        )
        return compute_latencies(harness.read_events(), timeouts_ms)


def compare_clients(clients: Mapping[str, StartClient]) -> None:
    """Prints each client's latencies, and compares the first client with each other one."""
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in clients}
    for round_index in range(ROUND_COUNT):
        for name in rotate_order(list(clients), round_index):
            samples[name] += measure_cycles(clients[name], SEED + round_index)
    first, *peers = clients
    rows = [["ms", *clients, *(f"{first} {sign} {peer}" for peer in peers for sign in "-/")]]
    for metric_index, metric in enumerate(METRICS):
        summaries = [
            compute_median_and_p99([cycle[metric_index] for cycle in cycles])
            for cycles in samples.values()
        ]
        for statistic_index, statistic in enumerate(["median", "99th percentile"]):
            value, *peer_values = (summary[statistic_index] for summary in summaries)
            cells = [f"{latency:.3f}" for latency in (value, *peer_values)]
            for peer_value in peer_values:
                # "deadline to cancel" is negative if the goal took longer to arrive than its cancel.
                ratio = f"{value / peer_value:.3f}" if min(value, peer_value) > 0 else "n/a"
                cells += [f"{value - peer_value:+.3f}", ratio]
            rows.append([f"{metric}, {statistic}", *cells])
    print(f"seed {SEED}, {ROUND_COUNT} rounds of {CYCLE_COUNT} cycles")
    print_table(*rows)


def start_navtree(program: str, harness: Harness, timeouts_ms: Sequence[int]) -> None:
    harness.start_navtree(build_cycles(SHORT_GOAL, TIMED_GOAL, timeouts_ms), program=program)


def start_bare_client(harness: Harness, timeouts_ms: Sequence[int]) -> None:
    harness.start_process(BARE_R2R, "client", *map(str, timeouts_ms))


def main() -> None:
    clients: dict[str, StartClient] = {
        name: partial(start_navtree, program) for name, program in list_navtree_nodes().items()
    }
    compare_clients(clients | {"bare r2r": start_bare_client})
