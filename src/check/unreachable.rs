//! `unreachable`: a branch that is never ticked.

use super::analysis::AnalyzedNode;
use crate::engine::{Flow, Status};
use crate::syntax::Diagnostics;

pub(super) fn check_reachability(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    let Some(skipped) = node.children().find(|child| !child.is_reachable) else { return };
    let format_never_returns =
        |cause_node: AnalyzedNode, status| format!("{cause_node} never returns {status}");
    let reason =
        match (node.info().flow, node.children().take_while(|child| child.is_reachable).last()) {
            (Flow::Series { continue_on: continue_status, .. }, Some(previous)) => {
                format_never_returns(previous, continue_status)
            }
            (Flow::TryCatch, Some(previous)) => format_never_returns(previous, Status::Success),
            (Flow::Pause, Some(condition)) => format_never_returns(condition, Status::Failure),
            (Flow::Conditional { .. }, Some(_)) => {
                let condition = node.children().next().unwrap_or(node);
                format_never_returns(condition, Status::of(!condition.can_return(Status::Success)))
            }
            _ => format!("{node} has no iterations"),
        };
    let message = format!("`{}` is unreachable: {reason}", skipped.element().name());
    diagnostics.warning("unreachable", skipped.element().span(), message);
}
