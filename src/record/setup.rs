//! A mission's complete initial conditions, so that a replay needs no other file.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::dispatch::{MissionKind, MissionRequest};
use crate::literal::Places;
use crate::load::Program;
use crate::mission::{Mission, MissionSnapshot};
use crate::nodes::declared::NodesOrigin;
use crate::protocol::EndpointTable;
use crate::settings::{ParameterValue, SettingError, Settings};
use crate::syntax::TreeFile;
use crate::time::SteadyTime;
use crate::{Options, OwnNodes, load_text};

/// A mission's tree, node types and parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The navtree release that ran the mission.
    pub(super) release: String,
    /// The steady time at the mission's start.
    pub(super) steady_nanos: u64,
    seed: Uuid,
    /// The main file comes first.
    files: Vec<TreeFile>,
    tree_id: Option<String>,
    places: String,
    nodes: NodesOrigin,
    inputs: BTreeMap<String, String>,
    later_inputs: Vec<String>,
    parameters: BTreeMap<String, ParameterValue>,
    /// The endpoint table before the tree was loaded.
    #[serde(rename = "servers_before_the_load")]
    initial_endpoints: EndpointTable,
    /// The endpoint table with which the mission ran.
    #[serde(rename = "servers")]
    endpoints: EndpointTable,
    /// Whether the mission was submitted, and so waited for its database.
    #[serde(default)]
    is_submitted: bool,
    /// Where the mission went on after a suspension or a restart.
    #[serde(default)]
    snapshot: Option<Arc<MissionSnapshot>>,
}

impl Setup {
    /// Captures the setup of a mission that starts at `now`.
    pub fn new(
        now: SteadyTime,
        program: &Program,
        settings: &Settings,
        endpoints: &EndpointTable,
        seed: u128,
    ) -> Self {
        let options = program.options();
        Self {
            release: env!("CARGO_PKG_VERSION").into(),
            steady_nanos: now.elapsed().as_nanos() as u64,
            seed: Uuid::from_u128(seed),
            files: program.files(),
            tree_id: options.tree_id.clone(),
            places: options.places.text().into(),
            nodes: NodesOrigin::clone(&options.nodes_origin),
            inputs: options.inputs.clone(),
            later_inputs: options.deferred_inputs.clone(),
            parameters: settings.values().into_iter().collect(),
            initial_endpoints: options.endpoints.clone(),
            endpoints: endpoints.clone(),
            is_submitted: false,
            snapshot: None,
        }
    }

    /// Captures the setup of the mission of `request`, which starts at `now`.
    pub(crate) fn from_request(now: SteadyTime, request: &MissionRequest) -> Self {
        Self {
            is_submitted: request.kind == MissionKind::Submitted,
            snapshot: request.snapshot().cloned(),
            ..Self::new(now, &request.program, &request.settings, &request.endpoints, request.seed)
        }
    }

    pub(super) fn start_time(&self) -> SteadyTime {
        SteadyTime::ZERO + Duration::from_nanos(self.steady_nanos)
    }

    /// Reconstructs the recorded mission, with `custom_nodes` as additional node types.
    pub(super) fn create_mission(
        &self,
        custom_nodes: OwnNodes,
    ) -> Result<Mission, Box<dyn std::error::Error>> {
        let mut settings = Settings::default();
        for (name, value) in &self.parameters {
            match settings.set(name, value) {
                // Another release may have had other parameters.
                Ok(()) | Err(SettingError::Unknown(..)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let places = Some(&self.places).filter(|text| !text.is_empty());
        let places = places.map(|text| Places::parse(text, "the places")).transpose()?;
        let options = Options {
            tree_id: self.tree_id.clone(),
            places: places.unwrap_or_default(),
            inputs: self.inputs.clone(),
            deferred_inputs: self.later_inputs.clone(),
            waypoint_statuses_key: Some(settings.waypoint_statuses_key.clone()),
            endpoints: self.initial_endpoints.clone(),
            is_replay: true,
            recorded_files: Some(self.files.clone()),
            ..self.nodes.clone().options(custom_nodes)?
        };
        let main_file =
            self.files.first().ok_or("`files` is empty, expected the main tree file")?;
        let program = load_text(&main_file.text, &main_file.name, &options)?;
        let mut mission = Mission::with_activity_log(
            program.instantiate(),
            Arc::new(settings),
            Arc::new(self.endpoints.clone()),
            self.seed.as_u128(),
        );
        if self.is_submitted {
            mission.require_durable_starts();
        }
        self.snapshot.iter().try_for_each(|snapshot| mission.restore(snapshot))?;
        Ok(mission)
    }
}
