//! The validated form of a declaration, which all nodes of its type share.

use std::sync::Arc;
use std::time::Duration;

use super::interface_types::MissingInterface;
use super::port_type::PortType;
use super::schema::LeafKind;
use crate::engine::{FieldCondition, Status};
use crate::protocol::{DynamicMessage, FieldSelection, FieldType, MotionRole};

/// A validated declaration.
pub(super) struct LeafMapping {
    pub(super) leaf_kind: LeafKind,
    pub(super) interface: String,
    pub(super) name: String,
    /// The ports that override `name`, except those that the declaration uses for itself.
    pub(super) name_ports: Vec<&'static str>,
    pub(super) role: MotionRole,
    pub(super) is_optional: bool,
    /// The keys `repeatable` and `latched`, if they are given.
    pub(super) is_repeatable: Option<bool>,
    pub(super) is_latched: Option<bool>,
    /// The status of a `test` leaf that has no reading.
    pub(super) when_unknown: Status,
    pub(super) missing_interface: Option<MissingInterface>,
    pub(super) sent_type: Option<FieldType>,
    pub(super) constants: Vec<(String, DynamicMessage)>,
    /// The name and type of each input port, and its field unless it only serves the condition.
    pub(super) inputs: Vec<(&'static str, PortType, Option<String>)>,
    pub(super) outputs: Vec<OutputMapping>,
    pub(super) condition: Option<Condition>,
    /// The fields of the received message that the leaf reads.
    pub(super) selection: FieldSelection,
    pub(super) feedback: Option<FeedbackMapping>,
    pub(super) timeout: Option<Duration>,
}

impl LeafMapping {
    /// Checks that the sent message's field at `path` can hold `value`, if its type is known.
    pub(super) fn check_value(
        &self,
        port_type: &PortType,
        path: &str,
        value: &serde_json::Value,
    ) -> Result<(), String> {
        let Some(sent_type) = &self.sent_type else { return Ok(()) };
        sent_type.resolve_path(path)?.check_value(value, path, port_type.extra_members)
    }
}

/// The validated key `feedback` of an action.
pub(super) struct FeedbackMapping {
    pub(super) outputs: Vec<OutputMapping>,
    pub(super) success: Option<Condition>,
    pub(super) failure: Option<Condition>,
    pub(super) selection: FieldSelection,
}

/// An output port, and the field that it gets.
pub(super) struct OutputMapping {
    pub(super) port: &'static str,
    pub(super) path: String,
}

/// A condition over the fields of a message and the leaf's input ports.
#[derive(Clone)]
pub(super) struct Condition {
    /// The YAML key that has it.
    pub(super) key: &'static str,
    pub(super) text: Arc<str>,
    pub(super) formula: FieldCondition,
}
