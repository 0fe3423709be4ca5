//! The static structure of a compiled tree.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Blackboard, Flow, Kind, ResultSet, Scope, Slot};
use crate::literal::Places;
use crate::protocol::{PythonCode, RequiredEndpoints};
use crate::syntax::{Document, Element, ElementId};

/// A node's zero-based index in pre-order, after subtree expansion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// The ID of the root node.
    pub const ROOT: Self = Self(0);

    /// Returns the ID as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The static properties of a node.
#[derive(Clone, Copy)]
pub(crate) struct NodeInfo {
    pub(crate) kind: Kind,
    /// Whether its type moves the base.
    pub(crate) is_motion: bool,
    /// Whether its server aborts a motion that makes no progress.
    pub(crate) has_progress_checker: bool,
    /// Whether it replaces a scripted or unknown node.
    pub(crate) is_stub: bool,
    pub(crate) element: ElementId,
    /// The scope in which its keys are resolved.
    pub(crate) scope: Scope,
    /// The root is its own parent.
    pub(crate) parent: NodeId,
    /// The first later node that is not a descendant.
    pub(crate) end: NodeId,
    pub(crate) flow: Flow,
    /// Whether the node yields between its children.
    pub(crate) yields: bool,
    /// The results that its hooks can force.
    pub(crate) forced: ResultSet,
    /// The results that it can return, which the static analysis fills in.
    pub(crate) possible_results: ResultSet,
}

/// A blackboard entry that a node's port or script refers to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyUse {
    pub(crate) node: NodeId,
    /// The port's name, or `None` for a script.
    pub(crate) port: Option<&'static str>,
    pub(crate) slot: Slot,
}

/// The immutable data that all runs of a program share.
pub(super) struct TreeLayout {
    pub(super) document: Arc<Document>,
    pub(super) nodes: Vec<NodeInfo>,
    /// Sorted.
    pub(super) key_uses: Vec<KeyUse>,
    pub(super) required_endpoints: RequiredEndpoints,
    pub(super) awaited_endpoints: RequiredEndpoints,
    pub(super) python_code: Option<Arc<PythonCode>>,
    pub(super) places: Places,
    /// The blackboard as loaded.
    pub(super) initial_blackboard: Blackboard,
    pub(super) fingerprint: OnceLock<String>,
}

impl TreeLayout {
    pub(super) fn label(&self, node: NodeId) -> NodeLabel<'_> {
        let span = self.element(node).span();
        let mut names: Vec<_> = self.ancestors(node).map(|ancestor| self.name(ancestor)).collect();
        names.reverse();
        NodeLabel {
            name: self.name(node),
            path: names.join("/"),
            file: &span.source.name,
            line: span.line(),
        }
    }

    pub(super) fn info(&self, node: NodeId) -> &NodeInfo {
        &self.nodes[node.index()]
    }

    pub(super) fn key_uses(&self, node: NodeId) -> &[KeyUse] {
        let rest = &self.key_uses[self.key_uses.partition_point(|key_use| key_use.node < node)..];
        &rest[..rest.partition_point(|key_use| key_use.node == node)]
    }

    pub(super) fn element(&self, node: NodeId) -> Element<'_> {
        self.document.element(self.info(node).element)
    }

    /// Returns the parent of `node`. The root is its own parent.
    pub(super) fn parent(&self, node: NodeId) -> NodeId {
        self.nodes[node.index()].parent
    }

    /// Returns the first node after `node` that is not its descendant.
    pub(super) fn end(&self, node: NodeId) -> NodeId {
        self.nodes[node.index()].end
    }

    pub(super) fn flow(&self, node: NodeId) -> Flow {
        self.nodes[node.index()].flow
    }

    /// Returns whether `node` is `ancestor` or its descendant.
    pub(super) fn contains(&self, ancestor: NodeId, node: NodeId) -> bool {
        ancestor <= node && node < self.end(ancestor)
    }

    /// Returns `node` and then each of its ancestors, up to the root.
    pub(super) fn ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| (node != NodeId::ROOT).then(|| self.parent(node)))
    }

    /// Returns a hash of each node's position, type and attributes. It is 64-bit FNV-1a, which is
    /// the same in every version and on every platform.
    pub(super) fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| {
            let mut hash = 0xcbf2_9ce4_8422_2325_u64;
            let mut add = |bytes: &[u8]| {
                for &byte in bytes.iter().chain(&[0]) {
                    hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
                }
            };
            for info in &self.nodes {
                let element = self.document.element(info.element);
                add(&info.parent.0.to_le_bytes());
                add(element.type_name().as_bytes());
                for attribute in element.attributes() {
                    add(attribute.name.as_bytes());
                    add(attribute.value.as_bytes());
                }
            }
            format!("{hash:016x}")
        })
    }

    /// Returns whether an ancestor ticks `node` again on every tick while another branch runs.
    pub(super) fn is_reevaluated(&self, node: NodeId) -> bool {
        self.ancestors(node).any(|child| self.is_reevaluated_by_parent(child))
    }

    /// Returns whether the parent of `child` ticks it again on every tick while a sibling runs.
    pub(super) fn is_reevaluated_by_parent(&self, child: NodeId) -> bool {
        let parent = self.parent(child);
        match self.flow(parent) {
            _ if child == NodeId::ROOT => false,
            Flow::Series { reactive: true, .. } => self.end(child) != self.end(parent),
            Flow::Conditional { reactive: true } | Flow::Pause => child.0 == parent.0 + 1,
            flow => flow == Flow::ReactiveParallel,
        }
    }

    fn name(&self, node: NodeId) -> &str {
        self.element(node).name()
    }
}

/// Identifies a node in messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeLabel<'a> {
    /// The node's `name` attribute, or else its type name.
    pub name: &'a str,
    /// The names from the root to the node, joined by `/`.
    pub path: String,
    /// The name of the node's source file.
    pub file: &'a str,
    /// The node's line in that file.
    pub line: usize,
}

impl NodeLabel<'_> {
    /// Returns `file:line` without the file's directory, since launch files pass long paths.
    pub(crate) fn location(&self) -> String {
        format!("{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }

    /// Returns `path at file:line`, as a mission's result names its failing node.
    pub(crate) fn format_path_and_location(&self) -> String {
        format!("{} at {}", self.path, self.location())
    }

    /// Returns `name (file:line)`, for a log line about another node.
    pub(crate) fn to_short_string(&self) -> String {
        format!("{} ({})", self.name, self.location())
    }
}

impl fmt::Display for NodeLabel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{})", self.path, self.file, self.line)
    }
}
