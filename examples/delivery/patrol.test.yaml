tree: patrol.xml
places: places.yaml
nodes: [nodes.yaml, leaves.py]
scenario:
  messages: [{topic: emergency_stop, every: 100ms, message: {data: false}}]
tests:
  - name: the emergency stop holds the patrol
    scenario: {messages: [{topic: emergency_stop, every: 100ms, message: {data: true}}]}
    time_limit: 3s
    expect: {result: running, never: [{robot: moving}]}

  - name: the patrol checks its battery before each stop
    time_limit: 1min
    expect:
      result: success
      events: [{near: lab}, {near: before_door}, {near: pharmacy}]
      counts: [{succeeded: IsChargeAbove, count: 3}]
