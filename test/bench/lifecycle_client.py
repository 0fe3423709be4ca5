"""The argument `activate` activates the node `bt_navigator`, and `drive` sends it a goal."""

import sys
import time
from typing import Any

import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("manager")
    lifecycle = node.create_client(ChangeState, "bt_navigator/change_state")
    navigator = ActionClient(node, NavigateToPose, "navigate_to_pose")
    print("waiting", flush=True)

    def wait_for_future(future: Any) -> None:
        rclpy.spin_until_future_complete(node, future, timeout_sec=30)

    if "activate" in sys.argv:
        while not lifecycle.service_is_ready():
            rclpy.spin_once(node, timeout_sec=0.005)
        print(time.time(), flush=True)
        for label in ("configure", "activate"):
            wait_for_future(
                lifecycle.call_async(ChangeState.Request(transition=Transition(label=label)))
            )
    if "drive" in sys.argv:
        while not navigator.server_is_ready():
            rclpy.spin_once(node, timeout_sec=0.005)
        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id, goal.pose.pose.position.x = "map", 4.0
        wait_for_future(navigator.send_goal_async(goal))


if __name__ == "__main__":
    main()
