//! The state that the ticking thread shares with the graph watcher's.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::channel::Channel;
use super::topology::VelocityType;

pub(super) struct SharedState(pub(super) Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    pub(super) channels: BTreeMap<(String, VelocityType), Channel>,
    pub(super) motion_actions: Vec<String>,
    pub(super) is_subscribed: bool,
}

impl SharedState {
    pub(super) fn lock_state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
