# Built-in leaves that are declared in YAML, so that navtree builds without their packages. This file
# is compiled in. To change a leaf, copy it into your own nodes file.
nodes:
  ExecuteGrasp:
    help: Closes a gripper, through control_msgs/GripperCommand. A stall on the object is SUCCESS.
    action: control_msgs/action/GripperCommand
    name: gripper_controller/gripper_cmd
    motion: false
    ports:
      position: {field: command.position, type: number, default: 0, help: "The gripper opening, in metres."}
      max_effort: {field: command.max_effort, type: number, default: 10, help: "The maximum force, in newtons."}
    outputs:
      final_position: position
    success: reached_goal || stalled

  DockRobot:
    help: Nav2's docking action. Drives to a dock's staging pose, and docks.
    action: nav2_msgs/action/DockRobot
    name: dock_robot
    navigates: true
    # The dock is at a fixed location, so a resume after a pause sends the goal again.
    repeatable: true
    ports:
      use_dock_id: {field: use_dock_id, type: boolean, default: true}
      dock_id: {field: dock_id, type: text, optional: true}
      dock_pose: {field: dock_pose, type: pose, optional: true}
      dock_type: {field: dock_type, type: text, optional: true}
      max_staging_time: {field: max_staging_time, type: number, default: 1000}
      navigate_to_staging_pose: {field: navigate_to_staging_pose, type: boolean, default: true}
    outputs:
      success: success
      num_retries: num_retries
      error_code_id: error_code
      error_msg: error_msg

  UndockRobot:
    help: Nav2's undocking action. Leaves a dock.
    action: nav2_msgs/action/UndockRobot
    name: undock_robot
    # The server reverses from the robot's current pose, so a second goal would drive too far.
    repeatable: false
    ports:
      dock_type: {field: dock_type, type: text, optional: true}
      max_undocking_time: {field: max_undocking_time, type: number, default: 30}
    outputs:
      success: success
      error_code_id: error_code
      error_msg: error_msg

  ReinitializeGlobalLocalization:
    help: Nav2's node. Spreads AMCL's particles over the whole map.
    service: std_srvs/srv/Empty
    name: reinitialize_global_localization

  ToggleCollisionMonitor:
    help: Nav2's node. Enables or disables the collision monitor, which stays so after the mission.
    service: nav2_msgs/srv/Toggle
    name: collision_monitor/toggle
    repeatable: true
    ports:
      enable: {field: enable, type: boolean, default: true, help: False disables the monitor.}

  IsEmergencyStopPressed:
    help: >-
      Whether a std_msgs/Bool on `emergency_stop` is true. RUNNING while there is no reading.
      Publish the topic periodically: if a latched or on-change publisher is killed, its last
      message counts until its DDS lease ends, after about 20 s.
    test: std_msgs/msg/Bool
    name: emergency_stop
    success: data
