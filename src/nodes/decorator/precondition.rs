//! Precondition: a script decides whether its child starts.

use std::sync::Arc;

use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeType, Port, ScriptInput, Status,
    TickResult, impl_state,
};
use crate::syntax::Version;

pub(crate) const PRECONDITION: NodeType = NodeType::new(
    Kind::Decorator,
    "Precondition",
    "Runs its child if a script is true. The script is not evaluated again until the child has \
     finished or is halted.",
    |node| {
        let (condition, else_status) = (node.script_input("if", true), node.input("else"));
        node.set_flow(Flow::Gate { otherwise: else_status.constant().copied() });
        Node::control(Precondition { condition, else_status, is_child_running: false })
    },
)
.ports(&[
    Port::new::<Arc<str>>("if", "The condition.").with_type_name("script"),
    Port::new::<Status>("else", "The result while the condition is false.").or("FAILURE"),
])
.only_in(Version::V4);

#[derive(Clone)]
struct Precondition {
    condition: ScriptInput,
    else_status: Input<Status>,
    is_child_running: bool,
}

impl Control for Precondition {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let else_status = cx.require(&self.else_status)?;
        if !self.is_child_running && !self.condition.get(cx)?.evaluate_condition(cx)? {
            return Ok(else_status);
        }
        let status = branch.tick(0, cx)?;
        self.is_child_running = status == Status::Running;
        Ok(status)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.is_child_running = false;
    }

    impl_state!(saved: [is_child_running], unsaved: [condition, else_status]);
}
