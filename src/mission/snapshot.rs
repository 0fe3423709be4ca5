//! The saved state of a running mission.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::engine::{TreeSnapshot, decode};
use crate::protocol::PythonMissionId;
use crate::robot::RobotSnapshot;
use crate::time::TreeTime;

/// All that a new mission of the same program needs to continue where another one was.
///
/// It is stored as JSON, so its serde names stay as they are. It has no endpoint indices, and so is
/// valid in another process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissionSnapshot {
    pub(super) revision: u64,
    /// The tree's clock. It continues from here, so the nodes' deadlines stay valid.
    pub(super) time: TreeTime,
    pub(super) start_time: TreeTime,
    pub(super) tree: TreeSnapshot,
    /// A `RobotSnapshot`.
    pub(super) robot: Json,
    /// The client's goal, as an `Option<NewGoal>`.
    pub(super) goal: Json,
    /// The declared names of the topics whose readings the first tick waits for.
    pub(super) topics: Vec<String>,
}

impl MissionSnapshot {
    /// Returns the mission's [`progress_revision`](super::Mission::progress_revision) when the
    /// snapshot was taken. A restored mission counts on from there.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Returns the id under which a Python process may hold the mission's suspended actions.
    pub(crate) fn python_mission(&self) -> Option<PythonMissionId> {
        decode::<RobotSnapshot>(&self.robot).ok()?.python_mission()
    }
}
