//! Resumes a running tree at its first node that has work to do.
//!
//! While a child is RUNNING, a Sequence, a Timeout or a SubTree only forwards each tick to it. A
//! tick therefore starts below such ancestors. They are ticked only once that node returns another
//! status, and then get that result instead of a second tick of the node.

use super::branch::NodeCell;
use super::context::DeferredResult;
use super::{Context, Node, Status, TickResult};

/// The location of a running node whose ancestors all forward their ticks to it.
#[derive(Clone, Copy)]
pub(super) struct ResumePoint {
    cell_index: usize,
    /// The index of the first cell after the node's siblings.
    descendants_index: usize,
}

impl ResumePoint {
    /// Returns the deepest resume point below the root, if the root forwards its ticks.
    #[inline]
    pub(super) fn find(cells: &[NodeCell]) -> Option<Self> {
        let root = Self { cell_index: 0, descendants_index: 1 };
        std::iter::successors(root.find_child(cells), |point| point.find_child(cells)).last()
    }

    #[inline]
    fn find_child(self, cells: &[NodeCell]) -> Option<Self> {
        let NodeCell { body, hooks: None } = &cells[self.cell_index] else { return None };
        let Node::Control(control) = &body.node else { return None };
        let first_child = self.descendants_index + body.child_offset as usize;
        let child = Self {
            cell_index: first_child + control.forwarded_child()?,
            descendants_index: first_child + body.child_count as usize,
        };
        (cells[child.cell_index].body.status == Status::Running).then_some(child)
    }

    /// Ticks the node. Returns the tree's result, or `None` if the root must be ticked to get it.
    #[inline(always)]
    pub(super) fn tick(self, cells: &mut [NodeCell], cx: &mut Context) -> Option<TickResult> {
        let (preceding, descendants) = cells.split_at_mut(self.descendants_index);
        let cell = &mut preceding[self.cell_index];
        match cell.compute_result(descendants, cx) {
            Ok(status) if status == Status::Running || cx.is_aborted => {
                Some(cell.store_result(status, cx))
            }
            Ok(status) => {
                cx.deferred_result = Some(DeferredResult {
                    node: cell.body.id,
                    status,
                    // The parent must see the status from before the tick.
                    stored_status: std::mem::replace(&mut cell.body.status, Status::Running),
                    cause: (cx.cause, cx.cause_status),
                });
                cx.update_id_bounds();
                None
            }
            aborted => Some(aborted),
        }
    }
}
