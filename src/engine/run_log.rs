//! Logs the end of each run of a node, with the values at that point of the tick.
//!
//! A tree may recover from a failure, and overwrite its keys, within the same tick. An observer that
//! reads the tree between ticks would see neither.

use std::time::Duration;

use super::blackboard::{Blackboard, Scope, Slot};
use super::layout::TreeLayout;
use super::{Countdown, Flow, NodeId, Status, Value, ValueType};
use crate::failure::Failure;
use crate::time::TreeTime;

/// The maximum number of ends without a reason that one node logs in one tick, as in a loop.
const MAX_ENDS_PER_TICK: u8 = 8;
/// The maximum number of failures in one step that capture all keys, at a cost that is linear in the
/// tree's size. Failures with a reason and those without are counted separately.
const MAX_CAPTURE_COUNT: u8 = 32;

/// An entry of the log.
#[derive(Clone)]
pub(crate) enum RunEvent {
    /// A key has another value than at the previous capture.
    KeyChanged {
        slot: Slot,
        value: Option<TypedValue>,
    },
    Ended(Box<RunEnd>),
}

/// A value, and the type of its blackboard entry.
pub(crate) type TypedValue = (Value, ValueType);

/// The end of one run of a node.
#[derive(Clone)]
pub(crate) struct RunEnd {
    pub(crate) node: NodeId,
    /// SUCCESS, FAILURE, or IDLE for a halt.
    pub(crate) status: Status,
    pub(crate) duration: Duration,
    pub(crate) failure: Option<Failure>,
    /// Whether the node failed by itself, and not because a child did.
    pub(crate) is_origin: bool,
    /// If the node is a timeout: its duration, and the part of it that had passed.
    pub(crate) timeout: Option<[Duration; 2]>,
    /// The value of each of [`Tree::key_uses`](super::Tree::key_uses), in that order.
    pub(crate) values: Vec<Option<TypedValue>>,
    /// If all keys were captured: the other nodes that had started and not ended.
    pub(crate) running_nodes: Option<Vec<NodeId>>,
}

/// The tree's state at one point of a tick.
#[derive(Clone, Copy)]
pub(super) struct TickPoint<'a> {
    /// On the mission's clock.
    pub(super) now: TreeTime,
    /// On the clock of the node's countdown, which lags below a PauseWhile.
    pub(super) branch_time: TreeTime,
    pub(super) tick: u64,
    pub(super) blackboard: &'a Blackboard,
    pub(super) layout: &'a TreeLayout,
}

#[derive(Clone, Default)]
pub(super) struct RunLog {
    /// Indexed by [`NodeId`].
    runs: Vec<RunState>,
    /// The last captured value of each slot.
    captured_values: Vec<Option<Value>>,
    /// The captures since the last clear, for failures without and with a reason.
    capture_counts: [u8; 2],
    events: Vec<RunEvent>,
}

#[derive(Clone, Copy, Default)]
struct RunState {
    /// `None` until the node has returned RUNNING.
    start_time: Option<TreeTime>,
    countdown: Option<Countdown>,
    /// The node has reported a failure, which has been logged as the end of this run.
    has_reported_failure: bool,
    has_failed_child: bool,
    last_status: Status,
    last_end_tick: u64,
    end_count_in_tick: u8,
}

impl RunLog {
    pub(super) fn new(node_count: usize) -> Self {
        Self { runs: vec![RunState::default(); node_count], ..Self::default() }
    }

    pub(super) fn take_events(&mut self) -> Vec<RunEvent> {
        self.capture_counts = [0; 2];
        std::mem::take(&mut self.events)
    }

    /// Stores the countdown of `node`, which the node discards when it ends.
    pub(super) fn store_countdown(&mut self, node: NodeId, countdown: Countdown) {
        self.runs[node.index()].countdown = Some(countdown);
    }

    /// Logs the `failure` that `node` reports, before it halts its children or runs its hooks.
    pub(super) fn log_failure(&mut self, node: NodeId, failure: &Failure, point: TickPoint) {
        self.push_end(node, Status::Failure, Some(failure), point);
        self.runs[node.index()].has_reported_failure = true;
    }

    /// Logs that a tick of `node` returned `status`, or that it was halted if `status` is IDLE.
    pub(super) fn log_result(&mut self, node: NodeId, status: Status, point: TickPoint) {
        if status == Status::Failure && node != NodeId::ROOT {
            self.runs[point.layout.parent(node).index()].has_failed_child = true;
        }
        let run = &mut self.runs[node.index()];
        let is_logged = std::mem::take(&mut run.has_reported_failure) && status != Status::Success;
        if status == Status::Running {
            run.start_time.get_or_insert(point.now);
            return;
        }
        if run.last_end_tick != point.tick {
            run.end_count_in_tick = 0;
        }
        // A condition that is polled returns the same result in each tick.
        let is_repetition = run.start_time.is_none()
            && (run.last_status == status && run.last_end_tick + 1 >= point.tick
                || run.end_count_in_tick >= MAX_ENDS_PER_TICK);
        if !(is_logged || is_repetition || status == Status::Skipped) {
            run.end_count_in_tick = run.end_count_in_tick.saturating_add(1);
            self.push_end(node, status, None, point);
        }
        let run = &mut self.runs[node.index()];
        *run = RunState {
            last_status: status,
            last_end_tick: point.tick,
            end_count_in_tick: run.end_count_in_tick,
            ..RunState::default()
        };
    }

    /// Logs each key whose value has changed since the last capture.
    pub(super) fn capture_keys(&mut self, blackboard: &Blackboard) {
        self.captured_values.resize(blackboard.slot_count(), None);
        for (slot, captured) in blackboard.slots().zip(&mut self.captured_values) {
            let value = blackboard.get_own(slot);
            if captured.as_ref() != value {
                *captured = value.cloned();
                if blackboard.owner(slot) != Scope::HIDDEN {
                    let value = value.and_then(|_| read_typed_value(blackboard, slot));
                    self.events.push(RunEvent::KeyChanged { slot, value });
                }
            }
        }
    }

    fn push_end(
        &mut self,
        node: NodeId,
        status: Status,
        failure: Option<&Failure>,
        TickPoint { now, branch_time, blackboard, layout, .. }: TickPoint,
    ) {
        let run = &mut self.runs[node.index()];
        let duration = now - run.start_time.take().unwrap_or(now);
        let is_origin = status == Status::Failure && (failure.is_some() || !run.has_failed_child);
        let is_timeout = matches!(
            layout.flow(node),
            Flow::Timeout(_) | Flow::Fixed { result: Status::Failure, .. }
        );
        let timeout = run.countdown.take().filter(|_| is_timeout).map(|countdown| {
            [
                countdown.duration,
                countdown.duration.saturating_sub(countdown.deadline - branch_time),
            ]
        });
        let capture_count = &mut self.capture_counts[usize::from(failure.is_some())];
        let mut running_nodes = None;
        if is_origin && *capture_count < MAX_CAPTURE_COUNT {
            *capture_count += 1;
            self.capture_keys(blackboard);
            let runs = (0..).map(NodeId).zip(&self.runs);
            let running = runs.filter(|(_, run)| run.start_time.is_some());
            running_nodes = Some(running.map(|(node, _)| node).collect());
        }
        let key_uses = layout.key_uses(node).iter();
        self.events.push(RunEvent::Ended(Box::new(RunEnd {
            node,
            status,
            duration,
            failure: failure.cloned(),
            is_origin,
            timeout,
            values: key_uses.map(|key_use| read_typed_value(blackboard, key_use.slot)).collect(),
            running_nodes,
        })));
    }
}

fn read_typed_value(blackboard: &Blackboard, slot: Slot) -> Option<TypedValue> {
    let entry = blackboard.entry(slot);
    Some((entry.value.clone()?, entry.value_type))
}
