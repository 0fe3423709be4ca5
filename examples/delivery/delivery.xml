<!--
  One order: inputs `pickup` and `dropoff`. The queue keeps its position through an urgent order,
  a kill or a reboot, so the tree needs no state flag.
-->
<root BTCPP_format="4" main_tree_to_execute="Delivery">
  <include path="common.xml"/>

  <BehaviorTree ID="Delivery">
    <PauseWhile>
      <IsEmergencyStopPressed/>
      <Sequence>
        <SubTree ID="ChargeIfLow"/>
        <SubTree ID="HandOver" name="PickUp" place="{pickup}"/>
        <SubTree ID="PassDoor"/>
        <SubTree ID="HandOver" name="DropOff" place="{dropoff}"/>
        <Script code="delivery_seconds := now()"/>
      </Sequence>
    </PauseWhile>
  </BehaviorTree>

  <!-- An urgent order may take the robot away while it waits. It then drives back and asks again. -->
  <BehaviorTree ID="HandOver">
    <RetryUntilSuccessful num_attempts="5">
      <Sequence>
        <SubTree ID="Drive" goal="{place}"/>
        <ReactiveSequence>
          <ScriptCondition name="IsAtPlace" code="distance(robot_pose(), place) &lt; 1"/>
          <AwaitConfirmation/>
        </ReactiveSequence>
      </Sequence>
    </RetryUntilSuccessful>
  </BehaviorTree>

  <BehaviorTree ID="PassDoor">
    <RetryUntilSuccessful num_attempts="3">
      <Sequence>
        <SubTree ID="Drive" goal="before_door"/>
        <OpenDoor/>
        <SubTree ID="Drive" goal="behind_door"/>
      </Sequence>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
