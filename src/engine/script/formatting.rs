//! The conversion of a script's values to strings.

use std::borrow::Cow;

use crate::engine::Value;

/// 2^53. Every integer of a smaller magnitude is exact as a float.
pub(super) const MAX_EXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Formats `value` as the operator `..` does.
pub(in crate::engine) fn format_value(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        Value::Float(number) => format_shortest(*number).into(),
        _ => value.to_string().into(),
    }
}

/// Formats `number` as an integer if it is an exact one, and otherwise as C++'s `std::to_chars`
/// does: in the shortest form that parses back to it.
fn format_shortest(number: f64) -> String {
    let is_integer = number.fract() == 0.0;
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    } else if is_integer && number.abs() < MAX_EXACT_INTEGER {
        return (number as i64).to_string();
    }
    let fixed = if is_integer { format!("{number:.0}") } else { number.to_string() };
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("`{:e}` writes an exponent");
    let (sign, digits) = exponent.strip_prefix('-').map_or(('+', exponent), |digits| ('-', digits));
    let scientific = format!("{mantissa}e{sign}{digits:0>2}");
    if scientific.len() < fixed.len() { scientific } else { fixed }
}
