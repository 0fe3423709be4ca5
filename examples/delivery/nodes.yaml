nodes:
  OpenDoor:
    help: Opens the door to the wards.
    service: std_srvs/srv/Trigger
    name: door/open
    timeout: 30s
    # Opening an open door does no harm, so a restart may ask again.
    repeatable: true

  AwaitConfirmation:
    help: Asks a person to load or unload the robot, and waits until they confirm it.
    service: std_srvs/srv/Trigger
    name: confirm
    timeout: 5min
    repeatable: true

  # Unlike Nav2's battery conditions, these two wait for a first reading after a restart.
  IsDocked:
    help: Whether the battery is charging or full.
    test: sensor_msgs/msg/BatteryState
    name: battery_status
    success: power_supply_status == 1 || power_supply_status == 4

  IsChargeAbove:
    help: Whether the charge is above `level`, from 0 to 1.
    test: sensor_msgs/msg/BatteryState
    name: battery_status
    ports:
      level: {type: number}
    success: percentage > level
