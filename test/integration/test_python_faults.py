"""No fault of a leaf in Python delays a cancel, and no process outlives the node."""

import os
import re
import signal
import sys
import textwrap
import time

import pytest
from processes import is_running, wait_until
from ros_harness import DRIVE, UNTIL_CANCELLED, with_timeout
from std_msgs.msg import String

PRELUDE = """
import asyncio, ctypes, os, signal, subprocess, sys, time
from pathlib import Path
import navtree

def wait_for_file(name):
    while not Path(name).exists():
        time.sleep(0.01)

@navtree.action
async def recover():
    print("recovered")
"""
# Far longer than any delay of a cancel on a loaded machine, and than each test's own timeout.
LONG_CANCEL_TIMEOUT = 300


def start_with_leaves(harness, source, tree, **parameters):
    leaves = harness.write_file("leaves.py", PRELUDE + textwrap.dedent(source))
    return harness.start_navtree(
        tree, nodes_file=leaves, python_executable=sys.executable, **parameters
    )


def race(first, second):
    return f'<Parallel success_count="1" failure_count="1">{first}{second}</Parallel>'


def read_pid(harness, name="pid"):
    file = harness.directory / name
    return int(wait_until(lambda: file.exists() and file.read_text(), f"the file {name}"))


ENDLESS_FAULTS = {
    "loop": "while True: pass",
    "block": "time.sleep(3600)",
    "hold the interpreter's lock": "ctypes.PyDLL(None).sleep(3600)",
    "freeze": "os.kill(os.getpid(), signal.SIGSTOP); time.sleep(3600)",
    "flood print": "while True: print('x' * 100)",
    "flood native output": "while True: os.write(1, b'x' * 100 + b'\\n')",
}


@pytest.mark.parametrize("fault", ENDLESS_FAULTS)
def test_the_server_sees_the_cancel_while_a_leaf_still_misbehaves(harness, fault):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = f"""
        @navtree.action
        def misbehave():
            Path("pid").write_text(str(os.getpid()))
            {ENDLESS_FAULTS[fault]}
    """
    timed = with_timeout(race("<Misbehave/>", DRIVE), 3000)
    tree = f"<Fallback>{timed}<AlwaysRunning/></Fallback>"
    run = start_with_leaves(harness, source, tree, cancel_timeout=LONG_CANCEL_TIMEOUT)
    pid = read_pid(harness)
    goal, cancel = nav2.wait_for_event("goal"), nav2.wait_for_event("cancel")
    assert is_running(pid)
    assert cancel["time"] - goal["time"] < 3 + 2
    run.wait_for_log("stop confirmed")
    run.send_signal(signal.SIGTERM)
    assert run.wait_for_exit() == 143
    assert not is_running(pid)
    assert not run.has_guard_intervened


@pytest.mark.parametrize("definition", ["def", "async def"])
def test_a_leaf_that_ignores_its_halt_is_replaced(harness, definition):
    source = f"""
        @navtree.action
        {definition} spin_forever():
            Path("pid").write_text(str(os.getpid()))
            while True: pass
    """
    tree = f"""<Sequence>
        <ForceSuccess>{with_timeout("<SpinForever/>")}</ForceSuccess><Sleep msec="1s"/>
        <RetryUntilSuccessful num_attempts="2"><Recover/></RetryUntilSuccessful><AlwaysRunning/>
    </Sequence>"""
    run = start_with_leaves(harness, source, tree, cancel_timeout=2)
    run.wait_for_log("SpinForever was halted, and did not end within 2 s")
    assert not is_running(read_pid(harness))
    run.wait_for_log("Recover: recovered")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("sys.exit(7)", "exited with code 7"),
        ("ctypes.string_at(0)", "was killed by signal 11"),
        ("data = [os.urandom(1000) * 1000 for _ in range(200)]; time.sleep(3600)", "over 100 MB"),
    ],
)
def test_a_lost_process_fails_its_leaf_and_cancels_its_drive(harness, statement, cause):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = f"""
        @navtree.action
        async def go(robot):
            drive = asyncio.ensure_future(robot.navigate("2;1"))
            Path("pid").write_text(str(subprocess.Popen(["sleep", "3600"]).pid))
            await asyncio.to_thread(wait_for_file, "trigger")
            {statement}
    """
    tree = "<Fallback><Go/><Recover/></Fallback>"
    run = start_with_leaves(harness, source, tree, python_megabytes=100)
    nav2.wait_for_event("goal")
    harness.write_file("trigger", "")
    assert run.wait_for_exit() == 0
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert re.search(f"Go failed .*python_lost: .*{cause}", run.log)
    assert "Recover: recovered" in run.log
    assert not is_running(read_pid(harness))


def test_an_exception_cancels_the_drive_beside_it_and_ends_the_mission(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = """
        @navtree.action
        def compute():
            wait_for_file("trigger")
            raise KeyError("shelf")
    """
    run = start_with_leaves(
        harness, source, f"<Fallback>{race('<Compute/>', DRIVE)}{DRIVE}</Fallback>"
    )
    nav2.wait_for_event("goal")
    harness.write_file("trigger", "")
    assert run.wait_for_exit() == 1
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert "Traceback" in run.log
    assert "python_error: KeyError: 'shelf'" in run.log.splitlines()[-1]


def test_a_condition_that_blocks_stops_the_drive_until_it_has_a_result(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = """
        @navtree.condition(timeout=2)
        def is_clear() -> bool:
            if Path("block").exists():
                wait_for_file("unblock")
            return True

        @navtree.action
        def work():
            time.sleep(3600)
    """
    tree = (
        f"<ParallelAll><Work/><ReactiveSequence><IsClear/>{DRIVE}</ReactiveSequence></ParallelAll>"
    )
    run = start_with_leaves(harness, source, tree, cancel_timeout=LONG_CANCEL_TIMEOUT)
    nav2.wait_for_event("goal")
    time.sleep(3)
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "active")]
    harness.write_file("block", "")
    nav2.wait_for_event("cancel")
    run.wait_for_log("has no reading")
    assert len(nav2.read_events("goal")) == 1
    harness.write_file("unblock", "")
    nav2.wait_for_event("goal", 2)


def test_a_pending_condition_delays_no_condition_after_it(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = """
        @navtree.condition(timeout=3600)
        def is_clear(count: int) -> bool:
            if Path("block").exists():
                Path("pid").write_text(str(os.getpid()))
                time.sleep(3600)
            return True
    """
    # The input changes in each tick, so no earlier result applies.
    tree = f"""<Sequence><Script code="count := 0"/><ReactiveSequence>
        <Script code="count += 1"/><IsClear count="{{count}}"/><IsGo/>{DRIVE}
    </ReactiveSequence></Sequence>"""
    entry = "{test: std_msgs/String, name: go, success: data == 'go', timeout: 3600}"
    nodes = harness.write_file("nodes.yaml", f"nodes: {{IsGo: {entry}}}")
    leaves = harness.write_file("leaves.py", PRELUDE + textwrap.dedent(source))
    publisher, message = harness.node.create_publisher(String, "go", 1), String(data="go")
    harness.node.create_timer(0.1, lambda: publisher.publish(message))
    run = harness.start_navtree(tree, nodes_file=f"[{nodes}, {leaves}]")
    nav2.wait_for_event("goal")
    harness.write_file("block", "")
    read_pid(harness)
    message.data = "stop"
    assert run.wait_for_exit() == 1
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]


def test_a_signal_runs_the_finally_block_before_the_exit(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = """
        @navtree.action
        async def go(robot):
            try:
                await robot.navigate("2;1")
            finally:
                print("cleaned up")
    """
    run = start_with_leaves(harness, source, "<Go/>")
    nav2.wait_for_event("goal")
    run.send_signal(signal.SIGINT)
    assert run.wait_for_exit() == 130
    assert nav2.list_goal_outcomes() == [("navigate_to_pose", "canceled")]
    assert "Go: cleaned up" in run.log


def test_killing_the_node_kills_a_stuck_leaf_and_its_subprocess(harness):
    nav2 = harness.start_nav2(navigate_to_pose=UNTIL_CANCELLED)
    source = """
        @navtree.action
        def hang():
            Path("child").write_text(str(subprocess.Popen(["sleep", "3600"]).pid))
            Path("pid").write_text(str(os.getpid()))
            ctypes.PyDLL(None).sleep(3600)
    """
    run = start_with_leaves(harness, source, race("<Hang/>", DRIVE))
    nav2.wait_for_event("goal")
    pids = [read_pid(harness), read_pid(harness, "child")]
    os.kill(run.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, pids)), "the end of the processes")
    assert nav2.wait_for_event("end")["outcome"] == "canceled"


def test_a_reload_applies_an_edit_of_an_imported_module_and_rejects_a_broken_one(harness):
    source = """
        import words

        @navtree.action
        def greet():
            print(words.GREETING)
    """
    harness.write_file("words.py", "GREETING = 'hello'")
    run = start_with_leaves(harness, source, "<Greet/>", serve=True)
    steps = [("GREETING = 'good day'", True), ("GREETING = (", False)]
    assert harness.call_trigger("start").success
    run.wait_for_log("mission succeeded")
    for count, (text, is_valid) in enumerate(steps, 2):
        harness.write_file("words.py", text)
        response = harness.call_trigger("reload")
        assert response.success == is_valid, response.message
        assert is_valid or "words.py:1: SyntaxError" in response.message
        assert harness.call_trigger("start").success
        run.wait_for_log("mission succeeded", count)
    assert re.findall("Greet: (.*)", run.log) == ["hello", "good day", "good day"]


def test_a_leaf_can_use_rclpy(harness):
    messages = harness.collect_messages(String, "report")
    source = """
        @navtree.action
        class Report:
            def __init__(self):
                import rclpy, std_msgs.msg
                rclpy.init()
                self.message = std_msgs.msg.String(data="done")
                self.node = rclpy.create_node("reporter")
                self.publisher = self.node.create_publisher(type(self.message), "report", 1)

            async def __call__(self, robot):
                while True:
                    self.publisher.publish(self.message)
                    await robot.sleep(0.1)
    """
    start_with_leaves(harness, source, "<Report/>")
    assert wait_until(lambda: messages, "a report")[0].data == "done"
