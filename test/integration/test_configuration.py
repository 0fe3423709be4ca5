"""Parameters, names and logs, as ROS users expect them."""

import csv
import json
import os
import signal
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_package_share_directory
from processes import ROOT, Process, wait_until
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_harness import DRIVE, UNTIL_CANCELLED


@pytest.mark.parametrize(
    ("tree", "parameters", "causes"),
    [
        (f"<Sequence>\n{DRIVE}\n<NavigateDirekt/>\n</Sequence>", {}, [".xml:3", "NavigateDirect"]),
        (f"<Sequence>\n{DRIVE}\n</Fallback>", {}, [".xml:3"]),
        ('<NavigateDetour goal="{target}"/>', {}, [".xml:1", "inputs.target"]),
        ('<NavigateDetour goal="{target}"/>', {"inputs.target": "1;nan"}, ["1;nan"]),
        (Path("absent.xml"), {}, ["absent.xml"]),
        (DRIVE, {"tickrate": 5}, ["tickrate", "tick_rate"]),
        (DRIVE, {"tick_rate": "fast"}, ["tick_rate", "fast"]),
        (DRIVE, {"tick_rate": 0}, ["tick_rate"]),
        (DRIVE, {"places_file": "nowhere.yaml"}, ["nowhere.yaml"]),
        (DRIVE, {"odom_topic": "no spaces"}, ["no spaces"]),
    ],
)
def test_an_error_is_reported_and_nothing_is_sent(harness, tree, parameters, causes):
    nav2 = harness.start_nav2(navigate_to_pose={})
    run = harness.start_navtree(tree, **parameters)
    assert run.wait_for_exit() == 2
    assert [cause for cause in causes if cause not in run.log] == []
    assert not nav2.read_events("request")


def test_an_error_in_a_parameter_file_is_reported_with_its_location(harness):
    file = harness.write_file("robot.yaml", "navtree:\n  ros__parameters:\n    cancel_timout: 2\n")
    run = harness.start_navtree(DRIVE, "--params-file", file)
    assert run.wait_for_exit() == 2
    assert all(cause in run.log for cause in ("robot.yaml:3", "cancel_timeout"))


def test_a_section_that_was_meant_for_this_node_is_not_silently_ignored(harness):
    def run_with(section, *ros_args):
        file = harness.write_file(
            "robot.yaml", f"{section}:\n  ros__parameters:\n    tick_rate: 2\n"
        )
        run = harness.start_navtree("<AlwaysSuccess/>", "--params-file", file, *ros_args)
        return run.wait_for_exit(), run.log

    for section in "navtre", "NavTree", "navtree_node", "/**/Navtree_Node":
        code, log = run_with(section)
        assert (code, "robot.yaml:1" in log, "did you mean `navtree`" in log) == (2, True, True)
    assert run_with("navtree2")[0] == 0
    code, log = run_with("/left/navtree", "-r", "__ns:=/right")
    assert (code, "do not apply to /right/navtree" in log) == (0, True)


def test_a_parameter_file_sets_inputs_and_places_and_the_command_line_overrides_it(harness):
    nav2 = harness.start_nav2(navigate_to_pose={})
    parameters = {
        "places_file": str(ROOT / "config/places.yaml"),
        "inputs": {"first": "shelf", "second": "dock"},
    }
    file = harness.write_file("robot.yaml", yaml.dump({"navtree": {"ros__parameters": parameters}}))
    tree = '<Sequence><NavigateDetour goal="{first}"/><NavigateDetour goal="{second}"/></Sequence>'
    assert (
        harness.start_navtree(tree, "--params-file", file, inputs={"second": "5;6"}).wait_for_exit()
        == 0
    )
    assert [goal["goal"]["pose"]["pose"]["position"]["x"] for goal in nav2.read_events("goal")] == [
        3,
        5,
    ]


def test_the_command_line_overrides_a_file_that_comes_after_it(harness):
    file = harness.write_file("robot.yaml", "navtree: {ros__parameters: {inputs: {way: file}}}")
    tree = """<ScriptCondition code="way == 'line'"/>"""
    assert (
        harness.start_navtree(tree, "-p", "inputs.way:=line", "--params-file", file).wait_for_exit()
        == 0
    )


def test_other_nodes_parameters_in_a_shared_section_are_not_reported_as_misspelt_inputs(harness):
    shared = "/**: {ros__parameters: {inflation_layer: {cost_scaling_factor: 5.0}}}"
    run = harness.start_navtree(
        "<AlwaysSuccess/>", "--params-file", harness.write_file("robot.yaml", shared)
    )
    assert run.wait_for_exit() == 0


def test_as_bt_navigator_it_reads_that_nodes_section_and_its_own(harness):
    bt_navigator_parameters = {"bt_loop_duration": 25, "navigators": ["navigate_to_pose"]}
    bt_navigator_parameters["default_nav_to_pose_bt_xml"] = harness.write_file(
        "default_tree.xml", "<AlwaysRunning/>"
    )
    sections = {"bt_navigator": bt_navigator_parameters, "/**/navtree": {"stop_timeout": 9}}
    text = yaml.dump({name: {"ros__parameters": section} for name, section in sections.items()})
    flags = ["-r", "__node:=bt_navigator", "--params-file", harness.write_file("nav2.yaml", text)]
    Process(harness, ["navtree_node", "--ros-args", *flags])
    names = ["tree_file", "tick_rate", "stop_timeout"]
    values = harness.call_service(GetParameters, "bt_navigator/get_parameters", names=names).values
    assert list(map(parameter_value_to_python, values)) == ["default_tree.xml", 40, 9]


def test_the_shipped_parameter_file_lists_every_default(harness):
    def read_parameters(name, *ros_args):
        harness.start_navtree("<AlwaysRunning/>", "-r", f"__ns:=/{name}", *ros_args)
        names = harness.call_service(
            ListParameters, f"/{name}/navtree/list_parameters"
        ).result.names
        values = harness.call_service(
            GetParameters, f"/{name}/navtree/get_parameters", names=names
        ).values
        pairs = zip(names, map(parameter_value_to_python, values), strict=True)
        return {key: str(value).removeprefix(f"/{name}") for key, value in pairs} | {
            "tree_file": ""
        }

    file = ROOT / "config/navtree.yaml"
    defaults = read_parameters("default")
    assert read_parameters("from_file", "--params-file", file) == defaults
    listed = yaml.safe_load(file.read_text())["/**/navtree"]["ros__parameters"]
    groups = {group: names for group, names in listed.items() if isinstance(names, dict)}
    grouped = {f"{group}.{name}" for group, names in groups.items() for name in names}
    assert set(listed) - set(groups) | grouped == set(defaults)


@pytest.mark.parametrize(
    "remapping",
    [
        ["-r", "navigate_to_pose:=/fleet/navigate_to_pose"],
        ["-p", "actions.navigate_to_pose:=/fleet/navigate_to_pose"],
    ],
)
def test_an_action_and_tf_can_be_remapped(harness, remapping):
    nav2 = harness.start_nav2("-r", "__ns:=/fleet", navigate_to_pose={})
    run = harness.start_navtree(DRIVE, *remapping, "-r", "tf:=/fleet/tf", "-r", "odom:=/fleet/odom")
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "succeeded")]


def test_one_file_runs_in_two_namespaces_and_a_stop_affects_only_its_own_robot(harness):
    tree = Path(harness.write_file("shared.xml", DRIVE))
    robots = {}
    for name in ("left", "right"):
        namespace = ("-r", f"__ns:=/{name}")
        robots[name] = (
            harness.start_nav2(*namespace, navigate_to_pose=UNTIL_CANCELLED),
            harness.start_navtree(tree, *namespace),
        )
    for nav2, _ in robots.values():
        nav2.wait_for_event("goal")
    robots["left"][1].send_signal(signal.SIGKILL)
    assert robots["left"][0].wait_for_event("end")["outcome"] == "canceled"
    assert robots["right"][0].list_goal_outcomes() == [("navigate_to_pose", "active")]


def test_logs_look_like_ros_logs_and_reach_rosout(harness):
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    lines = harness.collect_messages(Log, "/rosout", latched)
    run = harness.start_navtree("<AlwaysRunning/>", "-r", "__ns:=/robot1")
    wait_until(
        lambda: ("robot1.navtree", "ready") in [(line.name, line.msg[:5]) for line in lines],
        "/rosout",
    )
    assert run.log.startswith("[INFO] [")
    assert "] [robot1.navtree]: ready" in run.log


def test_with_no_tree_the_error_names_the_tree_file_parameter(harness):
    run = Process(harness, ["navtree_node"])
    assert run.wait_for_exit() == 2
    assert "tree_file:=" in run.log


@pytest.mark.skipif(os.environ["ROS_DISTRO"] != "jazzy", reason="the hashes are Jazzy's")
def test_the_substitute_interfaces_have_jazzys_type_hashes():
    with (ROOT / "test/environment/jazzy_type_hashes.tsv").open() as table:
        jazzy = {row["type"]: row["hash"] for row in csv.DictReader(table, delimiter="\t")}
    directory = ROOT / "test/environment/interfaces"
    types = [str(file.relative_to(directory).with_suffix("")) for file in directory.glob("*/*/*")]
    # control_msgs serves only as a foreign package in tests of declared leaves.
    # btcpp_ros2_interfaces is BehaviorTree.ROS2's, and the table has no hashes for it.
    excluded_packages = ("control_msgs", "btcpp_ros2_interfaces")
    types = [name for name in types if not name.startswith(excluded_packages)]
    assert "nav2_msgs/action/FollowPath" in types
    for name in types:
        package, _, rest = name.partition("/")
        generated = json.loads(
            Path(get_package_share_directory(package), f"{rest}.json").read_text()
        )
        hashes = {entry["type_name"]: entry["hash_string"] for entry in generated["type_hashes"]}
        assert hashes[name] == jazzy[name], name


def test_a_new_name_renames_one_node_and_its_own_remaps_reach_tf(harness):
    nav2 = harness.start_nav2("-r", "tf:=robot_tf", navigate_to_pose=UNTIL_CANCELLED)
    harness.start_navtree(DRIVE, "-r", "__node:=renamed", "-r", "renamed:tf:=robot_tf")
    nav2.wait_for_event("goal")
    wait_until(
        lambda: {"renamed", "renamed_guard"} <= set(harness.node.get_node_names()), "both nodes"
    )
    names = harness.node.get_node_names()
    assert names.count("renamed") == 1
    # SROS2's generated policy omits hidden nodes and topics.
    assert not [name for name in names if name.startswith("_")]
    topics = harness.node.get_topic_names_and_types()
    assert not [topic for topic, _ in topics if "/_" in topic.replace("/_action/", "/")]
