"""The real-time factor of `navtree sim` on the fallback mission, on one core."""

import json
import os
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUN_COUNT = 2000
SCENARIOS = ["depot", "every_key"]


def read_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_scenario(scenario: str) -> tuple[float, float]:
    """Returns the simulated time and the CPU time, in seconds."""
    before = read_children_cpu_seconds()
    # The exit code is that of the missions, some of which are meant to fail.
    result = subprocess.run(
        ["navtree", "sim", "trees/fallback.xml", "--json", f"--runs={RUN_COUNT}"]
        + [f"--scenario=config/scenarios/{scenario}.yaml"],
        cwd=ROOT,
        env=os.environ | {"RAYON_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=False,
    )
    return json.loads(result.stdout)["simulated_seconds"], read_children_cpu_seconds() - before


def main() -> None:
    print(f"{'scenario':<10} {'runs':>5} {'simulated s':>12} {'CPU s':>6} {'x real time':>12}")
    for scenario in SCENARIOS:
        simulated, cpu = measure_scenario(scenario)
        print(
            f"{scenario:<10} {RUN_COUNT:>5} {simulated:>12,.0f} {cpu:>6.2f} {simulated / cpu:>12,.0f}"
        )


if __name__ == "__main__":
    main()
