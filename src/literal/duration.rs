//! Duration literals: `500ms`, `10s`, `2min`, or a number without a unit.

use std::time::Duration;

use super::{parse_number, strip_unit};

/// The unit of a duration that is written as a bare number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum DurationUnit {
    Milliseconds,
    Seconds,
}

impl DurationUnit {
    fn nanos(self) -> f64 {
        match self {
            Self::Milliseconds => 1e6,
            Self::Seconds => 1e9,
        }
    }
}

/// An error from parsing a duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs)]
pub enum DurationError {
    #[error("`{0}` is not a duration; write it like 500ms, 10s or 2min")]
    Malformed(String),
    #[error("the duration `{0}` is negative")]
    Negative(String),
    #[error("the duration `{0}` exceeds the maximum of 100 years")]
    TooLong(String),
}

const NANOS_PER_UNIT: [(&str, f64); 6] =
    [("ms", 1e6), ("msec", 1e6), ("s", 1e9), ("sec", 1e9), ("min", 60e9), ("h", 3600e9)];
const MAX_NANOS: f64 = 100.0 * 365.0 * 24.0 * 3600e9;

/// Parses a duration. A number without a unit is in `default_unit`.
pub fn parse_duration(text: &str, default_unit: DurationUnit) -> Result<Duration, DurationError> {
    let text = text.trim();
    let nanos = [("", default_unit.nanos())]
        .iter()
        .chain(&NANOS_PER_UNIT)
        .find_map(|(unit, nanos)| Some(parse_number(strip_unit(text, unit)?)? * nanos))
        .ok_or_else(|| DurationError::Malformed(text.into()))?;
    if nanos < 0.0 {
        Err(DurationError::Negative(text.into()))
    } else if nanos > MAX_NANOS {
        Err(DurationError::TooLong(text.into()))
    } else {
        Ok(Duration::from_nanos(nanos.round() as u64))
    }
}

/// Converts `number` of `unit` to a duration, or returns `None` outside the range that
/// [`parse_duration`] accepts.
pub fn convert_to_duration(number: f64, unit: DurationUnit) -> Option<Duration> {
    let nanos = number * unit.nanos();
    (0.0..=MAX_NANOS).contains(&nanos).then(|| Duration::from_nanos(nanos.round() as u64))
}

/// Formats `duration` for a log message: `24 ms`, `1.5 s`.
pub fn format_duration(duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    if seconds < 0.9995 {
        format!("{:.0} ms", seconds * 1e3)
    } else {
        format!("{} s", (seconds * 100.0).round() / 100.0)
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn parses_units_in_any_case_and_spacing() {
        for (text, millis) in [
            ("500", 500),
            (" 500ms ", 500),
            ("10s", 10_000),
            ("10 S", 10_000),
            ("0.25sec", 250),
            ("2min", 120_000),
            ("1h", 3_600_000),
            ("1e3", 1000),
        ] {
            assert_eq!(
                parse_duration(text, DurationUnit::Milliseconds),
                Ok(Duration::from_millis(millis))
            );
        }
        assert_eq!(parse_duration("1.5", DurationUnit::Seconds), Ok(Duration::from_millis(1500)));
    }

    #[test]
    fn rejects_invalid_durations() {
        let parse = |text| parse_duration(text, DurationUnit::Milliseconds);
        for text in ["", "s", "nan", "infs", "1,5s", "10m", "10é"] {
            assert_matches!(parse(text), Err(DurationError::Malformed(_)), "{text}");
        }
        assert_matches!(parse("-1"), Err(DurationError::Negative(_)));
        assert_matches!(parse("1e300h"), Err(DurationError::TooLong(_)));
    }
}
