//! Counts the arrivals that the middleware's threads report, and wakes the thread that takes them.

use std::ffi::c_void;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Identifies a source of events within one event loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::ros) struct SourceId(pub(super) u64);

/// The number of arrivals at each source since the last wait, in the order of their first.
#[derive(Default)]
pub(super) struct Arrivals {
    counts: Mutex<Vec<(SourceId, usize)>>,
    /// It waits on the monotonic clock, unlike rcl's wait set on Fast DDS.
    changed: Condvar,
}

impl Arrivals {
    /// Waits up to `timeout` for an arrival, and moves the counts to `counts`.
    pub(super) fn wait(&self, timeout: Duration, counts: &mut Vec<(SourceId, usize)>) {
        let is_empty = |counts: &mut Vec<_>| counts.is_empty();
        let (mut arrived, _) = (self.changed.wait_timeout_while(self.lock(), timeout, is_empty))
            .unwrap_or_else(PoisonError::into_inner);
        counts.append(&mut arrived);
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(SourceId, usize)>> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reports the arrivals at one source.
#[derive(Clone)]
pub(super) struct Listener {
    pub(super) source: SourceId,
    pub(super) arrivals: Arc<Arrivals>,
}

impl Listener {
    pub(super) fn notify(&self, count: usize) {
        let mut counts = self.arrivals.lock();
        let was_empty = counts.is_empty();
        match counts.iter_mut().find(|(source, _)| *source == self.source) {
            Some((_, total)) => *total = total.saturating_add(count),
            None => counts.push((self.source, count)),
        }
        drop(counts);
        if was_empty {
            self.arrivals.changed.notify_one();
        }
    }

    /// rcl's event callback. It runs on the middleware's thread and under its locks, so it must not
    /// call rcl.
    ///
    /// # Safety
    /// `listener` points to a `Listener`.
    pub(super) unsafe extern "C" fn handle_callback(listener: *const c_void, count: usize) {
        // SAFETY: By the caller.
        unsafe { &*listener.cast::<Self>() }.notify(count);
    }
}
