//! Routes each mission's commands to the interpreter of its code, and does their I/O.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::PollFd;

use super::interpreter::Interpreter;
use super::output::OutputQueue;
use super::process::{Process, wait_for_io};
use crate::protocol::PythonCommand;
use crate::settings::Settings;

/// How often the timeouts and the memory limit are checked.
const WATCHDOG_PERIOD: Duration = Duration::from_millis(50);
/// How long the end of the host waits for halted calls, and then for exit handlers.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

/// Times are on the driver's clock, which may be virtual.
pub(super) struct Host {
    pub(super) interpreters: Vec<Interpreter>,
    pub(super) out: OutputQueue,
    settings: Arc<Settings>,
    seed: Option<u64>,
    last_watchdog_time: Instant,
}

impl Host {
    /// With a `seed`, the processes run in lockstep.
    pub(super) fn new(settings: Arc<Settings>, seed: Option<u64>, out: OutputQueue) -> Self {
        Self { interpreters: Vec::new(), out, settings, seed, last_watchdog_time: Instant::now() }
    }

    pub(super) fn execute(&mut self, command: PythonCommand, now: Duration) {
        self.out.record_command(&command);
        if let PythonCommand::Open { mission, ref code, .. } = command {
            // The code was reloaded while the mission was suspended.
            if self
                .interpreters
                .iter()
                .any(|it| it.code != *code && it.missions.contains_key(&mission))
            {
                self.execute(PythonCommand::Close { mission }, now);
            }
            // The process of the latest code stays between missions.
            self.interpreters
                .retain(|it| it.code == *code || !it.missions.is_empty() || it.has_calls());
            if self.interpreters.iter().all(|interpreter| interpreter.code != *code) {
                let settings = self.settings.clone();
                self.interpreters.push(Interpreter::new(code.clone(), settings, self.seed));
            }
        }
        let interpreter = self.interpreters.iter_mut().find(|interpreter| match &command {
            PythonCommand::Open { code, .. } => interpreter.code == *code,
            command => interpreter.missions.contains_key(&command.mission()),
        });
        if let Some(interpreter) = interpreter {
            interpreter.execute(command, now, &mut self.out);
        }
    }

    /// Sends what is queued, and blocks until a process or `wake_descriptor` is ready, or the
    /// watchdog is due.
    pub(super) fn wait(&mut self, wake_descriptor: Option<PollFd>) {
        self.interpreters.iter_mut().flat_map(|it| &mut it.process).for_each(Process::flush);
        let processes = self.interpreters.iter().flat_map(|interpreter| &interpreter.process);
        let descriptors = processes.flat_map(Process::poll_descriptors).chain(wake_descriptor);
        wait_for_io(descriptors, WATCHDOG_PERIOD);
    }

    /// Handles what the processes have sent, and runs the watchdog if it is due.
    pub(super) fn read(&mut self, now: Duration) {
        self.out.set_time(now);
        self.interpreters.iter_mut().for_each(|interpreter| interpreter.read(now, &mut self.out));
        if self.last_watchdog_time.elapsed() >= WATCHDOG_PERIOD {
            self.enforce_limits(now);
        }
    }

    pub(super) fn enforce_limits(&mut self, now: Duration) {
        self.last_watchdog_time = Instant::now();
        self.interpreters.iter_mut().for_each(|it| it.enforce_limits(now, &mut self.out));
    }

    /// Halts the calls of the missions that are still open, which are the suspended ones.
    pub(super) fn close_missions(&mut self, now: Duration) {
        let missions = self.interpreters.iter().flat_map(|it| it.missions.keys().copied());
        for mission in missions.collect::<Vec<_>>() {
            self.execute(PythonCommand::Close { mission }, now);
        }
    }

    /// Lets the halted calls end in real time, within a timeout.
    pub(super) fn wait_for_calls(&mut self, now: Duration) {
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        while self.interpreters.iter().any(Interpreter::has_calls) && Instant::now() < deadline {
            self.wait(None);
            self.read(now);
        }
    }

    /// Ends the processes. One that has no call may first run its exit handlers, within a timeout.
    pub(super) fn shut_down(&mut self) {
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        for interpreter in self.interpreters.drain(..).filter(|it| !it.has_calls()) {
            let Some(mut process) = interpreter.process else { continue };
            process.close_input();
            while Instant::now() < deadline && process.read_messages().is_ok() {
                process.read_output(|_| {});
                wait_for_io(process.poll_descriptors(), WATCHDOG_PERIOD);
            }
        }
        self.out.end_window();
    }
}
