<!-- The subtrees that an order and the patrol share. Each asks the robot where it is, not a flag. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Drive">
    <Timeout msec="5min">
      <ReactiveSequence>
        <!-- An interrupted UndockRobot fails, and the next attempt checks whether it was enough. -->
        <RetryUntilSuccessful num_attempts="3">
          <Fallback>
            <Inverter><IsDocked/></Inverter>
            <Sequence>
              <UndockRobot/>
              <!-- The battery's next message may be a second away. -->
              <WaitUntil><Inverter><IsDocked/></Inverter></WaitUntil>
            </Sequence>
          </Fallback>
        </RetryUntilSuccessful>
        <NavigateToPose goal="{goal}"/>
      </ReactiveSequence>
    </Timeout>
  </BehaviorTree>

  <BehaviorTree ID="ChargeIfLow">
    <RetryUntilSuccessful num_attempts="3">
      <Fallback>
        <IsChargeAbove level="0.25"/>
        <Sequence>
          <Fallback>
            <IsDocked/>
            <Timeout msec="10min">
              <Sequence>
                <PickCharger chargers="charger|ward_charger" result="{nearest}"/>
                <DockRobot use_dock_id="false" dock_pose="{nearest}"/>
                <WaitUntil><IsDocked/></WaitUntil>
              </Sequence>
            </Timeout>
          </Fallback>
          <ReactiveSequence>
            <IsDocked/>
            <WaitUntil><IsChargeAbove level="0.8"/></WaitUntil>
          </ReactiveSequence>
        </Sequence>
      </Fallback>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
