//! The size limits above which a tree is rejected. `docs/trees.md` lists them for users.

/// The maximum size of a file with its includes, and of a tree's tags after subtree expansion.
pub(crate) const MAX_SOURCE_BYTES: usize = 32 << 20;
/// The maximum number of nodes after subtree expansion.
pub(crate) const MAX_NODE_COUNT: usize = 500_000;
/// The maximum nesting depth of XML elements, and of nodes across subtrees.
pub(crate) const MAX_DEPTH: usize = 300;
/// The maximum number of attributes of one element.
pub(crate) const MAX_ATTRIBUTE_COUNT: usize = 250;
/// The maximum number of listed diagnostics of each severity. Further ones are only counted.
pub(crate) const MAX_DIAGNOSTIC_COUNT: usize = 100;
/// The maximum number of files of one tree, includes counted.
pub(crate) const MAX_FILE_COUNT: usize = 1000;
/// The maximum total size of a tree's scripts after subtree expansion.
pub(crate) const MAX_SCRIPT_BYTES: usize = 8 << 20;
/// The maximum size of a string that a script concatenates.
pub(crate) const MAX_STRING_BYTES: usize = 1 << 20;
