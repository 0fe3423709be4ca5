# The built-in scenario. A slow zone (a wet floor) crosses the straight line to the target: a
# direct drive times out in it, and the planner finds a faster detour.
map: depot_map.yaml
start: 0;0;0
odom_origin: -0.4;0.3;10deg
inputs:
  target: 3.0;1.0;0.0
  target_waypoint: 3.0;1.0;0.0
  goal_position: 3.0;1.0;0.0
  goal: 3.0;1.0;0.0
  goals: 3.0;1.0;0.0
messages:
  - {topic: emergency_stop, latched: true, message: {data: false}}
slow_zones:
  - {at: 1.95;0.85, size: [1.5, 1.2], speed: 0.08}
obstacles:
  # A trolley that temporarily blocks the northern doorway.
  - {at: 5.05;1.35, size: [0.6, 0.9], from: 5s..15s, for: 20s..40s}
