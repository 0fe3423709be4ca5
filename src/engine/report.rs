//! What nodes report to the mission.

use super::{NodeId, Status};
use crate::failure::{Failure, Reason};
use crate::protocol::Level;

/// An event that a node reports, for the log and the mission summary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeReport {
    /// The node started. The string describes its task.
    Started(String),
    /// The node succeeded.
    Succeeded,
    /// The node was halted. During a tick, [`Context::report`](super::Context::report) replaces this with [`Self::HaltedBy`], so
    /// a tree's reports have it only for a halt of the whole tree.
    Halted,
    /// The node was halted during a tick.
    HaltedBy(HaltCause),
    /// The node failed.
    Failed(Failure),
    /// The node writes this line to the log. It does not count as a run in the summary.
    Logged(Level, String),
}

impl NodeReport {
    /// Returns whether this is a failure that ends the mission.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Failed(failure) if failure.reason.is_fatal())
    }
}

/// Why a node was halted during a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HaltCause {
    /// This node reported a failure with this reason.
    Failed(NodeId, Reason),
    /// This node returned this status, and reported no reason.
    Returned(NodeId, Status),
    /// Another branch started.
    Preempted {
        /// The leaf that returned RUNNING.
        leaf: NodeId,
        /// The condition that selected that leaf.
        condition: NodeId,
    },
    /// The `_while` script of this node is false.
    While(NodeId),
    /// This control node halted the branch on its own, as a Switch does.
    Control(NodeId),
}
