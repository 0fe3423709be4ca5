//! The global poses at which navigation leaves have fixed their relative goals.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::literal::Target;
use crate::protocol::stored_targets;

/// The goals that leaves have fixed in the global frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FixedGoals {
    by_node_index: BTreeMap<usize, FixedGoal>,
    /// The scopes around the node that is being ticked.
    #[serde(skip)]
    scopes: Vec<ReplanningScope>,
    /// The number of uses so far, which orders them and the starts of scopes.
    use_count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FixedGoal {
    #[serde(with = "stored_targets")]
    relative: Vec<Target>,
    #[serde(with = "stored_targets")]
    global: Vec<Target>,
    last_use: u64,
}

/// One run of a control node that restarts a child in order to replan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReplanningScope {
    /// `FixedGoals::use_count` when the child first started in this run.
    first_start: Option<u64>,
    /// `FixedGoals::use_count` when the child last started.
    last_start: u64,
}

impl ReplanningScope {
    /// Returns whether the use with this number belongs to an earlier start of the child.
    fn has_restarted_since(self, use_number: u64) -> bool {
        self.first_start.is_some_and(|first| (first..self.last_start).contains(&use_number))
    }
}

impl FixedGoals {
    /// Enters `scope` for one tick of its child. `is_starting` is true if the child is not RUNNING.
    pub(crate) fn enter_scope(&mut self, scope: &mut ReplanningScope, is_starting: bool) {
        if is_starting {
            scope.first_start.get_or_insert(self.use_count);
            scope.last_start = self.use_count;
        }
        self.scopes.push(*scope);
    }

    /// Exits the innermost scope.
    pub(crate) fn exit_scope(&mut self) {
        self.scopes.pop();
    }

    /// Returns the global poses at which the leaf `node_index` fixed `relative`, if an enclosing
    /// scope has restarted that leaf since.
    pub(crate) fn find_restarted(
        &self,
        node_index: usize,
        relative: &[Target],
    ) -> Option<&[Target]> {
        let goal = self.by_node_index.get(&node_index).filter(|goal| goal.relative == relative)?;
        let is_restarted = self.scopes.iter().any(|scope| scope.has_restarted_since(goal.last_use));
        is_restarted.then_some(&goal.global)
    }

    /// Returns the global poses at which any leaf most recently fixed `relative`.
    pub(crate) fn find_latest(&self, relative: &[Target]) -> Option<&[Target]> {
        let goals = self.by_node_index.values().filter(|goal| goal.relative == relative);
        Some(&goals.max_by_key(|goal| goal.last_use)?.global)
    }

    /// Records that the leaf `node_index` has fixed `relative` at `global`.
    pub(crate) fn insert(&mut self, node_index: usize, relative: Vec<Target>, global: Vec<Target>) {
        let goal = FixedGoal { relative, global, last_use: self.use_count };
        self.by_node_index.insert(node_index, goal);
        self.use_count += 1;
    }
}
