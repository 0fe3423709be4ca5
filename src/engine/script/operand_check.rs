//! Tries an operation on a value at load time, so that a bad input fails before any motion.

use super::functions::convert_to_target;
use super::operation::{Infix, Operand, OperandUse};
use super::operators;
use crate::engine::Value;
use crate::literal::Places;

impl OperandUse {
    /// Returns an error if the operation would fail on `value`, or would misread it. `is_number`
    /// tells whether another operand is known to be a number.
    pub(crate) fn validate_value(
        self,
        value: &Value,
        places: &Places,
        is_number: impl Fn(Operand) -> bool,
    ) -> Result<(), String> {
        let reject =
            |expected| format!("expected {expected}, but got {}", value.to_quoted_string());
        // A comparison would read `19lb` as 19 and `1,000` as 1, and is true for NaN.
        let require_number = || match operators::convert_arithmetic_operand(value) {
            Ok(number) if !number.is_nan() => Ok(()),
            _ => Err(reject("a number")),
        };
        let one = Value::Integer(1);
        match self {
            Self::Copy | Self::PlaceName | Self::Infix(Infix::Concatenate, _) => Ok(()),
            Self::Condition | Self::Infix(Infix::And | Infix::Or, _) => {
                value.to_bool().map(drop).map_err(|_| reject("true or false"))
            }
            Self::Infix(operator, other) | Self::Update(operator, other)
                if (operator == Infix::Add || operator.is_comparison()) && !is_number(other) =>
            {
                Ok(())
            }
            Self::Infix(operator, _) => {
                require_number().and(operators::apply_infix(operator, value, &one).map(drop))
            }
            Self::Update(operator, _) => operators::apply_update(operator, value, &one).map(drop),
            Self::Prefix(operator) => operators::apply_prefix(operator, value).map(drop),
            Self::BranchSelector => require_number(),
            Self::PoseArgument => convert_to_target(value, places).map(drop),
        }
    }
}
