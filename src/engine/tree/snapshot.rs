//! Saves the state of a tree between two ticks, and restores it in a new tree of the same program.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::Tree;
use crate::engine::blackboard::snapshot::SavedEntry;
use crate::engine::failures::PendingFailures;
use crate::engine::{Kind, Node, NodeId, RestoreError, StateReader, StateWriter, Status};
use crate::robot::Robot;

/// The state of a tree. Whatever is as in a newly compiled tree is omitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TreeSnapshot {
    /// A hash of the nodes' types, attributes and order.
    fingerprint: String,
    nodes: Vec<SavedNode>,
    blackboard: Vec<SavedEntry>,
    cause: NodeId,
    last_failed: Option<NodeId>,
    failures: PendingFailures,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedNode {
    id: NodeId,
    status: Status,
    #[serde(default, skip_serializing_if = "Not::not")]
    is_interrupted: bool,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    state: Map<String, Json>,
}

impl Tree {
    /// Returns the tree's state. `robot` has the leaves' goals and calls.
    pub(crate) fn save(&self, robot: &Robot) -> TreeSnapshot {
        let nodes = self.cells.iter().filter_map(|cell| {
            let (body, mut writer) = (&cell.body, StateWriter::new(robot));
            match &body.node {
                Node::Leaf(leaf) => leaf.save(&mut writer),
                Node::Control(control) => control.save(&mut writer),
            }
            // A condition has no effect, so it is evaluated again.
            let is_interrupted = body.status == Status::Running
                && (writer.is_interrupted || body.is_interrupted)
                && self.layout.info(body.id).kind != Kind::Condition;
            let (id, status, state) = (body.id, body.status, writer.fields);
            (status != Status::Idle || !state.is_empty()).then_some(SavedNode {
                id,
                status,
                is_interrupted,
                state,
            })
        });
        let mut nodes: Vec<_> = nodes.collect();
        nodes.sort_unstable_by_key(|node| node.id);
        TreeSnapshot {
            fingerprint: self.layout.fingerprint().into(),
            nodes,
            blackboard: self.blackboard.save(&self.layout.initial_blackboard),
            cause: self.cause,
            last_failed: self.last_failed,
            failures: self.failures.clone(),
        }
    }

    /// Returns a copy of this tree, which must not have been ticked, in the state of `snapshot`.
    pub(crate) fn restore(&self, snapshot: &TreeSnapshot) -> Result<Self, RestoreError> {
        let TreeSnapshot { fingerprint, nodes, blackboard, cause, last_failed, failures } =
            snapshot;
        if fingerprint != self.layout.fingerprint() {
            return Err(RestoreError::DifferentTree);
        }
        let node_count = self.cells.len();
        let mut node_ids = nodes.iter().map(|node| node.id).chain([*cause]).chain(*last_failed);
        let is_unknown = |node: NodeId| node.index() >= node_count;
        if node_ids.any(is_unknown) || failures.node_ids().any(is_unknown) {
            return Err(RestoreError::Invalid(format!("a node id is not below {node_count}")));
        }
        let mut tree = Self {
            blackboard: self.layout.initial_blackboard.clone(),
            cause: *cause,
            last_failed: *last_failed,
            failures: failures.clone(),
            ..self.clone()
        };
        tree.blackboard.restore(blackboard)?;
        let mut cell_indices = vec![0; node_count];
        for (index, cell) in self.cells.iter().enumerate() {
            cell_indices[cell.body.id.index()] = index;
        }
        for node in nodes {
            tree.restore_node(cell_indices[node.id.index()], node).map_err(
                |error| match error {
                    RestoreError::Invalid(reason) => {
                        RestoreError::Invalid(format!("{}: {reason}", self.label(node.id)))
                    }
                    other => other,
                },
            )?;
        }
        tree.timers.request_check();
        Ok(tree)
    }

    fn restore_node(&mut self, cell_index: usize, saved: &SavedNode) -> Result<(), RestoreError> {
        let node_count = self.cells.len();
        let cell = &mut self.cells[cell_index];
        let child_count = cell.body.child_count as usize;
        let mut reader = StateReader { fields: saved.state.clone(), child_count, node_count };
        match &mut cell.body.node {
            Node::Leaf(leaf) => leaf.restore(&mut reader)?,
            Node::Control(control) => control.restore(&mut reader)?,
        }
        if let Some(name) = reader.fields.keys().next() {
            return Err(RestoreError::Invalid(format!("the node has no state `{name}`")));
        } else if saved.status == Status::Skipped {
            return Err(RestoreError::Invalid("SKIPPED is not a stored status".into()));
        }
        cell.body.status = saved.status;
        if saved.is_interrupted && saved.status == Status::Running {
            cell.mark_interrupted();
        }
        if let Some(activity_log) = &mut self.activity_log {
            activity_log.log_status(saved.id, saved.status);
        }
        Ok(())
    }
}
