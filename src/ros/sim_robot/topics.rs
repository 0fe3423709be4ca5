//! The built-in robot's topics: TF, odometry, the battery, the map, `/clock` and `cmd_vel`.

use anyhow::Result;

use serde_json::json;

use super::events::RobotEvent;
use crate::geometry::{Odometry, Transform};
use crate::protocol::{DynamicMessage, Stamp};
use crate::ros::middleware::convert::{
    from_signed_twist, to_header, to_pose, to_quaternion, to_twist,
};
use crate::ros::middleware::{Arguments, EventLoop, Publisher, Qos};
use crate::sim::{Frames, Scenario};

/// `sensor_msgs/BatteryState`'s power supply statuses.
const CHARGING: u8 = 1;
const DISCHARGING: u8 = 2;

pub(super) struct Topics {
    frames: Frames,
    clock: Option<Publisher>,
    tf: Publisher,
    odometry: Publisher,
    battery: Publisher,
}

impl Topics {
    pub(super) fn create(
        event_loop: &mut EventLoop<RobotEvent>,
        arguments: &Arguments,
        scenario: &Scenario,
        publish_clock: bool,
    ) -> Result<Self> {
        event_loop.subscribe(
            &arguments.resolve("cmd_vel")?,
            "geometry_msgs/msg/Twist",
            Qos::DEFAULT,
            |twist| [RobotEvent::VelocityCommand(from_signed_twist(twist))],
        )?;
        let mut create_publisher = |topic, interface, qos| {
            event_loop.create_publisher(&arguments.resolve(topic)?, interface, qos)
        };
        let (map, latched) = (&scenario.map, Qos::DEFAULT.with_depth(1).latched());
        let map_publisher = create_publisher("map", "nav_msgs/msg/OccupancyGrid", latched)?;
        let mut grid = map_publisher.create_message();
        grid.root_mut().write_json(&json!({
            "header": to_header(&scenario.frames.map, Stamp::ZERO),
            "info": {"resolution": map.resolution, "width": map.width, "height": map.height, "origin": to_pose(map.origin)},
        }))?;
        let mut root = grid.root_mut();
        let mut cells = root.get("data");
        cells.resize(map.cells.len())?;
        for (index, &cell) in map.cells.iter().enumerate() {
            cells.item(index).write_json(&(cell as i8).into())?;
        }
        map_publisher.publish(&grid)?;
        let clock = publish_clock
            .then(|| create_publisher("/clock", "rosgraph_msgs/msg/Clock", Qos::DEFAULT));
        Ok(Self {
            frames: scenario.frames.clone(),
            clock: clock.transpose()?,
            tf: create_publisher("tf", "tf2_msgs/msg/TFMessage", Qos::DEFAULT.with_depth(100))?,
            odometry: create_publisher("odom", "nav_msgs/msg/Odometry", Qos::DEFAULT)?,
            battery: create_publisher(
                "battery_status",
                "sensor_msgs/msg/BatteryState",
                Qos::DEFAULT,
            )?,
        })
    }

    pub(super) fn publish_clock(&self, now: Stamp) {
        _ = self.clock.as_ref().map(|clock| {
            clock.publish_json(&json!({"clock": DynamicMessage::encode_duration(now)}))
        });
    }

    pub(super) fn publish_odometry(&self, odometry: &Odometry) {
        _ = self.odometry.publish_json(&json!({
            "header": to_header(&self.frames.odom, odometry.time.stamp.unwrap_or_default()),
            "child_frame_id": self.frames.base,
            "pose": {"pose": to_pose(odometry.pose.unwrap_or_default())},
            "twist": {"twist": to_twist(odometry.twist)},
        }));
    }

    pub(super) fn publish_transform(&self, transform: &Transform) {
        let ([x, y, z], rotation) =
            (transform.translation, to_quaternion(transform.rotation.yaw()));
        _ = self.tf.publish_json(&json!({"transforms": [{
            "header": to_header(&transform.parent, transform.time.stamp.unwrap_or_default()),
            "child_frame_id": transform.child,
            "transform": {"translation": {"x": x, "y": y, "z": z}, "rotation": rotation},
        }]}));
    }

    pub(super) fn publish_battery(&self, now: Stamp, charge: f64, is_charging: bool) {
        _ = self.battery.publish_json(&json!({
            "header": to_header(&self.frames.base, now),
            "percentage": charge,
            "power_supply_status": if is_charging { CHARGING } else { DISCHARGING },
            "present": true,
        }));
    }
}
