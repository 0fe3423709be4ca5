//! Leaves that write, remove and monitor blackboard entries.

use std::sync::Arc;

use crate::engine::{
    Builder, Context, Flow, Input, KeyInput, KeyUsage, Kind, Leaf, Node, NodeType, Port, Status,
    TickResult, UpdateTracker, Value, ValueType, impl_state,
};
use crate::syntax::Version;

pub(crate) const SET: NodeType = NodeType::new(
    Kind::Action,
    "SetBlackboard",
    "Writes a string, or copies an entry. Fails if that entry has no value.",
    build_set,
)
.ports(&[
    Port::new::<Value>("value", "The string, or the `{key}` to copy.").may_be_unset(),
    Port::new::<Value>("output_key", "The key to write, without braces.")
        .with_type_name("key")
        .in_out(),
]);

pub(crate) const UNSET: NodeType = NodeType::new(
    Kind::Action,
    "UnsetBlackboard",
    "Removes the entry that a read of `key` would find, and succeeds.",
    |node| {
        node.set_flow(Flow::always(Status::Success));
        Node::leaf(UnsetBlackboard(node.key_input("key", KeyUsage::Unset)))
    },
)
.ports(&[Port::new::<Arc<str>>("key", "The key, without braces.").with_type_name("key")])
.only_in(Version::V4);

pub(crate) const ENTRY: Port =
    Port::new::<Value>("entry", "The key to monitor, with or without braces.")
        .with_type_name("key");

pub(crate) const WAS_UPDATED: NodeType = NodeType::new(
    Kind::Action,
    "WasEntryUpdated",
    "Succeeds if the entry has been written since this node last checked it.",
    |node| {
        node.set_flow(Flow::INSTANT);
        Node::leaf(WasEntryUpdated(node.track_updates(ENTRY.name)))
    },
)
.ports(&[ENTRY])
.only_in(Version::V4);

fn build_set(node: &mut Builder) -> Node {
    let value = node.input::<Value>("value");
    let literal = value.constant().cloned().map(Box::new);
    node.set_flow(if literal.is_some() { Flow::always(Status::Success) } else { Flow::INSTANT });
    Node::leaf(SetBlackboard {
        key: node.key_input("output_key", KeyUsage::Write { literal }),
        value,
    })
}

#[derive(Clone)]
struct SetBlackboard {
    key: KeyInput,
    value: Input<Value>,
}

impl SetBlackboard {
    fn write(&self, cx: &mut Context) -> TickResult {
        let slot = self.key.slot(cx)?;
        let entry = cx.blackboard.entry_mut(slot);
        // The common case: a literal that needs no conversion.
        if let Some(Value::String(literal)) = self.value.constant()
            && entry.value_type == ValueType::String
        {
            entry.store(Value::String(literal.clone()));
            return Ok(Status::Success);
        }
        let value_type = match self.value.slot().map(|source| cx.blackboard.entry(source)) {
            Some(source) if source.exists => source.value_type,
            Some(_) => return cx.require(&self.value).map(|_| Status::Failure),
            None => ValueType::String,
        };
        let value = cx.try_read(&self.value);
        let entry = cx.blackboard.entry_mut(slot);
        entry.declare(value_type);
        let converted = match value {
            None => return Ok(Status::Failure),
            Some(Value::String(text)) => entry.value_type.convert(&text),
            Some(other) => Ok(other),
        };
        match converted.map(|value| entry.store(value)) {
            Ok(()) => Ok(Status::Success),
            Err(error) => {
                Err(cx.abort_tick(format!("`{}` cannot be set: {error}", cx.blackboard.key(slot))))
            }
        }
    }
}

impl Leaf for SetBlackboard {
    fn tick(&mut self, cx: &mut Context) -> Status {
        self.write(cx).unwrap_or(Status::Failure)
    }

    impl_state!(unsaved: [key, value]);
}

#[derive(Clone)]
struct UnsetBlackboard(KeyInput);

impl Leaf for UnsetBlackboard {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let Ok(slot) = self.0.slot(cx) else { return Status::Failure };
        cx.blackboard.entry_mut(slot).remove();
        Status::Success
    }

    impl_state!(unsaved: [0]);
}

#[derive(Clone)]
struct WasEntryUpdated(UpdateTracker);

impl Leaf for WasEntryUpdated {
    fn tick(&mut self, cx: &mut Context) -> Status {
        Status::of(self.0.take_update(cx))
    }

    impl_state!(nested: [0], unsaved: []);
}
