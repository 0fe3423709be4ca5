//! Turns the leaves' requests into goals, and the goals' ends into outcomes.

use std::mem;
use std::time::Duration;

use super::request_table::{GoalRequest, Repetition};
use super::tracked::{Origin, TrackedGoal};
use super::{GoalHandle, Outcome, Supervisor};
use crate::failure::{Failure, Reason};
use crate::geometry::Pose;
use crate::protocol::{Action, Command, CommandQueue, Goal, GoalId, GoalResult, Level, MotionRole};
use crate::time::SteadyTime;

/// How long a server gets to end a goal that its successor preempts.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(1);

/// The leaves' interface. Nothing is sent before the tick has ended, so the order of requests and
/// halts within a tick does not matter.
impl Supervisor {
    /// Queues `goal` for its default action. A motion waits until the previous motion has ended.
    pub fn request(&mut self, goal: Goal) -> GoalHandle {
        self.request_on(goal.action(), goal)
    }

    /// Queues `goal` for `action`. A motion waits until the previous motion has ended.
    pub fn request_on(&mut self, action: Action, goal: Goal) -> GoalHandle {
        self.goal_requests.add(action, self.role(action), goal)
    }

    /// Declares that the goal may be sent again after a pause, a suspension or a restart. Call it in
    /// the tick of the request.
    ///
    /// Drives to absolute poses, waits and plans are repeatable without it. An interrupted
    /// [`Goal::Declared`] otherwise fails with [`Reason::Interrupted`], because it may have had part
    /// of its effect, and so does a relative motion whose remainder is unknown.
    pub fn mark_repeatable(&mut self, handle: GoalHandle) {
        for request in self.goal_requests.open.iter_mut().filter(|request| request.handle == handle)
        {
            request.repetition = Repetition::Always;
        }
    }

    /// Replaces the goal of `handle`. If that has been sent, the new one preempts it with no stop.
    pub fn update(&mut self, handle: GoalHandle, goal: Goal) {
        self.goal_requests.update(handle, goal);
    }

    /// Removes and returns the goal's outcome, once there is one.
    pub fn poll(&mut self, handle: GoalHandle) -> Option<Outcome> {
        self.poll_result(handle).map(|(outcome, _)| outcome)
    }

    /// Removes and returns the goal's outcome, with the server's result if that was received.
    pub fn poll_result(&mut self, handle: GoalHandle) -> Option<(Outcome, Option<GoalResult>)> {
        self.goal_requests.take_outcome(handle)
    }

    /// Withdraws a request, and cancels its goal if that has been sent. Returns an outcome that was
    /// not yet polled.
    pub fn halt(&mut self, handle: GoalHandle) -> Option<Outcome> {
        self.withdraw(handle);
        self.goal_requests.feedback.remove(&handle);
        self.poll(handle)
    }

    /// Fails every leaf that has a goal on `action`, and cancels those goals.
    pub fn cancel_goals_on(&mut self, action: Action) {
        while let Some(request) =
            self.goal_requests.open.iter().find(|request| request.action == action)
        {
            let failure = Failure::new(Reason::Cancelled, "the tree cancelled the goal");
            self.conclude(request.handle, Outcome::Failed(failure), None);
        }
    }

    /// Returns whether a goal may be live, or waits to be sent.
    pub(crate) fn has_goal_or_request(&self) -> bool {
        self.has_live_goals() || !self.goal_requests.open.is_empty()
    }

    /// Returns whether a motion requested now would wait for another to end.
    pub fn is_base_busy(&self) -> bool {
        self.has_queued_motion() || self.has_live_motion()
    }
}

/// The mission's interface.
impl Supervisor {
    /// Returns the remainder of the motion that the tree currently requests.
    pub(crate) fn remaining_motion(&self) -> Option<Goal> {
        self.goal_requests
            .open
            .iter()
            .find(|request| request.role.is_motion() && !request.is_paused())
            .map(GoalRequest::remaining_goal)
    }

    /// Returns whether [`follow`](Self::record_progress) needs the robot's pose.
    pub(crate) fn needs_pose(&self) -> bool {
        self.goal_requests.needs_pose()
    }

    /// Records the robot's `pose`, and the tree's time that has `elapsed` since the last call.
    pub(crate) fn record_progress(&mut self, pose: Option<Pose>, elapsed: Duration) {
        if !self.goal_requests.open.is_empty() {
            let odometry_pose = self
                .goal_requests
                .needs_odometry_pose()
                .then(|| self.sensors.base_pose())
                .flatten();
            self.goal_requests.follow(&self.settings.global_frame, [pose, odometry_pose], elapsed);
        }
    }

    fn withdraw(&mut self, handle: GoalHandle) {
        if let Some(id) = self.goal_requests.remove(handle).and_then(|request| request.goal_id)
            && let Some(goal) = self.find_goal(id)
        {
            goal.is_awaited = false;
        }
    }

    pub(super) fn conclude(
        &mut self,
        handle: GoalHandle,
        outcome: Outcome,
        result: Option<GoalResult>,
    ) {
        self.withdraw(handle);
        self.record_take_over(&outcome);
        self.goal_requests.close(handle, outcome, result);
        self.is_tick_requested = true;
    }

    /// Reports a goal's end to its leaf, unless the goal is to be sent again.
    pub(super) fn report_end(&mut self, goal: TrackedGoal) {
        let outcome = goal.outcome();
        self.record_take_over(&outcome);
        let is_taken = self.taken_over.is_some();
        let Some(request) = self.goal_requests.find_by_goal(goal.id) else { return };
        request.goal_id = None;
        let is_final = match outcome {
            // Nav2's navigator reports success if a pause had to cancel its child goal.
            Outcome::Succeeded => {
                !request.has_update && (goal.is_awaited || self.cancelled_child_goal.is_none())
            }
            _ => goal.is_awaited || is_taken,
        };
        let handle = request.handle;
        if is_final {
            self.conclude(handle, outcome, goal.into_result());
        } else if goal.has_run() && request.repetition == Repetition::Never && !request.has_update {
            let name = goal.name();
            let message = format!("a pause cancelled {name}, which is not `repeatable`");
            self.conclude(
                handle,
                Outcome::Failed(Failure::new(Reason::Interrupted, message)),
                None,
            );
        }
    }

    pub(super) fn record_take_over(&mut self, outcome: &Outcome) {
        if let Outcome::Failed(failure) = outcome
            && failure.reason == Reason::CancelledElsewhere
        {
            self.taken_over.get_or_insert_with(|| failure.clone());
        }
    }

    fn has_queued_motion(&self) -> bool {
        self.goal_requests.open.iter().any(GoalRequest::is_queued_motion)
    }

    /// A `wait` goal zeroes the velocity and aborts an earlier one, so it must not run beside any
    /// other request for the base.
    pub(super) fn convert_waits_to_timers(&mut self) {
        let open = self.goal_requests.open.iter().filter(|request| !request.is_paused());
        let mut is_base_requested = open.clone().any(|request| request.role.is_motion());
        let waits = open.filter(|request| request.role == MotionRole::Wait);
        let timers = waits.filter(|_| mem::replace(&mut is_base_requested, true));
        for handle in timers.map(|request| request.handle).collect::<Vec<_>>() {
            self.conclude(handle, Outcome::TimerOnly, None);
        }
    }

    /// Returns whether `goal` is not cancelled yet, because a cancel would end its successor too.
    pub(super) fn is_handing_over(&self, now: SteadyTime, goal: &TrackedGoal) -> bool {
        goal.successor.is_some_and(|successor| {
            let mut goals = self.goals.iter();
            goals.any(|next| {
                next.id == successor && next.is_awaited && now < next.since + HANDOVER_TIMEOUT
            })
        })
    }

    pub(super) fn send_due_goals(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        let sensor_deadline = mem::replace(&mut self.sensor_deadline, SteadyTime::NEVER);
        if self.is_paused || self.unconfirmed.is_some() || self.taken_over.is_some() {
            return;
        }
        self.conclude_resumed_claims();
        self.await_motion_sensors(now, sensor_deadline);
        while let Some(index) =
            self.goal_requests.open.iter().position(|request| self.may_send(request))
        {
            let (id, request) = (self.ids.goal(), &mut self.goal_requests.open[index]);
            let GoalRequest { action, role, goal_id: preempted, .. } = *request;
            let goal = request.assign_goal_id(id);
            let needs_result = goal.needs_result();
            out.push(Command::InsertIntoJournal { action, id });
            out.push(Command::SendGoal { action, id, goal });
            // Plans and new paths come every second.
            let is_routine = role == MotionRole::NonMotion || preempted.is_some();
            let level = if is_routine { Level::Debug } else { Level::Info };
            let name = &self.endpoints.action(action).name;
            out.log(level, format!("goal {} sent to {name}", id.to_short_string()));
            if let Some(preempted) = preempted.and_then(|preempted| self.find_goal(preempted)) {
                (preempted.is_awaited, preempted.successor) = (false, Some(id));
            } else if role != MotionRole::NonMotion {
                let dormant_goals =
                    self.goals.iter_mut().filter(|goal| goal.role != MotionRole::NonMotion);
                dormant_goals.for_each(|goal| goal.remove_from_journal(out));
            }
            if role.is_motion() {
                self.velocity_commands.on_motion_goal_sent(now);
            }
            let ordering = self.foreign_goals.next_ordering();
            self.track(now, action, id, Origin::Sent, ordering).needs_result = needs_result;
        }
    }

    /// Ends the requests of which a pause has left nothing to send, or an unknown amount.
    fn conclude_resumed_claims(&mut self) {
        let find_outcome = |request: &GoalRequest| {
            Some((request.handle, request.resume_outcome().filter(|_| !request.is_paused())?))
        };
        while let Some((handle, outcome)) = self.goal_requests.open.iter().find_map(find_outcome) {
            self.conclude(handle, outcome, None);
        }
    }

    /// Holds back a motion whose stop nothing could confirm, and fails it after `startup_timeout`.
    fn await_motion_sensors(&mut self, now: SteadyTime, deadline: SteadyTime) {
        while let Some(request) =
            self.goal_requests.open.iter().find(|request| request.is_queued_motion())
            && let Some(sources) = self.missing_motion_sensors()
        {
            if now < deadline {
                self.sensor_deadline = deadline.min(now + self.settings.startup_timeout);
                return;
            }
            let message = format!("there is no fresh {sources}, so no stop could be confirmed");
            self.conclude(
                request.handle,
                Outcome::Failed(Failure::new(Reason::NoReading, message)),
                None,
            );
        }
    }

    fn may_send(&self, request: &GoalRequest) -> bool {
        let mut goals = self.goals.iter();
        match request.goal_id {
            _ if request.is_paused() || request.gate.is_held() || request.is_awaiting_pose() => {
                false
            }
            Some(goal_id) => request.has_update && self.may_preempt(goal_id),
            // Nav2 loses a goal that comes while it handles a cancel.
            None if request.role == MotionRole::NonMotion => {
                goals.all(|goal| goal.action != request.action || goal.is_abandoned())
            }
            None if request.role.is_motion() && self.sensor_deadline != SteadyTime::NEVER => false,
            None => !goals.any(|goal| goal.role != MotionRole::NonMotion && goal.may_be_live()),
        }
    }

    /// Returns whether the goal `id` is the base's only one. A server has room for one pending
    /// goal, and a goal that was accepted late is stopped first.
    fn may_preempt(&self, id: GoalId) -> bool {
        let mut live = self
            .goals
            .iter()
            .filter(|goal| goal.role != MotionRole::NonMotion && goal.may_be_live());
        live.next().is_some_and(|goal| goal.id == id && goal.is_awaited && goal.is_running())
            && live.next().is_none()
    }
}
