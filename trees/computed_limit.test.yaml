tree: computed_limit.xml
inputs: {goal_position: 3;0;0}
scenario: {}
tests:
  - name: a drive of 3 m gets 15 s
    expect: {result: success, near: 3;0, keys: {timeout_duration: 14.5s..15.5s}}

  - name: the computed timeout cancels a slow drive
    scenario: {robot: {speed: 0.1}}
    expect: {reason: timed_out, node: DynamicTimeout, duration: 14.5s..16s, robot: stationary}

  - name: the robot does not move without a plan
    scenario: {servers: {compute_path_to_pose: {abort: 208}}}
    expect: {node: ComputeTimeout, never: [{robot: moving}]}

  - name: an aborted drive ends the mission at once
    scenario: {servers: {navigate_to_pose: {abort: 208}}}
    expect: {reason: aborted, duration: 0s..1s}
