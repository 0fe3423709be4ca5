//! What the tick thread sends to the recorder's worker thread.

use std::time::SystemTime;

use crate::dispatch::MissionRequest;
use crate::record::{ExecutorUpdate, MapImage, MissionTime, StateUpdate};
use crate::time::SteadyTime;

/// A request keeps its program alive, which is usually shared with other requests.
const REQUEST_BYTES: usize = 16 << 10;

pub(super) enum WorkerMessage {
    /// A mission starts, at this steady time and wall-clock time.
    Begin(SteadyTime, SystemTime, Box<MissionRequest>),
    /// A [`Step`](crate::record::Step) as MessagePack.
    Step(MissionTime, Vec<u8>),
    Update(MissionTime, StateUpdate),
    /// The queue was full, so steps have been dropped.
    Gap,
    Map(MapImage),
    Executor(ExecutorUpdate),
    Shutdown,
}

impl WorkerMessage {
    /// Returns the bytes that the message occupies while it is queued, except for short strings.
    pub(super) fn estimate_size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Begin(..) => REQUEST_BYTES,
                Self::Step(_, bytes) => bytes.capacity(),
                Self::Map(map) => map.encoded_size(),
                Self::Update(_, StateUpdate::Log { text, .. }) => text.len(),
                Self::Update(_, StateUpdate::Route { points }) => size_of_val(&points[..]),
                Self::Update(_, StateUpdate::Blackboard { key, value, .. }) => {
                    key.len() + value.as_ref().map_or(0, String::len)
                }
                Self::Update(_, StateUpdate::NodeEnd(end)) => {
                    let values = end.values.iter().flat_map(|port| &port.value);
                    size_of_val(&**end) + end.message.len() + values.map(String::len).sum::<usize>()
                }
                Self::Executor(
                    ExecutorUpdate::Rejection(_, text) | ExecutorUpdate::MissionStatus(text),
                ) => text.len(),
                Self::Executor(_) | Self::Update(..) | Self::Gap | Self::Shutdown => 0,
            }
    }
}
