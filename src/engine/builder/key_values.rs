//! The values of a `{key}` that are known at load time.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Builder;
use crate::engine::{KeyUsage, Scope};

impl Builder<'_, '_> {
    /// Returns the non-empty strings that the `{key}` of `port` gets from the run's inputs, from a
    /// subtree's constants and from the literals that earlier nodes write. Returns `None` if `port`
    /// has no key. Reports a `bad-value` error if an earlier node writes a computed value.
    pub(crate) fn list_key_values(&mut self, port: &str) -> Option<Vec<Arc<str>>> {
        let key = self.find_binding(port)?.key?;
        let (inputs, ir) = (self.emitter.inputs, &mut self.emitter.out);
        let slot = ir.blackboard.slot(self.site.scope, key);
        let is_in_root = ir.blackboard.owner(slot) == Scope::ROOT;
        let input = inputs.get(ir.blackboard.key(slot)).filter(|_| is_in_root).cloned();
        let writes = ir.accesses.iter().filter(|access| {
            access.slot == slot
                && access.usage.is_write()
                && !matches!(access.usage, KeyUsage::Unset)
        });
        let literals = writes.map(|access| access.usage.literal().map(ToString::to_string));
        let Some(literals) = literals.collect::<Option<Vec<_>>>() else {
            let reason = format!(
                "`{key}` is computed at run time; expected an input or a constant, since the value \
                 is needed before the first tick"
            );
            self.reject_port(port, reason);
            return Some(Vec::new());
        };
        let values: BTreeSet<_> = literals.iter().chain(&input).map(|value| value.trim()).collect();
        Some(values.into_iter().filter(|value| !value.is_empty()).map(Arc::from).collect())
    }
}
