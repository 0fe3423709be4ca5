"""The building, for the example on ROS: a door, a person who confirms, and an emergency stop.

ros2 service call /press_emergency_stop std_srvs/srv/SetBool "{data: true}"
"""

import time
from contextlib import suppress
from functools import partial

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException, MultiThreadedExecutor
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("hospital")
    delay = node.declare_parameter("delay", 2.0).value
    emergency_stop = Bool()

    def confirm(text: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        time.sleep(delay)
        node.get_logger().info(text)
        response.success = True
        return response

    def set_emergency_stop(
        request: SetBool.Request, response: SetBool.Response
    ) -> SetBool.Response:
        emergency_stop.data, response.success = request.data, True
        return response

    group = ReentrantCallbackGroup()
    for name, text in [("door/open", "the door opens"), ("confirm", "a person confirms")]:
        node.create_service(Trigger, name, partial(confirm, text), callback_group=group)
    node.create_service(SetBool, "press_emergency_stop", set_emergency_stop)
    publisher = node.create_publisher(Bool, "emergency_stop", 1)
    node.create_timer(0.2, lambda: publisher.publish(emergency_stop))
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node, MultiThreadedExecutor(num_threads=4))


if __name__ == "__main__":
    main()
