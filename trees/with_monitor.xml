<!--
  A drive with two monitors: a timer and the battery.

  Neither monitor ever succeeds, so only an arrival is SUCCESS. If one fails, the drive is cancelled.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="MonitoredDrive">
    <Parallel success_count="1" failure_count="1">
      <NavigateToGoal/>
      <TimeoutTimer msec="60s"/>
      <MonitorBatteryLevel min_level="20%"/>
    </Parallel>
  </BehaviorTree>
</root>
