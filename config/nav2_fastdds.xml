<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Fast DDS profile that bringup.launch.py gives to Nav2 unless you have one of your own.

  By default a process has a few send buffers. A thread that publishes to a reader in its own process
  holds one while it waits for that reader's lock, and the event thread holds that lock while it
  waits for a buffer. Nav2's container has enough threads to use them all, and then deadlocks.
-->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <participant profile_name="nav2" is_default_profile="true">
      <rtps>
        <allocation><send_buffers><dynamic>true</dynamic></send_buffers></allocation>
      </rtps>
    </participant>
  </profiles>
</dds>
