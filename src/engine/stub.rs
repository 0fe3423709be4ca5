//! The stub leaf that replaces a scripted or unknown node.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::{
    Context, Kind, Leaf, Node, NodeReport, NodeType, Output, Slot, Status, Value, impl_state,
};
use crate::failure::{Failure, Reason};
use crate::time::TreeTime;

pub(super) static STUB: &NodeType =
    &NodeType::new(Kind::Action, "StandIn", "Returns scripted results.", |_| {
        unreachable!("no tag names this type")
    });

/// The results that replace those of some nodes.
#[derive(Clone, Debug, Default)]
pub struct LeafScripts {
    /// The results of the nodes with this name, or else with this type.
    pub results: BTreeMap<String, Vec<ScriptedResult>>,
    /// In a trace, each tick takes the next result, the list is a cycle, and there is no robot.
    /// Otherwise each run of the node takes the next result, and the last one repeats.
    pub is_trace: bool,
}

/// One result of a scripted node.
#[derive(Clone, Debug, Default)]
pub struct ScriptedResult {
    /// The status. Outside a trace, RUNNING lasts until the node is halted.
    pub status: Status,
    /// The failure that a FAILURE reports.
    pub failure: Option<Failure>,
    /// The values that are written to these ports when the node returns `status`.
    pub outputs: Vec<(String, Value)>,
    /// How long the node is RUNNING first. A trace ignores it.
    pub duration: Duration,
    /// Until this time the previous result repeats. A trace ignores it.
    pub start_time: Duration,
}

impl From<Status> for ScriptedResult {
    fn from(status: Status) -> Self {
        Self { status, ..Self::default() }
    }
}

/// A scripted result of one node, with its ports resolved to entries.
pub(super) struct StubResult {
    pub(super) script: ScriptedResult,
    pub(super) writes: Vec<(Output, Value)>,
}

/// Creates a leaf that returns `results`. Stubs of the same name share the entry at `counter`,
/// which counts the results that they have taken.
pub(super) fn create_leaf(results: Arc<[StubResult]>, counter: Slot, is_trace: bool) -> Node {
    match is_trace {
        true => Node::leaf(CyclicStub { results, counter }),
        false => Node::leaf(MockLeaf { results, counter, deadline: None, result_index: 0 }),
    }
}

impl StubResult {
    fn write_outputs(&self, cx: &mut Context) {
        self.writes.iter().for_each(|(output, value)| output.write(value.clone(), cx));
    }

    #[inline]
    fn apply(&self, cx: &mut Context) -> Status {
        self.write_outputs(cx);
        self.script.failure.clone().map_or(self.script.status, |failure| cx.fail(failure))
    }
}

#[derive(Clone)]
struct CyclicStub {
    results: Arc<[StubResult]>,
    counter: Slot,
}

impl Leaf for CyclicStub {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let count = &mut cx.blackboard.entry_mut(self.counter).write_count;
        if *count >= self.results.len() as u64 {
            *count = 0;
        }
        *count += 1;
        self.results[*count as usize - 1].apply(cx)
    }

    impl_state!(unsaved: [results, counter]);
}

/// Reports like a task if its result takes time, and otherwise like a condition.
#[derive(Clone)]
struct MockLeaf {
    results: Arc<[StubResult]>,
    counter: Slot,
    /// The end of the current run, while the leaf is RUNNING.
    deadline: Option<TreeTime>,
    result_index: usize,
}

impl MockLeaf {
    fn select_next_result(&mut self, cx: &mut Context) {
        let now = cx.now.elapsed();
        let count = &mut cx.blackboard.entry_mut(self.counter).write_count;
        let next = self.results.get(*count as usize);
        *count += u64::from(*count == 0 || next.is_some_and(|next| next.script.start_time <= now));
        // A result whose time has come overtakes those that the tree has not yet asked for.
        let is_due = |result: &StubResult| {
            !result.script.start_time.is_zero() && result.script.start_time <= now
        };
        let due_count = self.results.iter().rposition(is_due).map_or(0, |index| index + 1);
        *count = (*count).max(due_count as u64);
        self.result_index = (*count as usize).min(self.results.len()) - 1;
    }
}

impl Leaf for MockLeaf {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let is_starting = self.deadline.is_none();
        if is_starting {
            self.select_next_result(cx);
        }
        let result = &self.results[self.result_index];
        let ScriptedResult { status, duration, .. } = result.script;
        if is_starting {
            if duration.is_zero() && status != Status::Running {
                return result.apply(cx);
            }
            cx.report(NodeReport::Started("a mock".into()));
            if status == Status::Running {
                result.write_outputs(cx);
            }
        }
        let deadline = *self.deadline.get_or_insert(cx.now + duration);
        if status == Status::Running || cx.now < deadline {
            cx.wake_at(deadline);
            return Status::Running;
        }
        self.deadline = None;
        match result.apply(cx) {
            Status::Success => cx.report(NodeReport::Succeeded),
            _ if result.script.failure.is_some() => {}
            _ => _ = cx.fail(Failure::new(Reason::Aborted, "")),
        }
        status
    }

    fn halt(&mut self, cx: &mut Context) {
        self.deadline = None;
        cx.report(NodeReport::Halted);
    }

    impl_state!(
        saved: [deadline, result_index],
        unsaved: [results, counter],
        is_valid: |leaf, _| leaf.result_index < leaf.results.len(),
    );
}
