//! A bottom-up analysis of the possible results and the worst-case duration of each node.

mod node;
mod rules;

use node::{Bound, NodeAnalysis};

use crate::engine::{DurationBound, Flow, NodeId, NodeInfo, ResultSet, Status};
use crate::syntax::{Document, Element};

pub(super) struct TreeAnalysis<'a> {
    document: &'a Document,
    nodes: &'a [NodeInfo],
    analyses: Vec<NodeAnalysis>,
}

impl<'a> TreeAnalysis<'a> {
    pub(super) fn new(document: &'a Document, nodes: &'a [NodeInfo]) -> Self {
        let unbounded = Bound { duration: DurationBound::Unbounded, cause: NodeId::ROOT };
        let initial = NodeAnalysis {
            results: ResultSet::default(),
            max_duration: unbounded,
            outer_timeout: unbounded,
            motion: None,
            is_opaque: false,
            yields: false,
            is_reachable: true,
        };
        let mut analyses = vec![initial; nodes.len()];
        let mut children = Vec::new();
        for (index, info) in nodes.iter().enumerate().rev() {
            let id = NodeId(index as u32);
            children.clear();
            children.extend(child_ids(nodes, id).map(|child| analyses[child.index()]));
            let (results, max_duration) = rules::analyze_node(id, info.flow, &mut children);
            let reachable_children = || children.iter().filter(|child| child.is_reachable);
            let own_motion = info.is_motion.then_some(id);
            analyses[index] = NodeAnalysis {
                results: results.union(info.forced),
                max_duration,
                motion: own_motion.or_else(|| reachable_children().find_map(|child| child.motion)),
                is_opaque: info.is_stub || reachable_children().any(|child| child.is_opaque),
                yields: info.yields
                    || matches!(info.flow, Flow::Loop { .. })
                    || reachable_children().any(|child| child.yields),
                ..initial
            };
            for (child, updated) in child_ids(nodes, id).zip(&children) {
                analyses[child.index()].is_reachable = updated.is_reachable;
            }
        }
        for (index, info) in nodes.iter().enumerate().skip(1) {
            let parent = analyses[info.parent.index()];
            analyses[index].is_reachable &= parent.is_reachable;
            analyses[index].outer_timeout = match nodes[info.parent.index()].flow {
                Flow::Timeout(duration) => {
                    parent.outer_timeout.min(Bound { duration, cause: info.parent })
                }
                Flow::Parallel { .. } => parent.outer_timeout.min(parent.max_duration),
                _ => parent.outer_timeout,
            };
        }
        Self { document, nodes, analyses }
    }

    pub(super) fn node(&self, id: NodeId) -> AnalyzedNode<'_> {
        AnalyzedNode { tree: self, id }
    }

    pub(super) fn root(&self) -> AnalyzedNode<'_> {
        self.node(NodeId::ROOT)
    }

    /// Returns the results that each node can return, indexed by [`NodeId`].
    pub(super) fn list_possible_results(&self) -> Vec<ResultSet> {
        self.analyses.iter().map(|analysis| analysis.results).collect()
    }

    /// Returns the nodes that can be ticked.
    pub(super) fn reachable_nodes(&self) -> impl Iterator<Item = AnalyzedNode<'_>> {
        (0..self.nodes.len() as u32)
            .map(|index| self.node(NodeId(index)))
            .filter(|node| node.is_reachable)
    }
}

fn child_ids(nodes: &[NodeInfo], parent: NodeId) -> impl Iterator<Item = NodeId> + Clone {
    let if_descendant = move |id: NodeId| (id < nodes[parent.index()].end).then_some(id);
    std::iter::successors(if_descendant(NodeId(parent.0 + 1)), move |id| {
        if_descendant(nodes[id.index()].end)
    })
}

/// A node with its analysis, to which it dereferences.
#[derive(Clone, Copy)]
pub(super) struct AnalyzedNode<'a> {
    tree: &'a TreeAnalysis<'a>,
    pub(super) id: NodeId,
}

impl<'a> AnalyzedNode<'a> {
    pub(super) fn info(self) -> &'a NodeInfo {
        &self.tree.nodes[self.id.index()]
    }

    pub(super) fn element(self) -> Element<'a> {
        self.tree.document.element(self.info().element)
    }

    pub(super) fn node_at(self, id: NodeId) -> Self {
        self.tree.node(id)
    }

    pub(super) fn parent(self) -> Self {
        self.node_at(self.info().parent)
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> + Clone {
        child_ids(self.tree.nodes, self.id).map(move |id| self.node_at(id))
    }

    /// Returns the timeout, if the node is a leaf or a decorator that fails after a duration.
    pub(super) fn timeout(self) -> Option<DurationBound> {
        match self.info().flow {
            Flow::Timeout(duration) => Some(duration),
            Flow::Fixed { result: Status::Failure, after } if self.takes_time() => Some(after),
            _ => None,
        }
    }
}

impl std::ops::Deref for AnalyzedNode<'_> {
    type Target = NodeAnalysis;

    fn deref(&self) -> &NodeAnalysis {
        &self.tree.analyses[self.id.index()]
    }
}

/// Formats the node's name and line, for a message about another node.
impl std::fmt::Display for AnalyzedNode<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{:.80}` on line {}", self.element().name(), self.element().span().line())
    }
}
