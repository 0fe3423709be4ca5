"""Runs one tree: ros2 launch navtree navtree.launch.py tree_file:=mission.xml"""

import json
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile

from launch import LaunchContext, LaunchDescription

# If an argument is empty, its parameter comes from params_file.
PARAMETERS: dict[str, tuple[type, str]] = {
    "tree_file": (str, "The tree to run"),
    "tree_id": (str, "Which of the file's trees to run"),
    "places_file": (str, "A YAML file of named poses"),
    "nodes_file": (
        list,
        "A YAML or Python file that declares leaves, or a list like [a.yaml, b.py]",
    ),
    "python_executable": (str, "The interpreter for the leaves in Python"),
    "serve": (bool, "Keep running and accept missions"),
    "idle_tree": (str, "The tree that a serving node runs when it has no mission"),
    "auto_resume": (bool, "Go on with the stored missions after a restart"),
    "goal_key": (str, "The blackboard key that receives a served goal"),
    "autostart": (bool, "Activate without a lifecycle manager"),
    "tick_rate": (float, "Ticks per second"),
    "use_sim_time": (bool, "Run the tree on /clock"),
}


def generate_launch_description() -> LaunchDescription:
    arguments = {name: (help_text, "") for name, (_, help_text) in PARAMETERS.items()} | {
        "namespace": ("The robot's namespace", ""),
        "params_file": ("A parameter file, such as a copy of config/navtree.yaml", ""),
        "as_bt_navigator": ("Replace Nav2's bt_navigator, under its name and actions", "false"),
        "use_respawn": ("Restart the node if it dies, with serve or as_bt_navigator", "false"),
        # A stop may take cancel_timeout twice, for a goal and its child goal, then stop_timeout.
        "stop_allowance": ("Seconds that a stop may take before launch kills the node", "20"),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=help_text)
        for name, (help_text, default) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start_executor)])


def start_executor(context: LaunchContext) -> list[Node]:
    arguments: dict[str, str] = context.launch_configurations
    types = {name: value_type for name, (value_type, _) in PARAMETERS.items()}
    types |= {name: str for name in arguments if name.startswith("inputs.")}
    values = {
        name: format_yaml_value(arguments[name], value_type)
        for name, value_type in types.items()
        if arguments[name]
    }
    as_bt_navigator = is_true(context, "as_bt_navigator")
    # A node that runs one mission would repeat it at each restart.
    is_server = is_true(context, "serve") if arguments["serve"] else as_bt_navigator
    overrides = [token for name, value in values.items() for token in ("-p", f"{name}:={value}")]
    return [
        Node(
            package="navtree",
            executable="navtree_node",
            name="bt_navigator" if as_bt_navigator else None,
            namespace=arguments["namespace"] or None,
            ros_arguments=[
                *build_params_file_arguments(context, arguments["params_file"]),
                *overrides,
            ],
            output="screen",
            respawn=is_server and is_true(context, "use_respawn"),
            respawn_delay=2.0,
            sigterm_timeout=arguments["stop_allowance"],
        )
    ]


def is_true(context: LaunchContext, argument: str) -> bool:
    return bool(evaluate_condition_expression(context, [LaunchConfiguration(argument)]))


def build_params_file_arguments(context: LaunchContext, path: str) -> list[str]:
    """Returns the flags for `path`, with substitutions such as $(find-pkg-share x) expanded."""
    if not path:
        return []
    # A missing file raises here, where launch_ros would only warn. A plain file is passed as it
    # is, not as a copy, so that an error in it names it.
    lines = Path(path).read_bytes().splitlines()
    file = ParameterFile(path, allow_substs=any(b"$(" in line.split(b"#")[0] for line in lines))
    # The copy lasts only as long as this object.
    context.extend_globals({f"navtree_parameters_{id(file)}": file})
    return ["--params-file", str(file.evaluate(context))]


def format_yaml_value(value: str, value_type: type) -> str:
    """Returns `value` as YAML. A string is quoted, so that YAML cannot infer another type."""
    is_string = value_type is str or (value_type is list and not value.startswith("["))
    return json.dumps(value, ensure_ascii=False) if is_string else value
