//! The values that nodes share. Remappings are resolved at load time, so nodes hold slots.

pub(super) mod snapshot;
mod symbols;

use std::sync::Arc;

use symbols::SymbolTable;
pub(crate) use symbols::{Scope, Slot};

use super::{Value, ValueType};

/// The entries of the main tree and of every subtree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blackboard {
    entries: Vec<Entry>,
    /// Shared by all runs of a program, and copied when one creates a new key.
    symbols: Arc<SymbolTable>,
    /// The operand stack of scripts, reused so that a tick does not allocate.
    pub(super) stack: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Entry {
    pub(crate) value: Option<Value>,
    /// An entry exists from its first write, or from load time if a port refers to it.
    pub(crate) exists: bool,
    pub(crate) value_type: ValueType,
    pub(crate) write_count: u64,
    /// `write_count`, truncated, after the last write from outside the tree.
    input_write_count: u32,
    /// The parent's entry that this subtree constant shadows until it is unset.
    shadowed: Option<Slot>,
}

impl Entry {
    #[inline]
    pub(crate) fn store(&mut self, value: Value) {
        self.value = Some(value);
        self.exists = true;
        self.write_count += 1;
    }

    /// Stores a value that comes from outside the tree.
    pub(crate) fn store_input(&mut self, value: Value) {
        self.store(value);
        self.input_write_count = self.write_count as u32;
    }

    /// Creates the entry with a type and no value, unless it exists.
    pub(crate) fn declare(&mut self, declared_type: ValueType) {
        if !self.exists {
            (self.exists, self.value_type) = (true, declared_type);
        }
    }

    pub(crate) fn remove(&mut self) {
        *self = Self { shadowed: self.shadowed, ..Self::default() };
    }
}

impl Blackboard {
    #[inline]
    pub(crate) fn get(&self, slot: Slot) -> Option<&Value> {
        self.get_own(slot).or_else(|| {
            std::hint::cold_path();
            self.entry(slot).value.as_ref()
        })
    }

    /// Returns the value at `slot` itself, and never that of an entry that it shadowed.
    #[inline]
    pub(super) fn get_own(&self, slot: Slot) -> Option<&Value> {
        self.entries.get(slot.index())?.value.as_ref()
    }

    /// Returns the entry at `slot` itself, and never one that it shadowed.
    #[inline]
    pub(super) fn own_entry_mut(&mut self, slot: Slot) -> Option<&mut Entry> {
        self.entries.get_mut(slot.index())
    }

    #[inline]
    pub(crate) fn entry(&self, slot: Slot) -> &Entry {
        &self.entries[self.resolve_shadowing(slot).index()]
    }

    #[inline]
    pub(crate) fn entry_mut(&mut self, slot: Slot) -> &mut Entry {
        let slot = self.resolve_shadowing(slot);
        &mut self.entries[slot.index()]
    }

    #[inline]
    fn resolve_shadowing(&self, mut slot: Slot) -> Slot {
        while let Entry { exists: false, shadowed: Some(outer), .. } = self.entries[slot.index()] {
            std::hint::cold_path();
            slot = outer;
        }
        slot
    }

    /// Returns the slot of `key` in `scope`, and creates it if necessary.
    pub(crate) fn slot(&mut self, scope: Scope, key: &str) -> Slot {
        self.symbols.find(scope, key).unwrap_or_else(|(scope, key)| self.add_slot(scope, key))
    }

    /// Returns the hidden slot of a script literal. Literals with the same `lexeme` share a slot.
    pub(crate) fn intern_literal(&mut self, lexeme: &str, value: impl FnOnce() -> Value) -> Slot {
        let slot = self.slot(Scope::HIDDEN, lexeme);
        self.entries[slot.index()].value.get_or_insert_with(value);
        slot
    }

    /// Returns the slot of `key` in `scope`, or else the scope and the key under which a write would
    /// create it.
    pub(super) fn resolve<'k>(&self, scope: Scope, key: &'k str) -> Result<Slot, (Scope, &'k str)> {
        self.symbols.find(scope, key)
    }

    pub(crate) fn find(&self, scope: Scope, key: &str) -> Option<Slot> {
        self.symbols.find(scope, key).ok()
    }

    /// Returns the key of `slot` in the scope that owns it.
    pub(crate) fn key(&self, slot: Slot) -> &str {
        self.symbols.owner(slot).1
    }

    pub(crate) fn owner(&self, slot: Slot) -> Scope {
        self.symbols.owner(slot).0
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        self.symbols.slots()
    }

    /// Returns each key that a SubTree's port binds to a slot of another scope, in no order.
    pub(crate) fn remappings(&self) -> impl Iterator<Item = (Scope, &str, Slot)> {
        self.symbols.remappings()
    }

    /// Returns the `_autoremap` target of each scope, in the order of [`Scope::index`].
    pub(crate) fn autoremaps(&self) -> impl Iterator<Item = Option<Scope>> {
        self.symbols.autoremaps()
    }

    /// Returns the keys of the main tree.
    pub(crate) fn root_keys(&self) -> impl Iterator<Item = &str> {
        let slots = self.symbols.slots().filter(|&slot| self.owner(slot) == Scope::ROOT);
        slots.map(|slot| self.key(slot))
    }

    /// Returns the keys of the main tree that have a value, with their values.
    pub(super) fn root_values(&self) -> impl Iterator<Item = (&str, &Value)> {
        let slots = self.symbols.slots().filter(|&slot| self.owner(slot) == Scope::ROOT);
        slots.filter_map(|slot| Some((self.key(slot), self.get(slot)?)))
    }

    /// Returns the keys of the main tree that a node has written last, with their values and types.
    pub(super) fn written_root_values(&self) -> impl Iterator<Item = (&str, &Value, ValueType)> {
        self.symbols.slots().zip(&self.entries).filter_map(|(slot, entry)| {
            let is_written = entry.write_count as u32 != entry.input_write_count;
            let value = entry.value.as_ref().filter(|_| is_written)?;
            (self.owner(slot) == Scope::ROOT).then(|| (self.key(slot), value, entry.value_type))
        })
    }

    /// Adds the scope of a subtree instance. Keys that it does not own resolve in `autoremap`, if
    /// given.
    pub(super) fn add_scope(&mut self, autoremap: Option<Scope>) -> Scope {
        Arc::make_mut(&mut self.symbols).add_scope(autoremap)
    }

    pub(super) fn remap(&mut self, scope: Scope, key: &str, slot: Slot) {
        Arc::make_mut(&mut self.symbols).bind(scope, key, slot);
    }

    pub(super) fn add_constant(&mut self, scope: Scope, key: &str, value: Value) -> Slot {
        let shadowed = self.symbols.find_outer_scope(scope, key).map(|outer| self.slot(outer, key));
        let slot = self.add_slot(scope, key);
        // It stays untyped, so that any port may parse it.
        self.entries[slot.index()] = Entry {
            value: Some(value),
            exists: true,
            value_type: ValueType::Any,
            write_count: 1,
            input_write_count: 0,
            shadowed,
        };
        slot
    }

    fn add_slot(&mut self, scope: Scope, key: &str) -> Slot {
        self.entries.push(Entry::default());
        Arc::make_mut(&mut self.symbols).add_slot(scope, key)
    }
}
