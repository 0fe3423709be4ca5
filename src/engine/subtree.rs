//! The run-time node of a `<SubTree>`. The compiler resolves its ports.

use super::{Branch, Context, Control, Flow, Kind, Node, NodeType, TickResult, impl_state};

pub(super) static SUBTREE: &NodeType =
    &NodeType::new(Kind::Decorator, "SubTree", "Runs another tree.", |builder| {
        builder.set_flow(Flow::TRANSPARENT);
        Node::control(Subtree)
    });

#[derive(Clone)]
struct Subtree;

impl Control for Subtree {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        branch.tick(0, cx)
    }

    fn forwarded_child(&self) -> Option<usize> {
        Some(0)
    }

    impl_state!(unsaved: []);
}
