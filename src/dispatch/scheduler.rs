//! The queue of submitted missions, which survives a restart.
//!
//! ```text
//! submit ─► check ─► insert ─► queued ─► running ─► succeeded | failed | canceled
//!             └─────────┴─► rejected       ▼  ▲
//!                                        suspended
//! ```
//!
//! A waiting mission is only data: a definition and perhaps a snapshot. So a suspension and a
//! restart take the same path. A status is published only after the commit that stores it.

mod admission;
mod command;
mod definition;
mod event;
mod execution;
mod persistence;
mod status;
mod stored;
mod submission;
mod table;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::Dispatcher;
use super::control::{ControlDriver, RequestError};
use crate::protocol::Level;
use crate::protocol::PythonCommand;
use crate::settings::Settings;
use crate::time::SteadyTime;
pub use command::SchedulerCommand;
pub use definition::{
    MissionDefinition, TreeText, check_submission, load_idle_tree, load_served_file,
};
pub use event::SchedulerEvent;
pub use status::{MissionStatus, Rejection, SubmissionState};
pub use stored::{Holds, MissionProgress, StoredMission, StoredQueue, Transaction};
pub use submission::{MAX_REQUEST_BYTES, Submission, is_valid_id};
use table::MissionTable;

/// The maximum number of unfinished missions.
pub const MAX_QUEUE_LENGTH: usize = 20_000;
/// The depth of `~/mission_status`.
pub const STATUS_HISTORY_DEPTH: usize = 100;

pub(super) struct Scheduler {
    settings: Arc<Settings>,
    missions: MissionTable,
    /// The submissions that await their checks. The first is being checked.
    unchecked: VecDeque<(Submission, MissionStatus)>,
    /// The ids of the submissions that are not yet stored, and whether each has been canceled.
    unstored_ids: BTreeMap<String, bool>,
    next_sequence: u64,
    /// The mission that is loading or running.
    run: Option<Run>,
    run_count: u64,
    /// Why `idle_tree` waits for a resume or for a new mission, if it does.
    idle_hold: Option<IdleHold>,
    idle_failure_count: u32,
    /// When `idle_tree` may start again.
    idle_start_time: SteadyTime,
    /// Whether the pause is only that of a restart, which is not stored.
    is_restart_pause: bool,
    store: StoreState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IdleHold {
    Restart,
    Cancel,
}

struct Run {
    /// `None` is `idle_tree`.
    id: Option<String>,
    is_loading: bool,
    /// The progress revision of the last snapshot, and when it was taken.
    last_snapshot: (u64, SteadyTime),
}

/// The changes that wait for a commit. There is one commit at a time, so a slow disk causes larger
/// commits and no backlog.
#[derive(Default)]
struct StoreState {
    next: Batch,
    in_flight: Option<Batch>,
    /// The stored holds, or `None` if they are unknown.
    holds: Option<Holds>,
    /// Set after a failed commit.
    retry_time: Option<SteadyTime>,
}

#[derive(Default)]
struct Batch {
    changed_ids: BTreeSet<String>,
    removals: Vec<String>,
    inserts: Vec<StoredMission>,
    /// The statuses to publish, each unless the database has a mission of its id.
    rejections: BTreeMap<String, MissionStatus>,
    statuses: Vec<MissionStatus>,
    /// The number of the run whose snapshot this stores, and its progress revision.
    revision: Option<(u64, u64)>,
}

/// The interval at which a running mission's timeouts are stored, and a failed commit is repeated.
const STORE_PERIOD: Duration = Duration::from_secs(1);

impl Scheduler {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        // A node with no mission and no idle tree has nothing to store.
        let holds = settings.idle_tree.is_empty().then(Holds::default);
        Self {
            settings,
            missions: MissionTable::default(),
            unchecked: VecDeque::new(),
            unstored_ids: BTreeMap::new(),
            next_sequence: 0,
            run: None,
            run_count: 0,
            idle_hold: None,
            idle_failure_count: 0,
            idle_start_time: SteadyTime::ZERO,
            is_restart_pause: false,
            store: StoreState { holds, ..StoreState::default() },
        }
    }

    /// Takes over the queue of an earlier process.
    pub(super) fn restore(
        &mut self,
        queue: StoredQueue,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        let mut canceled_ids = Vec::new();
        for mut mission in queue.missions {
            let MissionProgress { status, is_cancel_requested, .. } = &mut mission.progress;
            if status.state == SubmissionState::Running {
                status.state = SubmissionState::Suspended;
            }
            canceled_ids.extend(is_cancel_requested.then(|| status.id.clone()));
            self.next_sequence = self.next_sequence.max(mission.sequence + 1);
            self.missions.insert(mission);
        }
        canceled_ids.iter().for_each(|id| self.finish_as_canceled(id, driver));
        let waiting_count = STATUS_HISTORY_DEPTH.saturating_sub(queue.recent_statuses.len());
        let waiting = self.missions.list_unfinished().take(waiting_count);
        let waiting: Vec<_> = waiting.map(|mission| mission.progress.status.clone()).collect();
        for status in queue.recent_statuses.into_iter().chain(waiting) {
            driver.execute(SchedulerCommand::Publish(status));
        }
        self.store.holds = Some(queue.holds);
        let Holds { is_paused, is_idle_tree_canceled } = queue.holds;
        let (mission_count, auto_resume) =
            (self.missions.unfinished_count(), self.settings.auto_resume);
        let restart_hold = (!auto_resume).then_some(IdleHold::Restart);
        self.idle_hold = is_idle_tree_canceled.then_some(IdleHold::Cancel).or(restart_hold);
        self.is_restart_pause = !is_paused && !auto_resume && mission_count > 0;
        let line = if self.is_restart_pause || is_paused {
            dispatcher.set_paused(driver.now(), true, driver);
            let cause = match is_paused {
                true => "the node was paused before its restart".into(),
                false => format!("unfinished missions: {mission_count}"),
            };
            format!("{cause}; nothing moves until `~/resume` is called")
        } else if self.is_idle_tree_waiting() {
            "after a restart, `idle_tree` waits for `~/resume` or for a mission".into()
        } else if mission_count > 0 {
            format!("unfinished missions: {mission_count}; resuming, as `auto_resume` is true")
        } else {
            return;
        };
        driver.log(Level::Warn, &line);
    }

    /// `acceptance` is an error if the node accepts no missions.
    pub(super) fn handle(
        &mut self,
        event: SchedulerEvent,
        acceptance: Result<(), RequestError>,
        can_start: bool,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        // A mission that has just ended must not be taken for running, as by a cancel.
        self.collect_outcome(dispatcher, driver);
        match event {
            SchedulerEvent::Submit(submission) => self.submit(submission, acceptance, driver),
            SchedulerEvent::Cancel(id) => self.cancel(&id, dispatcher, driver),
            SchedulerEvent::StatusRequest(id) => self.request_status(&id, driver),
            SchedulerEvent::Checked(result) => self.handle_checked(result, driver),
            SchedulerEvent::Loaded(result) => self.start_run(result, can_start, dispatcher, driver),
            SchedulerEvent::Committed(result) => self.handle_committed(result, dispatcher, driver),
        }
        self.update(can_start, dispatcher, driver);
    }

    /// Does all that is due. No mission starts unless `can_start` is set.
    pub(super) fn update(
        &mut self,
        can_start: bool,
        dispatcher: &mut Dispatcher,
        driver: &mut impl ControlDriver,
    ) {
        self.collect_outcome(dispatcher, driver);
        self.update_run(can_start, dispatcher, driver);
        for mission in self.missions.ended_python_missions.drain(..) {
            driver.execute(SchedulerCommand::Python(PythonCommand::Close { mission }));
        }
        self.start_commit(dispatcher, driver);
    }

    /// Returns when to call [`update`](Self::update) if nothing else happens.
    pub(super) fn next_wake(&self, now: SteadyTime) -> SteadyTime {
        let times = [Some(self.idle_start_time), self.store.retry_time];
        times
            .into_iter()
            .flatten()
            .filter(|time| *time > now)
            .fold(SteadyTime::NEVER, SteadyTime::min)
    }

    /// Returns whether a mission would start if the node were idle and not paused.
    pub(super) fn has_work(&self) -> bool {
        self.missions.unfinished_count() > 0
            || !self.unstored_ids.is_empty()
            || self.can_run_idle_tree()
    }

    /// Records that an operator has paused, so that the pause survives a restart.
    pub(super) fn handle_pause(&mut self) {
        self.is_restart_pause = false;
    }

    /// Releases `idle_tree`, and returns whether it was held.
    pub(super) fn handle_resume(&mut self) -> bool {
        let was_held = self.is_idle_tree_waiting();
        (self.is_restart_pause, self.idle_hold) = (false, None);
        was_held
    }

    fn can_run_idle_tree(&self) -> bool {
        self.settings.serve && !self.settings.idle_tree.is_empty() && self.idle_hold.is_none()
    }

    fn is_idle_tree_waiting(&self) -> bool {
        !self.settings.idle_tree.is_empty() && self.idle_hold.is_some()
    }

    fn find_running_id(&self) -> Option<&str> {
        self.run.as_ref().filter(|run| !run.is_loading)?.id.as_deref()
    }
}
