//! ROS's action protocol under Nav2's `SimpleActionServer`: one current goal and one pending.

use std::time::Duration;

use uuid::Builder;

use super::action_server::{GoalRecord, GoalSlot};
use super::shared_state::SharedState;
use super::task::{Task, aborted_result, result_with_status};
use super::{Feedback, GoalSender, StackOutput};
use crate::protocol::{
    Action, CancelReply, GoalId, GoalResult, GoalStatus, Level, Server, Stamp, StatusEntry,
};
use crate::sim::{FaultKind, ServerProcess};

/// The requests of action clients.
impl SharedState {
    pub(super) fn accept_goal(
        &mut self,
        action: Action,
        id: GoalId,
        task: Task,
        origin: GoalSender,
    ) -> bool {
        let (now, name) = (self.now, self.endpoints.action(action).declared_name.clone());
        let script = self.scripts.current_script(Server::Action(action));
        if !self.is_up(action)
            || script.is_rejecting && origin == GoalSender::Client
            || self.servers[action.0].find_record(id, now).is_some()
            || self.faults.trigger(FaultKind::Reject, now, Some(action.into()), None).is_some()
        {
            self.log(Level::Warn, format!("{name} rejects a goal"));
            return false;
        }
        self.end_pending(action, aborted_result(0, ""));
        let server = &mut self.servers[action.0];
        let result = result_with_status(GoalStatus::Executing);
        server.records.push(GoalRecord {
            id,
            origin,
            accepted: now,
            result,
            expiry_time: Duration::MAX,
        });
        server.is_preempting = origin == GoalSender::Client && server.current.is_some();
        server.pending = Some((GoalSlot { id, cancel_time: Duration::MAX }, task));
        match origin {
            GoalSender::Client => {
                self.log(self.select_log_level(action), format!("{name} accepts a goal"))
            }
            GoalSender::Foreign => {
                self.log(Level::Warn, format!("another client sends a {name} goal"))
            }
            GoalSender::Child(_) => {}
        }
        self.outputs.push_back(StackOutput::GoalAccepted { action, id, origin });
        self.publish_status(action);
        true
    }

    /// Sends a goal that originates inside the stack, and returns its ID if it is accepted.
    pub(super) fn send_internal_goal(
        &mut self,
        action: Action,
        task: Task,
        origin: GoalSender,
    ) -> Option<GoalId> {
        let bits = self.rng.u128(..) ^ self.id_salt;
        let id = GoalId(Builder::from_random_bytes(bits.to_le_bytes()).into_uuid());
        self.accept_goal(action, id, task, origin).then_some(id)
    }

    pub(super) fn cancel(&mut self, action: Action, id: GoalId) -> CancelReply {
        let now = self.now;
        match self.find_record(action, id).map(|record| record.result.status) {
            None => return CancelReply::UnknownGoal,
            Some(GoalStatus::Executing) => {}
            Some(_) => return CancelReply::NotCancelable,
        }
        let mut trigger = |kind| self.faults.trigger(kind, now, Some(action.into()), None);
        if trigger(FaultKind::RefuseCancel).is_some() {
            return CancelReply::Refused;
        }
        let due = (trigger(FaultKind::IgnoreCancel).map(|ignored| ignored.end_time))
            .or_else(|| trigger(FaultKind::SlowCancel).map(|slow| now + slow.delay));
        let server = &mut self.servers[action.0];
        server.find_record_mut(id).result.status = GoalStatus::Canceling;
        for slot in server.slots().filter(|slot| slot.id == id) {
            slot.cancel_time = due.unwrap_or(now);
        }
        self.publish_status(action);
        CancelReply::Accepted
    }

    pub(super) fn result(&self, action: Action, id: GoalId) -> Option<GoalResult> {
        match self.find_record(action, id) {
            Some(record) => (!record.result.status.is_live()).then(|| record.result.clone()),
            None => Some(result_with_status(GoalStatus::Unknown)),
        }
    }

    pub(super) fn live_goals(&self, action: Action) -> Vec<(GoalId, Stamp)> {
        let records = self.servers.get(action.0).into_iter().flat_map(|server| &server.records);
        let live = records.filter(|record| record.result.status.is_live());
        live.map(|record| (record.id, record.accepted)).collect()
    }

    pub(super) fn status_list(&self, action: Action) -> Vec<StatusEntry> {
        let entry = |&GoalRecord { id, accepted, ref result, .. }| StatusEntry {
            id,
            accepted,
            status: result.status,
        };
        self.servers
            .get(action.0)
            .map_or_default(|server| server.records.iter().map(entry).collect())
    }

    fn find_record(&self, action: Action, id: GoalId) -> Option<&GoalRecord> {
        self.servers.get(action.0)?.find_record(id, self.now)
    }
}

/// The operations of a server's execution loop.
impl SharedState {
    pub(super) fn current_goal(&self, action: Action) -> Option<GoalId> {
        self.servers[action.0].current.map(|slot| slot.id)
    }

    pub(super) fn pending_task(&self, action: Action) -> Option<&Task> {
        self.servers[action.0].pending.as_ref().map(|(_, task)| task)
    }

    /// Returns whether a cancel request is due. While a goal is pending, only its cancel request
    /// counts.
    pub(super) fn is_cancel_requested(&self, action: Action) -> bool {
        let server = &self.servers[action.0];
        let newest = server.pending.as_ref().map(|(slot, _)| *slot).or(server.current);
        newest.is_some_and(|slot| slot.cancel_time <= self.now)
    }

    /// Makes the pending goal current, and returns its task. The preempted goal ends ABORTED.
    pub(super) fn take_pending(&mut self, action: Action) -> Option<Task> {
        let (slot, task) = self.servers[action.0].pending.take()?;
        self.end_current(action, aborted_result(0, ""));
        let server = &mut self.servers[action.0];
        (server.current, server.is_preempting) = (Some(slot), false);
        Some(task)
    }

    pub(super) fn end_current(&mut self, action: Action, result: GoalResult) {
        if let Some(slot) = self.servers[action.0].current.take() {
            self.end_goal(action, slot.id, result);
        }
    }

    pub(super) fn end_pending(&mut self, action: Action, result: GoalResult) {
        if let Some((slot, _)) = self.servers[action.0].pending.take() {
            self.end_goal(action, slot.id, result);
        }
    }

    /// Ends the current and the pending goal, as a cancel does. A goal without a cancel request
    /// ends ABORTED.
    pub(super) fn end_all(&mut self, action: Action) {
        let server = &mut self.servers[action.0];
        let slots = [server.current.take(), server.pending.take().map(|(slot, _)| slot)];
        for GoalSlot { id, .. } in slots.into_iter().flatten() {
            let status = match self.servers[action.0].find_record_mut(id).result.status {
                GoalStatus::Canceling => GoalStatus::Canceled,
                _ => GoalStatus::Aborted,
            };
            self.end_goal(action, id, result_with_status(status));
        }
    }

    pub(super) fn publish_feedback(&mut self, action: Action, feedback: Feedback) {
        if let Some(id) = self.current_goal(action) {
            self.outputs.push_back(StackOutput::Feedback { action, id, feedback });
        }
    }

    pub(super) fn publish_status(&mut self, action: Action) {
        if !self.is_up(action) {
            return;
        }
        self.servers[action.0].records.retain(|record| self.now < record.expiry_time);
        self.outputs.push_back(StackOutput::Status { action, goals: self.status_list(action) });
    }

    /// Returns `Debug` for planner goals and preemptions, which occur every second, and otherwise
    /// `Info`.
    fn select_log_level(&self, action: Action) -> Level {
        let is_planner = ServerProcess::from(action) == ServerProcess::Planner;
        if is_planner || self.servers[action.0].is_preempting { Level::Debug } else { Level::Info }
    }

    fn end_goal(&mut self, action: Action, id: GoalId, result: GoalResult) {
        // `action_server_result_timeout` in Nav2's stock parameters.
        let retention_seconds =
            if ServerProcess::from(action) == ServerProcess::Navigator { 900 } else { 10 };
        let record = self.servers[action.0].find_record_mut(id);
        (record.result, record.expiry_time) =
            (result.clone(), self.now + Duration::from_secs(retention_seconds));
        if !matches!(record.origin, GoalSender::Child(_)) {
            let (name, pose) = (&self.endpoints.action(action).declared_name, self.base.pose);
            let line = match result.status {
                GoalStatus::Succeeded => format!("{name} succeeds at {pose}"),
                GoalStatus::Canceled => format!("{name} is cancelled at {pose}"),
                _ if result.error_msg.is_empty() => format!("{name} aborts at {pose}"),
                _ => format!("{name} aborts at {pose}: {}", result.error_msg),
            };
            self.log(self.select_log_level(action), line);
        }
        self.outputs.push_back(StackOutput::GoalEnded { action, id, result });
        self.publish_status(action);
    }
}
