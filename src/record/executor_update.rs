//! The executor's state outside any mission. The live view shows it, and no file stores it.

use std::time::SystemTime;

use serde::Serialize;

use crate::geometry::Pose;

/// A change of the executor's state.
#[derive(Clone, Debug, PartialEq)]
pub enum ExecutorUpdate {
    /// The current state. It is also the tick thread's heartbeat, so it is sent each second.
    Status(ExecutorStatus),
    /// A request was rejected at this time, for this reason.
    Rejection(SystemTime, String),
    /// The status of a submitted mission, as the JSON of `~/mission_status`.
    MissionStatus(String),
}

/// What the executor is doing, and where its robot is.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ExecutorStatus {
    /// The node's fully qualified name.
    pub name: String,
    /// The state in `/diagnostics`: a mission's, `idle`, `blocked`, or the lifecycle's.
    pub state: String,
    /// Why the last stop is not confirmed, while that blocks new missions.
    pub blocking_reason: Option<String>,
    /// The robot's pose in the global frame, if no mission runs and TF has a fresh one.
    pub pose: Option<Pose>,
}
