//! Resolves field paths in a message type, and validates values against field types.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::protocol::DynamicMessage;
use crate::protocol::FieldType;
use crate::suggest::format_suggestion;

/// How [`FieldType::check_value`] treats a member that the type lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExtraMembers {
    Reject,
    Ignore,
}

impl FieldType {
    pub(super) fn member(&self, name: &str) -> Option<&Self> {
        let Self::Message(members) = self else { return None };
        members.get(name)
    }

    pub(super) fn member_names(&self) -> impl Iterator<Item = &str> + Clone {
        let members = if let Self::Message(members) = self { Some(members) } else { None };
        members.into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    pub(super) fn item(&self) -> Option<&Self> {
        let Self::List { item, .. } = self else { return None };
        Some(item)
    }

    /// Returns the type's name in a nodes file.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Unknown => "any",
            Self::Boolean => "boolean",
            Self::Integer { .. } => "integer",
            Self::Float32 | Self::Float64 => "number",
            Self::Text { .. } | Self::WideText { .. } => "text",
            Self::List { .. } => "list",
            Self::Message(_) => "message",
        }
    }

    /// Returns the type of the field at `path`.
    pub(super) fn resolve_path(&self, path: &str) -> Result<&Self, String> {
        path.split_terminator('.').try_fold(self, |parent, segment| {
            match (parent, segment.parse()) {
                (Self::Unknown, _) => Ok(parent),
                (Self::List { item, max_length, .. }, Ok::<usize, _>(index)) => match max_length {
                    Some(length) if index >= *length => Err(format!(
                        "the index {index} in `{path}` exceeds the list's {length} items"
                    )),
                    _ => Ok(&**item),
                },
                _ => parent.require_member(segment, path),
            }
        })
    }

    /// Checks that a message of this type can hold every field of `message`.
    pub(crate) fn check_message(&self, message: &DynamicMessage) -> Result<(), String> {
        self.check_value(message.json(), "", ExtraMembers::Reject)
    }

    /// Checks that the field `path`, which has this type, can hold `value` without loss.
    pub(super) fn check_value(
        &self,
        value: &Json,
        path: &str,
        extra_members: ExtraMembers,
    ) -> Result<(), String> {
        match (self, value, DynamicMessage::float_in(value)) {
            (Self::Unknown, ..) | (Self::Boolean, Json::Bool(_), _) => Ok(()),
            (Self::Float32, _, Some(number))
                if number.is_finite() && (number as f32).is_infinite() =>
            {
                Err(format!("`{path}` is a float32, which cannot hold {number:e}"))
            }
            (Self::Float32 | Self::Float64, _, Some(_)) => Ok(()),
            (&Self::Integer { min, max }, Json::Number(number), _)
                if let Some(integer) = number.as_i128() =>
            {
                match (min.into()..=max.into()).contains(&integer) {
                    true => Ok(()),
                    false => Err(format!("`{path}` takes {min} to {max}, not {integer}")),
                }
            }
            (Self::Text { max_length } | Self::WideText { max_length }, Json::String(text), _) => {
                let (length, unit) = match self {
                    Self::WideText { .. } => (text.encode_utf16().count(), "UTF-16 code units"),
                    _ => (text.len(), "bytes"),
                };
                match *max_length {
                    _ if text.contains('\0') => {
                        Err(format!("`{path}` cannot hold a NUL character"))
                    }
                    Some(max_length) if length > max_length => {
                        Err(format!("`{path}` takes at most {max_length} {unit}, not {length}"))
                    }
                    _ => Ok(()),
                }
            }
            (&Self::List { ref item, min_length, max_length }, Json::Array(items), _) => {
                let max_length = max_length.unwrap_or(usize::MAX);
                if !(min_length..=max_length).contains(&items.len()) {
                    let bound = if min_length == max_length { "" } else { "at most " };
                    let length = items.len();
                    return Err(format!("`{path}` takes {bound}{max_length} items, not {length}"));
                }
                items.iter().enumerate().try_for_each(|(index, value)| {
                    item.check_value(value, &format!("{path}.{index}"), extra_members)
                })
            }
            (Self::Message(_), Json::Object(members), None) => {
                members.iter().try_for_each(|(name, value)| {
                    if extra_members == ExtraMembers::Ignore && self.member(name).is_none() {
                        return Ok(());
                    }
                    let path = format!("{path}.{name}");
                    let path = path.trim_start_matches('.');
                    self.require_member(name, path)?.check_value(value, path, extra_members)
                })
            }
            _ => Err(format!("the type of `{path}` is {}, which `{value}` is not", self.name())),
        }
    }

    fn require_member(&self, name: &str, path: &str) -> Result<&Self, String> {
        self.member(name).ok_or_else(|| {
            let names: Vec<_> = self.member_names().collect();
            let hint = match format_suggestion(name, names.iter().copied()) {
                hint if hint.is_empty() && !names.is_empty() => {
                    format!("; there are {}", names.join(", "))
                }
                hint => hint,
            };
            format!("the message has no field `{path}`{hint}")
        })
    }
}
