"""Run-time types, remap rules, lifecycle events and DDS settings."""

import importlib
from contextlib import suppress
from pathlib import Path

import pytest
from lifecycle_msgs.msg import Transition, TransitionEvent
from lifecycle_msgs.srv import ChangeState
from processes import ROOT, wait_until
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from ros_harness import DRIVE, UNTIL_CANCELLED
from std_srvs.srv import Trigger

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TEST_TYPES = [
    "Arrays",
    "BasicTypes",
    "BoundedPlainSequences",
    "BoundedSequences",
    "Builtins",
    "Defaults",
    "MultiNested",
    "Nested",
    "Strings",
    "UnboundedSequences",
    "WStrings",
]


def declare_nodes(harness, **entries):
    lines = [f"  {name}: {entry}" for name, entry in entries.items()]
    return harness.write_file("nodes.yaml", "\n".join(["nodes:", *lines]))


def list_subscribed_topics(harness, node):
    wait_until(lambda: node in harness.node.get_node_names(), node)
    return [topic for topic, _ in harness.node.get_subscriber_names_and_types_by_node(node, "/")]


def get_multicast_port(harness):
    return 7400 + 250 * harness.domain


def list_udp_ports(pid):
    targets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.add(str(descriptor.readlink()))
    rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    return {int(row[1].split(":")[1], 16) for row in rows if f"socket:[{row[9]}]" in targets}


@pytest.mark.parametrize("type_name", TEST_TYPES)
def test_a_message_of_any_field_kind_comes_back_unchanged(harness, type_name):
    fixtures = pytest.importorskip("test_msgs.message_fixtures")
    message_type = getattr(importlib.import_module("test_msgs.msg"), type_name)
    samples = fixtures.get_test_msg(type_name)
    whole = '{whole: {field: "", type: message}}'
    nodes = declare_nodes(
        harness,
        Receive=f"{{wait_for: test_msgs/{type_name}, name: request, outputs: {{whole: ''}}}}",
        Send=f"{{publish: test_msgs/{type_name}, name: reply, ports: {whole}}}",
    )
    replies = harness.collect_messages(message_type, "reply", LATCHED)
    publisher = harness.node.create_publisher(message_type, "request", LATCHED)
    for count, sample in enumerate(samples, 1):
        publisher.publish(sample)
        tree = '<Sequence><Receive whole="{m}"/><Send whole="{m}"/><Sleep msec="60s"/></Sequence>'
        run = harness.start_navtree(tree, nodes_file=nodes)
        wait_until(lambda count=count: len(replies) == count, "the reply")
        run.kill()
    # The comparison with a round trip through rclpy allows for the rounding of a float32.
    assert replies == [deserialize_message(serialize_message(one), message_type) for one in samples]


def test_a_missing_package_is_named_before_any_motion(harness):
    nodes = declare_nodes(harness, Lift="{action: lift_msgs/Lift, name: lift}")
    run = harness.start_navtree(f"<Sequence>{DRIVE}<Lift/></Sequence>", nodes_file=nodes)
    assert run.wait_for_exit() == 2
    assert "the package `lift_msgs`" in run.log


def test_feedback_ends_a_declared_goal(harness):
    harness.start_sim_robot(speed=5)
    nodes = declare_nodes(
        harness,
        Approach="""{action: nav2_msgs/NavigateToPose, name: navigate_to_pose,
            ports: {to: {field: pose, type: pose}},
            feedback: {outputs: {left: distance_remaining},
                       success: distance_remaining > 0 && distance_remaining < 2}}""",
    )
    tree = """<Sequence>
        <Approach to="3;0" left="{left}"/><ScriptCondition code="left &gt; 1 &amp;&amp; left &lt; 2"/>
    </Sequence>"""
    run = harness.start_navtree(tree, nodes_file=nodes, use_sim_time=True, cancel_timeout=60)
    assert run.wait_for_exit() == 0
    assert "ended CANCELED" in run.log


def test_a_service_rule_remaps_a_service_and_each_name_is_remapped_once(harness):
    calls = []

    def handle_call(request, response):
        calls.append(request)
        response.success = True
        return response

    harness.node.create_service(Trigger, "bell", handle_call)
    nodes = declare_nodes(harness, Ring="{service: std_srvs/Trigger, name: ring}")
    rules = ["rosservice://ring:=bell", "bell:=other", "odom:=wheels", "wheels:=other"]
    harness.start_navtree(
        '<Sequence><Ring/><Sleep msec="60s"/></Sequence>',
        *(token for rule in rules for token in ("-r", rule)),
        nodes_file=nodes,
    )
    wait_until(lambda: calls, "the call")
    wait_until(lambda: "/wheels" in list_subscribed_topics(harness, "navtree"), "the odometry")


@pytest.mark.parametrize(("flags", "expected_count"), [([], 2), (["--disable-rosout-logs"], 0)])
def test_rosout_can_be_disabled(harness, flags, expected_count):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    harness.start_navtree(DRIVE, *flags)
    nav2.wait_for_event("goal")
    # Both nodes create this subscription after any publisher of the log.
    status_topic = "/navigate_to_pose/_action/status"
    for node in ["navtree", "navtree_guard"]:
        wait_until(lambda node=node: status_topic in list_subscribed_topics(harness, node), node)
    publishers = harness.node.get_publishers_info_by_topic("/rosout")
    assert sum(info.node_name.startswith("navtree") for info in publishers) == expected_count


def test_an_integer_parameter_is_an_integer(harness):
    harness.start_navtree("<AlwaysSuccess/>", serve=True, view_port=9100)
    (value,) = harness.call_service(
        GetParameters, "navtree/get_parameters", names=["view_port"]
    ).values
    assert (value.type, value.integer_value) == (ParameterType.PARAMETER_INTEGER, 9100)


def test_a_transition_is_published_with_its_intermediate_state_and_a_stamp(harness):
    events = harness.collect_messages(TransitionEvent, "navtree/transition_event")
    harness.start_navtree("<AlwaysSuccess/>", serve=True, autostart=False)
    wait_until(lambda: harness.node.count_publishers("navtree/transition_event"), "the publisher")
    configure = Transition(id=Transition.TRANSITION_CONFIGURE)
    assert harness.call_service(ChangeState, "navtree/change_state", transition=configure).success
    wait_until(lambda: len(events) == 2, "both events")
    assert [(event.start_state.label, event.goal_state.label) for event in events] == [
        ("unconfigured", "configuring"),
        ("configuring", "inactive"),
    ]
    assert events[1].transition.id == Transition.TRANSITION_ON_CONFIGURE_SUCCESS
    assert all(event.timestamp > 0 for event in events)


@pytest.mark.parametrize("has_nav2_profile", [False, True])
def test_localhost_discovery_uses_neither_shared_memory_nor_multicast(harness, has_nav2_profile):
    if has_nav2_profile:
        harness.env["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(ROOT / "config/nav2_fastdds.xml")
    harness.env["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    run = harness.start_navtree(DRIVE)
    nav2.wait_for_event("goal")
    for pid in [run.pid, run.wait_for_guard()]:
        assert "fastrtps_port" not in Path(f"/proc/{pid}/maps").read_text()
        assert get_multicast_port(harness) not in list_udp_ports(pid)


def test_a_users_profile_applies(harness):
    port = get_multicast_port(harness) + 200
    harness.env["FASTRTPS_DEFAULT_PROFILES_FILE"] = harness.write_file(
        "profile.xml",
        f"""<dds xmlns="http://www.eprosima.com"><profiles>
          <participant profile_name="own" is_default_profile="true"><rtps><defaultUnicastLocatorList>
            <locator><udpv4><port>{port}</port></udpv4></locator>
          </defaultUnicastLocatorList></rtps></participant>
        </profiles></dds>""",
    )
    run = harness.start_navtree("<AlwaysSuccess/>", serve=True)
    guard = run.wait_for_guard()
    wait_until(
        lambda: port in list_udp_ports(run.pid) | list_udp_ports(guard), "the profile's port"
    )
