//! Subscriptions to TF, odometry and `/clock`.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::convert::{from_pose, from_quaternion, from_time, from_twist};
use super::endpoints::Subscription;
use super::event_loop::EventLoop;
use super::message::Field;
use super::node::Node;
use super::qos::Qos;
use crate::geometry::{Odometry, Transform};
use crate::protocol::Event;
use crate::settings::Settings;

/// The queue depth for TF. It has many publishers, and no message supersedes another publisher's.
const TF_DEPTH: usize = 200;

/// The executor's names after remapping, apart from those in [`Settings`].
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::ros) struct TopicNames {
    pub(in crate::ros) namespace: String,
    /// The executor's fully qualified name.
    pub(super) executor_node: String,
    pub(in crate::ros) guard_node_name: String,
    pub(in crate::ros) rosout: String,
    clock: String,
    tf: String,
    tf_static: String,
    pub(super) cmd_vel: String,
}

impl TopicNames {
    pub(in crate::ros) fn resolve(arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            namespace: arguments.namespace.clone(),
            executor_node: arguments.full_node_name(),
            guard_node_name: format!("{}_guard", arguments.node_name),
            rosout: arguments.resolve("/rosout")?,
            clock: arguments.resolve("/clock")?,
            tf: arguments.resolve("tf")?,
            tf_static: arguments.resolve("tf_static")?,
            cmd_vel: arguments.resolve("cmd_vel")?,
        })
    }
}

struct SensorTopic<'a> {
    name: &'a str,
    interface: &'static str,
    qos: Qos,
    read: ReadMessage,
}

type ReadMessage = fn(Field) -> Vec<Event>;

fn list_sensor_topics<'a>(
    names: &'a TopicNames,
    settings: &'a Settings,
) -> impl Iterator<Item = SensorTopic<'a>> {
    const TF: &str = "tf2_msgs/msg/TFMessage";
    let clock = if settings.use_sim_time { &*names.clock } else { "" };
    let topics: [(&str, _, _, ReadMessage); 4] = [
        (clock, "rosgraph_msgs/msg/Clock", Qos::SENSOR_DATA, |message| {
            vec![Event::Clock(from_time(message.get("clock")))]
        }),
        (&names.tf_static, TF, Qos::DEFAULT.with_depth(TF_DEPTH).latched(), |tf| from_tf(tf, true)),
        (&settings.odom_topic, "nav_msgs/msg/Odometry", Qos::SENSOR_DATA, from_odometry),
        // It is read last, so that a flood of it starves no other.
        (&names.tf, TF, Qos::SENSOR_DATA.with_depth(TF_DEPTH), |tf| from_tf(tf, false)),
    ];
    let topics = topics.into_iter().filter(|(name, ..)| !name.is_empty());
    topics.map(|(name, interface, qos, read)| SensorTopic { name, interface, qos, read })
}

/// Subscriptions to TF, odometry and `/clock` that wake no thread.
pub(in crate::ros) struct SensorSubscriptions(Vec<PolledSensor>);

struct PolledSensor {
    subscription: Subscription,
    read: ReadMessage,
}

impl SensorSubscriptions {
    pub(in crate::ros) fn open(
        node: &Arc<Node>,
        names: &TopicNames,
        settings: &Settings,
    ) -> Result<Self> {
        let sensors = list_sensor_topics(names, settings).map(
            |SensorTopic { name, interface, qos, read }| {
                Ok(PolledSensor {
                    subscription: Subscription::new(node, name, interface, qos)?,
                    read,
                })
            },
        );
        sensors.collect::<Result<_>>().map(Self)
    }

    /// Returns the events of each unread message, up to `TF_DEPTH` of each topic. It takes a message
    /// only when the iterator reaches it.
    pub(in crate::ros) fn read(&mut self) -> impl Iterator<Item = Vec<Event>> {
        self.0.iter_mut().flat_map(|PolledSensor { subscription, read }| {
            std::iter::from_fn(|| Some(read(subscription.take()?.0.root()))).take(TF_DEPTH)
        })
    }
}

/// Subscribes to TF, odometry and `/clock`, so that each message wakes `event_loop`.
pub(in crate::ros) fn subscribe_to_sensors<E: From<Event> + 'static>(
    event_loop: &mut EventLoop<E>,
    names: &TopicNames,
    settings: &Settings,
) -> Result<()> {
    list_sensor_topics(names, settings).try_for_each(
        |SensorTopic { name, interface, qos, read }| {
            event_loop.subscribe(name, interface, qos, read).map(drop)
        },
    )
}

fn from_tf(message: Field, is_static: bool) -> Vec<Event> {
    let edges = message.get("transforms").items().map(|edge| {
        let (header, translation) = (edge.get("header"), edge.get("transform.translation"));
        Event::Transform(Transform {
            translation: ["x", "y", "z"].map(|axis| translation.get(axis).float()),
            rotation: from_quaternion(edge.get("transform.rotation")),
            time: from_time(header.get("stamp")).into(),
            parent: header.get("frame_id").string().into(),
            child: edge.get("child_frame_id").string().into(),
            is_static,
        })
    });
    edges.collect()
}

fn from_odometry(odometry: Field) -> Vec<Event> {
    vec![Event::Odometry(Odometry {
        twist: from_twist(odometry.get("twist.twist")),
        pose: Some(from_pose(odometry.get("pose.pose"))),
        time: from_time(odometry.get("header.stamp")).into(),
        frame: odometry.get("header.frame_id").string().into(),
    })]
}
