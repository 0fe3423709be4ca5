//! The data that the database keeps, and the changes to it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{MissionDefinition, MissionStatus};
use crate::mission::MissionSnapshot;

/// An unfinished mission.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub struct StoredMission {
    /// Orders the missions of one priority.
    pub sequence: u64,
    pub definition: Arc<MissionDefinition>,
    pub progress: MissionProgress,
}

/// The part of a mission that changes after its submission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct MissionProgress {
    pub status: MissionStatus,
    /// `None` before the first tick, and after the end.
    pub snapshot: Option<Arc<MissionSnapshot>>,
    /// Set while a canceled mission stops, so that a restart does not resume it.
    pub is_cancel_requested: bool,
}

/// What a node reads from its database at the start.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredQueue {
    /// The unfinished missions.
    pub missions: Vec<StoredMission>,
    /// The missions that ended last, oldest first. Their clients may have missed that.
    pub recent_statuses: Vec<MissionStatus>,
    /// What the operator had stopped.
    pub holds: Holds,
}

/// What an operator has stopped, which a restart must not start again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holds {
    /// Whether a pause is in effect.
    pub is_paused: bool,
    /// Whether `~/cancel` holds `idle_tree`.
    pub is_idle_tree_canceled: bool,
}

/// Changes that become durable together, in the order of these fields.
///
/// Its result is the status of each mission in `lookups` and `inserts` that was known before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transaction {
    /// The ids of rejected missions, whose failed insertion may have reached the disk. Each is
    /// removed if it is queued.
    pub removals: Vec<String>,
    /// New values for known missions.
    pub updates: Vec<MissionProgress>,
    /// Ids whose statuses are requested.
    pub lookups: Vec<String>,
    /// New missions. One whose id is known is not inserted.
    pub inserts: Vec<StoredMission>,
    /// The new value of [`StoredQueue::holds`].
    pub holds: Option<Holds>,
}
