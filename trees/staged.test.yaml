tree: staged.xml
inputs: {target: 2;0;0}
scenario: {}
tests:
  - name: the grasp follows the approach and the alignment
    expect:
      result: success
      events:
        - {goal: navigate_to_pose}
        - {succeeded: ApproachTarget}
        - {robot: moving}
        - {succeeded: AlignWithTarget}
        - {goal: gripper_controller/gripper_cmd, fields: {command.position: 0}}

  - name: the approach has 30 s
    mocks: {ApproachTarget: running}
    expect: {reason: timed_out, duration: 30s..30.1s, never: [{started: AlignWithTarget}]}

  - name: the alignment has 10 s from its own start
    mocks: {ApproachTarget: {takes: 2s}, AlignWithTarget: running}
    expect: {reason: timed_out, duration: 12s..12.1s, never: [{started: ExecuteGrasp}]}

  - name: a slow grasp is cancelled after 5 s
    mocks: {ApproachTarget: success, AlignWithTarget: success}
    scenario: {servers: {gripper_controller/gripper_cmd: {takes: 1min}}}
    expect:
      reason: timed_out
      events: [{cancel: gripper_controller/gripper_cmd, from: 5s, by: 5.1s}]

  - name: a grasp that misses fails the mission
    mocks: {ApproachTarget: success, AlignWithTarget: success}
    scenario:
      servers: {gripper_controller/gripper_cmd: {result: {reached_goal: false, stalled: false}}}
    expect: {reason: unmet, node: ExecuteGrasp}
