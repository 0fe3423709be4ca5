//! A loaded tree.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::Options;
use crate::engine::{NodeId, Tree};
use crate::protocol::{EndpointTable, RequiredEndpoints};
use crate::syntax::{Diagnostic, TreeFile};

/// A checked tree, which can be instantiated any number of times.
#[derive(Clone)]
pub struct Program {
    pub(super) initial_tree: Tree,
    pub(super) tree_id: String,
    pub(super) options: Arc<Options>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) endpoints: EndpointTable,
    pub(super) awaited_inputs: Vec<String>,
    pub(super) used_keys: Arc<BTreeSet<String>>,
}

impl Program {
    /// Returns a new tree that has never been ticked.
    pub fn instantiate(&self) -> Tree {
        self.initial_tree.clone()
    }

    /// Returns the tree without copying it, for a program that runs once.
    pub fn into_tree(self) -> Tree {
        self.initial_tree
    }

    /// Returns the tree before its first tick.
    pub(crate) fn tree(&self) -> &Tree {
        &self.initial_tree
    }

    /// Returns the keys of the main tree that its nodes refer to.
    pub(crate) fn used_keys(&self) -> impl Iterator<Item = &str> {
        self.used_keys.iter().map(String::as_str)
    }

    /// Returns whether `key` is one of [`Self::used_keys`].
    pub(crate) fn uses_key(&self, key: &str) -> bool {
        self.used_keys.contains(key)
    }

    /// Returns the main tree's ID, which is empty for a fragment with no `<BehaviorTree>`.
    pub fn tree_id(&self) -> &str {
        &self.tree_id
    }

    /// Returns the options with which the program was loaded.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Returns the name of the main file.
    pub fn file_name(&self) -> &str {
        self.initial_tree.sources().next().map_or("", |(name, _)| name)
    }

    /// Returns a copy of the main file and of the files that it includes.
    pub fn files(&self) -> Vec<TreeFile> {
        self.initial_tree.files()
    }

    /// Returns the warnings of the static checks.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Returns [`Options::endpoints`](crate::Options::endpoints) with the endpoints that the tree adds.
    /// A mission of this program must use this table.
    pub fn endpoints(&self) -> &EndpointTable {
        &self.endpoints
    }

    /// Returns the keys of [`Options::deferred_inputs`](crate::Options::deferred_inputs) that a run
    /// requires.
    pub fn awaited_inputs(&self) -> &[String] {
        &self.awaited_inputs
    }

    /// Returns whether `other` was loaded from files with the same names and contents.
    pub fn has_same_sources(&self, other: &Self) -> bool {
        self.initial_tree.sources().eq(other.initial_tree.sources())
    }

    /// Returns the endpoints that the tree's leaves use.
    pub fn required_endpoints(&self) -> &RequiredEndpoints {
        self.initial_tree.required_endpoints()
    }

    /// Returns the [required endpoints](Self::required_endpoints) that are not optional.
    pub fn awaited_endpoints(&self) -> &RequiredEndpoints {
        self.initial_tree.awaited_endpoints()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({})", self.initial_tree.label(NodeId::ROOT))
    }
}
