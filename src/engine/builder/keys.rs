//! Ports that refer to an entry in order to write it or to track its updates.

use super::{Builder, PortBinding};
use crate::engine::port::InputSource;
use crate::engine::{
    Context, Input, KeyUsage, NodeState, Scope, Slot, TickAborted, Value, ValueType, impl_state,
};

impl<'a> Builder<'_, 'a> {
    /// Returns the output of the port `name`, or `None` if it is not connected to a key.
    pub fn output(&mut self, name: &str) -> Option<Output> {
        let binding = self.find_binding(name)?;
        let Some(key) = binding.key else {
            let message = format!("`{name}` is an output, and writes nothing without braces");
            let diagnostic =
                self.emitter.diagnostics.warning("forgotten-braces", binding.span, message);
            diagnostic.help(format!("write `{{{}}}`", binding.text));
            return None;
        };
        let slot = self.declare(binding, key, KeyUsage::Output(binding.port));
        Some(Output { slot, port_type: binding.port.value_type })
    }

    /// Returns an update tracker for the entry that the port `name` refers to, with or without
    /// braces.
    pub fn track_updates(&mut self, name: &str) -> UpdateTracker {
        let slot = self.find_binding(name).map(|binding| match binding.key {
            Some(key) => self.declare(binding, key, KeyUsage::TrackUpdates),
            None => self.record_bare_key(binding, KeyUsage::TrackUpdates),
        });
        UpdateTracker { slot, last_write_count: 0 }
    }

    /// Returns the input of a port whose value is a key without braces. With braces, version 4
    /// reads the key from that entry.
    pub(crate) fn key_input(&mut self, name: &str, usage: KeyUsage) -> KeyInput {
        let scope = self.site.scope;
        match self.find_binding(name) {
            Some(binding @ PortBinding { key: Some(key), .. }) if self.is_version_3() => {
                KeyInput::Literal(self.record_bare_key(PortBinding { text: key, ..binding }, usage))
            }
            Some(binding @ PortBinding { key: Some(key), .. }) => {
                KeyInput::Entry(self.declare_indirect(binding, key), scope)
            }
            Some(binding) => KeyInput::Literal(self.record_bare_key(binding, usage)),
            None => KeyInput::Entry(Input(InputSource::Invalid), scope),
        }
    }

    /// Records the use of a `{key}`, and declares its entry.
    pub(super) fn declare(&mut self, binding: PortBinding<'a>, key: &str, usage: KeyUsage) -> Slot {
        let slot = self.emitter.record_access(self.site, key, binding.span, usage);
        self.emitter.out.blackboard.entry_mut(slot).declare(binding.port.value_type);
        slot
    }

    fn record_bare_key(&mut self, binding: PortBinding<'a>, usage: KeyUsage) -> Slot {
        if binding.text.trim().is_empty() {
            self.reject_port(binding.port.name, "the key is empty");
        }
        self.emitter.record_access(self.site, binding.text.trim(), binding.span, usage)
    }
}

/// An output port that is connected to a blackboard entry.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    slot: Slot,
    port_type: ValueType,
}

impl Output {
    pub(in crate::engine) fn untyped(slot: Slot) -> Self {
        Self { slot, port_type: ValueType::Any }
    }

    /// Stores `value` in the port's entry.
    pub fn write(&self, value: Value, cx: &mut Context) {
        let entry = cx.blackboard.entry_mut(self.slot);
        entry.declare(self.port_type);
        // BehaviorTree.CPP preserves a number's type only in a typed entry.
        let previous = entry.value.as_ref().filter(|_| entry.value_type != ValueType::Any);
        let value = previous.and_then(|previous| value.convert_like(previous)).unwrap_or(value);
        if entry.value_type == ValueType::Any {
            entry.value_type = self.port_type;
        }
        entry.store(value);
    }

    /// Returns whether the port's entry has a value.
    pub(crate) fn has_value(&self, cx: &Context) -> bool {
        cx.blackboard.get(self.slot).is_some()
    }

    /// Removes the value of the port's entry.
    pub(crate) fn clear(&self, cx: &mut Context) {
        cx.blackboard.entry_mut(self.slot).value = None;
    }
}

/// Detects writes to a blackboard entry.
#[derive(Clone, Copy, Debug)]
pub struct UpdateTracker {
    slot: Option<Slot>,
    last_write_count: u64,
}

impl UpdateTracker {
    /// Returns whether the entry was written since the last call, even with an equal value.
    pub fn take_update(&mut self, cx: &Context) -> bool {
        let entry = self.slot.map(|slot| cx.blackboard.entry(slot)).filter(|entry| entry.exists);
        entry.is_some_and(|entry| {
            std::mem::replace(&mut self.last_write_count, entry.write_count) != entry.write_count
        })
    }
}

impl NodeState for UpdateTracker {
    impl_state!(saved: [last_write_count], unsaved: [slot]);
}

/// A key that is a literal in the file, or is read from an entry.
#[derive(Clone, Debug)]
pub(crate) enum KeyInput {
    Literal(Slot),
    Entry(Input<Value>, Scope),
}

impl KeyInput {
    #[inline]
    pub(crate) fn slot(&self, cx: &mut Context) -> Result<Slot, TickAborted> {
        Ok(match self {
            Self::Literal(slot) => *slot,
            Self::Entry(input, scope) => match cx.require(input)? {
                Value::String(key) => cx.blackboard.slot(*scope, &key),
                number => cx.blackboard.slot(*scope, &number.to_string()),
            },
        })
    }
}
