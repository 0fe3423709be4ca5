//! Conditions whose result arrives a moment after their tick.
//!
//! Such a condition is RUNNING meanwhile. That says nothing about the robot, so a reactive parent
//! must not halt the branch that the condition monitors.

use super::{Context, Flow, Status};

impl Context<'_> {
    /// Returns RUNNING for a condition that is being evaluated. The condition must bound that time.
    pub(crate) fn defer_condition(&mut self) -> Status {
        self.pending_condition = Some(self.node);
        Status::Running
    }

    /// Returns whether the child that was ticked last is RUNNING only because of
    /// [`Self::defer_condition`].
    #[inline]
    pub(crate) fn is_condition_pending(&self) -> bool {
        self.pending_condition == Some(self.cause)
    }

    /// Returns whether an ancestor ticks the current node again while another branch runs, with no
    /// loop between them.
    pub(crate) fn is_monitoring(&self) -> bool {
        let layout = self.layout;
        let is_loop = |node| {
            matches!(
                layout.flow(node),
                Flow::Loop { .. }
                    | Flow::Recovery { .. }
                    | Flow::RoundRobin
                    | Flow::Map { success: Status::Running, .. }
                    | Flow::Map { failure: Status::Running, .. }
            )
        };
        let mut within_loop = layout.ancestors(self.node).take_while(|&node| !is_loop(node));
        within_loop.any(|node| layout.is_reevaluated_by_parent(node))
    }
}
