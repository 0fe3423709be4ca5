//! Statistics over many recordings, for `navtree stats`. They do not depend on the order of the
//! files.

mod accumulator;
mod files;
mod results;
mod text;

pub use accumulator::Accumulator;
pub use files::{FileStatistics, find_recordings};
pub use results::{
    LostTime, MissionFailure, NodeStatistics, OutcomeCounts, Percentiles, Statistics,
    TimeoutStatistics, TreeStatistics,
};
pub(crate) use text::{format_fraction, format_seconds};
