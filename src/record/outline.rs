//! The constant part of a recorded mission: its robot, its start time and its tree's structure.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::engine::Tree;

/// The first message of each file. Version 1 has only `title`, `began` and `nodes`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The name of the tree's file.
    pub title: String,
    /// The path of that file, as it was loaded.
    #[serde(default)]
    pub path: String,
    /// The executor's fully qualified node name. It is empty in a simulation.
    #[serde(default)]
    pub robot: String,
    /// The id of a submitted mission. Each resumption of it has a recording of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<String>,
    /// The mission's start, in nanoseconds since the Unix epoch.
    #[serde(rename = "began")]
    pub start_nanos: u64,
    /// The name of the file whose steps this file continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_file: Option<String>,
    /// The nodes in pre-order: parents precede their children.
    pub nodes: Vec<OutlineNode>,
    /// The blackboard's scopes: the main tree's, and then each subtree's.
    #[serde(default)]
    pub scopes: Vec<OutlineScope>,
}

/// A node as it is written in the tree's file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutlineNode {
    /// The parent's index. The root is its own parent.
    pub parent: usize,
    /// The `name` attribute, or else the type name.
    pub name: String,
    /// The type name, or the tree ID of a SubTree.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The other attributes.
    pub ports: Vec<(String, String)>,
    /// `file:line`, with as much of the file's path as distinguishes it from the tree's other files.
    #[serde(rename = "place")]
    pub location: String,
    /// The index of the scope in which the node's keys are resolved.
    #[serde(default)]
    pub scope: usize,
}

/// How one scope reaches the keys of others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutlineScope {
    /// The scope in which `_autoremap` resolves the keys that this one lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub autoremap: Option<usize>,
    /// The keys that the SubTree's ports bind, sorted by name.
    pub remappings: Vec<Remapping>,
}

/// A subtree's key that is an alias of `key` in the scope with the index `scope`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Remapping {
    pub name: String,
    pub scope: usize,
    pub key: String,
}

impl Outline {
    /// Creates the outline of a mission that runs `tree` from the wall-clock time `start_time`.
    pub fn new(tree: &Tree, start_time: SystemTime) -> Self {
        let paths: Vec<_> = tree.sources().map(|(path, _)| path).collect();
        let short_names: BTreeMap<_, _> =
            paths.iter().map(|&path| (path, shorten_path(path, &paths))).collect();
        let nodes = tree.nodes().map(|node| {
            let (path, line) = node.file_and_line();
            let ports = node.attributes().filter(|(name, _)| !matches!(*name, "name" | "ID"));
            OutlineNode {
                parent: node.parent().index(),
                name: node.name().into(),
                type_name: node.type_name().into(),
                ports: ports.map(|(name, text)| (name.into(), text.into())).collect(),
                location: format!("{}:{line}", short_names.get(path).unwrap_or(&path)),
                scope: node.scope().index(),
            }
        });
        let path = paths.first().copied().unwrap_or_default();
        let since_epoch = start_time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self {
            title: shorten_path(path, &[]).into(),
            path: path.into(),
            start_nanos: since_epoch.as_nanos() as u64,
            nodes: nodes.collect(),
            scopes: list_scopes(tree),
            ..Self::default()
        }
    }

    /// Returns the mission's start, since the Unix epoch.
    pub fn start_time(&self) -> Duration {
        Duration::from_nanos(self.start_nanos)
    }

    /// Returns the names from the root to `node`, joined by `/`.
    pub fn format_node_path(&self, node: usize) -> String {
        let ancestors =
            std::iter::successors(Some(node), |&node| (node > 0).then(|| self.nodes[node].parent));
        let mut names: Vec<_> = ancestors.map(|node| &*self.nodes[node].name).collect();
        names.reverse();
        names.join("/")
    }

    pub(super) fn format_node(&self, node: usize) -> String {
        let description =
            self.nodes.get(node).map(|node| format!("{} ({})", node.name, node.location));
        description.unwrap_or_else(|| format!("node {node}"))
    }

    /// Returns whether each node follows its parent, and each scope the one that it inherits from.
    pub(super) fn is_ordered(&self) -> bool {
        self.nodes.iter().enumerate().all(|(index, node)| node.parent < index.max(1))
            && self.scopes.iter().enumerate().all(|(index, scope)| scope.autoremap < Some(index))
    }
}

fn list_scopes(tree: &Tree) -> Vec<OutlineScope> {
    let blackboard = tree.full_blackboard();
    let autoremaps = blackboard.autoremaps().map(|outer| outer.map(|outer| outer.index()));
    let mut scopes: Vec<_> =
        autoremaps.map(|autoremap| OutlineScope { autoremap, remappings: Vec::new() }).collect();
    for (scope, name, slot) in blackboard.remappings() {
        scopes[scope.index()].remappings.push(Remapping {
            name: name.into(),
            scope: blackboard.owner(slot).index(),
            key: blackboard.key(slot).into(),
        });
    }
    scopes.iter_mut().for_each(|scope| scope.remappings.sort_unstable());
    scopes
}

/// Returns the fewest last components of `path` that no other of `all_paths` ends with.
pub(crate) fn shorten_path<'a>(path: &'a str, all_paths: &[&str]) -> &'a str {
    let mut suffixes = path.rmatch_indices('/').map(|(index, _)| &path[index + 1..]);
    let is_shared = |suffix: &str| {
        let mut others = all_paths.iter().filter(|other| **other != path);
        others.any(|other| {
            other.strip_suffix(suffix).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        })
    };
    suffixes.find(|suffix| !is_shared(suffix)).unwrap_or(path)
}
