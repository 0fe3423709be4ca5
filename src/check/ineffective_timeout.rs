//! `limit-never-fires`: a timeout that has no effect.

use super::analysis::AnalyzedNode;
use crate::engine::{DurationBound, Flow, Status};
use crate::literal::format_duration;
use crate::syntax::Diagnostics;

pub(super) fn check_timeout_can_fire(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    let Some(timeout) = node.timeout() else { return };
    let child = node.children().next();
    let (reason, help) = match (
        timeout,
        node.outer_timeout.duration,
        child.map(|child| child.max_duration.duration),
    ) {
        (DurationBound::Unbounded, _, Some(_)) => {
            ("0 means no timeout".into(), "set a duration above 0")
        }
        (DurationBound::Known(timeout), DurationBound::Known(outer_timeout), _)
            if outer_timeout < timeout && !is_self_limited(node) =>
        {
            let outer = node.node_at(node.outer_timeout.cause);
            (
                format!("{outer} ends it within {}", format_duration(outer_timeout)),
                "decrease this timeout, or increase that one",
            )
        }
        (DurationBound::Known(timeout), _, Some(DurationBound::Known(child_duration)))
            if child_duration < timeout && !node.yields =>
        {
            let reason = match child_duration.is_zero() {
                true => "its child ends within one tick".into(),
                false => format!("its child ends within {}", format_duration(child_duration)),
            };
            (reason, "remove or decrease this timeout")
        }
        _ if is_ignored_timer(node) => (
            format!("{} continues after it has failed", node.parent()),
            "use a Parallel with failure_count=\"1\"",
        ),
        _ => return,
    };
    let message = format!("this timeout can never fire: {reason}");
    diagnostics.warning("limit-never-fires", node.element().span(), message).help(help);
}

/// Returns whether the outer timeout of `node` derives from `node` itself, through the enclosing
/// Parallel.
fn is_self_limited(node: AnalyzedNode) -> bool {
    (node.id..node.info().end).contains(&node.outer_timeout.cause)
}

/// Returns whether `node` is a timer in parallel with a motion that its failure does not halt.
fn is_ignored_timer(node: AnalyzedNode) -> bool {
    let parent = node.parent();
    matches!(parent.info().flow, Flow::Parallel { counts: Some(_), .. } | Flow::ParallelAll)
        && node.is_stationary()
        && !node.can_return(Status::Success)
        && (parent.max_duration.duration == DurationBound::Unbounded
            || matches!(parent.info().flow, Flow::ParallelAll))
        && node.max_duration.duration != DurationBound::Unbounded
        && parent.motion.is_some()
}
