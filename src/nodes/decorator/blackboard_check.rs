//! Version 3's BlackboardCheck nodes, which run their child while two values are equal.

use std::sync::Arc;

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Input, Kind, Node, NodeType, Port, PortValue, Status,
    TickResult, impl_state, is_nearly_equal,
};
use crate::syntax::Version;

pub(crate) const INT: NodeType =
    check_type("BlackboardCheckInt", |node| build(node, i32::eq)).ports(&check_ports::<i32>());
pub(crate) const DOUBLE: NodeType =
    check_type("BlackboardCheckDouble", |node| build(node, |&a, &b| is_nearly_equal(a, b)))
        .ports(&check_ports::<f64>());
pub(crate) const BOOL: NodeType =
    check_type("BlackboardCheckBool", |node| build(node, bool::eq)).ports(&check_ports::<bool>());
pub(crate) const STRING: NodeType =
    check_type("BlackboardCheckString", |node| build(node, Arc::<str>::eq))
        .ports(&check_ports::<Arc<str>>());

const fn check_type(name: &'static str, build: fn(&mut Builder) -> Node) -> NodeType {
    let help = "Runs its child while two values are equal, and halts it when they are not.";
    NodeType::new(Kind::Decorator, name, help, build).only_in(Version::V3)
}

const fn check_ports<T: PortValue>() -> [Port; 3] {
    [
        Port::new::<T>("value_A", "The first value.").may_be_unset().untyped(),
        Port::new::<T>("value_B", "The second value.").may_be_unset().untyped(),
        Port::new::<Status>("return_on_mismatch", "The result if they differ or one is unset.")
            .or("FAILURE"),
    ]
}

fn build<T: PortValue>(node: &mut Builder, are_equal: fn(&T, &T) -> bool) -> Node {
    let mismatch_status = node.input("return_on_mismatch");
    node.set_flow(Flow::Gate { otherwise: mismatch_status.constant().copied() });
    Node::control(BlackboardCheck {
        values: [node.input("value_A"), node.input("value_B")],
        are_equal,
        mismatch_status,
    })
}

#[derive(Clone)]
struct BlackboardCheck<T> {
    values: [Input<T>; 2],
    are_equal: fn(&T, &T) -> bool,
    mismatch_status: Input<Status>,
}

impl<T: PortValue> Control for BlackboardCheck<T> {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        if let [Some(a), Some(b)] = self.values.each_ref().map(|value| cx.try_read(value))
            && (self.are_equal)(&a, &b)
        {
            return branch.tick(0, cx);
        }
        branch.reset(0, cx);
        cx.require(&self.mismatch_status)
    }

    impl_state!(unsaved: [values, are_equal, mismatch_status]);
}
