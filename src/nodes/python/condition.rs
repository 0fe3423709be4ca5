//! A condition in Python. Its result arrives after the tick that requests it.
//!
//! A condition that monitors a running branch returns its latest result, and is evaluated again in
//! the background. Any other condition is RUNNING until the result of a new call arrives.

use std::sync::Arc;
use std::time::Duration;

use super::call::PythonNode;
use crate::engine::{Context, Leaf, StateWriter, Status};
use crate::failure::Failure;
use crate::literal::format_duration;
use crate::protocol::{Level, PythonCallId, PythonOutcome, PythonValues};
use crate::time::SensorTime;

/// Ticks that come faster than this, as for feedback, start no further calls.
const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub(super) struct PythonCondition {
    node: Arc<PythonNode>,
    /// How long a call may take, and how long its result is current.
    timeout: Duration,
    /// Set by the first tick.
    is_monitoring: Option<bool>,
    last_tick: Option<u64>,
    is_running: bool,
    call: Option<PendingCall>,
    reading: Option<Reading>,
    /// Whether a timeout has expired since the last result that was in time.
    has_no_reading: bool,
}

/// What a result depends on. It does not apply once either has changed.
#[derive(Clone, PartialEq)]
struct Query {
    inputs: PythonValues,
    effect_count: u64,
}

#[derive(Clone)]
struct PendingCall {
    id: PythonCallId,
    query: Query,
    deadline: SensorTime,
    /// Whether the node has returned RUNNING for this query. The result then applies once even if
    /// the query has changed, or else an input that changes in every tick would never get one.
    is_awaited: bool,
}

#[derive(Clone)]
struct Reading {
    result: Result<bool, Failure>,
    query: Query,
    received: SensorTime,
}

impl PythonCondition {
    pub(super) fn new(node: Arc<PythonNode>) -> Self {
        Self {
            timeout: node.timeout.unwrap_or_default(),
            node,
            is_monitoring: None,
            last_tick: None,
            is_running: false,
            call: None,
            reading: None,
            has_no_reading: false,
        }
    }

    /// Returns the current result, or `None` while there is none.
    fn evaluate(&mut self, cx: &mut Context) -> Result<Option<bool>, Failure> {
        let is_monitoring = *self.is_monitoring.get_or_insert_with(|| cx.is_monitoring());
        let is_continued = !cx.robot.has_missed_tick(&mut self.last_tick) && is_monitoring;
        let was_awaited = self.receive_result(cx)?;
        if !is_continued && !self.is_running {
            self.reset(cx);
        }
        let now = cx.robot.python.now;
        let is_expired = match (&self.call, &self.reading) {
            (Some(call), _) => now >= call.deadline,
            (None, reading) => reading.as_ref().is_some_and(|it| now - it.received >= self.timeout),
        };
        if is_expired {
            self.has_no_reading |= is_continued || self.call.is_some();
            self.reading = None;
        }
        let inputs = self.node.ports.read_inputs(cx)?;
        let query = Query { inputs, effect_count: cx.robot.effect_count };
        let reading = self.reading.as_ref().filter(|it| was_awaited || it.query == query);
        let result = reading.map(|reading| reading.result.clone());
        let is_refresh_due = |reading: &Reading| {
            is_monitoring
                && (now - reading.received >= MIN_REFRESH_INTERVAL || reading.query != query)
        };
        if self.call.is_none() && reading.is_none_or(is_refresh_due) {
            let deadline = now + self.timeout;
            let id = self.node.start_call(query.inputs.clone(), Some(deadline), cx);
            self.call = Some(PendingCall { id, query: query.clone(), deadline, is_awaited: false });
        }
        if let Some(call) = &mut self.call {
            call.is_awaited |= result.is_none() && call.query == query;
            let expected_status = result.as_ref().and_then(|result| result.as_ref().ok()).copied();
            cx.robot.python.set_expected_status(call.id, expected_status);
        }
        if is_monitoring || result.is_none() {
            self.request_next_tick(cx);
        }
        result.transpose()
    }

    /// Stores the result of a call that has ended in time. Returns whether the node awaited it.
    fn receive_result(&mut self, cx: &mut Context) -> Result<bool, Failure> {
        let outcome = self.call.as_ref().and_then(|call| cx.robot.python.poll(call.id));
        let Some((outcome, received)) = outcome else { return Ok(false) };
        let Some(call) = self.call.take() else { return Ok(false) };
        self.has_no_reading = received >= call.deadline || outcome == PythonOutcome::Cancelled;
        self.reading = None;
        match self.node.apply_outcome(outcome, cx) {
            Err(failure) if failure.reason.is_fatal() => return Err(failure),
            _ if self.has_no_reading => {}
            result => self.reading = Some(Reading { result, query: call.query, received }),
        }
        Ok(call.is_awaited)
    }

    /// Requests a tick before the reading expires, and one at the deadline of the call.
    fn request_next_tick(&self, cx: &mut Context) {
        let remaining = self.call.as_ref().map(|call| call.deadline - cx.robot.python.now);
        let delay = remaining.unwrap_or(self.timeout).min(self.timeout / 2);
        if !delay.is_zero() {
            cx.wake_at(cx.now + delay);
            cx.robot.topics.await_expiry(delay);
        }
    }

    fn reset(&mut self, cx: &mut Context) {
        self.call.take().inspect(|call| cx.robot.python.cancel(call.id));
        (self.reading, self.has_no_reading) = (None, false);
    }

    /// Blocks every motion while there is no reading, and logs each change.
    fn report_reading(&self, had_no_reading: bool, cx: &mut Context) {
        if !self.has_no_reading && !had_no_reading {
            return;
        }
        let (node, timeout) = (cx.node(), format_duration(self.timeout));
        let (level, line) = match self.has_no_reading {
            true => (Level::Warn, format!("has no reading: no result within {timeout}")),
            false => (Level::Info, "has a reading".into()),
        };
        let line = format!("{} {line}", cx.label(node));
        if self.has_no_reading != had_no_reading {
            cx.robot.topics.log_reading_change(level, line.clone());
        }
        cx.robot.topics.set_missing_reading(node.index(), self.has_no_reading.then_some(line));
    }
}

impl Leaf for PythonCondition {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let had_no_reading = self.has_no_reading && self.is_running;
        let result = self.evaluate(cx);
        self.is_running = matches!(result, Ok(None));
        self.has_no_reading &= self.is_running;
        self.report_reading(had_no_reading, cx);
        match result {
            Ok(Some(is_true)) => Status::of(is_true),
            Ok(None) if self.has_no_reading => Status::Running,
            Ok(None) => cx.defer_condition(),
            Err(failure) => cx.fail(failure),
        }
    }

    /// A restored condition is evaluated again.
    fn save(&self, _: &mut StateWriter) {}

    /// A reactive parent resets a pending condition in each tick, so that one keeps its call.
    fn halt(&mut self, cx: &mut Context) {
        let node = cx.node();
        cx.robot.topics.set_missing_reading(node.index(), None);
        self.is_running = false;
        if self.is_monitoring != Some(true) {
            self.reset(cx);
        }
    }
}
