"""Recordings of real missions. The `harness` fixture also replays those of every other test."""

import json
import re
import signal
import socket
import subprocess
import sys
from array import array
from contextlib import suppress

import pytest
from mcap.exceptions import EndOfFile
from mcap.reader import make_reader
from mcap.records import Channel
from mcap.stream_reader import StreamReader
from nav_msgs.msg import OccupancyGrid
from processes import ROOT, wait_until
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_harness import DRIVE, UNTIL_CANCELLED, with_timeout


def read_messages(file, topic):
    with file.open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True)
        return [json.loads(message.data) for *_, message in reader.iter_messages([topic])]


def read_topics_until_truncation(file):
    topics = set()
    with file.open("rb") as stream, suppress(EndOfFile):
        for record in StreamReader(stream).records:
            topics |= {record.topic} if isinstance(record, Channel) else set()
    return topics


def test_the_reference_mcap_library_reads_a_recording(harness):
    harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    assert harness.start_navtree(with_timeout(DRIVE)).wait_for_exit() == 1
    [file] = harness.list_recordings()
    with file.open("rb") as stream:
        metadata = next(make_reader(stream).iter_metadata())
    assert (metadata.name, metadata.metadata) == ("navtree", {"version": "2"})
    assert read_messages(file, "/setup")[0]["files"][0]["text"] == with_timeout(DRIVE)
    phases = [goal["phase"] for goal in read_messages(file, "/goal")]
    assert (phases[0], *phases[-2:]) == ("sent", "cancelling", "canceled")
    assert read_messages(file, "/stop") == [{"kind": "stop", "confirmed": True}]


def test_a_killed_nodes_recording_replays_up_to_the_kill(harness):
    harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    node = harness.start_navtree(DRIVE)
    node.wait_for_log("recording to")
    [file] = harness.list_recordings()
    wait_until(lambda: "/goal" in read_topics_until_truncation(file), "the goal to reach the file")
    node.send_signal(signal.SIGKILL)
    node.wait_for_exit()
    replay = subprocess.check_output(["navtree", "replay", file], text=True)
    assert "NavigateToWaypoint started" in replay and "the recording is cut off" in replay


def test_a_full_disk_does_not_stop_a_mission(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    (harness.directory / "small").mkdir()
    mount = 'mount -t tmpfs -o size=4k tmpfs small && exec "$@"'
    command_prefix = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    if (
        subprocess.run([*command_prefix, "true"], check=False, cwd=harness.directory).returncode
        != 0
    ):
        pytest.skip("this kernel does not allow an unprivileged tmpfs mount")
    node = harness.start_navtree(
        with_timeout(DRIVE, 3000), command_prefix=command_prefix, record_folder="small"
    )
    assert node.wait_for_exit() == 1
    assert node.log.count("No space left on device") == 1 and "stop confirmed" in node.log
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


def test_recording_and_the_live_view_can_be_disabled(harness):
    node = harness.start_navtree("<AlwaysSuccess/>", record=False, view=False)
    assert node.wait_for_exit() == 0
    assert not harness.list_recordings() and "live view" not in node.log


def test_a_large_map_is_downsampled_and_fetched_outside_the_node(harness):
    grid = OccupancyGrid(data=array("b", bytes(3000 * 3000)))
    grid.info.width, grid.info.height, grid.info.resolution = 3000, 3000, 0.25
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    harness.node.create_publisher(OccupancyGrid, "map", latched).publish(grid)
    node = harness.start_navtree("<AlwaysRunning/>")
    node.wait_for_log("recording to")
    [file] = harness.list_recordings()
    wait_until(lambda: "/map" in read_topics_until_truncation(file), "the map")
    wait_until(lambda: harness.node.count_subscribers("map") == 0, "the map's subscriber to exit")
    node.send_signal(signal.SIGTERM)
    node.wait_for_exit()
    [map_image] = read_messages(file, "/map")
    assert map_image["resolution"] == 0.75 and file.stat().st_size < 100_000


def test_a_mission_runs_with_every_port_busy(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    with socket.create_server(("127.0.0.1", 65535)):
        node = harness.start_navtree(with_timeout(DRIVE), view_port=65535)
        assert node.wait_for_exit() == 1
    assert "no live view" in node.log and nav2.list_goal_outcomes() == [
        ("navigate_to_pose", "canceled")
    ]


def test_the_manuals_example_reads_a_recording_that_is_cut_anywhere(tmp_path):
    example = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/recording.md").read_text(), re.DOTALL
    )[1]
    (tmp_path / "example.py").write_text(example)
    content = (ROOT / "test/fixtures/version_2_mission.mcap").read_bytes()
    line_counts = []
    for length in (0, 30, *range(len(content) // 3, len(content), len(content) // 5), len(content)):
        (tmp_path / "run.mcap").write_bytes(content[:length])
        output = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
        line_counts.append(len(output.splitlines()))
    assert line_counts == sorted(line_counts)
    assert any(0 < count < line_counts[-1] for count in line_counts)


def test_a_servers_message_cannot_forge_a_log_line(harness):
    message = "stuck\x1b[2J\n[ERROR] [1.0] [navtree]: forged"
    harness.start_nav2(navigate_to_pose={"abort": 105, "result": {"error_msg": message}})
    node = harness.start_navtree(DRIVE)
    assert node.wait_for_exit() == 1
    assert "stuck\\u{1b}[2J\n    | [ERROR]" in node.log
    assert not re.search(r"^\[ERROR\] \[1\.0\]|\x1b\[2J", node.log, re.MULTILINE)
