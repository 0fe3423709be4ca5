//! A queue between threads that is bounded in bytes.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(super) struct ByteQueue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    items: VecDeque<(T, usize)>,
    byte_count: usize,
    is_closed: bool,
}

impl<T> ByteQueue<T> {
    pub(super) const fn new() -> Self {
        let state = State { items: VecDeque::new(), byte_count: 0, is_closed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Appends `item`, which holds `byte_count` bytes on the heap. Returns false, and drops it, if
    /// the queue holds `capacity` bytes or more.
    pub(super) fn push(&self, item: T, byte_count: usize, capacity: usize) -> bool {
        let is_pushed = self.push_without_waking(item, byte_count, capacity);
        self.wake();
        is_pushed
    }

    /// Waits while the queue holds `capacity` bytes or more, and appends `item`. Returns false if
    /// the queue is closed.
    pub(super) fn push_blocking(&self, item: T, byte_count: usize, capacity: usize) -> bool {
        let is_full = |state: &mut State<T>| state.byte_count >= capacity && !state.is_closed;
        drop(self.changed.wait_while(self.lock(), is_full));
        self.push(item, byte_count, usize::MAX)
    }

    /// Appends `item` unless the queue is full. A waiting `pop` sees it only after [`Self::wake`].
    pub(super) fn push_without_waking(&self, item: T, byte_count: usize, capacity: usize) -> bool {
        let (mut state, byte_count) = (self.lock(), byte_count + size_of::<T>());
        let has_capacity = !state.is_closed && state.byte_count < capacity;
        if has_capacity {
            state.byte_count += byte_count;
            state.items.push_back((item, byte_count));
        }
        has_capacity
    }

    pub(super) fn wake(&self) {
        self.changed.notify_all();
    }

    /// Removes the oldest item, waiting up to `timeout` for one. A closed queue does not wait.
    pub(super) fn pop(&self, timeout: Duration) -> Option<T> {
        let is_empty = |state: &mut State<T>| state.items.is_empty() && !state.is_closed;
        let (mut state, _) = (self.changed.wait_timeout_while(self.lock(), timeout, is_empty))
            .unwrap_or_else(PoisonError::into_inner);
        let (item, byte_count) = state.items.pop_front()?;
        state.byte_count -= byte_count;
        drop(state);
        self.changed.notify_all();
        Some(item)
    }

    /// Makes each later or waiting `push` fail.
    pub(super) fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_drops_items_until_one_is_removed() {
        let queue = ByteQueue::new();
        let push = |item: u8, capacity| queue.push(item, 600, capacity);
        assert_eq!(
            [push(1, 1000), push(2, 1000), push(3, 1000), push(4, 2000)],
            [true, true, false, true]
        );
        assert_eq!([queue.pop(Duration::ZERO), queue.pop(Duration::ZERO)], [Some(1), Some(2)]);
        assert!(push(5, 1000));
        queue.close();
        assert!(!push(6, usize::MAX));
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| queue.pop(Duration::MAX))), [4, 5]);
    }
}
