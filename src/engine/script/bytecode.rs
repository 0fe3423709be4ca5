//! The script bytecode, for a machine with one register and a stack.

use super::functions::Function;
use super::operation::{Infix, OperandUse, Prefix};
use crate::engine::{KeyUsage, Slot, Value};

/// A compiled script. Its value is the content of the register after the last instruction.
#[derive(Debug, Default)]
pub(crate) struct Bytecode {
    pub(crate) instructions: Vec<Instruction>,
    /// Each use of a key, in evaluation order.
    pub(crate) uses: Vec<(Slot, KeyUsage)>,
    /// Whether a statement before the last assigns nothing, and so has no effect.
    pub(crate) has_unused_value: bool,
    /// The literals that functions take as poses.
    pub(crate) pose_literals: Vec<Value>,
}

impl Bytecode {
    /// Returns the index in `uses` of the key, if the instructions from the index `start` on only
    /// load one.
    pub(crate) fn find_key_read(&self, start: usize) -> Option<usize> {
        match (&self.instructions[start..], self.uses.last()?) {
            ([Instruction::Load(loaded)], (slot, KeyUsage::Read { .. })) if slot == loaded => {
                Some(self.uses.len() - 1)
            }
            _ => None,
        }
    }

    /// Sets the use of the read at `index` in `uses`, if there is one.
    pub(crate) fn set_operand_use(&mut self, index: Option<usize>, new_use: OperandUse) {
        if let Some((_, KeyUsage::Read { operand_use, .. })) = index.map(|it| &mut self.uses[it]) {
            *operand_use = new_use;
        }
    }

    /// Returns each function that the script calls.
    pub(crate) fn list_calls(&self) -> impl Iterator<Item = Function> {
        self.instructions.iter().filter_map(|instruction| match instruction {
            Instruction::Call(function) => Some(*function),
            _ => None,
        })
    }

    /// Returns whether the script is short, builds no long string and calls no function, so that it
    /// can be evaluated at load time.
    pub(crate) fn is_cheap(&self) -> bool {
        let concatenations = self.instructions.iter().filter(|instruction| match instruction {
            Instruction::Infix(operator)
            | Instruction::InfixSlot(operator, _)
            | Instruction::InfixSlots(operator, ..)
            | Instruction::Assign(Assign::Update(operator), _) => {
                matches!(operator, Infix::Add | Infix::Concatenate)
            }
            _ => false,
        });
        self.instructions.len() <= 32
            && concatenations.count() <= 3
            && self.list_calls().next().is_none()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Instruction {
    LoadInteger(i64),
    LoadFloat(f64),
    /// Loads an entry, or a string literal from its hidden entry.
    Load(Slot),
    /// Pushes the register as the left operand of an operator.
    Push,
    Prefix(Prefix),
    /// Applies the operator to the popped left operand and the register.
    Infix(Infix),
    /// Applies the operator to the register and an entry.
    InfixSlot(Infix, Slot),
    /// Applies an arithmetic operator or a comparison to the register and a number.
    InfixConstant(Infix, f64),
    /// Applies the operator to two entries.
    InfixSlots(Infix, Slot, Slot),
    /// Applies an arithmetic operator or a comparison to an entry and a number.
    InfixSlotConstant(Infix, Slot, f64),
    /// A non-final comparison of a chain. If it is false, that is the result, and execution jumps
    /// to the given index.
    ChainedCompare(Infix, u32),
    JumpIfFalse(u32),
    Jump(u32),
    Assign(Assign, Slot),
    /// Calls the function. Its last argument is in the register, and any other is popped.
    Call(Function),
}

impl Instruction {
    /// Returns whether the instruction leaves a number in the register, whatever its operands.
    pub(super) fn yields_number(self) -> bool {
        match self {
            Self::LoadInteger(_)
            | Self::LoadFloat(_)
            | Self::Prefix(_)
            | Self::InfixConstant(..)
            | Self::InfixSlotConstant(..) => true,
            Self::Infix(operator)
            | Self::InfixSlot(operator, _)
            | Self::InfixSlots(operator, ..) => {
                !matches!(operator, Infix::Add | Infix::Concatenate)
            }
            Self::Call(function) => function != Function::RobotPose,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assign {
    /// `:=`
    Create,
    /// `=`
    Existing,
    /// A compound assignment, such as `+=`.
    Update(Infix),
}
