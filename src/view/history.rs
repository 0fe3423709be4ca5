//! A mission's state updates, serialized for the page, in bounded memory.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;

use crate::record::{MissionTime, Outline, StateUpdate};

/// The number of failures that are kept after the entries around them have been dropped.
const MAX_OLD_FAILURE_COUNT: usize = 200;

/// The part of the state that an update sets. An update supersedes the previous one of the same
/// subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    State,
    Clock,
    Node(usize),
    /// The end of a run that did not fail by itself. It describes no lasting state.
    NodeEnd(usize),
    Countdown(usize),
    /// A scope's index, and a key in it.
    Key(usize, String),
    Pose,
    Route,
    Goal(String),
    Map,
}

/// A state update as JSON, with its time and subject.
pub(super) struct HistoryEntry {
    pub(super) elapsed: MissionTime,
    pub(super) subject: Option<Subject>,
    /// The subject ceases to exist with this update, as when a goal terminates.
    ends_subject: bool,
    /// `Some` if a node failed by itself: whether it reported a reason.
    pub(super) failure_has_reason: Option<bool>,
    json: Box<str>,
}

pub(super) struct History {
    outline: String,
    /// The latest dropped entry of each subject that still existed.
    baseline: BTreeMap<Subject, HistoryEntry>,
    /// The latest dropped failures that have a reason.
    old_failures: VecDeque<HistoryEntry>,
    entries: VecDeque<HistoryEntry>,
    dropped_count: u64,
    bytes: usize,
}

impl History {
    pub(super) fn new(outline: &Outline) -> Self {
        let (baseline, old_failures, entries) = Default::default();
        Self {
            outline: to_json(outline),
            baseline,
            old_failures,
            entries,
            dropped_count: 0,
            bytes: 0,
        }
    }

    pub(super) fn push(&mut self, elapsed: MissionTime, update: &StateUpdate) {
        let (subject, ends_subject) = match update {
            StateUpdate::State { .. } => (Some(Subject::State), false),
            StateUpdate::Clock { .. } => (Some(Subject::Clock), false),
            StateUpdate::Node { node, .. } => (Some(Subject::Node(*node)), false),
            StateUpdate::Countdown { node, span } => {
                (Some(Subject::Countdown(*node)), span.is_none())
            }
            StateUpdate::NodeEnd(end) if end.is_origin => (None, false),
            StateUpdate::NodeEnd(end) => (Some(Subject::NodeEnd(end.node)), true),
            StateUpdate::Blackboard { scope, key, value } => {
                (Some(Subject::Key(*scope, key.clone())), value.is_none())
            }
            StateUpdate::Pose { .. } => (Some(Subject::Pose), false),
            StateUpdate::Route { .. } => (Some(Subject::Route), false),
            StateUpdate::Goal { id, phase, .. } => {
                (Some(Subject::Goal(id.clone())), phase.is_terminal())
            }
            StateUpdate::Map(_) => (Some(Subject::Map), false),
            StateUpdate::Stop { .. } | StateUpdate::Log { .. } | StateUpdate::End(_) => {
                (None, false)
            }
        };
        let failure_has_reason = match update {
            StateUpdate::NodeEnd(end) if end.is_origin => Some(end.reason.is_some()),
            _ => None,
        };
        let entry = HistoryEntry {
            elapsed,
            subject,
            ends_subject,
            failure_has_reason,
            json: to_json(update).into(),
        };
        self.bytes += entry.size_bytes();
        self.entries.push_back(entry);
    }

    /// Returns the memory that the entries occupy.
    pub(super) fn size_bytes(&self) -> usize {
        self.bytes
    }

    /// Drops the oldest entries until the rest occupy at most `max_bytes`.
    pub(super) fn truncate_to(&mut self, max_bytes: usize) {
        while self.bytes > max_bytes
            && let Some(entry) = self.entries.pop_front()
        {
            (self.bytes, self.dropped_count) =
                (self.bytes - entry.size_bytes(), self.dropped_count + 1);
            match entry.subject.clone() {
                Some(subject) if entry.ends_subject => _ = self.baseline.remove(&subject),
                Some(subject) => _ = self.baseline.insert(subject, entry),
                None if entry.failure_has_reason == Some(true) => {
                    if self.old_failures.len() == MAX_OLD_FAILURE_COUNT {
                        self.old_failures.pop_front();
                    }
                    self.old_failures.push_back(entry);
                }
                None => {}
            }
        }
    }

    /// Drops the entries for which `keep` returns false. It visits the newest first.
    pub(super) fn retain_newest_first(&mut self, mut keep: impl FnMut(&HistoryEntry) -> bool) {
        self.entries.make_contiguous().reverse();
        self.entries.retain(&mut keep);
        self.entries.make_contiguous().reverse();
        self.bytes = self.entries.iter().map(HistoryEntry::size_bytes).sum();
    }

    /// Returns the latest update of each subject that still exists.
    pub(super) fn create_snapshot(&self) -> Vec<StateUpdate> {
        let all = self.baseline.values().chain(&self.entries);
        let mut latest = BTreeMap::new();
        latest.extend(all.filter_map(|entry| Some((entry.subject.as_ref()?, entry))));
        let current = latest.into_values().filter(|entry| !entry.ends_subject);
        current.filter_map(|entry| serde_json::from_str(&entry.json).ok()).collect()
    }

    /// Returns the number of entries, including those that `truncate_to` dropped.
    pub(super) fn total_count(&self) -> u64 {
        self.dropped_count + self.entries.len() as u64
    }

    /// Returns the JSON that advances a page from `sent_count` entries to `now`. A page that is
    /// new, or too far behind, gets the outline and the baseline, and resets.
    pub(super) fn format_json(&self, sent_count: Option<u64>, now: MissionTime) -> String {
        let mut json = format!(r#"{{"now":{:.4},"#, now.as_secs_f64());
        let start_index =
            sent_count.and_then(|sent_count| sent_count.checked_sub(self.dropped_count));
        if start_index.is_none() {
            let from = self.entries.front().map_or(now, |entry| entry.elapsed);
            _ = write!(json, r#""outline":{},"from":{:.4},"#, self.outline, from.as_secs_f64());
        }
        json += r#""updates":["#;
        let mut baseline: Vec<_> = self
            .baseline
            .values()
            .chain(&self.old_failures)
            .filter(|_| start_index.is_none())
            .collect();
        baseline.sort_by_key(|entry| entry.elapsed);
        let entries =
            baseline.into_iter().chain(self.entries.range(start_index.unwrap_or(0) as usize..));
        for (index, HistoryEntry { elapsed, json: update, .. }) in entries.enumerate() {
            let comma = if index > 0 { "," } else { "" };
            _ = write!(json, "{comma}[{:.4},{update}]", elapsed.as_secs_f64());
        }
        json + "]}"
    }
}

impl HistoryEntry {
    fn size_bytes(&self) -> usize {
        size_of::<Self>() + self.json.len()
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("all map keys are strings")
}
