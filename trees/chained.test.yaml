tree: chained.xml
places: ../config/places.yaml
scenario: {}
tests:
  - name: the main route arrives
    expect:
      result: success
      events:
        - {goal: navigate_through_poses, to: store}
        - {near: aisle, tolerance: 1}
        - {near: store}
      never: [{started: NavigateViaAlternateRoute}]

  - name: the alternate route follows an aborted main route
    scenario: {servers: {navigate_through_poses: [{abort: 308}, {}]}}
    expect:
      result: success
      near: store
      events:
        - {failed: NavigateViaMainRoute, reason: aborted}
        - {succeeded: NavigateViaAlternateRoute}

  - name: the robot retreats after both routes time out
    mocks: {NavigateViaMainRoute: running, NavigateViaAlternateRoute: running}
    expect:
      result: success
      near: safe_position
      events:
        - {started: NavigateViaAlternateRoute, from: 60s, by: 60.1s}
        - {started: ReturnToSafePosition, from: 150s, by: 150.1s}

  - name: the retreat has 2 min
    scenario: {servers: {navigate_through_poses: {reject: true}}}
    mocks: {ReturnToSafePosition: running}
    expect: {reason: timed_out, duration: 120s..130s}
