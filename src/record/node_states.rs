//! Reduces a step's node activity to the state changes that the view displays.
//!
//! A reactive tree's conditions go through three statuses in every tick. Only a changed result is
//! reported.

use super::{NodeState, StateUpdate};
use crate::engine::{Activity, NodeId, Status, Tree};

pub(super) struct NodeStates {
    nodes: Vec<TrackedNode>,
    touched: Vec<usize>,
}

#[derive(Clone, Default)]
struct TrackedNode {
    reported: NodeState,
    /// The node's latest state within the current step.
    pending: Option<NodeState>,
    /// The index of the first later node that is not a descendant.
    subtree_end: usize,
}

impl NodeStates {
    pub(super) fn new(tree: &Tree) -> Self {
        let parents: Vec<_> = tree.nodes().map(|node| node.parent().index()).collect();
        let mut nodes = vec![TrackedNode::default(); parents.len()];
        for (node, &parent) in parents.iter().enumerate().rev() {
            nodes[node].subtree_end = nodes[node].subtree_end.max(node + 1);
            nodes[parent].subtree_end = nodes[parent].subtree_end.max(nodes[node].subtree_end);
        }
        Self { nodes, touched: Vec::new() }
    }

    pub(super) fn collect_updates(
        &mut self,
        activity: &[(NodeId, Activity)],
        updates: &mut Vec<StateUpdate>,
    ) {
        for &(id, activity) in activity {
            let Activity::Changed { from, to } = activity else { continue };
            let state = match (from, to) {
                (_, Status::Running) => NodeState::Running,
                (_, Status::Success) => NodeState::Success,
                (_, Status::Failure) => NodeState::Failure,
                (Status::Running, _) => NodeState::Halted,
                _ => continue,
            };
            let node = &mut self.nodes[id.index()];
            if node.pending.replace(state).is_none() {
                self.touched.push(id.index());
            }
            // A running node's result is reported even if the node restarts in the same step.
            if node.reported == NodeState::Running {
                self.report(id.index(), state, updates);
            }
        }
        let mut touched = std::mem::take(&mut self.touched);
        for &index in &touched {
            let TrackedNode { reported, pending, subtree_end } = self.nodes[index];
            if pending == Some(NodeState::Running) && reported != NodeState::Running {
                for descendant in index + 1..subtree_end {
                    if self.nodes[descendant].pending.is_none() {
                        self.report(descendant, NodeState::Idle, updates);
                    }
                }
            }
            self.report(index, pending.unwrap_or(reported), updates);
        }
        touched.drain(..).for_each(|index| self.nodes[index].pending = None);
        self.touched = touched;
    }

    fn report(&mut self, node: usize, state: NodeState, updates: &mut Vec<StateUpdate>) {
        if std::mem::replace(&mut self.nodes[node].reported, state) != state {
            updates.push(StateUpdate::Node { node, state });
        }
    }
}
