//! Tracks which node caused a result or a halt.
//!
//! A tick only stores the ID of the node that it enters, so the deepest node that was ticked last
//! is the cause by default. A control node whose result has another cause overrides it. Everything
//! else is computed when a halt or a failure is reported.

use super::failures::FailureCause;
use super::layout::TreeLayout;
use super::{Activity, Context, Flow, HaltCause, Kind, NodeId, Status};
use crate::failure::Failure;

impl Context<'_> {
    /// Returns the latest reported failure that the tree has not recovered from, and its node. A
    /// failure that a concurrent branch is still handling is ignored.
    pub fn last_failure(&self) -> Option<(NodeId, &Failure)> {
        self.failures.find_latest(self.node, self.layout)
    }

    /// Returns the failure that this node handles. Unlike [`Self::last_failure`], it may be a false
    /// condition.
    pub fn handled_failure(&self) -> Option<FailureCause<'_>> {
        match self.last_failed.filter(|&failed| is_handler(self.node, failed, self.layout)) {
            Some(failed) => Some(self.failures.resolve_cause(failed, Some(self.node), self.layout)),
            None => self.last_failure().map(|(node, failure)| (node, Some(failure))),
        }
    }

    /// Returns the node that caused the result of the child that was ticked last.
    #[inline]
    pub(crate) fn cause(&self) -> NodeId {
        self.cause
    }

    /// Sets `node` as the cause of the current node's result.
    #[inline]
    pub(crate) fn set_cause(&mut self, node: NodeId) {
        (self.cause, self.cause_status) = (node, Status::Idle);
    }

    /// Restores the last failed child as the cause, after a later child was skipped.
    pub(crate) fn restore_failure_cause(&mut self) {
        if let Some(failed) = self.last_failed
            && self.layout.contains(self.node, failed)
        {
            self.set_cause(failed);
        }
    }

    /// Removes the pending failures at or below `node`.
    #[inline]
    pub(crate) fn discard_failures(&mut self, node: NodeId) {
        if node < self.failure_id_bound {
            self.update_failures(node, Status::Idle);
        }
    }

    /// Records that a tick of `node` returned `status`.
    #[inline]
    pub(super) fn record_result(&mut self, node: NodeId, status: Status) {
        if node < self.failure_id_bound && status != Status::Running {
            self.update_failures(node, status);
        }
    }

    #[cold]
    #[inline(never)]
    fn update_failures(&mut self, node: NodeId, status: Status) {
        match status {
            Status::Failure => self.failures.propagate_to(node, self.layout),
            _ => self.failures.remove_subtree(node, self.layout),
        }
        self.update_id_bounds();
    }

    /// Records `failure` as pending, and the current node as the cause.
    pub(super) fn record_failure(&mut self, failure: Failure) {
        self.log_activity(Activity::Failed(failure.reason));
        self.failures.insert(self.node, failure);
        self.update_id_bounds();
        self.set_cause(self.node);
    }

    /// Returns why the current node is being halted.
    pub(super) fn find_halt_cause(&self) -> HaltCause {
        let cause = self.cause;
        match (self.cause_status, self.failures.get(cause)) {
            (Status::Skipped, _) if self.layout.contains(cause, self.node) => {
                HaltCause::While(cause)
            }
            (Status::Running, _) => match find_condition(cause, self.node, self.layout) {
                Some(condition) => HaltCause::Preempted { leaf: cause, condition },
                None => HaltCause::Returned(cause, Status::Running),
            },
            (_, Some(failure)) => HaltCause::Failed(cause, failure.reason),
            (Status::Idle, None) => HaltCause::Control(cause),
            (status, None) => HaltCause::Returned(cause, status),
        }
    }
}

/// Returns whether `node` is in a branch that runs because the branch of `failed` returned FAILURE.
fn is_handler(node: NodeId, failed: NodeId, layout: &TreeLayout) -> bool {
    let Some(branch) =
        layout.ancestors(node).take_while(|&ancestor| !layout.contains(ancestor, failed)).last()
    else {
        return false;
    };
    let parent = layout.parent(branch);
    let is_last_child = layout.end(branch) == layout.end(parent);
    let is_second_child = branch == layout.end(NodeId(parent.0 + 1));
    match layout.flow(parent) {
        Flow::Series { continue_on: status, .. } => status == Status::Failure && failed < branch,
        Flow::RoundRobin => true,
        Flow::TryCatch | Flow::Recovery { .. } => is_last_child,
        Flow::Conditional { .. } => is_last_child && !is_second_child,
        _ => false,
    }
}

/// Returns the nearest condition that precedes `leaf` in a Sequence or a Fallback, within the
/// branch that preempts `halted`.
fn find_condition(leaf: NodeId, halted: NodeId, layout: &TreeLayout) -> Option<NodeId> {
    let kind_of = |node| layout.info(node).kind;
    if kind_of(leaf) == Kind::Condition {
        return None;
    }
    let branch =
        layout.ancestors(leaf).take_while(|&ancestor| !layout.contains(ancestor, halted)).last()?;
    (branch.0..leaf.0).rev().map(NodeId).find(|&node| {
        let control =
            || layout.ancestors(node).find(|&ancestor| kind_of(ancestor) == Kind::Control);
        kind_of(node) == Kind::Condition
            && control().is_some_and(|control| {
                layout.contains(control, leaf)
                    && matches!(layout.flow(control), Flow::Series { .. })
            })
    })
}
