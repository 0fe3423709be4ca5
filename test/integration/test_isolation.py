"""Large messages, floods, bursts and blocked outputs, none of which may hold up the node."""

import array
import os
import signal
import subprocess
import uuid

from geometry_msgs.msg import TransformStamped
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import BehaviorTreeLog
from processes import TIMEOUT, read_status_kib, wait_until
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from ros_harness import DRIVE, UNTIL_CANCELLED, create_goal, with_timeout
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from unique_identifier_msgs.msg import UUID

MEGABYTE = 1 << 20


def test_a_condition_on_an_image_keeps_neither_its_pixels_nor_a_backlog(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    entry = "{test: sensor_msgs/Image, name: image, success: width > 0, timeout: 60}"
    nodes = harness.write_file("nodes.yaml", f"nodes: {{HasImage: {entry}}}")
    publisher = harness.node.create_publisher(Image, "image", 1)
    image, sent = Image(width=1024, data=array.array("B", os.urandom(MEGABYTE))), []
    harness.node.create_timer(1 / 30, lambda: sent.append(publisher.publish(image)))
    tree = f"<ReactiveSequence><HasImage/>{DRIVE}</ReactiveSequence>"
    run = harness.start_navtree(tree, nodes_file=nodes)
    nav2.wait_for_event("goal")
    initial_kib, initial_count = read_status_kib(run.pid, "VmRSS"), len(sent)
    wait_until(lambda: len(sent) > initial_count + 100, "100 images")
    # DDS may hold the 10 images of its queue.
    assert read_status_kib(run.pid, "VmRSS") - initial_kib < 30 * 1024
    image.width = 0
    assert run.wait_for_exit() == 1
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert harness.list_recordings()[0].stat().st_size < MEGABYTE // 10


def test_a_flood_of_transforms_is_no_stall(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    edges = [TransformStamped(child_frame_id=f"joint_{index}") for index in range(500)]
    for edge in edges:
        edge.header.frame_id = "arm"
    publisher = harness.node.create_publisher(TFMessage, "tf", 100)
    message = serialize_message(TFMessage(transforms=edges))
    run = harness.start_navtree(with_timeout(DRIVE, 3000), record=False, view=False)
    nav2.wait_for_event("goal")
    timer = harness.node.create_timer(0.002, lambda: publisher.publish(message))
    nav2.wait_for_event("end")
    timer.cancel()
    assert run.wait_for_exit() == 1
    assert "timed_out" in run.log.splitlines()[-1]
    assert not run.has_guard_intervened


def test_a_heavy_tree_log_moves_to_its_own_participant_and_still_arrives(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    messages = harness.collect_messages(BehaviorTreeLog, "behavior_tree_log")
    conditions = "<AlwaysSuccess/>" * 50
    run = harness.start_navtree(f"<ReactiveSequence>{conditions}{DRIVE}</ReactiveSequence>")
    nav2.wait_for_event("goal")
    wait_until(lambda: "_navtree_logs" in harness.node.get_node_names(), "the second participant")
    count = len(messages)
    # The first participant publishes for 2 s at most, which is 40 ticks.
    wait_until(lambda: len(messages) > count + 60, "more of the log")
    assert {event.node_name for event in messages[-1].event_log} == {"AlwaysSuccess"}
    run.send_signal(signal.SIGTERM)
    assert run.wait_for_exit() == 143


def test_each_goal_of_a_burst_is_answered(harness):
    harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    harness.start_navtree('<NavigateToWaypoint goal="{goal}"/>', serve=True)
    service = NavigateToPose.Impl.SendGoalService
    client = harness.node.create_client(
        service, "navtree/navigate_to_pose/_action/send_goal", qos_profile=QoSProfile(depth=400)
    )
    assert client.wait_for_service(TIMEOUT)
    ids = [UUID(uuid=list(uuid.uuid4().bytes)) for _ in range(300)]
    futures = [client.call_async(service.Request(goal_id=id, goal=create_goal(1, 1))) for id in ids]
    wait_until(lambda: all(future.done() for future in futures), "300 responses")
    assert all(future.result().accepted for future in futures)


def test_a_full_log_queue_keeps_the_errors(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    # Each pass logs a warning with this name, and nothing reads the pipe.
    noisy = f'<Timeout msec="1" name="{"x" * 4000}"><Sleep msec="50"/></Timeout>'
    tree = f"""<Sequence>
        <Repeat num_cycles="300"><ForceSuccess>{noisy}</ForceSuccess></Repeat>{with_timeout(DRIVE)}
    </Sequence>"""
    file = harness.write_file("noisy.xml", tree)
    command = ["navtree_node", "--ros-args", "-p", f"tree_file:={file}", "-p", "serve:=true"]
    options = {"env": harness.env, "cwd": harness.directory, "text": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as run:
        try:
            assert harness.call_trigger("start").success
            nav2.wait_for_event("end")
            wait_until(lambda: harness.call_trigger("start").success, "the mission's end")
            assert any("mission failed" in line for line in run.stderr)
        finally:
            run.kill()
