"""Under the name bt_navigator: Nav2's parameters, its way of finding trees, and Groot2."""

import re
import struct

import yaml
import zmq
from action_msgs.msg import GoalStatus
from processes import TIMEOUT, Process, wait_until
from ros_harness import create_goal, wait_for_goal_result

SUCCEEDED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_ABORTED


def start_navigator(harness, **parameters):
    sections = {"bt_navigator": {"autostart_node": True, **parameters}, "/**": {"scan_topic": "a"}}
    text = yaml.dump({name: {"ros__parameters": section} for name, section in sections.items()})
    flags = ["-r", "__node:=bt_navigator", "--params-file", harness.write_file("nav2.yaml", text)]
    return Process(harness, ["navtree_node", "--ros-args", *flags])


def write_tree(harness, name, tree_id, root_node):
    text = f'<root BTCPP_format="4"><BehaviorTree ID="{tree_id}">{root_node}</BehaviorTree></root>'
    return harness.write_file(name, text)


def navigate(harness, **fields):
    return wait_for_goal_result(harness.send_goal("navigate_to_pose", create_goal(0, 0, **fields)))


def test_trees_are_found_by_id_and_are_reloaded_for_each_goal(harness):
    write_tree(harness, "a.xml", "Main", '<SubTree ID="Part"/>')
    write_tree(harness, "b.xml", "Part", "<AlwaysSuccess/>")
    write_tree(harness, "c.xml", "Other", '<Inverter><SubTree ID="Part"/></Inverter>')
    run = start_navigator(
        harness,
        default_nav_to_pose_bt_xml="Main",
        bt_search_directories=["."],
        always_reload_bt_xml=True,
        enable_stamped_cmd_vel=True,
    )
    assert navigate(harness)[0] == SUCCEEDED
    assert navigate(harness, behavior_tree="Other")[0] == ABORTED
    write_tree(harness, "b.xml", "Part", "<AlwaysFailure/>")
    assert navigate(harness)[0] == ABORTED
    assert navigate(harness, behavior_tree="Other")[0] == SUCCEEDED
    assert "`enable_stamped_cmd_vel`" in run.log and "`scan_topic` has no effect" in run.log


def test_the_goals_key_and_the_error_codes_keys_are_configurable(harness):
    root_node = """<Sequence>
        <SetBlackboard output_key="copy" value="{target}"/>
        <Script code="dock_error_code := 905"/>
        <AlwaysFailure/>
      </Sequence>"""
    start_navigator(
        harness,
        default_nav_to_pose_bt_xml=write_tree(harness, "a.xml", "Main", root_node),
        navigate_to_pose={"goal_blackboard_id": "target"},
        error_code_name_prefixes=["dock"],
    )
    assert navigate(harness) == (ABORTED, 905)


def test_a_libzmq_client_monitors_a_mission_and_cannot_set_a_breakpoint(harness):
    root_node = "<Sequence><AlwaysSuccess/><Sleep msec='600000'/></Sequence>"
    run = start_navigator(
        harness,
        default_nav_to_pose_bt_xml=write_tree(harness, "a.xml", "Main", root_node),
        navigate_to_pose={"enable_groot_monitoring": True, "groot_server_port": 0},
        record=False,
        view=False,
    )
    address = wait_until(lambda: re.search(r"Groot2 monitor: (127\S+)", run.log), "the monitor")[1]
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.rcvtimeo, socket.linger = TIMEOUT * 1000, 0
        socket.connect(f"tcp://{address}")

        def send_request(letter, *frames):
            socket.send_multipart([struct.pack("<BcI", 2, letter, 7), *frames])
            return socket.recv_multipart()

        def read_statuses():
            return dict(struct.iter_unpack("<HB", send_request(b"S")[1]))

        assert b'<Sleep name="Sleep" _uid="3"' in send_request(b"T")[1]
        assert read_statuses() == {1: 0, 2: 0, 3: 0}
        harness.send_goal("navigate_to_pose", create_goal(0, 0))
        wait_until(lambda: read_statuses() == {1: 1, 2: 2, 3: 1}, "the mission's statuses")
        assert send_request(b"I", b"{}")[0] == b"error"
