//! `false-arrival` and `never-succeeds`: a monitor or a timer next to a motion causes the wrong
//! result.

use super::analysis::AnalyzedNode;
use crate::engine::{Flow, Status};
use crate::syntax::Diagnostics;

pub(super) fn check_false_arrival(node: AnalyzedNode, diagnostics: &mut Diagnostics) {
    let Some(motion) = node.motion.map(|id| node.node_at(id)) else { return };
    let monitors = node.children().filter(|child| child.is_reachable && child.is_stationary());
    let mut succeeding = monitors.clone().filter(|child| child.can_return(Status::Success));
    let (cause_node, help) = match node.info().flow {
        Flow::Parallel { counts: Some((successes, _)), .. }
            if !node.can_return(Status::Success) =>
        {
            return report_never_succeeds(node, motion, successes, diagnostics);
        }
        Flow::Parallel { counts: Some((successes, _)), .. }
            if succeeding.clone().count() >= successes as usize =>
        {
            (
                succeeding.next(),
                "a monitor must only run or fail: use TimeoutTimer, or put it in a ForceFailure",
            )
        }
        Flow::Series { continue_on: Status::Failure, .. } => {
            let is_timer = |child: &AnalyzedNode| {
                matches!(child.info().flow, Flow::Fixed { .. }) && child.takes_time()
            };
            let timer = succeeding.find(|child| child.id > motion.id && is_timer(child));
            (timer, "put it in a ForceFailure, or use WaitAndRetry, which drives again")
        }
        _ => return,
    };
    if let Some(cause_node) = cause_node {
        let name = cause_node.element().name();
        let message = format!(
            "the SUCCESS of `{name}` would be reported as arrival, although {motion} has not arrived"
        );
        diagnostics.warning("false-arrival", cause_node.element().span(), message).help(help);
    }
}

fn report_never_succeeds(
    node: AnalyzedNode,
    motion: AnalyzedNode,
    successes: u32,
    diagnostics: &mut Diagnostics,
) {
    if motion.can_return(Status::Success) && successes > 1 {
        let message = format!(
            "this Parallel can never succeed, even if {motion} does: it waits for {successes} successes"
        );
        diagnostics
            .warning("never-succeeds", node.element().span(), message)
            .help("write success_count=\"1\"");
    }
}
