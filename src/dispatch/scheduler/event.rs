//! The inputs of the scheduler.

use super::{MissionDefinition, MissionStatus, Rejection, Submission};
use crate::dispatch::control::LoadedTree;

/// A client's request, or the result of a [`SchedulerCommand`](super::SchedulerCommand).
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub enum SchedulerEvent {
    Submit(Submission),
    /// Cancels the mission with this id.
    Cancel(String),
    /// Requests the status of the mission with this id.
    StatusRequest(String),
    Checked(Result<MissionDefinition, Rejection>),
    Loaded(Result<LoadedTree, Rejection>),
    Committed(Result<Vec<MissionStatus>, String>),
}
