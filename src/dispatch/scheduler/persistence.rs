//! Commits the queue's changes, and publishes the statuses that have become durable.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::admission::{publish_status, warn_of_reused_id};
use super::{
    Batch, Holds, IdleHold, MissionStatus, Rejection, STORE_PERIOD, Scheduler, SchedulerCommand,
    Transaction,
};
use crate::dispatch::Dispatcher;
use crate::dispatch::control::ControlDriver;
use crate::protocol::{Event, Level};
use crate::time::SteadyTime;

impl Scheduler {
    /// Changes the status of the mission `id`, which is published once it is stored.
    pub(super) fn update_status(&mut self, id: &str, change: impl FnOnce(&mut MissionStatus)) {
        let progress = self.missions.update(id, |progress| change(&mut progress.status));
        self.store.next.statuses.push(progress.status.clone());
        self.store.next.changed_ids.insert(id.into());
    }

    /// Returns whether a commit is under way, or a submission is being checked.
    pub(in crate::dispatch) fn is_storing(&self) -> bool {
        self.store.in_flight.is_some() || !self.unchecked.is_empty()
    }

    /// Starts a commit if there is a change, and none is under way.
    pub(super) fn start_commit(
        &mut self,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        if self.store.in_flight.is_some() || !self.settings.serve {
            return;
        }
        let now = driver.now();
        let Batch { inserts, rejections, statuses, .. } = &self.store.next;
        let has_waiting_client =
            !(inserts.is_empty() && rejections.is_empty() && statuses.is_empty());
        if !has_waiting_client && self.store.retry_time.is_some_and(|time| now < time) {
            return;
        }
        self.capture_snapshot(now, dispatcher);
        let holds = Holds {
            is_paused: dispatcher.is_paused() && !self.is_restart_pause,
            is_idle_tree_canceled: self.idle_hold == Some(IdleHold::Cancel),
        };
        let holds = Some(holds).filter(|holds| Some(*holds) != self.store.holds);
        let Batch { changed_ids, removals, revision, .. } = &self.store.next;
        let has_change = !(changed_ids.is_empty() && removals.is_empty() && revision.is_none());
        if !has_waiting_client && !has_change && holds.is_none() {
            return;
        }
        let batch = std::mem::take(&mut self.store.next);
        let missions = batch.changed_ids.iter().filter_map(|id| self.missions.get(id));
        driver.execute(SchedulerCommand::Commit(Transaction {
            removals: batch.removals.clone(),
            updates: missions.map(|mission| mission.progress.clone()).collect(),
            lookups: batch.rejections.keys().cloned().collect(),
            inserts: batch.inserts.clone(),
            holds,
        }));
        self.store.holds = holds.or(self.store.holds);
        self.store.in_flight = Some(batch);
    }

    /// Takes a snapshot of the running mission if it has progressed, or if the last one is old.
    fn capture_snapshot(&mut self, now: SteadyTime, dispatcher: &mut Dispatcher) {
        let Some(run) = self.run.as_mut().filter(|run| !run.is_loading) else { return };
        let (Some(id), Some((_, mission))) = (&run.id, dispatcher.current()) else { return };
        let (revision, (last_revision, last_time)) =
            (mission.progress_revision(), run.last_snapshot);
        if revision == last_revision && now < last_time + STORE_PERIOD {
            return;
        }
        run.last_snapshot = (revision, now);
        let Some(snapshot) = mission.snapshot() else { return };
        let previous =
            self.missions.get(id).and_then(|mission| mission.progress.snapshot.as_deref());
        if revision != last_revision || previous != Some(&snapshot) {
            self.missions.update(id, |progress| progress.snapshot = Some(Arc::new(snapshot)));
            self.store.next.changed_ids.insert(id.clone());
            self.store.next.revision = Some((self.run_count, revision));
        }
    }

    pub(super) fn handle_committed(
        &mut self,
        result: Result<Vec<MissionStatus>, String>,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        let Some(batch) = self.store.in_flight.take() else { return };
        let known_statuses = match result {
            Ok(statuses) => statuses,
            Err(error) => return self.handle_commit_error(batch, &error, driver),
        };
        if let Some((run_number, revision)) = batch.revision
            && run_number == self.run_count
            && self.find_running_id().is_some()
        {
            dispatcher.handle(driver.now(), Event::Stored { revision }, driver);
        }
        if self.store.retry_time.take().is_some() {
            driver.log(Level::Info, "the mission database is writable again");
        }
        for id in batch.changed_ids.difference(&self.store.next.changed_ids) {
            self.missions.remove_if_finished(id);
        }
        batch.statuses.into_iter().for_each(|status| publish_status(status, driver));
        let known: BTreeMap<_, _> =
            known_statuses.into_iter().map(|status| (status.id.clone(), status)).collect();
        for (id, rejection) in batch.rejections {
            publish_status(known.get(&id).cloned().unwrap_or(rejection), driver);
        }
        for mission in batch.inserts {
            match known.get(&mission.progress.status.id) {
                Some(status) => {
                    self.unstored_ids.remove(&status.id);
                    warn_of_reused_id(&status.id, "is that of a mission that has ended", driver);
                    publish_status(status.clone(), driver);
                }
                None => self.admit(mission, driver),
            }
        }
    }

    /// Rejects the new missions of `batch`, and keeps its other changes for the next commit.
    fn handle_commit_error(&mut self, batch: Batch, error: &str, driver: &mut impl ControlDriver) {
        if self.store.retry_time.replace(driver.now() + STORE_PERIOD).is_none() {
            let line = format!(
                "{error}; new missions are rejected, and leaves that are not repeatable wait"
            );
            driver.log(Level::Error, &line);
        }
        for status in batch.statuses {
            let stored = batch.changed_ids.contains(&status.id).then_some(false);
            publish_status(MissionStatus { stored, ..status }, driver);
        }
        batch.rejections.into_values().for_each(|status| publish_status(status, driver));
        self.store.holds = None;
        let next = &mut self.store.next;
        next.changed_ids.extend(batch.changed_ids);
        next.revision = next.revision.or(batch.revision);
        next.removals.extend(batch.removals);
        for mission in batch.inserts {
            let status = mission.progress.status;
            self.unstored_ids.remove(&status.id);
            next.removals
                .extend((next.removals.len() < super::MAX_QUEUE_LENGTH).then(|| status.id.clone()));
            publish_status(status.into_rejected(Rejection::new("not_stored", error)), driver);
        }
    }
}
