//! `bad-script`: a script that fails for any blackboard content, detected by evaluating it.
//! `type-clash`: one that fails on the constants of its subtree.

use crate::engine::{ConstantScript, KeyAccess, KeyUsage, Scope, Slot, TreeIr};
use crate::syntax::Diagnostics;

pub(super) fn check_constant_scripts(ir: &mut TreeIr, diagnostics: &mut Diagnostics) {
    if ir.constant_scripts.is_empty() {
        return;
    }
    let mut write_counts = vec![0; ir.blackboard.slot_count()];
    for access in ir.accesses.iter().filter(|access| access.usage.is_write()) {
        write_counts[access.slot.index()] += 1;
    }
    for ConstantScript { script, accesses, span, is_condition } in &ir.constant_scripts {
        let accesses = &ir.accesses[accesses.clone()];
        let get_usages = |slot| {
            accesses.iter().filter(move |other| other.slot == slot).map(|other| &other.usage)
        };
        let count_foreign_writes = |slot: Slot| {
            write_counts[slot.index()] - get_usages(slot).filter(|usage| usage.is_write()).count()
        };
        // Only a key that this script creates, and that nothing else writes, starts unset.
        let is_local = |&KeyAccess { slot, .. }: &KeyAccess| {
            matches!(get_usages(slot).next(), Some(KeyUsage::Assign { creates: true, .. }))
                && count_foreign_writes(slot) == 0
                && !ir.blackboard.entry(slot).exists
        };
        // A constant's only other writer is its SubTree.
        let is_constant = |&KeyAccess { slot, .. }: &KeyAccess| {
            ir.blackboard.owner(slot) != Scope::ROOT
                && ir.blackboard.get(slot).is_some()
                && count_foreign_writes(slot) == 1
        };
        if !accesses.iter().all(|access| is_local(access) || is_constant(access)) {
            continue;
        }
        let uses_constant = accesses.iter().any(is_constant);
        let initial_entries: Vec<_> =
            accesses.iter().map(|access| ir.blackboard.entry(access.slot).clone()).collect();
        if let Err(reason) = script.evaluate(&mut ir.blackboard, *is_condition) {
            let message = format!("in this script, {reason}");
            if uses_constant {
                let help = "a SubTree's constant is a string; `n := p + 0` copies `p` as a number";
                diagnostics.warning("type-clash", *span, message).help(help);
            } else {
                diagnostics.error("bad-script", *span, message);
            }
        }
        for (access, entry) in accesses.iter().zip(initial_entries) {
            *ir.blackboard.entry_mut(access.slot) = entry;
        }
    }
}
