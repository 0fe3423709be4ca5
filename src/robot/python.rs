//! The mission's calls of leaves in Python.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::literal::{Places, Target};
use crate::protocol::{
    Command, CommandQueue, PythonCallId, PythonCode, PythonCommand, PythonEvent, PythonMissionId,
    PythonOutcome, PythonReply, PythonRequest, PythonRobotState, PythonValues,
};
use crate::time::SensorTime;

/// The calls that leaves wait for.
#[derive(Debug)]
pub(crate) struct PythonCalls {
    /// The time by which a condition's result ages.
    pub(crate) now: SensorTime,
    mission: PythonMissionId,
    state: ProcessState,
    calls: BTreeMap<PythonCallId, OpenCall>,
    call_count: u64,
    unsent: Vec<PythonCommand>,
    is_tick_requested: bool,
}

/// What a restored mission needs to continue its calls.
#[derive(Serialize, Deserialize)]
pub(super) struct PythonSnapshot {
    pub(super) mission: PythonMissionId,
    call_count: u64,
}

#[derive(Debug, PartialEq, Eq)]
enum ProcessState {
    Closed,
    Opening,
    Ready,
    Unavailable(String),
}

#[derive(Debug, Default)]
struct OpenCall {
    /// The requests that the leaf has not taken, by number. `None` withdraws one that it has.
    requests: BTreeMap<u64, Option<PythonRequest>>,
    /// With its time of arrival.
    outcome: Option<(PythonOutcome, SensorTime)>,
    /// When to cancel the call. Its outcome is still delivered.
    deadline: Option<SensorTime>,
    /// The status that requests no tick, because the condition already returns it.
    expected_status: Option<bool>,
}

/// The leaves' interface.
impl PythonCalls {
    /// Starts a call of the type `leaf` for the node with the index `node`. Only a condition
    /// has a `deadline`.
    pub(crate) fn start(
        &mut self,
        node: usize,
        leaf: &str,
        inputs: PythonValues,
        state: PythonRobotState,
        deadline: Option<SensorTime>,
    ) -> PythonCallId {
        self.call_count += 1;
        let call = PythonCallId(self.mission, self.call_count);
        self.calls.insert(call, OpenCall { deadline, ..OpenCall::default() });
        let (leaf, is_action) = (leaf.into(), deadline.is_none());
        self.unsent.push(PythonCommand::Call { call, node, leaf, inputs, state, is_action });
        call
    }

    /// Sets the status with which `call` may end without requesting a tick.
    pub(crate) fn set_expected_status(&mut self, call: PythonCallId, status: Option<bool>) {
        self.calls.entry(call).and_modify(|open| open.expected_status = status);
    }

    /// Removes and returns the outcome of `call` and its time of arrival, once there is one.
    pub(crate) fn poll(&mut self, call: PythonCallId) -> Option<(PythonOutcome, SensorTime)> {
        self.calls.get(&call)?.outcome.as_ref()?;
        self.calls.remove(&call)?.outcome
    }

    /// Removes and returns the new requests of `call`, by number. `None` withdraws an earlier one.
    pub(crate) fn take_requests(
        &mut self,
        call: PythonCallId,
    ) -> BTreeMap<u64, Option<PythonRequest>> {
        self.calls.get_mut(&call).map(|open| mem::take(&mut open.requests)).unwrap_or_default()
    }

    pub(crate) fn send_reply(
        &mut self,
        call: PythonCallId,
        number: u64,
        result: PythonReply,
        state: PythonRobotState,
    ) {
        self.unsent.push(PythonCommand::Reply { call, number, result, state });
    }

    /// Halts `call` unless it has ended, and discards its outcome.
    pub(crate) fn cancel(&mut self, call: PythonCallId) {
        self.calls.remove(&call);
        self.unsent.push(PythonCommand::Cancel { call });
    }

    /// Leaves the action `call` to the mission that is restored from this one's final snapshot.
    pub(crate) fn suspend(&mut self, call: PythonCallId) {
        self.calls.remove(&call);
        self.unsent.push(PythonCommand::Suspend { call });
    }

    /// Takes over the suspended action `call`.
    pub(crate) fn resume(&mut self, call: PythonCallId) {
        self.calls.insert(call, OpenCall::default());
        self.unsent.push(PythonCommand::Resume { call });
    }
}

/// The mission's interface.
impl PythonCalls {
    pub(super) fn new(seed: u128) -> Self {
        Self {
            now: SensorTime::ZERO,
            mission: PythonMissionId((seed >> 64) as u64 ^ seed as u64),
            state: ProcessState::Closed,
            calls: BTreeMap::new(),
            call_count: 0,
            unsent: Vec::new(),
            is_tick_requested: false,
        }
    }

    /// Requests a process that runs `code`.
    pub(crate) fn open(&mut self, code: Arc<PythonCode>, places: &Places) {
        let encode_route = |route: &[Target]| route.iter().map(encode_pose).collect();
        self.state = ProcessState::Opening;
        self.unsent.push(PythonCommand::Open {
            mission: self.mission,
            code,
            places: places.poses().map(|(name, pose)| (name.into(), encode_pose(pose))).collect(),
            routes: places.routes().map(|(name, all)| (name.into(), encode_route(all))).collect(),
        });
    }

    /// Returns `None` if the tree has no leaf in Python.
    pub(super) fn save(&self) -> Option<PythonSnapshot> {
        let snapshot = PythonSnapshot { mission: self.mission, call_count: self.call_count };
        (self.state != ProcessState::Closed).then_some(snapshot)
    }

    pub(super) fn restore(&mut self, snapshot: PythonSnapshot) {
        PythonSnapshot { mission: self.mission, call_count: self.call_count } = snapshot;
    }

    /// Cancels the calls that the suspension of the tree has left, which are those of conditions.
    pub(crate) fn cancel_all(&mut self) {
        let calls = mem::take(&mut self.calls).into_keys();
        self.unsent.extend(calls.map(|call| PythonCommand::Cancel { call }));
    }

    /// Ends every call, after the tree has been halted.
    pub(crate) fn close(&mut self) {
        if mem::replace(&mut self.state, ProcessState::Closed) != ProcessState::Closed {
            self.calls.clear();
            self.unsent.push(PythonCommand::Close { mission: self.mission });
        }
    }

    /// Returns whether the tree may be ticked, or why the process cannot run its code.
    pub(crate) fn check_ready(&self) -> Result<bool, String> {
        match &self.state {
            ProcessState::Unavailable(cause) => Err(cause.clone()),
            state => Ok(*state != ProcessState::Opening),
        }
    }

    pub(crate) fn handle(&mut self, event: PythonEvent) {
        let is_opening = self.state == ProcessState::Opening && event.mission() == self.mission;
        match event {
            PythonEvent::Ready { .. } if is_opening => self.state = ProcessState::Ready,
            PythonEvent::Unavailable { cause, .. } if is_opening => {
                self.state = ProcessState::Unavailable(cause);
            }
            PythonEvent::Request { call, number, request }
                if let Some(open) = self.calls.get_mut(&call) =>
            {
                open.requests.insert(number, Some(request));
                self.is_tick_requested = true;
            }
            PythonEvent::Withdraw { call, number }
                if let Some(open) = self.calls.get_mut(&call) =>
            {
                if open.requests.remove(&number).is_none() {
                    open.requests.insert(number, None);
                    self.is_tick_requested = true;
                }
            }
            PythonEvent::Finished { call, outcome }
                if let Some(open) = self.calls.get_mut(&call) =>
            {
                let is_expected = matches!(outcome, PythonOutcome::Returned { is_success, .. }
                    if open.expected_status == Some(is_success));
                (open.outcome, open.deadline) = (Some((outcome, self.now)), None);
                self.is_tick_requested |= !is_expected;
            }
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn step(&mut self, out: &mut CommandQueue) {
        if self.calls.is_empty() && self.unsent.is_empty() {
            return;
        }
        for (&call, open) in &mut self.calls {
            if open.deadline.take_if(|deadline| *deadline <= self.now).is_some() {
                self.unsent.push(PythonCommand::Cancel { call });
            }
        }
        self.unsent.drain(..).for_each(|command| out.push(Command::Python(command.into())));
    }

    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }
}

/// Returns `target` as the Python module's `Pose`, which is planar.
pub(crate) fn encode_pose(target: &Target) -> Json {
    let [x, y, _] = target.position;
    json!({"$pose": [x, y, target.orientation.map(|rotation| rotation.yaw()), target.frame]})
}
