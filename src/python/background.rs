//! A host on a thread of its own, so that no process can delay a tick.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::host::Host;
use super::output::{HostOutput, OutputQueue};
use crate::protocol::PythonCommand;
use crate::settings::Settings;

/// Half of the node's limit, so that a flood leaves room for the mission's own lines.
const MAX_LINES_PER_SECOND: u64 = 100;
/// The delay of each read during a flood, which keeps the thread from using a whole core.
const FLOOD_DELAY: Duration = Duration::from_millis(2);

/// The tick thread's handle to the processes. Only dropping it blocks, for about 2 s at most.
pub struct BackgroundHost {
    /// `None` ends the thread.
    commands: Sender<Option<PythonCommand>>,
    /// Each byte ends a wait of the thread.
    waker: UnixStream,
    has_new_commands: bool,
    thread: Option<JoinHandle<()>>,
}

impl BackgroundHost {
    /// Starts the thread, which passes each output to `handle_output`.
    pub fn start(
        settings: Arc<Settings>,
        handle_output: impl FnMut(HostOutput) + Send + 'static,
    ) -> io::Result<Self> {
        let ((commands, receiver), (waker, wake_socket)) = (mpsc::channel(), UnixStream::pair()?);
        waker.set_nonblocking(true)?;
        wake_socket.set_nonblocking(true)?;
        let host = Host::new(settings, None, OutputQueue::new(MAX_LINES_PER_SECOND));
        let thread = (thread::Builder::new().name("python".into()))
            .spawn(move || run_host(host, &receiver, &wake_socket, handle_output))?;
        Ok(Self { commands, waker, has_new_commands: false, thread: Some(thread) })
    }

    /// Queues `command` until [`Self::flush`].
    pub fn send(&mut self, command: PythonCommand) {
        _ = self.commands.send(Some(command));
        self.has_new_commands = true;
    }

    /// Wakes the thread for the queued commands.
    pub fn flush(&mut self) {
        if std::mem::take(&mut self.has_new_commands) {
            // If the socket is full, the thread has a wake-up pending.
            _ = self.waker.write(&[0]);
        }
    }
}

impl Drop for BackgroundHost {
    fn drop(&mut self) {
        _ = self.commands.send(None);
        _ = self.waker.write(&[0]);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn run_host(
    mut host: Host,
    commands: &Receiver<Option<PythonCommand>>,
    mut wake_socket: &UnixStream,
    mut handle_output: impl FnMut(HostOutput),
) {
    let start = Instant::now();
    // Until the first command, the thread does not wake up.
    let mut first_command = commands.recv().ok();
    'running: loop {
        for command in first_command.take().into_iter().chain(commands.try_iter()) {
            let Some(command) = command else { break 'running };
            host.execute(command, start.elapsed());
        }
        host.out.outputs.drain(..).for_each(&mut handle_output);
        host.wait(Some(PollFd::new(wake_socket, PollFlags::IN)));
        host.read(start.elapsed());
        host.out.outputs.drain(..).for_each(&mut handle_output);
        _ = wake_socket.read(&mut [0; 64]);
        if host.out.is_flooded() {
            thread::sleep(FLOOD_DELAY);
        }
    }
    host.close_missions(start.elapsed());
    host.wait_for_calls(start.elapsed());
    host.shut_down();
    host.out.outputs.drain(..).for_each(handle_output);
}
