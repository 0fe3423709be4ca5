"""No fault of the journal's file disables the guard or blocks the next start."""

import shutil
import signal
import uuid
import zlib

import pytest
from processes import wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED

SLOT_SIZE = 512
CANCELLED_THEN_SUCCEEDED = [("navigate_to_pose", "canceled"), ("navigate_to_pose", "succeeded")]


def delete_ros_home(harness):
    shutil.rmtree(harness.env["ROS_HOME"])


def overwrite_journal(harness):
    (journal,) = harness.list_journals()
    journal.write_bytes(b"\xff" * SLOT_SIZE)


either_fault = pytest.mark.parametrize("inject_fault", [delete_ros_home, overwrite_journal])


@pytest.fixture
def nav2(harness):
    return harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}])


@pytest.fixture
def run(harness, nav2):
    """An executor whose goal is active."""
    run = harness.start_navtree(DRIVE, record=False)
    nav2.wait_for_event("goal")
    return run


def format_slot(line):
    return f"{line:{SLOT_SIZE - 1}}\n".encode()


def format_stale_goal():
    fields = f"{uuid.uuid4().hex} navigator /navigate_to_pose"
    return format_slot(f"{zlib.crc32(fields.encode()):08x} {fields}")


@either_fault
def test_the_guard_cancels_without_the_file(harness, nav2, run, inject_fault):
    # A stopped executor cannot recreate the file.
    run.send_signal(signal.SIGSTOP)
    inject_fault(harness)
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


@either_fault
def test_the_file_is_recreated_for_the_next_start(harness, nav2, run, inject_fault):
    inject_fault(harness)
    run.wait_for_log("has been recreated")
    run.kill()
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == CANCELLED_THEN_SUCCEEDED


@pytest.mark.parametrize("header", ["navtree journal 3", "navtree journal q", "navtree jouRnal 1"])
def test_a_flipped_bit_in_the_header_neither_blocks_nor_loses_a_goal(harness, nav2, run, header):
    run.kill()
    (journal,) = harness.list_journals()
    journal.write_bytes(format_slot(header) + journal.read_bytes()[SLOT_SIZE:])
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == CANCELLED_THEN_SUCCEEDED


def test_a_later_version_is_rejected_and_kept(harness, nav2, run):
    run.kill()
    (journal,) = harness.list_journals()
    journal.write_bytes(format_slot("navtree journal 2") + journal.read_bytes()[SLOT_SIZE:])
    second_run = harness.start_navtree(DRIVE)
    assert second_run.wait_for_exit() == 2
    assert "from a later release" in second_run.log
    assert harness.list_journals() == [journal]
    assert len(nav2.read_events("request")) == 1


def test_a_thousand_stale_goals_neither_block_nor_hide_an_active_one(harness, nav2, run):
    run.kill()
    (journal,) = harness.list_journals()
    content = journal.read_bytes()
    stale_goals = b"".join(format_stale_goal() for _ in range(1000))
    journal.write_bytes(content[:SLOT_SIZE] + stale_goals + content[SLOT_SIZE:])
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == CANCELLED_THEN_SUCCEEDED
    wait_until(lambda: not harness.list_journals(), "the journal to be removed")


def test_a_thousand_stale_goals_do_not_block_a_start_on_a_restarted_server(harness, nav2, run):
    run.kill()
    nav2.kill()
    (journal,) = harness.list_journals()
    with journal.open("ab") as file:
        file.writelines(format_stale_goal() for _ in range(1000))
    harness.start_nav2(navigate_to_pose={})
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0
    wait_until(lambda: not harness.list_journals(), "the journal to be removed")
