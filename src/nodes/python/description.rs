//! The leaves of Python files, as the module describes them. Recordings store these.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::protocol::PythonCode;

/// The Python files of a load, and all that is needed to create their node types without Python.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct PythonNodes {
    pub code: Arc<PythonCode>,
    pub leaves: Vec<LeafDescription>,
}

/// A decorated function or class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeafDescription {
    pub(in crate::nodes) name: String,
    pub(in crate::nodes) file: String,
    pub(in crate::nodes) line: usize,
    pub(super) help: String,
    pub(super) is_condition: bool,
    pub(super) is_repeatable: bool,
    /// In seconds.
    pub(super) timeout: Option<f64>,
    pub(super) takes_robot: bool,
    pub(super) reads_pose: bool,
    pub(super) inputs: Vec<PortDescription>,
    pub(super) outputs: Vec<PortDescription>,
    pub(super) uses: Vec<LeafUse>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PortDescription {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) port_type: PortType,
    pub(super) help: String,
    /// Unless this is empty, the only valid texts.
    pub(super) choices: Vec<String>,
    #[serde(default)]
    pub(super) default: Option<String>,
    #[serde(default)]
    pub(super) is_required: bool,
    #[serde(default)]
    pub(super) may_be_unset: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PortType {
    Boolean,
    Integer,
    Number,
    Text,
    Duration,
    Pose,
    Poses,
    Integers,
    Numbers,
    Texts,
    Message,
    Any,
}

/// A call in a coroutine's source that runs another leaf.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LeafUse {
    pub(super) leaf: String,
    pub(super) file: String,
    pub(super) line: usize,
    /// The ports that it sets, each with its value if that is a constant string.
    pub(super) ports: BTreeMap<String, Option<String>>,
    /// False if it may set further ports.
    pub(super) has_all_ports: bool,
}

/// Returns `file:line` without the file's directory.
pub(super) fn format_location(file: &str, line: usize) -> String {
    format!("{}:{line}", file.rsplit('/').next().unwrap_or_default())
}
