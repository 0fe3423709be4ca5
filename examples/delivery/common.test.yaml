# Each test runs one subtree alone.
tree: common.xml
places: places.yaml
nodes: [nodes.yaml, leaves.py]
parameters: {tick_rate: 2}
time_limit: 11min
tests:
  - name: a robot that is not docked drives at once
    tree_id: Drive
    inputs: {goal: lab}
    expect: {result: success, near: lab, never: [{goal: undock_robot}]}

  - name: a drive waits until the battery confirms the undocking
    tree_id: Drive
    inputs: {goal: lab}
    scenario: {battery: {docked: true}}
    expect:
      result: success
      counts: [{goal: undock_robot, count: 1}]
      never:
        - goal: navigate_to_pose
          before: {receive: battery_status, fields: {power_supply_status: 2}}

  - name: undocking is tried three times
    tree_id: Drive
    inputs: {goal: lab}
    scenario: {battery: {docked: true}, servers: {undock_robot: {abort: 903}}}
    expect: {node: UndockRobot, counts: [{goal: undock_robot, count: 3}]}

  - name: a drive whose robot is found docked undocks first
    tree_id: Drive
    inputs: {goal: lab}
    mocks: {IsDocked: [failure, {from: 1s, result: success}]}
    time_limit: 3s
    expect: {events: [{halted: NavigateToPose}, {goal: undock_robot}]}

  - name: a robot above 25% does not charge
    tree_id: ChargeIfLow
    scenario: {battery: {charge: 26%}}
    expect: {result: success, duration: 0s..1s}

  - name: a low robot charges to 80% at the nearest charger
    tree_id: ChargeIfLow
    scenario: {start: 6.5;1.5, battery: {charge: 24%, charges_in: 10s}}
    expect:
      result: success
      near: ward_charger
      duration: 0s..30s
      events: [{receive: battery_status, fields: {percentage: 0.8..}}]
      counts: [{goal: dock_robot, count: 1}]

  - name: a docked robot charges where it is
    tree_id: ChargeIfLow
    scenario: {battery: {charge: 24%, charges_in: 10s, docked: true}}
    expect: {result: success, duration: 5s..7s, never: [{goal: dock_robot}]}

  - name: a robot that loses contact with the charger docks again
    tree_id: ChargeIfLow
    mocks: {IsChargeAbove: failure, IsDocked: [success, {from: 2s, result: failure}]}
    time_limit: 3s
    expect: {events: [{goal: dock_robot, from: 2s}]}

  - name: docking is tried three times
    tree_id: ChargeIfLow
    scenario: {battery: {charge: 24%}, servers: {dock_robot: {abort: 905}}}
    expect: {node: DockRobot, code: 905, counts: [{goal: dock_robot, count: 3}]}

  - name: a drive has 5 min
    tree_id: Drive
    inputs: {goal: lab}
    mocks: {NavigateToPose: running}
    expect: {reason: timed_out, duration: 5min..301s}

  - name: docking has 10 min
    tree_id: ChargeIfLow
    mocks: {IsChargeAbove: failure, DockRobot: running}
    expect: {counts: [{failed: Timeout, by: 599s, count: 0}, {failed: Timeout, count: 1}]}
