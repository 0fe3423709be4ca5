//! Counts a mission's progress, and tracks how much of it has been stored.

use std::mem;

/// The revision of a mission's progress, and the latest revision that is known to be stored.
///
/// An effect that must not happen twice starts only once a snapshot that records its start has been
/// stored. Goals and calls wait for that by themselves.
#[derive(Debug)]
pub struct Durability {
    pub(super) revision: u64,
    /// `u64::MAX` if the mission does not wait for storage.
    pub(super) stored_revision: u64,
    /// Whether the mission will send nothing more, so that a snapshot may rely on what is unsent.
    pub(crate) is_final: bool,
    is_awaited: bool,
    is_tick_requested: bool,
}

impl Default for Durability {
    fn default() -> Self {
        Self {
            revision: 0,
            stored_revision: u64::MAX,
            is_final: false,
            is_awaited: false,
            is_tick_requested: false,
        }
    }
}

impl Durability {
    /// Records that something has happened that a snapshot must not lose. Returns the new revision.
    #[inline]
    pub fn record_progress(&mut self) -> u64 {
        self.revision += 1;
        self.revision
    }

    /// Returns whether a snapshot of `revision` or later is stored, or the mission stores none.
    /// Otherwise requests a tick for when one is.
    pub fn poll_stored(&mut self, revision: u64) -> bool {
        self.is_awaited |= revision > self.stored_revision;
        revision <= self.stored_revision
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Returns whether effects wait for storage.
    pub(crate) fn is_required(&self) -> bool {
        self.stored_revision != u64::MAX
    }

    /// Makes later effects wait for storage.
    pub(crate) fn require(&mut self) {
        self.stored_revision = 0;
    }

    /// Records that the snapshot of `revision` is stored. A revision that the mission has not
    /// reached is another mission's, and is ignored.
    pub(super) fn mark_stored(&mut self, revision: u64) {
        if revision <= self.revision {
            self.stored_revision = self.stored_revision.max(revision);
            self.is_tick_requested |= mem::take(&mut self.is_awaited);
        }
    }

    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }
}
