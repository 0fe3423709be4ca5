//! The status of a submitted mission, as `~/mission_status` carries it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::exit_code;

/// The state of a submitted mission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs)]
pub enum SubmissionState {
    #[default]
    Queued,
    Running,
    Suspended,
    Succeeded,
    Failed,
    Canceled,
    Rejected,
}

impl SubmissionState {
    /// Returns whether no other state follows.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Suspended)
    }
}

impl fmt::Display for SubmissionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The status of a submitted mission. Clients read these names, and the database stores them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct MissionStatus {
    /// Empty if a rejected request has no valid id.
    pub id: String,
    pub state: SubmissionState,
    /// The tree's name in the request. Empty is `tree_file`.
    pub tree: String,
    pub priority: i32,
    /// In Unix seconds, as are the other times.
    pub submitted_at: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Map<String, Json>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The path, file and line of the node that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<u8>,
    /// `Some(false)` if the database could not store this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored: Option<bool>,
}

impl MissionStatus {
    /// Returns this status as rejected.
    pub fn into_rejected(self, Rejection { reason, message }: Rejection) -> Self {
        Self {
            state: SubmissionState::Rejected,
            ended_at: Some(self.submitted_at),
            reason: Some(reason.into()),
            message: Some(message),
            exit_code: Some(exit_code::SETUP_ERROR),
            ..self
        }
    }

    /// Formats the status as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

/// Formats the status as a log line.
impl fmt::Display for MissionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mission {:?}: {}", self.id, self.state)?;
        if let Some(outputs) = self.outputs.as_ref().filter(|outputs| !outputs.is_empty()) {
            write!(f, " with {}", Json::from(outputs.clone()))?;
        }
        [&self.reason, &self.message]
            .into_iter()
            .flatten()
            .try_for_each(|text| write!(f, ": {}", text.replace(char::is_control, " ")))?;
        self.node.iter().try_for_each(|node| write!(f, " [{node}]"))
    }
}

/// The cause of a rejection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Rejection {
    /// A stable name, such as `bad_input`.
    pub reason: &'static str,
    /// The details.
    pub message: String,
}

impl Rejection {
    /// Creates a rejection.
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}
