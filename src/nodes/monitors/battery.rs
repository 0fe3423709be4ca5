//! MonitorBatteryLevel, and Nav2's IsBatteryLow and IsBatteryCharging.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::{
    Builder, Context, DurationBound, Flow, Input, Kind, Leaf, Node, NodeType, ParseContext, Port,
    PortValue, Status, ValueType, impl_state,
};
use crate::failure::{Failure, Reason};
use crate::literal::{format_duration, parse_fraction};
use crate::nodes::task::{Subscription, create_instant_leaf};
use crate::protocol::{BATTERY_STATE, TopicMode};
use crate::time::TreeTime;

/// `BatteryState.POWER_SUPPLY_STATUS_CHARGING`
const CHARGING: f64 = 1.0;
const TOPIC: Port = Port::new::<Arc<str>>("battery_topic", "A sensor_msgs/BatteryState topic.")
    .or("battery_status");
/// Nav2's default ignores the namespace.
const NAV2_TOPIC: Port = TOPIC.or("/battery_status");

pub(in crate::nodes) const MONITOR: NodeType = NodeType::new(
    Kind::Action,
    "MonitorBatteryLevel",
    "RUNNING while the charge is above `min_level`, and never SUCCESS. Fails immediately with \
     `low_battery`, and with `no_reading` if readings stop or have no percentage. No motion runs \
     before the first reading.",
    |node| {
        node.set_flow(Flow::Fixed { result: Status::Failure, after: DurationBound::Unbounded });
        let (min_level, max_age) = (node.input("min_level"), node.input("max_age"));
        Node::leaf(BatteryMonitor {
            subscription: subscribe(node),
            min_level,
            max_age,
            start_time: None,
        })
    },
)
.ports(&[
    Port::new::<Fraction>("min_level", "At or below this, the battery is low.").or("20%"),
    Port::new::<Duration>("max_age", "The maximum interval between readings.").or("5s"),
    TOPIC,
]);

pub(in crate::nodes) const IS_LOW: NodeType = NodeType::new(
    Kind::Condition,
    "IsBatteryLow",
    "Whether the latest reading is at or below `min_battery`. False until the first reading.",
    |node| {
        let (threshold, is_voltage) = (node.input::<f64>("min_battery"), node.input("is_voltage"));
        let subscription = subscribe(node);
        create_instant_leaf(node, move |cx| {
            // The reading is an `f32`, and must equal a threshold with the same decimal digits.
            let threshold = cx.read(&threshold)? as f32;
            if cx.read(&is_voltage)? {
                let voltage = read_number(&subscription, "voltage", cx);
                return Ok(voltage.is_some_and(|voltage| voltage as f32 <= threshold));
            }
            let is_percent_scale = cx.robot.topics.is_percent_scale(subscription.topic);
            let is_percent = threshold > 1.0 || threshold == 1.0 && is_percent_scale;
            let threshold = if is_percent { threshold / 100.0 } else { threshold };
            Ok(read_charge(&subscription, cx).is_some_and(|charge| charge <= threshold))
        })
    },
)
.ports(&[
    Port::new::<f64>(
        "min_battery",
        "The threshold: a voltage, or a charge such as 0.25 or 25, whichever scale the battery \
         uses.",
    )
    .or("0"),
    Port::new::<bool>("is_voltage", "Compare the voltage, not the percentage.").or("false"),
    NAV2_TOPIC,
]);

pub(in crate::nodes) const IS_CHARGING: NodeType = NodeType::new(
    Kind::Condition,
    "IsBatteryCharging",
    "Whether the battery is charging.",
    |node| {
        let subscription = subscribe(node);
        create_instant_leaf(node, move |cx| {
            Ok(read_number(&subscription, "power_supply_status", cx) == Some(CHARGING))
        })
    },
)
.ports(&[NAV2_TOPIC]);

fn subscribe(node: &mut Builder) -> Subscription {
    let name = node.literal_string(TOPIC.name).unwrap_or_default();
    // `charge` and `capacity` determine the scale of `percentage`.
    let paths =
        ["header.stamp", "percentage", "charge", "capacity", "voltage", "power_supply_status"];
    Subscription::with_fields(node, &name, BATTERY_STATE, TopicMode::In, paths)
}

fn read_number(subscription: &Subscription, field: &str, cx: &Context) -> Option<f64> {
    subscription.latest_message(cx)?.0.number(field)
}

/// A fraction from 0 to 1.
#[derive(Clone, Copy)]
struct Fraction(f64);

impl PortValue for Fraction {
    const NAME: &str = "fraction";
    const VALUE_TYPE: ValueType = ValueType::Any;

    fn parse(text: &str, _: ParseContext) -> Result<Self, String> {
        parse_fraction(text).map(Self)
    }
}

#[derive(Clone)]
struct BatteryMonitor {
    subscription: Subscription,
    min_level: Input<Fraction>,
    max_age: Input<Duration>,
    /// The time of the node's first tick, from which `max_age` applies to the first reading.
    start_time: Option<TreeTime>,
}

impl BatteryMonitor {
    /// Checks the latest reading. Returns a description of the missing reading while there is none.
    fn check_reading(&mut self, cx: &mut Context) -> Result<Option<String>, Failure> {
        let (Fraction(min_level), max_age) = (cx.read(&self.min_level)?, cx.read(&self.max_age)?);
        let start_time = *self.start_time.get_or_insert(cx.now);
        let (reading, age) = self.subscription.latest_message(cx).unzip();
        let age = age.unwrap_or(cx.now - start_time);
        let topic = self.subscription.topic_name(cx);
        let missing_reading = reading.is_none().then(|| format!("{topic} has no message yet"));
        if age >= max_age {
            let message = format!(
                "{topic} has had no message for {} (`max_age` is {})",
                format_duration(age),
                format_duration(max_age)
            );
            return Err(Failure::new(Reason::NoReading, message));
        }
        match reading.map(|_| read_charge(&self.subscription, cx)) {
            Some(None) => {
                Err(Failure::new(Reason::NoReading, format!("{topic} has no finite `percentage`")))
            }
            Some(Some(charge)) if charge <= min_level as f32 => {
                let message = format!("the battery is at {:.0}%", 100.0 * charge);
                Err(Failure::new(Reason::LowBattery, message))
            }
            _ => {
                self.subscription.wake_on_expiry(max_age - age, cx);
                self.subscription.wake_on_message(cx);
                Ok(missing_reading)
            }
        }
    }
}

/// Returns the latest `percentage` on the scale from 0 to 1.
fn read_charge(subscription: &Subscription, cx: &Context) -> Option<f32> {
    let percentage =
        read_number(subscription, "percentage", cx).filter(|value| value.is_finite())? as f32;
    let is_percent_scale = cx.robot.topics.is_percent_scale(subscription.topic);
    Some(if is_percent_scale { percentage / 100.0 } else { percentage })
}

impl Leaf for BatteryMonitor {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let (node, result) = (cx.node(), self.check_reading(cx));
        cx.robot.topics.set_missing_reading(node.index(), result.clone().unwrap_or_default());
        result.map_or_else(|failure| cx.fail(failure), |_| Status::Running)
    }

    fn halt(&mut self, cx: &mut Context) {
        let node = cx.node();
        cx.robot.topics.set_missing_reading(node.index(), None);
    }

    // A restored monitor allows `max_age` for its first reading again.
    impl_state!(unsaved: [subscription, min_level, max_age, start_time]);
}
