<!-- The idle tree: one round. It starts again when it ends, and any order cancels it. -->
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <include path="common.xml"/>

  <BehaviorTree ID="Patrol">
    <PauseWhile>
      <IsEmergencyStopPressed/>
      <LoopPose queue="patrol" value="{stop}">
        <Sequence>
          <SubTree ID="ChargeIfLow"/>
          <SubTree ID="Drive" goal="{stop}"/>
        </Sequence>
      </LoopPose>
    </PauseWhile>
  </BehaviorTree>
</root>
