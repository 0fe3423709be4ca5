<!--
  After a failure, try another path to the goal, but only for reasons that a detour can fix.
  A blocked line or a timeout starts the detour. A lost server does not.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="Alternative">
    <Fallback>
      <Timeout msec="10s">
        <NavigateDirect goal="{goal_position}"/>
      </Timeout>
      <Sequence>
        <LastFailure is="timed_out;blocked"/>
        <Timeout msec="60s">
          <NavigateDetour goal="{goal_position}"/>
        </Timeout>
      </Sequence>
    </Fallback>
  </BehaviorTree>
</root>
