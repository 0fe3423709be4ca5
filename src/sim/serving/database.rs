//! The mission database of a simulated node.

use std::collections::BTreeMap;

use crate::dispatch::scheduler::{Holds, MissionStatus, StoredMission, StoredQueue, Transaction};

#[derive(Default)]
pub(super) struct MemoryDatabase {
    unfinished: BTreeMap<String, StoredMission>,
    finished: BTreeMap<String, MissionStatus>,
    holds: Holds,
}

impl MemoryDatabase {
    pub(super) fn read_queue(&self) -> StoredQueue {
        let missions = self.unfinished.values().cloned().collect();
        StoredQueue { missions, recent_statuses: Vec::new(), holds: self.holds }
    }

    pub(super) fn commit(&mut self, transaction: Transaction) -> Vec<MissionStatus> {
        let Transaction { removals, updates, lookups, inserts, holds } = transaction;
        self.unfinished.retain(|id, _| !removals.contains(id));
        for progress in updates {
            let id = progress.status.id.clone();
            if progress.status.state.is_final() {
                self.unfinished.remove(&id);
                self.finished.insert(id, progress.status);
            } else if let Some(mission) = self.unfinished.get_mut(&id) {
                mission.progress = progress;
            }
        }
        let mut known: Vec<_> =
            lookups.iter().filter_map(|id| self.finished.get(id).cloned()).collect();
        for mission in inserts {
            match self.finished.get(&mission.progress.status.id) {
                Some(status) => known.push(status.clone()),
                None => drop(self.unfinished.insert(mission.progress.status.id.clone(), mission)),
            }
        }
        self.holds = holds.unwrap_or(self.holds);
        known
    }
}
