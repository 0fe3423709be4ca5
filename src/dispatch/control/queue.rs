//! The requests that wait for the tree loader, in their order of arrival.

use std::collections::VecDeque;

use super::{ControlDriver, LoadId, LoadRequest, LoadedTree};
use crate::dispatch::NavigationTarget;
use crate::protocol::GoalId;

pub(super) enum Operation<C> {
    Start(C),
    /// The mission that activation starts in a node that does not serve.
    SingleMission,
    Goal {
        id: Option<GoalId>,
        target: NavigationTarget,
        tree_name: String,
    },
    Reload(C),
    Resume(C),
}

impl<C> Operation<C> {
    pub(super) fn is_mission(&self) -> bool {
        matches!(self, Self::Start(_) | Self::SingleMission | Self::Goal { .. })
    }

    fn to_load_request(&self) -> Option<LoadRequest> {
        Some(match self {
            Self::Start(_) | Self::SingleMission => {
                LoadRequest::Tree { name: String::new(), is_through_poses: false }
            }
            Self::Goal { target, tree_name, .. } => LoadRequest::Tree {
                name: tree_name.clone(),
                is_through_poses: matches!(target, NavigationTarget::Poses(_)),
            },
            Self::Reload(_) => LoadRequest::Reload,
            Self::Resume(_) => return None,
        })
    }
}

pub(super) struct Entry<C> {
    id: LoadId,
    pub(super) operation: Operation<C>,
    /// `None` until the load completes, and for an operation that has no load.
    pub(super) tree: Option<Result<LoadedTree, String>>,
}

impl<C> Entry<C> {
    fn is_loading(&self) -> bool {
        self.tree.is_none() && !matches!(self.operation, Operation::Resume(_))
    }
}

pub(super) struct RequestQueue<C> {
    entries: VecDeque<Entry<C>>,
    next_id: u64,
    /// The last entry of the next batch. It is fixed once, so that new goals cannot starve a batch.
    batch_end: Option<LoadId>,
}

impl<C> RequestQueue<C> {
    pub(super) fn new() -> Self {
        Self { entries: VecDeque::new(), next_id: 0, batch_end: None }
    }

    /// Appends an operation, and starts its load.
    pub(super) fn push(&mut self, operation: Operation<C>, driver: &mut impl ControlDriver) {
        let id = LoadId(self.next_id);
        self.next_id += 1;
        if let Some(request) = operation.to_load_request() {
            driver.start_load(id, request);
        }
        self.entries.push_back(Entry { id, operation, tree: None });
    }

    /// Stores a load's result, unless its operation has been removed.
    pub(super) fn set_result(&mut self, id: LoadId, result: Result<LoadedTree, String>) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == id) {
            entry.tree = Some(result);
        }
    }

    pub(super) fn has_mission(&self) -> bool {
        self.entries.iter().any(|entry| entry.operation.is_mission())
    }

    /// Removes the next entries if all of them are loaded. A mission is batched with the goals that
    /// arrived during its load, since it must not start if one of them replaces it.
    pub(super) fn pop_batch(&mut self) -> Option<Vec<Entry<C>>> {
        let first = self.entries.front().filter(|entry| !entry.is_loading())?;
        let is_goal = |entry: &&Entry<C>| matches!(entry.operation, Operation::Goal { .. });
        let last_goal = self.entries.iter().rfind(is_goal).filter(|_| first.operation.is_mission());
        let batch_end = *self.batch_end.get_or_insert(last_goal.unwrap_or(first).id);
        let entry_count = self.entries.partition_point(|entry| entry.id <= batch_end);
        if self.entries.range(..entry_count).any(Entry::is_loading) {
            return None;
        }
        self.batch_end = None;
        Some(self.entries.drain(..entry_count).collect())
    }

    pub(super) fn remove_if(
        &mut self,
        is_selected: impl Fn(&Operation<C>) -> bool,
    ) -> Vec<Operation<C>> {
        self.remove_entries(|entry| is_selected(&entry.operation))
    }

    /// Removes and returns the goal `id` and the missions before it, if that goal is queued.
    pub(super) fn remove_through_goal(
        &mut self,
        id: GoalId,
    ) -> Option<(Operation<C>, Vec<Operation<C>>)> {
        let is_goal = |entry: &&Entry<C>| match entry.operation {
            Operation::Goal { id: goal_id, .. } => goal_id == Some(id),
            _ => false,
        };
        let last_id = self.entries.iter().find(is_goal)?.id;
        let mut missions =
            self.remove_entries(|entry| entry.id <= last_id && entry.operation.is_mission());
        Some((missions.pop()?, missions))
    }

    fn remove_entries(&mut self, is_selected: impl Fn(&Entry<C>) -> bool) -> Vec<Operation<C>> {
        let (removed, kept): (VecDeque<_>, _) = self.entries.drain(..).partition(is_selected);
        self.entries = kept;
        removed.into_iter().map(|entry| entry.operation).collect()
    }
}
