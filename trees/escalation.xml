<!--
  After a timeout, escalate. The failure is published on ~/escalation, and the robot waits until
  an operator publishes `retry` or `abort` on ~/decision, for at most ten minutes.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="Escalation">
    <Fallback>
      <Timeout msec="30s">
        <NavigateToGoal/>
      </Timeout>
      <Sequence>
        <Escalate message="Is the way clear now?" options="retry" msec="10min"/>
        <Timeout msec="30s">
          <NavigateToGoal/>
        </Timeout>
      </Sequence>
    </Fallback>
  </BehaviorTree>
</root>
