<!--
  An action beside a timer: drive to {target_waypoint}, but for no longer than 30 s.

  The Parallel ends on the first success or the first failure. If the robot arrives, the timer is
  halted and the result is SUCCESS. If the timer expires, the drive's goal is cancelled and the
  result is FAILURE.

  A plain Timeout around the drive is equivalent. This form allows further monitors.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="TimedDrive">
    <Parallel success_count="1" failure_count="1">
      <NavigateToWaypoint goal="{target_waypoint}"/>
      <!-- Equivalent to <TimeoutTimer msec="30000"/>. -->
      <Timeout msec="30000">
        <AlwaysRunning/>
      </Timeout>
    </Parallel>
  </BehaviorTree>
</root>
