"""./dev bench [NAME…] runs the named benchmarks, or all. docs/performance.md has the methods."""

import importlib
import os
import sys
from pathlib import Path

BENCHMARKS = [
    "reactions",
    "footprint",
    "load",
    "disturbances",
    "missions",
    "mission_queue",
    "commands",
    "navigator",
    "on_nav2",
    "recording",
    "stats_and_page",
    "ticks",
    "python_leaves",
    "simulator",
    "tree_tests",
]

if __name__ == "__main__":
    names = sys.argv[1:] or BENCHMARKS
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"the benchmarks are: {', '.join(BENCHMARKS)}")
    sys.path.append(str(Path(__file__).parents[1] / "support"))
    from discovery import use_default_range_if_isolated

    use_default_range_if_isolated()
    print("discovery range:", os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE"))
    for name in names:
        print(f"\n== {name}", flush=True)
        importlib.import_module(name).main()
