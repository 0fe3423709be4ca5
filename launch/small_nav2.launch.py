"""The part of Nav2 that navtree uses, for Gazebo and the tests. It has no localisation."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

PARAMETERS = Path(__file__).parents[1] / "config/small_nav2.yaml"
# In the order in which they are activated.
SERVERS = {
    "map_server": "nav2_map_server",
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("map", description="A ROS map file"),
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            DeclareLaunchArgument(
                "nav2_params_file", default_value="", description="Overrides for small_nav2.yaml"
            ),
            DeclareLaunchArgument(
                "start_bt_navigator",
                default_value="true",
                description="If false, the lifecycle manager expects navtree as bt_navigator",
            ),
            OpaqueFunction(function=start_servers),
        ]
    )


def start_servers(context: LaunchContext) -> list[Node]:
    def is_true(name: str) -> bool:
        return bool(evaluate_condition_expression(context, [LaunchConfiguration(name)]))

    arguments: dict[str, str] = context.launch_configurations
    namespace = f"/{arguments['namespace'].strip('/')}".rstrip("/")
    values = {
        "use_sim_time": is_true("use_sim_time"),
        "yaml_filename": arguments["map"],
        "node_names": list(SERVERS),
        # The costmaps would resolve relative names in their own namespaces.
        "static_layer.map_topic": f"{namespace}/map",
        "obstacle_layer.scan.topic": f"{namespace}/scan",
    }
    common = {
        "namespace": namespace or None,
        "parameters": [PARAMETERS, *filter(None, [arguments["nav2_params_file"]]), values],
        "remappings": [("/tf", "tf"), ("/tf_static", "tf_static")],
        "output": "screen",
    }
    servers = [
        Node(package=package, executable=name, respawn=True, respawn_delay=2.0, **common)
        for name, package in SERVERS.items()
        if name != "bt_navigator" or is_true("start_bt_navigator")
    ]
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        name="lifecycle_manager_navigation",
        **common,
    )
    return [*servers, manager]
