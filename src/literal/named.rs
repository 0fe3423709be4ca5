//! A YAML mapping whose keys must be unique, ignoring case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

/// The entries of a mapping in file order, with trimmed keys.
#[derive(Clone, Debug)]
pub(crate) struct NamedEntries<T>(pub(crate) Vec<(String, T)>);

impl<T> Default for NamedEntries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> NamedEntries<T> {
    pub(super) fn into_lowercase_map(self) -> BTreeMap<String, T> {
        self.0.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for NamedEntries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for NamedEntries<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lines of `name: …`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some((name, value)) = map.next_entry::<String, T>()? {
            if !seen.insert(name.trim().to_lowercase()) {
                return Err(A::Error::custom(format!("`{name}` is given twice")));
            }
            self.0.push((name.trim().into(), value));
        }
        Ok(self)
    }
}
