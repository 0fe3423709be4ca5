//! One goal of ours, from before its acceptance to its end.

mod report;

use std::time::Duration;

use super::ids::IdGenerator;
use super::ordering::GoalOrdering;
use crate::literal::format_duration;
use crate::protocol::{
    Action, CallId, CancelReply, Command, CommandQueue, Endpoint, GoalId, GoalResult, GoalStatus,
    Level, MotionRole, Stamp, StatusEntry,
};
use crate::settings::Settings;
use crate::time::SteadyTime;

/// The first interval between repetitions of a cancel, or of a result request after a suspected
/// restart.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// The interval between repetitions that only check that a server is alive.
const SLOW_RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// The maximum interval between the first [`FREQUENT_REQUEST_COUNT`] result requests.
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(4);
/// A server holds each result request until its goal ends. After this many, which take about a
/// minute, the interval doubles without limit, so a day adds 14 more.
const FREQUENT_REQUEST_COUNT: u32 = 16;
/// After this many, a missed probe no longer causes a request, so a lossy link adds none.
const MAX_HELD_REQUEST_COUNT: u32 = 256;
/// How long an aborted goal waits for the status list, which shows who displaced it.
const STATUS_GRACE_PERIOD: Duration = Duration::from_millis(200);
/// How long an aborted goal waits for the result, which has the error code.
const RESULT_GRACE_PERIOD: Duration = Duration::from_secs(1);

/// How a goal became ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Sent,
    /// Our navigator goal started it.
    Adopted,
    /// A dead executor left it.
    Inherited,
}

#[derive(Debug)]
pub(super) struct TrackedGoal {
    pub(super) action: Action,
    pub(super) role: MotionRole,
    pub(super) server_name: String,
    pub(super) id: GoalId,
    pub(super) origin: Origin,
    pub(super) ordering: GoalOrdering,
    pub(super) since: SteadyTime,
    /// A leaf waits for the outcome.
    pub(super) is_awaited: bool,
    pub(super) needs_result: bool,
    /// Our own goal that preempts it.
    pub(super) successor: Option<GoalId>,
    /// The server has shown the goal live, or has been seen to end it.
    has_run: bool,
    is_listed: bool,
    has_server: bool,
    is_cancel_accepted: bool,
    has_competitor: bool,
    result_polling: ResultPolling,
    cancel: Option<CancelState>,
    end: Option<GoalEnd>,
    /// Why the driver could not send it.
    send_error: Option<String>,
}

/// The result requests. A server holds each until the goal ends, so the intervals grow.
#[derive(Debug)]
struct ResultPolling {
    next: SteadyTime,
    interval: Duration,
    /// The requests since the acceptance that the present server may be holding.
    held_count: u32,
    /// UNKNOWN proves a restart only in answer to a request made after the acceptance.
    first_after_acceptance: Option<CallId>,
}

#[derive(Debug)]
struct CancelState {
    since: SteadyTime,
    next: SteadyTime,
    last_reply: Option<CancelReply>,
    is_overdue: bool,
    is_removed_from_journal: bool,
}

#[derive(Debug)]
struct GoalEnd {
    /// `Unknown` if the server has forgotten the goal, and `None` if it rejected it.
    status: Option<GoalStatus>,
    at: SteadyTime,
    is_listed: bool,
    result: Option<GoalResult>,
}

/// The server's replies and status lists.
impl TrackedGoal {
    pub(super) fn on_goal_reply(&mut self, now: SteadyTime, accepted: Option<Stamp>) {
        match accepted {
            Some(stamp) => self.on_running(now, Some(stamp)),
            None if !self.has_run => _ = self.end_with(now, None),
            None => {}
        }
    }

    pub(super) fn on_unsent(&mut self, now: SteadyTime, cause: &str) {
        self.send_error = Some(cause.into());
        self.end_with(now, None);
    }

    pub(super) fn on_cancel_reply(&mut self, now: SteadyTime, reply: CancelReply) {
        if reply == CancelReply::Accepted {
            self.is_cancel_accepted = true;
            self.on_running(now, None);
        }
        let Some(cancel) = &mut self.cancel else { return };
        let has_changed = cancel.last_reply.replace(reply) != Some(reply);
        match (self.origin, reply) {
            (Origin::Adopted, CancelReply::UnknownGoal) => {
                _ = self.end_with(now, Some(GoalStatus::Unknown))
            }
            // The reply may be older than the acceptance, so only the result can tell.
            (Origin::Sent, CancelReply::UnknownGoal) if self.has_run => {
                self.request_result_again(now)
            }
            (Origin::Sent, CancelReply::NotCancelable) if has_changed => {
                self.request_result_again(now)
            }
            _ => {}
        }
    }

    pub(super) fn on_result(&mut self, now: SteadyTime, call: CallId, result: &GoalResult) {
        if result.status == GoalStatus::Unknown {
            if self.result_polling.first_after_acceptance.is_some_and(|first| call >= first) {
                self.end_with(now, Some(GoalStatus::Unknown));
            }
        } else if !result.status.is_live() {
            self.has_run = true;
            self.end_with(now, Some(result.status)).result = Some(result.clone());
        }
    }

    /// Handles a status list, in which this goal has `entry`.
    pub(super) fn on_status(&mut self, now: SteadyTime, entry: Option<&StatusEntry>) {
        let was_listed = std::mem::replace(&mut self.is_listed, entry.is_some());
        match entry {
            Some(entry) if entry.status.is_live() => {
                self.is_cancel_accepted |= entry.status == GoalStatus::Canceling;
                self.on_running(now, Some(entry.accepted));
            }
            Some(entry) if entry.status != GoalStatus::Unknown => {
                // An inherited goal may have ended hours ago, and then it says nothing about the
                // robot.
                if self.origin == Origin::Sent {
                    self.ordering.accepted = Some(entry.accepted);
                    self.has_run = true;
                }
                if self.end.is_none() && self.result_polling.first_after_acceptance.is_none() {
                    self.request_result_again(now);
                } else if self.end.is_none() {
                    self.request_result_again(now + RETRY_INTERVAL);
                }
                self.end_with(now, Some(entry.status)).is_listed = true;
            }
            // The server may have restarted, or this list may be older than the last.
            _ if was_listed => self.request_result_again(now),
            _ => {}
        }
    }

    /// Handles a server that has appeared, for the first time or after a restart.
    pub(super) fn on_server_ready(&mut self, now: SteadyTime) {
        self.result_polling.held_count = 0;
        self.request_result_again(now);
        if !std::mem::replace(&mut self.has_server, true)
            && self.is_inherited_unseen()
            && let Some(cancel) = &mut self.cancel
            && cancel.last_reply.is_none()
        {
            (cancel.since, cancel.next, cancel.is_overdue) = (now, now, false);
        }
    }

    /// Only a competing goal that is live when this goal ends can have displaced it.
    pub(super) fn record_competitor(&mut self, has_competitor: bool) {
        self.has_competitor |= has_competitor && self.end.is_some();
    }

    /// Handles a server that has missed a probe, and so may have restarted.
    pub(super) fn on_missed_probe(&mut self, now: SteadyTime) {
        if self.result_polling.held_count < MAX_HELD_REQUEST_COUNT {
            self.request_result_again(now);
        }
    }

    /// Schedules a result request. A goal that we did not send is settled by its cancel instead.
    fn request_result_again(&mut self, when: SteadyTime) {
        if self.origin == Origin::Sent {
            (self.result_polling.next, self.result_polling.interval) =
                (self.result_polling.next.min(when), RETRY_INTERVAL);
        }
    }

    fn on_running(&mut self, now: SteadyTime, accepted: Option<Stamp>) {
        // Some servers leave the stamp of their reply at zero.
        self.ordering.accepted = self.ordering.accepted.max(accepted);
        if std::mem::replace(&mut self.has_run, true) {
            return;
        }
        if self.origin == Origin::Sent {
            (self.result_polling.next, self.result_polling.interval) =
                (now, 2 * SLOW_RETRY_INTERVAL);
        }
        if let Some(cancel) = &mut self.cancel {
            // An earlier cancel may have overtaken the goal.
            if !self.is_cancel_accepted {
                cancel.next = now;
            }
            if self.origin == Origin::Inherited && cancel.is_overdue {
                (cancel.since, cancel.is_overdue) = (now, false);
            }
        }
    }

    fn end_with(&mut self, now: SteadyTime, status: Option<GoalStatus>) -> &mut GoalEnd {
        self.end.get_or_insert(GoalEnd { status, at: now, is_listed: false, result: None })
    }
}

/// Requests and timeouts.
impl TrackedGoal {
    pub(super) fn new(
        now: SteadyTime,
        action: Action,
        endpoint: &Endpoint<MotionRole>,
        id: GoalId,
        origin: Origin,
        ordering: GoalOrdering,
    ) -> Self {
        let is_sent = origin == Origin::Sent;
        let first_request = if is_sent { now + SLOW_RETRY_INTERVAL } else { SteadyTime::NEVER };
        Self {
            action,
            role: endpoint.role,
            server_name: endpoint.name.clone(),
            id,
            origin,
            ordering,
            since: now,
            is_awaited: is_sent,
            needs_result: false,
            successor: None,
            has_run: ordering.accepted.is_some(),
            is_listed: ordering.accepted.is_some(),
            has_server: false,
            is_cancel_accepted: false,
            has_competitor: false,
            result_polling: ResultPolling {
                next: first_request,
                interval: SLOW_RETRY_INTERVAL,
                held_count: 0,
                first_after_acceptance: None,
            },
            cancel: None,
            end: None,
            send_error: None,
        }
    }

    pub(super) fn cancel(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        if self.cancel.is_some() || self.end.is_some() {
            return;
        }
        let since = if self.origin == Origin::Inherited { self.since } else { now };
        self.cancel = Some(CancelState {
            since,
            next: now,
            last_reply: None,
            is_overdue: false,
            is_removed_from_journal: false,
        });
        let origin = match self.origin {
            Origin::Sent => "",
            Origin::Adopted => ", which outlived its navigator goal",
            Origin::Inherited => ", which the executor orphaned",
        };
        let server = &self.server_name;
        out.log(
            self.log_level(Duration::ZERO),
            format!("cancelling goal {} on {server}{origin}", self.id.to_short_string()),
        );
    }

    /// Sends the cancel and the result request that are due. A goal itself is never repeated.
    /// Returns whether it has sent a cancel.
    pub(super) fn repeat_requests(
        &mut self,
        now: SteadyTime,
        ids: &mut IdGenerator,
        out: &mut CommandQueue,
    ) -> bool {
        let (action, id) = (self.action, self.id);
        let is_cancel_due = now >= self.next_cancel();
        if is_cancel_due && let Some(cancel) = &mut self.cancel {
            if self.has_run && std::mem::take(&mut cancel.is_removed_from_journal) {
                out.push(Command::InsertIntoJournal { action, id });
            }
            out.push(Command::CancelGoal { action, id });
            cancel.next =
                now + if self.is_cancel_accepted { SLOW_RETRY_INTERVAL } else { RETRY_INTERVAL };
        }
        if now >= self.result_polling.next {
            let call = ids.call();
            out.push(Command::RequestResult { action, id, call });
            self.result_polling.next = now + self.result_polling.interval;
            if self.has_run {
                let polling = &mut self.result_polling;
                polling.first_after_acceptance.get_or_insert(call);
                polling.held_count = polling.held_count.saturating_add(1);
                polling.interval = polling.interval.saturating_mul(2);
                if polling.held_count < FREQUENT_REQUEST_COUNT {
                    polling.interval = polling.interval.min(MAX_RETRY_INTERVAL);
                }
            }
        }
        is_cancel_due
    }

    /// Returns an error message, once, if the goal has not ended within `cancel_timeout`.
    pub(super) fn check_overdue(
        &mut self,
        now: SteadyTime,
        settings: &Settings,
        out: &mut CommandQueue,
    ) -> Option<String> {
        if now < self.overdue_at(settings) {
            return None;
        }
        let (name, timeout) = (self.name(), format_duration(settings.cancel_timeout));
        let is_unseen = self.is_inherited_unseen();
        let cancel = self.cancel.as_mut()?;
        cancel.is_overdue = true;
        let cause = match cancel.last_reply {
            // It was sent before its executor died, so by now it should have been accepted.
            Some(CancelReply::UnknownGoal) if is_unseen => {
                out.log(Level::Info, format!("{name} is unknown to its server"));
                self.remove_from_journal(out);
                return None;
            }
            None if is_unseen && !self.has_server => {
                out.log(
                    Level::Warn,
                    format!("no server answers for {name}, which the executor orphaned"),
                );
                return None;
            }
            None => "the server does not answer",
            Some(CancelReply::Refused) => "the server refuses to cancel it",
            Some(CancelReply::UnknownGoal) => "the server never acknowledged it",
            Some(CancelReply::Accepted | CancelReply::NotCancelable) => {
                "the server is still cancelling it"
            }
        };
        Some(format!(
            "{name} has not ended {timeout} after its cancel and may still be running: {cause}"
        ))
    }

    /// Removes an overdue goal from the journal, so that it does not block later runs. If it
    /// appears during this run, it is still cancelled.
    pub(super) fn remove_from_journal(&mut self, out: &mut CommandQueue) {
        if let Some(cancel) = &mut self.cancel
            && cancel.is_overdue
            && !std::mem::replace(&mut cancel.is_removed_from_journal, true)
        {
            out.push(Command::RemoveFromJournal { id: self.id });
        }
    }

    /// Restarts `cancel_timeout` if the server has accepted the cancel.
    pub(super) fn postpone_accepted_cancel(&mut self, now: SteadyTime) {
        if let Some(cancel) = self.cancel.as_mut().filter(|_| self.is_cancel_accepted) {
            cancel.since = now;
        }
    }

    pub(super) fn restart_timeouts(&mut self, now: SteadyTime) {
        self.since = now;
        self.cancel.iter_mut().for_each(|cancel| cancel.since = now);
    }

    pub(super) fn next_wake(&self, settings: &Settings) -> SteadyTime {
        let requests = self.result_polling.next.min(self.next_cancel());
        requests.min(self.overdue_at(settings)).min(self.settled_at(settings))
    }

    fn next_cancel(&self) -> SteadyTime {
        match &self.cancel {
            Some(cancel)
                if self.end.is_none()
                    && (self.has_run || !cancel.is_overdue || self.origin == Origin::Sent) =>
            {
                cancel.next
            }
            _ => SteadyTime::NEVER,
        }
    }

    fn overdue_at(&self, settings: &Settings) -> SteadyTime {
        match &self.cancel {
            Some(cancel) if self.end.is_none() && !cancel.is_overdue => {
                cancel.since + settings.cancel_timeout
            }
            _ => SteadyTime::NEVER,
        }
    }

    fn settled_at(&self, settings: &Settings) -> SteadyTime {
        match &self.end {
            Some(GoalEnd { status: Some(GoalStatus::Aborted), at, is_listed, result })
                if self.origin == Origin::Sent =>
            {
                match (result, is_listed) {
                    (None, _) => *at + RESULT_GRACE_PERIOD,
                    (Some(result), false) if result.error_code == 0 => *at + STATUS_GRACE_PERIOD,
                    _ => *at,
                }
            }
            Some(GoalEnd { status: Some(GoalStatus::Succeeded), at, result: None, .. })
                if self.needs_result && self.is_awaited =>
            {
                *at + settings.server_timeout
            }
            Some(end) => end.at,
            None if self.has_run && self.is_unknown_to_server() => {
                self.since + settings.cancel_timeout
            }
            None => SteadyTime::NEVER,
        }
    }
}

/// Queries.
impl TrackedGoal {
    pub(super) fn has_run(&self) -> bool {
        self.has_run
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    pub(super) fn has_ended_cancelled(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.status == Some(GoalStatus::Canceled))
    }

    pub(super) fn was_lost_in_restart(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.status == Some(GoalStatus::Unknown))
    }

    /// Returns whether its server may be commanding the base for it. A dead run's goal is most
    /// often long gone, so it counts only if its server has been seen.
    pub(super) fn may_move_base(&self) -> bool {
        self.role.is_motion()
            && self.end.is_none()
            && self.may_be_live()
            && (self.has_server || !self.is_inherited_unseen())
    }

    pub(super) fn is_running(&self) -> bool {
        self.has_run && self.end.is_none() && !self.is_cancel_accepted
    }

    pub(super) fn is_removed_from_journal(&self) -> bool {
        self.cancel.as_ref().is_some_and(|cancel| cancel.is_removed_from_journal)
    }

    /// Returns whether the goal can no longer move the base. That holds for an unacknowledged goal
    /// once its server has denied it for all of `cancel_timeout`.
    pub(super) fn is_gone(&self) -> bool {
        let is_denied = |cancel: &CancelState| {
            cancel.is_overdue && cancel.last_reply == Some(CancelReply::UnknownGoal)
        };
        self.role == MotionRole::NonMotion
            || !self.may_be_live()
            || !self.has_run && self.cancel.as_ref().is_some_and(is_denied)
    }

    pub(super) fn is_settled(&self, now: SteadyTime, settings: &Settings) -> bool {
        now >= self.settled_at(settings)
    }

    pub(super) fn is_cancelling(&self) -> bool {
        self.cancel.is_some()
    }

    /// Returns whether the server has had time to act on our cancel, and has not.
    pub(super) fn is_ignoring_cancel(&self, now: SteadyTime) -> bool {
        self.cancel.as_ref().is_some_and(|cancel| {
            cancel.is_overdue
                || !self.is_cancel_accepted && now >= cancel.since + SLOW_RETRY_INTERVAL
        })
    }

    pub(super) fn is_cancelled_elsewhere(&self) -> bool {
        self.is_cancel_accepted && self.cancel.is_none()
    }

    /// Returns whether the next goal must wait for this one. An inherited goal has most often ended
    /// long ago, so it blocks only until its server denies it or proves absent.
    pub(super) fn may_be_live(&self) -> bool {
        let is_silent = |cancel: &CancelState| cancel.is_overdue && cancel.last_reply.is_none();
        let is_absent = !self.has_server && self.cancel.as_ref().is_some_and(is_silent);
        !(self.is_unknown_to_server() || self.is_inherited_unseen() && is_absent)
    }

    pub(super) fn is_abandoned(&self) -> bool {
        !self.may_be_live() || self.cancel.as_ref().is_some_and(|cancel| cancel.is_overdue)
    }

    /// Returns whether it is inherited, and its server has not yet said anything about it.
    pub(super) fn is_inherited_unanswered(&self) -> bool {
        self.is_inherited_unseen()
            && self.end.is_none()
            && self.cancel.as_ref().is_none_or(|cancel| cancel.last_reply.is_none())
    }

    fn is_inherited_unseen(&self) -> bool {
        self.origin == Origin::Inherited && !self.has_run
    }

    /// Returns whether it is an inherited goal that its server does not know, or no longer knows.
    pub(super) fn is_unknown_to_server(&self) -> bool {
        let last_reply = self.cancel.as_ref().and_then(|cancel| cancel.last_reply);
        self.origin == Origin::Inherited
            && !self.is_listed
            && last_reply == Some(CancelReply::UnknownGoal)
    }
}
