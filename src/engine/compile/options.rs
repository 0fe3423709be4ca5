//! The compiler's inputs besides the document.

use std::collections::BTreeMap;

use crate::engine::{LeafScripts, NodeRegistry, NodeType};
use crate::literal::Places;
use crate::protocol::EndpointTable;

/// The node types and the environment against which a document is compiled.
#[derive(Clone, Copy)]
pub(crate) struct CompileOptions<'a> {
    pub(crate) built_in_types: &'a NodeRegistry,
    /// Each shadows the built-in type of the same name.
    pub(crate) custom_types: &'a NodeRegistry,
    pub(crate) places: &'a Places,
    /// The endpoints that are known before this tree adds its own.
    pub(crate) endpoints: &'a EndpointTable,
    pub(crate) leaf_scripts: &'a LeafScripts,
    /// The run's initial blackboard values.
    pub(crate) inputs: &'a BTreeMap<String, String>,
    /// The keys that the caller writes before the first tick.
    pub(crate) deferred_inputs: &'a [String],
}

impl CompileOptions<'_> {
    /// Returns whether the tree is compiled for a trace, which has no robot.
    pub(crate) fn is_trace(&self) -> bool {
        self.leaf_scripts.is_trace
    }

    /// Returns the custom type `name`, or else the built-in one.
    pub(super) fn find_type(&self, name: &str) -> Option<&'static NodeType> {
        self.custom_types.find(name).or_else(|| self.built_in_types.find(name))
    }

    /// Returns whether the run supplies the main tree's `key`.
    pub(super) fn is_input(&self, key: &str) -> bool {
        self.inputs.contains_key(key) || self.deferred_inputs.iter().any(|input| input == key)
    }
}
