//! The static analysis result for one node.

use crate::engine::{DurationBound, NodeId, ResultSet, Status};

#[derive(Clone, Copy)]
pub(in crate::check) struct NodeAnalysis {
    pub(in crate::check) results: ResultSet,
    pub(in crate::check) max_duration: Bound,
    /// The tightest timeout that the node's ancestors impose on it.
    pub(in crate::check) outer_timeout: Bound,
    /// The first node in its subtree that moves the base.
    pub(in crate::check) motion: Option<NodeId>,
    /// Whether its subtree contains a stub, whose behaviour is unknown.
    pub(in crate::check) is_opaque: bool,
    /// Whether it can take additional ticks, which `max_duration` does not count.
    pub(in crate::check) yields: bool,
    /// Whether its parent can ever tick it.
    pub(in crate::check) is_reachable: bool,
}

/// A duration bound, and the node that determines it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::check) struct Bound {
    pub(in crate::check) duration: DurationBound,
    pub(in crate::check) cause: NodeId,
}

impl NodeAnalysis {
    pub(in crate::check) fn can_return(&self, status: Status) -> bool {
        self.results.contains(status)
    }

    pub(in crate::check) fn takes_time(&self) -> bool {
        self.max_duration.duration != DurationBound::ZERO
    }

    /// Returns whether a tick can return RUNNING.
    pub(in crate::check) fn can_run(&self) -> bool {
        self.is_reachable && (self.takes_time() || self.yields)
    }

    /// Returns whether the node is known not to move the base.
    pub(in crate::check) fn is_stationary(&self) -> bool {
        self.motion.is_none() && !self.is_opaque
    }
}
