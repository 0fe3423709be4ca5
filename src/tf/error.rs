//! The errors of a lookup.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::literal::format_duration;

/// Why a lookup has failed.
#[derive(Debug)]
pub(crate) enum LookupError {
    Disconnected,
    NotFinite,
    Edge { parent: Arc<str>, child: Arc<str>, cause: EdgeError },
}

/// Why one dynamic transform is unusable.
#[derive(Debug)]
pub(crate) enum EdgeError {
    NeverAdvanced,
    Stale { age: Duration, max_age: Duration },
    StampTooOld(Duration),
    StampTooNew(Duration),
    StampInGap(Duration),
}

impl fmt::Display for EdgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, duration, suffix) = match *self {
            Self::NeverAdvanced => return f.write_str("has a stamp that does not advance"),
            Self::Stale { age, max_age } => {
                let [age, max_age] = [age, max_age].map(format_duration);
                return write!(f, "is {age} old (the maximum age is {max_age})");
            }
            Self::StampTooOld(offset) => ("has a history that begins", offset, "after"),
            Self::StampTooNew(offset) => ("has a history that ends", offset, "before"),
            Self::StampInGap(interval) => ("has a gap of", interval, "around"),
        };
        write!(f, "{prefix} {} {suffix} the pose's stamp", format_duration(duration))
    }
}
