//! Nodes that test the base's velocity: IsStuck, and IsStopped, which is now CheckStopStatus.

use std::task::Poll;
use std::time::Duration;

use crate::engine::{Builder, Context, Flow, Kind, Node, NodeType, Port};
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, Twist, wrap_angle};
use crate::nodes::task::{Task, TaskPoll, create_instant_leaf, create_repeatable_task_leaf};
use crate::time::TreeTime;

/// The acceleration in m/s² below which the robot has hit something, since no brake achieves it.
const STUCK_ACCELERATION: f64 = -10.0;

const THRESHOLD: Port = Port::new::<f64>(
    "velocity_threshold",
    "The speed below which the robot is stopped, in m/s and in rad/s.",
)
.or("0.01");
const DURATION: Port =
    Port::new::<Duration>("duration_stopped", "How long the robot must be stopped.").or("1000");

pub(super) const IS_STUCK: NodeType = NodeType::new(
    Kind::Condition,
    "IsStuck",
    "Whether the last two messages of odometry show a deceleration of over 10 m/s².",
    |node| {
        node.require_robot();
        create_instant_leaf(node, |cx| {
            let acceleration = cx.robot.odometry.acceleration();
            Ok(acceleration.is_some_and(|acceleration| acceleration < STUCK_ACCELERATION))
        })
    },
);

pub(super) const CHECK_STOP_STATUS: NodeType = NodeType::new(
    Kind::Action,
    "CheckStopStatus",
    "RUNNING until the robot has been stopped for a duration, and FAILURE as soon as it moves. \
     Without fresh odometry it compares poses from TF.",
    build_stop_check,
)
.ports(&[THRESHOLD, DURATION]);

pub(super) const IS_STOPPED: NodeType = NodeType::new(
    Kind::Condition,
    "IsStopped",
    "Kilted's name for CheckStopStatus.",
    build_stop_check,
)
.ports(&[THRESHOLD, DURATION]);

fn build_stop_check(node: &mut Builder) -> Node {
    let (threshold, duration) = (node.input(THRESHOLD.name), node.input(DURATION.name));
    node.require_robot();
    node.set_flow(Flow::Task((&duration).into()));
    create_repeatable_task_leaf(move |cx| {
        let duration = cx.read(&duration)?;
        Ok(StopCheck {
            threshold: cx.read(&threshold)?,
            duration,
            deadline: cx.now + duration,
            start_pose: cx.robot.frames.robot_pose(),
            has_odometry: true,
        })
    })
}

#[derive(Clone)]
struct StopCheck {
    threshold: f64,
    duration: Duration,
    deadline: TreeTime,
    start_pose: Option<Pose>,
    /// Whether the odometry has been fresh at every tick.
    has_odometry: bool,
}

impl StopCheck {
    /// NaN compares false, so it counts as motion.
    fn check_twist(&self, Twist { linear, angular }: Twist) -> Result<(), Failure> {
        if linear.abs() < self.threshold && angular.abs() < self.threshold {
            return Ok(());
        }
        let message = format!(
            "the robot moves at {linear:.2} m/s and {angular:.2} rad/s (`{}` is {})",
            THRESHOLD.name, self.threshold
        );
        Err(Failure::new(Reason::Unmet, message))
    }

    /// Returns the mean velocity since the start, from TF.
    fn estimate_twist(&self, cx: &mut Context) -> Result<Twist, Failure> {
        let poses = self.start_pose.zip(cx.robot.frames.robot_pose());
        let (start, end) = poses.filter(|_| !self.duration.is_zero()).ok_or_else(|| {
            let topic = &cx.robot.settings.odom_topic;
            Failure::new(Reason::NoReading, format!("there is no fresh odometry on {topic} or TF"))
        })?;
        let change =
            Twist { linear: start.distance(end), angular: wrap_angle(end.yaw - start.yaw) };
        Ok(change.scale(self.duration.as_secs_f64().recip()))
    }
}

impl Task for StopCheck {
    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        match cx.robot.odometry.is_fresh() {
            true => self.check_twist(cx.robot.twist)?,
            false => self.has_odometry = false,
        }
        if cx.now < self.deadline {
            cx.wake_at(self.deadline);
            return Poll::Pending;
        }
        if !self.has_odometry {
            self.check_twist(self.estimate_twist(cx)?)?;
        }
        Poll::Ready(Ok(()))
    }

    fn halt(&mut self, _: &mut Context) -> Option<Failure> {
        None
    }
}
