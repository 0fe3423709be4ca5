//! Starts, suspends and finishes the mission that ranks first, or `idle_tree`.

use std::sync::Arc;
use std::time::Duration;

use super::{MissionStatus, Rejection, Run, Scheduler, SchedulerCommand, SubmissionState};
use crate::dispatch::control::{ControlDriver, LoadedTree};
use crate::dispatch::{Dispatcher, MissionKind, MissionOutcome, MissionRequest};
use crate::exit_code;
use crate::mission::{MissionResult, MissionState};
use crate::protocol::Level;

/// The interval between two runs of `idle_tree`. Each consecutive failure doubles it.
const IDLE_RESTART_DELAY: Duration = Duration::from_secs(1);
const MAX_IDLE_RESTART_DELAY: Duration = Duration::from_secs(60);

impl Scheduler {
    pub(super) fn update_run(
        &mut self,
        can_start: bool,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        let first_id = self.missions.first_id();
        if self.run.as_ref().is_some_and(|run| !run.is_loading && run.id.as_deref() != first_id) {
            dispatcher.preempt_scheduled(driver.now(), driver);
            self.collect_outcome(dispatcher, driver);
        }
        self.track_pause(dispatcher, driver);
        if self.run.is_some() || !can_start || !dispatcher.is_available() {
            return;
        }
        let first = self.missions.list_unfinished().next();
        let is_idle_tree_due = self.can_run_idle_tree()
            && self.unstored_ids.is_empty()
            && driver.now() >= self.idle_start_time;
        if first.is_some() || is_idle_tree_due {
            driver.execute(SchedulerCommand::Load(first.map(|mission| mission.definition.clone())));
            let id = first.map(|mission| mission.progress.status.id.clone());
            self.run = Some(Run { id, is_loading: true, last_snapshot: (0, driver.now()) });
        }
    }

    /// Starts the mission that was loaded, unless it no longer ranks first.
    pub(super) fn start_run(
        &mut self,
        tree: Result<LoadedTree, Rejection>,
        can_start: bool,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        let Some(run) = self.run.take_if(|run| run.is_loading) else { return };
        let is_selected = run.id.as_deref() == self.missions.first_id()
            && (run.id.is_some() || self.can_run_idle_tree());
        if !(is_selected && can_start && dispatcher.is_available()) {
            return;
        }
        let request = tree.and_then(|tree| {
            let mut request = self.create_request(run.id.as_deref(), &tree)?;
            driver
                .prepare_mission(&tree, &mut request, dispatcher)
                .map_err(|error| Rejection::new("not_started", error.to_string()))?;
            Ok(request)
        });
        match (request, run.id.clone()) {
            (Ok(request), _) => {
                self.run = Some(Run { is_loading: false, ..run });
                self.run_count += 1;
                dispatcher.submit(driver.now(), request, driver);
                self.set_running_state(SubmissionState::Running, driver);
            }
            (Err(Rejection { reason, message }), Some(id)) => self.update_status(&id, |status| {
                (status.state, status.exit_code) =
                    (SubmissionState::Failed, Some(exit_code::SETUP_ERROR));
                (status.reason, status.message) = (Some(reason.into()), Some(message));
                status.ended_at = Some(driver.unix_time());
            }),
            (Err(error), None) => {
                driver.log(Level::Error, &format!("`idle_tree` cannot start: {error}"));
                self.delay_idle_tree(true, driver);
            }
        }
    }

    fn create_request(
        &self,
        id: Option<&str>,
        tree: &LoadedTree,
    ) -> Result<MissionRequest, Rejection> {
        let mut request =
            MissionRequest::new(None, None, tree.program.clone(), self.settings.clone(), 0)
                .map_err(|error| Rejection::new("bad_input", error.to_string()))?;
        let Some(mission) = id.and_then(|id| self.missions.get(id)) else {
            request.kind = MissionKind::Idle;
            return Ok(request);
        };
        (request.kind, request.submission_id) = (MissionKind::Submitted, id.map(String::from));
        request.set_snapshot(mission.progress.snapshot.clone()).map_err(|error| {
            Rejection::new(
                "not_restored",
                format!("the mission cannot go on where it was: {error}"),
            )
        })?;
        Ok(request)
    }

    /// Reports a paused mission as suspended.
    fn track_pause(&mut self, dispatcher: &Dispatcher, driver: &impl ControlDriver) {
        match dispatcher.state() {
            Some(MissionState::Paused) => {
                self.set_running_state(SubmissionState::Suspended, driver)
            }
            Some(MissionState::Running) => self.set_running_state(SubmissionState::Running, driver),
            _ => {}
        }
    }

    fn set_running_state(&mut self, state: SubmissionState, driver: &impl ControlDriver) {
        let mission = self.find_running_id().and_then(|id| self.missions.get(id));
        let status = mission.map(|mission| &mission.progress.status);
        if let Some(id) = status.filter(|status| status.state != state).map(|it| it.id.clone()) {
            self.update_status(&id, |status| {
                status.state = state;
                status.started_at.get_or_insert_with(|| driver.unix_time());
            });
        }
    }

    /// Handles the end of a run, if there was one.
    pub(in crate::dispatch) fn collect_outcome(
        &mut self,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        if let Some(outcome) = dispatcher.take_scheduled_outcome() {
            match self.run.take().and_then(|run| run.id) {
                Some(id) => self.finish_run(&id, outcome, driver),
                None => {
                    let result = &outcome.summary.result;
                    let has_failed = matches!(
                        result,
                        MissionResult::Failed { .. } | MissionResult::NotStarted(_)
                    );
                    self.delay_idle_tree(has_failed, driver);
                }
            }
        }
        // The next mission would compete with whoever has taken the robot.
        if dispatcher.take_takeover() && self.has_work() {
            dispatcher.set_paused(driver.now(), true, driver);
            driver.log(Level::Warn, "the robot was taken over, so the queue waits for `~/resume`");
        }
    }

    fn finish_run(&mut self, id: &str, outcome: MissionOutcome, driver: &impl ControlDriver) {
        let MissionOutcome { summary, snapshot, outputs } = outcome;
        let progress = self.missions.update(id, |progress| {
            progress.snapshot = snapshot.map(Arc::new).or(progress.snapshot.take());
        });
        let state = match &summary.result {
            MissionResult::Succeeded if summary.unconfirmed_stop.is_none() => {
                SubmissionState::Succeeded
            }
            MissionResult::Preempted | MissionResult::Signal(_)
                if !progress.is_cancel_requested =>
            {
                SubmissionState::Suspended
            }
            // After a reboot, its servers may be slow to start.
            MissionResult::NotStarted(_) if progress.snapshot.is_some() => {
                SubmissionState::Suspended
            }
            _ if summary.unconfirmed_stop.is_some() => SubmissionState::Failed,
            MissionResult::Preempted | MissionResult::Signal(_) | MissionResult::Cancelled(_) => {
                SubmissionState::Canceled
            }
            _ => SubmissionState::Failed,
        };
        if state == SubmissionState::Suspended && progress.status.state == state {
            self.store.next.changed_ids.insert(id.into());
        } else if state == SubmissionState::Suspended {
            self.update_status(id, |status| status.state = state);
        } else if state == SubmissionState::Canceled {
            self.finish_as_canceled(id, driver);
        } else {
            let failure = summary.describe_failure();
            self.update_status(id, |status| {
                *status = MissionStatus {
                    state,
                    ended_at: Some(driver.unix_time()),
                    outputs: failure.is_none().then_some(outputs),
                    reason: failure.as_ref().map(|failure| failure.reason.into()),
                    message: failure.as_ref().map(|failure| failure.message.into()),
                    node: failure.as_ref().and_then(|failure| failure.node).map(String::from),
                    exit_code: Some(summary.exit_code()),
                    ..std::mem::take(status)
                }
            });
        }
    }

    fn delay_idle_tree(&mut self, has_failed: bool, driver: &impl ControlDriver) {
        self.idle_failure_count = if has_failed { self.idle_failure_count + 1 } else { 0 };
        let delay = IDLE_RESTART_DELAY * 2u32.saturating_pow(self.idle_failure_count);
        self.idle_start_time = driver.now() + delay.min(MAX_IDLE_RESTART_DELAY);
    }
}
