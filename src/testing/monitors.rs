//! The monitors of `events`, `never` and `counts`, which follow a run step by step.

use std::time::Duration;

use super::mismatch::{Mismatch, format_time};
use super::observation::{EventStream, Observation, RunStep};
use super::pattern::{Comparison, Pattern};
use super::pattern_keys::{NameScope, PatternKeys};
use crate::literal::{YamlError, YamlLocation};

/// An item of `events`.
pub(super) struct OrderedEvent {
    location: YamlLocation,
    pattern: Pattern,
    /// Earlier occurrences are ignored.
    start_time: Duration,
    deadline: Option<Duration>,
    /// The maximum time since the previous item's event.
    timeout: Option<Duration>,
}

impl OrderedEvent {
    pub(super) fn new(
        keys: &PatternKeys,
        location: YamlLocation,
        scope: &NameScope,
    ) -> Result<Self, YamlError> {
        let pattern = keys.to_pattern(&location, &["from", "by", "within"], scope)?;
        let start_time = keys.from.unwrap_or_default();
        Ok(Self { location, pattern, start_time, deadline: keys.by, timeout: keys.within })
    }

    /// Returns the latest allowed time, if the previous item's event was at `previous_time`.
    fn compute_deadline(&self, previous_time: Duration) -> Option<Duration> {
        self.deadline.into_iter().chain(self.timeout.map(|timeout| previous_time + timeout)).min()
    }
}

/// Matches each item of `events` with its first occurrence after the previous item's.
pub(super) struct SequenceMonitor<'a> {
    items: &'a [OrderedEvent],
    next_index: usize,
    previous_time: Duration,
    /// When the next item occurred, if that was after its deadline.
    late_time: Option<Duration>,
    /// For each item: the time and the description of its latest near miss.
    near_misses: Vec<Option<(Duration, String)>>,
}

impl<'a> SequenceMonitor<'a> {
    pub(super) fn new(items: &'a [OrderedEvent]) -> Self {
        let near_misses = vec![None; items.len()];
        Self { items, next_index: 0, previous_time: Duration::ZERO, late_time: None, near_misses }
    }

    pub(super) fn observe(&mut self, step: &RunStep) {
        let mut cursors = [0; EventStream::Other as usize + 1];
        while let Some(item) = self.items.get(self.next_index)
            && self.late_time.is_none()
            && step.time >= item.start_time
            && find_match(&item.pattern, step, &mut cursors)
        {
            if item
                .compute_deadline(self.previous_time)
                .is_some_and(|deadline| step.time > deadline)
            {
                self.late_time = Some(step.time);
            } else {
                (self.next_index, self.previous_time) = (self.next_index + 1, step.time);
            }
        }
        for (item, near_miss) in self.items.iter().zip(&mut self.near_misses).skip(self.next_index)
        {
            for &event in step.events {
                let description = match item.pattern.compare_event(event, step) {
                    Comparison::Match => "it happens, which is too early".into(),
                    Comparison::Differs(difference) => difference,
                    Comparison::Unrelated => continue,
                };
                *near_miss = Some((step.time, description));
            }
        }
        if let Some(item) = self.items.get(self.next_index)
            && let Some(difference) = item.pattern.describe_state(step)
        {
            self.near_misses[self.next_index] = Some((step.time, difference));
        }
    }

    /// Returns the first item that did not occur in time. The run was observed until `end_time`.
    pub(super) fn finish(&self, end_time: Duration) -> Option<Mismatch> {
        let item = self.items.get(self.next_index)?;
        let deadline = item.compute_deadline(self.previous_time);
        let mut expected = item.pattern.to_string();
        if !item.start_time.is_zero() {
            expected += &format!(", from {}", format_time(item.start_time));
        }
        expected.extend(deadline.map(|deadline| format!(", by {}", format_time(deadline))));
        if let Some(previous) = self.items[..self.next_index].last() {
            expected +=
                &format!(", after {} at {}", previous.pattern, format_time(self.previous_time));
        }
        let actual = match (self.late_time, &self.near_misses[self.next_index]) {
            (Some(time), _) => format!("it happens at {}, which is too late", format_time(time)),
            (None, Some((time, difference))) => format!("at {}, {difference}", format_time(*time)),
            (None, None) => {
                format!("it has not happened when the run ends at {}", format_time(end_time))
            }
        };
        let near_miss_time = self.near_misses[self.next_index].as_ref().map(|(time, _)| *time);
        let time =
            deadline.into_iter().chain(near_miss_time.filter(|_| self.late_time.is_none())).min();
        let time = time.unwrap_or(self.previous_time).clamp(self.previous_time, end_time);
        Some(Mismatch { location: item.location.clone(), expected, actual, time })
    }
}

/// Returns whether `step` has a match of `pattern`. `cursors` has, for each stream, the index of the
/// first event that no earlier match precedes.
fn find_match(pattern: &Pattern, step: &RunStep, cursors: &mut [usize]) -> bool {
    let Some(stream) = pattern.stream() else { return pattern.test_state(step) == Some(true) };
    let cursor = &mut cursors[stream as usize];
    let offset = step.events[*cursor..].iter().position(|&event| pattern.matches(event, step));
    offset.inspect(|offset| *cursor += offset + 1).is_some()
}

/// An item of `never` or `counts`: how often a pattern occurs within a window.
pub(super) struct CountRule {
    location: YamlLocation,
    pattern: Pattern,
    /// The minimum and the maximum.
    allowed_counts: [u64; 2],
    /// Opens a window. With `None`, the only window opens at the start.
    opening: Option<Pattern>,
    closing: Option<Pattern>,
    /// The part of a window that counts, from its opening.
    start_offset: Duration,
    end_offset: Option<Duration>,
}

impl CountRule {
    pub(super) fn from_never(
        keys: &PatternKeys,
        location: YamlLocation,
        scope: &NameScope,
    ) -> Result<Self, YamlError> {
        Self::new(keys, location, &["from", "by", "after", "before"], scope)
    }

    pub(super) fn from_count(
        keys: &PatternKeys,
        location: YamlLocation,
        scope: &NameScope,
    ) -> Result<Self, YamlError> {
        if keys.count.is_none() {
            return Err(location.create_error("an item of `counts` needs a `count`"));
        }
        Self::new(keys, location, &["count", "from", "by", "after", "before"], scope)
    }

    fn new(
        keys: &PatternKeys,
        location: YamlLocation,
        context_keys: &[&str],
        scope: &NameScope,
    ) -> Result<Self, YamlError> {
        let convert_bound = |key, bound: &Option<Box<PatternKeys>>| {
            bound.as_ref().map(|bound| bound.to_pattern(&location.get(key), &[], scope)).transpose()
        };
        Ok(Self {
            pattern: keys.to_pattern(&location, context_keys, scope)?,
            allowed_counts: keys.count.unwrap_or_default(),
            opening: convert_bound("after", &keys.after)?,
            closing: convert_bound("before", &keys.before)?,
            start_offset: keys.from.unwrap_or_default(),
            end_offset: keys.by,
            location,
        })
    }

    fn describe(&self) -> String {
        let frequency = match self.allowed_counts {
            [_, 0] => "never".into(),
            [min, max] if min == max => format_frequency(min),
            [min, u64::MAX] => format!("at least {}", format_frequency(min)),
            [min, max] => format!("{min} to {max} times"),
        };
        let start = (!self.start_offset.is_zero())
            .then(|| format!("from {}", format_time(self.start_offset)));
        let window = [
            start,
            self.end_offset.map(|offset| format!("up to {}", format_time(offset))),
            self.opening.as_ref().map(|pattern| format!("after {pattern}")),
            self.closing.as_ref().map(|pattern| format!("before {pattern}")),
        ];
        let window = String::from_iter(window.into_iter().flatten().map(|part| format!(" {part}")));
        format!("{frequency}{window}: {}", self.pattern)
    }
}

fn format_frequency(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

/// Counts the occurrences of one rule's pattern. A state counts each time that it becomes true.
pub(super) struct CountMonitor<'a> {
    rule: &'a CountRule,
    /// When the current window opened, while one is open.
    opening_time: Option<Duration>,
    /// Whether `opening` has occurred.
    has_opened: bool,
    is_state_matching: bool,
    count: u64,
    /// When the count exceeded its maximum.
    excess_time: Option<Duration>,
    /// The expected fields that no event of the pattern's name has had.
    missing_fields: Option<Vec<&'a str>>,
}

impl<'a> CountMonitor<'a> {
    pub(super) fn new(rule: &'a CountRule) -> Self {
        Self {
            rule,
            opening_time: rule.opening.is_none().then_some(Duration::ZERO),
            has_opened: false,
            is_state_matching: false,
            count: 0,
            excess_time: None,
            missing_fields: None,
        }
    }

    pub(super) fn observe(&mut self, step: &RunStep) {
        let pattern = &self.rule.pattern;
        if self
            .opening_time
            .zip(self.rule.end_offset)
            .is_some_and(|(time, offset)| step.time > time + offset)
        {
            self.opening_time = None;
        }
        // A window's bound in another stream applies to the whole step.
        let is_own = |event: &&Observation| Some(event.stream()) == pattern.stream();
        self.update_window(step.time, |bound| bound.test_state(step) == Some(true));
        for &event in step.events.iter().filter(|event| !is_own(event)) {
            self.update_window(step.time, |bound| bound.matches(event, step));
        }
        for &event in step.events.iter().filter(is_own) {
            self.record_missing_fields(event);
            if self.is_counting(step.time) && pattern.matches(event, step) {
                self.add_occurrence(step.time);
            }
            self.update_window(step.time, |bound| bound.matches(event, step));
        }
        let is_counting = self.is_counting(step.time);
        if let Some(is_matching) = pattern.test_state(step).map(|is_match| is_match && is_counting)
            && !std::mem::replace(&mut self.is_state_matching, is_matching)
            && is_matching
        {
            self.add_occurrence(step.time);
        }
    }

    fn update_window(&mut self, now: Duration, is_match: impl Fn(&Pattern) -> bool) {
        if self.opening_time.is_none() && self.rule.opening.as_ref().is_some_and(&is_match) {
            self.opening_time = Some(now);
            self.has_opened = true;
        } else if self.rule.closing.as_ref().is_some_and(is_match) {
            self.opening_time = None;
        }
    }

    fn is_counting(&self, now: Duration) -> bool {
        self.opening_time.is_some_and(|time| now >= time + self.rule.start_offset)
    }

    fn add_occurrence(&mut self, now: Duration) {
        self.count += 1;
        if self.count > self.rule.allowed_counts[1] {
            self.excess_time.get_or_insert(now);
        }
    }

    fn record_missing_fields(&mut self, event: Observation) {
        if self.missing_fields.as_ref().is_none_or(|fields| !fields.is_empty())
            && let Some(fields) = self.rule.pattern.list_missing_fields(event)
        {
            self.missing_fields.get_or_insert(fields.clone()).retain(|path| fields.contains(path));
        }
    }

    /// Returns a mismatch if the count is wrong, or if the rule could not have failed.
    pub(super) fn finish(&self, end_time: Duration) -> Option<Mismatch> {
        let frequency = format_frequency(self.count);
        let actual = match (self.excess_time, &self.rule.opening) {
            (Some(time), _) if self.rule.allowed_counts[1] == 0 => {
                format!("it happens at {}", format_time(time))
            }
            (Some(time), _) => {
                format!("it happens {frequency}, and once too often at {}", format_time(time))
            }
            (_, Some(opening)) if !self.has_opened => {
                format!("the window never opens, since this does not happen: {opening}")
            }
            _ if let Some([path, ..]) = self.missing_fields.as_deref() => {
                format!("no such message has a field `{path}`")
            }
            _ if self.count < self.rule.allowed_counts[0] => format!("it happens {frequency}"),
            _ => return None,
        };
        let (location, expected) = (self.rule.location.clone(), self.rule.describe());
        Some(Mismatch { location, expected, actual, time: self.excess_time.unwrap_or(end_time) })
    }
}
