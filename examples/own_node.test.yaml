# cargo run --example own_node -- test examples/own_node.test.yaml
tree: own_node.xml
tests:
  - name: the drive is cancelled a metre before its goal
    expect:
      result: success
      events:
        - {goal: navigate_to_pose, to: 2;-1}
        - {near: 2;-1, tolerance: 1}
        - {cancel: navigate_to_pose, within: 100ms}
        - {robot: stationary, within: 1s}
      never: [{near: 2;-1, tolerance: 0.8}]

  - name: a robot that is near does not move
    scenario: {start: 1.5;-1}
    expect: {result: success, never: [{robot: moving}]}

  - name: the drive has 30 s
    mocks: {NavigateDetour: running}
    expect: {reason: timed_out, duration: 30s..30.1s}
