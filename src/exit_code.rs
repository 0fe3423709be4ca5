//! The exit codes of a mission. A program that runs one exits with its code.

/// The mission failed, or was cancelled or preempted.
pub(crate) const FAILURE: u8 = 1;
/// The mission did not start: its input was bad, or a server was missing.
pub(crate) const SETUP_ERROR: u8 = 2;
/// The robot may still be moving.
pub(crate) const UNCONFIRMED_STOP: u8 = 3;
