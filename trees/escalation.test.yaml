tree: escalation.xml
inputs: {goal_position: 2;0;0}
scenario:
  messages: [{topic: ~/decision, after: ~/escalation, nth: 1, at: 5s, message: {data: retry}}]
tests:
  - name: an arrival asks no operator
    expect: {result: success, near: 2;0, never: [{publish: ~/escalation}]}

  - name: the operator's retry drives again
    scenario: {servers: {navigate_to_pose: [{abort: 208}, {}]}}
    expect:
      result: success
      near: 2;0
      events:
        - {publish: ~/escalation, fields: {data: {contains: Is the way clear now?}}}
        - {receive: ~/decision}
        - {goal: navigate_to_pose, to: 2;0}
      never: [{robot: moving, before: {receive: ~/decision}}]

  - name: each drive has 30 s
    mocks: {NavigateToGoal: running}
    expect:
      reason: timed_out
      duration: 65s..65.2s
      events: [{started: Escalate, from: 30s, by: 30.1s}]

  - name: the operator's abort ends the mission
    scenario:
      servers: {navigate_to_pose: {abort: 208}}
      messages: [{topic: ~/decision, after: ~/escalation, at: 5s, message: {data: abort}}]
    expect: {reason: declined, counts: [{goal: navigate_to_pose, count: 1}]}

  - name: the operator has 10 min
    scenario:
      servers: {navigate_to_pose: {abort: 208}}
      messages: [{topic: ~/decision, at: 1h, message: {data: retry}}]
    parameters: {tick_rate: 2}
    expect: {reason: timed_out, node: Escalate, duration: 600s..601s}
