//! Decorators that only map their child's status to another.

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Kind, Node, NodeType, Status, TickResult, impl_state,
};

pub(crate) const INVERTER: NodeType =
    NodeType::new(Kind::Decorator, "Inverter", "Swaps its child's SUCCESS and FAILURE.", |node| {
        build(node, Status::Failure, Status::Success)
    });

pub(crate) const FORCE_SUCCESS: NodeType = NodeType::new(
    Kind::Decorator,
    "ForceSuccess",
    "Succeeds when its child finishes, with either result.",
    |node| build(node, Status::Success, Status::Success),
);

pub(crate) const FORCE_FAILURE: NodeType = NodeType::new(
    Kind::Decorator,
    "ForceFailure",
    "Fails when its child finishes, with either result.",
    |node| build(node, Status::Failure, Status::Failure),
);

pub(crate) const KEEP_RUNNING: NodeType = NodeType::new(
    Kind::Decorator,
    "KeepRunningUntilFailure",
    "Ticks its child once per tick, and is RUNNING until the child fails.",
    |node| build(node, Status::Running, Status::Failure),
);

pub(crate) const WAIT_UNTIL: NodeType = NodeType::new(
    Kind::Decorator,
    "WaitUntil",
    "Ticks its child, a condition, once per tick, and is RUNNING until the child succeeds.",
    |node| build(node, Status::Success, Status::Running),
);

fn build(node: &mut Builder, success: Status, failure: Status) -> Node {
    node.set_flow(Flow::Map { success, failure });
    Node::control(StatusMap { success, failure })
}

#[derive(Clone)]
struct StatusMap {
    success: Status,
    failure: Status,
}

impl Control for StatusMap {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        Ok(match branch.tick(0, cx)? {
            // ForceFailure is the cause of a FAILURE that its child did not return.
            Status::Success
                if (self.success, self.failure) == (Status::Failure, Status::Failure) =>
            {
                cx.set_cause(cx.node());
                Status::Failure
            }
            Status::Success => self.success,
            Status::Failure => self.failure,
            Status::Skipped if self.success == Status::Running => Status::Running,
            other => other,
        })
    }

    fn forwarded_child(&self) -> Option<usize> {
        Some(0)
    }

    impl_state!(unsaved: [success, failure]);
}
