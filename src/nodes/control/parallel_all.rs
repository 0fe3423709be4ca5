//! ParallelAll, which waits for every child.

use super::parallel::{read_count_port, resolve_threshold};
use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeId, NodeType, Port, Status, TickResult,
    impl_state,
};
use crate::syntax::Version;

pub(crate) const PARALLEL_ALL: NodeType = NodeType::new(
    Kind::Control,
    "ParallelAll",
    "Ticks all its children until each has finished, and never halts one early.",
    |node| {
        node.set_flow(Flow::ParallelAll);
        Node::control(ParallelAll {
            max_failures: read_count_port(node, "max_failures"),
            failure_cause: None,
        })
    },
)
.ports(&[Port::new::<i32>(
    "max_failures",
    "The node fails if at least this many children fail. -1 is all children.",
)
.or("1")])
.only_in(Version::V4);

#[derive(Clone)]
struct ParallelAll {
    max_failures: Input<i32>,
    /// The node that caused the latest FAILURE of a child in this run.
    failure_cause: Option<NodeId>,
}

impl Control for ParallelAll {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let child_count = branch.child_count();
        let max_failures = resolve_threshold(cx.require(&self.max_failures)?, child_count)
            .map_err(|error| cx.abort_tick(error))?;
        if branch.start() {
            self.failure_cause = None;
        }
        let (mut failure_count, mut skip_count, mut is_running) = (0, 0, false);
        for child in 0..child_count {
            let previous_status = branch.status_of(child);
            match if previous_status.is_finished() {
                previous_status
            } else {
                branch.tick(child, cx)?
            } {
                Status::Failure => {
                    failure_count += 1;
                    if !previous_status.is_finished() {
                        self.failure_cause = Some(cx.cause());
                    }
                }
                Status::Skipped => skip_count += 1,
                status => is_running |= status == Status::Running,
            }
        }
        Ok(if is_running {
            Status::Running
        } else if skip_count == child_count {
            Status::Skipped
        } else {
            branch.reset_all(cx);
            if failure_count >= max_failures {
                cx.set_cause(self.failure_cause.unwrap_or(cx.node()));
            }
            Status::of(failure_count < max_failures)
        })
    }

    impl_state!(
        saved: [failure_cause],
        unsaved: [max_failures],
        is_valid: |node, state| state.has_node(node.failure_cause),
    );
}
