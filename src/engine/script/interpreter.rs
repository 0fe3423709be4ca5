//! The general interpreter, for values of every type.

use super::bytecode::{Assign, Instruction};
use super::functions::Environment;
use super::operators::{self, apply_infix};
use crate::engine::blackboard::Entry;
use crate::engine::{Blackboard, Slot, Value, ValueType};

/// Executes `instructions` from `start_index`, which is 0 or follows an assignment that has been
/// executed. Returns the script's value.
pub(super) fn execute(
    instructions: &[Instruction],
    start_index: u32,
    blackboard: &mut Blackboard,
    environment: Option<&Environment>,
) -> Result<Value, String> {
    let pop = |blackboard: &mut Blackboard| blackboard.stack.pop().expect("a push comes first");
    let mut register = match instructions[..start_index as usize] {
        [.., Instruction::Assign(_, slot)] => read_entry(blackboard, slot)?.clone(),
        _ => Value::Integer(0),
    };
    let mut next_index = start_index;
    blackboard.stack.clear();
    while let Some(instruction) = instructions.get(next_index as usize) {
        next_index += 1;
        let read = |slot| read_entry(blackboard, slot);
        match *instruction {
            Instruction::LoadInteger(integer) => register = Value::Integer(integer),
            Instruction::LoadFloat(float) => register = Value::Float(float),
            Instruction::Load(slot) => register = read(slot)?.clone(),
            Instruction::Push => blackboard.stack.push(register.clone()),
            Instruction::Prefix(operator) => {
                register = Value::Float(operators::apply_prefix(operator, &register)?);
            }
            Instruction::Infix(operator) => {
                register = apply_infix(operator, &pop(blackboard), &register)?;
            }
            Instruction::InfixSlot(operator, right) => {
                register = apply_infix(operator, &register, read(right)?)?;
            }
            Instruction::InfixConstant(operator, right) => {
                register = apply_infix(operator, &register, &Value::Float(right))?;
            }
            Instruction::InfixSlots(operator, left, right) => {
                register = apply_infix(operator, read(left)?, read(right)?)?;
            }
            Instruction::InfixSlotConstant(operator, left, right) => {
                register = apply_infix(operator, read(left)?, &Value::Float(right))?;
            }
            Instruction::ChainedCompare(operator, end) => {
                if !apply_infix(operator, &pop(blackboard), &register)?.to_bool()? {
                    (register, next_index) = (Value::Float(0.0), end);
                }
            }
            Instruction::JumpIfFalse(_) if operators::selects_first_branch(&register)? => {}
            Instruction::JumpIfFalse(target) | Instruction::Jump(target) => next_index = target,
            Instruction::Assign(mode, slot) => {
                assign(mode, blackboard.entry_mut(slot), &mut register)
                    .map_err(|message| format_key_error(blackboard, slot, &message))?;
            }
            Instruction::Call(function) => {
                let environment = environment.expect("only a tick evaluates a script with a call");
                register = (function.call(&register, || pop(blackboard), environment))
                    .map_err(|message| format!("`{}` failed: {message}", function.name()))?;
            }
        }
    }
    Ok(register)
}

#[inline]
fn read_entry(blackboard: &Blackboard, slot: Slot) -> Result<&Value, String> {
    blackboard.get(slot).ok_or_else(|| format_key_error(blackboard, slot, "has no value"))
}

/// Stores `value` in `entry`, and converts `value` to what was stored. The caller prefixes the
/// error message with the key.
fn assign(mode: Assign, entry: &mut Entry, value: &mut Value) -> Result<(), String> {
    match (mode, &entry.value) {
        (Assign::Existing, _) if !entry.exists => {
            return Err("does not exist yet; create it with `:=`".into());
        }
        (Assign::Update(_), None) => return Err("has no value".into()),
        (Assign::Update(operator), Some(previous)) => {
            *value = operators::apply_update(operator, previous, value)
                .map_err(format_assignment_error)?;
        }
        _ => {}
    }
    *value = match (&entry.value, &*value) {
        (None | Some(Value::Integer(_) | Value::Float(_)), Value::String(text))
            if entry.value_type != ValueType::Any =>
        {
            entry.value_type.convert(text).map_err(format_assignment_error)?
        }
        (None, _) => value.clone(),
        (Some(Value::Integer(_) | Value::Float(_)), Value::String(_)) => {
            Value::Float(value.coerce_to_number().map_err(format_assignment_error)?)
        }
        (Some(previous), _) => {
            value.convert_like(previous).ok_or_else(|| format_type_mismatch(previous, value))?
        }
    };
    entry.store(value.clone());
    Ok(())
}

#[cold]
fn format_key_error(blackboard: &Blackboard, slot: Slot, message: &str) -> String {
    format!("`{}` {message}", blackboard.key(slot))
}

fn format_assignment_error(message: String) -> String {
    format!("cannot be set: {message}")
}

#[cold]
fn format_type_mismatch(previous: &Value, value: &Value) -> String {
    match previous {
        Value::Float(_) => {
            format!("holds a number, so it cannot take {}", value.to_quoted_string())
        }
        Value::String(_) => {
            format!("holds a string, so it cannot take {}", value.to_quoted_string())
        }
        _ => format!(
            "holds an integer, so it cannot take {}; initialize it as a float, such as {previous}.0",
            value.to_quoted_string()
        ),
    }
}
