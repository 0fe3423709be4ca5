//! A read-only view of one node, for viewers and traces.

use super::{NodeId, NodeInfo, NodeType, Scope, Status};
use crate::syntax::Element;

/// The type, name and attributes of one node.
#[derive(Clone, Copy)]
pub(crate) struct NodeView<'a> {
    pub(super) id: NodeId,
    pub(super) node_type: &'static NodeType,
    pub(super) info: &'a NodeInfo,
    pub(super) element: Element<'a>,
}

impl<'a> NodeView<'a> {
    /// Returns the node's ID.
    pub(crate) fn id(self) -> NodeId {
        self.id
    }

    /// Returns the parent's ID. The root is its own parent.
    pub(crate) fn parent(self) -> NodeId {
        self.info.parent
    }

    /// Returns the scope in which the node's keys are resolved.
    pub(crate) fn scope(self) -> Scope {
        self.info.scope
    }

    /// Returns the name of the node's source file, and its line there.
    pub(crate) fn file_and_line(self) -> (&'a str, usize) {
        let span = self.element.span();
        (&span.source.name, span.line())
    }

    /// Returns the node's type.
    pub(crate) fn node_type(self) -> &'static NodeType {
        self.node_type
    }

    /// Returns whether the node is a stub for a scripted or unknown node.
    pub(crate) fn is_stub(self) -> bool {
        self.info.is_stub
    }

    /// Returns whether the node is a SubTree, whose only child is the root of that tree's instance.
    pub(crate) fn is_subtree(self) -> bool {
        self.element.is_subtree()
    }

    /// Returns the type name as it is in the file, or the tree ID of a SubTree.
    pub(crate) fn type_name(self) -> &'a str {
        self.element.type_name()
    }

    /// Returns the node's `name` attribute, or else its type name.
    pub(crate) fn name(self) -> &'a str {
        self.element.name()
    }

    /// Returns the node's file and line.
    pub(crate) fn location(self) -> (&'a str, usize) {
        let span = self.element.span();
        (&span.source.name, span.line())
    }

    /// Returns the byte offset of the node's tag, which all instances of a subtree share.
    pub(crate) fn source_offset(self) -> u32 {
        self.element.span().bytes.start
    }

    /// Returns whether the static analysis allows the node to return `status`.
    pub(crate) fn can_return(self, status: Status) -> bool {
        self.info.possible_results.contains(status)
    }

    /// Returns the name and value of each attribute.
    pub(crate) fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.element.attributes().map(|attribute| (attribute.name, attribute.value))
    }
}
