//! Supervises the process that runs one version of the user's code, and replaces it if it fails.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::message::{HostMessage, ProcessMessage};
use super::output::OutputQueue;
use super::process::Process;
use crate::literal::format_duration;
use crate::protocol::{
    Level, PythonCallId, PythonCode, PythonCommand, PythonEvent, PythonMissionId, PythonOutcome,
};
use crate::settings::Settings;

pub(super) struct Interpreter {
    pub(super) code: Arc<PythonCode>,
    /// The `Open` command of each mission, for a new process.
    pub(super) missions: BTreeMap<PythonMissionId, PythonCommand>,
    /// `None` after a failure, until a command needs one.
    pub(super) process: Option<Process>,
    settings: Arc<Settings>,
    /// `Some` in lockstep.
    seed: Option<u64>,
    calls: BTreeMap<PythonCallId, TrackedCall>,
    is_ready: bool,
    /// In real time: when the process must be ready or, in lockstep, idle.
    response_deadline: Option<Instant>,
    /// In lockstep: when the process has something to run.
    wake_time: Duration,
    is_advancing: bool,
}

struct TrackedCall {
    leaf: String,
    /// The command, while another process may run it: a condition has no effect, and nor has an
    /// action that has not started. It is repeated only once, since it may be what fails.
    repeatable_command: Option<PythonCommand>,
    /// On the host's clock.
    cancel_time: Option<Duration>,
}

impl Interpreter {
    pub(super) fn new(code: Arc<PythonCode>, settings: Arc<Settings>, seed: Option<u64>) -> Self {
        Self {
            code,
            missions: BTreeMap::new(),
            process: None,
            settings,
            seed,
            calls: BTreeMap::new(),
            is_ready: false,
            response_deadline: None,
            wake_time: Duration::MAX,
            is_advancing: false,
        }
    }

    pub(super) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(super) fn execute(&mut self, command: PythonCommand, now: Duration, out: &mut OutputQueue) {
        match command {
            PythonCommand::Open { mission, .. } => {
                self.send(&command);
                self.missions.insert(mission, command);
                if self.is_ready {
                    out.push_event(PythonEvent::Ready { mission });
                }
                self.start_process(out);
            }
            PythonCommand::Call { call, ref leaf, .. } => {
                self.send(&command);
                let (leaf, repeatable_command) = (leaf.clone(), Some(command));
                self.calls
                    .insert(call, TrackedCall { leaf, repeatable_command, cancel_time: None });
                self.start_process(out);
            }
            PythonCommand::Suspend { .. } | PythonCommand::Resume { .. } => {}
            PythonCommand::Reply { .. } => self.send(&command),
            PythonCommand::Cancel { call } => self.cancel_call(call, now),
            PythonCommand::Close { mission } => {
                let calls: Vec<_> =
                    self.calls.keys().filter(|it| it.0 == mission).copied().collect();
                calls.into_iter().for_each(|call| self.cancel_call(call, now));
                self.send(&command);
                self.missions.remove(&mission);
            }
        }
    }

    /// Handles what the process has sent, or its end.
    pub(super) fn read(&mut self, now: Duration, out: &mut OutputQueue) {
        let Some(process) = &mut self.process else { return };
        let messages = process.read_messages();
        process.read_output(|line| {
            out.log_limited(Level::Info, || format!("python: {}", String::from_utf8_lossy(line)));
        });
        let result = messages.and_then(|messages| {
            messages.into_iter().try_for_each(|message| self.handle_message(message, now, out))
        });
        if let Err(cause) = result {
            self.replace_process(cause, out);
        }
    }

    /// Replaces a process that has exceeded a timeout or its memory limit.
    pub(super) fn enforce_limits(&mut self, now: Duration, out: &mut OutputQueue) {
        let Some(process) = &self.process else { return };
        let Settings { startup_timeout, server_timeout, cancel_timeout, python_megabytes, .. } =
            *self.settings;
        let is_overdue = self.response_deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let overdue_call = self.find_earliest_cancel().filter(|&(deadline, _)| now >= deadline);
        let (cause, timeout, parameter) = match overdue_call {
            _ if process.read_memory_bytes() as f64 > python_megabytes * 1e6 => {
                let cause = format!("it used over {python_megabytes} MB (`python_megabytes`)");
                return self
                    .replace_process(format!("the Python process was killed: {cause}"), out);
            }
            _ if is_overdue && !self.is_ready => {
                ("its imports did not end".into(), startup_timeout, "startup_timeout")
            }
            _ if is_overdue => ("a leaf did not return".into(), server_timeout, "server_timeout"),
            Some((_, leaf)) if !self.is_advancing => {
                (format!("{leaf} was halted, and did not end"), cancel_timeout, "cancel_timeout")
            }
            _ => return,
        };
        let cause = format!("{cause} within {} (`{parameter}`)", format_duration(timeout));
        self.replace_process(format!("the Python process was killed: {cause}"), out);
    }

    /// In lockstep: returns when the process has something to run, or a halted call is overdue.
    pub(super) fn next_wake(&self) -> Duration {
        self.find_earliest_cancel().map_or(self.wake_time, |(time, _)| time.min(self.wake_time))
    }

    /// In lockstep: lets the process run what is due at `now`. Returns whether it is doing so.
    pub(super) fn advance(&mut self, now: Duration) -> bool {
        if let Some(process) = self.process.as_mut().filter(|_| self.wake_time <= now) {
            process.send(&HostMessage::Advance(now.as_nanos() as u64));
            (self.is_advancing, self.wake_time) = (true, Duration::MAX);
            self.response_deadline.get_or_insert(Instant::now() + self.settings.server_timeout);
        }
        self.is_advancing
    }

    /// Returns the earliest time by which a halted call must end, and the name of its leaf.
    fn find_earliest_cancel(&self) -> Option<(Duration, &str)> {
        let calls = self.calls.values().filter(|_| self.is_ready);
        let timeout = self.settings.cancel_timeout;
        calls
            .filter_map(|call| Some((call.cancel_time?.saturating_add(timeout), &*call.leaf)))
            .min()
    }

    fn send(&mut self, command: &PythonCommand) {
        if let Some(process) = &mut self.process {
            process.send(command);
            self.wake_time = Duration::ZERO;
        }
    }

    fn cancel_call(&mut self, call: PythonCallId, now: Duration) {
        if let Some(tracked) = self.calls.get_mut(&call).filter(|it| it.cancel_time.is_none()) {
            (tracked.cancel_time, tracked.repeatable_command) = (Some(now), None);
            self.send(&PythonCommand::Cancel { call });
        }
    }

    fn handle_message(
        &mut self,
        message: ProcessMessage,
        now: Duration,
        out: &mut OutputQueue,
    ) -> Result<(), String> {
        match message {
            ProcessMessage::Invalid { file, line, message } => {
                return Err(format!("{file}:{line}: {message}"));
            }
            ProcessMessage::Ready(()) => {
                self.is_ready = true;
                self.response_deadline =
                    self.is_advancing.then(|| Instant::now() + self.settings.server_timeout);
                // The time of the imports is not that of a halted call.
                self.calls.values_mut().flat_map(|it| &mut it.cancel_time).for_each(|it| *it = now);
                for &mission in self.missions.keys() {
                    out.push_event(PythonEvent::Ready { mission });
                }
            }
            ProcessMessage::Started(call) => {
                self.calls.entry(call).and_modify(|call| call.repeatable_command = None);
            }
            ProcessMessage::Event(event) => {
                if let PythonEvent::Finished { call, .. } = &event {
                    self.calls.remove(call);
                }
                out.push_event(event);
            }
            ProcessMessage::Log(level, line) => out.log_limited(level, || line),
            ProcessMessage::Idle(wake_nanos) => {
                (self.is_advancing, self.response_deadline) = (false, None);
                self.wake_time = wake_nanos.map_or(Duration::MAX, Duration::from_nanos);
            }
            ProcessMessage::Leaves(..) => {}
        }
        Ok(())
    }

    /// Starts a process unless one runs, and sends it the open missions and the repeatable calls.
    fn start_process(&mut self, out: &mut OutputQueue) {
        if self.process.is_some() {
            return;
        }
        let setup =
            HostMessage::Setup { files: &self.code.files, describes: false, seed: self.seed };
        let process = match Process::spawn(&self.code.executable, &setup) {
            Ok(process) => self.process.insert(process),
            Err(cause) => return self.replace_process(cause, out),
        };
        self.missions.values().for_each(|open| process.send(open));
        self.calls.values().flat_map(|it| &it.repeatable_command).for_each(|it| process.send(it));
        self.response_deadline = Some(Instant::now() + self.settings.startup_timeout);
        self.wake_time = Duration::ZERO;
    }

    /// Kills the process, and fails the calls that another cannot repeat with `cause`.
    fn replace_process(&mut self, cause: String, out: &mut OutputQueue) {
        let was_ready = mem::take(&mut self.is_ready);
        (self.process, self.response_deadline) = (None, None);
        (self.is_advancing, self.wake_time) = (false, Duration::MAX);
        out.log(Level::Error, cause.clone());
        for &mission in self.missions.keys().filter(|_| !was_ready) {
            out.push_event(PythonEvent::Unavailable { mission, cause: cause.clone() });
        }
        let is_lost = |_: &_, it: &mut TrackedCall| !was_ready || it.repeatable_command.is_none();
        for (call, _) in self.calls.extract_if(.., is_lost) {
            let outcome = PythonOutcome::Lost(cause.clone());
            out.push_event(PythonEvent::Finished { call, outcome });
        }
        if self.has_calls() {
            self.start_process(out);
            self.calls.values_mut().for_each(|call| call.repeatable_command = None);
        }
    }
}
