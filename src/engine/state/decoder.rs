//! Deserializes JSON in which `null` may stand for a float that is not finite.
//!
//! serde_json writes such a float as `null`, and then rejects it. One invalid pose from a server
//! must not make a whole snapshot unreadable.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Error, Map, Value as Json};

/// Converts `json` to a `T`. Where `T` has a float, `null` is NaN.
pub(crate) fn decode<T: DeserializeOwned>(json: &Json) -> Result<T, Error> {
    T::deserialize(Decoder(json))
}

struct Decoder<'de>(&'de Json);

fn decode_members<'de>(
    members: &'de Map<String, Json>,
) -> MapDeserializer<'de, impl Iterator<Item = (&'de str, Decoder<'de>)>, Error> {
    MapDeserializer::new(members.iter().map(|(name, value)| (name.as_str(), Decoder(value))))
}

impl<'de> IntoDeserializer<'de, Error> for Decoder<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Decoder<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Json::Array(items) => {
                SeqDeserializer::new(items.iter().map(Decoder)).deserialize_any(visitor)
            }
            Json::Object(members) => decode_members(members).deserialize_any(visitor),
            scalar => scalar.deserialize_any(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_f64(f64::NAN) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// serde_json parses a key that is a number, which [`MapDeserializer`] cannot.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Json::Object(members) => {
                visitor.visit_enum(MapAccessDeserializer::new(decode_members(members)))
            }
            other => other.deserialize_enum(name, variants, visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct struct identifier ignored_any
    }
}
