<!--
  Fallback with memory: three strategies to reach {target}, from the fastest to the slowest.

  A Fallback resumes at the child that is running, and does not retry those that have
  failed. So a child that never ends would block the rest, and each attempt has a timeout. When a
  timeout expires, the goal is cancelled, and the next drive starts once that goal has ended.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="ReachTarget">
    <Fallback>
      <!-- The straight line, for as long as it is free. -->
      <Timeout msec="10000">
        <NavigateDirect goal="{target}"/>
      </Timeout>
      <!-- Any path that the planner finds. -->
      <Timeout msec="20000">
        <NavigateDetour goal="{target}"/>
      </Timeout>
      <!-- The obstacle may be temporary. Without a `goal` port, this retries the last goal. -->
      <WaitAndRetry duration="5000"/>
    </Fallback>
  </BehaviorTree>
</root>
