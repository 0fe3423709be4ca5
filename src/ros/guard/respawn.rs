//! The background task that replaces a guard that has died, hangs or has an outdated configuration.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, sleep_until};

use super::config::{CONFIG_VARIABLE, JOINED, READY};
use crate::protocol::Event;

/// The minimum interval between restarts of a failing guard.
const RESTART_INTERVAL: Duration = Duration::from_millis(500);
/// A mission is cancelled after this long without a guard.
const REPLACEMENT_TIMEOUT: Duration = Duration::from_secs(4);
const HEALTH_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A guard with this many unread heartbeats (2 s) is considered hung.
const MAX_UNREAD_HEARTBEATS: u64 = 10;

pub(super) struct Respawner {
    pub(super) command: Command,
    /// The guard's end of the heartbeat socket.
    pub(super) guard_socket: UnixStream,
    pub(super) events: UnboundedSender<Event>,
    pub(super) config_updates: UnboundedReceiver<String>,
    /// `Some` from a guard's failure until its replacement is healthy.
    pub(super) replacement_deadline: Option<Instant>,
}

/// The reason why the monitoring of a guard has ended.
enum MonitorResult {
    Failed(String),
    Outdated(String),
    ExecutorExits,
}

impl Respawner {
    /// Monitors `first`, which may have written [`JOINED`] already, and each of its successors.
    pub(super) async fn run(mut self, first: Child, mut has_joined: bool) {
        let mut guard = Ok(first);
        loop {
            let earliest_restart = sleep(RESTART_INTERVAL);
            let result = match &mut guard {
                Ok(child) => self.monitor(child, std::mem::take(&mut has_joined)).await,
                Err(error) => MonitorResult::Failed(format!("cannot be started ({error})")),
            };
            _ = self.events.unbounded_send(Event::GuardUnavailable);
            match result {
                MonitorResult::ExecutorExits => return,
                MonitorResult::Outdated(config) => _ = self.command.env(CONFIG_VARIABLE, config),
                MonitorResult::Failed(reason) => {
                    if self.replacement_deadline.is_none() {
                        tracing::warn!("the guard {reason}; starting another");
                        self.replacement_deadline = Some(Instant::now() + REPLACEMENT_TIMEOUT);
                    }
                    self.check_replacement_deadline(&reason);
                    earliest_restart.await;
                }
            }
            // The new guard is spawned before the old one is killed, so that one always exists.
            if let Ok(mut predecessor) = std::mem::replace(&mut guard, self.command.spawn()) {
                _ = predecessor.kill().await;
            }
        }
    }

    async fn monitor(&mut self, guard: &mut Child, mut has_joined: bool) -> MonitorResult {
        let mut next_check = Instant::now() + HEALTH_CHECK_INTERVAL;
        loop {
            tokio::select! {
                byte = read_byte(guard) => match byte {
                    Ok(JOINED) => {
                        (has_joined, next_check) = (true, Instant::now() + HEALTH_CHECK_INTERVAL);
                    }
                    Ok(READY) => {
                        self.replacement_deadline = None;
                        _ = self.events.unbounded_send(Event::GuardReady);
                    }
                    Ok(_) => {}
                    Err(_) => {
                        let status = guard.wait().await;
                        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
                        return MonitorResult::Failed(format!("has died ({status})"));
                    }
                },
                config = self.config_updates.next() => {
                    return config.map_or(MonitorResult::ExecutorExits, MonitorResult::Outdated);
                }
                () = sleep_until(next_check) => {
                    next_check = Instant::now() + HEALTH_CHECK_INTERVAL;
                    if !has_joined {
                        self.check_replacement_deadline("has not joined the graph");
                    } else if self.count_unread_heartbeats() >= MAX_UNREAD_HEARTBEATS {
                        return MonitorResult::Failed("does not read its heartbeats".into());
                    } else {
                        // The guard is healthy, even if a missing server keeps it from being ready.
                        self.replacement_deadline = None;
                    }
                }
            }
        }
    }

    /// Ends the running mission if `replacement_deadline` has passed.
    fn check_replacement_deadline(&mut self, reason: &str) {
        if let Some(deadline) = &mut self.replacement_deadline
            && Instant::now() >= *deadline
        {
            *deadline = Instant::now() + REPLACEMENT_TIMEOUT;
            let reason = format!(
                "the guard could not be replaced within {REPLACEMENT_TIMEOUT:?}: its successor {reason}"
            );
            tracing::error!("{reason}");
            _ = self.events.unbounded_send(Event::Cancel(reason));
        }
    }

    fn count_unread_heartbeats(&self) -> u64 {
        rustix::io::ioctl_fionread(&self.guard_socket).unwrap_or(0)
    }
}

/// Returns whether the guard writes [`JOINED`] before it exits.
pub(super) async fn wait_until_joined(guard: &mut Child) -> bool {
    while let Ok(byte) = read_byte(guard).await {
        if byte == JOINED {
            return true;
        }
    }
    false
}

/// Reads one byte of the guard's standard output. Fails once the guard has exited.
async fn read_byte(guard: &mut Child) -> io::Result<u8> {
    guard.stdout.as_mut().ok_or(io::ErrorKind::UnexpectedEof)?.read_u8().await
}
