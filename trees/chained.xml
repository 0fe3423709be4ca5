<!--
  Chained strategies: the main route, then the alternate route, then the safe place. All
  three are named in the places file.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="Chained">
    <Fallback>
      <Parallel success_count="1" failure_count="1">
        <NavigateViaMainRoute/>
        <TimeoutTimer msec="60s"/>
      </Parallel>
      <Parallel success_count="1" failure_count="1">
        <NavigateViaAlternateRoute/>
        <TimeoutTimer msec="90s"/>
      </Parallel>
      <Timeout msec="2min">
        <ReturnToSafePosition/>
      </Timeout>
    </Fallback>
  </BehaviorTree>
</root>
