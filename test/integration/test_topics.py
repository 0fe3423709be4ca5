"""Conditions on topics, and the values of declared leaves, against rclpy's endpoints."""

import math
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from processes import ROOT, wait_until
from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from ros_harness import UNTIL_CANCELLED
from sensor_msgs.msg import Range
from std_msgs.msg import Bool, String, UInt8
from std_srvs.srv import SetBool

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
VOLATILE = QoSProfile(depth=10)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def start_emergency_stop_tree(harness, **parameters):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    tree = ROOT / "trees/emergency_stop.xml"
    return nav2, harness.start_navtree(tree, inputs={"goal_position": "1;1"}, **parameters)


def create_button(harness, qos, *states):
    publisher = harness.node.create_publisher(Bool, "emergency_stop", qos)
    for is_pressed in states:
        publisher.publish(Bool(data=is_pressed))
    return publisher


def publish_periodically(harness, publisher, message):
    return harness.node.create_timer(0.02, lambda: publisher.publish(message))


def run_declared(harness, tree, *entries):
    nodes = harness.write_file(
        "nodes.yaml", "nodes:\n" + "".join(f"  {entry}\n" for entry in entries)
    )
    return harness.start_navtree(tree, nodes_file=nodes)


def test_a_button_that_was_pressed_and_latched_before_the_start_prevents_the_drive(harness):
    create_button(harness, LATCHED, False, False, True)
    nav2, run = start_emergency_stop_tree(harness)
    assert run.wait_for_exit() == 1
    assert not nav2.read_events("request")


def test_a_silent_periodic_publisher_halts_the_drive_and_is_diagnosed(harness):
    diagnostics = harness.collect_messages(DiagnosticArray, "/diagnostics")
    timer = publish_periodically(harness, create_button(harness, BEST_EFFORT), Bool())
    nav2, run = start_emergency_stop_tree(harness)
    nav2.wait_for_event("goal")
    time.sleep(1)  # The period is inferred from the messages so far.
    timer.cancel()
    assert nav2.wait_for_event("end")["outcome"] == "canceled"
    run.wait_for_log("has no reading: /emergency_stop is periodic")
    wait_until(
        lambda: any("silent" in report.status[0].message for report in diagnostics), "the diagnosis"
    )
    timer.reset()
    nav2.wait_for_event("goal", 2)


def test_pause_while_cancels_the_drive_and_sends_it_again_after_the_release(harness):
    button = create_button(harness, LATCHED, False)
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(
        '<PauseWhile><IsEmergencyStopPressed/><NavigateDetour goal="1;1"/></PauseWhile>'
    )
    nav2.wait_for_event("goal")
    button.publish(Bool(data=True))
    assert nav2.wait_for_event("end")["outcome"] == "canceled"
    run.wait_for_log("stop confirmed")
    assert len(nav2.read_events("goal")) == 1
    button.publish(Bool(data=False))
    nav2.wait_for_event("goal", 2)


def test_the_latched_key_still_receives_from_a_volatile_publisher(harness):
    entry = "{test: std_msgs/Bool, name: emergency_stop, success: data, latched: true}"
    nodes = harness.write_file("nodes.yaml", f"nodes: {{IsEmergencyStopPressed: {entry}}}")
    message = Bool()
    publish_periodically(harness, create_button(harness, VOLATILE), message)
    nav2, run = start_emergency_stop_tree(harness, nodes_file=nodes)
    nav2.wait_for_event("goal")
    message.data = True
    assert run.wait_for_exit() == 1
    assert nav2.list_goal_outcomes()[-1] == ("navigate_to_pose", "canceled")


def test_the_subscription_follows_late_replaced_and_mixed_publishers(harness):
    nav2, run = start_emergency_stop_tree(harness)
    run.wait_for_log("has no reading")
    assert not nav2.read_events("request")
    first = create_button(harness, LATCHED, False)
    nav2.wait_for_event("goal")
    harness.node.destroy_publisher(first)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"
    run.wait_for_log("has lost its publisher")
    create_button(harness, LATCHED, False)
    nav2.wait_for_event("goal", 2)
    publish_periodically(harness, create_button(harness, BEST_EFFORT), Bool(data=True))
    assert run.wait_for_exit() == 1
    assert [outcome for _, outcome in nav2.list_goal_outcomes()] == ["canceled", "canceled"]


def test_a_remaining_latched_publisher_replaces_the_message_of_one_that_left(harness):
    create_button(harness, LATCHED, True)
    entries = [
        "AwaitPress: {wait_for: std_msgs/Bool, name: emergency_stop, success: data}",
        "AwaitRelease: {wait_for: std_msgs/Bool, name: emergency_stop, success: '!data'}",
    ]
    tree = "<Sequence><AwaitPress/><AwaitRelease/><AwaitPress/></Sequence>"
    run = run_declared(harness, tree, *entries)
    run.wait_for_log("AwaitRelease started")
    second = create_button(harness, LATCHED, False)
    run.wait_for_log("AwaitPress started", count=2)
    time.sleep(0.1)  # The graph is polled, so it must show the publisher for a moment.
    harness.node.destroy_publisher(second)
    assert run.wait_for_exit() == 0


def test_a_publisher_of_another_type_is_reported(harness):
    harness.node.create_publisher(UInt8, "emergency_stop", 1)
    nav2, run = start_emergency_stop_tree(harness)
    run.wait_for_log("wrong type, std_msgs/msg/UInt8")
    assert not nav2.read_events("request")


@pytest.mark.parametrize(("value", "test"), [(-math.inf, "range < 0.3"), (math.inf, "range > 0.5")])
def test_an_infinite_range_compares_as_a_number(harness, value, test):
    publish_periodically(
        harness, harness.node.create_publisher(Range, "range", 1), Range(range=value)
    )
    entry = f"Check: {{test: sensor_msgs/Range, name: range, success: {test}}}"
    assert run_declared(harness, "<Check/>", entry).wait_for_exit() == 0


def test_an_infinity_passes_from_a_response_to_a_request(harness):
    received = []

    def get_value(_, response):
        response.values = [ParameterValue(double_value=-math.inf)]
        return response

    def set_value(request, response):
        received.append(request.parameters[0].value.double_value)
        return response

    harness.node.create_service(GetParameters, "get", get_value)
    harness.node.create_service(SetParameters, "set", set_value)
    entries = [
        (
            "Get: {service: rcl_interfaces/GetParameters, name: get, "
            "outputs: {value: values.0.double_value}}"
        ),
        (
            "Set: {service: rcl_interfaces/SetParameters, name: set, "
            "ports: {value: parameters.0.value.double_value}}"
        ),
    ]
    tree = '<Sequence><Get value="{v}"/><Set value="{v}"/></Sequence>'
    assert run_declared(harness, tree, *entries).wait_for_exit() == 0
    assert received == [-math.inf]


def test_a_pose_keeps_its_height_and_roll_and_one_item_of_a_fixed_array_can_be_set(harness):
    source_pose = PoseStamped()
    source_pose.header.frame_id = "map"
    source_pose.pose.position.z, source_pose.pose.orientation.x, source_pose.pose.orientation.w = (
        0.75,
        0.6,
        0.8,
    )
    publish_periodically(
        harness, harness.node.create_publisher(PoseStamped, "seen", 1), source_pose
    )
    sent = harness.collect_messages(PoseWithCovarianceStamped, "sent", LATCHED)
    entries = [
        "See: {wait_for: geometry_msgs/PoseStamped, name: seen, outputs: {pose: ''}}",
        (
            "Send: {publish: geometry_msgs/PoseWithCovarianceStamped, name: sent, "
            "ports: {pose: pose.pose}, fields: {pose.covariance.0: 0.25, pose.covariance.7: 0.5}}"
        ),
    ]
    run_declared(
        harness,
        '<Sequence><See pose="{p}"/><Send pose="{p}"/><AlwaysRunning/></Sequence>',
        *entries,
    )
    message = wait_until(lambda: sent, "the message")[0].pose
    assert message.pose == source_pose.pose
    assert list(message.covariance) == [0.25, *[0] * 6, 0.5, *[0] * 28]


@pytest.mark.parametrize(
    ("entry", "value", "cause"),
    [
        ("publish: std_msgs/UInt8, ports: {value: data}", "300", "0 to 255"),
        ("action: nav2_msgs/Spin, ports: {value: target_yaw}", "1e39", "float32"),
    ],
)
def test_a_value_that_does_not_fit_is_never_sent(harness, entry, value, cause):
    nav2 = harness.start_nav2(spin={})
    messages = harness.collect_messages(UInt8, "spin")
    run = run_declared(harness, f'<Send value="{value}"/>', f"Send: {{name: spin, {entry}}}")
    assert run.wait_for_exit() == 2
    assert cause in run.log
    assert not messages
    assert not nav2.read_events("request")


def test_a_late_subscriber_gets_every_report_unless_the_leaf_is_not_latched(harness):
    entries = [
        "Report: {publish: std_msgs/String, name: reports, ports: {text: data}}",
        "Order: {publish: std_msgs/String, name: orders, latched: false, ports: {text: data}}",
        "Hold: {wait_for: std_msgs/Bool, name: never}",
    ]
    reports = "".join(f'<Report text="{text}"/>' for text in "abc")
    run = run_declared(
        harness, f'<Sequence>{reports}<Order text="go"/><Hold/></Sequence>', *entries
    )
    run.wait_for_log("Hold started")
    received = harness.collect_messages(String, "reports", LATCHED)
    wait_until(lambda: len(received) == 3, "three reports")
    assert [message.data for message in received] == ["a", "b", "c"]
    publisher = wait_until(
        lambda: harness.node.get_publishers_info_by_topic("orders"), "the publisher"
    )[0]
    assert publisher.qos_profile.durability == DurabilityPolicy.VOLATILE


def test_a_wait_receives_the_message_that_a_server_publishes_before_its_response(harness):
    door = harness.node.create_publisher(Bool, "door_is_open", 1)

    def open_door(_, response):
        wait_until(door.get_subscription_count, "the subscriber")
        door.publish(Bool(data=True))
        time.sleep(0.3)
        response.success = True
        return response

    harness.node.create_service(SetBool, "door", open_door)
    tree = '<Sequence><SetLight server_name="door"/><AwaitDoor/></Sequence>'
    assert harness.start_navtree(tree, nodes_file=ROOT / "config/nodes.yaml").wait_for_exit() == 0
