//! The leaves' requests, which are separate from the goals that execute them.
//!
//! One request takes several goals if its leaf updates it, or if a pause interrupts it.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::progress::GoalProgress;
use super::start_gate::StartGate;
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, wrap_angle};
use crate::protocol::{Action, DynamicMessage, Goal, GoalId, GoalResult, MotionRole, Path};

/// The remainder of a relative motion applies within this many metres and radians of its start pose.
const START_POSE_TOLERANCE: f64 = 0.05;
/// How long such a remainder waits for TF. A mission can start on odometry alone.
const START_POSE_TIMEOUT: Duration = Duration::from_secs(2);

/// A leaf's handle of a goal. It is valid until [`Supervisor::poll`](super::Supervisor::poll)
/// returns an outcome, or [`Supervisor::halt`](super::Supervisor::halt).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct GoalHandle(u64);

/// How a goal ended, for its leaf.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The goal ended SUCCEEDED.
    Succeeded,
    /// The goal ended in any other way.
    Failed(Failure),
    /// A `wait` goal was not sent, because it would zero the velocity of a motion. Its leaf must
    /// run a timer instead.
    TimerOnly,
}

/// One feedback message of a goal.
#[derive(Clone, Debug, PartialEq)]
pub struct GoalFeedback {
    /// The fields that leaves have selected with
    /// [`EndpointTable::select_feedback`](crate::protocol::EndpointTable::select_feedback).
    pub fields: DynamicMessage,
    /// The field `path` of one of Nav2's types, if it is selected.
    pub path: Option<Path>,
}

/// Whether a goal may be sent again after an interruption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repetition {
    Always,
    /// A relative motion: only if its remainder is known.
    Remainder,
    Never,
}

#[derive(Debug)]
pub(super) struct GoalRequest {
    pub(super) handle: GoalHandle,
    pub(super) action: Action,
    pub(super) role: MotionRole,
    goal: Goal,
    progress: GoalProgress,
    /// The goal that was last sent for it, until that ends.
    pub(super) goal_id: Option<GoalId>,
    /// The leaf has updated the goal since then.
    pub(super) has_update: bool,
    pub(super) repetition: Repetition,
    pub(super) gate: StartGate,
    /// The scopes that contain it, each with whether it is paused.
    pub(super) scopes: Vec<(usize, bool)>,
    /// Whether a scope was paused at the last sample of its progress.
    was_paused: bool,
    /// The pose in the odometry's frame at which a restored remainder must start.
    required_pose: Option<Pose>,
    /// How long it has waited for the robot's pose, to compare that with `required_pose`.
    pose_wait_duration: Duration,
}

impl GoalRequest {
    /// Returns the remainder of the goal, which is to be sent as `id`.
    pub(super) fn assign_goal_id(&mut self, id: GoalId) -> Goal {
        (self.goal_id, self.has_update) = (Some(id), false);
        self.required_pose = None;
        self.progress.start();
        self.remaining_goal()
    }

    /// Returns the outcome of a request whose goal a pause has cancelled, if it is not sent again.
    pub(super) fn resume_outcome(&self) -> Option<Outcome> {
        match self.goal_id {
            Some(_) => None,
            None if self.progress.is_complete(&self.goal) => Some(Outcome::Succeeded),
            None if self.progress.is_unknown(&self.goal) => {
                let message =
                    "a pause cancelled the goal, and TF does not show how much of it is done";
                Some(Outcome::Failed(Failure::new(Reason::Interrupted, message)))
            }
            None if self.has_left_required_pose() => {
                let message = "the mission was suspended during this motion, and TF does not show \
                               the robot where it stopped";
                Some(Outcome::Failed(Failure::new(Reason::Interrupted, message)))
            }
            None => None,
        }
    }

    /// Returns the pose from which the remainder counts, if a part of a relative motion is done.
    pub(super) fn remainder_start_pose(&self) -> Option<Pose> {
        let is_partial = self.repetition == Repetition::Remainder && self.progress.has_started();
        self.required_pose.or(self.progress.current_pose().filter(|_| is_partial))
    }

    /// Returns whether one of its scopes is paused.
    pub(super) fn is_paused(&self) -> bool {
        self.scopes.iter().any(|&(_, is_paused)| is_paused)
    }

    /// Returns whether it is a motion that has no goal yet, and is not paused.
    pub(super) fn is_queued_motion(&self) -> bool {
        self.goal_id.is_none() && self.role.is_motion() && !self.is_paused()
    }

    /// Returns whether it is a restored remainder, and TF does not yet show where the robot is.
    pub(super) fn is_awaiting_pose(&self) -> bool {
        self.required_pose.is_some() && self.progress.current_pose().is_none()
    }

    fn has_left_required_pose(&self) -> bool {
        let Some((required, pose)) = self.required_pose.zip(self.progress.current_pose()) else {
            return self.is_awaiting_pose() && self.pose_wait_duration >= START_POSE_TIMEOUT;
        };
        pose.distance(required) > START_POSE_TOLERANCE
            || wrap_angle(pose.yaw - required.yaw).abs() > START_POSE_TOLERANCE
    }

    pub(super) fn remaining_goal(&self) -> Goal {
        self.progress.compute_remainder(&self.goal)
    }
}

/// The requests, oldest first.
#[derive(Debug, Default)]
pub(super) struct GoalRequests {
    pub(super) open: Vec<GoalRequest>,
    closed: Vec<(GoalHandle, Outcome, Option<GoalResult>)>,
    /// The feedback that each request's leaf has not yet taken.
    pub(super) feedback: BTreeMap<GoalHandle, GoalFeedback>,
    count: u64,
}

impl GoalRequests {
    pub(super) fn add(&mut self, action: Action, role: MotionRole, goal: Goal) -> GoalHandle {
        self.count += 1;
        let (handle, progress) = (GoalHandle(self.count), GoalProgress::default());
        let repetition = match goal {
            Goal::Declared(..) | Goal::DeclaredWithPath(..) => Repetition::Never,
            _ if GoalProgress::is_relative(&goal) => Repetition::Remainder,
            _ => Repetition::Always,
        };
        let request = GoalRequest {
            handle,
            action,
            role,
            goal,
            progress,
            goal_id: None,
            has_update: false,
            repetition,
            gate: StartGate::New,
            scopes: Vec::new(),
            was_paused: false,
            required_pose: None,
            pose_wait_duration: Duration::ZERO,
        };
        self.open.push(request);
        handle
    }

    /// Adds a request that already has its outcome.
    pub(super) fn add_closed(
        &mut self,
        outcome: Outcome,
        result: Option<GoalResult>,
    ) -> GoalHandle {
        self.count += 1;
        self.close(self.last_handle(), outcome, result);
        self.last_handle()
    }

    pub(super) fn last_handle(&self) -> GoalHandle {
        GoalHandle(self.count)
    }

    pub(super) fn find(&self, handle: GoalHandle) -> Option<&GoalRequest> {
        self.open.iter().find(|request| request.handle == handle)
    }

    pub(super) fn find_outcome(
        &self,
        handle: GoalHandle,
    ) -> Option<(&Outcome, Option<&GoalResult>)> {
        let (_, outcome, result) = self.closed.iter().find(|(own, ..)| *own == handle)?;
        Some((outcome, result.as_ref()))
    }

    pub(super) fn set_required_pose(&mut self, handle: GoalHandle, pose: Option<Pose>) {
        for request in self.open.iter_mut().filter(|request| request.handle == handle) {
            request.required_pose = pose;
        }
    }

    pub(super) fn update(&mut self, handle: GoalHandle, goal: Goal) {
        if let Some(request) = self.open.iter_mut().find(|request| request.handle == handle) {
            (request.goal, request.progress, request.has_update) =
                (goal, GoalProgress::default(), true);
            self.feedback.remove(&handle);
        }
    }

    pub(super) fn remove(&mut self, handle: GoalHandle) -> Option<GoalRequest> {
        self.open.extract_if(.., |request| request.handle == handle).next()
    }

    pub(super) fn find_by_goal(&mut self, id: GoalId) -> Option<&mut GoalRequest> {
        self.open.iter_mut().find(|request| request.goal_id == Some(id))
    }

    pub(super) fn close(
        &mut self,
        handle: GoalHandle,
        outcome: Outcome,
        result: Option<GoalResult>,
    ) {
        self.closed.push((handle, outcome, result));
    }

    pub(super) fn take_outcome(
        &mut self,
        handle: GoalHandle,
    ) -> Option<(Outcome, Option<GoalResult>)> {
        let closed = self.closed.extract_if(.., |(own, ..)| *own == handle).next();
        let (_, outcome, result) = closed?;
        self.feedback.remove(&handle);
        Some((outcome, result))
    }

    /// Records the robot's pose in `frame` and in the odometry's, `elapsed` after the last call.
    pub(super) fn follow(&mut self, frame: &str, poses: [Option<Pose>; 2], elapsed: Duration) {
        for request in &mut self.open {
            let is_paused = request.is_paused();
            let was_paused = mem::replace(&mut request.was_paused, is_paused);
            if request.is_awaiting_pose() {
                request.pose_wait_duration += elapsed;
            }
            let has_run = request.goal_id.is_some() && !was_paused;
            let elapsed = if has_run { elapsed } else { Duration::ZERO };
            request.progress.record_sample(&request.goal, frame, poses, elapsed);
        }
    }

    pub(super) fn needs_pose(&self) -> bool {
        self.open.iter().any(|request| GoalProgress::follows_path(&request.goal))
    }

    pub(super) fn needs_odometry_pose(&self) -> bool {
        self.open.iter().any(|request| GoalProgress::is_relative(&request.goal))
    }
}
