"""Gazebo, a robot with a lidar, Nav2 and navtree: ros2 launch navtree gazebo.launch.py"""

import os
import sys
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.conditions import evaluate_condition_expression
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

SHARE = Path(__file__).parents[1]
GAZEBO = SHARE / "gazebo"
# Each forces one alternative of trees/fallback.xml.
SCENES = {"clear": [], "crate": ["crate.sdf"], "door": ["door.sdf"]}


def generate_launch_description() -> LaunchDescription:
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "scene",
                default_value="crate",
                choices=list(SCENES),
                description="The obstacle on the direct path",
            ),
            DeclareLaunchArgument(
                "gui", default_value=str(has_display), description="Show Gazebo's window"
            ),
            DeclareLaunchArgument("tree_file", default_value=str(SHARE / "trees/fallback.xml")),
            DeclareLaunchArgument("params_file", default_value=str(GAZEBO / "navtree.yaml")),
            OpaqueFunction(function=start_gazebo),
            create_bridge(),
            create_static_transform("map", "odom", height=0),
            create_static_transform("base_link", "lidar", height=0.25),
            include_launch_file("small_nav2.launch.py", map=str(GAZEBO / "map.yaml")),
            include_launch_file("navtree.launch.py"),
        ]
    )


def start_gazebo(context: LaunchContext) -> list[ExecuteProcess]:
    document = ElementTree.parse(GAZEBO / "world.sdf")
    world = document.getroot()[0]
    # Only the lidar needs a renderer, so world.sdf itself runs without one.
    sensors = {"filename": "gz-sim-sensors-system", "name": "gz::sim::systems::Sensors"}
    ElementTree.SubElement(world, "plugin", sensors)
    for model in SCENES[context.launch_configurations["scene"]]:
        ElementTree.SubElement(ElementTree.SubElement(world, "include"), "uri").text = model
    for uri in world.iter("uri"):
        uri.text = str(GAZEBO / str(uri.text))
    file = Path(launch_config.log_dir, "world.sdf")
    document.write(file)

    has_gui = evaluate_condition_expression(context, [LaunchConfiguration("gui")])
    mode = [] if has_gui else ["-s", "--headless-rendering"]
    command = ["gz", "sim", "-r", *mode, str(file)]
    return [ExecuteProcess(cmd=command, output="screen", on_exit=Shutdown())]


def create_bridge() -> Node:
    if "ros_gz_bridge" in get_packages_with_prefixes():
        parameters = [{"config_file": str(GAZEBO / "bridge.yaml")}]
        return Node(package="ros_gz_bridge", executable="parameter_bridge", parameters=parameters)
    script = str(GAZEBO / "bridge.py")
    return Node(executable=sys.executable, exec_name="bridge", arguments=[script], output="screen")


def create_static_transform(parent: str, child: str, height: float) -> Node:
    arguments = ["--frame-id", parent, "--child-frame-id", child, "--z", str(height)]
    return Node(package="tf2_ros", executable="static_transform_publisher", arguments=arguments)


def include_launch_file(file: str, **arguments: str) -> GroupAction:
    """Includes `file` in a group, which scopes `arguments` to that file."""
    values = {"use_sim_time": "true", **arguments}.items()
    path = str(SHARE / "launch" / file)
    return GroupAction([IncludeLaunchDescription(path, launch_arguments=values)])
