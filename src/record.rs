//! Recordings: the events that a mission received, the commands that it issued, and the state
//! updates for the view.
//!
//! `docs/recording.md` describes the format. The serde names of all stored types are part of it,
//! and the samples in `test/fixtures` pin them.

mod container;
mod directory;
mod error;
mod executor_update;
mod file_summary;
mod histogram;
mod map_image;
mod node_states;
mod observer;
mod outline;
mod reader;
mod recorder;
mod replay;
mod run_converter;
mod schemas;
mod setup;
mod sink;
mod state_update;
mod version_1;
mod writer;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::{Command, Event};
pub use directory::RecordingDirectory;
pub use error::ReadError;
pub use executor_update::{ExecutorStatus, ExecutorUpdate};
pub use file_summary::{
    CHILD_FAILED, FailedRuns, FileSummary, NO_REASON, NodeRuns, TimeoutRuns, to_millis,
};
pub use histogram::Histogram;
pub use map_image::MapImage;
pub use observer::Observer;
pub(crate) use outline::shorten_path;
pub use outline::{Outline, OutlineNode, OutlineScope, Remapping};
pub use reader::{Entry, Reader, TopicFilter};
pub use recorder::Recorder;
pub use replay::{Difference, ReplayResult, replay};
pub(crate) use run_converter::truncate_text;
pub use setup::Setup;
pub use sink::UpdateSink;
pub use state_update::{
    GoalPhase, MissionEnd, MissionOutcome, NodeEnd, NodeState, PortValue, StateUpdate, TimeoutUsage,
};
pub use writer::Writer;

/// The format's version. The reader accepts this version and all earlier ones.
const FORMAT_VERSION: u32 = 2;
/// The name of the MCAP metadata record that holds the version.
const METADATA_NAME: &str = "navtree";
const SETUP_TOPIC: &str = "/setup";
const OUTLINE_TOPIC: &str = "/outline";
const STEPS_TOPIC: &str = "/steps";
const SUMMARY_TOPIC: &str = "/summary";
/// The key, in the last metadata record, of the file offset of the chunk that holds the summary.
const SUMMARY_OFFSET_KEY: &str = "summary_offset";

/// The input and output of one call of `Mission::step`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The event, or `None` if only time had passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
    /// The commands. Log messages are excluded, so that a release may reword them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
}

impl Step {
    /// Copies `event` and `commands`. Their paths and messages are reference-counted, so the copy
    /// is cheap.
    pub fn new(event: Option<&Event>, commands: &[Command]) -> Self {
        let decisions = commands.iter().filter(|command| !matches!(command, Command::Log(..)));
        Self { event: event.cloned(), commands: decisions.cloned().collect() }
    }
}

/// Appends `value` to `bytes` as MessagePack, because JSON has no NaN. Fields are stored by name,
/// so their order may change.
fn encode_message_pack(value: &impl Serialize, bytes: &mut Vec<u8>) {
    let mut serializer = rmp_serde::Serializer::new(bytes).with_struct_map().with_human_readable();
    value.serialize(&mut serializer).expect("writing to a Vec cannot fail");
}

/// The steady time since a mission's start.
pub type MissionTime = Duration;
