//! TryCatch: a sequence whose last child runs only after a failure.

use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeId, NodeType, Port, Status, TickResult,
    impl_state,
};
use crate::syntax::Version;

pub(crate) const TRY_CATCH: NodeType = NodeType::new(
    Kind::Control,
    "TryCatch",
    "Runs all its children but the last as a Sequence. If one fails, it runs the last and then \
     fails.",
    |node| {
        node.set_flow(Flow::TryCatch);
        let catch_on_halt = node.input("catch_on_halt");
        Node::control(TryCatch {
            catch_on_halt,
            child_index: 0,
            skip_count: 0,
            failure_cause: None,
        })
    },
)
.ports(&[Port::new::<bool>("catch_on_halt", "Whether a halt ticks the last child once.")
    .or("false")
    .may_be_unset()])
.children(2, usize::MAX)
.only_in(Version::V4);

#[derive(Clone)]
struct TryCatch {
    catch_on_halt: Input<bool>,
    child_index: usize,
    skip_count: usize,
    /// The node that caused the FAILURE, while the last child runs.
    failure_cause: Option<NodeId>,
}

impl Control for TryCatch {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if branch.start() {
            (self.skip_count, self.failure_cause) = (0, None);
        }
        let catch_index = branch.child_count() - 1;
        while self.failure_cause.is_none() && self.child_index < catch_index {
            match branch.tick(self.child_index, cx)? {
                Status::Running => return Ok(Status::Running),
                Status::Failure => {
                    branch.reset_all(cx);
                    self.failure_cause = Some(cx.cause());
                }
                status => {
                    self.child_index += 1;
                    self.skip_count += usize::from(status == Status::Skipped);
                }
            }
        }
        let status = if let Some(cause) = self.failure_cause {
            if branch.tick(catch_index, cx)? == Status::Running {
                return Ok(Status::Running);
            }
            // The result of the catch child is discarded.
            cx.discard_failures(branch.id_of(catch_index));
            cx.set_cause(cause);
            Status::Failure
        } else if std::mem::take(&mut self.skip_count) == catch_index {
            Status::Skipped
        } else {
            Status::Success
        };
        branch.reset_all(cx);
        (self.child_index, self.failure_cause) = (0, None);
        Ok(status)
    }

    fn halt(&mut self, branch: &mut Branch, cx: &mut Context) {
        if self.failure_cause.is_none()
            && branch.status() != Status::Idle
            && cx.try_read(&self.catch_on_halt) == Some(true)
        {
            let catch_index = branch.child_count() - 1;
            branch.reset_range(0..catch_index, cx);
            branch.tick_during_halt(catch_index, cx);
        }
        (self.child_index, self.skip_count, self.failure_cause) = (0, 0, None);
    }

    impl_state!(
        saved: [child_index, skip_count, failure_cause],
        unsaved: [catch_on_halt],
        is_valid: |node, state| {
            state.has_child(node.child_index) && state.has_node(node.failure_cause)
        },
    );
}
