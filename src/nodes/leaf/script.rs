//! Script and ScriptCondition.

use std::sync::Arc;

use crate::engine::{
    Context, Flow, Kind, Leaf, Node, NodeType, Port, ScriptInput, Status, impl_state,
};
use crate::syntax::Version;

const CODE: Port = Port::new::<Arc<str>>("code", "The script.").with_type_name("script");

pub(crate) const SCRIPT: NodeType =
    NodeType::new(Kind::Action, "Script", "Runs a script, and succeeds.", |node| {
        node.set_flow(Flow::always(Status::Success));
        Node::leaf(ScriptAction(node.script_input(CODE.name, false)))
    })
    .ports(&[CODE])
    .only_in(Version::V4);

pub(crate) const CONDITION: NodeType =
    NodeType::new(Kind::Condition, "ScriptCondition", "Succeeds if a script is true.", |node| {
        Node::leaf(ScriptCondition(node.script_input(CODE.name, true)))
    })
    .ports(&[CODE.untyped()])
    .only_in(Version::V4);

#[derive(Clone)]
struct ScriptAction(ScriptInput);

impl Leaf for ScriptAction {
    fn tick(&mut self, cx: &mut Context) -> Status {
        Status::of(self.0.get(cx).and_then(|script| script.run(cx)).is_ok())
    }

    impl_state!(unsaved: [0]);
}

#[derive(Clone)]
struct ScriptCondition(ScriptInput);

impl Leaf for ScriptCondition {
    fn tick(&mut self, cx: &mut Context) -> Status {
        Status::of(self.0.get(cx).and_then(|script| script.evaluate_condition(cx)) == Ok(true))
    }

    impl_state!(unsaved: [0]);
}
