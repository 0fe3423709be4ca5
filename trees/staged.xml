<!--
  Three stages that end with a grasp of {target}. Each has its own timeout, counted from its own
  start, so a quick approach gives the grasp no more time.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="StagedGrasp">
    <Sequence>
      <Parallel success_count="1" failure_count="1">
        <ApproachTarget/>
        <TimeoutTimer msec="30s"/>
      </Parallel>
      <Parallel success_count="1" failure_count="1">
        <AlignWithTarget/>
        <TimeoutTimer msec="10s"/>
      </Parallel>
      <Parallel success_count="1" failure_count="1">
        <ExecuteGrasp/>
        <TimeoutTimer msec="5s"/>
      </Parallel>
    </Sequence>
  </BehaviorTree>
</root>
