"""The mission queue on a disk that hangs or is full."""

import signal

import pytest
from processes import wait_until
from queue_client import QueueClient
from ros_harness import DRIVE, UNTIL_CANCELLED, with_timeout

# A flush blocks while the file `disk_hangs` exists, and a write fails while `disk_is_full` does.
FAULTY_DISK_SOURCE = """
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int descriptor) {
    while (access("disk_hangs", F_OK) == 0) {
        link("disk_hangs", "flush_is_blocked");
        usleep(10000);
    }
    return syscall(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) { return fsync(descriptor); }

ssize_t pwrite64(int descriptor, const void *data, size_t size, off64_t offset) {
    if (access("disk_is_full", F_OK) == 0) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, descriptor, data, size, offset);
}
"""
CANCELLED = ("navigate_to_pose", "canceled")


def start_driving(harness, tree):
    nav2 = harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}])
    harness.preload_library(FAULTY_DISK_SOURCE)
    node, client = harness.start_navtree(tree, serve=True), QueueClient(harness)
    client.submit("first")
    nav2.wait_for_event("goal")
    client.wait_for_state("first", "running")
    return nav2, node, client


def block_next_flush(harness, client):
    harness.write_file("disk_hangs", "")
    client.publish("submit", '{"id": "second"}')
    wait_until((harness.directory / "flush_is_blocked").exists, "a flush")


@pytest.mark.parametrize("cause", ["timeout", "cancel"])
def test_a_disk_that_hangs_delays_no_cancel_and_acknowledges_nothing(harness, cause):
    tree = with_timeout(DRIVE, 5000) if cause == "timeout" else DRIVE
    nav2, node, client = start_driving(harness, tree)
    block_next_flush(harness, client)
    if cause == "cancel":
        client.publish("cancel_mission", "first")
    node.wait_for_log("stop confirmed")
    assert nav2.list_goal_outcomes() == [CANCELLED]
    assert not client.list_statuses("second")
    (harness.directory / "disk_hangs").unlink()
    client.wait_for_state("first", "failed" if cause == "timeout" else "canceled")
    client.wait_for_state("second", "succeeded")
    assert not node.has_guard_intervened


def test_a_signal_stops_the_robot_and_ends_the_node_while_the_disk_hangs(harness):
    nav2, node, client = start_driving(harness, DRIVE)
    block_next_flush(harness, client)
    node.send_signal(signal.SIGTERM)
    assert node.wait_for_exit() == 143
    assert nav2.list_goal_outcomes() == [CANCELLED]
    assert not client.list_statuses("second")


def test_a_full_disk_rejects_new_missions_and_loses_no_result(harness):
    nav2, node, client = start_driving(harness, DRIVE)
    harness.write_file("disk_is_full", "")
    rejection = client.submit("second")
    assert (rejection["state"], rejection["reason"]) == ("rejected", "not_stored")
    client.publish("cancel_mission", "first")
    assert client.wait_for_state("first", "canceled")["stored"] is False
    assert nav2.list_goal_outcomes() == [CANCELLED]
    (harness.directory / "disk_is_full").unlink()
    node.wait_for_log("the mission database is writable again")
    node.send_signal(signal.SIGKILL)
    node.wait_for_exit()
    harness.start_navtree(DRIVE, serve=True, auto_resume=True)
    client.submit("second")
    client.wait_for_state("second", "succeeded")
    assert nav2.list_goal_outcomes() == [CANCELLED, ("navigate_to_pose", "succeeded")]
