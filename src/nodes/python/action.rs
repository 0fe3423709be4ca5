//! An action in Python.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, ready};

use serde::{Deserialize, Serialize};

use super::call::PythonNode;
use super::description::format_location;
use super::operation::{Operation, SavedOperation};
use crate::engine::{Context, Node};
use crate::failure::{Failure, Reason};
use crate::nodes::task::{ResumableTask, Task, TaskPoll, TaskTimeout, create_resumable_task_leaf};
use crate::protocol::{PythonCallId, PythonOutcome, PythonValues};
use crate::robot::Robot;

pub(super) fn create_action(node: Arc<PythonNode>) -> Node {
    let resumed_node = node.clone();
    create_resumable_task_leaf(
        move |cx| ActionTask::start(&node, TaskTimeout::start(cx, node.timeout), cx),
        move |saved, cx| ActionTask::resume(&resumed_node, saved, cx),
    )
}

#[derive(Clone)]
struct ActionTask {
    node: Arc<PythonNode>,
    timeout: TaskTimeout,
    phase: CallPhase,
    /// The coroutine's requests in progress, by number.
    operations: BTreeMap<u64, Operation>,
    /// Those of a resumed call, until the host repeats them.
    saved_operations: BTreeMap<u64, SavedOperation>,
}

#[derive(Clone)]
enum CallPhase {
    /// The call waits until this revision of the mission's progress is stored.
    Held(u64, PythonValues),
    Started(PythonCallId),
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedAction {
    timeout: TaskTimeout,
    call: SavedCall,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedCall {
    Unsent,
    /// The call may have continued after the snapshot.
    Interrupted,
    /// The host holds the call, unless navtree has restarted since.
    Suspended(PythonCallId, Vec<(u64, SavedOperation)>),
}

impl ActionTask {
    fn new(node: &Arc<PythonNode>, timeout: TaskTimeout, phase: CallPhase) -> Self {
        let (operations, saved_operations) = Default::default();
        Self { node: node.clone(), timeout, phase, operations, saved_operations }
    }

    fn start(
        node: &Arc<PythonNode>,
        timeout: TaskTimeout,
        cx: &mut Context,
    ) -> Result<Self, Failure> {
        let inputs = node.ports.read_inputs(cx)?;
        let phase = match !node.leaf.is_repeatable && cx.may_delay_result() {
            true => CallPhase::Held(cx.robot.durability.record_progress(), inputs),
            false => CallPhase::Started(node.start_call(inputs, None, cx)),
        };
        Ok(Self::new(node, timeout, phase))
    }

    fn resume(
        node: &Arc<PythonNode>,
        SavedAction { timeout, call }: SavedAction,
        cx: &mut Context,
    ) -> Result<Self, Failure> {
        match call {
            SavedCall::Interrupted if !node.leaf.is_repeatable => Err(Failure::interrupted()),
            SavedCall::Unsent | SavedCall::Interrupted => Self::start(node, timeout, cx),
            SavedCall::Suspended(call, operations) => {
                cx.robot.python.resume(call);
                let task = Self::new(node, timeout, CallPhase::Started(call));
                Ok(Self { saved_operations: operations.into_iter().collect(), ..task })
            }
        }
    }

    /// Returns the call once it has started.
    fn poll_start(&mut self, cx: &mut Context) -> Poll<PythonCallId> {
        let call = match &mut self.phase {
            CallPhase::Started(call) => *call,
            CallPhase::Held(revision, inputs) if cx.robot.durability.poll_stored(*revision) => {
                self.node.start_call(mem::take(inputs), None, cx)
            }
            CallPhase::Held(..) => return Poll::Pending,
        };
        self.phase = CallPhase::Started(call);
        Poll::Ready(call)
    }

    fn poll_call(&mut self, cx: &mut Context) -> TaskPoll {
        if let CallPhase::Started(call) = self.phase
            && let Some((outcome, _)) = cx.robot.python.poll(call)
        {
            if outcome == PythonOutcome::Unknown && self.node.leaf.is_repeatable {
                *self = Self::start(&self.node, self.timeout, cx)?;
            } else if self.node.apply_outcome(outcome, cx)? {
                return Poll::Ready(Ok(()));
            } else {
                return Poll::Ready(Err(Failure::new(Reason::Unmet, "it returned False")));
            }
        }
        if let expired @ Poll::Ready(_) = self.timeout.poll(cx) {
            return expired;
        }
        let call = ready!(self.poll_start(cx));
        self.serve_requests(call, cx)?;
        Poll::Pending
    }

    /// Starts, halts and advances what the coroutine awaits. Returns a failure that ends the mission.
    fn serve_requests(&mut self, call: PythonCallId, cx: &mut Context) -> Result<(), Failure> {
        for (number, request) in cx.robot.python.take_requests(call) {
            if let Some(mut withdrawn) = self.operations.remove(&number) {
                withdrawn.halt(cx).map_or(Ok(()), Err)?;
            }
            let saved = self.saved_operations.remove(&number);
            if let Some(request) = request {
                self.operations.insert(number, Operation::start(&request, saved, &self.node, cx)?);
            }
        }
        let mut finished_numbers = Vec::new();
        for (&number, operation) in &mut self.operations {
            if let Poll::Ready(reply) = operation.poll(cx)? {
                let state = self.node.read_robot_state(cx);
                cx.robot.python.send_reply(call, number, reply, state);
                finished_numbers.push(number);
            }
        }
        self.operations.retain(|number, _| !finished_numbers.contains(number));
        Ok(())
    }
}

impl Task for ActionTask {
    fn describe(&self) -> String {
        format_location(&self.node.leaf.file, self.node.leaf.line)
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let result = ready!(self.poll_call(cx));
        // Its code may have changed what a condition reads, even if it failed.
        cx.robot.effect_count += 1;
        Poll::Ready(self.halt(cx).map_or(result, Err))
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        match self.phase {
            CallPhase::Started(call) if cx.robot.durability.is_final => {
                cx.robot.python.suspend(call)
            }
            CallPhase::Started(call) => cx.robot.python.cancel(call),
            CallPhase::Held(..) => {}
        }
        let operations = mem::take(&mut self.operations).into_values();
        operations.fold(None, |failure, mut operation| operation.halt(cx).or(failure))
    }
}

impl ResumableTask for ActionTask {
    type State = SavedAction;

    fn save(&self, robot: &Robot) -> SavedAction {
        let call = match self.phase {
            _ if !robot.durability.is_final => SavedCall::Interrupted,
            CallPhase::Held(..) => SavedCall::Unsent,
            CallPhase::Started(call) => {
                let live = self.operations.iter().map(|(&number, it)| (number, it.save(robot)));
                SavedCall::Suspended(call, live.chain(self.saved_operations.clone()).collect())
            }
        };
        SavedAction { timeout: self.timeout, call }
    }

    fn discard(saved: SavedAction, cx: &mut Context) {
        // A second suspension keeps the call, since its snapshot still has it.
        if let SavedCall::Suspended(call, _) = saved.call
            && !cx.robot.durability.is_final
        {
            cx.robot.python.cancel(call);
        }
    }
}
