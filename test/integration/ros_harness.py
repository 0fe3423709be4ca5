"""The integration tests' harness: starts navtree and scripted servers, and acts as their client."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseStamped
from nav2_msgs import action
from processes import TIMEOUT, Process, ProcessHarness, find_processes_with_variable, wait_until
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

UNTIL_CANCELLED = {"duration": None}
DRIVE = '<NavigateToWaypoint goal="2;1;0"/>'


def with_timeout(node, msec=500):
    return f'<Timeout msec="{msec}">{node}</Timeout>'


class ScriptedProcess(Process):
    """A Python node that follows `plan` and records what it receives in an events file."""

    def __init__(self, harness, script_name, plan, ros_args=()):
        self.events_file = harness.directory / f"{len(harness.processes)}.jsonl"
        self.events_file.touch()
        script = Path(__file__).with_name(script_name)
        command = [
            sys.executable,
            script,
            json.dumps(plan),
            self.events_file,
            "--ros-args",
            *ros_args,
        ]
        super().__init__(harness, command)
        self.wait_for_event("started")

    def read_events(self, *kinds, **details):
        events = map(json.loads, self.events_file.read_text().split("\n")[:-1])
        return [
            event for event in events if event["kind"] in kinds and details.items() <= event.items()
        ]

    def wait_for_event(self, kind, count=1, **details):
        """Waits for event number `count` (from 1) that matches `kind` and `details`; returns it."""
        wait_until(
            lambda: len(self.read_events(kind, **details)) >= count, f"{kind} {count} {details}"
        )
        return self.read_events(kind, **details)[count - 1]


class ScriptedNav2Process(ScriptedProcess):
    """A process that runs scripted_nav2.py."""

    def __init__(self, harness, plan, ros_args):
        super().__init__(harness, "scripted_nav2.py", plan, ros_args)

    def list_goal_outcomes(self):
        """Returns each goal's action and its outcome or "active", in order of acceptance."""
        outcomes = {end["id"]: end["outcome"] for end in self.read_events("end")}
        return [
            (goal["action"], outcomes.get(goal["id"], "active"))
            for goal in self.read_events("goal")
        ]

    def count_max_concurrent_goals(self):
        active_count, max_count = 0, 0
        for event in self.read_events("goal", "end"):
            active_count += 1 if event["kind"] == "goal" else -1
            max_count = max(max_count, active_count)
        return max_count


class RosHarness(ProcessHarness):
    def __init__(self, directory, domain):
        super().__init__(directory, domain)
        self.parameters = {}
        self._node, self.clients = None, {}

    def start_nav2(self, *ros_args, plan=None, **actions):
        """Each value of `actions` holds the fields of a `GoalScript`, or is a list of those."""
        scripts = {
            name: value if isinstance(value, list) else [value] for name, value in actions.items()
        }
        return ScriptedNav2Process(self, {"actions": scripts, **(plan or {})}, ros_args)

    def start_base(self, **plan):
        """`plan` has the fields of scripted_base.py's `BasePlan`."""
        return ScriptedProcess(self, "scripted_base.py", plan)

    def start_sim_robot(self, *ros_args, **parameters):
        return Process(
            self, ["sim_robot_node", "--ros-args", *ros_args, *format_parameter_flags(parameters)]
        )

    def start_navtree(self, tree, *ros_args, inputs=None, command_prefix=(), **parameters):
        """Starts navtree_node. `tree` is a `Path`, or a string of XML."""
        if isinstance(tree, str):
            tree = self.write_file(f"tree{len(self.processes)}.xml", tree)
        parameters |= {f"inputs.{key}": value for key, value in (inputs or {}).items()}
        flags = format_parameter_flags({"tree_file": tree} | self.parameters | parameters)
        return Process(self, [*command_prefix, "navtree_node", "--ros-args", *ros_args, *flags])

    def preload_library(self, source):
        """Compiles the C `source`, whose functions replace those of later processes."""
        library, source_file = self.directory / "preload.so", self.write_file("preload.c", source)
        command = ["cc", "-shared", "-fPIC", "-o", library, source_file]
        subprocess.run(command, cwd=self.directory, check=True)
        self.env["LD_PRELOAD"] = str(library)

    def list_journals(self):
        return list((self.directory / "ros").glob("navtree/*/*.journal"))

    def list_recordings(self):
        return sorted(self.directory.glob("**/*.navtree.mcap"))

    def replay_recordings(self):
        """Asserts that each recording replays, except one that a kill has left with no step."""
        if files := self.list_recordings():
            replay = subprocess.run(
                ["navtree", "replay", "-q", *files], check=False, capture_output=True, text=True
            )
            errors = [line for line in replay.stderr.splitlines() if "first step" not in line]
            has_failed = replay.returncode not in (0, 2) or ": differs" in replay.stdout
            assert not (has_failed or errors), replay.stdout[-3000:] + replay.stderr

    @property
    def node(self):
        """An rclpy node for the test itself, which spins in the background."""
        if self._node is None:
            context = rclpy.Context()
            context.init(domain_id=self.domain, initialize_logging=False)
            self._node = rclpy.create_node("tester", context=context, enable_rosout=False)
            self._executor = SingleThreadedExecutor(context=context)
            self._executor.add_node(self._node)
            self._is_open = True
            self._spin_thread = threading.Thread(target=self._spin)
            self._spin_thread.start()
        return self._node

    def _spin(self):
        while self._is_open:
            self._executor.spin_once(0.1)

    def call_service(self, service_type, name, **fields):
        if name not in self.clients:
            self.clients[name] = self.node.create_client(service_type, name)
            assert self.clients[name].wait_for_service(TIMEOUT), (
                f"timed out waiting for the service {name}"
            )
        return wait_for_future(self.clients[name].call_async(service_type.Request(**fields)))

    def collect_messages(self, message_type, topic, qos=100):
        """Subscribes to `topic`, and returns a list to which each message is appended."""
        messages = []
        self.node.create_subscription(
            message_type, topic, lambda message: messages.append(message), qos
        )
        return messages

    def call_trigger(self, service_name, node="navtree"):
        return self.call_service(Trigger, f"{node}/{service_name}")

    def send_goal(self, name, goal, on_feedback=None):
        """Sends `goal` to the action `name`, and returns its handle. `goal` determines the type."""
        if name not in self.clients:
            action_type = getattr(action, type(goal).__name__.removesuffix("_Goal"))
            self.clients[name] = ActionClient(self.node, action_type, name)
            assert self.clients[name].wait_for_server(TIMEOUT), (
                f"timed out waiting for the action {name}"
            )
        handle = wait_for_future(
            self._run_on_spin_thread(self.clients[name].send_goal_async, goal, on_feedback)
        )
        handle.get_result_async = partial(self._run_on_spin_thread, handle.get_result_async)
        handle.cancel_goal_async = partial(self._run_on_spin_thread, handle.cancel_goal_async)
        return handle

    def _run_on_spin_thread(self, request, *arguments):
        """rclpy drops an action's response if the spin thread takes it before `request` returns."""
        return wait_for_future(self._executor.create_task(request, *arguments))

    def close(self):
        for process in reversed(self.processes):
            process.kill()
            print(f"--- {process.popen.args[0]}\n{process.log[-6000:]}")
        # A guard outlives its executor, and its exit from DDS could hang this node's shutdown.
        for pid in find_processes_with_variable("ROS_HOME", self.env["ROS_HOME"]):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if self._node:
            self._is_open = False
            self._spin_thread.join()
            self._node.destroy_node()
            self._node.context.shutdown()


def wait_for_future(future):
    wait_until(future.done, "a response", poll_interval=0.002)
    return future.result()


def create_pose(x, y, frame="map"):
    stamped = PoseStamped()
    stamped.header.frame_id = frame
    stamped.pose.position.x, stamped.pose.position.y = float(x), float(y)
    return stamped


def create_goal(x, y, **fields):
    return action.NavigateToPose.Goal(pose=create_pose(x, y), **fields)


def wait_for_goal_result(handle):
    """Returns the terminal status and the error code of the goal `handle`."""
    response = wait_for_future(handle.get_result_async())
    return response.status, response.result.error_code


def format_parameter_flags(parameters):
    def format_value(value):
        return str(value).lower() if isinstance(value, bool) else value

    return [
        token
        for name, value in parameters.items()
        for token in ("-p", f"{name}:={format_value(value)}")
    ]
