//! Output ports that hold the field of the same name in a result or a feedback message.

use std::sync::Arc;

use serde_json::json;

use crate::engine::{Builder, Context, Output, Value};
use crate::protocol::{DynamicMessage, Path};

/// How a field becomes a blackboard value. A missing field gives the type's zero, which is also
/// what Nav2 resets its outputs to.
#[derive(Clone, Copy)]
pub(super) enum FieldKind {
    Integer,
    Boolean,
    Duration,
    /// A duration, as a number of seconds.
    Seconds,
    List,
    /// A `nav2_msgs/Route`.
    Route,
    /// A `nav2_msgs/TrackingFeedback`.
    TrackingFeedback,
    /// The message's field `path`, whatever the port's name.
    Path,
}

/// The ports among a node's outputs that the tree has connected.
#[derive(Clone)]
pub(super) struct FieldOutputs(Arc<[(&'static str, FieldKind, Output)]>);

impl FieldOutputs {
    pub(super) fn new(node: &mut Builder, ports: &[(&'static str, FieldKind)]) -> Self {
        Self(
            ports
                .iter()
                .filter_map(|&(name, kind)| Some((name, kind, node.output(name)?)))
                .collect(),
        )
    }

    /// Returns the names of the connected ports.
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|&(name, ..)| name)
    }

    pub(super) fn write(&self, fields: &DynamicMessage, path: Option<&Path>, cx: &mut Context) {
        for &(name, kind, output) in &*self.0 {
            let read_message = |default| {
                Value::object(DynamicMessage::from(fields.get(name).cloned().unwrap_or(default)))
            };
            let read_duration = || fields.duration(name).unwrap_or_default();
            let value = match kind {
                FieldKind::Integer => {
                    Value::Integer(fields.number(name).unwrap_or_default() as i64)
                }
                FieldKind::Boolean => Value::Integer(fields.is_true(name).into()),
                FieldKind::Duration => Value::object(read_duration()),
                FieldKind::Seconds => Value::Float(read_duration().as_secs_f64()),
                FieldKind::List => read_message(json!([])),
                FieldKind::Route => read_message(json!({"nodes": [], "edges": []})),
                FieldKind::TrackingFeedback => read_message(
                    json!({"position_tracking_error": 0.0, "heading_tracking_error": 0.0}),
                ),
                FieldKind::Path => Value::object(
                    path.cloned().unwrap_or_else(|| Path::empty(&cx.robot.settings.global_frame)),
                ),
            };
            output.write(value, cx);
        }
    }

    /// Writes the zero of its type to each entry that has no value yet.
    pub(super) fn initialize(&self, cx: &mut Context) {
        Self(self.0.iter().filter(|(.., output)| !output.has_value(cx)).copied().collect())
            .reset(cx);
    }

    /// Writes the zero of each port's type.
    pub(super) fn reset(&self, cx: &mut Context) {
        self.write(&DynamicMessage::default(), None, cx);
    }
}
