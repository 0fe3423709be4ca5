//! Why a recording cannot be read or replayed.

use std::io;

use super::FORMAT_VERSION;

/// The reason why a recording cannot be read or replayed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs)]
pub enum ReadError {
    #[error("cannot read the file: {0}")]
    Unreadable(#[from] io::Error),
    #[error("it is not a navtree recording")]
    Foreign,
    #[error(
        "its format has version {}, expected at most {FORMAT_VERSION}; use a later release of navtree",
        .0.escape_debug()
    )]
    Version(String),
    #[error("it is corrupt: {}", crate::literal::escape_log_text(.0))]
    Corrupt(String),
    #[error("it is cut off before its mission's first step")]
    Empty,
    #[error("it continues a long mission without its steps; create a report of it instead")]
    Continuation,
    #[error("its replay starts in the earlier file {0:?} of the same directory: {1}")]
    EarlierFile(String, Box<Self>),
    #[error("its mission cannot be reconstructed:\n{0}")]
    Setup(String),
}

impl ReadError {
    pub(super) fn corrupt(cause: impl ToString) -> Self {
        Self::Corrupt(cause.to_string())
    }
}
