"""Time of `navtree stats` and of the page, at the usual size and at ten times that."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from harness import print_table, read_integer_setting, time_command
from playwright.sync_api import Page, sync_playwright

SCALES = (1, 10)
# A week of missions of five minutes, for eight hours a day.
MISSION_COUNT = read_integer_setting("MISSIONS", 700)
PATROL_MINUTES = 6 * float(os.environ.get("NAVTREE_BENCH_HOURS", "8"))
NODE_COUNT = 200
PATROL = """<KeepRunningUntilFailure><Sequence>
<Timeout msec="1min"><NavigateDetour goal="3;1;0"/></Timeout>
<ForceSuccess><Timeout msec="2s"><NavigateDetour goal="-2;-1;0"/></Timeout></ForceSuccess>
<Timeout msec="1min"><NavigateDetour goal="-2;-1;0"/></Timeout>
</Sequence></KeepRunningUntilFailure>"""
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# Returns the milliseconds of script and layout in each of 20 frames, each after a seek.
TIME_SEEKS = """async () => {
  const [slider, times] = [document.getElementById("slider"), []];
  for (let index = 1; index <= 20; index++) {
    let start;
    requestAnimationFrame(() => { start = performance.now(); });
    slider.value = (slider.max * index) / 21;
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - start);
  }
  return times;
}"""


def record_patrol(directory: Path, minutes: float, *arguments: str) -> float:
    (directory / "patrol.xml").write_text(PATROL)
    sim = ["sim", "patrol.xml", "--time-limit", f"{minutes}min", *arguments]
    return time_command(directory, *sim, exit_code=143)


def measure_stats(directory: Path) -> None:
    """Each mission is simulated, since a copy does not count. It is short, to save disk space:
    `stats` reads only the two ends of a file."""
    rows, recorded_count = [], 0
    for scale in SCALES:
        for seed in range(recorded_count, recorded_count := scale * MISSION_COUNT):
            record_patrol(directory, 0.25, "--seed", str(seed), "--record", f"{seed}.mcap")
        megabytes = sum(file.stat().st_size for file in directory.glob("*.mcap")) / 1e6
        arguments = ["stats", ".", "--report", "stats.html"]
        seconds = min(time_command(directory, *arguments) for _ in range(3))
        rows.append([f"{recorded_count:,} missions", f"{megabytes:.0f}", f"{seconds:.3f}"])
    print_table(["stats", "MB", "seconds"], *rows)


def measure_report(page: Page, name: str, report: Path) -> list[str]:
    started = time.monotonic()
    page.goto(report.as_uri())
    page.wait_for_selector(".node")
    load_seconds = time.monotonic() - started
    seek_ms = statistics.median(page.evaluate(TIME_SEEKS))
    return [name, f"{report.stat().st_size / 1e6:.2f}", f"{load_seconds:.2f}", f"{seek_ms:.1f}"]


def measure_page(directory: Path, page: Page) -> None:
    rows, report = [], directory / "report.html"
    for scale in SCALES:
        record_patrol(directory, scale * PATROL_MINUTES, "--report", report.name)
        rows.append(measure_report(page, f"a patrol of {scale * PATROL_MINUTES:g} min", report))
    for scale in SCALES:
        steps = '<Sleep msec="100"/>' * (scale * NODE_COUNT)
        (directory / "wide.xml").write_text(f"<Sequence>{steps}</Sequence>")
        time_command(directory, "sim", "wide.xml", "--report", report.name)
        rows.append(measure_report(page, f"{scale * NODE_COUNT:,} nodes", report))
    print_table(["the page", "MB", "load, seconds", "seek, ms"], *rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        measure_stats(Path(name))
        if not (chromium := shutil.which("chromium")):
            print("the page is skipped: there is no `chromium` on PATH")
            return
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            measure_page(Path(name), page)
