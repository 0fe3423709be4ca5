//! Saves the entries that differ from those of the newly compiled tree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::symbols::Scope;
use super::{Blackboard, Entry};
use crate::engine::state::{decode, encode};
use crate::engine::{RestoreError, ValueType};

/// One entry. It is identified by its key, since slots depend on the compiler's version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::engine) struct SavedEntry {
    scope: Scope,
    key: Arc<str>,
    /// `None` if the entry does not exist.
    #[serde(rename = "type")]
    value_type: Option<ValueType>,
    value: Json,
    write_count: u64,
    input_write_count: u32,
}

/// Returns whether `key` is a constant of a script. The other hidden keys count a stub's results.
fn is_script_literal(scope: Scope, key: &str) -> bool {
    scope == Scope::HIDDEN && !key.starts_with('#')
}

impl Blackboard {
    /// Returns the inputs, and the entries that differ from those in `initial`, of which this is a
    /// later state.
    pub(in crate::engine) fn save(&self, initial: &Self) -> Vec<SavedEntry> {
        let absent = Entry::default();
        let entries = self.symbols.slots().zip(&self.entries).filter_map(|(slot, entry)| {
            let (scope, key) = self.symbols.owner(slot);
            let is_changed = entry.input_write_count != 0
                || entry != initial.entries.get(slot.index()).unwrap_or(&absent);
            (is_changed && !is_script_literal(scope, key)).then(|| SavedEntry {
                scope,
                key: key.into(),
                value_type: entry.exists.then_some(entry.value_type),
                value: encode(&entry.value),
                write_count: entry.write_count,
                input_write_count: entry.input_write_count,
            })
        });
        let mut entries: Vec<_> = entries.collect();
        // The order of slots depends on when each key was first used.
        entries.sort_unstable_by(|a, b| (a.scope, &a.key).cmp(&(b.scope, &b.key)));
        entries
    }

    /// Overwrites the entries in `saved`, and removes the value of any other input.
    pub(in crate::engine) fn restore(&mut self, saved: &[SavedEntry]) -> Result<(), RestoreError> {
        for entry in self.entries.iter_mut().filter(|entry| entry.input_write_count != 0) {
            (entry.value, entry.write_count, entry.input_write_count) = (None, 0, 0);
        }
        for saved in saved {
            let reject =
                |reason| RestoreError::Invalid(format!("the key `{}`: {reason}", saved.key));
            if !self.symbols.has_scope(saved.scope) || is_script_literal(saved.scope, &saved.key) {
                return Err(reject("the tree does not have its scope".into()));
            }
            let slot = self.slot(saved.scope, &saved.key);
            let entry = &mut self.entries[slot.index()];
            *entry = Entry {
                value: decode(&saved.value).map_err(|error| reject(error.to_string()))?,
                exists: saved.value_type.is_some(),
                value_type: saved.value_type.unwrap_or_default(),
                write_count: saved.write_count,
                input_write_count: saved.input_write_count,
                shadowed: entry.shadowed,
            };
        }
        Ok(())
    }
}
