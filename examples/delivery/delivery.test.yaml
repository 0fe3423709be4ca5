# navtree test examples/delivery
tree: delivery.xml
places: places.yaml
nodes: [nodes.yaml, leaves.py]
time_limit: 30min
scenario:
  messages: [{topic: emergency_stop, every: 100ms, message: {data: false}}]
tests:
  - name: an order passes the pickup, the door and the dropoff
    inputs: &order {pickup: lab, dropoff: ward_a}
    expect:
      result: success
      outputs: {delivery_seconds: 10..60}
      events:
        - {near: lab}
        - {call: confirm}
        - {near: before_door}
        - {call: door/open}
        - {near: behind_door}
        - {near: ward_a}
        - {call: confirm}
      never: [{goal: dock_robot}, {goal: undock_robot}, {robot: collided}]

  - name: the door stays shut
    inputs: *order
    scenario: {servers: {door/open: {result: {success: false}}}}
    expect:
      result: failure
      reason: unmet
      node: OpenDoor
      counts: [{call: door/open, count: 3}]
      never: [{goal: navigate_to_pose, to: behind_door}]

  - name: nobody confirms the pickup
    inputs: *order
    scenario: {start: 2;-1, servers: {confirm: {result: {success: false}}}}
    expect: {node: AwaitConfirmation, counts: [{call: confirm, count: 5}]}

  - name: a robot that is taken away from the pickup drives back, and asks again
    inputs: *order
    mocks:
      Drive: {takes: 1s}
      IsAtPlace: [success, {from: 3s, result: failure}, {from: 3.5s, result: success}]
      AwaitConfirmation: running
    time_limit: 6s
    expect:
      events: [{halted: AwaitConfirmation}, {succeeded: Drive}, {started: AwaitConfirmation}]

  - name: a low battery charges to 80% first, and the robot undocks
    inputs: *order
    scenario: {start: 1;0, battery: {charge: 20%, charges_in: 20s}}
    time_limit: 40s
    expect:
      events:
        - {goal: dock_robot, to: charger}
        - {receive: battery_status, fields: {percentage: 0.8..}}
        - {goal: undock_robot, within: 0s}
        - {goal: navigate_to_pose, to: lab}
      counts: [{goal: dock_robot, count: 1}, {goal: undock_robot, count: 1}]

  - name: the emergency stop pauses an order
    inputs: *order
    scenario:
      messages:
        - {topic: emergency_stop, every: 100ms, until: 2s, message: {data: false}}
        - {topic: emergency_stop, at: 2s, every: 100ms, until: 6s, message: {data: true}}
        - {topic: emergency_stop, at: 6s, every: 100ms, message: {data: false}}
    time_limit: 15s
    expect:
      events: [{robot: moving, by: 1s}, {near: lab, from: 6s}]
      never: [{robot: moving, from: 3s, by: 6s}]

  - name: a shift survives an urgent order, an emergency stop and a crash
    parameters: {idle_tree: patrol.xml}
    scenario: shift.yaml
    expect:
      missions:
        order-1: {state: succeeded, outputs: {delivery_seconds: 10..300}}
        urgent: succeeded
        order-2: succeeded
      events:
        - {mission: order-1, state: suspended, from: 25s, by: 27s}
        - {mission: urgent, state: succeeded}
        - {mission: order-1, state: succeeded}
        - {mission: order-2, state: running}
      never: [{robot: moving, from: 61s, by: 70s}, {robot: moving, from: 87s, by: 95s}]

  - name: a bad order is rejected, and the next one runs
    scenario:
      missions:
        - {id: typo, inputs: {pickup: labb, dropoff: ward_a}}
        - {id: next, inputs: *order, cancel_at: 3s}
    expect:
      missions: {typo: {state: rejected, reason: bad_input}, next: canceled}
      events: [{robot: moving}, {robot: stationary, by: 4s}]
