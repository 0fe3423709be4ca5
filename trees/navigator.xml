<!--
  A navigator, for use when navtree replaces bt_navigator. It takes one pose or many in {goals},
  replans every second, and accepts a new goal without stopping. Unlike Nav2's, it has a timeout.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="Navigator">
    <Timeout msec="30min">
      <RecoveryNode number_of_retries="4">
        <PipelineSequence name="PlanAndFollow">
          <RemovePassedGoals input_goals="{goals}" output_goals="{goals}" radius="0.7"/>
          <RateController hz="1">
            <ComputePathThroughPoses goals="{goals}" path="{path}"
                                     error_code_id="{compute_path_error_code}"/>
          </RateController>
          <FollowPath path="{path}" error_code_id="{follow_path_error_code}"/>
        </PipelineSequence>
        <Sequence name="Recover">
          <!-- No recovery fixes a goal off the map or a lost server. -->
          <Fallback>
            <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
            <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
          </Fallback>
          <ReactiveFallback>
            <GoalUpdated/>
            <Sequence>
              <RoundRobin>
                <Wait wait_duration="3s"/>
                <BackUp backup_dist="0.25" backup_speed="0.1"/>
              </RoundRobin>
              <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
              <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
            </Sequence>
          </ReactiveFallback>
        </Sequence>
      </RecoveryNode>
    </Timeout>
  </BehaviorTree>
</root>
