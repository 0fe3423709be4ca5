//! The errors of the commands, and their exit code.

use std::io;
use std::path::PathBuf;

use super::counts::format_diagnostic_counts;
use crate::settings::SettingError;
use crate::sim::ScenarioError;

/// The exit code for an invalid tree, input or configuration.
pub(super) const EXIT_BAD_INPUT: u8 = 2;

/// The reason why a command failed.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("error: cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("error: {0}")]
    Usage(String),
    #[error("{0}\n\nthe tree cannot run: {counts}", counts = format_diagnostic_counts(.0))]
    Tree(#[from] crate::Diagnostics),
    #[error("error: {0}")]
    Places(#[from] crate::literal::PlacesError),
    #[error("error: {0}")]
    Nodes(#[from] crate::literal::YamlError),
    #[error("error: {0}")]
    Sim(#[from] SetupError),
    #[error("error: {file}: {1}", file = .0.display())]
    Recording(PathBuf, crate::record::ReadError),
    #[error("error: {file}: cannot write the file: {1}", file = .0.display())]
    File(PathBuf, io::Error),
    #[error("{0}\nnote: in the test {1}")]
    Test(Box<Error>, String),
}

/// An error in the arguments of `navtree sim`.
#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error("{0}: cannot write the SVG file: {1}")]
    Svg(PathBuf, io::Error),
}
