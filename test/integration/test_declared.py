"""Declared leaves and Escalate, against rclpy's services and topics."""

import signal

import pytest
from processes import ROOT, wait_until
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_harness import DRIVE, UNTIL_CANCELLED
from sensor_msgs.msg import BatteryState, Range
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

EXAMPLE_NODES_FILE = ROOT / "config/nodes.yaml"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def publish_periodically(harness, topic, message):
    publisher = harness.node.create_publisher(type(message), topic, 1)
    harness.node.create_timer(0.05, lambda: publisher.publish(message))
    return message


def test_one_leaf_of_each_kind(harness):
    calls, speech = [], harness.collect_messages(String, "speech")

    def set_light(request, response):
        calls.append(request.data)
        response.success = True
        return response

    harness.node.create_service(SetBool, "light", set_light)
    gripper = {"result": {"reached_goal": True, "position": 0.07}}
    nav2 = harness.start_nav2("-r", "__ns:=/arm", gripper=gripper)
    door = publish_periodically(harness, "door_is_open", Bool())
    publish_periodically(harness, "front_range", Range(range=2.0))
    tree = """<Sequence>
        <OpenGripper server_name="arm/gripper" width="0.08" reached_width="{width}"/>
        <SetLight on="false"/><AwaitDoor/><IsWayClear distance="1.5"/>
        <Script code="message := 'opened to ' .. width"/><Say text="{message}"/>
    </Sequence>"""
    run = harness.start_navtree(tree, nodes_file=EXAMPLE_NODES_FILE)
    run.wait_for_log("AwaitDoor started")
    door.data = True
    assert run.wait_for_exit() == 0
    assert nav2.wait_for_event("goal")["goal"] == {"command": {"position": 0.08, "max_effort": 20}}
    assert calls == [False]
    assert wait_until(lambda: speech, "speech")[0].data.startswith("opened to 0.07")


def test_a_declared_action_is_cancelled_by_the_guard(harness):
    nav2 = harness.start_nav2(gripper=UNTIL_CANCELLED)
    run = harness.start_navtree('<ExecuteGrasp server_name="gripper"/>')
    nav2.wait_for_event("goal")
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


@pytest.mark.parametrize(
    ("entry", "causes"),
    [
        ("action: nav2_msgs/Spin, ports: {a: target_jaw}", ["nodes.yaml:2", "target_yaw"]),
        (
            "action: nav2_msgs/Spinn",
            ["tree1.xml:1", "nav2_msgs/action/Spinn", "the package `nav2_msgs` has no"],
        ),
        ("service: std_srvs/SetBool, ports: {a: data}", ["tree1.xml:1", "`x` is neither"]),
        ("publish: std_msgs/String, fields: {data: 3}", ["nodes.yaml:2", "`data` is text"]),
    ],
)
def test_a_wrong_type_or_field_stops_the_tree_before_any_motion(harness, entry, causes):
    nav2 = harness.start_nav2(navigate_to_pose={})
    nodes = harness.write_file("nodes.yaml", f"nodes:\n  Own: {{name: own, {entry}}}\n")
    attribute = 'a="x"' if "ports" in entry else ""
    run = harness.start_navtree(f"<Sequence>{DRIVE}<Own {attribute}/></Sequence>", nodes_file=nodes)
    assert run.wait_for_exit() == 2
    assert [cause for cause in causes if cause not in run.log] == []
    assert not nav2.read_events("request")


def test_a_low_battery_cancels_the_drive(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    battery = publish_periodically(harness, "battery_status", BatteryState(percentage=0.9))
    run = harness.start_navtree(ROOT / "trees/with_monitor.xml", inputs={"goal_position": "1;1"})
    nav2.wait_for_event("goal")
    battery.percentage = 0.1
    assert run.wait_for_exit() == 1
    assert "low_battery" in run.log
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


def test_a_late_subscriber_receives_an_escalation_and_decides_it(harness):
    nav2 = harness.start_nav2(navigate_to_pose=[{"abort": 208}, {}])
    run = harness.start_navtree(ROOT / "trees/escalation.xml", inputs={"goal_position": "1;1"})
    run.wait_for_log("Escalate started")
    notices = harness.collect_messages(String, "navtree/escalation", LATCHED)
    assert "208" in wait_until(lambda: notices, "the escalation")[0].data
    publish_periodically(harness, "navtree/decision", String(data="retry"))
    assert run.wait_for_exit() == 0
    assert [outcome for _, outcome in nav2.list_goal_outcomes()] == ["aborted", "succeeded"]


def test_an_optional_server_delays_no_start_and_is_guarded(harness):
    nav2 = harness.start_nav2(navigate_to_pose={}, gripper=UNTIL_CANCELLED)
    leaf = "action: control_msgs/GripperCommand, motion: false, optional: true"
    nodes = harness.write_file("nodes.yaml", f"nodes:\n  Grip: {{name: absent, {leaf}}}\n")
    tree = f"""<Sequence>{DRIVE}
        <Fallback><Grip/><WaitUntil><Grip server_name="gripper"/></WaitUntil></Fallback>
    </Sequence>"""
    run = harness.start_navtree(tree, nodes_file=nodes)
    wait_until(lambda: len(nav2.read_events("goal")) == 2, "the gripper's goal")
    run.wait_for_log("the optional server absent is absent or not active")
    run.send_signal(signal.SIGKILL)
    wait_until(lambda: ("gripper", "canceled") in nav2.list_goal_outcomes(), "the guard's cancel")
