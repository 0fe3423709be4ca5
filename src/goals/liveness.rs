//! Detects a dead server long before DDS does.
//!
//! Feedback is optional, so its absence proves nothing. But every action server answers a
//! request for an unknown goal's result, at once and with no side effect.

use std::time::Duration;

use super::ids::IdGenerator;
use super::tracked::{Origin, TrackedGoal};
use crate::failure::{Failure, Reason};
use crate::literal::format_duration;
use crate::protocol::{Action, Command, CommandQueue, EndpointTable, MotionRole};
use crate::settings::Settings;
use crate::time::SteadyTime;

const PROBE_PERIOD: Duration = Duration::from_millis(500);
/// A server that leaves requests unanswered for this long no longer controls the base. One lost
/// probe does not reach it.
const REPLY_TIMEOUT: Duration = Duration::from_millis(800);

#[derive(Debug)]
pub(super) struct Liveness(Vec<ServerContact>);

#[derive(Clone, Copy, Debug, Default)]
struct ServerContact {
    last_reply_time: SteadyTime,
    last_probe_time: SteadyTime,
    unanswered: u32,
    /// When the oldest probe or cancel that has no reply was sent.
    awaited_since: Option<SteadyTime>,
    /// The present silence has been acted on.
    is_reported: bool,
}

impl Liveness {
    pub(super) fn new(servers: &EndpointTable) -> Self {
        Self(servers.actions().map(|_| ServerContact::default()).collect())
    }

    /// Records a reply. Returns whether the server had missed a probe.
    pub(super) fn record_reply(&mut self, now: SteadyTime, action: Action) -> bool {
        let contact = &mut self.0[action.0];
        (contact.last_reply_time, contact.awaited_since, contact.is_reported) = (now, None, false);
        std::mem::take(&mut contact.unanswered) > 1
    }

    /// Records a request that a live server answers at once.
    pub(super) fn expect_reply(&mut self, now: SteadyTime, action: Action) {
        self.0[action.0].awaited_since.get_or_insert(now);
    }

    /// Disregards the silence so far, after a stall in which replies may have come unread.
    pub(super) fn restart_timeouts(&mut self) {
        self.0.iter_mut().for_each(|contact| contact.awaited_since = None);
    }

    /// Disregards a silence that concerns earlier goals.
    pub(super) fn reset_silence(&mut self, action: Action) {
        (self.0[action.0].awaited_since, self.0[action.0].is_reported) = (None, false);
    }

    /// Returns when the server counts as unresponsive, unless that has been reported.
    pub(super) fn unresponsive_at(&self, action: Action) -> Option<SteadyTime> {
        let ServerContact { awaited_since, is_reported, .. } = self.0[action.0];
        awaited_since.filter(|_| !is_reported).map(|since| since + REPLY_TIMEOUT)
    }

    pub(super) fn is_unresponsive(&self, now: SteadyTime, action: Action) -> bool {
        self.0[action.0].awaited_since.is_some_and(|since| now >= since + REPLY_TIMEOUT)
    }

    pub(super) fn mark_reported(&mut self, action: Action) {
        self.0[action.0].is_reported = true;
    }

    pub(super) fn probe(
        &mut self,
        now: SteadyTime,
        goal: &TrackedGoal,
        ids: &mut IdGenerator,
        out: &mut CommandQueue,
    ) {
        if now >= self.next_probe(goal) {
            self.expect_reply(now, goal.action);
            let contact = &mut self.0[goal.action.0];
            contact.last_probe_time = now;
            contact.unanswered += 1;
            out.push(Command::RequestResult {
                action: goal.action,
                id: ids.unused(),
                call: ids.call(),
            });
        }
    }

    /// Returns the failure for the goal's leaf, if its server is lost.
    pub(super) fn check_server_lost(
        &self,
        now: SteadyTime,
        goal: &TrackedGoal,
        settings: &Settings,
    ) -> Option<Failure> {
        (now >= self.loss_deadline(goal, settings)).then(|| {
            let server = &goal.server_name;
            let timeout = format_duration(settings.server_timeout);
            let text = match goal.has_run() {
                true => format!("{server} has been silent for {timeout}"),
                false => format!("{server} did not acknowledge the goal within {timeout}"),
            };
            Failure::new(Reason::ServerLost, text)
        })
    }

    pub(super) fn next_wake(&self, goal: &TrackedGoal, settings: &Settings) -> SteadyTime {
        self.next_probe(goal).min(self.loss_deadline(goal, settings))
    }

    fn next_probe(&self, goal: &TrackedGoal) -> SteadyTime {
        // A goal that is being cancelled needs no probe, because its cancel is repeated.
        let is_child_drive = goal.origin == Origin::Adopted
            && goal.role == MotionRole::Velocity
            && !goal.is_cancelling();
        let last_probe_time = self.0[goal.action.0].last_probe_time;
        match goal.is_awaited || is_child_drive {
            // A goal that preempts another must not put the probe off.
            true if goal.since < last_probe_time + PROBE_PERIOD => last_probe_time + PROBE_PERIOD,
            true => goal.since + PROBE_PERIOD,
            false => SteadyTime::NEVER,
        }
    }

    fn loss_deadline(&self, goal: &TrackedGoal, settings: &Settings) -> SteadyTime {
        if !goal.is_awaited || goal.has_ended() {
            SteadyTime::NEVER
        } else if goal.has_run() {
            self.0[goal.action.0].last_reply_time.max(goal.since) + settings.server_timeout
        } else {
            goal.since + settings.server_timeout
        }
    }
}
