"""Nav2 with navtree as its navigator: ros2 launch navtree bringup.launch.py map:=map.yaml

It runs an installed launch file as it is, and replaces bt_navigator when that is about to start.
"""

from asyncio import Future
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
)
from launch.launch_description_sources import (
    AnyLaunchDescriptionSource,
    get_launch_description_from_any_launch_file,
)
from launch.substitutions import LaunchConfiguration, TextSubstitution
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import LoadComposableNodes, Node
from launch_ros.substitutions import ExecutableInPackage

from launch import Action, LaunchContext, LaunchDescription, LaunchDescriptionEntity

DEFAULT_LAUNCH_FILE = "bringup_launch.py"
NAV2_PACKAGE = "nav2_bt_navigator"
PACKAGE, EXECUTABLE = "navtree", "navtree_node"
# Neither has a public setter. Both names are the same from Humble to Lyrical.
SIGTERM_TIMEOUT_ATTRIBUTE = "_ExecuteLocal__sigterm_timeout"
COMPONENTS_ATTRIBUTE = "_LoadComposableNodes__composable_node_descriptions"
DDS_PROFILE = Path(__file__).parents[1] / "config/nav2_fastdds.xml"
# Fast DDS 2 has the first in the names of its variable and its default file, and 3 the second.
FAST_DDS_NAMES = ("FASTRTPS", "FASTDDS")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "nav2_launch_file",
                default_value=DEFAULT_LAUNCH_FILE,
                description="The launch file that starts Nav2: a path, or a name in nav2_bringup",
            ),
            DeclareLaunchArgument(
                "stop_allowance",
                default_value="20",
                description="Seconds that a stop may take before launch kills navtree",
            ),
            OpaqueFunction(function=set_dds_profile),
            IncludeNav2(),
        ]
    )


def set_dds_profile(context: LaunchContext) -> list[Action]:
    """Selects the profile that keeps Nav2's container from a deadlock, unless the user has one."""
    for name in FAST_DDS_NAMES:
        has_variable = context.environment.get(f"{name}_DEFAULT_PROFILES_FILE")
        if has_variable or Path(f"DEFAULT_{name}_PROFILES.xml").exists():
            return []
    name = FAST_DDS_NAMES[context.environment.get("ROS_DISTRO") not in ("humble", "jazzy")]
    return [SetEnvironmentVariable(f"{name}_DEFAULT_PROFILES_FILE", str(DDS_PROFILE))]


class IncludeNav2(Action):  # type: ignore[misc]
    """Includes `nav2_launch_file` with all the arguments of this launch."""

    def describe_conditional_sub_entities(self) -> list[tuple[str, list[DeclareLaunchArgument]]]:
        """Lists the arguments of the default file, for --show-args."""
        try:
            description = get_launch_description_from_any_launch_file(
                find_launch_file(DEFAULT_LAUNCH_FILE)
            )
        except PackageNotFoundError:
            return []
        return [("nav2_launch_file has its default", description.get_launch_arguments())]

    def execute(self, context: LaunchContext) -> list[LaunchDescriptionEntity]:
        configurations = context.launch_configurations
        path = find_launch_file(configurations["nav2_launch_file"])
        # launch_ros also stores lists here, such as the parameters of SetParameter.
        arguments = [item for item in configurations.items() if isinstance(item[1], str)]
        replaced_nodes: list[Node] = []
        return [
            NavigatorReplacer(
                IncludeLaunchDescription(
                    AnyLaunchDescriptionSource(path), launch_arguments=arguments
                ),
                replaced_nodes,
            ),
            OpaqueFunction(function=check_replaced, args=[path, replaced_nodes]),
        ]


class NavigatorReplacer(LaunchDescriptionEntity):  # type: ignore[misc]
    """Visits `entity` and its descendants, and appends each replacement to `replaced_nodes`."""

    def __init__(self, entity: LaunchDescriptionEntity, replaced_nodes: list[Node]) -> None:
        self.entity, self.replaced_nodes = entity, replaced_nodes

    def get_asyncio_future(self) -> Future[Any] | None:
        future: Future[Any] | None = self.entity.get_asyncio_future()
        return future

    def visit(self, context: LaunchContext) -> list[LaunchDescriptionEntity]:
        entity, new_nodes = self.entity, []
        if isinstance(entity, Node) and is_enabled(entity.condition, context):
            if is_navigator(entity.node_package, context):
                entity.cmd[0] = [ExecutableInPackage(EXECUTABLE, PACKAGE)]
                self.register_node(entity, context)
        elif isinstance(entity, LoadComposableNodes) and is_enabled(entity.condition, context):
            new_nodes = extract_navigators(entity, context)
            for node in new_nodes:
                self.register_node(node, context)
            if not getattr(entity, COMPONENTS_ATTRIBUTE):
                return [*new_nodes]
        children = entity.visit(context) or []
        return [*new_nodes, *(NavigatorReplacer(child, self.replaced_nodes) for child in children)]

    def register_node(self, node: Node, context: LaunchContext) -> None:
        # Launch evaluates the timeout at shutdown, when an include's arguments are out of scope.
        stop_allowance = context.launch_configurations.get("stop_allowance", "20")
        setattr(node, SIGTERM_TIMEOUT_ATTRIBUTE, [TextSubstitution(text=stop_allowance)])
        self.replaced_nodes.append(node)


def extract_navigators(loader: LoadComposableNodes, context: LaunchContext) -> list[Node]:
    """Removes bt_navigator from the components of `loader`, and returns a process for it."""
    components = getattr(loader, COMPONENTS_ATTRIBUTE)
    navigators = [item for item in components if is_navigator(item.package, context)]
    setattr(loader, COMPONENTS_ATTRIBUTE, [item for item in components if item not in navigators])
    return [
        Node(
            package=PACKAGE,
            executable=EXECUTABLE,
            name=navigator.node_name or "bt_navigator",
            namespace=navigator.node_namespace,
            parameters=list(navigator.parameters or []),
            remappings=navigator.remappings,
            ros_arguments=["--log-level", LaunchConfiguration("log_level", default="info")],
            respawn=LaunchConfiguration("use_respawn", default="false"),
            respawn_delay=2.0,
            output="screen",
        )
        for navigator in navigators
        if is_enabled(navigator.condition(), context)
    ]


def find_launch_file(name: str) -> str:
    if "/" in name:
        return name
    return str(Path(get_package_share_directory("nav2_bringup"), "launch", name))


def is_enabled(condition: Any, context: LaunchContext) -> bool:
    return condition is None or bool(condition.evaluate(context))


def is_navigator(package: Any, context: LaunchContext) -> bool:
    substitutions = normalize_to_list_of_substitutions(package or "")
    return bool(perform_substitutions(context, substitutions) == NAV2_PACKAGE)


def check_replaced(_: LaunchContext, path: str, replaced_nodes: list[Node]) -> None:
    """Ends the launch if the robot would otherwise run on the stock navigator, or on none."""
    if not replaced_nodes:
        raise RuntimeError(
            f"{path} has started no node of {NAV2_PACKAGE} to replace. If a timer or an event "
            f"handler starts it, change that node to package='{PACKAGE}', executable='{EXECUTABLE}'"
        )
