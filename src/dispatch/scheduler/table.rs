//! The missions in memory, by id and in the order in which they run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::{MissionProgress, StoredMission, TreeText};
use crate::protocol::PythonMissionId;

type Rank = (Reverse<i32>, u64);

/// Holds the unfinished missions, and the finished ones whose end is not yet stored.
#[derive(Default)]
pub(super) struct MissionTable {
    missions: BTreeMap<String, StoredMission>,
    unfinished_ids: BTreeMap<Rank, String>,
    /// Missions of one tree share its text.
    trees: HashSet<Arc<TreeText>>,
    /// A mission that ends while it is suspended cannot halt its own coroutines.
    pub(super) ended_python_missions: Vec<PythonMissionId>,
}

impl MissionTable {
    pub(super) fn insert(&mut self, mut mission: StoredMission) {
        let tree = match self.trees.get(&mission.definition.tree) {
            Some(tree) => tree.clone(),
            None => {
                self.trees.retain(|tree| Arc::strong_count(tree) > 1);
                self.trees.insert(mission.definition.tree.clone());
                mission.definition.tree.clone()
            }
        };
        Arc::make_mut(&mut mission.definition).tree = tree;
        let id = mission.progress.status.id.clone();
        self.unfinished_ids.insert(get_rank(&mission), id.clone());
        self.missions.insert(id, mission);
    }

    pub(super) fn get(&self, id: &str) -> Option<&StoredMission> {
        self.missions.get(id)
    }

    /// Applies `change` to the known mission `id`, and returns the result.
    pub(super) fn update(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut MissionProgress),
    ) -> &MissionProgress {
        let mission = self.missions.get_mut(id).expect("only a known mission is updated");
        change(&mut mission.progress);
        if mission.progress.status.state.is_final() {
            let snapshot = mission.progress.snapshot.take();
            self.ended_python_missions.extend(snapshot.and_then(|last| last.python_mission()));
            self.unfinished_ids.remove(&get_rank(mission));
        }
        &mission.progress
    }

    pub(super) fn remove_if_finished(&mut self, id: &str) {
        if self.get(id).is_some_and(|mission| mission.progress.status.state.is_final()) {
            self.missions.remove(id);
        }
    }

    /// Lists the unfinished missions in the order in which they run.
    pub(super) fn list_unfinished(&self) -> impl Iterator<Item = &StoredMission> {
        self.unfinished_ids.values().map(|id| &self.missions[id])
    }

    /// Returns the id of the mission that runs first.
    pub(super) fn first_id(&self) -> Option<&str> {
        self.unfinished_ids.values().next().map(String::as_str)
    }

    pub(super) fn unfinished_count(&self) -> usize {
        self.unfinished_ids.len()
    }
}

fn get_rank(mission: &StoredMission) -> Rank {
    (Reverse(mission.progress.status.priority), mission.sequence)
}
