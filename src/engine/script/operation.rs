//! The kinds of operation in scripts.

use crate::engine::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Infix {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    BitOr,
    BitXor,
    BitAnd,
    Add,
    Subtract,
    Concatenate,
    Multiply,
    Divide,
}

impl Infix {
    pub(crate) fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide)
    }

    pub(crate) fn is_comparison(self) -> bool {
        use Infix::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }
}

/// The operation that takes a key's value directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OperandUse {
    /// None: the value is assigned, for example.
    Copy,
    Prefix(Prefix),
    /// An operator, and its other operand.
    Infix(Infix, Operand),
    /// A compound assignment, and its other operand.
    Update(Infix, Operand),
    /// The result of a condition.
    Condition,
    /// The first operand of `?:`.
    BranchSelector,
    PoseArgument,
    PlaceName,
}

/// What is known of an operand at load time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Number,
    /// A string literal that is no number.
    Text,
    Key(Slot),
    Unknown,
}

impl OperandUse {
    /// Returns whether this is `==` or `!=` with an operand that `is_match` accepts.
    pub(crate) fn is_equality_test(self, is_match: impl Fn(Operand) -> bool) -> bool {
        matches!(self, Self::Infix(Infix::Equal | Infix::NotEqual, other) if is_match(other))
    }

    pub(crate) fn is_concatenation(self) -> bool {
        matches!(self, Self::Infix(Infix::Concatenate, _))
    }
}
