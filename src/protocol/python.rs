//! The messages between the core and the process that runs the leaves in Python.
//!
//! The process exchanges them as JSON, with the same serde names as a recording.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

/// Values by port. A pose or a duration is an object whose only key starts with `$`.
pub type PythonValues = Map<String, Json>;

/// A file that declares leaves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PythonFile {
    /// The absolute path.
    pub path: String,
    /// The contents when the file was loaded.
    pub text: String,
}

/// The code that one process runs. Missions with equal code share a process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PythonCode {
    /// The interpreter's name or path.
    pub executable: String,
    /// The files to import, in order.
    pub files: Vec<PythonFile>,
    /// A digest that also covers the user's modules that `files` import.
    pub revision: String,
}

/// Distinguishes the calls of missions that are alive at the same time. A restored mission keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PythonMissionId(pub u64);

/// One run of a leaf: its mission, and its number in that mission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PythonCallId(pub PythonMissionId, pub u64);

/// What a leaf can read from the robot without a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PythonRobotState {
    /// The tree's time in seconds.
    pub time: f64,
    /// The robot's pose, or null if TF has none.
    pub pose: Json,
}

/// A message to the process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum PythonCommand {
    /// Precedes a mission's calls, also after a restore. The reply is `Ready` or `Unavailable`.
    Open {
        mission: PythonMissionId,
        code: Arc<PythonCode>,
        places: BTreeMap<String, Json>,
        routes: BTreeMap<String, Json>,
    },
    /// Runs the type `leaf` for the tree's `node`. The last reply is `Finished`.
    Call {
        call: PythonCallId,
        node: usize,
        leaf: String,
        inputs: PythonValues,
        state: PythonRobotState,
        is_action: bool,
    },
    /// The reply to the call's request `number`.
    Reply { call: PythonCallId, number: u64, result: PythonReply, state: PythonRobotState },
    /// Halts a call. A process in which it does not end within `cancel_timeout` is replaced.
    /// It also follows an action's end, until which the host keeps the outcome.
    Cancel { call: PythonCallId },
    /// Makes the host hold back the events of an action, whose mission is preempted.
    Suspend { call: PythonCallId },
    /// Makes the host repeat the action's unanswered requests and its outcome.
    Resume { call: PythonCallId },
    /// Cancels the mission's calls, and frees its instances of classes.
    Close { mission: PythonMissionId },
}

/// A message from the process, or from its host about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum PythonEvent {
    /// The process has imported the mission's code.
    Ready { mission: PythonMissionId },
    /// The process could not start, or could not import the mission's code.
    Unavailable { mission: PythonMissionId, cause: String },
    /// A coroutine awaits `request`.
    Request { call: PythonCallId, number: u64, request: PythonRequest },
    /// The coroutine has cancelled its request `number`.
    Withdraw { call: PythonCallId, number: u64 },
    /// The call has ended.
    Finished { call: PythonCallId, outcome: PythonOutcome },
}

/// What a coroutine awaits of the tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum PythonRequest {
    /// Wait for this many seconds of the tree's time.
    Sleep(f64),
    /// Run a node of the type `leaf`.
    Run { leaf: String, inputs: PythonValues },
}

/// The result of a [`PythonRequest`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum PythonReply {
    /// With the leaf's outputs.
    Succeeded(PythonValues),
    /// A false condition has no `reason`.
    Failed { reason: Option<String>, message: String },
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum PythonOutcome {
    /// The leaf returned.
    Returned { is_success: bool, outputs: PythonValues },
    /// The leaf raised `navtree.Failure`.
    Failed { reason: String, message: String },
    /// The leaf raised another exception.
    Raised { message: String, traceback: String },
    /// A [`PythonCommand::Cancel`] ended it.
    Cancelled,
    /// The process ended during the call, for this reason.
    Lost(String),
    /// The reply to a `Resume` of a call that an earlier navtree, or earlier code, has run.
    Unknown,
}

impl PythonCommand {
    /// Returns the mission that sent the command.
    pub fn mission(&self) -> PythonMissionId {
        match self {
            Self::Open { mission, .. } | Self::Close { mission } => *mission,
            Self::Call { call, .. }
            | Self::Reply { call, .. }
            | Self::Cancel { call }
            | Self::Suspend { call }
            | Self::Resume { call } => call.0,
        }
    }
}

impl PythonEvent {
    /// Returns the mission that must receive the event. Any other mission ignores it.
    pub fn mission(&self) -> PythonMissionId {
        match self {
            Self::Ready { mission } | Self::Unavailable { mission, .. } => *mission,
            Self::Request { call, .. }
            | Self::Withdraw { call, .. }
            | Self::Finished { call, .. } => call.0,
        }
    }
}
