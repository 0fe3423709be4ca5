"""What `./dev gazebo` runs. It needs no Nav2."""

import pytest
from processes import ROOT, Process, is_running, list_children, wait_until
from world import World, requires_gazebo

pytestmark = [requires_gazebo, pytest.mark.xdist_group("nav2")]


def test_the_built_in_servers_steer_gazebos_robot_around_the_wet_floor(harness):
    world = World(harness)
    demo = Process(harness, [ROOT / "demo/gazebo.sh"])
    wait_until(lambda: "timed_out" in demo.log or "[Err]" in demo.log, "the timeout", 120)
    assert "[Err]" not in demo.log
    child_pids, timeout_sample = list_children(demo.pid), world.wait_for_sample()
    assert demo.wait_for_exit(120) == 0
    assert 0.9 < timeout_sample.position[0] < 2
    assert "NavigateDetour succeeded" in demo.log
    assert world.wait_for_sample().position == pytest.approx((3.2, 0), abs=0.3)
    assert world.samples[-5].position == pytest.approx(world.wait_for_sample().position, abs=0.005)
    assert not any(map(is_running, child_pids))
