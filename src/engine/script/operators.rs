//! The script operators. Every numeric result is a float, as in BehaviorTree.CPP.

use std::cmp::Ordering;

use super::formatting::format_value;
use super::operation::{Infix, Prefix};
use crate::engine::value::{parse_decimal, parse_decimal_prefix};
use crate::engine::{Value, is_nearly_equal};
use crate::syntax::limits::MAX_STRING_BYTES;

pub(super) fn apply_prefix(operator: Prefix, value: &Value) -> Result<f64, String> {
    let result = match (operator, value) {
        (Prefix::Negate, _) => value.as_number().map(|number| -number),
        (Prefix::Complement, _) => value.as_integer().map(|integer| !integer as f64),
        (Prefix::Not, Value::String(text)) => match &**text {
            "true" | "True" | "TRUE" | "1" => Some(0.0),
            "false" | "False" | "FALSE" | "0" => Some(1.0),
            _ => None,
        },
        (Prefix::Not, _) => value.as_number().map(|number| f64::from(number == 0.0)),
    };
    result.ok_or_else(|| {
        let expected = match operator {
            Prefix::Negate => "a number",
            Prefix::Complement => "an integer",
            Prefix::Not => "a number or a boolean",
        };
        format_operand_error(expected, value)
    })
}

/// Applies `operator` to two numbers. Returns `None` if the result is a string, or depends on
/// whether an operand is an integer. [`apply_infix`] handles every case.
#[inline(always)]
pub(super) fn apply_to_floats(operator: Infix, lhs: f64, rhs: f64) -> Option<f64> {
    // BehaviorTree.CPP tests the negation, so every ordering comparison with NaN is true.
    #[expect(clippy::neg_cmp_op_on_partial_ord)]
    Some(match operator {
        Infix::Add => lhs + rhs,
        Infix::Subtract => lhs - rhs,
        Infix::Multiply => lhs * rhs,
        Infix::Divide => lhs / rhs,
        Infix::Equal => f64::from(is_nearly_equal(lhs, rhs)),
        Infix::NotEqual => f64::from(!is_nearly_equal(lhs, rhs)),
        Infix::Less => f64::from(!(lhs >= rhs)),
        Infix::LessOrEqual => f64::from(!(lhs > rhs)),
        Infix::Greater => f64::from(!(lhs <= rhs)),
        Infix::GreaterOrEqual => f64::from(!(lhs < rhs)),
        Infix::Or => f64::from(as_exact_bool(lhs)? | as_exact_bool(rhs)?),
        Infix::And => f64::from(as_exact_bool(lhs)? & as_exact_bool(rhs)?),
        Infix::BitOr | Infix::BitXor | Infix::BitAnd | Infix::Concatenate => return None,
    })
}

/// Converts 0 and 1, which are the only numbers that are a valid condition whatever their type.
#[inline(always)]
pub(super) fn as_exact_bool(number: f64) -> Option<bool> {
    let is_true = number.to_bits() == 1.0_f64.to_bits();
    (is_true || number.to_bits() == 0).then_some(is_true)
}

/// Applies `operator` to operands of any type.
pub(super) fn apply_infix(operator: Infix, left: &Value, right: &Value) -> Result<Value, String> {
    let to_integer =
        |value: &Value| value.as_integer().ok_or_else(|| format_operand_error("an integer", value));
    let apply_converted = |convert: fn(&Value) -> Result<f64, String>| {
        let result = apply_to_floats(operator, convert(left)?, convert(right)?);
        Ok::<_, String>(result.expect("arithmetic and comparisons take any floats"))
    };
    Ok(Value::Float(match (operator, left, right) {
        (Infix::Concatenate, ..) | (Infix::Add, Value::String(_), Value::String(_)) => {
            return concatenate(left, right);
        }
        (Infix::Or, ..) => f64::from(left.to_bool()? | right.to_bool()?),
        (Infix::And, ..) => f64::from(left.to_bool()? & right.to_bool()?),
        (Infix::BitOr, ..) => (to_integer(left)? | to_integer(right)?) as f64,
        (Infix::BitXor, ..) => (to_integer(left)? ^ to_integer(right)?) as f64,
        (Infix::BitAnd, ..) => (to_integer(left)? & to_integer(right)?) as f64,
        (_, Value::String(lhs), Value::String(rhs)) if operator.is_comparison() => {
            f64::from(is_order_accepted(operator, lhs.cmp(rhs)))
        }
        (_, Value::String(_), Value::String(_)) => {
            return Err(format_operand_error("a number", left));
        }
        _ if operator.is_comparison() => apply_converted(Value::coerce_to_number)?,
        _ => apply_converted(convert_arithmetic_operand)?,
    }))
}

/// Applies the operator of a compound assignment, which converts no string to a number.
pub(super) fn apply_update(operator: Infix, left: &Value, right: &Value) -> Result<Value, String> {
    match (left.as_number(), right.as_number()) {
        (Some(_), None) => Err(format_operand_error("a number", right)),
        (None, Some(_)) => Err(format_operand_error("a number", left)),
        _ => apply_infix(operator, left, right),
    }
}

/// Converts an operand of `+ - * /` to a number. A string must be a decimal number as a whole.
pub(super) fn convert_arithmetic_operand(value: &Value) -> Result<f64, String> {
    let number = match value {
        Value::String(text) => parse_decimal(text),
        _ => value.as_number(),
    };
    number.ok_or_else(|| format_operand_error("a number", value))
}

fn is_order_accepted(comparison: Infix, order: Ordering) -> bool {
    match comparison {
        Infix::Equal => order.is_eq(),
        Infix::NotEqual => order.is_ne(),
        Infix::Less => order.is_lt(),
        Infix::LessOrEqual => order.is_le(),
        Infix::Greater => order.is_gt(),
        _ => order.is_ge(),
    }
}

fn concatenate(left: &Value, right: &Value) -> Result<Value, String> {
    let result = [format_value(left), format_value(right)].concat();
    if result.len() > MAX_STRING_BYTES {
        return Err(format!("a string grew beyond {} MiB", MAX_STRING_BYTES >> 20));
    }
    Ok(Value::String(result.into()))
}

/// Returns whether `?:` takes its first branch for the condition `value`.
pub(super) fn selects_first_branch(value: &Value) -> Result<bool, String> {
    let number = match value {
        Value::String(text) => parse_decimal_prefix(text),
        _ => value.as_number(),
    };
    number.map(|number| number != 0.0).ok_or_else(|| format_operand_error("a number", value))
}

#[cold]
fn format_operand_error(expected: &str, actual: &Value) -> String {
    format!("an operator needs {expected}, but got {}", actual.to_quoted_string())
}
