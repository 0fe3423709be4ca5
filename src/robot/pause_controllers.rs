//! The state of each running PauseResumeController, which calls of its services change.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The running PauseResumeController nodes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PauseControllers {
    by_node_index: BTreeMap<usize, (PauseServices, PauseState)>,
    #[serde(skip)]
    is_tick_requested: bool,
}

/// The names of a controller's services, as its ports give them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PauseServices {
    pub(crate) pause: Arc<str>,
    pub(crate) resume: Arc<str>,
}

/// The states of a controller, in the order of their cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PauseState {
    Resumed,
    PauseRequested,
    OnPause,
    Paused,
    ResumeRequested,
    OnResume,
}

/// The reason why a call of a PauseResumeController's service has no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs)]
pub enum TreeServiceError {
    #[error("no PauseResumeController with this service is running")]
    NotRunning,
    #[error("the PauseResumeController is already paused")]
    AlreadyPaused,
    #[error("the PauseResumeController is not paused, or its ON_PAUSE branch is still running")]
    NotPaused,
}

impl PauseServices {
    /// Returns the state that follows `state` after a call of `service`, or `None` if that is
    /// another node's.
    fn find_next_state(
        &self,
        state: PauseState,
        service: &str,
    ) -> Option<Result<PauseState, TreeServiceError>> {
        if *self.pause == *service {
            Some(match state {
                PauseState::Paused => Err(TreeServiceError::AlreadyPaused),
                PauseState::OnPause => Ok(state),
                _ => Ok(PauseState::PauseRequested),
            })
        } else {
            (*self.resume == *service).then_some(match state {
                PauseState::Paused => Ok(PauseState::ResumeRequested),
                _ => Err(TreeServiceError::NotPaused),
            })
        }
    }
}

impl PauseControllers {
    /// Returns the state of the controller `node_index`, which starts as resumed.
    pub(crate) fn register(&mut self, node_index: usize, services: &PauseServices) -> PauseState {
        let entry = self.by_node_index.entry(node_index);
        entry.or_insert_with(|| (services.clone(), PauseState::Resumed)).1
    }

    pub(crate) fn unregister(&mut self, node_index: usize) {
        self.by_node_index.remove(&node_index);
    }

    pub(crate) fn set_state(&mut self, node_index: usize, state: PauseState) {
        self.by_node_index.entry(node_index).and_modify(|entry| entry.1 = state);
    }

    /// Returns an error unless a controller would accept a call of `service`.
    pub(crate) fn check_call(&self, service: &str) -> Result<(), TreeServiceError> {
        let controllers = self.by_node_index.values();
        let results =
            controllers.filter_map(|(services, state)| services.find_next_state(*state, service));
        results.reduce(Result::or).unwrap_or(Err(TreeServiceError::NotRunning)).map(drop)
    }

    /// Applies a call of `service` to each controller that accepts it, and requests a tick.
    pub(crate) fn handle_call(&mut self, service: &str) {
        for (services, state) in self.by_node_index.values_mut() {
            if let Some(Ok(next_state)) = services.find_next_state(*state, service) {
                (*state, self.is_tick_requested) = (next_state, true);
            }
        }
    }

    /// Returns the resume service of a controller that is not running its first child.
    pub(crate) fn find_paused(&self) -> Option<&str> {
        let mut controllers = self.by_node_index.values();
        let (services, _) = controllers.find(|(_, state)| *state != PauseState::Resumed)?;
        Some(&services.resume)
    }

    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }
}
