//! Deserializers for the values of scenario, map and test files. Each validates inside its visitor, so
//! that an error has the value's line.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;

use crate::engine::parse_boolean;
use crate::geometry::Pose;
use crate::literal::{DurationUnit, Target, parse_duration, parse_fraction};
use crate::protocol::DynamicMessage;

/// Deserializes a scalar by passing its trimmed text to `parse`.
pub(crate) fn deserialize_scalar<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    struct ScalarVisitor<F>(F);
    impl<T, F: FnOnce(&str) -> Result<T, String>> Visitor<'_> for ScalarVisitor<F> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a single value")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            self.0(text.trim()).map_err(E::custom)
        }
    }
    deserializer.deserialize_str(ScalarVisitor(parse))
}

/// Deserializes a mapping as `Keys`, and converts it with `validate`.
pub(super) fn deserialize_mapping<'de, D: Deserializer<'de>, Keys: Deserialize<'de>, T>(
    deserializer: D,
    validate: fn(Keys) -> Result<T, String>,
) -> Result<T, D::Error> {
    struct MappingVisitor<Keys, T>(fn(Keys) -> Result<T, String>);
    impl<'de, Keys: Deserialize<'de>, T> Visitor<'de> for MappingVisitor<Keys, T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("`key: value` pairs")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            self.0(Keys::deserialize(MapAccessDeserializer::new(map))?).map_err(de::Error::custom)
        }
    }
    deserializer.deserialize_map(MappingVisitor(validate))
}

pub(crate) fn deserialize_positive<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<f64, D::Error> {
    deserialize_scalar(deserializer, |text| {
        let number = text.parse().ok().filter(|number| (1e-3..=1e4).contains(number));
        number.ok_or_else(|| format!("`{text}` is not a number from 0.001 to 10000"))
    })
}

/// Deserializes a fraction, written as `0.25` or `25%`.
pub(super) fn deserialize_fraction<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<f64, D::Error> {
    deserialize_scalar(deserializer, parse_fraction)
}

pub(crate) fn deserialize_some_fraction<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<f64>, D::Error> {
    deserialize_fraction(deserializer).map(Some)
}

/// Deserializes the value of an optional key. Unlike `Option`, it rejects a key with no value.
pub(crate) fn deserialize_some<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Deserializes the value of an optional key as a string that is not empty.
pub(crate) fn deserialize_name<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    deserialize_scalar(deserializer, |text| match text {
        "" => Err("the key has no value".into()),
        text => Ok(Some(text.into())),
    })
}

pub(super) fn default_probability() -> f64 {
    1.0
}

pub(super) fn deserialize_bool<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<bool, D::Error> {
    deserialize_scalar(deserializer, parse_boolean)
}

/// Deserializes an enum variant by name, ignoring case and treating spaces and hyphens as `_`.
pub(super) fn deserialize_variant<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<T, D::Error> {
    deserialize_scalar(deserializer, |text| {
        let name = text.to_lowercase().replace([' ', '-'], "_");
        T::deserialize(StrDeserializer::<de::value::Error>::new(&name)).map_err(|e| e.to_string())
    })
}

pub(crate) fn deserialize_some_variant<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    deserialize_variant(deserializer).map(Some)
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, String> {
    parse_duration(text, DurationUnit::Seconds).map_err(|error| error.to_string())
}

pub(crate) fn deserialize_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Duration, D::Error> {
    deserialize_scalar(deserializer, parse_seconds)
}

pub(crate) fn deserialize_some_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    deserialize_scalar(deserializer, parse_seconds).map(Some)
}

/// Deserializes a pose in the map frame, in any syntax of the places file.
pub(super) fn deserialize_pose<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Pose, D::Error> {
    let target = Target::deserialize(deserializer)?;
    match target.frame.as_deref() {
        None | Some("map") => Ok(Pose::from(&target)),
        Some(other) => Err(de::Error::custom(format!("`frame` is `{other}`; expected `map`"))),
    }
}

/// A pose that [`deserialize_pose`] reads, as an item of a collection.
#[derive(Deserialize)]
pub(super) struct MapPose(#[serde(deserialize_with = "deserialize_pose")] pub(super) Pose);

pub(super) fn deserialize_some_pose<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Pose>, D::Error> {
    deserialize_pose(deserializer).map(Some)
}

/// Deserializes the fields of a message. A key may be a path, such as `pose.position.x`.
pub(super) fn deserialize_message<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<DynamicMessage, D::Error> {
    const MAX_PATH_DEPTH: usize = 32;
    deserialize_mapping(deserializer, |fields: BTreeMap<String, DynamicMessage>| {
        let mut message = Json::Object(Default::default());
        for (path, value) in &fields {
            if path.split('.').count() > MAX_PATH_DEPTH {
                return Err(format!("a field's path has over {MAX_PATH_DEPTH} parts"));
            } else if value.json().is_null() {
                return Err(format!("the field `{path}` has no value"));
            }
            let field = path.split('.').try_fold(&mut message, |parent, segment| {
                (parent.is_object() || parent.is_null()).then(|| &mut parent[segment])
            });
            let field = field.filter(|field| field.is_null());
            *field.ok_or_else(|| format!("`{path}` overlaps another field"))? =
                value.json().clone();
        }
        Ok(message.into())
    })
}

pub(super) fn deserialize_some_message<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<DynamicMessage>, D::Error> {
    deserialize_message(deserializer).map(Some)
}

/// Deserializes the tree's inputs as port literals. The items of a list are joined by `;`.
pub(crate) fn deserialize_inputs<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    use yaml_serde::Value;
    fn format_literal(value: &Value) -> Option<String> {
        match value {
            Value::Bool(flag) => Some(flag.to_string()),
            Value::Number(number) => Some(number.to_string()),
            Value::String(text) => Some(text.clone()),
            Value::Sequence(items) => {
                Some(items.iter().map(format_literal).collect::<Option<Vec<_>>>()?.join(";"))
            }
            _ => None,
        }
    }
    deserialize_mapping(deserializer, |inputs: BTreeMap<String, Value>| {
        let literals = inputs.into_iter().map(|(key, value)| match format_literal(&value) {
            Some(text) => Ok((key, text)),
            None => {
                Err(format!("the input `{key}` is not a string, a number, a boolean or a list"))
            }
        });
        literals.collect()
    })
}
