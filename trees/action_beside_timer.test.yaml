tree: action_beside_timer.xml
inputs: {target_waypoint: 2;-1}
tests:
  - name: an arrival halts the timer
    expect:
      result: success
      near: 2;-1
      events: [{succeeded: NavigateToWaypoint}, {halted: Timeout}]

  - name: the timer cancels a slow drive after 30 s
    scenario: {robot: {speed: 0.06}}
    expect:
      reason: timed_out
      events:
        - {failed: Timeout, from: 30s, by: 30.1s}
        - {cancel: navigate_to_pose, within: 0s}
        - {robot: stationary, within: 1s}

  - name: an aborted drive ends the mission at once
    scenario: {servers: {navigate_to_pose: {abort: 208}}}
    expect: {reason: aborted, code: 208, node: NavigateToWaypoint, duration: 0s..1s}
