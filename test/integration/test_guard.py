"""The guard stops the robot if the executor crashes or stalls."""

import os
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from processes import ROOT, is_running, list_children, wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED, create_goal, wait_for_goal_result

CANCELLED = [("navigate_to_pose", "canceled")]


@pytest.fixture
def nav2(harness):
    return harness.start_nav2(navigate_to_pose=[UNTIL_CANCELLED, {}])


def start_driving(harness, nav2, **options):
    run = harness.start_navtree(DRIVE, **options)
    nav2.wait_for_event("goal")
    return run


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGABRT], ids=["killed", "panic"])
def test_the_guard_cancels_for_a_dead_executor_and_exits(harness, nav2, signal_number):
    run = start_driving(harness, nav2)
    guard = run.wait_for_guard()
    run.send_signal(signal_number)
    wait_until(lambda: not is_running(guard), "the guard to exit")
    assert nav2.list_goal_outcomes() == CANCELLED
    assert not harness.list_journals()


def test_the_guard_cancels_a_goal_that_is_accepted_after_the_crash(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED | {"accept_delay": 2})
    run = harness.start_navtree(DRIVE)
    nav2.wait_for_event("request")
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


def test_a_stalled_executor_loses_its_goal_and_sends_no_other_when_it_resumes(harness, nav2):
    run = harness.start_navtree(f"<Fallback>{DRIVE}{DRIVE}</Fallback>")
    nav2.wait_for_event("goal")
    run.send_signal(signal.SIGSTOP)
    nav2.wait_for_event("end")
    run.send_signal(signal.SIGCONT)
    assert run.wait_for_exit() == 1
    assert "cancelled_elsewhere" in run.log.splitlines()[-1]
    assert run.has_guard_intervened
    assert nav2.list_goal_outcomes() == CANCELLED


def freeze_processes(pids, duration):
    """Stops each of `pids` for `duration` seconds, and continues them in the same order."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(duration)
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.05)


@pytest.mark.parametrize("duration", [1.4, 6])
def test_a_mission_continues_after_every_process_was_frozen(harness, duration):
    nav2 = harness.start_nav2(navigate_to_pose={"duration": duration + 3})
    run = start_driving(harness, nav2)
    freeze_processes([run.wait_for_guard(), run.pid, nav2.pid], duration)
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "succeeded")]
    assert not nav2.read_events("cancel")


def test_the_guard_cancels_for_an_executor_that_stays_frozen_after_the_others_resume(harness, nav2):
    run = start_driving(harness, nav2)
    guard = run.wait_for_guard()
    run.send_signal(signal.SIGSTOP)
    freeze_processes([guard, nav2.pid], 1.4)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"
    run.send_signal(signal.SIGCONT)
    assert run.wait_for_exit() == 1
    assert "so the guard cancels its goals" in run.log.splitlines()[-1]


def test_the_guard_ignores_signals_and_is_replaced_if_it_dies(harness, nav2):
    run = start_driving(harness, nav2)
    first = run.wait_for_guard()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        os.kill(first, signal_number)
    time.sleep(0.5)
    assert is_running(first)
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: run.wait_for_guard() != first, "another guard")
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


@pytest.fixture
def program_file(harness):
    """A copy of navtree_node, which the test's executors run."""
    directory = harness.directory / "bin"
    directory.mkdir()
    harness.env["PATH"] = f"{directory}:{harness.env['PATH']}"
    program_file = Path(shutil.copy(shutil.which("navtree_node"), directory))
    yield program_file
    program_file.unlink()


def test_a_guard_that_hangs_is_replaced(harness, nav2):
    run = start_driving(harness, nav2)
    first = run.wait_for_guard()
    os.kill(first, signal.SIGSTOP)
    wait_until(lambda: not is_running(first), "the stopped guard to be killed")
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


def test_the_guard_is_replaced_after_an_upgrade_of_the_program_file(harness, nav2, program_file):
    run = start_driving(harness, nav2)
    first = run.wait_for_guard()
    program_file.unlink()
    program_file.symlink_to(shutil.which("false"))
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: run.wait_for_guard() != first, "another guard")
    run.send_signal(signal.SIGKILL)
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


def test_a_mission_ends_if_its_guard_cannot_be_replaced(harness, nav2, program_file):
    run = start_driving(harness, nav2)
    program_file.chmod(0o600)
    os.kill(run.wait_for_guard(), signal.SIGKILL)
    assert run.wait_for_exit() == 1
    assert "the guard could not be replaced" in run.log.splitlines()[-1]
    assert nav2.list_goal_outcomes() == CANCELLED


def test_no_mission_starts_until_there_is_a_guard_again(harness, program_file):
    nav2 = harness.start_nav2(navigate_to_pose={})
    run = harness.start_navtree('<NavigateToWaypoint goal="{goal}"/>', serve=True)

    def run_mission():
        return wait_for_goal_result(
            harness.send_goal("navtree/navigate_to_pose", create_goal(2, 1))
        )[0]

    assert run_mission() == GoalStatus.STATUS_SUCCEEDED
    program_file.chmod(0o600)
    os.kill(run.wait_for_guard(), signal.SIGKILL)
    run.wait_for_log("the guard has died")
    assert run_mission() == GoalStatus.STATUS_ABORTED
    assert len(nav2.read_events("request")) == 1
    program_file.chmod(0o700)
    wait_until(lambda: run_mission() == GoalStatus.STATUS_SUCCEEDED, "a mission to succeed")


def test_if_both_die_the_next_start_cancels_the_orphaned_goal(harness, nav2):
    start_driving(harness, nav2).kill()
    (journal,) = harness.list_journals()
    assert stat.S_IMODE(journal.stat().st_mode) == 0o600
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    assert harness.start_navtree(DRIVE).wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [*CANCELLED, ("navigate_to_pose", "succeeded")]
    wait_until(lambda: not harness.list_journals(), "the journal to be removed")


def test_a_second_executor_does_not_cancel_a_running_executors_goal(harness, nav2):
    start_driving(harness, nav2)
    assert harness.start_navtree('<Sleep msec="1000"/>').wait_for_exit() == 0
    assert not nav2.read_events("cancel")


def test_a_clean_run_leaves_no_process_and_no_journal(harness):
    harness.start_nav2(navigate_to_pose={"duration": 1})
    run = harness.start_navtree(DRIVE)
    guard = run.wait_for_guard()
    assert run.wait_for_exit() == 0
    wait_until(lambda: not is_running(guard), "the guard to exit")
    assert not harness.list_journals()


def test_the_entry_point_waits_for_the_guard(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED | {"cancel_duration": 1})
    entry_point = start_driving(harness, nav2, command_prefix=[ROOT / "deploy/entrypoint.sh"])
    (executor,) = list_children(entry_point.pid)
    os.kill(executor, signal.SIGKILL)
    assert entry_point.wait_for_exit() == 128 + signal.SIGKILL
    assert nav2.list_goal_outcomes() == CANCELLED


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_the_entry_point_forwards_signals(harness, nav2, signal_number):
    ignore_sigint = ["env", "--ignore-signal=INT"]
    entry_point = start_driving(
        harness, nav2, command_prefix=[*ignore_sigint, ROOT / "deploy/entrypoint.sh"]
    )
    entry_point.send_signal(signal_number)
    assert entry_point.wait_for_exit() == 128 + signal_number
    assert nav2.list_goal_outcomes() == CANCELLED


@pytest.mark.parametrize("transports", [None, "DEFAULT"])
def test_shared_memory_which_a_kill_can_break_is_used_only_on_request(harness, nav2, transports):
    if harness.env["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST":
        pytest.skip("this discovery range always turns shared memory on")
    if transports:
        harness.env["FASTDDS_BUILTIN_TRANSPORTS"] = transports
    run = start_driving(harness, nav2)
    for pid in run.pid, run.wait_for_guard():
        assert ("/dev/shm/fast" in Path(f"/proc/{pid}/maps").read_text()) == bool(transports)
