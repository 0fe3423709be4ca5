/**/navtree:
  ros__parameters:
    inputs:
      target: 3.2;0;0
    # Gazebo and Nav2 start at the same time.
    startup_timeout: 3min
    # Gazebo's wheels keep their last command, even if the controller dies.
    stop_topic: cmd_vel
