//! Destroys the process's nodes last, with a timeout.
//!
//! Destroying the nodes notifies peers, but Fast DDS can spin there forever if a peer joins or
//! leaves at that moment. navtree's programs catch signals, so only SIGKILL would end them.

use std::any::Any;
use std::cell::RefCell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{ptr, thread};

use super::{logging, service};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

thread_local! {
    static DEFERRED_DROPS: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Keeps `value` until [`shut_down`], because dropping it destroys a node.
pub(super) fn defer_drop<T: Any>(value: T) {
    DEFERRED_DROPS.with_borrow_mut(|values| values.push(Box::new(value)));
}

/// Sends the queued responses and log lines, and destroys this thread's nodes. If that exceeds `SHUTDOWN_TIMEOUT`, the process exits with
/// `exit_code`.
pub(in crate::ros) fn shut_down(exit_code: u8) {
    service::flush_responses();
    logging::set_sink(None);
    logging::flush();
    let (_done_sender, done_receiver) = mpsc::channel::<()>();
    thread::spawn(move || {
        if done_receiver.recv_timeout(SHUTDOWN_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            tracing::warn!("DDS has not shut down within {SHUTDOWN_TIMEOUT:?}: exiting without it");
            logging::flush();
            // SAFETY: `_exit` has no precondition. `exit` would run DDS's destructors, and block
            // too.
            unsafe { libc::_exit(exit_code.into()) }
        }
    });
    // SAFETY: Null flushes all streams, including rcl's log file, which `_exit` would truncate.
    unsafe { libc::fflush(ptr::null_mut()) };
    drop(DEFERRED_DROPS.take());
}
