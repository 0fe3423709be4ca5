//! Tests of users' trees: simulated runs, and expectations about them.
//!
//! Expectations are evaluated while a run proceeds, so an endless tree needs no history.

mod coverage;
mod expectations;
mod file;
mod goal_fields;
mod mismatch;
mod missions;
mod mocks;
mod monitors;
mod observation;
mod pattern;
mod pattern_keys;
mod run_observer;
mod runner;
mod scenario_layers;
mod values;

pub(crate) use coverage::{Coverage, CoverageCounts};
pub(crate) use file::{TestCase, TestFile};
pub(crate) use mismatch::Mismatch;
pub(crate) use runner::{RunReport, TestReport, TestRunner};
pub(crate) use scenario_layers::ScenarioCache;
