tree: retry.xml
inputs: {goal_position: 2;0;0}
tests:
  - name: a second attempt goes on from where the first stopped
    scenario: {robot: {speed: 0.1}}
    expect:
      result: success
      near: 2;0
      events: [{failed: Timeout, from: 15s, by: 15.1s}, {succeeded: NavigateToGoal}]
      counts: [{started: NavigateToGoal, count: 2}]

  - name: the third failure ends the mission
    scenario: {servers: {navigate_to_pose: {abort: 208}}}
    expect: {reason: aborted, counts: [{goal: navigate_to_pose, count: 3}]}
