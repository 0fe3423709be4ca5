"""Many goals, cancelled around their acceptance and their end."""

import os
import random

from processes import read_status_kib, wait_until
from ros_harness import DRIVE, with_timeout

# NAVTREE_SOAK_GOALS=10000 is the full soak.
GOAL_COUNT = int(os.environ.get("NAVTREE_SOAK_GOALS", "1000"))


def test_random_cancels_leave_no_active_goal_and_leak_no_memory(harness):
    rng = random.Random(1)
    scripts = [
        {name: round(rng.choice([0, rng.uniform(0, 0.02)]), 3) for name in field_names}
        for field_names in [("accept_delay", "duration", "cancel_duration")] * 101
    ]
    nav2 = harness.start_nav2(navigate_to_pose=scripts, plan={"cycle": True})
    drives = "".join(
        f"<ForceSuccess>{with_timeout(DRIVE, rng.randint(1, 30))}</ForceSuccess>" for _ in range(50)
    )
    run = harness.start_navtree(f'<Repeat num_cycles="-1"><Sequence>{drives}</Sequence></Repeat>')

    def measure_memory_after(goal_count):
        def is_goal_count_reached():
            assert run.popen.poll() is None
            return nav2.events_file.read_text().count('"request"') >= goal_count

        wait_until(
            is_goal_count_reached, f"{goal_count} goals", timeout=GOAL_COUNT / 4, poll_interval=1
        )
        return read_status_kib(run.pid, "RssAnon"), read_status_kib(run.wait_for_guard(), "RssAnon")

    early_kib, late_kib = measure_memory_after(GOAL_COUNT // 4), measure_memory_after(GOAL_COUNT)
    print(f"executor and guard: {early_kib} KiB, then {late_kib} KiB")
    run.popen.terminate()
    assert run.wait_for_exit() == 143
    assert {end for _, end in nav2.list_goal_outcomes()} == {"succeeded", "canceled"}
    assert nav2.count_max_concurrent_goals() == 1
    assert sum(late_kib) - sum(early_kib) < 1024
