//! The messages between the host and a process that the core does not see.

use serde::{Deserialize, Serialize};

use crate::nodes::python::LeafDescription;
use crate::protocol::{Level, PythonCallId, PythonEvent, PythonFile};

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum HostMessage<'a> {
    /// The first message. A process that `describes` replies with `Leaves`, and exits. One with a
    /// `seed` runs in lockstep.
    Setup { files: &'a [PythonFile], describes: bool, seed: Option<u64> },
    /// In lockstep: run all that is due at this time, in nanoseconds, and reply with `Idle`.
    Advance(u64),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ProcessMessage {
    /// The files' leaves, and the revision of their code.
    Leaves(Vec<LeafDescription>, String),
    /// A file could not be imported, or declares an invalid leaf.
    Invalid {
        file: String,
        line: usize,
        message: String,
    },
    /// The files are imported.
    Ready(()),
    /// The code of this action is about to run.
    Started(PythonCallId),
    Event(PythonEvent),
    Log(Level, String),
    /// In lockstep: nothing more is due before this time, in nanoseconds.
    Idle(Option<u64>),
}
