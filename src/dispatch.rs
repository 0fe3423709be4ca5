//! Runs requested missions, one at a time.
//!
//! A mission depends only on its request and on the events that it receives, so its recording is
//! self-contained. Its first events replay the cached state of the ROS graph.

pub mod control;
mod mission_request;
mod mission_slot;
mod scheduled;
pub mod scheduler;
pub mod served_goals;
mod state_cache;
mod topic_cache;
mod transform_cache;

use crate::failure::Reason;
use crate::geometry::Pose;
use crate::mission::{Mission, MissionResult, MissionState, Summary};
use crate::protocol::{Action, Command, Event, GoalId, GoalResult, GoalStatus, Level, Server};
use crate::robot::TreeServiceError;
use crate::settings::Settings;
use crate::time::SteadyTime;
pub use mission_request::{
    MissionKind, MissionRequest, MissionRequestError, NavigationErrorCode, NavigationTarget,
};
use mission_slot::{MissionOutcome, MissionSlot, SlotState};
use state_cache::StateCache;

const REPLACED: &str = "a new mission has replaced it";

/// The I/O that a [`Dispatcher`] requires.
pub trait Driver {
    /// Prepares for `mission`, before it receives its first event.
    fn begin_mission(&mut self, now: SteadyTime, request: &MissionRequest, mission: &Mission);

    /// Executes the `commands` that `mission` produced as it handled `event`, or as it advanced if
    /// `event` is `None`.
    fn handle_step(
        &mut self,
        now: SteadyTime,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    );

    /// Reports the `summary` of a finished mission.
    fn finish_mission(&mut self, summary: &Summary);

    /// Sends the `result` of the client's goal `id`.
    fn send_goal_result(&mut self, id: GoalId, result: GoalResult);

    /// Shows operators that a goal was rejected for `reason`. Its client gets the result as well.
    fn report_rejection(&mut self, _reason: &str) {}
}

/// Runs one mission at a time, and starts the next only after a confirmed stop.
#[derive(Default)]
pub struct Dispatcher {
    state_cache: StateCache,
    current: Option<MissionSlot>,
    next: Option<MissionRequest>,
    /// The orphaned goals that the next mission must cancel before it starts.
    orphaned_goals: Vec<(Action, GoalId)>,
    /// Goals that their server has long reported as unknown. They block no motion unless a status
    /// list shows them as live.
    unacknowledged_goals: Vec<(Action, GoalId)>,
    is_paused: bool,
    scheduled_outcome: Option<MissionOutcome>,
    /// Whether a mission has ended with a take-over that the scheduler has not yet seen.
    has_takeover: bool,
    commands: Vec<Command>,
}

impl Dispatcher {
    /// Creates a dispatcher whose first mission cancels the `orphaned_goals` of a dead process.
    pub fn new(orphaned_goals: Vec<(Action, GoalId)>) -> Self {
        Self { orphaned_goals, ..Self::default() }
    }

    /// Creates the dispatcher of a restarted process, which has discovered the same graph.
    pub(crate) fn into_restarted(self, orphaned_goals: Vec<(Action, GoalId)>) -> Self {
        Self { state_cache: self.state_cache, ..Self::new(orphaned_goals) }
    }

    /// Passes `event` to the current mission, and caches it for later missions.
    pub fn handle(&mut self, now: SteadyTime, event: Event, driver: &mut impl Driver) {
        if let Event::Signal(_) = event {
            self.reject_next(GoalStatus::Aborted, "the executor is shutting down", driver);
            self.preempt_submitted(now, driver);
        }
        if let Event::Status { goals, .. } = &event {
            let is_live = |id| goals.iter().any(|goal| goal.id == id && goal.status.is_live());
            let live_goals: Vec<_> =
                self.unacknowledged_goals.extract_if(.., |(_, id)| is_live(*id)).collect();
            for (action, id) in live_goals {
                self.send_event(now, Some(&Event::Inherited { action, id }), driver);
            }
        }
        self.send_event(now, Some(&event), driver);
        self.state_cache.insert(now, event);
        self.update_missions(now, driver);
    }

    /// Advances the current mission if it is due at `now`.
    pub fn advance(&mut self, now: SteadyTime, driver: &mut impl Driver) {
        if now >= self.next_wake() {
            self.send_event(now, None, driver);
            self.update_missions(now, driver);
        }
    }

    /// Returns the time at which to call [`advance`](Self::advance) if no event arrives first.
    pub fn next_wake(&self) -> SteadyTime {
        self.current.as_ref().map_or(SteadyTime::NEVER, |slot| slot.mission.next_wake())
    }

    /// Returns whether the current mission is waiting for TF or odometry.
    pub fn is_awaiting_sensors(&self) -> bool {
        let slot = self.current.as_ref().filter(|slot| slot.state != SlotState::Monitoring);
        slot.is_some_and(|slot| slot.mission.is_awaiting_sensors())
    }

    /// Updates the running mission's goal if its tree supports that. Otherwise replaces the mission
    /// with that of `request`.
    pub fn submit(&mut self, now: SteadyTime, request: MissionRequest, driver: &mut impl Driver) {
        if let Some(cause) = self.blocking_reason() {
            let reason = format!("no new motion: {cause}");
            driver.report_rejection(&reason);
            return reject_request(&request, GoalStatus::Aborted, &reason, driver);
        }
        // A new mission would start resumed.
        if let Some(slot) = self.current.as_ref().filter(|slot| !slot.can_accept_update(&request))
            && slot.state == SlotState::Live
            && let Some(service) = slot.mission.robot().pause_controllers.find_paused()
        {
            let reason = format!("no new motion: the tree is paused; call `{service}` or cancel");
            driver.report_rejection(&reason);
            return reject_request(&request, GoalStatus::Aborted, &reason, driver);
        }
        self.reject_next(GoalStatus::Aborted, REPLACED, driver);
        match &mut self.current {
            Some(slot) if slot.can_accept_update(&request) => {
                reject_request(
                    &slot.request,
                    GoalStatus::Aborted,
                    "a new goal has replaced it",
                    driver,
                );
                let event = request.goal.clone().map(Event::NewGoal);
                (slot.request.id, slot.request.goal) = (request.id, request.goal);
                let is_running = slot.mission.state() == MissionState::Running;
                let pending_since = slot.update_time.filter(|_| slot.has_pending_update());
                self.send_event(now, event.as_ref(), driver);
                if let Some(slot) = self.current.as_mut().filter(|_| is_running) {
                    // A stream of goals must not postpone the timeout.
                    slot.update_time = pending_since.or(Some(slot.mission.now()));
                }
            }
            _ => {
                self.next = Some(request);
                self.displace(now, REPLACED, driver);
            }
        }
        self.update_missions(now, driver);
    }

    /// Cancels the mission of the goal `id`, or every mission if `id` is `None`. Each goal ends as
    /// CANCELED.
    pub fn cancel(
        &mut self,
        now: SteadyTime,
        id: Option<GoalId>,
        reason: &str,
        driver: &mut impl Driver,
    ) {
        self.is_paused &= id.is_some();
        let is_selected = |request: &MissionRequest| id.is_none() || request.id == id;
        if self.next.as_ref().is_some_and(is_selected) {
            self.reject_next(GoalStatus::Canceled, reason, driver);
        }
        if let Some(slot) = self.current.as_mut().filter(|slot| is_selected(&slot.request)) {
            slot.is_cancel_requested = true;
            self.is_paused &= self.next.is_some();
            self.handle(now, Event::Cancel(reason.into()), driver);
        }
    }

    /// Cancels every mission for `reason`, but only suspends a submitted one. Each goal ends as
    /// ABORTED.
    pub fn abort(&mut self, now: SteadyTime, reason: &str, driver: &mut impl Driver) {
        self.reject_next(GoalStatus::Aborted, reason, driver);
        self.displace(now, reason, driver);
        self.update_missions(now, driver);
    }

    /// Pauses or resumes. A pause also persists while idle, and applies to every mission that
    /// starts before a resume or a cancel.
    pub fn set_paused(&mut self, now: SteadyTime, is_paused: bool, driver: &mut impl Driver) {
        self.is_paused = is_paused;
        self.handle(now, if is_paused { Event::Pause } else { Event::Resume }, driver);
    }

    /// Passes a call of a tree's `service` to the mission, unless no node would accept it.
    pub fn call_tree_service(
        &mut self,
        now: SteadyTime,
        service: String,
        driver: &mut impl Driver,
    ) -> Result<(), TreeServiceError> {
        // A tick that is due may end the node.
        self.advance(now, driver);
        let (_, mission) = self.current().ok_or(TreeServiceError::NotRunning)?;
        mission.robot().pause_controllers.check_call(&service)?;
        self.handle(now, Event::TreeServiceCall(service), driver);
        Ok(())
    }

    /// Makes the next mission wait for a new [`Event::ServerReady`] of `server`. The current
    /// mission is not affected.
    pub fn expire_readiness(&mut self, now: SteadyTime, server: Server) {
        self.state_cache.insert(now, Event::ServerGone(server));
    }

    /// Returns whether the mission has a live motion, or a stop with no result yet.
    pub fn is_stop_pending(&self) -> bool {
        self.current.as_ref().is_some_and(|slot| slot.mission.robot().goals.is_stop_pending())
    }

    /// Returns whether a pause is in effect.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Returns whether `frame` is `global_frame` or may be in TF. A goal in any other frame must
    /// not replace the running mission.
    pub fn is_frame_known(&self, frame: &str, global_frame: &str) -> bool {
        let frame = frame.trim_start_matches('/');
        frame == global_frame || self.state_cache.transforms.may_contain_frame(frame)
    }

    /// Returns the robot's pose in the global frame, if TF has a fresh one. It needs no mission.
    pub fn look_up_robot(&self, now: SteadyTime, settings: &Settings) -> Option<Pose> {
        self.state_cache.look_up_robot(now, settings)
    }

    /// Returns the unfinished mission and its request.
    pub fn current(&mut self) -> Option<(&MissionRequest, &mut Mission)> {
        let slot = self.current.as_mut().filter(|slot| slot.state == SlotState::Live)?;
        Some((&slot.request, &mut slot.mission))
    }

    /// Returns the state of the unfinished mission, if there is one.
    pub fn state(&self) -> Option<MissionState> {
        self.current.as_ref().filter(|slot| slot.state == SlotState::Live).map(|slot| {
            if slot.is_preempted { MissionState::Stopping } else { slot.mission.state() }
        })
    }

    /// Returns the reason why the last mission's stop is unconfirmed, while that blocks new
    /// missions.
    pub fn blocking_reason(&self) -> Option<&str> {
        let slot = self.current.as_ref().filter(|slot| slot.state == SlotState::Blocking)?;
        slot.mission.summary()?.unconfirmed_stop.as_deref()
    }

    fn send_event(&mut self, now: SteadyTime, event: Option<&Event>, driver: &mut impl Driver) {
        if let Some(slot) = &mut self.current {
            slot.is_interrupted |= matches!(event, Some(Event::Cancel(_) | Event::Signal(_)));
        }
        self.step_mission(now, event, driver);
    }

    /// Passes `event` to the mission, or advances it if `event` is `None`, and passes its commands
    /// to `driver`.
    fn step_mission(&mut self, now: SteadyTime, event: Option<&Event>, driver: &mut impl Driver) {
        let Some(MissionSlot { mission, .. }) = &mut self.current else { return };
        mission.step(now, event.cloned(), &mut self.commands);
        driver.handle_step(now, event, &self.commands, mission);
        self.commands.clear();
    }

    fn reject_next(&mut self, status: GoalStatus, reason: &str, driver: &mut impl Driver) {
        self.next.take().inspect(|request| reject_request(request, status, reason, driver));
    }

    fn update_missions(&mut self, now: SteadyTime, driver: &mut impl Driver) {
        self.restart_if_update_is_ignored(now, driver);
        loop {
            self.close_finished_mission(now, driver);
            let Some(request) = self.next.take_if(|_| self.current.is_none()) else { break };
            self.start_mission(now, request, driver);
        }
    }

    /// Cancels a mission that is still driving to a replaced goal. It restarts with the new goal.
    fn restart_if_update_is_ignored(&mut self, now: SteadyTime, driver: &mut impl Driver) {
        let Some(slot) = self.current.as_mut().filter(|slot| slot.is_ignoring_update()) else {
            return;
        };
        slot.is_restarting = true;
        let reason = "the tree has ignored its new goal, so it restarts";
        self.step_mission(now, Some(&Event::Cancel(reason.into())), driver);
    }

    fn close_finished_mission(&mut self, now: SteadyTime, driver: &mut impl Driver) {
        let Some(slot) = &mut self.current else { return };
        if slot.state == SlotState::Live {
            let Some(summary) = slot.mission.summary().cloned() else { return };
            driver.finish_mission(&summary);
            self.has_takeover |= matches!(&summary.result,
                MissionResult::Failed { failure: Some(failure), .. } if failure.reason == Reason::CancelledElsewhere);
            if slot.request.kind != MissionKind::Direct {
                let (snapshot, outputs) = (slot.mission.snapshot(), slot.mission.outputs());
                self.scheduled_outcome =
                    Some(MissionOutcome { summary: summary.clone(), snapshot, outputs });
            }
            if !slot.has_missed_update(&summary) {
                let result = slot.request.create_goal_result(
                    &summary,
                    &slot.mission,
                    slot.is_cancel_requested,
                );
                slot.request.id.inspect(|id| driver.send_goal_result(*id, result));
            } else if slot.is_interrupted {
                let status = if slot.is_cancel_requested {
                    GoalStatus::Canceled
                } else {
                    GoalStatus::Aborted
                };
                reject_request(
                    &slot.request,
                    status,
                    "the mission ended before it applied this goal",
                    driver,
                );
            } else {
                self.next = Some(slot.request.create_restart_request(&slot.mission));
            }
            if let Some(cause) = &summary.unconfirmed_stop {
                slot.state = SlotState::Blocking;
                return self.reject_next(
                    GoalStatus::Aborted,
                    &format!("no new motion: {cause}"),
                    driver,
                );
            }
        } else if slot.state == SlotState::Blocking {
            if !slot.mission.robot().goals.is_late_stop_confirmed() {
                return;
            }
            let message =
                "the goals have ended and the robot is stationary, so missions may start again";
            driver.handle_step(
                now,
                None,
                &[Command::Log(Level::Info, message.into())],
                &mut slot.mission,
            );
        }
        slot.state = SlotState::Monitoring;
        let mut orphaned_goals = slot.mission.robot().goals.list_unfinished_goals().peekable();
        if self.next.is_none()
            && (orphaned_goals.peek().is_some() || !self.unacknowledged_goals.is_empty())
        {
            return;
        }
        for (action, id, is_removed_from_journal) in orphaned_goals {
            if is_removed_from_journal {
                &mut self.unacknowledged_goals
            } else {
                &mut self.orphaned_goals
            }
            .push((action, id));
        }
        self.current = None;
    }

    fn start_mission(
        &mut self,
        now: SteadyTime,
        request: MissionRequest,
        driver: &mut impl Driver,
    ) {
        let mission = request.create_mission();
        driver.begin_mission(now, &request, &mission);
        // A mission starts at the first event that completes its readiness, so these come first.
        let inherited =
            self.orphaned_goals.drain(..).map(|(action, id)| Event::Inherited { action, id });
        let mut initial_events: Vec<_> =
            inherited.chain(self.is_paused.then_some(Event::Pause)).collect();
        self.state_cache.transforms.select_frames(&request);
        initial_events.extend(self.state_cache.replay(now, &request.endpoints));
        // The goal follows TF, so it is transformed at once, even if the start has to wait.
        initial_events.extend(request.goal.clone().map(Event::NewGoal));
        self.current = Some(MissionSlot::new(request, mission));
        for event in initial_events.iter().chain([&Event::StateReplayed]) {
            self.send_event(now, Some(event), driver);
        }
    }
}

/// Ends the goal of `request`, if it has one, with `status` and the error message `reason`.
fn reject_request(
    request: &MissionRequest,
    status: GoalStatus,
    reason: &str,
    driver: &mut impl Driver,
) {
    if let Some(id) = request.id {
        driver.send_goal_result(id, GoalResult { error_msg: reason.into(), ..status.into() });
    }
}
