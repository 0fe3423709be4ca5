//! A host on virtual time: Python code takes no time, so a run depends only on its seed.

use std::sync::Arc;
use std::time::Duration;

use super::host::Host;
use super::interpreter::Interpreter;
use super::output::{HostOutput, OutputQueue};
use crate::protocol::{Command, PythonCommand};
use crate::settings::Settings;

/// Per second of virtual time.
const MAX_LINES_PER_SECOND: u64 = 1000;

/// Runs the leaves of a simulation. Call [`Self::advance`] at each [`Self::next_wake`].
pub struct LockstepHost {
    host: Host,
    commands: Vec<PythonCommand>,
    next_wake: Duration,
}

impl LockstepHost {
    /// Creates a host whose processes seed `random` with `seed`.
    pub fn new(settings: Arc<Settings>, seed: u64) -> Self {
        let host = Host::new(settings, Some(seed), OutputQueue::new(MAX_LINES_PER_SECOND));
        Self { host, commands: Vec::new(), next_wake: Duration::MAX }
    }

    /// Queues `command` if it is for Python.
    #[inline]
    pub fn send(&mut self, command: &Command) {
        if let Command::Python(command) = command {
            self.commands.push(PythonCommand::clone(command));
            self.next_wake = Duration::ZERO;
        }
    }

    /// Returns the virtual time at which there is something to run. It may be in the past.
    pub fn next_wake(&self) -> Duration {
        self.next_wake
    }

    /// Runs the queued commands and the coroutines that are due at `now`. Blocks until each call has
    /// ended or awaits something, or for `server_timeout` of real time.
    #[inline]
    pub fn advance(&mut self, now: Duration) -> Vec<HostOutput> {
        if now < self.next_wake { Vec::new() } else { self.run_until_idle(now) }
    }

    /// Runs the last commands, such as a halt's, and ends the processes.
    pub fn finish(&mut self, now: Duration) -> Vec<HostOutput> {
        let mut outputs = self.advance(now);
        self.host.close_missions(now);
        outputs.extend(self.run_until_idle(now));
        self.host.shut_down();
        outputs.append(&mut self.host.out.outputs);
        outputs
    }

    /// Kills the processes and forgets their calls, as the death of navtree does.
    pub fn kill(&mut self) {
        self.commands.clear();
        self.host.interpreters.clear();
        (self.host.out, self.next_wake) = (OutputQueue::new(MAX_LINES_PER_SECOND), Duration::MAX);
    }

    fn run_until_idle(&mut self, now: Duration) -> Vec<HostOutput> {
        let host = &mut self.host;
        self.commands.drain(..).for_each(|command| host.execute(command, now));
        loop {
            if host.interpreters.iter_mut().fold(false, |is_busy, it| it.advance(now) | is_busy) {
                host.wait(None);
                host.read(now);
                continue;
            }
            let wake_times = host.interpreters.iter().map(Interpreter::next_wake);
            self.next_wake = wake_times.min().unwrap_or(Duration::MAX);
            if self.next_wake > now {
                return std::mem::take(&mut host.out.outputs);
            }
            host.enforce_limits(now);
        }
    }
}
