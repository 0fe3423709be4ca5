//! Saves a mission, restores it, and ends it for a preemption.

use std::time::Duration;

use super::{Mission, MissionResult, MissionSnapshot, Phase, RestoreError};
use crate::engine::{decode, encode};
use crate::protocol::{Level, NewGoal, Server};
use crate::time::SteadyTime;

/// How long a preemption waits for the goals and calls that are not repeatable.
const PREEMPTION_TIMEOUT: Duration = Duration::from_secs(10);

impl Mission {
    /// Returns the mission's state, or `None` before the first tick of a new mission and once its
    /// tree has ended. After [`MissionResult::Preempted`] it is the state to continue from.
    pub fn snapshot(&self) -> Option<MissionSnapshot> {
        let is_live = matches!(self.phase, Phase::Running) && self.robot.tick > 0;
        self.fixed_snapshot.as_deref().cloned().or_else(|| is_live.then(|| self.create_snapshot()))
    }

    /// Makes this mission, which must not have been stepped, continue from `snapshot` once it is
    /// ready. After an error the mission is unchanged.
    pub fn restore(&mut self, snapshot: &MissionSnapshot) -> Result<(), RestoreError> {
        let readiness = match &mut self.phase {
            Phase::Starting(readiness) if !self.is_stepped && self.fixed_snapshot.is_none() => {
                readiness
            }
            _ => return Err(RestoreError::AlreadyStarted),
        };
        let reject = |part, error| RestoreError::Invalid(format!("`{part}`: {error}"));
        let tree = self.tree.restore(&snapshot.tree)?;
        let robot = decode(&snapshot.robot).map_err(|error| reject("robot", error))?;
        let goal: Option<NewGoal> =
            decode(&snapshot.goal).map_err(|error| reject("goal", error))?;
        let endpoints = &self.robot.endpoints;
        readiness.await_readings(endpoints.topics().filter(|&topic| {
            tree.required_endpoints().contains(&Server::Topic(topic))
                && !endpoints.topic(topic).role.is_outgoing()
                && snapshot.topics.contains(&endpoints.topic(topic).declared_name)
        }));
        self.robot.restore(robot, snapshot.revision);
        goal.iter().for_each(|goal| self.robot.frames.set_mission_goal(&goal.poses));
        self.clock.hold_at(snapshot.time);
        self.schedule.restore(snapshot.start_time, snapshot.time);
        (self.tree, self.goal, self.last_progress_time) = (tree, goal, snapshot.time);
        self.fixed_snapshot = Some(Box::new(snapshot.clone()));
        Ok(())
    }

    /// Returns a number that increases whenever something happens that must not be lost: a leaf with
    /// an effect starts or ends, or a loop advances.
    pub fn progress_revision(&self) -> u64 {
        self.robot.durability.revision()
    }

    /// Holds back each goal, call and publication that is not repeatable, until
    /// [`Event::Stored`](crate::protocol::Event::Stored) confirms a snapshot that records its start.
    /// Call it before the first step.
    pub fn require_durable_starts(&mut self) {
        self.robot.durability.require();
    }

    fn create_snapshot(&self) -> MissionSnapshot {
        let required = self.tree.required_endpoints();
        let topics = self.robot.endpoints.topics().filter(|&topic| {
            required.contains(&Server::Topic(topic))
                && self.robot.topics.has_standing_reading(topic)
        });
        let mut topics: Vec<_> =
            topics.map(|topic| self.robot.endpoints.topic(topic).declared_name.clone()).collect();
        topics.sort_unstable();
        MissionSnapshot {
            revision: self.progress_revision(),
            time: self.clock.now(),
            start_time: self.schedule.started(),
            tree: self.tree.save(&self.robot),
            robot: encode(&self.robot.save()),
            goal: encode(&self.goal),
            topics,
        }
    }

    /// Pauses the mission, which [`Self::finish_preemption`] then ends.
    pub(super) fn start_preemption(&mut self, now: SteadyTime) {
        if matches!(self.phase, Phase::Starting(_) | Phase::Running) {
            self.preemption_deadline.get_or_insert(now + PREEMPTION_TIMEOUT);
            self.set_paused(true);
        }
    }

    /// Returns when a preemption stops waiting for goals and calls.
    pub(super) fn next_preemption_wake(&self) -> SteadyTime {
        let is_waiting = self.robot.goals.is_at_rest();
        self.preemption_deadline.filter(|_| is_waiting).unwrap_or(SteadyTime::NEVER)
    }

    /// Ends a preempted mission once its stop is confirmed, and the effects that are not repeatable
    /// have their results or have timed out. Returns whether it did.
    pub(super) fn finish_preemption(&mut self, now: SteadyTime) -> bool {
        let Some(deadline) = self.preemption_deadline else { return false };
        match self.phase {
            Phase::Starting(_) => {}
            Phase::Running if !self.robot.goals.is_at_rest() => return false,
            Phase::Running
                if now < deadline && self.robot.has_unrepeatable_effect_in_progress() =>
            {
                return false;
            }
            Phase::Running => self.suspend_tree(),
            Phase::Stopping(_) | Phase::Finished(_) => return false,
        }
        match self.fixed_snapshot {
            Some(_) => self.robot.python.cancel_all(),
            None => self.robot.python.close(),
        }
        self.phase = Phase::Stopping(MissionResult::Preempted);
        true
    }

    /// Takes the final snapshot, and then lets the running leaves release what they hold.
    fn suspend_tree(&mut self) {
        self.schedule.stop(self.clock.now());
        if self.fixed_snapshot.is_none() && self.robot.tick > 0 {
            if self.robot.has_unrepeatable_effect_in_progress() {
                let line = "the preemption interrupts a goal or a call that is not `repeatable`";
                self.out.log(Level::Warn, line.into());
            }
            // The robot may have coasted since the pause began.
            self.record_progress();
            self.robot.durability.is_final = true;
            self.robot.durability.record_progress();
            self.fixed_snapshot = Some(Box::new(self.create_snapshot()));
        }
        self.report_log.record_ending(&MissionResult::Preempted);
        self.tree.suspend(self.clock.now(), &mut self.robot);
        self.read_reports();
        self.is_suspended = true;
    }
}
