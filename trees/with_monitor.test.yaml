tree: with_monitor.xml
inputs: {goal_position: 3;0;0}
tests:
  - name: only an arrival is a success
    scenario: {battery: {charge: 21%}}
    expect: {result: success, near: 3;0}

  - name: a battery at 20% stops the robot
    scenario: {battery: {charge: 23%, lasts: 100s}}
    expect:
      reason: low_battery
      events:
        - {robot: moving}
        - {failed: MonitorBatteryLevel, from: 3s, by: 4.1s}
        - {robot: stationary, within: 1s}

  - name: the drive has 60 s
    mocks: {NavigateToGoal: running}
    expect: {reason: timed_out, duration: 60s..60.1s}
