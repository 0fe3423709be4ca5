"""Mock Nav2 servers with scripted faults. They use rclpy, so they share no code with navtree.

    scripted_nav2.py PLAN_JSON EVENTS_FILE [--ros-args …]

The plan has the fields of `Nav2Plan`, and for each action a list of `GoalScript`s: one for each
goal, of which the last repeats. Each event is appended to EVENTS_FILE as a line of JSON.
"""

import json
import math
import time
from dataclasses import dataclass, field
from itertools import chain, cycle, repeat

from control_msgs.action import GripperCommand
from geometry_msgs.msg import Pose, Twist, TwistStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs import action as nav2
from nav2_msgs.srv import ClearEntireCostmap, IsPathValid
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from scripted_base import create_transform, run_node
from tf2_msgs.msg import TFMessage

ACTIONS = {
    "navigate_to_pose": nav2.NavigateToPose,
    "navigate_through_poses": nav2.NavigateThroughPoses,
    "follow_path": nav2.FollowPath,
    "wait": nav2.Wait,
    "spin": nav2.Spin,
    "backup": nav2.BackUp,
    "compute_path_to_pose": nav2.ComputePathToPose,
    "gripper": GripperCommand,
}
NON_MOTION_ACTIONS = {"wait", "compute_path_to_pose", "gripper"}


@dataclass
class GoalScript:
    """How the server handles one goal. Durations are in seconds."""

    accept_delay: float = 0
    reject: bool = False
    duration: float | None = 0.05  # None runs until it is cancelled
    abort: int | None = None  # the error code
    arrives: bool = True
    cancel_duration: float = 0
    reject_cancel: bool = False
    # Any of "goal", "cancel" and "result": the first response of each is dropped.
    dropped_responses: list[str] = field(default_factory=list)
    starts_child_goal: bool = False  # starts a follow_path goal, and never cancels it
    result: dict = field(default_factory=dict)


@dataclass
class Nav2Plan:
    actions: dict[str, list[dict]] = field(default_factory=dict)
    cycle: bool = False  # the scripts start over, instead of the last one repeating
    valid_path_count: int | None = None  # how many checks pass; None for all
    coast_duration: float = 0
    odometry: bool = True
    tf_delay: float = 0
    activation_delay: float | None = None  # None disables the lifecycle service
    stamped_cmd_vel: bool = False
    map_in_odom: tuple[float, float] = (0.0, 0.0)
    # If set, the node commands a scripted_base.py, which then publishes the odometry and TF.
    command_topic: str | None = None
    sends_final_zero: bool = True
    relays: list[list[str]] = field(default_factory=list)  # as in `BasePlan`


class LossyServerHandle:
    """A proxy for an rclpy server's rcl handle, which drops each of `responses_to_drop` once."""

    def __init__(self, handle):
        self.handle = handle
        self.responses_to_drop = set()

    def __getattr__(self, name):
        method = getattr(self.handle, name)
        kind = name.removeprefix("send_").removesuffix("_response")
        if kind not in self.responses_to_drop:
            return method

        def drop_response(header, response):
            if getattr(response, "status", None) == 0:  # a liveness probe, for an unknown goal
                method(header, response)
            else:
                self.responses_to_drop.discard(kind)

        return drop_response


class ScriptedAction:
    def __init__(self, node, name, scripts):
        self.node, self.name, self.type = node, name, ACTIONS[name]
        scripts = [GoalScript(**script) for script in scripts]
        self.scripts = cycle(scripts) if node.plan.cycle else chain(scripts, repeat(scripts[-1]))
        self.accepted_scripts = []
        self.running = {}
        self.server = ActionServer(
            node,
            self.type,
            name,
            self.execute,
            goal_callback=self.handle_goal,
            handle_accepted_callback=self.handle_accepted,
            cancel_callback=self.handle_cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=1,
        )
        self.lossy_handle = self.server._handle = LossyServerHandle(self.server._handle)

    async def handle_goal(self, goal):
        script = next(self.scripts)
        self.node.record_event("request", action=self.name)
        self.lossy_handle.responses_to_drop.update(script.dropped_responses)
        if script.accept_delay:
            await self.node.sleep(script.accept_delay)
        if script.reject or not self.node.is_active():
            self.node.record_event("rejected", action=self.name)
            return GoalResponse.REJECT
        self.accepted_scripts.append(script)
        return GoalResponse.ACCEPT

    def handle_accepted(self, handle):
        script, outcome_future = self.accepted_scripts.pop(0), Future()
        for _, earlier_future in self.running.values():
            set_outcome_once(earlier_future, "preempted")
        self.running[get_goal_id(handle)] = (script, outcome_future)
        self.node.record_event(
            "goal", action=self.name, id=get_goal_id(handle), goal=convert_to_dict(handle.request)
        )
        if script.duration is not None:
            outcome = "succeeded" if script.abort is None else "aborted"
            self.node.call_later(script.duration, lambda: set_outcome_once(outcome_future, outcome))
        if script.starts_child_goal:
            self.node.child_client.send_goal_async(nav2.FollowPath.Goal())
        handle.execute()

    def handle_cancel(self, handle):
        script, outcome_future = self.running[get_goal_id(handle)]
        self.node.record_event("cancel", action=self.name, id=get_goal_id(handle))
        if script.reject_cancel:
            return CancelResponse.REJECT
        self.node.call_later(
            script.cancel_duration, lambda: set_outcome_once(outcome_future, "canceled")
        )
        return CancelResponse.ACCEPT

    async def execute(self, handle):
        script, outcome_future = self.running[get_goal_id(handle)]
        outcome = await outcome_future
        del self.running[get_goal_id(handle)]
        result = self.type.Result(**script.result)
        if outcome == "succeeded" and script.arrives:
            self.node.move_to(handle.request)
        if outcome == "aborted":
            result.error_code, result.error_msg = script.abort, result.error_msg or "scripted"
        if self.name not in NON_MOTION_ACTIONS:
            self.node.coast_deadline = time.monotonic() + self.node.plan.coast_duration
        self.node.record_event("end", action=self.name, id=get_goal_id(handle), outcome=outcome)
        {"succeeded": handle.succeed, "canceled": handle.canceled}.get(outcome, handle.abort)()
        return result


class ScriptedNav2(Node):
    def __init__(self, plan, events_file):
        super().__init__("scripted_nav2")
        self.plan, self.events_file, self.start_time = plan, events_file, time.monotonic()
        self.pose, self.coast_deadline, self.path_check_count = Pose(), 0, 0
        self.actions = [ScriptedAction(self, *entry) for entry in plan.actions.items()]
        self.child_client = ActionClient(self, nav2.FollowPath, "follow_path")
        self.create_service(IsPathValid, "is_path_valid", self.handle_is_path_valid)
        for costmap in ("global", "local"):
            name = f"{costmap}_costmap/clear_entirely_{costmap}_costmap"
            self.create_service(ClearEntireCostmap, name, self.create_clear_handler(costmap))
        if plan.activation_delay is not None:
            self.create_service(GetState, "~/get_state", self.handle_get_state)
        velocity_type = TwistStamped if plan.stamped_cmd_vel else Twist
        if plan.command_topic:
            self.command_publisher = self.create_publisher(velocity_type, plan.command_topic, 10)
            self.was_driving = False
            self.create_timer(0.05, self.publish_command)
        else:
            self.create_subscription(velocity_type, "cmd_vel", self.handle_velocity, 20)
            self.tf = self.create_publisher(TFMessage, "tf", 10)
            self.odometry = self.create_publisher(Odometry, "odom", 10)
            self.create_timer(0.05, self.publish_state)
        self.record_event("started")

    def record_event(self, kind, **details):
        print(
            json.dumps({"kind": kind, "time": time.monotonic(), **details}), file=self.events_file
        )

    def call_later(self, seconds, callback):
        def handle_timer():
            self.destroy_timer(timer)
            callback()

        timer = self.create_timer(seconds, handle_timer)

    def sleep(self, seconds):
        future = Future()
        self.call_later(seconds, lambda: future.set_result(None))
        return future

    def is_active(self):
        return time.monotonic() - self.start_time >= (self.plan.activation_delay or 0)

    def handle_get_state(self, _, response):
        active, inactive = State.PRIMARY_STATE_ACTIVE, State.PRIMARY_STATE_INACTIVE
        response.current_state.id = active if self.is_active() else inactive
        return response

    def handle_is_path_valid(self, request, response):
        self.path_check_count += 1
        limit = self.plan.valid_path_count
        response.is_valid = self.path_check_count <= (math.inf if limit is None else limit)
        self.record_event("check", poses=len(request.path.poses), valid=response.is_valid)
        return response

    def create_clear_handler(self, costmap):
        def handle_clear(_, response):
            self.record_event("clear", costmap=costmap)
            return response

        return handle_clear

    def handle_velocity(self, message):
        twist = getattr(message, "twist", message)
        self.record_event("velocity", is_zero=twist == Twist())

    def move_to(self, goal):
        poses = getattr(getattr(goal, "path", goal), "poses", None)
        target = poses[-1] if poses else getattr(goal, "pose", None)
        if target:
            self.pose = target.pose

    def is_driving(self):
        has_motion = any(
            action.running for action in self.actions if action.name not in NON_MOTION_ACTIONS
        )
        return has_motion or time.monotonic() < self.coast_deadline

    def publish_command(self):
        is_driving = self.is_driving()
        if is_driving or (self.was_driving and self.plan.sends_final_zero):
            message = self.command_publisher.msg_type()
            getattr(message, "twist", message).linear.x = 0.3 * is_driving
            self.command_publisher.publish(message)
        self.was_driving = is_driving

    def publish_state(self):
        stamp = self.get_clock().now().to_msg()
        if self.plan.odometry:
            odometry = Odometry()
            odometry.header.stamp = stamp
            odometry.twist.twist.linear.x = 0.3 * self.is_driving()
            self.odometry.publish(odometry)
        if time.monotonic() - self.start_time >= self.plan.tf_delay:
            x, y = self.plan.map_in_odom
            position = self.pose.position
            base = create_transform("odom", "base_link", position.x + x, position.y + y)
            base.transform.rotation = self.pose.orientation
            transforms = [create_transform("map", "odom", -x, -y), base]
            for transform in transforms:
                transform.header.stamp = stamp
            self.tf.publish(TFMessage(transforms=transforms))


def get_goal_id(handle):
    return bytes(handle.goal_id.uuid).hex()


def set_outcome_once(outcome_future, outcome):
    if not outcome_future.done():
        outcome_future.set_result(outcome)


def convert_to_dict(message):
    """Converts `message` to values that JSON can encode."""
    if isinstance(message, list):
        return [convert_to_dict(item) for item in message]
    if not hasattr(message, "get_fields_and_field_types"):
        return message
    return {
        name: convert_to_dict(getattr(message, name))
        for name in message.get_fields_and_field_types()
    }


if __name__ == "__main__":
    run_node(ScriptedNav2, Nav2Plan)
