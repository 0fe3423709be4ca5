<!-- The drive is cancelled as soon as the robot is within a metre of its goal. -->
<root BTCPP_format="4">
  <BehaviorTree ID="CloseEnough">
    <ReactiveFallback>
      <IsNear pose="2;-1" radius="1"/>
      <Timeout msec="30s">
        <NavigateDetour goal="2;-1"/>
      </Timeout>
    </ReactiveFallback>
  </BehaviorTree>
</root>
