//! Parsers for the literals that users write: durations, poses, places and YAML files.

mod duration;
mod escape;
mod json;
mod named;
mod one_or_many;
mod places;
mod rviz_waypoint;
mod target;
mod text_or;
mod yaml;
mod yaml_outline;

pub use duration::{
    DurationError, DurationUnit, convert_to_duration, format_duration, parse_duration,
};
pub use escape::escape_log_text;
pub(crate) use json::strip_json_prefix;
pub(crate) use named::NamedEntries;
pub use one_or_many::OneOrMany;
pub use places::{Places, PlacesError};
pub use target::{Angle, Target, TargetError, parse_angle};
pub(crate) use text_or::TextOr;
pub use yaml::YamlError;
pub(crate) use yaml::{YamlLocation, parse_outline, parse_yaml, read_text};

/// Parses a fraction from 0 to 1, written as `0.25` or `25%`.
pub(crate) fn parse_fraction(text: &str) -> Result<f64, String> {
    let percent = strip_unit(text.trim(), "%").and_then(parse_number);
    let fraction = percent.map(|percent| percent / 100.0).or_else(|| parse_number(text));
    let fraction = fraction.filter(|fraction| (0.0..=1.0).contains(fraction));
    fraction.ok_or_else(|| format!("`{text}` is not a fraction; expected 0 to 1, or 0% to 100%"))
}

/// Parses a finite number, ignoring surrounding whitespace.
fn parse_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// Returns `text` without the suffix `unit`, which is matched case-insensitively.
fn strip_unit<'a>(text: &'a str, unit: &str) -> Option<&'a str> {
    let (number, suffix) = text.split_at_checked(text.len().checked_sub(unit.len())?)?;
    suffix.eq_ignore_ascii_case(unit).then_some(number)
}
