//! What a host passes to its driver, with a rate limit on the log.

use std::time::Duration;

use super::suspension::ActionLog;
use crate::protocol::{Level, PythonCommand, PythonEvent};

const RATE_WINDOW: Duration = Duration::from_secs(1);

/// An output of a host.
#[derive(Debug)]
pub enum HostOutput {
    /// An event for [`PythonEvent::mission`].
    Event(PythonEvent),
    /// A line that a leaf has printed or logged, or one about a process.
    Log(Level, String),
}

pub(super) struct OutputQueue {
    pub(super) outputs: Vec<HostOutput>,
    actions: ActionLog,
    max_lines_per_second: u64,
    window_start: Duration,
    /// The lines of user code in this window, dropped ones included.
    line_count: u64,
}

impl OutputQueue {
    pub(super) fn new(max_lines_per_second: u64) -> Self {
        Self {
            outputs: Vec::new(),
            actions: ActionLog::default(),
            max_lines_per_second,
            window_start: Duration::ZERO,
            line_count: 0,
        }
    }

    pub(super) fn push_event(&mut self, event: PythonEvent) {
        if self.actions.record_event(&event) {
            self.outputs.push(HostOutput::Event(event));
        }
    }

    /// Records `command`, and queues the events that a resumed action has missed.
    pub(super) fn record_command(&mut self, command: &PythonCommand) {
        self.outputs
            .extend(self.actions.record_command(command).into_iter().map(HostOutput::Event));
    }

    pub(super) fn log(&mut self, level: Level, line: String) {
        self.outputs.push(HostOutput::Log(level, line));
    }

    /// Logs a line of user code, unless the rate limit is reached.
    pub(super) fn log_limited(&mut self, level: Level, format_line: impl FnOnce() -> String) {
        self.line_count += 1;
        if !self.is_flooded() {
            self.log(level, format_line());
        }
    }

    pub(super) fn is_flooded(&self) -> bool {
        self.line_count > self.max_lines_per_second
    }

    pub(super) fn set_time(&mut self, now: Duration) {
        if now.saturating_sub(self.window_start) >= RATE_WINDOW {
            self.window_start = now;
            self.end_window();
        }
    }

    /// Reports the dropped lines, and resets the rate limit.
    pub(super) fn end_window(&mut self) {
        let limit = self.max_lines_per_second;
        let count = std::mem::take(&mut self.line_count).saturating_sub(limit);
        if count > 0 {
            let line =
                format!("python: {count} lines were dropped (the limit is {limit} per second)");
            self.log(Level::Warn, line);
        }
    }
}
