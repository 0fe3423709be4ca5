//! Blackboard values and their types.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Object;

/// Numbers that differ by no more than this are equal, in scripts and in a Switch.
const EPSILON: f64 = f32::EPSILON as f64;

/// A number, a string or an object. Ports parse strings into their own types.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub enum Value {
    Integer(i64),
    Float(f64),
    String(Arc<str>),
    Object(Arc<dyn Object>),
}

impl Value {
    /// Wraps a pose, a path or a value of any other type.
    pub fn object(object: impl Object) -> Self {
        Self::Object(Arc::new(object))
    }

    /// Returns the object if it is a `T`.
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (&**object as &dyn Any).downcast_ref()
    }

    /// Parses `text` as an integer or a finite float.
    pub(crate) fn parse_number(text: &str) -> Option<Self> {
        let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float);
        text.parse().ok().map(Self::Integer).or_else(float)
    }

    /// Returns the value if it is a number.
    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            // Listing the other variants makes the compiler emit a jump table.
            _ => None,
        }
    }

    /// Returns the value if it is a number with no fractional part.
    #[inline]
    pub(crate) fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => Some(number),
            Self::Float(number) => Some(number as i64).filter(|&integer| integer as f64 == number),
            Self::String(_) | Self::Object(_) => None,
        }
    }

    /// Converts the value to a number. A string converts to its longest numeric prefix.
    pub(crate) fn coerce_to_number(&self) -> Result<f64, String> {
        let Self::String(text) = self else {
            return self
                .as_number()
                .ok_or_else(|| format!("{} is not a number", self.to_quoted_string()));
        };
        match &**text {
            "true" => Some(1.0),
            "false" => Some(0.0),
            _ => parse_decimal_prefix(text),
        }
        .ok_or_else(|| format!("the string '{text}' is not a number"))
    }

    /// Converts the value to the boolean result of a condition.
    #[inline]
    pub(crate) fn to_bool(&self) -> Result<bool, String> {
        match *self {
            Self::Integer(number @ (0 | 1)) => Ok(number == 1),
            Self::Float(number) if number >= 0.0 || number.is_nan() => Ok(number != 0.0),
            _ => Err(self.format_condition_error()),
        }
    }

    #[cold]
    fn format_condition_error(&self) -> String {
        format!("{} is neither true nor false; compare it with something", self.to_quoted_string())
    }

    /// Converts the value to the type of `previous`, which it replaces. The first number in an
    /// entry determines whether it holds integers.
    #[inline]
    pub(crate) fn convert_like(&self, previous: &Self) -> Option<Self> {
        match (previous, self) {
            (Self::Integer(_), _) => self.as_integer().map(Self::Integer),
            (Self::Float(_), _) => self.as_number().map(Self::Float),
            (Self::String(_), Self::Integer(_) | Self::Float(_)) => None,
            _ => Some(self.clone()),
        }
    }

    /// Formats the value as a script literal, for messages.
    pub(crate) fn to_quoted_string(&self) -> String {
        match self {
            Self::Integer(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::String(text) => format!("'{text}'"),
            Self::Object(object) => format!("`{}`", object.format_summary()),
        }
    }
}

/// Parses all of `text` as C++'s `std::from_chars` does, which takes no leading `+`.
pub(crate) fn parse_decimal(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Parses the longest prefix of `text` that is a decimal number.
pub(super) fn parse_decimal_prefix(text: &str) -> Option<f64> {
    const MAX_NUMBER_LENGTH: usize = 40;
    (1..=text.len().min(MAX_NUMBER_LENGTH)).rev().find_map(|end| parse_decimal(text.get(..end)?))
}

/// Returns whether `left` and `right` differ by at most `EPSILON`.
#[inline]
pub(crate) fn is_nearly_equal(left: f64, right: f64) -> bool {
    (left - right).abs() <= EPSILON
}

/// Formats the value as BehaviorTree.CPP does, so a float has six decimals.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:.6}"),
            Self::String(text) => f.write_str(text),
            Self::Object(object) => f.write_str(&object.format_summary()),
        }
    }
}

/// The blackboard type of a port. The first port that refers to a key declares the entry's type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    /// A value of any type.
    #[default]
    Any,
    /// A string, which any other port may parse.
    String,
    /// An integer.
    Integer,
    /// Any number.
    Float,
    /// True or false.
    Boolean,
    /// A duration.
    Duration,
    /// One pose or several.
    Poses,
    /// One of a fixed set of names.
    Enum,
    /// Any other [`Object`]. Two such ports are compatible if their types have the same name.
    Object,
}

impl ValueType {
    /// Converts `text` to the value that an entry of this type stores.
    pub(crate) fn convert(self, text: &Arc<str>) -> Result<Value, String> {
        let number = || Value::parse_number(text.trim());
        match self {
            Self::Integer => (number().and_then(|number| number.as_integer()).map(Value::Integer))
                .ok_or_else(|| format!("`{text}` is not a whole number")),
            Self::Float => (number().and_then(|number| number.as_number()).map(Value::Float))
                .ok_or_else(|| format!("`{text}` is not a finite number")),
            Self::Boolean => parse_boolean(text).map(|boolean| Value::Integer(boolean.into())),
            _ => Ok(Value::String(text.clone())),
        }
    }
}

pub(crate) fn parse_boolean(text: &str) -> Result<bool, String> {
    match text.trim() {
        token if token == "1" || token.eq_ignore_ascii_case("true") => Ok(true),
        token if token == "0" || token.eq_ignore_ascii_case("false") => Ok(false),
        _ => Err(format!("`{text}` is neither true nor false")),
    }
}
