"""navtree.launch.py, on the built-in robot."""

import pytest
from nav_msgs.msg import Odometry
from processes import ROOT, wait_until
from rcl_interfaces.srv import GetParameters
from stack import is_moving, require_packages, start_launch

pytestmark = require_packages()
TREE = '<NavigateDetour goal="{target}"/>'


def launch_navtree(harness, **arguments):
    return start_launch(harness, "navtree.launch.py", **arguments)


def test_a_namespace_a_parameter_file_the_clock_and_an_input_reach_the_node(harness):
    robot = harness.start_sim_robot("-r", "__ns:=/robot1", speed=5)
    text = (ROOT / "config/navtree.yaml").read_text()
    text = text.replace('places_file: ""', f"places_file: {ROOT}/config/places.yaml")
    run = launch_navtree(
        harness,
        namespace="robot1",
        params_file=harness.write_file("my robot.yaml", text.replace("rate: 20.0", "rate: 35")),
        tree_file=harness.write_file("my: tree.xml", TREE),
        use_sim_time=True,
        serve=True,
        **{"inputs.target": "aisle"},
    )
    names = ["tick_rate", "use_sim_time"]
    rate, clock = harness.call_service(
        GetParameters, "robot1/navtree/get_parameters", names=names
    ).values
    assert (rate.double_value, clock.bool_value) == (35, True)
    assert harness.call_trigger("start", "robot1/navtree").success
    run.wait_for_log("mission succeeded")
    robot.wait_for_log("navigate_to_pose succeeds at (1.")


def test_ctrl_c_stops_the_robot_even_if_that_exceeds_launchs_default_timeout(harness):
    scenario = harness.write_file(
        "slow.yaml", "robot: {speed: 0.1}\nfaults: [{kind: slow_cancel, by: 6s}]"
    )
    harness.start_sim_robot(scenario_file=scenario)
    odometry = harness.collect_messages(Odometry, "odom")
    params_file = harness.write_file(
        "long_timeout.yaml", "navtree: {ros__parameters: {cancel_timeout: 15}}"
    )
    tree = harness.write_file("tree.xml", TREE)
    run = launch_navtree(
        harness, tree_file=tree, params_file=params_file, **{"inputs.target": "4;0"}
    )
    wait_until(lambda: odometry and is_moving(odometry[-1]), "the robot to drive")
    run.send_ctrl_c()
    run.wait_for_exit()
    assert not is_moving(odometry[-1])
    assert "exit code 130" in run.log
    assert "SIGTERM" not in run.log


def test_substitutions_in_a_parameter_file_are_expanded(harness):
    harness.start_sim_robot(speed=5)
    text = """navtree:
      ros__parameters:
        tree_file: $(find-pkg-share navtree)/trees/retry.xml
        inputs: {goal_position: 1;0}"""
    launch_navtree(harness, params_file=harness.write_file("robot.yaml", text)).wait_for_log(
        "mission succeeded"
    )


@pytest.mark.parametrize(
    ("file", "cause"), [("absent.yaml", "No such file"), ("misspelt.yaml", "misspelt.yaml:3")]
)
def test_an_invalid_parameter_file_is_reported(harness, file, cause):
    harness.write_file("misspelt.yaml", "navtree:\n  ros__parameters:\n    tick_rte: 5\n")
    run = launch_navtree(
        harness, params_file=file, tree_file=harness.write_file("tree.xml", "<AlwaysSuccess/>")
    )
    run.wait_for_exit()
    assert cause in run.log
    assert "mission succeeded" not in run.log
