//! The teleop node that publishes the commands of the `joystick` fault.

use anyhow::Result;

use crate::geometry::Twist;
use crate::ros::middleware::convert::to_twist;
use crate::ros::middleware::{Arguments, Node, Publisher, Qos};

const NODE_NAME: &str = "sim_robot_joystick";

/// A `cmd_vel` publisher on a separate node. navtree classifies every publisher of a node that
/// serves a motion action as a controller, so the robot's main node cannot act as an operator.
pub(super) struct Joystick {
    publisher: Publisher,
    last_command: Twist,
}

impl Joystick {
    pub(super) fn create(main_node: &Node, arguments: &Arguments) -> Result<Self> {
        let (node, topic) = (main_node.create_sibling(NODE_NAME)?, arguments.resolve("cmd_vel")?);
        let publisher = Publisher::new(&node, &topic, "geometry_msgs/msg/Twist", Qos::DEFAULT)?;
        Ok(Self { publisher, last_command: Twist::default() })
    }

    pub(super) fn publish_velocity(&mut self, twist: Twist) {
        self.last_command = twist;
        _ = self.publisher.publish_json(&to_twist(twist));
    }

    /// Returns whether `twist` is the non-zero command that the joystick currently publishes.
    pub(super) fn is_commanding(&self, twist: Twist) -> bool {
        twist == self.last_command && twist != Twist::default()
    }
}
