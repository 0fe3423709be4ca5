"""Two robots, each with its own Nav2, in two namespaces."""

from processes import ROOT
from stack import NAV2_PACKAGES, Robot, require_packages, start_launch

pytestmark = require_packages(*NAV2_PACKAGES)


def test_one_tree_file_runs_on_both_and_a_cancel_on_one_does_not_affect_the_other(harness):
    robots = {name: Robot(harness, name).wait_for_nav2() for name in ("left", "right")}
    missions = {}
    for name, y in ("left", 1), ("right", -1):
        robots[name].set_pose(-3, y)
    for name, y in ("left", 1), ("right", -1):
        arguments = {"namespace": name, "inputs.goal_position": f"4;{y};0"}
        tree = ROOT / "trees/with_monitor.xml"
        missions[name] = start_launch(harness, "navtree.launch.py", tree_file=tree, **arguments)
    left, right = robots.values()
    left.wait_until_driving()
    right.wait_until_driving()
    assert harness.call_trigger("cancel", "left/navtree").success
    assert left.is_stationary()
    assert not right.is_stationary()
    missions["right"].wait_for_log("mission succeeded")
    assert right.is_stationary_at(4, -1)
    assert left.read_position()[0] < 3
    assert "cancel" not in right.nav2.log.lower()
