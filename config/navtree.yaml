# Every parameter of navtree_node, with its default. Copy this file and keep what you change:
#   ros2 launch navtree navtree.launch.py params_file:=my_robot.yaml tree_file:=mission.xml
# A time is in seconds, or has a unit: 500ms, 10s, 2min. Names are relative to the namespace.
/**/navtree:
  ros__parameters:
    # The tree to run.
    tree_file: ""
    # Which of the file's trees to run. Empty leaves the choice to the file.
    tree_id: ""
    # Names for poses; see places.yaml.
    places_file: ""
    # Leaves of your own, in YAML (see nodes.yaml) or in Python: one file, or a list.
    nodes_file: ""
    # The interpreter for the leaves in Python: 3.10 or later.
    python_executable: python3
    # The memory, in megabytes, above which the Python process is replaced.
    python_megabytes: 2000.0
    # The blackboard's first entries:
    # inputs:
    #   target: "3.0;1.0;90deg"

    # False runs the tree once and exits. True stays up, and takes missions as actions.
    serve: false
    # When serving: the tree that runs when no mission does, by its path or its name in tree_folders.
    idle_tree: ""
    # After a restart, go on with the stored missions and idle_tree without waiting for ~/resume.
    auto_resume: false
    # False leaves the node unconfigured, for a lifecycle manager to activate.
    autostart: true
    # When serving: the tree for NavigateThroughPoses goals. Empty is tree_file.
    through_poses_tree_file: ""
    # The directories in which a goal's behavior_tree, and a SubTree that its file lacks, are found.
    tree_folders: [""]
    # The key that gets the goal. Empty is Nav2's `goal` or `goals`.
    goal_key: ""
    # The key that gets a list of poses. Empty is goal_key, or else Nav2's `goals`.
    goals_key: ""
    # The key that gets the status of each waypoint.
    waypoint_statuses_key: waypoint_statuses
    # An aborted goal's error code is the lowest non-zero value of these keys.
    error_code_keys: [compute_path_error_code, follow_path_error_code]
    # Read the default trees, the places and the nodes again for each mission, as ~/reload does.
    always_reload: false

    # Ticks per second. Limits and results do not wait for a tick, so a low rate costs only
    # the conditions that the tree polls.
    tick_rate: 20.0
    # Run the tree on /clock. Limits on servers and on stopping stay on the steady clock.
    use_sim_time: false
    # A longer step of /clock is a jump, and adds no time.
    max_clock_step: 5.0

    # The topics on which GoalUpdater receives a pose, and a list of poses.
    goal_updater_topic: goal_update
    goals_updater_topic: goals_update
    # The Nav2 whose defaults apply where distributions differ: humble, jazzy, kilted or lyrical.
    # auto is the installed one, or jazzy if there is none.
    nav2_distribution: auto
    # The frame of Nav2's global costmap, and of poses that name none.
    global_frame: map
    robot_base_frame: base_link
    # The base's transform gives the robot's pose until it is this old, from 1 to 5 s.
    max_transform_age: 1.0
    # The odometry that confirms a stop.
    odom_topic: odom
    # Where a burst of zero velocity goes if a stop is not confirmed or the controller dies, as Twist
    # or TwistStamped. auto is the topic that the controller publishes. Empty sends none.
    stop_topic: auto

    # NavigateDirect's plugins. Nav2 needs an id only if it has loaded more than one.
    controller_id: ""
    goal_checker_id: ""
    progress_checker_id: ""
    path_handler_id: ""
    # ComputeTimeout's planner. It may be empty if the planner server has only one.
    planner_id: ""
    # How near its goal TF must put the robot, in metres, for a drive to succeed. Keep it above
    # Nav2's own goal tolerance plus the planner's.
    arrival_tolerance: 1.0
    # The same for the heading, in radians, if the goal has one.
    arrival_yaw_tolerance: 0.5
    # How near its goal GoalReached wants the robot, in metres.
    goal_reached_tol: 0.25

    # How long the first tick waits for the clock, TF, odometry and the tree's servers.
    startup_timeout: 30.0
    # A server that is silent for this long, or does not acknowledge a goal, is lost.
    server_timeout: 4.0
    # How long a goal may take to end after its cancel.
    cancel_timeout: 5.0
    # How long the robot may move after its goal's end. Raise it for a heavy base.
    stop_timeout: 3.0
    # The robot is stationary once odometry stays under these (m/s, rad/s) for standstill_time.
    # Raise them if odometry is noisy at rest.
    standstill_speed: 0.02
    standstill_turn_rate: 0.05
    standstill_time: 0.2

    # Each mission is recorded, for `navtree replay` and `navtree report`.
    record: true
    # Empty is $ROS_HOME/navtree/recordings/DOMAIN.NAMESPACE.
    record_folder: ""
    # The oldest recordings make room for new ones.
    record_megabytes: 5000.0
    # The live view is served on 127.0.0.1, on this port or the next free one.
    view: true
    view_port: 8420
    # The map that the view and the recordings show. Empty shows none.
    map_topic: map
    # Groot2's monitor, read-only. The address 0.0.0.0 opens it to the whole network.
    enable_groot_monitoring: false
    groot_server_address: 127.0.0.1
    groot_server_port: 1667
    # A separate monitor for NavigateThroughPoses goals, which otherwise appear on the first.
    through_poses_groot_monitoring: false
    through_poses_groot_server_port: 1669

    # Remaps work too. assisted_teleop is only watched, for the navigator's own goals.
    actions:
      navigate_to_pose: navigate_to_pose
      navigate_through_poses: navigate_through_poses
      follow_path: follow_path
      wait: wait
      spin: spin
      backup: backup
      drive_on_heading: drive_on_heading
      compute_path_to_pose: compute_path_to_pose
      compute_path_through_poses: compute_path_through_poses
      assisted_teleop: assisted_teleop
    services:
      is_path_valid: is_path_valid
      clear_entirely_global_costmap: global_costmap/clear_entirely_global_costmap
      clear_entirely_local_costmap: local_costmap/clear_entirely_local_costmap
