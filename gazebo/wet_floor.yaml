# The built-in robot's model of world.sdf. Its servers limit the speed on the wet floor, so the
# direct drive times out, and their planner finds a faster path around it.
map: map.yaml
slow_zones:
  - {at: 1.25;0, size: [0.7, 0.7], speed: 0.06}
