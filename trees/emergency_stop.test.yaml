tree: emergency_stop.xml
inputs: {goal_position: 3;0;0}
scenario:
  messages: [{topic: emergency_stop, every: 100ms, message: {data: false}}]
tests:
  - name: the robot arrives while the button is released
    expect: {result: success, near: 3;0}

  - name: the button stops the robot, whenever it is pressed
    runs: 10
    scenario:
      messages:
        - {topic: emergency_stop, every: 100ms, message: {data: false}}
        - {topic: emergency_stop, at: 1s..5s, every: 100ms, message: {data: true}}
    expect:
      result: failure
      events:
        - {robot: moving}
        - {receive: emergency_stop, fields: {data: true}}
        - {cancel: navigate_to_pose, within: 0s}
        - {robot: stationary, within: 500ms}

  - name: a silent button stops the robot until it is heard again
    scenario:
      messages:
        - {topic: emergency_stop, every: 100ms, until: 2s, message: {data: false}}
        - {topic: emergency_stop, at: 10s, every: 100ms, message: {data: false}}
    expect: {result: success, near: 3;0, never: [{robot: moving, from: 4s, by: 10s}]}

  - name: the robot never moves without a reading, and waits for 2 min
    scenario: {messages: [{topic: emergency_stop, at: 1h, message: {data: false}}]}
    expect: {reason: timed_out, duration: 120s..120.1s, never: [{robot: moving}]}
