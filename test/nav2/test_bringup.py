"""bringup.launch.py on a user's launch file, with the built-in robot as the rest of Nav2."""

import os
import signal

import pytest
from action_msgs.msg import GoalStatus
from bond.msg import Status
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from processes import ROOT, wait_until
from rcl_interfaces.srv import GetParameters
from ros_harness import create_goal, wait_for_goal_result
from stack import BRINGUP_TIMEOUT, is_installed, require_packages, start_launch

pytestmark = require_packages()

PARAMETERS = f"""
/**/bt_navigator:
  ros__parameters:
    default_nav_to_pose_bt_xml: {ROOT}/trees/navigator.xml
    odom_topic: /odom
    enable_stamped_cmd_vel: true
"""
LAUNCH_FILE = """
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import *
from launch_ros.descriptions import ComposableNode

def generate_launch_description():
    common = dict(
        name="bt_navigator",
        parameters=[LaunchConfiguration("params_file"), dict(bt_loop_duration=25)],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
    )
    process = dict(respawn=LaunchConfiguration("use_respawn"), output="screen", **common)
    stock_node = Node(package="nav2_bt_navigator", executable="bt_navigator", **process)
    component = ComposableNode(package="nav2_bt_navigator", plugin="BtNavigator", **common)
    return LaunchDescription([
        DeclareLaunchArgument("params_file"),
        GroupAction([PushRosNamespace("robot1"), SetParameter("vendor_name", "a"), {entry}]),
    ])
"""
ENTRIES = {
    "process": "stock_node",
    "composed": 'LoadComposableNodes(target_container="a", composable_node_descriptions=[component])',
}


def launch_entry(harness, entry):
    return start_launch(
        harness,
        "bringup.launch.py",
        nav2_launch_file="./" + harness.write_file("a.launch.py", LAUNCH_FILE.format(entry=entry)),
        params_file=harness.write_file("nav2.yaml", PARAMETERS),
        use_respawn=True,
    )


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_the_navigator_is_replaced_with_its_namespace_parameters_and_respawn(harness, entry):
    unused = [f"{name}:=unused/{name}" for name in ("navigate_to_pose", "navigate_through_poses")]
    robot = harness.start_sim_robot(
        "-r", "__ns:=/robot1", "-r", unused[0], "-r", unused[1], speed=3
    )
    run = launch_entry(harness, entry)
    rate, topic = harness.call_service(
        GetParameters, "robot1/bt_navigator/get_parameters", names=["tick_rate", "odom_topic"]
    ).values
    assert (rate.double_value, topic.string_value) == (40, "/robot1/odom")
    for transition in Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE:
        service = "robot1/bt_navigator/change_state"
        assert harness.call_service(
            ChangeState, service, transition=Transition(id=transition)
        ).success
    handle = harness.send_goal("robot1/navigate_to_pose", create_goal(1, 0))
    assert wait_for_goal_result(handle)[0] == GoalStatus.STATUS_SUCCEEDED
    assert "follow_path succeeds" in robot.log

    first_pid = run.find_pid("navtree_node")
    os.kill(first_pid, signal.SIGKILL)
    wait_until(lambda: run.find_pid("navtree_node") != first_pid, "the respawn")
    run.wait_for_log("live view:", count=2)
    run.send_ctrl_c()
    assert run.wait_for_exit() == 0
    assert run.log.count("process has died") == 1
    assert "process has finished cleanly" in run.log


@pytest.mark.skipif(not is_installed("nav2_lifecycle_manager"), reason="it needs Nav2's manager")
def test_nav2s_manager_activates_a_respawned_navigator(harness):
    manager = """Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        parameters=[dict(autostart=True, node_names=["bt_navigator"], bond_timeout=10.0,
                         bond_respawn_max_duration=60.0)],
        output="screen",
    )"""
    run = launch_entry(harness, f"stock_node, {manager}")
    run.wait_for_log("Managed nodes are active")
    # bondcpp starts its timeout only at the second heartbeat that it receives.
    heartbeats = harness.collect_messages(Status, "robot1/bond")
    wait_until(lambda: len(heartbeats) > 20, "the bond's heartbeats")
    os.kill(run.find_pid("navtree_node"), signal.SIGKILL)
    wait_until(
        lambda: run.log.count("Managed nodes are active") == 2, "the recovery", BRINGUP_TIMEOUT
    )
    state = harness.call_service(GetState, "robot1/bt_navigator/get_state").current_state
    assert state.label == "active"


@pytest.mark.parametrize("user_profile", [None, ROOT / "config/fastdds.xml"])
def test_nav2_gets_dynamic_send_buffers_unless_the_user_has_a_profile(harness, user_profile):
    if user_profile:
        harness.env["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(user_profile)
    command = "cat $FASTRTPS_DEFAULT_PROFILES_FILE $FASTDDS_DEFAULT_PROFILES_FILE"
    entry = f'ExecuteProcess(cmd=["sh", "-c", "{command}"], output="screen")'
    run = launch_entry(harness, f"stock_node, {entry}")
    run.wait_for_log("</dds>")
    assert ("<dynamic>true</dynamic>" in run.log) == (user_profile is None)


def test_a_navigator_that_cannot_be_replaced_ends_the_launch(harness):
    run = launch_entry(harness, "TimerAction(period=60.0, actions=[stock_node])")
    assert run.wait_for_exit() != 0
    assert "has started no node of nav2_bt_navigator to replace" in run.log
