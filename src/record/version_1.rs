//! Derives what version 1 did not store: each node's end, and the details of the mission's result.
//!
//! That version's log lines are frozen, so they can be parsed. It has no values of ports.

use std::collections::VecDeque;

use super::{
    MissionEnd, MissionOutcome, MissionTime, NodeEnd, NodeState, Outline, StateUpdate, TimeoutUsage,
};

const TIMEOUT_TYPES: [&str; 3] = ["Timeout", "TimeoutTimer", "DynamicTimeout"];

pub(super) struct Version1Upgrader {
    /// The updates of one instant. A failure's log line follows the node's update.
    batch: Vec<StateUpdate>,
    batch_time: MissionTime,
    /// A continuation file starts with earlier results, which are not ends.
    is_in_snapshot: bool,
    nodes: Vec<TrackedRun>,
    /// The last `/clock` update, as its time and the tree's time in seconds.
    clock: (MissionTime, f64),
    is_paused: bool,
    root_seconds: f64,
}

#[derive(Clone, Default)]
struct TrackedRun {
    /// On the tree's clock, in seconds.
    start_time: Option<f64>,
    countdown: Option<[f64; 2]>,
    has_failed_child: bool,
    last_failure_time: Option<MissionTime>,
}

impl Version1Upgrader {
    pub(super) fn new(outline: &Outline) -> Self {
        Self {
            batch: Vec::new(),
            batch_time: MissionTime::ZERO,
            is_in_snapshot: true,
            nodes: vec![TrackedRun::default(); outline.nodes.len()],
            clock: (MissionTime::ZERO, 0.0),
            is_paused: false,
            root_seconds: 0.0,
        }
    }

    /// Takes the tree's path from `setup`, which only a mission's first file has.
    pub(super) fn read_setup(&mut self, setup: &serde_json::Value, outline: &mut Outline) {
        outline.path = setup["files"][0]["name"].as_str().unwrap_or_default().into();
        self.is_in_snapshot = false;
    }

    pub(super) fn add_update(
        &mut self,
        elapsed: MissionTime,
        update: StateUpdate,
        outline: &Outline,
        output: &mut VecDeque<(MissionTime, StateUpdate)>,
    ) {
        if elapsed != self.batch_time {
            self.flush(outline, output);
            self.batch_time = elapsed;
        }
        self.batch.push(update);
    }

    /// Appends the buffered updates to `output`, and a [`NodeEnd`] before each result.
    pub(super) fn flush(
        &mut self,
        outline: &Outline,
        output: &mut VecDeque<(MissionTime, StateUpdate)>,
    ) {
        let batch = std::mem::take(&mut self.batch);
        let mut failure_lines = Vec::new();
        for update in &batch {
            match update {
                StateUpdate::Clock { seconds, .. } => self.clock = (self.batch_time, *seconds),
                StateUpdate::State { state } => self.is_paused = state.starts_with("paus"),
                StateUpdate::Log { text, .. } if text.contains(" failed") => {
                    failure_lines.push(text.clone());
                }
                _ => {}
            }
        }
        let since_clock = self.batch_time.saturating_sub(self.clock.0).as_secs_f64();
        let now = self.clock.1 + if self.is_paused { 0.0 } else { since_clock };
        let is_in_snapshot = !batch.is_empty() && std::mem::take(&mut self.is_in_snapshot);
        for mut update in batch {
            match &mut update {
                StateUpdate::Node { node, state: NodeState::Running } => {
                    self.nodes[*node].start_time = Some(now);
                }
                StateUpdate::Node { node, state }
                    if *state != NodeState::Idle && !is_in_snapshot =>
                {
                    let mut end = self.end_run(*node, *state, now, outline);
                    if *state == NodeState::Failure {
                        add_reason(&mut end, &mut failure_lines, outline);
                    }
                    output.push_back((self.batch_time, StateUpdate::NodeEnd(end.into())));
                }
                StateUpdate::Countdown { node, span } => self.nodes[*node].countdown = *span,
                StateUpdate::End(end) => self.complete_mission_end(end, outline),
                _ => {}
            }
            output.push_back((self.batch_time, update));
        }
    }

    fn end_run(&mut self, node: usize, state: NodeState, now: f64, outline: &Outline) -> NodeEnd {
        let run = std::mem::take(&mut self.nodes[node]);
        let seconds = now - run.start_time.unwrap_or(now);
        let is_failure = state == NodeState::Failure;
        if is_failure {
            self.nodes[outline.nodes[node].parent].has_failed_child |= node > 0;
            self.nodes[node].last_failure_time = Some(self.batch_time);
        }
        if node == 0 {
            self.root_seconds = seconds;
        }
        let is_timeout = TIMEOUT_TYPES.contains(&&*outline.nodes[node].type_name);
        let timeout = run.countdown.filter(|_| is_timeout).map(|[seconds, deadline]| {
            TimeoutUsage { seconds, used_seconds: seconds - (deadline - now).max(0.0) }
        });
        // Within one step, an ancestor that had not been running is reported before its children.
        let is_leaf = outline.nodes.get(node + 1).is_none_or(|next| next.parent != node);
        let is_origin =
            is_failure && (is_leaf || !run.has_failed_child && run.start_time.is_some());
        NodeEnd { node, state, seconds, is_origin, timeout, ..NodeEnd::default() }
    }

    fn complete_mission_end(&self, end: &mut MissionEnd, outline: &Outline) {
        end.seconds = self.root_seconds;
        (end.outcome, end.reason) = match end.exit_code {
            0 => (MissionOutcome::Succeeded, None),
            2 => (MissionOutcome::Failed, Some("not_started".into())),
            3 => (MissionOutcome::Failed, Some("unconfirmed_stop".into())),
            _ if end.verdict.starts_with("mission failed") => {
                (MissionOutcome::Failed, parse_failure(&end.verdict).map(|(reason, ..)| reason))
            }
            _ => (MissionOutcome::Cancelled, None),
        };
        let failed_nodes = (0..self.nodes.len()).filter(|&node| {
            self.nodes[node].last_failure_time.is_some()
                && end.verdict.contains(&format_label(node, outline))
        });
        end.node = failed_nodes.max_by_key(|&node| self.nodes[node].last_failure_time);
    }
}

/// Completes `end` from the first of `lines` that names its node, and removes that line.
fn add_reason(end: &mut NodeEnd, lines: &mut Vec<String>, outline: &Outline) {
    let label = format_label(end.node, outline);
    let Some(index) = lines.iter().position(|line| line.ends_with(&label)) else { return };
    let line = lines.remove(index);
    let details = line.strip_suffix(&label).unwrap_or_default();
    let details = details.strip_prefix(&outline.nodes[end.node].name).unwrap_or(details);
    if let Some((reason, code, message)) = parse_failure(details) {
        (end.reason, end.code, end.message, end.is_origin) = (Some(reason), code, message, true);
    }
}

fn format_label(node: usize, outline: &Outline) -> String {
    format!(" [{} at {}]", outline.format_node_path(node), outline.nodes[node].location)
}

/// Parses `… failed after 1 s: reason (Nav2 code 105): message`. The last two parts are optional.
fn parse_failure(line: &str) -> Option<(String, Option<u16>, String)> {
    let (before, failure) = line.split_once(": ")?;
    let reason_length = failure.find([' ', ':', ';']).unwrap_or(failure.len());
    let (reason, rest) = failure.split_at(reason_length);
    let code = rest.strip_prefix(" (Nav2 code ").and_then(|rest| rest.split_once(')'));
    let message = code.map_or(rest, |(_, rest)| rest).strip_prefix(": ").unwrap_or_default();
    let is_reason = crate::failure::Reason::ALL.iter().any(|known| known.name() == reason);
    (is_reason && !before.contains('['))
        .then(|| (reason.into(), code.and_then(|(code, _)| code.parse().ok()), message.into()))
}
