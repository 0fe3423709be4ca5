"""Wall time of each `navtree` command, on a guarded drive in trees of several sizes."""

import tempfile
from pathlib import Path

from harness import print_table, time_command

NODE_COUNTS = [20, 2_000, 20_000]
DRIVE = ["tree.xml", "--input", "goal=3;1;0"]
COMMANDS = {
    "check": ["check", "tree.xml"],
    "trace, 100 ticks": ["trace", *DRIVE, "--ticks", "100", "--leaf", "NavigateToWaypoint=R"],
    "sim": ["sim", *DRIVE],
    "sim --record": ["sim", *DRIVE, "--record", "run.mcap"],
    "replay": ["replay", "run.mcap"],
    "report": ["report", "run.mcap"],
}


def build_guarded_drive(node_count: int) -> str:
    """Every node is ticked in every tick, and each group of ten has a key of its own."""
    conditions = '<ScriptCondition code="k{0} != 1"/>' * 8
    group = f'<Sequence><Script code="k{{0}} := 0"/>{conditions}</Sequence>\n'
    guards = "".join(map(group.format, range(node_count // 10)))
    drive = '<Timeout msec="1h"><NavigateToWaypoint goal="{goal}"/></Timeout>'
    return f"<ReactiveSequence>{guards}{drive}</ReactiveSequence>"


def measure_commands(node_count: int) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "tree.xml").write_text(build_guarded_drive(node_count))
        best = (
            min(time_command(Path(name), *arguments) for _ in range(3))
            for arguments in COMMANDS.values()
        )
        return [f"{1000 * seconds:.1f}" for seconds in best]


def main() -> None:
    headers = ["ms", *(f"{node_count:,} nodes" for node_count in NODE_COUNTS)]
    print_table(headers, *zip(COMMANDS, *map(measure_commands, NODE_COUNTS), strict=True))
