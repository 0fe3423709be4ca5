//! Writes JSON into messages, and reads the selected fields of messages as JSON.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value as Json};

use super::message::{Accessor, Field, FieldMut, Message, Scalar, Shape};
use super::types::MessageType;
use crate::protocol::{DynamicMessage, FieldSelection};

/// The most memory that the fields read from one message may take. It holds a path of 20,000 poses.
const MAX_BYTE_COUNT: usize = 32 << 20;
/// The approximate size of a JSON value with its key.
const VALUE_BYTE_COUNT: usize = 96;

impl Message {
    /// Creates a message as [`FieldMut::write_json`] writes it.
    pub(in crate::ros) fn from_json(message_type: MessageType, json: &Json) -> Result<Self> {
        let mut message = Self::new(message_type);
        message.root_mut().write_json(json)?;
        Ok(message)
    }
}

impl FieldMut<'_> {
    /// Writes `json`. A member or an item that is absent or `null` keeps its value, and a member
    /// that the type lacks is ignored.
    pub(in crate::ros) fn write_json(&mut self, json: &Json) -> Result<()> {
        match (self.shape(), json) {
            (Shape::Missing, _) | (_, Json::Null) => Ok(()),
            (shape @ Shape::Message(_), _) => {
                let members =
                    json.as_object().with_context(|| format!("`{json}` is not a message"))?;
                shape.members().try_for_each(|(name, accessor)| match members.get(name) {
                    Some(value) => {
                        self.at(accessor).write_json(value).with_context(|| format!("in `{name}`"))
                    }
                    None => Ok(()),
                })
            }
            (Shape::List(_), _) => {
                let items = json.as_array().with_context(|| format!("`{json}` is not a list"))?;
                self.resize(items.len())?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, item)| self.item(index).write_json(item))
            }
            (Shape::Scalar(_), _) => {
                let result = to_scalar(json).context("the field is no list or message");
                result
                    .and_then(|scalar| self.set(scalar))
                    .with_context(|| format!("cannot write `{json}`"))
            }
        }
    }
}

fn to_scalar(json: &Json) -> Option<Scalar<'_>> {
    Some(match json {
        Json::Bool(flag) => Scalar::Boolean(*flag),
        Json::String(text) => Scalar::String(text.into()),
        Json::Number(number) if let Some(integer) = number.as_i128() => Scalar::Integer(integer),
        _ => Scalar::Float(DynamicMessage::float_in(json)?),
    })
}

/// A [`FieldSelection`] that is resolved to offsets in one message type.
pub(super) enum Projection {
    All,
    Members(Vec<(&'static str, Accessor, Projection)>),
    Items(Vec<(usize, Projection)>),
}

impl Projection {
    /// Resolves `selection` in `shape`, omitting the fields that it lacks. `None` selects all.
    pub(super) fn new(shape: Shape, selection: Option<&FieldSelection>) -> Self {
        selection.map_or(Self::All, |selection| Self::resolve(shape, selection.paths().collect()))
    }

    /// Selects each member of `shape` except `excluded_name`.
    pub(super) fn without_member(shape: Shape, excluded_name: &str) -> Self {
        let members = shape.members().filter(|(name, _)| *name != excluded_name);
        Self::Members(members.map(|(name, accessor)| (name, accessor, Self::All)).collect())
    }

    fn resolve(shape: Shape, paths: Vec<&str>) -> Self {
        if paths.contains(&"") {
            return Self::All;
        }
        let mut subpaths = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            let (first, rest) = path.split_once('.').unwrap_or((path, ""));
            subpaths.entry(first).or_default().push(rest);
        }
        if let Shape::List(_) = shape {
            let items = subpaths.into_iter().filter_map(|(index, paths)| {
                Some((index.parse().ok()?, Self::resolve(shape.item(), paths)))
            });
            return Self::Items(items.collect());
        }
        let members = shape.members().filter_map(|(name, accessor)| {
            Some((name, accessor, Self::resolve(accessor.shape, subpaths.remove(name)?)))
        });
        Self::Members(members.collect())
    }

    /// Returns the selected fields of `message`, and their approximate size in bytes. Fails if that
    /// exceeds `MAX_BYTE_COUNT`.
    pub(super) fn read(&self, message: Field) -> Result<(DynamicMessage, usize)> {
        let mut byte_count = 0;
        Ok((self.read_json(message, &mut byte_count)?.into(), byte_count))
    }

    fn read_json(&self, field: Field, byte_count: &mut usize) -> Result<Json> {
        let scalar = field.scalar();
        let string_length = if let Some(Scalar::String(text)) = &scalar { text.len() } else { 0 };
        *byte_count += VALUE_BYTE_COUNT + string_length;
        ensure!(
            *byte_count
                + field.item_count() * usize::from(matches!(self, Self::All)) * VALUE_BYTE_COUNT
                <= MAX_BYTE_COUNT,
            "the fields that the tree reads exceed {} MiB; name a smaller part of the message",
            MAX_BYTE_COUNT >> 20
        );
        let mut members = Map::new();
        match (self, scalar) {
            (_, Some(Scalar::Boolean(flag))) => return Ok(flag.into()),
            (_, Some(Scalar::Float(number))) => return Ok(DynamicMessage::encode_float(number)),
            (_, Some(Scalar::Integer(number))) => return Ok(serde_json::to_value(number)?),
            (_, Some(Scalar::String(text))) => return Ok(text.into()),
            (Self::All, None) if matches!(field.shape(), Shape::List(_)) => {
                return field.items().map(|item| self.read_json(item, byte_count)).collect();
            }
            (Self::All, None) => {
                for (name, accessor) in field.shape().members() {
                    members.insert(name.into(), self.read_json(field.at(accessor), byte_count)?);
                }
            }
            (Self::Members(selected), None) => {
                for &(name, accessor, ref projection) in selected {
                    members
                        .insert(name.into(), projection.read_json(field.at(accessor), byte_count)?);
                }
            }
            (Self::Items(selected), None) => {
                for (index, projection) in
                    selected.iter().filter(|(index, _)| *index < field.item_count())
                {
                    members.insert(
                        index.to_string(),
                        projection.read_json(field.item(*index), byte_count)?,
                    );
                }
            }
        }
        Ok(members.into())
    }
}

impl Field<'_> {
    /// Returns all fields. Fails for a message that is too large.
    pub(in crate::ros) fn read_all(self) -> Result<DynamicMessage> {
        Ok(Projection::All.read(self)?.0)
    }
}
