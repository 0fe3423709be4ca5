//! The inputs of a load besides the file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::check::CheckOptions;
use crate::engine::{CompileOptions, LeafScripts, NodeRegistry, NodeType, OwnNodes};
use crate::literal::{Places, YamlError};
use crate::nodes;
use crate::nodes::declared::NodesOrigin;
use crate::protocol::EndpointTable;
use crate::syntax::TreeFile;

/// The parameters of a load, besides the file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The ID of the tree to run. Overrides `main_tree_to_execute`.
    pub tree_id: Option<String>,
    /// The named poses that the tree may refer to.
    pub places: Places,
    /// The initial blackboard values.
    pub inputs: BTreeMap<String, String>,
    /// Keys that the caller writes with [`Tree::set`](crate::Tree::set) before the first tick.
    pub deferred_inputs: Vec<String>,
    /// Keys of `inputs` that get no `unused-input` warning, such as those of a scenario that serves
    /// many trees.
    pub optional_inputs: Vec<String>,
    /// The parameter `waypoint_statuses_key`, if it may differ from its default.
    pub waypoint_statuses_key: Option<Arc<str>>,
    /// Additional node types. Each shadows the built-in type of the same name.
    pub nodes: Vec<&'static NodeType>,
    /// The source of the declared leaves in `nodes`, for a recording.
    pub nodes_origin: Arc<NodesOrigin>,
    /// Whether the tree has already run with `inputs`, and is loaded from its recording.
    pub is_replay: bool,
    /// The stored files to include instead of those on disk.
    pub recorded_files: Option<Vec<TreeFile>>,
    /// The endpoints that are known before the tree adds its own.
    pub endpoints: EndpointTable,
    /// Unless this is empty, includes must be inside one of these canonical directories.
    pub include_directories: Vec<PathBuf>,
    /// The directories in which to search for a subtree that the file and its includes lack.
    pub tree_directories: Vec<PathBuf>,
    /// The scripted results that replace nodes, in a trace or a test.
    pub leaf_scripts: LeafScripts,
}

impl Options {
    /// `custom_types` is the registry of [`Self::nodes`].
    pub(super) fn to_compile_options<'a>(
        &'a self,
        custom_types: &'a NodeRegistry,
    ) -> CompileOptions<'a> {
        CompileOptions {
            built_in_types: nodes::registry(),
            custom_types,
            places: &self.places,
            endpoints: &self.endpoints,
            leaf_scripts: &self.leaf_scripts,
            inputs: &self.inputs,
            deferred_inputs: &self.deferred_inputs,
        }
    }

    pub(super) fn to_check_options(&self) -> CheckOptions<'_> {
        CheckOptions {
            places: &self.places,
            inputs: &self.inputs,
            deferred_inputs: &self.deferred_inputs,
            optional_inputs: &self.optional_inputs,
            is_replay: self.is_replay,
            waypoint_statuses_key: self.waypoint_statuses_key.as_deref(),
        }
    }
}

impl NodesOrigin {
    /// Returns the options for a load with these declared leaves and the `custom` node types.
    pub fn options(mut self, custom: OwnNodes) -> Result<Options, YamlError> {
        let nodes = self.create_node_types(custom)?;
        Ok(Options { nodes, nodes_origin: self.into(), ..Options::default() })
    }
}
