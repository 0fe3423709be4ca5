//! Lookup of node types by name.

use foldhash::HashMap;

use super::NodeType;

/// Node types that a program adds to the built-in ones. `examples/own_node.rs` defines one.
pub type OwnNodes = &'static [&'static NodeType];

/// A list of node types, indexed by name.
pub(crate) struct NodeRegistry {
    node_types: Vec<&'static NodeType>,
    by_name: HashMap<&'static str, &'static NodeType>,
}

impl NodeRegistry {
    pub(crate) fn find(&self, name: &str) -> Option<&'static NodeType> {
        self.by_name.get(name).copied()
    }

    /// Returns the types in registration order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static NodeType> {
        self.node_types.iter().copied()
    }
}

impl FromIterator<&'static NodeType> for NodeRegistry {
    fn from_iter<I: IntoIterator<Item = &'static NodeType>>(node_types: I) -> Self {
        let node_types = Vec::from_iter(node_types);
        // The first type of a name shadows the later ones.
        let by_name =
            node_types.iter().rev().map(|&node_type| (node_type.name, node_type)).collect();
        Self { node_types, by_name }
    }
}
