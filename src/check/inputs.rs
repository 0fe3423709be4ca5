//! `missing-input` and `unused-input`: the keys that a tree reads but never writes, and whether a
//! run supplies them.

use serde::Serialize;

use super::CheckOptions;
use super::input_values::store_inputs;
use crate::engine::{KeyAccess, KeyUsage, Scope, TreeIr};
use crate::navigator_keys;
use crate::suggest::find_nearest;
use crate::syntax::{Diagnostics, Severity};

/// A key of the main tree that nothing in the tree writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TreeInput {
    /// The blackboard key.
    pub key: String,
    /// The type of the first port that reads the key.
    #[serde(rename = "type")]
    pub type_name: &'static str,
    /// Whether a run must supply the key.
    pub required: bool,
    /// The index of the key's first access, or of the first that requires a value.
    #[serde(skip)]
    access: usize,
}

/// Returns the tree's inputs. A subtree's local key that nothing writes is an error, since no run
/// can supply it.
pub(super) fn find_inputs(
    ir: &TreeIr,
    options: &CheckOptions,
    diagnostics: &mut Diagnostics,
) -> Vec<TreeInput> {
    let TreeIr { accesses, blackboard, .. } = ir;
    let mut is_written = find_written_slots(ir);
    for (key, _) in navigator_keys::list_initial_values(options.waypoint_statuses_key) {
        blackboard.find(Scope::ROOT, key).inspect(|slot| is_written[slot.index()] = true);
    }
    // A script or a key that is itself read from the blackboard could write any entry.
    let is_indirect = |access: &KeyAccess| matches!(access.usage, KeyUsage::Indirect);
    let writes_anything = accesses.iter().any(is_indirect);
    let mut inputs: Vec<TreeInput> = Vec::new();
    let mut input_indices = foldhash::HashMap::default();
    for (index, access) in accesses.iter().enumerate() {
        let required = needs_entry(access, ir) && (!writes_anything || is_indirect(access));
        if is_written[access.slot.index()] || access.usage.is_write() && !required {
            continue;
        }
        let key = blackboard.key(access.slot);
        if blackboard.owner(access.slot) != Scope::ROOT {
            if required {
                let message = format!("nothing writes `{key}`, which is a subtree's own key");
                let help = format!("pass it in on the SubTree, as in {key}=\"{{{key}}}\"");
                diagnostics.error("missing-input", access.span, message).help(help);
            }
            continue;
        }
        let type_name =
            if let KeyUsage::Port(port) = access.usage { port.type_name } else { "any" };
        let input = || TreeInput { key: key.into(), type_name, required, access: index };
        let input_index = *input_indices.entry(access.slot).or_insert_with(|| {
            inputs.push(input());
            inputs.len() - 1
        });
        if required && !inputs[input_index].required {
            inputs[input_index] = input();
        }
    }
    inputs
}

fn needs_entry(access: &KeyAccess, ir: &TreeIr) -> bool {
    let is_declared = ir.blackboard.entry(access.slot).exists;
    access.usage.needs_value()
        || matches!(access.usage, KeyUsage::Assign { creates: false, .. }) && !is_declared
}

/// Returns, for each slot, whether a node can write its first value.
fn find_written_slots(ir: &TreeIr) -> Vec<bool> {
    let mut is_written = vec![false; ir.blackboard.slot_count()];
    // In `x := x + 1`, the read precedes the write.
    let mut last_read = vec![None; is_written.len()];
    for access @ KeyAccess { slot, node, span, usage } in &ir.accesses {
        let script = Some((*node, span.bytes.start));
        match usage {
            KeyUsage::Read { always: true, .. } => last_read[slot.index()] = script,
            KeyUsage::Assign { .. } if last_read[slot.index()] == script => {}
            // Likewise for a node that writes its result back to the key that it read.
            KeyUsage::Port(port) if port.needs_value && !usage.is_write() => {
                last_read[slot.index()] = Some((*node, 0))
            }
            KeyUsage::Output(_) if last_read[slot.index()] == Some((*node, 0)) => {}
            KeyUsage::Unset => {}
            _ => is_written[slot.index()] |= usage.is_write() && !needs_entry(access, ir),
        }
    }
    is_written
}

/// Writes a run's inputs to the blackboard, and reports the required `expected_inputs` that the run
/// lacks.
pub(super) fn supply_inputs(
    ir: &mut TreeIr,
    expected_inputs: &[TreeInput],
    options: &CheckOptions,
    file: &str,
    diagnostics: &mut Diagnostics,
) {
    let (mut unused_keys, mut slots) = (Vec::new(), Vec::new());
    for key in options.inputs.keys() {
        if ir.blackboard.find(Scope::ROOT, key).is_none() {
            unused_keys.push(key.as_str());
            if !options.optional_inputs.contains(key) {
                let message = format!("the tree never uses the input `{key}`");
                diagnostics.add(Severity::Warning, "unused-input", file, message);
            }
        }
        slots.push(ir.blackboard.slot(Scope::ROOT, key));
    }
    store_inputs(ir, &slots, options, diagnostics);
    for TreeInput { key, access, .. } in expected_inputs.iter().filter(|input| input.required) {
        if options.inputs.contains_key(key) || options.deferred_inputs.contains(key) {
            continue;
        }
        let KeyAccess { span, usage, .. } = &ir.accesses[*access];
        let diagnostic = diagnostics.error(
            "missing-input",
            *span,
            format!("nothing writes or supplies `{key}`"),
        );
        diagnostic.help_with(|| {
            Some(match (find_nearest(key, unused_keys.iter().copied()), usage) {
                (Some(typo), _) => format!("the input `{typo}` looks like a misspelling of it"),
                (None, KeyUsage::Indirect) => {
                    format!("if the key itself is meant, write `{key}` without braces")
                }
                (None, _) if !options.deferred_inputs.is_empty() => format!(
                    "if it is a mission's goal, set the parameter `goal_key` to `{key}`; else give `inputs.{key}`"
                ),
                (None, _) => {
                    format!("give it as the parameter `inputs.{key}`, or with --input {key}=…, or in a submitted mission's `inputs`")
                }
            })
        });
    }
}

/// Writes the keys that bt_navigator supplies, if the tree uses them and no input has set them.
pub(super) fn supply_navigator_keys(ir: &mut TreeIr, options: &CheckOptions) {
    for (key, value) in navigator_keys::list_initial_values(options.waypoint_statuses_key) {
        if let Some(slot) = ir.blackboard.find(Scope::ROOT, key)
            && ir.blackboard.get(slot).is_none()
        {
            ir.blackboard.entry_mut(slot).store_input(value);
        }
    }
}
