//! A robot body in an external simulator, such as Gazebo: subscribes to its odometry, and publishes
//! its velocity commands.

use anyhow::Result;

use super::events::RobotEvent;
use crate::geometry::Twist;
use crate::ros::middleware::convert::{from_pose, from_signed_twist, from_time, to_twist};
use crate::ros::middleware::{Arguments, EventLoop, Publisher, Qos};

/// Connects to the external body. Its odometry stamps drive the simulated clock, so that the
/// servers stay synchronized with the external simulator.
pub(super) fn connect(
    event_loop: &mut EventLoop<RobotEvent>,
    arguments: &Arguments,
) -> Result<Body> {
    let (velocity_topic, odometry_topic) =
        (arguments.resolve("body/cmd_vel")?, arguments.resolve("body/odom")?);
    let velocity_publisher =
        event_loop.create_publisher(&velocity_topic, "geometry_msgs/msg/Twist", Qos::DEFAULT)?;
    let mut last_stamp = None;
    event_loop.subscribe(
        &odometry_topic,
        "nav_msgs/msg/Odometry",
        Qos::SENSOR_DATA,
        move |odometry| {
            let stamp = from_time(odometry.get("header.stamp"));
            let step = stamp.saturating_sub(last_stamp.replace(stamp).unwrap_or(stamp));
            let (pose, twist) = (
                from_pose(odometry.get("pose.pose")),
                from_signed_twist(odometry.get("twist.twist")),
            );
            [RobotEvent::BodyOdometry { pose, twist, step }]
        },
    )?;
    Ok(Body(velocity_publisher))
}

/// The publisher of the body's velocity commands.
pub(super) struct Body(Publisher);

impl Body {
    pub(super) fn publish_velocity(&self, twist: Twist) {
        _ = self.0.publish_json(&to_twist(twist));
    }
}
