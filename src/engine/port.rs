//! Port declarations, and how port values are read.

mod types;

use super::blackboard::{Blackboard, Slot};
use super::{Object, Value, ValueType};
use crate::failure::{Failure, Reason};
use crate::literal::{DurationUnit, Places};
use crate::syntax::{Attribute, Element, Version};

/// A type that a port's value can have.
pub trait PortValue: Clone + Send + Sync + 'static {
    /// The type's name in messages and in the manual.
    const NAME: &'static str;
    /// The blackboard type. Ports with incompatible blackboard types may not share a key.
    const VALUE_TYPE: ValueType;

    /// Parses `text`. The error message quotes it.
    fn parse(text: &str, context: ParseContext) -> Result<Self, String>;

    /// Converts the blackboard `value`.
    fn from_value(value: &Value, context: ParseContext) -> Result<Self, String> {
        convert_via_string(value, context)
    }

    /// Implements [`Self::from_value`] for a type that entries store as an object.
    fn from_object(value: &Value, context: ParseContext) -> Result<Self, String>
    where
        Self: Object,
    {
        value.downcast().cloned().map_or_else(|| convert_via_string(value, context), Ok)
    }
}

fn convert_via_string<T: PortValue>(value: &Value, context: ParseContext) -> Result<T, String> {
    match value {
        Value::String(text) => T::parse(text, context),
        Value::Integer(number) => T::parse(&number.to_string(), context),
        Value::Float(number) => T::parse(&number.to_string(), context),
        Value::Object(_) => Err(format!("{} is not of type {}", value.to_quoted_string(), T::NAME)),
    }
}

/// The context in which a port's value is parsed.
#[derive(Clone, Copy, Debug)]
pub struct ParseContext<'a> {
    /// The named poses.
    pub places: &'a Places,
    /// The unit of a duration that has no suffix.
    pub default_unit: DurationUnit,
}

/// Whether a node reads or writes a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum PortDirection {
    Input,
    Output,
    InOut,
}

/// The declaration of one attribute of a node type.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// The attribute's name.
    pub name: &'static str,
    /// The description for the manual.
    pub help: &'static str,
    /// The [`PortValue::NAME`] of the port's type.
    pub type_name: &'static str,
    /// The [`PortValue::VALUE_TYPE`] of the port's type.
    pub value_type: ValueType,
    /// Whether the node reads or writes the port.
    pub direction: PortDirection,
    /// The value if the attribute is missing: a literal or a `{key}`.
    pub default: Option<&'static str>,
    /// Whether the attribute is required.
    pub is_required: bool,
    /// The unit of a duration that has no suffix.
    pub default_unit: DurationUnit,
    /// Whether the node fails if the port's entry has no value.
    pub needs_value: bool,
    /// The only format version that has this port, or `None` if both do.
    pub version: Option<Version>,
    /// Whether a blank attribute is a value although the port is optional.
    accepts_blank: bool,
    check: fn(&Value, ParseContext) -> Result<(), String>,
}

impl Port {
    /// Declares a required input port of type `T`.
    pub const fn new<T: PortValue>(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            help,
            type_name: T::NAME,
            value_type: T::VALUE_TYPE,
            needs_value: true,
            version: None,
            direction: PortDirection::Input,
            default: None,
            is_required: true,
            default_unit: DurationUnit::Milliseconds,
            accepts_blank: false,
            check: |value, context| T::from_value(value, context).map(drop),
        }
    }

    /// Makes the port optional.
    pub const fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }

    /// Makes the port optional, with the value `default`.
    pub const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self.optional() }
    }

    /// Makes seconds the unit of a duration that has no suffix.
    pub const fn in_seconds(self) -> Self {
        Self { default_unit: DurationUnit::Seconds, ..self }
    }

    /// Declares that the node handles an entry that has no value.
    pub const fn may_be_unset(self) -> Self {
        Self { needs_value: false, ..self }
    }

    /// Makes a blank attribute of an optional port a value, instead of an omitted port.
    pub const fn accepting_blank(self) -> Self {
        Self { accepts_blank: true, ..self }
    }

    /// Lets the port share its key with ports of any type.
    pub const fn untyped(self) -> Self {
        Self { value_type: ValueType::Any, ..self }
    }

    /// Makes it a port that the node reads and then writes.
    pub const fn in_out(self) -> Self {
        Self { direction: PortDirection::InOut, ..self }
    }

    /// Makes it an optional output port.
    pub const fn output(self) -> Self {
        Self { direction: PortDirection::Output, ..self.optional() }
    }

    /// Restricts the port to one `version` of the format.
    pub(crate) const fn only_in(self, version: Version) -> Self {
        Self { version: Some(version), ..self }
    }

    /// Overrides the type name that messages and the manual show.
    pub const fn with_type_name(self, type_name: &'static str) -> Self {
        Self { type_name, ..self }
    }

    /// Returns the attribute that sets the port on `element`. A blank one counts as omitted, unless
    /// the port requires a string, which may be empty.
    pub(super) fn find_attribute<'a>(&self, element: Element<'a>) -> Option<Attribute<'a>> {
        let requires_string =
            self.is_required && matches!(self.value_type, ValueType::String | ValueType::Any);
        let attribute = element.attribute(self.name)?;
        (self.accepts_blank || requires_string || !attribute.is_blank()).then_some(attribute)
    }

    /// Checks that `value` converts to the port's type.
    pub(crate) fn validate_value(&self, value: &Value, places: &Places) -> Result<(), String> {
        (self.check)(value, self.parse_context(places))
    }

    pub(super) fn parse_context<'a>(&self, places: &'a Places) -> ParseContext<'a> {
        ParseContext { places, default_unit: self.default_unit }
    }
}

/// The source of a port's value on one node. [`Context::read`](super::Context::read) reads it.
#[derive(Clone, Debug)]
pub struct Input<T>(pub(super) InputSource<T>);

#[derive(Clone, Debug)]
pub(super) enum InputSource<T> {
    Literal(T),
    Entry(Slot, &'static Port),
    /// The loader has reported an error, so the tree never runs.
    Invalid,
}

impl<T: PortValue> Input<T> {
    /// Returns the value if it is a literal.
    #[inline]
    pub fn constant(&self) -> Option<&T> {
        match &self.0 {
            InputSource::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// Returns the slot if the port refers to an entry.
    pub(crate) fn slot(&self) -> Option<Slot> {
        match self.0 {
            InputSource::Entry(slot, _) => Some(slot),
            _ => None,
        }
    }

    /// Returns the value or its parse error, or `None` if the entry has no value.
    #[inline]
    pub(super) fn lookup(
        &self,
        blackboard: &Blackboard,
        places: &Places,
    ) -> Option<Result<T, String>> {
        match &self.0 {
            InputSource::Literal(value) => Some(Ok(value.clone())),
            InputSource::Entry(slot, port) => {
                Some(T::from_value(blackboard.get(*slot)?, port.parse_context(places)))
            }
            InputSource::Invalid => None,
        }
    }

    #[inline]
    pub(super) fn read(&self, blackboard: &Blackboard, places: &Places) -> Result<T, Failure> {
        match self.lookup(blackboard, places) {
            Some(Ok(value)) => Ok(value),
            other => Err(self.create_failure(blackboard, other.and_then(Result::err))),
        }
    }

    #[cold]
    fn create_failure(&self, blackboard: &Blackboard, reason: Option<String>) -> Failure {
        let InputSource::Entry(slot, port) = self.0 else {
            unreachable!("a literal is always there, and a tree with errors never runs")
        };
        let reason = reason.as_deref().unwrap_or("it has no value");
        let text = format!("`{}` reads {{{}}}, but {reason}", port.name, blackboard.key(slot));
        Failure::new(Reason::BadValue, text)
    }
}

impl<T> From<T> for Input<T> {
    fn from(value: T) -> Self {
        Self(InputSource::Literal(value))
    }
}
