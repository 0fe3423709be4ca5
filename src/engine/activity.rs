//! The events and countdowns that viewers and traces observe in a running tree.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{NodeId, Status};
use crate::failure::Reason;
use crate::time::TreeTime;

/// An event of one node. [`Tree::enable_activity_log`](super::Tree::enable_activity_log) enables their logging.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// The node's status changed.
    #[expect(missing_docs)]
    Changed { from: Status, to: Status },
    /// The leaf's tick returned this status.
    Ticked(Status),
    /// The leaf was halted while running.
    Halted,
    /// The node reported a failure with this reason. Its change to FAILURE follows.
    Failed(Reason),
}

/// A running timeout or wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Countdown {
    /// The total duration.
    pub duration: Duration,
    /// The time at which it expires.
    pub deadline: TreeTime,
}

impl Countdown {
    /// Creates a countdown of the duration `total` that starts at `now`.
    pub fn new(now: TreeTime, total: Duration) -> Self {
        Self { duration: total, deadline: now + total }
    }
}

#[derive(Clone)]
pub(super) struct ActivityLog {
    /// Each node's parent and last logged status.
    pub(super) nodes: Vec<(NodeId, Status)>,
    pub(super) events: Vec<(NodeId, Activity)>,
}

impl ActivityLog {
    #[inline(never)]
    pub(super) fn log_status(&mut self, node: NodeId, to: Status) {
        let (parent, from) = self.nodes[node.index()];
        if from == to {
            return;
        }
        // A parent's status is known only after its children's, but it started before them.
        if to != Status::Idle && node != NodeId::ROOT {
            self.log_status(parent, Status::Running);
        }
        self.nodes[node.index()].1 = to;
        self.events.push((node, Activity::Changed { from, to }));
    }
}
