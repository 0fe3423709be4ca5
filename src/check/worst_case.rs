//! The worst-case duration of a tree.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::analysis::AnalyzedNode;
use crate::engine::DurationBound;
use crate::literal::format_duration;

/// The worst-case duration of a tree, excluding the time between ticks and the time to stop the
/// robot.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[expect(missing_docs)]
pub enum WorstCase {
    /// The tree finishes within `seconds`.
    Bounded { seconds: f64 },
    /// The bound is a value that `node` reads from the blackboard.
    Computed { node: String, file: String, line: usize },
    /// The bound follows from `parameter`, which limits `node`.
    #[serde(rename = "computed")]
    Configured { node: String, file: String, line: usize, parameter: &'static str },
    /// The node `node` can run forever.
    Unbounded { node: String, file: String, line: usize },
}

impl WorstCase {
    pub(super) fn from_root(root: AnalyzedNode) -> Self {
        let cause = root.node_at(root.max_duration.cause).element();
        let (node, file, line) =
            (cause.name().into(), cause.span().source.name.clone(), || cause.span().line());
        match root.max_duration.duration {
            DurationBound::Known(duration) => Self::Bounded { seconds: duration.as_secs_f64() },
            DurationBound::ServerTimeout => {
                Self::Configured { node, file, line: line(), parameter: "server_timeout" }
            }
            DurationBound::Computed => Self::Computed { node, file, line: line() },
            DurationBound::Unbounded => Self::Unbounded { node, file, line: line() },
        }
    }
}

impl fmt::Display for WorstCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bounded { seconds } => f.write_str(&format_duration(
                Duration::try_from_secs_f64(*seconds).unwrap_or(Duration::MAX),
            )),
            Self::Computed { node, file, line } => {
                write!(f, "set by what `{node}` ({file}:{line}) reads from the blackboard")
            }
            Self::Configured { node, file, line, parameter } => {
                write!(
                    f,
                    "set by the parameter `{parameter}`, which limits `{node}` ({file}:{line})"
                )
            }
            Self::Unbounded { node, file, line } => {
                write!(f, "unbounded, as `{node}` ({file}:{line}) can run for ever")
            }
        }
    }
}
