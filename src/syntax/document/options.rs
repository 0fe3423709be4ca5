//! The inputs of [`Document::parse`](super::Document::parse) besides the main file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::syntax::{Diagnostics, Element, Version, XmlFile};

/// Returns a file's format version, given that of the file that includes it.
type VersionDetector<'a> =
    dyn Fn(&XmlFile, Option<Version>, &mut Diagnostics) -> Option<Version> + 'a;

/// The include policy, and the callbacks that depend on the node types.
pub(crate) struct ParseOptions<'a> {
    /// Unless this is empty, includes must be inside one of these canonical directories.
    pub(crate) include_directories: &'a [PathBuf],
    /// The directories in which to search for a subtree that no file defines.
    pub(crate) tree_directories: &'a [PathBuf],
    /// In a replay, the files to include instead of those on disk.
    pub(crate) recorded_files: Option<&'a [TreeFile]>,
    pub(crate) detect_version: &'a VersionDetector<'a>,
    /// Checks the attributes of a `<root>` or a `<BehaviorTree>`.
    pub(crate) check_container: fn(Element, &mut Diagnostics),
}

/// One source file of a tree, as stored in a recording.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct TreeFile {
    pub name: String,
    pub text: String,
    /// The 1-based ordinal of the `<include>` that loaded it, in visiting order. 0 is the main
    /// file.
    pub(super) include: usize,
}
