//! The queue of submitted missions, on virtual time.

mod harness;
mod properties;
mod requests;
mod scheduling;
