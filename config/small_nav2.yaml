# A small Nav2 for a round robot with a lidar, for launch/small_nav2.launch.py. What is left out
# keeps Nav2's default. The timeouts are long, for a machine that also runs a simulator.
/**/lifecycle_manager_navigation:
  ros__parameters:
    autostart: true
    bond_timeout: 10.0
    bond_respawn_max_duration: 60.0

/**/bt_navigator:
  ros__parameters:
    odom_topic: odom
    bt_loop_duration: 20
    default_server_timeout: 2000
    wait_for_service_timeout: 20000

/**/planner_server:
  ros__parameters:
    costmap_update_timeout: 5.0

/**/controller_server:
  ros__parameters:
    costmap_update_timeout: 3.0
    failure_tolerance: 0.5
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      rotate_to_heading_angular_vel: 1.2
      transform_tolerance: 1.0

/**/behavior_server:
  ros__parameters:
    transform_tolerance: 1.0

/**/global_costmap:
  ros__parameters:
    update_frequency: 4.0
    robot_radius: 0.22
    transform_tolerance: 1.0
    plugins: [static_layer, obstacle_layer, inflation_layer]

/**/local_costmap:
  ros__parameters:
    global_frame: odom
    rolling_window: true
    width: 3
    height: 3
    resolution: 0.05
    robot_radius: 0.22
    transform_tolerance: 1.0
    plugins: [obstacle_layer, inflation_layer]

/**:
  ros__parameters:
    # cmd_vel is a Twist on every distribution. From Kilted on, the default is TwistStamped.
    enable_stamped_cmd_vel: false
    # For both costmaps.
    static_layer:
      plugin: nav2_costmap_2d::StaticLayer
    obstacle_layer:
      plugin: nav2_costmap_2d::ObstacleLayer
      observation_sources: scan
      scan:
        data_type: LaserScan
        clearing: true
        inf_is_valid: true
        max_obstacle_height: 2.0
        obstacle_max_range: 4.0
        raytrace_max_range: 5.0
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 0.55
      cost_scaling_factor: 5.0
