"""A nav2_simple_commander script with nothing specific to navtree. It prints each task's result."""

import rclpy
from geometry_msgs.msg import PoseStamped
from nav2_simple_commander.robot_navigator import BasicNavigator

rclpy.init()
navigator = BasicNavigator()


def create_pose(x, y):
    pose = PoseStamped()
    pose.header.frame_id, pose.header.stamp = "map", navigator.get_clock().now().to_msg()
    pose.pose.position.x, pose.pose.position.y = x, y
    return pose


def drive_until(should_return=lambda feedback: False):
    navigator.feedback = None
    while not navigator.isTaskComplete():
        if (feedback := navigator.getFeedback()) and should_return(feedback):
            return


def wait_and_print_result(task):
    drive_until()
    print(f"{task}: {navigator.getResult().name}", flush=True)


navigator.waitUntilNav2Active(localizer="map_server")

navigator.goToPose(create_pose(50.0, 0.0))
wait_and_print_result("off the map")

navigator.goToPose(create_pose(4.0, 0.0))
drive_until(lambda feedback: feedback.current_pose.pose.position.x > 0.4)
navigator.cancelTask()
wait_and_print_result("cancelled")

navigator.goToPose(create_pose(4.0, 0.0))
drive_until(lambda feedback: 0 < feedback.distance_remaining < 2.8)
navigator.goToPose(create_pose(2.5, 1.0))
wait_and_print_result("replaced")

navigator.goThroughPoses([create_pose(3.5, 0.5), create_pose(3.5, -1.0)])
wait_and_print_result("through poses")
