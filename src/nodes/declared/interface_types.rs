//! The message types of the ROS interfaces that declared leaves use.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::FieldType;

/// The message types of one action, service or topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterfaceType {
    /// The goal, the request or the message.
    pub sent: FieldType,
    /// The result, the response or the message.
    pub received: FieldType,
    /// An action's feedback.
    pub feedback: Option<FieldType>,
}

/// The results of looking up interfaces by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InterfaceTypes {
    /// Maps a name such as `std_msgs/msg/Bool` to its types, or to the reason why it is missing.
    pub by_name: BTreeMap<String, Result<InterfaceType, String>>,
    /// Whether a leaf whose interface is missing gets a warning, instead of an error.
    pub is_missing_allowed: bool,
}

impl InterfaceTypes {
    pub(super) fn find(&self, interface: &str) -> Result<&InterfaceType, MissingInterface> {
        let reason = match self.by_name.get(interface) {
            Some(Ok(interface_type)) => return Ok(interface_type),
            Some(Err(reason)) => reason,
            None => "it is not installed",
        };
        Err(MissingInterface { reason: reason.into(), is_allowed: self.is_missing_allowed })
    }
}

/// Converts the sent and the received type of each interface.
impl From<BTreeMap<String, [FieldType; 2]>> for InterfaceTypes {
    fn from(types: BTreeMap<String, [FieldType; 2]>) -> Self {
        let by_name = types.into_iter().map(|(name, [sent, received])| {
            (name, Ok(InterfaceType { sent, received, feedback: None }))
        });
        Self { by_name: by_name.collect(), is_missing_allowed: false }
    }
}

/// An interface that the sourced ROS lacks.
#[derive(Clone, Debug)]
pub(super) struct MissingInterface {
    pub(super) reason: String,
    pub(super) is_allowed: bool,
}
