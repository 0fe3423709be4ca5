//! Converts a run's inputs, and reports a `bad-value` for one that a port or a script cannot take.

use super::CheckOptions;
use crate::engine::{
    Flow, KeyAccess, KeyUsage, Operand, OperandUse, Slot, TreeIr, Value, ValueType, parse_boolean,
};
use crate::syntax::Diagnostics;

/// Checks the inputs of `options`, and writes them to their `slots`.
pub(super) fn store_inputs(
    ir: &mut TreeIr,
    slots: &[Slot],
    options: &CheckOptions,
    diagnostics: &mut Diagnostics,
) {
    if slots.is_empty() {
        return;
    }
    let mut holds_number = find_numeric_slots(ir);
    let mut inputs = Vec::new();
    for (&slot, (key, text)) in slots.iter().zip(options.inputs) {
        let accesses: Vec<_> = ir.accesses.iter().filter(|access| access.slot == slot).collect();
        let value = parse_input_value(text, ir.blackboard.entry(slot).value_type, &accesses);
        holds_number[slot.index()] = value.as_number().is_some();
        inputs.push((slot, key, value, accesses));
    }
    let is_number = |operand| match operand {
        Operand::Key(slot) => holds_number[slot.index()],
        _ => operand == Operand::Number,
    };
    for (slot, key, value, accesses) in inputs {
        let is_shielded = accesses.iter().any(|access| match access.usage {
            KeyUsage::Output(_) | KeyUsage::Write { .. } | KeyUsage::Unset => true,
            KeyUsage::Read { operand_use, .. } => {
                operand_use == OperandUse::PlaceName
                    || operand_use.is_equality_test(|other| !is_number(other))
            }
            KeyUsage::Port(_) => ir.nodes[access.node.index()].flow == Flow::Switch,
            KeyUsage::Assign { .. } | KeyUsage::Indirect | KeyUsage::TrackUpdates => false,
        });
        // A node may replace or test the input before a script computes with it. And a replay must
        // also show a mission that an earlier release let fail in a script.
        let checks_scripts = !is_shielded && !options.is_replay;
        for KeyAccess { span, usage, .. } in accesses {
            let result = match usage {
                KeyUsage::Port(port) => port.validate_value(&value, options.places),
                KeyUsage::Read { always: true, operand_use } if checks_scripts => {
                    operand_use.validate_value(&value, options.places, is_number)
                }
                _ => Ok(()),
            };
            if let Err(reason) = result {
                diagnostics.error("bad-value", *span, format!("the input `{key}`: {reason}"));
            }
        }
        ir.blackboard.entry_mut(slot).store_input(value);
    }
}

/// Returns, for each slot, whether a node is known to write a number to it.
fn find_numeric_slots(ir: &TreeIr) -> Vec<bool> {
    let mut holds_number = vec![false; ir.blackboard.slot_count()];
    for KeyAccess { slot, usage, .. } in &ir.accesses {
        holds_number[slot.index()] |= match usage {
            KeyUsage::Output(port) => {
                matches!(port.value_type, ValueType::Integer | ValueType::Float)
            }
            _ => usage.literal().and_then(Value::as_number).is_some(),
        };
    }
    holds_number
}

/// Converts the input `text`. It stays a string for ports to parse, unless a script computes with it.
fn parse_input_value(text: &str, value_type: ValueType, accesses: &[&KeyAccess]) -> Value {
    // As a number, the room `101` could not be compared with `lab`. As a string, a plain integer
    // still equals its number.
    let is_plain_integer = text.parse::<i64>().is_ok_and(|integer| integer.to_string() == text);
    let needs_string = |access: &&KeyAccess| {
        matches!(access.usage, KeyUsage::Read { operand_use, .. }
            if operand_use.is_equality_test(|other| other == Operand::Text))
    };
    let needs_number = |access: &&KeyAccess| match access.usage {
        KeyUsage::Read { operand_use, .. } => {
            let is_label_test = is_plain_integer
                && operand_use.is_equality_test(|other| matches!(other, Operand::Key(_)));
            !is_label_test && !operand_use.is_concatenation()
        }
        KeyUsage::Assign { .. } => true,
        _ => false,
    };
    let is_computed = value_type != ValueType::Poses
        && accesses.iter().any(needs_number)
        && !accesses.iter().any(needs_string);
    let boolean = || parse_boolean(text).ok().map(|boolean| Value::Float(boolean.into()));
    let number = Value::parse_number(text.trim())
        .or_else(boolean)
        .filter(|_| is_computed && !is_identifier(text));
    number.unwrap_or_else(|| Value::String(text.into()))
}

/// Returns whether `text` has only digits, some of which a number would lose, as `007` has.
fn is_identifier(text: &str) -> bool {
    let has_leading_zero = text.len() > 1 && text.starts_with('0');
    text.bytes().all(|byte| byte.is_ascii_digit())
        && (has_leading_zero || text.len() > f64::DIGITS as usize + 1)
}
