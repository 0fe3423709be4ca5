//! The reported failures that the tree has not recovered from.
//!
//! A failure is pending from its report until its node or an ancestor succeeds, is skipped, is
//! halted, or fails again in a later run.

use serde::{Deserialize, Serialize};

use super::layout::TreeLayout;
use super::{Flow, NodeId, Status};
use crate::failure::Failure;

/// The node that caused a FAILURE, and its reason if it reported one.
pub type FailureCause<'a> = (NodeId, Option<&'a Failure>);

/// At most one failure for each node, in the order of their reports.
#[derive(Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PendingFailures(Vec<PendingFailure>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct PendingFailure {
    node: NodeId,
    failure: Failure,
    /// The topmost node that has returned FAILURE with this failure below it or as its own.
    propagated_to: Option<NodeId>,
    /// Whether an alternative has made progress since, so that a later false condition is a better
    /// explanation of a FAILURE.
    is_superseded: bool,
}

impl PendingFailure {
    /// Returns whether the failure has propagated to a child of an ancestor of `observer`.
    /// Otherwise a concurrent branch is still handling it.
    fn is_visible_to(&self, observer: NodeId, layout: &TreeLayout) -> bool {
        self.propagated_to.is_some_and(|topmost| {
            topmost != NodeId::ROOT && layout.contains(layout.parent(topmost), observer)
        })
    }
}

impl PendingFailures {
    /// Returns the lowest ID from which on no node has a pending failure at or below it.
    #[inline]
    pub(super) fn id_bound(&self) -> NodeId {
        NodeId(self.0.iter().map(|entry| entry.node.0 + 1).max().unwrap_or(0))
    }

    /// Returns every node that the failures refer to.
    pub(super) fn node_ids(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().flat_map(|entry| entry.propagated_to.into_iter().chain([entry.node]))
    }

    pub(super) fn insert(&mut self, node: NodeId, failure: Failure) {
        self.0.retain(|entry| entry.node != node);
        self.0.push(PendingFailure { node, failure, propagated_to: None, is_superseded: false });
    }

    /// Removes the failures at or below `node`.
    pub(super) fn remove_subtree(&mut self, node: NodeId, layout: &TreeLayout) {
        self.0.retain(|entry| !layout.contains(node, entry.node));
    }

    /// Records that `node` returned FAILURE. A failure that had already propagated through `node`
    /// belongs to an earlier run of it, and is removed.
    pub(super) fn propagate_to(&mut self, node: NodeId, layout: &TreeLayout) {
        let parent = layout.parent(node);
        let selects_branch =
            matches!(layout.flow(parent), Flow::Conditional { .. }) && node.0 == parent.0 + 1;
        self.0.retain_mut(|entry| {
            if !layout.contains(node, entry.node) {
                return true;
            }
            entry.is_superseded |= selects_branch;
            entry.propagated_to.replace(node).is_none_or(|topmost| topmost > node)
        });
    }

    /// Records that the task `node` succeeded.
    pub(super) fn mark_superseded(&mut self, node: NodeId, layout: &TreeLayout) {
        for entry in &mut self.0 {
            entry.is_superseded |= entry.is_visible_to(node, layout);
        }
    }

    pub(super) fn get(&self, node: NodeId) -> Option<&Failure> {
        self.0.iter().find(|entry| entry.node == node).map(|entry| &entry.failure)
    }

    /// Returns the latest failure that is visible to `observer`.
    pub(super) fn find_latest(
        &self,
        observer: NodeId,
        layout: &TreeLayout,
    ) -> Option<(NodeId, &Failure)> {
        let entry = self.0.iter().rfind(|entry| entry.is_visible_to(observer, layout))?;
        Some((entry.node, &entry.failure))
    }

    /// Returns the cause of a FAILURE that `decider` decided. If `decider` reported no reason, the
    /// latest pending failure is the cause: a false condition usually only rules out a recovery
    /// from it. With an `observer`, only the failures that are visible to it count.
    pub(super) fn resolve_cause(
        &self,
        decider: NodeId,
        observer: Option<NodeId>,
        layout: &TreeLayout,
    ) -> FailureCause<'_> {
        if let Some(failure) = self.get(decider) {
            return (decider, Some(failure));
        }
        let always_fails = matches!(
            layout.flow(decider),
            Flow::Fixed { result: Status::Failure, .. }
                | Flow::Map { success: Status::Failure, failure: Status::Failure }
        );
        let latest = self.0.iter().rfind(|entry| {
            (always_fails || !entry.is_superseded)
                && observer.is_none_or(|observer| entry.is_visible_to(observer, layout))
        });
        latest.map_or((decider, None), |entry| (entry.node, Some(&entry.failure)))
    }
}
