//! The schema of one entry of a nodes file.

use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};

use crate::literal::NamedEntries;
use crate::protocol::DynamicMessage;

/// A validation error in a declaration.
#[derive(Clone)]
pub(super) struct DeclarationError {
    /// The keys above `key`, such as `ports` or `feedback.outputs`. Empty if `key` is a key of the
    /// declaration itself.
    pub(super) section: &'static str,
    /// The YAML key at which the error is located, or empty for the whole declaration.
    pub(super) key: String,
    pub(super) message: String,
}

impl DeclarationError {
    pub(super) fn new(key: &str, message: impl Into<String>) -> Self {
        Self::in_section("", key, message)
    }

    pub(super) fn in_section(section: &'static str, key: &str, message: impl Into<String>) -> Self {
        Self { section, key: key.into(), message: message.into() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a leaf, with keys like `action` and `name`")]
pub(super) struct Declaration {
    action: Option<String>,
    service: Option<String>,
    publish: Option<String>,
    wait_for: Option<String>,
    test: Option<String>,
    /// The name of the action, service or topic.
    pub(super) name: String,
    pub(super) help: Option<String>,
    pub(super) motion: Option<bool>,
    #[serde(default)]
    pub(super) navigates: bool,
    #[serde(default)]
    pub(super) optional: bool,
    pub(super) repeatable: Option<bool>,
    pub(super) latched: Option<bool>,
    pub(super) when_unknown: Option<String>,
    #[serde(default)]
    pub(super) ports: NamedEntries<PortEntry>,
    #[serde(default)]
    pub(super) fields: NamedEntries<DynamicMessage>,
    #[serde(default)]
    pub(super) outputs: NamedEntries<String>,
    pub(super) success: Option<String>,
    pub(super) timeout: Option<String>,
    pub(super) feedback: Option<FeedbackDeclaration>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys like `outputs`, `success` and `failure`")]
pub(super) struct FeedbackDeclaration {
    #[serde(default)]
    pub(super) outputs: NamedEntries<String>,
    pub(super) success: Option<String>,
    pub(super) failure: Option<String>,
}

/// The kind of a declared leaf, as selected by the key that holds its interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LeafKind {
    Action,
    Service,
    Publish,
    WaitFor,
    Test,
}

impl LeafKind {
    pub(super) fn sends_message(self) -> bool {
        matches!(self, Self::Action | Self::Service | Self::Publish)
    }
}

impl Declaration {
    /// Returns the leaf's kind, and its interface in the form `package/msg/Name`.
    pub(super) fn parse_interface(&self) -> Result<(LeafKind, String), DeclarationError> {
        let keys = [
            (LeafKind::Action, "action", "action", &self.action),
            (LeafKind::Service, "service", "srv", &self.service),
            (LeafKind::Publish, "publish", "msg", &self.publish),
            (LeafKind::WaitFor, "wait_for", "msg", &self.wait_for),
            (LeafKind::Test, "test", "msg", &self.test),
        ];
        let mut present = keys.iter().filter_map(|key| Some((key, key.3.as_deref()?.trim())));
        let (Some((&(leaf_kind, key, category, _), text)), None) = (present.next(), present.next())
        else {
            let error = "expected exactly one of the keys `action`, `service`, `publish`, \
                         `wait_for` and `test`";
            return Err(DeclarationError::new("", error));
        };
        let (package, name) = match text.replace("::", "/").split('/').collect::<Vec<_>>()[..] {
            [package, name] => (package.to_owned(), name.to_owned()),
            [package, middle, name] if middle == category => (package.to_owned(), name.to_owned()),
            _ => {
                return Err(DeclarationError::new(
                    key,
                    format!("`{text}` is not a type like my_package/{category}/Name"),
                ));
            }
        };
        Ok((leaf_kind, format!("{package}/{category}/{name}")))
    }
}

/// A declared port, written as a field path alone or as a map of keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(super) struct PortEntry {
    pub(super) field: Option<String>,
    #[serde(rename = "type")]
    pub(super) type_name: Option<String>,
    pub(super) default: Option<String>,
    #[serde(default)]
    pub(super) optional: bool,
    pub(super) help: Option<String>,
}

impl<'de> Deserialize<'de> for PortEntry {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for PortEntry {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name, or keys like `field` and `default`")
    }

    fn visit_str<E>(self, field: &str) -> Result<Self, E> {
        Ok(Self { field: Some(field.into()), ..self })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        Self::deserialize(MapAccessDeserializer::new(map))
    }
}
