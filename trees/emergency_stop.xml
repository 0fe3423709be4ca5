<!--
  A drive that an emergency stop ends.

  IsEmergencyStopPressed reads the std_msgs/Bool topic `emergency_stop`, whether periodic, latched or
  sent on change. Its port `topic_name` selects another. The ReactiveSequence re-checks it at each
  change, so:

    true        The drive is cancelled and the mission fails. Releasing the button starts nothing.
    false       The robot drives.
    no reading  The leaf and its inverse are RUNNING, so the drive is cancelled or never starts. It
                resumes when `false` is received. This applies before the first message, and when
                the publisher has stopped publishing or has exited.

  Publish the topic periodically: if a latched or on-change publisher is killed, its last message
  counts until its DDS lease ends, after about 20 s.

  To continue after the release instead, use PauseWhile (docs/interruptions.md).

  The Timeout also covers the wait for a reading. This tree stops the mission; it does not replace a
  circuit that cuts the motors' power.
-->
<root BTCPP_format="4">
  <BehaviorTree ID="DriveUnlessStopped">
    <Timeout msec="2min">
      <ReactiveSequence>
        <Inverter name="FailOnEmergencyStop">
          <IsEmergencyStopPressed/>
        </Inverter>
        <NavigateToGoal/>
      </ReactiveSequence>
    </Timeout>
  </BehaviorTree>
</root>
