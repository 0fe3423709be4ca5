# Every key of a scenario. All are optional. Try it with:
#   navtree sim trees/fallback.xml --scenario config/scenarios/every_key.yaml --runs 1000
#
# Lengths are metres. A pose is `x;y` or `x;y;yaw` on the map. A duration is `500ms`, `10s`, `2min`
# or a bare number of seconds; `from`, `for` and `by` also take a range, like `2s..5s`, to sample.

map: depot_map.yaml           # A ROS map file, relative to this one. Default: the built-in map.
start: 0;0;90deg              # The robot's initial pose.
odom_origin: -0.4;0.3;10deg   # The pose of the odometry frame on the map.

inputs:                       # Defaults for the tree's inputs. The command line overrides them.
  target: 6.5;-2.5;0

robot:                        # These are the defaults.
  radius: 0.22
  speed: 0.5                  # m/s
  turn_rate: 1.8              # rad/s
  acceleration: 2.5           # m/s²
  turn_acceleration: 3.2      # rad/s²

battery:
  charge: 80%                 # The initial charge. Default: 100%.
  lasts: 2h                   # From full to empty, when the robot stops. Default: unlimited.
  charges_in: 1h              # From empty to full, on the dock. This is the default.
  docked: false               # Whether it starts on its charger.

dock: -2;0;180deg             # The pose that DockRobot drives to.

plugins:                      # The loaded plugins' ids. A kind that is omitted accepts any id.
  planners: [GridBased]
  controllers: [FollowPath]
  goal_checkers: [general_goal_checker]
  progress_checkers: [progress_checker]
  path_handlers: [PathHandler]
  smoothers: [simple_smoother, route_smoother]

route_graph:                  # Default: a route has a node at each metre of the planner's path.
  nodes: {1: 0;-1, 2: 2;-1, 3: 2;-3}
  edges: [[1, 2], [2, 3]]     # Each can be driven in both directions. Their ids count from 1.

followed_object:              # For FollowObject. Default: stationary, 2 m ahead of the robot.
  waypoints: [0;2, -2;2]      # It moves from time zero, and stays at the last.
  speed: 0.2                  # m/s

servers:                      # For declared leaves, by name. Default: success after 1 s.
  gripper_controller/gripper_cmd:
    takes: 2s
    result: {reached_goal: false, stalled: true}   # Or `abort:` and an error code.
    feedback:                 # Times count from each goal's acceptance.
      - {at: 500ms, every: 100ms, message: {position: 0.04}}
  undock_robot:               # One answer for each request. The last repeats.
    - reject: true
    - takes: 2s..4s

messages:                     # For leaves that read a topic.
  - {topic: ~/decision, at: 1min, every: 10s, message: {data: retry}}
  # Its times count from the tree's third message on ~/escalation. Without `nth`, from each.
  - {topic: ~/decision, after: ~/escalation, nth: 3, at: 2s..5s, message: {data: abort}}
  - topic: emergency_stop
    message: {data: false}
    latched: true             # Its publisher is transient-local.
    every: 1s
    until: 10min              # It stops repeating, and stays on the graph.
    dies: 11min               # It leaves the graph. A later entry starts a new publisher.

slow_zones:                   # Areas with a speed limit, which adds to the planner's cost.
  - {at: 1.95;0.85, size: [1.5, 1.2], speed: 0.08}

obstacles:
  - at: 2.5;-1                # The centre.
    radius: 0.3               # A disc: its radius.
    scatter: 0.5              # The maximum random offset along x and y in each run.
    from: 0s..4s              # When it appears. Default: at the start.
    for: 5s..20s              # How long it stays. Default: unlimited.
    chance: 70%               # The probability that a run has it. Default: 100%.
  - at: 5.05;-2.15
    size: [0.4, 1.2]          # A box: its extent along x and y.
    for: 10s..60s
    chance: 30%
    sensing: stale            # live (default); stale: in the costmaps until a clear; unseen: never.

# Each fault has `from` and `chance`, and those with a duration have `for`, as obstacles do.
#   server:  navigator, controller, planner or behaviors. Default: all.
#   message: goal_request, goal_reply, cancel_request, cancel_reply, result_request, result_reply,
#            service_request, service_reply or status. Default: all.
#   share:   the fraction of messages, goals or cancel requests that it affects. Default: 100%.
faults:
  - {kind: delay, by: 0ms..80ms}
  - {kind: loss, message: goal_reply, share: 20%}
  - {kind: repeat, message: status, by: 100ms, share: 5%}
  - {kind: reject, server: navigator, for: 12s, chance: 5%}
  - {kind: abort, server: controller, from: 2s..20s, chance: 5%}
  - {kind: slow_cancel, by: 200ms..2s}
  - {kind: refuse_cancel, from: 9s, for: 2s, chance: 5%}
  - {kind: ignore_cancel, from: 9s, for: 10s, chance: 1%}    # Accepted, but deferred until the end.
  - {kind: orphan, share: 10%}                               # The child goal outlives its parent.
  - {kind: roll_on, by: 500ms, share: 10%}                   # The base coasts after a zero command.
  - {kind: silent_odometry, from: 0s..30s, for: 1s}
  - {kind: silent_tf, for: 2s, chance: 50%}
  - {kind: no_twist, chance: 10%}                            # Odometry has only a pose.
  - {kind: stuck_odometry, from: 0s..30s, for: 2s, chance: 5%}  # One message and stamp, repeated.
  - {kind: no_odometry_at_rest, chance: 10%}
  - {kind: stale_tf, from: 0s..30s, for: 2s, chance: 5%}     # The same transforms and stamps.
  - {kind: jumping_tf, chance: 10%}                          # The localiser is off by up to 20 cm.
  - {kind: pose_noise, chance: 10%}                          # 1 cm and 0.01 rad.
  - {kind: no_command_timeout, chance: 10%}                  # The base keeps its last command.
  - {kind: joystick, from: 0s..30s, for: 2s, chance: 1%}     # An operator turns the robot.
  - {kind: hang, server: planner, from: 0s..30s, for: 2s, chance: 5%}
  - {kind: down, server: navigator, from: 0s..30s, for: 2s, chance: 5%}  # And then restarts.
  - {kind: bystander, for: 30s, chance: 10%}                 # Another client's `wait` goal.
  - {kind: operator_cancel, server: navigator, from: 0s..30s, chance: 1%}
  - {kind: take_over, goal: -2;0, from: 0s..30s, chance: 1%}
