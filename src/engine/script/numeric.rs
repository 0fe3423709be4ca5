//! The fast interpreter, which holds every value as a float and so neither clones nor drops one.
//!
//! It gives up at a string, a call or an error, and wherever an integer would behave differently from a
//! float. The [general interpreter](super::interpreter) then resumes after the last assignment, so
//! no side effect is repeated.

use super::bytecode::{Assign, Instruction};
use super::formatting::MAX_EXACT_INTEGER;
use super::operation::Prefix;
use super::operators::{apply_to_floats, as_exact_bool};
use crate::engine::{Blackboard, Slot, Value};

/// A more deeply nested expression is left to the general interpreter.
const STACK_CAPACITY: usize = 4;

/// Executes `instructions`. Returns the script's boolean value if `is_condition`, and otherwise
/// true. The error is the index at which the general interpreter must resume.
#[inline(never)]
pub(super) fn execute(
    instructions: &[Instruction],
    blackboard: &mut Blackboard,
    is_condition: bool,
) -> Result<bool, u32> {
    let mut resume_index = 0;
    match compute_value(instructions, blackboard, &mut resume_index) {
        Some(_) if !is_condition => Ok(true),
        value => value.and_then(as_exact_bool).ok_or(resume_index),
    }
}

#[inline(always)]
fn compute_value(
    instructions: &[Instruction],
    blackboard: &mut Blackboard,
    resume_index: &mut u32,
) -> Option<f64> {
    let (mut stack, mut depth) = ([0.0; STACK_CAPACITY], 0_usize);
    let (mut register, mut next_index) = (0.0, 0);
    while let Some(instruction) = instructions.get(next_index) {
        next_index += 1;
        let read = |slot| blackboard.get_own(slot)?.as_number();
        register = match *instruction {
            Instruction::LoadInteger(integer) => integer as f64,
            Instruction::LoadFloat(float) => float,
            Instruction::Load(slot) => read(slot)?,
            Instruction::Push => {
                *stack.get_mut(depth)? = register;
                depth += 1;
                continue;
            }
            Instruction::Prefix(Prefix::Negate) => -register,
            Instruction::Prefix(Prefix::Not) => f64::from(register == 0.0),
            Instruction::Prefix(Prefix::Complement) | Instruction::Call(_) => return None,
            Instruction::Infix(operator) => {
                depth -= 1;
                apply_to_floats(operator, *stack.get(depth)?, register)?
            }
            Instruction::InfixSlot(operator, right) => {
                apply_to_floats(operator, register, read(right)?)?
            }
            Instruction::InfixConstant(operator, right) => {
                apply_to_floats(operator, register, right)?
            }
            Instruction::InfixSlots(operator, left, right) => {
                apply_to_floats(operator, read(left)?, read(right)?)?
            }
            Instruction::InfixSlotConstant(operator, left, right) => {
                apply_to_floats(operator, read(left)?, right)?
            }
            Instruction::ChainedCompare(operator, end) => {
                depth -= 1;
                if apply_to_floats(operator, *stack.get(depth)?, register)? != 0.0 {
                    continue;
                }
                next_index = end as usize;
                0.0
            }
            Instruction::JumpIfFalse(_) if register != 0.0 => continue,
            Instruction::JumpIfFalse(target) | Instruction::Jump(target) => {
                next_index = target as usize;
                continue;
            }
            // The general interpreter can resume only with an empty stack.
            Instruction::Assign(..) if depth > 0 => return None,
            Instruction::Assign(mode, slot) => {
                let number = match mode {
                    Assign::Update(operator) => apply_to_floats(operator, read(slot)?, register)?,
                    Assign::Create | Assign::Existing => register,
                };
                let stored = overwrite_number(blackboard, slot, number)?;
                *resume_index = next_index as u32;
                stored
            }
        };
    }
    Some(register)
}

/// Stores `number` at `slot`, if that holds a number of a type that can take it. Returns the stored
/// number.
#[inline(always)]
fn overwrite_number(blackboard: &mut Blackboard, slot: Slot, number: f64) -> Option<f64> {
    let entry = blackboard.own_entry_mut(slot)?;
    let stored = match &mut entry.value {
        Some(Value::Float(float)) => {
            *float = number;
            number
        }
        Some(Value::Integer(integer)) if number.abs() < MAX_EXACT_INTEGER => {
            *integer = Value::Float(number).as_integer()?;
            *integer as f64
        }
        _ => return None,
    };
    entry.write_count += 1;
    Some(stored)
}
