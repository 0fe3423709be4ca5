<!--
  A timeout for the path to {goal_position}: safety factor × planned distance ÷ expected speed.

  A fixed timeout is too long for a near goal or too short for a far one. ComputeTimeout writes
  {timeout_duration}, and DynamicTimeout reads it when it starts.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="ComputedLimit">
    <Sequence>
      <ComputeTimeout expected_speed="0.3" safety_factor="1.5"/>
      <Parallel success_count="1" failure_count="1">
        <NavigateToGoal/>
        <DynamicTimeout/>
      </Parallel>
    </Sequence>
  </BehaviorTree>
</root>
