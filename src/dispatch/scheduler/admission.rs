//! Clients' requests: submissions until they are stored, cancels, and requests for a status.

use super::{
    IdleHold, MAX_QUEUE_LENGTH, MissionDefinition, MissionProgress, MissionStatus, Rejection,
    Scheduler, SchedulerCommand, StoredMission, Submission, SubmissionState,
};
use crate::dispatch::Dispatcher;
use crate::dispatch::control::{ControlDriver, RequestError};
use crate::exit_code;
use crate::protocol::Level;

impl Scheduler {
    pub(super) fn submit(
        &mut self,
        mut submission: Submission,
        acceptance: Result<(), RequestError>,
        driver: &mut impl ControlDriver,
    ) {
        if self.missions.get(&submission.id).is_some_and(|known| !is_repeat(&submission, known)) {
            warn_of_reused_id(&submission.id, "is that of another request", driver);
        }
        if self.repeat_status(&submission.id) {
            return;
        }
        let status = MissionStatus {
            id: submission.id.clone(),
            tree: submission.tree.clone(),
            priority: submission.priority,
            submitted_at: driver.unix_time(),
            ..MissionStatus::default()
        };
        let inactive =
            acceptance.err().map(|error| Rejection::new("not_active", error.to_string()));
        let full = (self.missions.unfinished_count() + self.unstored_ids.len() >= MAX_QUEUE_LENGTH)
            .then(|| {
                Rejection::new("queue_full", format!("the queue has {MAX_QUEUE_LENGTH} missions"))
            });
        if let Some(rejection) = submission.error.take().or(inactive).or(full) {
            return self.reject(status.into_rejected(rejection), driver);
        }
        self.unstored_ids.insert(submission.id.clone(), false);
        // Checks run one at a time, so that a burst does not delay the load of a goal's tree.
        if self.unchecked.is_empty() {
            driver.execute(SchedulerCommand::Check(submission.clone()));
        }
        self.unchecked.push_back((submission, status));
    }

    pub(super) fn handle_checked(
        &mut self,
        result: Result<MissionDefinition, Rejection>,
        driver: &mut impl ControlDriver,
    ) {
        let Some((_, status)) = self.unchecked.pop_front() else { return };
        if let Some((next, _)) = self.unchecked.front() {
            driver.execute(SchedulerCommand::Check(next.clone()));
        }
        match result {
            Ok(definition) => {
                let progress =
                    MissionProgress { status, snapshot: None, is_cancel_requested: false };
                let (sequence, definition) = (self.next_sequence, definition.into());
                self.store.next.inserts.push(StoredMission { sequence, definition, progress });
                self.next_sequence += 1;
            }
            Err(rejection) => {
                self.unstored_ids.remove(&status.id);
                self.reject(status.into_rejected(rejection), driver);
            }
        }
    }

    /// Queues a mission that has been stored.
    pub(super) fn admit(&mut self, mission: StoredMission, driver: &mut impl ControlDriver) {
        let id = mission.progress.status.id.clone();
        publish_status(mission.progress.status.clone(), driver);
        self.missions.insert(mission);
        match self.unstored_ids.remove(&id) {
            Some(true) => self.finish_as_canceled(&id, driver),
            _ => self.idle_hold = None,
        }
    }

    pub(super) fn request_status(&mut self, id: &str, driver: &mut impl ControlDriver) {
        if !self.repeat_status(id) {
            let status = MissionStatus {
                id: id.into(),
                submitted_at: driver.unix_time(),
                ..Default::default()
            };
            let rejection = Rejection::new("unknown_id", "no mission has this id");
            self.reject(status.into_rejected(rejection), driver);
        }
    }

    pub(super) fn cancel(
        &mut self,
        id: &str,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        let is_unfinished = |mission: &StoredMission| !mission.progress.status.state.is_final();
        if let Some(is_canceled) = self.unstored_ids.get_mut(id) {
            *is_canceled = true;
        } else if self.find_running_id() == Some(id) {
            dispatcher.cancel_scheduled(driver.now(), "requested by its client", driver);
            self.mark_as_canceling(id);
        } else if self.missions.get(id).is_some_and(is_unfinished) {
            self.finish_as_canceled(id, driver);
        } else {
            self.request_status(id, driver);
        }
    }

    /// Cancels every mission, and holds `idle_tree`. The dispatcher has cancelled the running one.
    pub(in crate::dispatch) fn cancel_all(&mut self, driver: &mut impl ControlDriver) {
        self.idle_hold = (!self.settings.idle_tree.is_empty()).then_some(IdleHold::Cancel);
        self.is_restart_pause = false;
        self.unstored_ids.values_mut().for_each(|is_canceled| *is_canceled = true);
        let ids = self.missions.list_unfinished().map(|mission| mission.progress.status.id.clone());
        for id in ids.collect::<Vec<_>>() {
            match self.find_running_id() == Some(&id) {
                true => self.mark_as_canceling(&id),
                false => self.finish_as_canceled(&id, driver),
            }
        }
    }

    pub(super) fn finish_as_canceled(&mut self, id: &str, driver: &impl ControlDriver) {
        self.update_status(id, |status| {
            (status.state, status.exit_code) =
                (SubmissionState::Canceled, Some(exit_code::FAILURE));
            status.ended_at = Some(driver.unix_time());
        });
    }

    fn mark_as_canceling(&mut self, id: &str) {
        self.missions.update(id, |progress| progress.is_cancel_requested = true);
        self.store.next.changed_ids.insert(id.into());
    }

    /// Answers for the mission `id` if it is in memory, and returns whether it is.
    fn repeat_status(&mut self, id: &str) -> bool {
        let Some(mission) = self.missions.get(id) else {
            // Its first status is still to come.
            return self.unstored_ids.contains_key(id);
        };
        if self.store.next.statuses.len() < MAX_QUEUE_LENGTH {
            self.store.next.statuses.push(mission.progress.status.clone());
        }
        true
    }

    /// Publishes the rejection `status`, unless the database has a finished mission of its id.
    fn reject(&mut self, status: MissionStatus, driver: &mut impl ControlDriver) {
        match status.id.is_empty() || self.store.next.rejections.len() >= MAX_QUEUE_LENGTH {
            true => publish_status(status, driver),
            false => drop(self.store.next.rejections.insert(status.id.clone(), status)),
        }
    }
}

pub(super) fn publish_status(status: MissionStatus, driver: &mut impl ControlDriver) {
    let line = status.to_string();
    let level = match status.state {
        SubmissionState::Failed | SubmissionState::Rejected => Level::Warn,
        _ => Level::Info,
    };
    driver.execute(SchedulerCommand::Publish(status));
    driver.log(level, &line);
}

/// Returns whether `submission` agrees with the `known` mission, as a client's repeat of it does.
fn is_repeat(submission: &Submission, known: &StoredMission) -> bool {
    let MissionStatus { tree, priority, .. } = &known.progress.status;
    let is_known_input = |(key, value)| known.definition.inputs.get(key) == Some(value);
    (&submission.tree, &submission.priority) == (tree, priority)
        && submission.inputs.iter().all(is_known_input)
}

pub(super) fn warn_of_reused_id(id: &str, cause: &str, driver: &mut impl ControlDriver) {
    driver.log(Level::Warn, &format!("the id {id:?} {cause}, so this submission does not run"));
}
