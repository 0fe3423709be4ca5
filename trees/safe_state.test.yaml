tree: safe_state.xml
places: ../config/places.yaml
inputs: {goal_position: aisle}
tests:
  - name: an arrival needs no retreat
    expect: {result: success, near: aisle, never: [{started: ReturnToSafePosition}]}

  - name: the robot retreats after 30 s, and the mission still fails
    mocks: {NavigateToGoal: running}
    expect:
      reason: timed_out
      near: safe_position
      events: [{goal: navigate_to_pose, to: safe_position, from: 30s, by: 30.1s}]

  - name: the retreat has 2 min
    mocks: {NavigateToGoal: failure, ReturnToSafePosition: running}
    expect: {reason: timed_out, duration: 120s..120.1s}
