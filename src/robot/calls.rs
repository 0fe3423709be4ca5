//! Service calls. Nav2's are repeated until they are answered or their server counts as lost.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Reason};
use crate::goals::StartGate;
use crate::literal::format_duration;
use crate::protocol::{
    CallId, Command, CommandQueue, EndpointTable, Request, Response, Server, Service,
};
use crate::settings::Settings;
use crate::time::SteadyTime;

/// DDS loses a reply whose channel is not yet discovered.
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

/// The calls that leaves wait for.
#[derive(Debug)]
pub struct Calls {
    settings: Arc<Settings>,
    endpoints: Arc<EndpointTable>,
    pending: Vec<PendingCall>,
    results: Vec<(CallId, Result<Response, Failure>)>,
    /// The calls that are to be sent once, with no leaf waiting for the response.
    detached: Vec<(CallId, Request)>,
    call_count: u64,
    is_tick_requested: bool,
}

/// A leaf's handle of a call. It is valid until [`Calls::poll`] returns a result, or
/// [`Calls::abandon`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct CallHandle(CallId);

/// The state of a leaf's call in a snapshot. See [`Robot::save_call`](super::Robot::save_call).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedCall(SavedCallState);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedCallState {
    /// The call is repeatable, or was never sent.
    Pending { request: Request, timeout: Duration, is_idempotent: bool, is_repeatable: bool },
    /// The call has a result, which its leaf has not yet seen.
    Ended(Result<Response, Failure>),
    /// The call may have had its effect.
    Interrupted,
}

#[derive(Debug)]
struct PendingCall {
    id: CallId,
    request: Request,
    timeout: Duration,
    /// Whether it is sent again while there is no response.
    is_idempotent: bool,
    /// Whether a restored mission may send it again.
    is_repeatable: bool,
    gate: StartGate,
    /// `ZERO` until the first attempt.
    next_attempt: SteadyTime,
    /// Set by the first attempt.
    deadline: SteadyTime,
}

impl PendingCall {
    fn is_sent(&self) -> bool {
        self.next_attempt != SteadyTime::ZERO
    }
}

impl Calls {
    pub(super) fn new(settings: Arc<Settings>, endpoints: Arc<EndpointTable>) -> Self {
        Self {
            settings,
            endpoints,
            pending: Vec::new(),
            results: Vec::new(),
            detached: Vec::new(),
            call_count: 0,
            is_tick_requested: false,
        }
    }

    /// Starts a call whose timeout is `server_timeout`.
    pub fn start(&mut self, request: Request) -> CallHandle {
        self.start_with_timeout(request, self.settings.server_timeout)
    }

    /// Starts a call as [`Self::start`] does, and repeats it even if the request is a declared one.
    pub fn start_idempotent(&mut self, request: Request) -> CallHandle {
        let call = self.start(request);
        self.pending.last_mut().into_iter().for_each(|pending| pending.is_idempotent = true);
        self.mark_repeatable(call);
        call
    }

    /// Declares that a restored mission may send `call` again. Call it in the tick of its start.
    pub fn mark_repeatable(&mut self, call: CallHandle) {
        for pending in self.pending.iter_mut().filter(|pending| pending.id == call.0) {
            pending.is_repeatable = true;
        }
    }

    /// Continues a call of an earlier mission on `service`, and returns its new handle.
    ///
    /// A repeatable call is sent again. Any other that may have been sent fails with
    /// [`Reason::Interrupted`].
    pub fn resume(&mut self, service: Service, SavedCall(saved): SavedCall) -> CallHandle {
        let result = match saved {
            SavedCallState::Pending { request, timeout, is_idempotent, is_repeatable } => {
                let call = self.start_with_timeout(request.with_service(service), timeout);
                if let Some(pending) = self.pending.last_mut() {
                    (pending.is_idempotent, pending.is_repeatable) = (is_idempotent, is_repeatable);
                }
                return call;
            }
            SavedCallState::Ended(result) => result,
            SavedCallState::Interrupted => Err(Failure::interrupted()),
        };
        self.call_count += 1;
        self.results.push((self.last_id(), result));
        CallHandle(self.last_id())
    }

    /// Starts a call that fails with `server_lost` if there is no response within `timeout`.
    pub fn start_with_timeout(&mut self, request: Request, timeout: Duration) -> CallHandle {
        self.call_count += 1;
        let id = CallId(self.call_count);
        self.pending.push(PendingCall {
            id,
            is_idempotent: request.is_safe_to_repeat(),
            is_repeatable: request.is_safe_to_repeat(),
            gate: StartGate::New,
            request,
            timeout,
            next_attempt: SteadyTime::ZERO,
            deadline: SteadyTime::NEVER,
        });
        CallHandle(id)
    }

    /// Removes and returns the call's result, once there is one.
    pub fn poll(&mut self, call: CallHandle) -> Option<Result<Response, Failure>> {
        self.results.extract_if(.., |(id, _)| *id == call.0).next().map(|(_, result)| result)
    }

    /// Stops waiting for the call's response.
    pub fn abandon(&mut self, call: CallHandle) {
        self.pending.retain(|pending| pending.id != call.0);
        self.results.retain(|(id, _)| *id != call.0);
    }

    /// Returns the ID of the latest call.
    pub(crate) fn last_id(&self) -> CallId {
        CallId(self.call_count)
    }

    /// Detaches the calls that started after `last_id`, in this tick: each is sent once although
    /// its leaf abandons it, and its response is ignored.
    pub(crate) fn detach_after(&mut self, last_id: CallId) {
        let started = self.pending.extract_if(.., |pending| pending.id.0 > last_id.0);
        self.detached.extend(started.map(|pending| (pending.id, pending.request)));
    }

    /// Returns the state of `call`. Unless the snapshot `is_final`, this mission may still send the
    /// call afterwards.
    pub(super) fn save(&self, call: CallHandle, is_final: bool) -> SavedCall {
        let result = self.results.iter().find(|(id, _)| *id == call.0);
        SavedCall(match (self.pending.iter().find(|pending| pending.id == call.0), result) {
            (Some(pending), _) if pending.is_repeatable || is_final && !pending.is_sent() => {
                let PendingCall { timeout, is_idempotent, is_repeatable, .. } = *pending;
                let request = pending.request.clone();
                SavedCallState::Pending { request, timeout, is_idempotent, is_repeatable }
            }
            (_, Some((_, result))) => SavedCallState::Ended(result.clone()),
            _ => SavedCallState::Interrupted,
        })
    }

    /// Holds back the new calls that are not repeatable until `revision` is stored. Returns whether
    /// there was one.
    pub(super) fn hold_new_calls(&mut self, revision: u64) -> bool {
        self.pending.iter_mut().fold(false, |is_any_held, pending| {
            pending.gate.hold(pending.is_repeatable, revision) | is_any_held
        })
    }

    pub(super) fn release_calls(&mut self, stored_revision: u64) {
        self.pending.iter_mut().for_each(|pending| pending.gate.release(stored_revision));
    }

    pub(super) fn has_unrepeatable_call_in_progress(&self) -> bool {
        self.pending.iter().any(|pending| pending.is_sent() && !pending.is_repeatable)
    }

    pub(crate) fn on_response(&mut self, id: CallId, response: Response) {
        if self.pending.extract_if(.., |pending| pending.id == id).next().is_some() {
            self.results.push(match response {
                Response::Unsent(cause) => (id, Err(Failure::new(Reason::BadValue, cause))),
                response => (id, Ok(response)),
            });
            self.is_tick_requested = true;
        }
    }

    pub(crate) fn restart_timeouts(&mut self, now: SteadyTime) {
        for pending in self.pending.iter_mut().filter(|pending| !pending.gate.is_held()) {
            pending.deadline = now + pending.timeout;
        }
    }

    pub(crate) fn step(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        for (id, request) in self.detached.drain(..) {
            out.push(Command::Call { id, request });
        }
        for lost in self.pending.extract_if(.., |pending| now >= pending.deadline) {
            let name = self.endpoints.name(Server::Service(lost.request.service()));
            let message = format!("{name} did not answer within {}", format_duration(lost.timeout));
            self.results.push((lost.id, Err(Failure::new(Reason::ServerLost, message))));
            self.is_tick_requested = true;
        }
        let released = self.pending.iter_mut().filter(|pending| !pending.gate.is_held());
        for due in released.filter(|pending| now >= pending.next_attempt) {
            out.push(Command::Call { id: due.id, request: due.request.clone() });
            due.next_attempt =
                if due.is_idempotent { now + RETRY_INTERVAL } else { SteadyTime::NEVER };
            due.deadline = due.deadline.min(now + due.timeout);
        }
    }

    pub(crate) fn next_wake(&self) -> SteadyTime {
        let released = self.pending.iter().filter(|pending| !pending.gate.is_held());
        let wakes = released.map(|pending| pending.next_attempt.min(pending.deadline));
        wakes.fold(SteadyTime::NEVER, SteadyTime::min)
    }

    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }
}
