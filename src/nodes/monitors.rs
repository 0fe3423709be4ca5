//! Leaves that monitor a topic or the mission's failures.

pub(super) mod battery;
pub(super) mod escalate;
pub(super) mod last_failure;
