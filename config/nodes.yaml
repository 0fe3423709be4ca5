# Example declared leaves, one of each kind, for the parameter nodes_file and the option --nodes.
# docs/declared-leaves.md lists every key.
nodes:
  # <OpenGripper width="0.08"/>
  OpenGripper:
    action: control_msgs/action/GripperCommand
    name: gripper_controller/gripper_cmd
    # By default an action is a motion, and is queued behind the previous motion.
    motion: false
    ports:
      width: command.position
    fields:
      command.max_effort: 20
    outputs:
      reached_width: position
    success: reached_goal

  # <SetLight on="true"/>. A response's field `success` is checked by default.
  SetLight:
    service: std_srvs/srv/SetBool
    name: light
    ports:
      on: {field: data, type: boolean, default: true}

  # <Say text="Mind the gap"/>
  Say:
    publish: std_msgs/msg/String
    name: speech
    ports:
      text: data

  # <AwaitDoor/>
  AwaitDoor:
    wait_for: std_msgs/msg/Bool
    name: door_is_open
    success: data
    timeout: 1min

  # <IsWayClear distance="0.5"/>. A port with no field serves only `success`. With no message
  # from the last 500 ms it is RUNNING, so neither it nor its inverse lets the robot drive.
  IsWayClear:
    test: sensor_msgs/msg/Range
    name: front_range
    ports:
      distance: {type: number}
    success: range > distance
    timeout: 500ms
