//! The guard: a second process that stops the robot if the executor dies or hangs.
//!
//! The executor writes each goal to its journal before sending it, and sends heartbeats over a
//! socket that is the guard's standard input. The kernel closes that socket however the executor
//! exits. In the other direction, the socket tells an executor that hung that the guard has
//! intervened.

mod config;
mod handle;
mod journal;
mod process;
mod respawn;

pub(super) use config::GuardConfig;
pub(super) use handle::GuardHandle;
pub(super) use journal::Journal;
pub(super) use process::run_guard_process;
