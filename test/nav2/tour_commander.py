"""A nav2_simple_commander script for nav2_bringup's loopback simulation, on its default map.

It has nothing specific to navtree, and prints each task's result.
"""

import rclpy
from geometry_msgs.msg import PoseStamped, Quaternion
from nav2_simple_commander.robot_navigator import BasicNavigator
from rclpy.parameter import Parameter

DOCK_POSITION = (-0.55, -0.55)
# The stock parameters expect a camera's optical frame, on a marker this far behind the dock.
MARKER_OFFSET = 0.18
MARKER_ORIENTATION = Quaternion(x=0.5, y=0.5, z=0.5, w=0.5)

rclpy.init()
navigator = BasicNavigator()
navigator.set_parameters([Parameter("use_sim_time", value=True)])
marker_publisher = navigator.create_publisher(PoseStamped, "detected_dock_pose", 1)


def create_pose(x, y):
    pose = PoseStamped()
    pose.header.frame_id, pose.header.stamp = "map", navigator.get_clock().now().to_msg()
    pose.pose.position.x, pose.pose.position.y = x, y
    return pose


def publish_marker():
    marker = create_pose(DOCK_POSITION[0] + MARKER_OFFSET, DOCK_POSITION[1])
    marker.pose.orientation = MARKER_ORIENTATION
    marker_publisher.publish(marker)


def wait_and_print_result(task):
    while not navigator.isTaskComplete():
        pass
    print(f"{task}: {navigator.getResult().name}", flush=True)


navigator.create_timer(0.2, publish_marker)
navigator.waitUntilNav2Active(navigator="docking_server", localizer="map_server")

navigator.goToPose(create_pose(-0.55, -0.55))
wait_and_print_result("to pose")

navigator.goThroughPoses([create_pose(-0.55, 0.55), create_pose(0.55, 0.55)])
wait_and_print_result("through poses")

navigator.followWaypoints([create_pose(0.55, -0.55), create_pose(-0.55, -0.55)])
wait_and_print_result("waypoints")

if path := navigator.getPath(PoseStamped(), create_pose(-2.0, -0.5)):
    navigator.followPath(navigator.smoothPath(path))
    wait_and_print_result("smoothed path")
else:
    print("smoothed path: FAILED", flush=True)

navigator.dockRobotByPose(create_pose(*DOCK_POSITION), "simple_charging_dock")
wait_and_print_result("dock")

navigator.undockRobot("simple_charging_dock")
wait_and_print_result("undock")
