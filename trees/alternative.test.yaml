tree: alternative.xml
inputs: {goal_position: 3;1;0}
tests:
  - name: a free line needs no detour
    scenario: {}
    expect: {result: success, near: 3;1, never: [{started: NavigateDetour}]}

  - name: a blocked line starts the detour
    scenario: {obstacles: [{at: 1.5;0.5, radius: 0.3}]}
    expect:
      result: success
      near: 3;1
      events: [{failed: NavigateDirect, reason: blocked}, {goal: navigate_to_pose, to: 3;1}]
      never: [{robot: collided}]

  - name: a timeout after 10 s starts the detour, which has 60 s
    scenario: {robot: {speed: 0.06}}
    mocks: {NavigateDetour: running}
    expect:
      reason: timed_out
      duration: 70s..70.1s
      events: [{started: NavigateDetour, from: 10s, by: 10.1s}]

  - name: a lost server starts no detour
    mocks: {NavigateDirect: {takes: 2s, reason: server_lost}}
    expect: {reason: server_lost, node: NavigateDirect, never: [{started: NavigateDetour}]}
