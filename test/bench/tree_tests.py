"""Wall time of `navtree test` at a usual size and at ten times that, and of loading a nodes file."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from commands import build_guarded_drive
from harness import print_table, read_integer_setting, time_command

ROOT = Path(__file__).resolve().parents[2]
REPEAT_COUNT = read_integer_setting("REPEATS", 3)
# Divides every size, for a quick trial.
SIZE_DIVISOR = read_integer_setting("SIZE_DIVISOR", 1)
FALLBACK_TEST = """
  - name: detour {index}
    seed: {index}
    runs: {run_count}
    expect:
      result: success
      near: 3;1
      events: [{{halted: NavigateDirect}}, {{goal: navigate_to_pose, to: 3;1}}]
      never: [{{robot: collided}}]"""

Command = tuple[dict[str, str], list[str]]


def create_test_command(tree: str, tests: str) -> Command:
    files = {"tree.xml": tree, "tree.test.yaml": f"tree: tree.xml\ntests:{tests}\n"}
    return files, ["test", "tree.test.yaml"]


def create_fallback_tests(test_count: int, run_count: int) -> Command:
    tests = (FALLBACK_TEST.format(index=index, run_count=run_count) for index in range(test_count))
    return create_test_command((ROOT / "trees/fallback.xml").read_text(), "".join(tests))


def create_large_tree_test(node_count: int) -> Command:
    test = " [{name: drive, inputs: {goal: 3;1;0}, expect: {events: [{succeeded: Timeout}]}}]"
    return create_test_command(build_guarded_drive(node_count), test)


def create_endless_test(minute_count: int) -> Command:
    tree = '<Repeat num_cycles="-1"><Timeout msec="8s"><Spin spin_dist="3"/></Timeout></Repeat>'
    expect = "{result: running, never: [{failed: Timeout}]}"
    test = f" [{{name: spin, time_limit: {minute_count}min, expect: {expect}}}]"
    return create_test_command(tree, test)


def create_nodes_check(leaf_count: int) -> Command:
    indices = range(leaf_count)
    nodes = "".join(f"  Leaf{i}: {{service: std_srvs/Trigger, name: server{i}}}\n" for i in indices)
    leaves = "".join(f"<Leaf{index}/>" for index in indices)
    files = {"tree.xml": f"<Sequence>{leaves}</Sequence>", "nodes.yaml": f"nodes:\n{nodes}"}
    return files, ["check", "tree.xml", "--nodes", "nodes.yaml"]


CASES: dict[str, tuple[int, Callable[[int], Command]]] = {
    "test: tests in a file": (50, lambda size: create_fallback_tests(size, 1)),
    "test: runs of a test": (200, lambda size: create_fallback_tests(1, size)),
    "test: nodes of a tree": (200, create_large_tree_test),
    "test: minutes of an endless tree": (60, create_endless_test),
    "check: declared leaves": (1000, create_nodes_check),
}


def measure_command(command: Command) -> float:
    files, arguments = command
    with tempfile.TemporaryDirectory() as directory:
        for name, text in files.items():
            Path(directory, name).write_text(text)
        return min(time_command(Path(directory), *arguments) for _ in range(REPEAT_COUNT))


def main() -> None:
    rows = []
    for name, (default_size, create_command) in CASES.items():
        size = max(1, default_size // SIZE_DIVISOR)
        usual, large = (measure_command(create_command(factor * size)) for factor in (1, 10))
        times = [f"{1000 * usual:.0f}", f"{1000 * large:.0f}", f"{large / usual:.1f}"]
        rows.append([name, f"{size:,}", *times])
    print_table(["", "usual size", "ms", "ms at 10x", "ratio"], *rows)
