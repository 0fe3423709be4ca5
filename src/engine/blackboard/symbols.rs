//! The symbol table that maps a key in a scope to a slot.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The index of a blackboard entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(u32);

impl Slot {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The key namespace of the main tree, or of one subtree instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Scope(u32);

impl Scope {
    pub(crate) const ROOT: Self = Self(0);
    /// The scope of internal keys, which no tree can refer to.
    pub(crate) const HIDDEN: Self = Self(u32::MAX);

    /// Returns the scope's index. The main tree's is 0.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct SymbolTable {
    /// Interns the keys, so that a subtree's keys are stored once for all its instances.
    key_ids: HashMap<Arc<str>, u32>,
    keys: Vec<Arc<str>>,
    slots: HashMap<(Scope, u32), Slot>,
    /// For each slot, the owning scope and the ID of its key there.
    owners: Vec<(Scope, u32)>,
    /// For each scope after the root, the scope in which its unbound keys are resolved.
    autoremaps: Vec<Option<Scope>>,
}

impl SymbolTable {
    pub(super) fn add_scope(&mut self, autoremap: Option<Scope>) -> Scope {
        self.autoremaps.push(autoremap);
        Scope(self.autoremaps.len() as u32)
    }

    /// Returns the slot of `key` in `scope`, or else the scope and the key under which to create
    /// it.
    pub(super) fn find<'k>(&self, scope: Scope, key: &'k str) -> Result<Slot, (Scope, &'k str)> {
        let (mut scope, key) = key.strip_prefix('@').map_or((scope, key), |key| (Scope::ROOT, key));
        let key_id = self.key_ids.get(key);
        loop {
            if let Some(&slot) = key_id.and_then(|&key_id| self.slots.get(&(scope, key_id))) {
                return Ok(slot);
            }
            scope = self.find_outer_scope(scope, key).ok_or((scope, key))?;
        }
    }

    /// Returns the scope to which `_autoremap` forwards `key` from `scope`.
    pub(super) fn find_outer_scope(&self, scope: Scope, key: &str) -> Option<Scope> {
        let outer = self.autoremaps.get((scope.0 as usize).checked_sub(1)?)?;
        outer.filter(|_| !key.starts_with('_'))
    }

    pub(super) fn add_slot(&mut self, scope: Scope, key: &str) -> Slot {
        let slot = Slot(self.owners.len() as u32);
        let key_id = self.bind(scope, key, slot);
        self.owners.push((scope, key_id));
        slot
    }

    pub(super) fn bind(&mut self, scope: Scope, key: &str, slot: Slot) -> u32 {
        let key_id = self.key_ids.get(key).copied().unwrap_or_else(|| {
            let (key, key_id) = (Arc::<str>::from(key), self.keys.len() as u32);
            self.keys.push(key.clone());
            self.key_ids.insert(key, key_id);
            key_id
        });
        self.slots.insert((scope, key_id), slot);
        key_id
    }

    pub(super) fn owner(&self, slot: Slot) -> (Scope, &str) {
        let (scope, key_id) = self.owners[slot.index()];
        (scope, &self.keys[key_id as usize])
    }

    /// Returns each key that a SubTree's port binds to a slot of another scope, in no order.
    pub(super) fn remappings(&self) -> impl Iterator<Item = (Scope, &str, Slot)> {
        let bindings = self.slots.iter().filter(|(key, slot)| self.owners[slot.index()] != **key);
        bindings.map(|(&(scope, key_id), &slot)| (scope, &*self.keys[key_id as usize], slot))
    }

    /// Returns the `_autoremap` target of each scope, in the order of [`Scope::index`].
    pub(super) fn autoremaps(&self) -> impl Iterator<Item = Option<Scope>> {
        std::iter::once(None).chain(self.autoremaps.iter().copied())
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.owners.len() as u32).map(Slot)
    }

    /// Returns whether `scope` exists.
    pub(super) fn has_scope(&self, scope: Scope) -> bool {
        scope.0 as usize <= self.autoremaps.len() || scope == Scope::HIDDEN
    }
}
