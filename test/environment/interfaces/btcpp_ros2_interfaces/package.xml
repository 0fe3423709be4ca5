<?xml version="1.0"?>
<package format="3">
  <name>btcpp_ros2_interfaces</name>
  <version>0.0.0</version>
  <description>Stand-in for the part of BehaviorTree.ROS2's interfaces that navtree uses.</description>
  <maintainer email="maintainers@users.noreply.navtree.example">navtree maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
