//! The configuration and the status bytes that the executor and its guard process exchange.

use std::env;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::journal::StorageLocation;
use crate::protocol::{Action, EndpointTable, RequiredEndpoints, Server};
use crate::ros::middleware::TopicNames;
use crate::settings::{ParameterValue, Settings};

/// The status bytes that the guard writes once it has joined the graph (`JOINED`), and once it can
/// reach the servers (`READY`). They are control characters, because rcl and DDS may log to the
/// same standard output.
pub(super) const JOINED: u8 = 1;
pub(super) const READY: u8 = 2;
pub(super) const PROCESS_NAME: &str = "navtree_guard";
pub(super) const CONFIG_VARIABLE: &str = "NAVTREE_GUARD_CONFIG";

const PLANNERS: [Server; 2] = [
    Server::Action(Action::COMPUTE_PATH_TO_POSE),
    Server::Action(Action::COMPUTE_PATH_THROUGH_POSES),
];

/// The configuration that a guard process receives at startup.
#[derive(Serialize, Deserialize)]
pub(in crate::ros) struct GuardConfig {
    pub(super) names: TopicNames,
    pub(super) journal: StorageLocation,
    /// The executor's parameters, except the inputs.
    pub(super) parameters: Vec<(String, ParameterValue)>,
    pub(super) endpoints: EndpointTable,
    /// The guard is ready once it can reach the actions in this set.
    pub(super) required_endpoints: RequiredEndpoints,
}

impl GuardConfig {
    /// Reads the configuration from `CONFIG_VARIABLE`. Returns `None` if this process is not a
    /// guard.
    pub(in crate::ros) fn from_environment() -> Option<Result<Self>> {
        Some(serde_json::from_str(&env::var(CONFIG_VARIABLE).ok()?).map_err(Into::into))
    }

    /// Returns the required actions, and both planners if one is required. A plan moves nothing,
    /// so the guard covers a tree with the other planner without waiting for its server.
    pub(super) fn list_covered_actions(&self) -> RequiredEndpoints {
        let uses_planner = PLANNERS.iter().any(|planner| self.required_endpoints.contains(planner));
        let planners = PLANNERS.into_iter().filter(|_| uses_planner);
        self.required_endpoints.iter().copied().chain(planners).collect()
    }

    pub(super) fn to_settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        self.parameters.iter().try_for_each(|(name, value)| settings.set(name, value))?;
        Ok(settings)
    }
}
