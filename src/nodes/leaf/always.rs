//! Leaves that return a constant status.

use crate::engine::{Builder, Context, Flow, Kind, Leaf, Node, NodeType, Status, impl_state};

pub(crate) const SUCCESS: NodeType =
    NodeType::new(Kind::Action, "AlwaysSuccess", "Succeeds at once.", build::<0>);

pub(crate) const FAILURE: NodeType =
    NodeType::new(Kind::Action, "AlwaysFailure", "Fails at once.", build::<1>);

pub(crate) const RUNNING: NodeType =
    NodeType::new(Kind::Action, "AlwaysRunning", "Runs until it is halted.", build::<2>);

fn build<const STATUS_INDEX: usize>(node: &mut Builder) -> Node {
    node.set_flow(Flow::always(Always::<STATUS_INDEX>::STATUS));
    Node::leaf(Always::<STATUS_INDEX>)
}

/// The status is a type parameter, so that the node is zero-sized.
#[derive(Clone)]
struct Always<const STATUS_INDEX: usize>;

impl<const STATUS_INDEX: usize> Always<STATUS_INDEX> {
    const STATUS: Status = [Status::Success, Status::Failure, Status::Running][STATUS_INDEX];
}

impl<const STATUS_INDEX: usize> Leaf for Always<STATUS_INDEX> {
    fn tick(&mut self, _: &mut Context) -> Status {
        Self::STATUS
    }

    impl_state!(unsaved: []);
}
