<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Fast DDS settings that navtree uses unless you have a profile of your own.
  To keep them, copy these entries into yours.
-->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <!-- Each endpoint allocates its samples on demand, instead of 100 at the start. -->
    <data_writer profile_name="navtree_writer" is_default_profile="true">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    </data_writer>
    <data_reader profile_name="navtree_reader" is_default_profile="true">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    </data_reader>
    <!--
      rmw gives this profile to the request writer of each client. A lost request blocks all later
      ones until a heartbeat reveals it, by default after 3 s. Heartbeats are sent only while a
      request is unacknowledged.
    -->
    <data_writer profile_name="client">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
      <times><heartbeatPeriod><sec>0</sec><nanosec>20000000</nanosec></heartbeatPeriod></times>
    </data_writer>
  </profiles>
</dds>
