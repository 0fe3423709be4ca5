//! The meaning of tags and attributes in BehaviorTree.CPP's XML format.

use std::fmt;

use super::{Attribute, Element};

/// A major version of BehaviorTree.CPP's XML format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum Version {
    V3 = 3,
    V4 = 4,
}

impl Version {
    /// Returns whether a file of version `file` may use a name that exists only in version `only`.
    /// A file of undetermined version runs as version 4.
    pub(crate) fn allows(file: Option<Self>, only: Option<Self>) -> bool {
        only.is_none_or(|only| only == file.unwrap_or(Self::V4))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", *self as u8)
    }
}

impl<'a> Element<'a> {
    /// Returns whether the node's type, or its tree, is given by an `ID` attribute.
    pub(crate) fn is_long_form(self) -> bool {
        matches!(self.tag(), "Action" | "Condition" | "Control" | "Decorator") || self.is_subtree()
    }

    pub(crate) fn is_subtree(self) -> bool {
        matches!(self.tag(), "SubTree" | "SubTreePlus")
    }

    /// Returns the node's type name, or the tree ID of a SubTree.
    pub(crate) fn type_name(self) -> &'a str {
        if self.is_long_form() { self.value("ID").unwrap_or(self.tag()) } else { self.tag() }
    }

    /// Returns the node's `name` attribute, or else its type name.
    pub(crate) fn name(self) -> &'a str {
        self.non_blank_attribute("name").map_or_else(|| self.type_name(), |name| name.value)
    }

    /// Returns the attribute `name`, unless it is missing or [blank](Attribute::is_blank).
    pub(crate) fn non_blank_attribute(self, name: &str) -> Option<Attribute<'a>> {
        self.attribute(name).filter(|attribute| !attribute.is_blank())
    }

    /// Returns the attributes that are ports. Editors store metadata in those that start with `_`.
    pub(crate) fn ports(self) -> impl Iterator<Item = Attribute<'a>> {
        self.attributes().filter(|Attribute { name, .. }| {
            !name.starts_with('_') && !matches!(*name, "name" | "ID")
        })
    }
}

impl Attribute<'_> {
    /// Returns whether the value is empty or whitespace, which is how editors save an unset port.
    pub(crate) fn is_blank(&self) -> bool {
        self.value.trim_ascii_start().is_empty()
    }
}

/// Returns the blackboard key that the value `text` of `port` refers to, if it is `{key}`, `{=}`,
/// or version 3's `${key}`.
pub(crate) fn parse_key_reference<'a>(
    text: &'a str,
    port: &'a str,
    version: Option<Version>,
) -> Option<&'a str> {
    let text = text.trim();
    let braced = text.strip_prefix('$').filter(|_| version == Some(Version::V3)).unwrap_or(text);
    match braced.strip_circumfix('{', '}').map(str::trim) {
        Some("=") => Some(port),
        Some("") => None,
        None if text == "=" => Some(port),
        key => key,
    }
}

/// Returns the help for an invalid literal `text`, if it looks like a key.
pub(crate) fn suggest_braces(text: &str) -> Option<String> {
    let key = text.trim().trim_start_matches(['$', '{']).trim_end_matches('}');
    let is_number = key.parse::<f64>().is_ok();
    let is_key = key.starts_with(|first: char| first.is_alphabetic() || "_@".contains(first))
        && key.chars().skip(1).all(|next| next.is_alphanumeric() || next == '_');
    (is_key && !is_number).then(|| format!("to read the key `{key}`, write `{{{key}}}`"))
}
