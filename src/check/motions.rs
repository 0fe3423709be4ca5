//! `two-motions`, `no-limit` and `motion-in-condition`: motions that overlap, that have no timeout,
//! or that a PauseWhile cannot pause.

use super::analysis::AnalyzedNode;
use crate::engine::{DurationBound, Flow};
use crate::syntax::Diagnostics;

pub(super) fn check_concurrent_motions(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    if !matches!(
        node.info().flow,
        Flow::Parallel { .. } | Flow::ParallelAll | Flow::ReactiveParallel
    ) {
        return;
    }
    let mut motions = node.children().filter_map(|child| child.motion).map(|id| node.node_at(id));
    if let Some((first, second)) = motions.next().zip(motions.next()) {
        let message =
            format!("two motions could run at once: `{}` and {first}", second.element().name());
        let help = "the base executes one at a time, so the second waits; put them in a Sequence or a Fallback";
        diagnostics.warning("two-motions", second.element().span(), message).help(help);
    }
}

pub(super) fn check_motion_timeout(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    if node.info().is_motion
        && !node.info().has_progress_checker
        && node.max_duration.duration.min(node.outer_timeout.duration) == DurationBound::Unbounded
    {
        let message = format!("the motion `{}` has no timeout", node.element().name());
        diagnostics.warning("no-limit", node.element().span(), message).help("put it in a Timeout");
    }
}

/// Rejects a PauseWhile whose condition moves the base, as it does if the children are swapped.
pub(super) fn check_pause_condition(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    if node.info().flow == Flow::Pause
        && let Some(motion) = node.children().next().and_then(|condition| condition.motion)
    {
        let element = node.node_at(motion).element();
        let message = format!(
            "the motion `{}` is in the condition of {node}, so it is never paused",
            element.name()
        );
        let help = "the first child is the condition, and the second is the branch to pause";
        diagnostics.error("motion-in-condition", element.span(), message).help(help);
    }
}
