//! Termination signals, and the background runtime that receives them.

use std::fs;

use anyhow::Result;
use futures::future::ready;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use rustix::process::{Pid, Signal, getpid};
use tokio::runtime::{Builder, Handle};
use tokio::signal::unix::{SignalKind, signal};

use super::middleware::EventSender;

/// Starts a runtime on its own thread, for tasks that must not delay a tick. It runs until the
/// process exits.
pub(super) fn start_background_runtime() -> Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(handle)
}

/// Sends each of `events` to an event loop, from a task on `background`.
pub(super) fn forward_events<T: Send + 'static>(
    background: &Handle,
    events: impl Stream<Item = T> + Send + 'static,
    sender: EventSender<T>,
) {
    background.spawn(events.for_each(move |event| {
        sender.send(event);
        ready(())
    }));
}

/// Installs handlers for SIGINT, SIGTERM and SIGHUP, and returns the stream of the numbers of
/// received signals. An ignored SIGHUP stays ignored.
pub(super) fn install_handlers(background: &Handle) -> Result<BoxStream<'static, u8>> {
    let _entered = background.enter();
    let mut streams = Vec::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        if kind != SignalKind::hangup() || !is_ignored_by(getpid(), Signal::HUP) {
            let mut signal = signal(kind)?;
            let number = kind.as_raw_value() as u8;
            streams.push(stream::poll_fn(move |cx| signal.poll_recv(cx)).map(move |()| number));
        }
    }
    Ok(stream::select_all(streams).boxed())
}

/// Returns whether process `pid` ignores `signal`, as it does SIGHUP under `nohup`.
pub(super) fn is_ignored_by(pid: Pid, signal: Signal) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (signal.as_raw() - 1)) != 0)
}
