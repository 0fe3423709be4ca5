//! The fields of a received message that the trees read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The paths, such as `pose.position` or `ranges.0`, of the fields that a driver passes to the core.
///
/// The empty path is the whole message. A list of which only some items are selected arrives as an
/// object whose keys are their indexes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldSelection(BTreeSet<String>);

impl FieldSelection {
    /// Adds the field at `path`, which replaces any of its members.
    pub fn insert(&mut self, path: &str) {
        let path = path.strip_suffix('.').unwrap_or(path);
        if !self.contains(path) {
            self.0.retain(|selected| !is_within(selected, path));
            self.0.insert(path.into());
        }
    }

    /// Returns whether the whole field at `path` is selected.
    pub fn contains(&self, path: &str) -> bool {
        self.paths().any(|selected| is_within(path, selected))
    }

    /// Returns whether no field is selected.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the paths in order. None is a member of another.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl<Path: AsRef<str>> Extend<Path> for FieldSelection {
    fn extend<Paths: IntoIterator<Item = Path>>(&mut self, paths: Paths) {
        paths.into_iter().for_each(|path| self.insert(path.as_ref()));
    }
}

impl<Path: AsRef<str>> FromIterator<Path> for FieldSelection {
    fn from_iter<Paths: IntoIterator<Item = Path>>(paths: Paths) -> Self {
        let mut selection = Self::default();
        selection.extend(paths);
        selection
    }
}

/// Returns whether `path` is `ancestor` or one of its members.
fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| ancestor.is_empty() || rest.is_empty() || rest.starts_with('.'))
}
