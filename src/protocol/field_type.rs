//! The types of ROS messages and of their fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// The type of a ROS message, or of one of its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum FieldType {
    /// Accepts any value.
    Unknown,
    Boolean,
    Integer {
        min: i64,
        max: u64,
    },
    Float32,
    Float64,
    Text {
        max_length: Option<usize>,
    },
    /// A `wstring`, whose bound counts UTF-16 code units.
    WideText {
        max_length: Option<usize>,
    },
    /// A fixed-size array has equal bounds.
    List {
        item: Box<Self>,
        min_length: usize,
        max_length: Option<usize>,
    },
    Message(BTreeMap<String, Self>),
}

/// Infers the type from a message with default values, which shows no ranges or bounds.
impl From<Json> for FieldType {
    fn from(default: Json) -> Self {
        match default {
            Json::Null => Self::Unknown,
            Json::Bool(_) => Self::Boolean,
            Json::Number(number) if number.is_f64() => Self::Float64,
            Json::Number(_) => Self::Integer { min: i64::MIN, max: u64::MAX },
            Json::String(_) => Self::Text { max_length: None },
            Json::Array(mut items) => Self::List {
                min_length: items.len(),
                max_length: Some(items.len()).filter(|&length| length > 0),
                item: Box::new(items.pop().unwrap_or_default().into()),
            },
            Json::Object(members) => Self::Message(
                members.into_iter().map(|(name, member)| (name, member.into())).collect(),
            ),
        }
    }
}
