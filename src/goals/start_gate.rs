//! Holds back a request that is not repeatable until the record of its start is stored.

/// Whether a request may be sent, as far as storage is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StartGate {
    /// The request is from the current tick, in which its leaf may still mark it as repeatable.
    New,
    /// The request waits until this revision of the mission's progress is stored.
    Held(u64),
    Open,
}

impl StartGate {
    /// Holds a new request until `revision` is stored, unless it `is_repeatable`. Returns whether
    /// it did.
    pub(crate) fn hold(&mut self, is_repeatable: bool, revision: u64) -> bool {
        let is_new = *self == Self::New;
        if is_new {
            *self = if is_repeatable { Self::Open } else { Self::Held(revision) };
        }
        is_new && !is_repeatable
    }

    /// Opens the gate if it waits for `stored_revision` or an earlier one.
    pub(crate) fn release(&mut self, stored_revision: u64) {
        if matches!(*self, Self::Held(revision) if revision <= stored_revision) {
            *self = Self::Open;
        }
    }

    pub(crate) fn is_held(self) -> bool {
        matches!(self, Self::Held(_))
    }
}
