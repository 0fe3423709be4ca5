//! The I/O that the scheduler requests.

use std::sync::Arc;

use super::{MissionDefinition, MissionStatus, Submission, Transaction};
use crate::protocol::PythonCommand;

/// A request to the driver. At most one of each kind awaits its result.
#[derive(Clone, Debug)]
pub enum SchedulerCommand {
    /// Runs [`check_submission`](super::check_submission). Its result is `Checked`.
    Check(Submission),
    /// Loads a mission's tree or, with `None`, `idle_tree`. Its result is `Loaded`.
    Load(Option<Arc<MissionDefinition>>),
    /// Writes to the database, and flushes. Its result is `Committed`.
    Commit(Transaction),
    /// Publishes a status. It has no result.
    Publish(MissionStatus),
    /// Goes to the process of the leaves in Python. It has no result.
    Python(PythonCommand),
}
