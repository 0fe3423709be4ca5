//! One child process: its start, its non-blocking I/O, and its end.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use serde::Serialize;

use super::message::{HostMessage, ProcessMessage};
use super::package::{BOOTSTRAP, PACKAGE_FILES};

/// The module enforces the same limit, so only a corrupt stream exceeds it.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_OUTPUT_LINE_BYTES: usize = 2000;
/// The most bytes that one call reads from a stream, so that a flood starves nothing else.
const READ_BYTES: usize = 64 << 10;
/// How long a process that has closed its socket may take to exit.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

/// A Python process in a process group of its own, which is killed when this is dropped.
pub(super) struct Process {
    child: Child,
    socket: UnixStream,
    /// When this closes, as at navtree's death, the kernel kills the process group.
    _lifeline: UnixStream,
    /// What native code and subprocesses print. `None` after its end.
    output: Option<PipeReader>,
    unsent: Vec<u8>,
    partial_message: Vec<u8>,
    partial_output: Vec<u8>,
    read_buffer: Box<[u8]>,
}

impl Process {
    /// Starts `executable`, and queues the package and `setup` for it.
    pub(super) fn spawn(executable: &str, setup: &HostMessage) -> Result<Self, String> {
        let is_lockstep = matches!(setup, HostMessage::Setup { seed: Some(_), .. });
        let mut process = Self::try_spawn(executable, is_lockstep).map_err(|error| {
            format!("cannot start the Python interpreter `{executable}`: {error}")
        })?;
        process.send(&BTreeMap::from_iter(PACKAGE_FILES.iter().copied()));
        process.send(setup);
        Ok(process)
    }

    fn try_spawn(executable: &str, is_lockstep: bool) -> io::Result<Self> {
        let (socket, child_socket) = UnixStream::pair()?;
        let (lifeline, child_lifeline) = UnixStream::pair()?;
        let (output, child_output) = io::pipe()?;
        socket.set_nonblocking(true)?;
        rustix::io::ioctl_fionbio(&output, true)?;
        let child = Command::new(executable)
            .args(["-c", "import os; exec(os.environ.pop('NAVTREE_BOOTSTRAP'))"])
            .env("NAVTREE_BOOTSTRAP", BOOTSTRAP)
            // The order of a set depends on it.
            .envs(is_lockstep.then_some(("PYTHONHASHSEED", "0")))
            .stdin(OwnedFd::from(child_socket))
            .stdout(OwnedFd::from(child_lifeline))
            .stderr(child_output)
            .process_group(0)
            .spawn()?;
        Ok(Self {
            child,
            socket,
            _lifeline: lifeline,
            output: Some(output),
            unsent: Vec::new(),
            partial_message: Vec::new(),
            partial_output: Vec::new(),
            read_buffer: vec![0; READ_BYTES].into(),
        })
    }

    /// Queues `message` for [`Self::flush`].
    pub(super) fn send(&mut self, message: &impl Serialize) {
        serde_json::to_writer(&mut self.unsent, message).expect("every message is valid JSON");
        self.unsent.push(b'\n');
    }

    /// Writes as much as the socket takes. If that is closed, the next read reports it.
    pub(super) fn flush(&mut self) {
        if !self.unsent.is_empty() {
            match self.socket.write(&self.unsent) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if is_transient(&error) => {}
                Err(_) => self.unsent.clear(),
            }
        }
    }

    /// Returns what to poll before the next flush or read.
    pub(super) fn poll_descriptors(&self) -> impl Iterator<Item = PollFd<'_>> {
        let write_flag = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        let output = self.output.as_ref().map(|output| PollFd::new(output, PollFlags::IN));
        [PollFd::new(&self.socket, PollFlags::IN | write_flag)].into_iter().chain(output)
    }

    /// Returns the messages that have arrived, or why no more will.
    pub(super) fn read_messages(&mut self) -> Result<Vec<ProcessMessage>, String> {
        // An exit leaves the socket open if a subprocess has inherited it.
        let count = match self.socket.read(&mut self.read_buffer) {
            Ok(count @ 1..) => count,
            Err(error) if is_transient(&error) && self.find_exit().is_none() => 0,
            _ => return Err(self.wait_for_exit()),
        };
        self.partial_message.extend_from_slice(&self.read_buffer[..count]);
        let length = self.partial_message.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        let stream = serde_json::Deserializer::from_slice(&self.partial_message[..length]);
        let messages = stream.into_iter().collect::<Result<_, _>>();
        self.partial_message.drain(..length);
        if self.partial_message.len() > MAX_MESSAGE_BYTES {
            return Err(format!(
                "the Python process sent over {MAX_MESSAGE_BYTES} bytes in a line"
            ));
        }
        messages.map_err(|error| format!("the Python process sent an invalid message: {error}"))
    }

    /// Calls `handle_line` for each line of native output that has arrived.
    pub(super) fn read_output(&mut self, mut handle_line: impl FnMut(&[u8])) {
        match self.output.as_mut().map(|output| output.read(&mut self.read_buffer)) {
            Some(Ok(count @ 1..)) => self.partial_output.extend(&self.read_buffer[..count]),
            Some(Err(error)) if is_transient(&error) => return,
            _ => self.output = None,
        }
        let is_complete = self.output.is_none() || self.partial_output.len() > READ_BYTES;
        let length = match self.partial_output.iter().rposition(|&byte| byte == b'\n') {
            _ if is_complete => self.partial_output.len(),
            index => index.map_or(0, |index| index + 1),
        };
        for line in self.partial_output[..length].split(|&byte| byte == b'\n') {
            if !line.is_empty() {
                handle_line(&line[..line.len().min(MAX_OUTPUT_LINE_BYTES)]);
            }
        }
        self.partial_output.drain(..length);
    }

    /// Returns the process's private memory, resident or swapped, in bytes.
    pub(super) fn read_memory_bytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()));
        let parse_kibibytes = |line: &str| {
            let value = line.strip_prefix("RssAnon:").or(line.strip_prefix("VmSwap:"))?;
            value.split_whitespace().next()?.parse::<u64>().ok()
        };
        1024 * status.unwrap_or_default().lines().filter_map(parse_kibibytes).sum::<u64>()
    }

    /// Ends the process's input, at which it runs its exit handlers and exits.
    pub(super) fn close_input(&self) {
        _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Waits briefly for the process to exit, and describes its end.
    fn wait_for_exit(&self) -> String {
        let deadline = Instant::now() + EXIT_TIMEOUT;
        loop {
            match self.find_exit() {
                Some(end) => return format!("the Python process {end}"),
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
                None => return "the Python process closed its connection".into(),
            }
        }
    }

    /// Describes the process's end, if it has ended. It is not reaped, so its id stays reserved.
    fn find_exit(&self) -> Option<String> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let pid = WaitId::Pid(Pid::from_child(&self.child));
        let status = rustix::process::waitid(pid, options).ok()??;
        Some(match status.terminating_signal() {
            Some(number) => format!("was killed by signal {number}"),
            None => format!("exited with code {}", status.exit_status().unwrap_or_default()),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        // It may have left its group.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Blocks until one of `descriptors` is ready, for at most `timeout`.
pub(super) fn wait_for_io<'a>(descriptors: impl Iterator<Item = PollFd<'a>>, timeout: Duration) {
    let mut descriptors: Vec<_> = descriptors.collect();
    _ = rustix::event::poll(&mut descriptors, Timespec::try_from(timeout).ok().as_ref());
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
