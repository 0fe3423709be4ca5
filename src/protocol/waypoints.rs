//! The status of each waypoint of a route, as in `nav2_msgs/WaypointStatus`.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{DynamicMessage, stored_targets};
use crate::literal::Target;

/// What became of a waypoint. The values are those of `nav2_msgs/WaypointStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum WaypointStatus {
    Pending = 0,
    Completed = 1,
    Skipped = 2,
    Failed = 3,
}

/// The waypoints of a route in their original order, each with its status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WaypointStatuses(#[serde(with = "stored_targets")] pub Vec<(Target, WaypointStatus)>);

impl WaypointStatuses {
    /// Creates a list in which each of `goals` is pending.
    pub fn new(goals: &[Target]) -> Self {
        Self(goals.iter().map(|goal| (goal.clone(), WaypointStatus::Pending)).collect())
    }

    /// Sets the status of the first pending waypoint that equals `goal`. Returns whether there was
    /// one.
    pub fn mark(&mut self, goal: &Target, status: WaypointStatus) -> bool {
        let mut pending = self.0.iter_mut().filter(|entry| entry.1 == WaypointStatus::Pending);
        pending.find(|entry| entry.0 == *goal).map(|entry| entry.1 = status).is_some()
    }

    /// Returns the list as `nav2_msgs/WaypointStatus[]`, in which each pending waypoint has
    /// `final_status`.
    pub fn encode(&self, final_status: WaypointStatus, global_frame: &str) -> Json {
        let entries = self.0.iter().enumerate().map(|(index, (goal, status))| {
            let status = if *status == WaypointStatus::Pending { final_status } else { *status };
            let frame = goal.frame.as_deref().unwrap_or(global_frame);
            json!({
                "waypoint_status": status as u8,
                "waypoint_index": index,
                "waypoint_pose": DynamicMessage::encode_pose(frame, goal.clone()),
            })
        });
        entries.collect()
    }

    /// Returns the number of waypoints that have `status`.
    pub fn count(&self, status: WaypointStatus) -> usize {
        self.0.iter().filter(|entry| entry.1 == status).count()
    }
}
