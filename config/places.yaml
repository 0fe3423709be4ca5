# Names for poses and routes, for the parameter places_file. A tree can then use goal="dock".
# These poses are on the built-in robot's map. Names are case-insensitive.
places:
  # x;y;yaw, in metres and radians, in the global frame.
  dock: 0;0;0
  # A yaw may be in degrees.
  shelf: 3.0;1.0;90deg
  # With no yaw, the final heading is the direction of approach.
  aisle: 2;-1
  # The long form can name a frame.
  charger: {x: 1.0, y: -1.0, yaw: 180deg, frame: map}
  # The goal of ReturnToSafePosition.
  safe_position: -2;0;0
  store: 6.5;2.5;0

# Waypoints, as places or poses. NavigateViaMainRoute and NavigateViaAlternateRoute drive these
# two, and any port that takes poses accepts a route's name.
routes:
  main_route: [aisle, 4.2;1.3, store]
  alternate_route: [0;2.5, 4;2.5, store]
