<!--
  After a timeout, return to the place `safe_position` of the places file. The robot is then out
  of the way, but the mission has still failed, and its exit code reports that.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="SafeState">
    <Fallback>
      <Timeout msec="30s">
        <NavigateToGoal/>
      </Timeout>
      <ForceFailure>
        <Timeout msec="2min">
          <ReturnToSafePosition/>
        </Timeout>
      </ForceFailure>
    </Fallback>
  </BehaviorTree>
</root>
