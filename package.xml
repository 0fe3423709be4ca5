<?xml version="1.0"?>
<package format="3">
  <name>navtree</name>
  <version>0.1.0</version>
  <description>A behaviour-tree executor for Nav2 that stops the robot when the tree says stop.</description>
  <maintainer email="maintainers@users.noreply.navtree.example">navtree maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Rust comes from rustup: the cargo that rosdep would install is too old. -->
  <build_depend>libclang-dev</build_depend>

  <!-- The libraries that are bound and linked. -->
  <depend>rcl</depend>
  <depend>rcl_logging_spdlog</depend>
  <depend>rcl_yaml_param_parser</depend>
  <depend>rcutils</depend>
  <depend>rmw</depend>
  <depend>rmw_implementation</depend>
  <depend>rosidl_runtime_c</depend>
  <depend>rosidl_typesupport_c</depend>
  <depend>rosidl_typesupport_introspection_c</depend>

  <!-- Interface types are loaded at run time. -->
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>bond</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>unique_identifier_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <!-- For the launch files that start Nav2 or Gazebo, and for the tests. A robot has its own Nav2,
       and nav2_bringup depends on Gazebo. rosdep installs test dependencies by default, so those
       are conditional too. -->
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_behaviors</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_bringup</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_bt_navigator</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_controller</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_lifecycle_manager</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_map_server</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_navfn_planner</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_planner</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">nav2_regulated_pure_pursuit_controller</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">rclpy</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">ros_gz_bridge</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">ros_gz_sim</exec_depend>
  <exec_depend condition="$NAVTREE_SIMULATION == 1">tf2_ros</exec_depend>
  <test_depend condition="$NAVTREE_SIMULATION == 1">control_msgs</test_depend>
  <test_depend condition="$NAVTREE_SIMULATION == 1">nav2_mppi_controller</test_depend>
  <test_depend condition="$NAVTREE_SIMULATION == 1">nav2_simple_commander</test_depend>
  <test_depend condition="$NAVTREE_SIMULATION == 1">test_msgs</test_depend>

  <export>
    <build_type>ament_cargo</build_type>
  </export>
</package>
