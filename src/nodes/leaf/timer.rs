//! Leaves that finish after a duration.

use std::time::Duration;

use crate::engine::{
    Builder, Context, Countdown, DurationBound, Flow, Input, Kind, Leaf, Node, NodeType,
    ParseContext, Port, PortValue, Status, Value, ValueType, impl_state,
};
use crate::nodes::task::create_timeout_failure;
use crate::syntax::Version;

pub(crate) const TIMEOUT_TIMER: NodeType = NodeType::new(
    Kind::Action,
    "TimeoutTimer",
    "Runs for `msec` and then fails. In a Parallel, it is a timeout for the other children.",
    |node| build(node, "msec", Status::Failure),
)
.ports(&[Port::new::<Duration>("msec", "The timeout, read at the first tick.")]);

pub(crate) const DYNAMIC_TIMEOUT: NodeType = NodeType::new(
    Kind::Action,
    "DynamicTimeout",
    "A TimeoutTimer that reads `timeout_duration`, as written by ComputeTimeout.",
    |node| {
        let duration = node.input::<ExplicitDuration>("timeout_duration");
        let after = duration
            .constant()
            .map_or(DurationBound::Computed, |timeout| DurationBound::Known(timeout.0));
        node.set_flow(Flow::Fixed { result: Status::Failure, after });
        Node::leaf(TimerLeaf { duration, result: Status::Failure, countdown: None })
    },
)
.ports(&[Port::new::<ExplicitDuration>(
    "timeout_duration",
    "The timeout, read at the first tick.",
)
.or("{timeout_duration}")]);

pub(crate) const SLEEP: NodeType =
    NodeType::new(Kind::Action, "Sleep", "Runs for `msec` and then succeeds.", |node| {
        build(node, "msec", Status::Success)
    })
    .ports(&[Port::new::<Duration>("msec", "The duration, read at the first tick.")])
    .only_in(Version::V4);

fn build(node: &mut Builder, port: &str, result: Status) -> Node {
    let duration = node.input::<Duration>(port);
    node.set_flow(Flow::Fixed { result, after: (&duration).into() });
    Node::leaf(TimerLeaf { duration, result, countdown: None })
}

/// A positive duration with an explicit unit. A bare 30 on the blackboard could mean seconds or
/// milliseconds.
#[derive(Clone, Copy)]
struct ExplicitDuration(Duration);

impl From<ExplicitDuration> for Duration {
    fn from(duration: ExplicitDuration) -> Self {
        duration.0
    }
}

impl PortValue for ExplicitDuration {
    const NAME: &str = "duration with a unit";
    const VALUE_TYPE: ValueType = ValueType::Duration;

    fn parse(text: &str, notation: ParseContext) -> Result<Self, String> {
        Self::from_value(&Value::String(text.into()), notation)
    }

    fn from_value(value: &Value, notation: ParseContext) -> Result<Self, String> {
        match Duration::from_value(value, notation)? {
            Duration::ZERO => Err(format!("the timeout `{value}` is not above 0")),
            _ if f64::from_value(value, notation).is_ok() => {
                Err(format!("`{value}` has no unit; write it like 30s or 500ms"))
            }
            duration => Ok(Self(duration)),
        }
    }
}

#[derive(Clone)]
struct TimerLeaf<T> {
    duration: Input<T>,
    result: Status,
    countdown: Option<Countdown>,
}

impl<T: PortValue + Into<Duration>> Leaf for TimerLeaf<T> {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let countdown = match self.countdown.take() {
            Some(countdown) => countdown,
            None => match cx.read(&self.duration) {
                Ok(duration) => Countdown::new(cx.now, duration.into()),
                Err(failure) => return cx.fail(failure),
            },
        };
        if cx.now < countdown.deadline {
            self.countdown = Some(countdown);
            cx.wake_at(countdown.deadline);
            return Status::Running;
        }
        if !countdown.duration.is_zero() {
            cx.robot.durability.record_progress();
        }
        if self.result == Status::Failure {
            cx.fail(create_timeout_failure(countdown.duration))
        } else {
            self.result
        }
    }

    fn halt(&mut self, _: &mut Context) {
        self.countdown = None;
    }

    fn countdown(&self) -> Option<Countdown> {
        self.countdown
    }

    impl_state!(saved: [countdown], unsaved: [duration, result]);
}
