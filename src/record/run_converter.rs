//! Converts the engine's run events to state updates, with their values as text.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{NodeEnd, NodeState, PortValue, StateUpdate, TimeoutUsage};
use crate::engine::{
    KeyUse, NodeId, RunEnd, RunEvent, Scope, Slot, Status, Tree, TypedValue, Value, ValueType,
};

const MAX_VALUE_BYTES: usize = 300;

pub(super) struct RunConverter {
    /// The last reported text of each key. Two objects may differ and have the same text.
    key_texts: BTreeMap<Slot, String>,
    /// The name under which a subtree refers to another scope's slot, by the subtree's scope.
    aliases: BTreeMap<(usize, Slot), String>,
    /// The sequence number of each node's latest failure.
    failure_numbers: BTreeMap<NodeId, u64>,
    failure_count: u64,
}

impl RunConverter {
    pub(super) fn new(tree: &Tree) -> Self {
        let mut remappings: Vec<_> = tree.full_blackboard().remappings().collect();
        remappings.sort_unstable_by_key(|&(_, name, _)| name);
        let aliases =
            remappings.into_iter().map(|(scope, name, slot)| ((scope.index(), slot), name.into()));
        Self {
            key_texts: BTreeMap::new(),
            aliases: aliases.collect(),
            failure_numbers: BTreeMap::new(),
            failure_count: 0,
        }
    }

    pub(super) fn convert_event(&mut self, event: RunEvent, tree: &Tree) -> Option<StateUpdate> {
        match event {
            RunEvent::Ended(end) => Some(StateUpdate::NodeEnd(self.convert_end(*end, tree).into())),
            RunEvent::KeyChanged { slot, value } => {
                let (blackboard, value) = (tree.full_blackboard(), value.map(format_value));
                let previous = match &value {
                    Some(text) => self.key_texts.insert(slot, text.clone()),
                    None => self.key_texts.remove(&slot),
                };
                (previous != value).then(|| StateUpdate::Blackboard {
                    scope: blackboard.owner(slot).index(),
                    key: blackboard.key(slot).into(),
                    value,
                })
            }
        }
    }

    /// Returns the node that `label` names in a mission's result. Several nodes may have one path
    /// and line, so the one that failed last is taken.
    pub(super) fn find_failed_node(&self, label: &str, tree: &Tree) -> Option<NodeId> {
        let is_match = |&node: &NodeId| {
            label.contains(tree.name(node)) && {
                let node_label = tree.label(node);
                label == format!("{} at {}", node_label.path, node_label.location())
            }
        };
        let matches = tree.nodes().map(|node| node.id()).filter(is_match);
        matches.max_by_key(|node| self.failure_numbers.get(node))
    }

    fn convert_end(&mut self, end: RunEnd, tree: &Tree) -> NodeEnd {
        let RunEnd { node, status, duration, failure, is_origin, timeout, values, running_nodes } =
            end;
        if status == Status::Failure {
            self.failure_count += 1;
            self.failure_numbers.insert(node, self.failure_count);
        }
        let (scope, blackboard) = (tree.node(node).scope(), tree.full_blackboard());
        let create_port_value = |(&KeyUse { port, slot, .. }, value): (_, Option<TypedValue>)| {
            let alias = || self.aliases.get(&(scope.index(), slot)).map(String::as_str);
            let name = port.or_else(alias).unwrap_or(blackboard.key(slot)).into();
            let is_visible = blackboard.owner(slot) != Scope::HIDDEN;
            is_visible.then(|| PortValue { name, value: value.map(format_value) })
        };
        let to_seconds = |duration: Duration| duration.as_millis() as f64 / 1000.0;
        NodeEnd {
            node: node.index(),
            state: match status {
                Status::Success => NodeState::Success,
                Status::Failure => NodeState::Failure,
                _ => NodeState::Halted,
            },
            seconds: to_seconds(duration),
            reason: failure.as_ref().map(|failure| failure.reason.name().into()),
            code: failure.as_ref().map(|failure| failure.code).filter(|&code| code != 0),
            message: failure.map(|failure| failure.message).unwrap_or_default(),
            is_origin,
            timeout: timeout.map(|durations| {
                let [seconds, used_seconds] = durations.map(to_seconds);
                TimeoutUsage { seconds, used_seconds }
            }),
            values: tree.key_uses(node).iter().zip(values).filter_map(create_port_value).collect(),
            running: running_nodes.map(|nodes| nodes.into_iter().map(NodeId::index).collect()),
        }
    }
}

/// Formats a value for viewers: a float in its shortest exact form, and long text with a mark.
fn format_value((value, value_type): TypedValue) -> String {
    let text = match (value.as_number(), &value) {
        (Some(number @ (0.0 | 1.0)), _) if value_type == ValueType::Boolean => {
            (number == 1.0).to_string()
        }
        (_, Value::Float(number)) => format!("{number:?}").trim_end_matches(".0").into(),
        _ => value.to_string(),
    };
    truncate_text(text, MAX_VALUE_BYTES)
}

/// Cuts `text` to `max_bytes`, and then appends a mark with its full size.
pub(crate) fn truncate_text(text: String, max_bytes: usize) -> String {
    match text.len() > max_bytes {
        true => format!("{}… ({} bytes)", &text[..text.floor_char_boundary(max_bytes)], text.len()),
        false => text,
    }
}
