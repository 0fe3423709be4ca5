//! The errors of loading a scenario or its map.

use std::io;
use std::path::PathBuf;

use crate::literal::YamlError;

/// An error from loading a scenario or its map.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs)]
pub enum ScenarioError {
    #[error(transparent)]
    Yaml(#[from] YamlError),
    #[error("{0}: cannot read the map's image: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0}: not a PGM, PNG or BMP image of at most 8192 pixels a side: {1}")]
    Image(PathBuf, image::ImageError),
}
