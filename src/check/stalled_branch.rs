//! `stalled-branch`: a Parallel that is not ticked while its motion continues.

use super::analysis::AnalyzedNode;
use crate::engine::{Flow, NodeId};
use crate::syntax::Diagnostics;

/// Warns about a Parallel with a motion in a branch of WhileDoElse, which neither ticks nor halts
/// its running branch while its condition is RUNNING.
pub(super) fn check_stalled_branch(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    if !matches!(
        node.info().flow,
        Flow::Parallel { .. } | Flow::ParallelAll | Flow::ReactiveParallel
    ) || node.motion.is_none()
    {
        return;
    }
    let mut ancestors =
        std::iter::successors(Some(node), |node| (node.id != NodeId::ROOT).then(|| node.parent()));
    let stall = ancestors.find_map(|conditional| {
        let condition = conditional.children().next()?;
        let is_in_a_branch = node.id >= condition.info().end;
        let is_reactive = matches!(conditional.info().flow, Flow::Conditional { reactive: true });
        (is_reactive && is_in_a_branch && condition.can_run()).then_some((conditional, condition))
    });
    if let Some((conditional, condition)) = stall {
        let message = format!(
            "no timer or monitor here can stop the robot while {condition} is RUNNING, since \
             {conditional} then neither ticks nor halts this branch"
        );
        let help =
            "use a condition that returns within one tick, or limit the motion with a Timeout";
        diagnostics.warning("stalled-branch", node.element().span(), message).help(help);
    }
}
