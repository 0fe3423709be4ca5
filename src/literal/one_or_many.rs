//! A YAML value that is one item or a list of items.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::{
    MapAccessDeserializer, MapDeserializer, SeqAccessDeserializer, StrDeserializer,
};
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The items of a list, or a single string or mapping as the only item. A key with no value is an
/// empty mapping. Unlike an untagged enum, it keeps the line and the cause of an item's error.
#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ItemsVisitor(PhantomData)).map(Self)
    }
}

struct ItemsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ItemsVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one item, or a list of items")
    }

    fn visit_unit<E: Error>(self) -> Result<Vec<T>, E> {
        self.visit_map(MapDeserializer::new(std::iter::empty::<(&str, ())>()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(StrDeserializer::new(text))?])
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
        Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        match Vec::deserialize(SeqAccessDeserializer::new(items))? {
            items if items.is_empty() => Err(Error::custom("the list is empty")),
            items => Ok(items),
        }
    }
}
