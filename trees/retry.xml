<!--
  After a timeout, retry the drive, for three attempts in total. Each attempt has the full timeout,
  and starts from wherever the last one stopped.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="Retry">
    <RetryUntilSuccessful num_attempts="3">
      <Timeout msec="15s">
        <NavigateToGoal/>
      </Timeout>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
