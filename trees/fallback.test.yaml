tree: fallback.xml
inputs: {target: 3;1;0}
tests:
  - name: a free line is driven directly
    scenario: {}
    expect: {result: success, near: 3;1, never: [{started: NavigateDetour}]}

  - name: the detour arrives after the wet floor times out
    expect:
      result: success
      near: 3;1
      events:
        - {goal: follow_path, to: 3;1}
        - {halted: NavigateDirect, from: 10s, by: 10.1s}
        - {cancel: follow_path, within: 0s}
        - {goal: navigate_to_pose, fields: {pose: 3;1;0}}
        - {succeeded: NavigateDetour}

  - name: a detour of over 20 s is cancelled, and retried after 5 s
    inputs: {target: 2;0;0}
    scenario:
      robot: {speed: 0.08}
      servers: {follow_path: {abort: 104}}
    expect:
      result: success
      events:
        - {halted: NavigateDetour, from: 20s, by: 20.2s}
        - {goal: navigate_to_pose, to: 2;0, from: 25s, by: 25.6s}
      never: [{robot: moving, from: 21s, by: 25s}]

  - name: an unreachable target fails the mission
    inputs: {target: 40;0;0}
    expect: {result: failure, node: WaitAndRetry, robot: stationary}

  - name: the robot arrives past a passer-by
    runs: 10
    scenario:
      obstacles: [{at: 1.5;0.5, radius: 0.3, scatter: 0.3, from: 0s..1s, for: 2s..20s}]
    expect: {success_rate: 90%, near: 3;1, never: [{robot: collided}]}
