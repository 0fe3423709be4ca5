tree: navigator.xml
inputs: {goals: 2;-1|3;1;0}
scenario: {}
tests:
  - name: the robot passes each goal, and replans every second
    expect:
      result: success
      events: [{near: 2;-1, tolerance: 0.7}, {keys: {goals: 3;1}}, {near: 3;1}]
      counts: [{goal: compute_path_through_poses, by: 4.5s, count: 5}]
      never: [{started: Recover}]

  - name: the recoveries take turns, four times
    scenario: {servers: {follow_path: {abort: 105}}}
    expect:
      code: 105
      events:
        - {goal: wait, fields: {time: 3s}}
        - {call: local_costmap/clear_entirely_local_costmap}
        - {call: global_costmap/clear_entirely_global_costmap}
        - {goal: backup, fields: {target.x: 0.25, speed: 0.1}}
        - {goal: wait}
        - {goal: backup}
      counts: [{started: Recover, count: 4}, {succeeded: Recover, count: 4}]

  - name: the robot arrives after a planner's failure
    scenario: {servers: {compute_path_through_poses: [{abort: 308}, {}]}}
    expect: {result: success, near: 3;1, counts: [{succeeded: Recover, count: 1}]}

  - name: a new goal skips the recovery
    scenario: {servers: {follow_path: [{abort: 105}, {}]}}
    mocks: {GoalUpdated: success}
    expect: {result: success, never: [{goal: wait}]}

  - name: no recovery is tried for a goal off the map
    inputs: {goals: 40;0}
    expect: {result: failure, node: ComputePathThroughPoses, never: [{goal: wait}]}

  - name: a drive has 30 min
    mocks: {PlanAndFollow: running}
    parameters: {tick_rate: 1}
    expect: {reason: timed_out, duration: 1800s..1801s}
