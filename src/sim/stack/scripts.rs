//! Selects the script with which a server responds to each request.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::protocol::Server;
use crate::sim::{Scenario, ServerScript};

/// The duration of an action's goal if its script has no `takes`.
const DEFAULT_GOAL_DURATION: Duration = Duration::from_secs(1);
/// Separates the durations' random sequence from the others of a seed.
const SEED_SALT: u64 = 0x7461_6b65;

/// The scenario's `servers`. The aliases of a Nav2 action share its scripts.
#[derive(Debug)]
pub(super) struct ServerScripts {
    servers: BTreeMap<Server, ScriptedServer>,
    default_script: ServerScript,
    rng: Rng,
}

#[derive(Debug)]
struct ScriptedServer {
    scripts: Vec<ServerScript>,
    request_count: usize,
    /// The sampled `takes` of the current script.
    duration: Option<Duration>,
}

impl ScriptedServer {
    fn current_script(&self) -> &ServerScript {
        &self.scripts[self.request_count.clamp(1, self.scripts.len()) - 1]
    }
}

impl ServerScripts {
    pub(super) fn new(Scenario { endpoints, servers, .. }: &Scenario, seed: u64) -> Self {
        let servers = endpoints.all().filter_map(|server| {
            let scripts = servers.get(endpoints.declared_name(server))?.0.clone();
            let served = match server {
                Server::Action(action) => Server::Action(endpoints.find_default_action(action)),
                other => other,
            };
            Some((served, ScriptedServer { scripts, request_count: 0, duration: None }))
        });
        Self {
            servers: servers.collect(),
            default_script: ServerScript::default(),
            rng: Rng::with_seed(seed ^ SEED_SALT),
        }
    }

    /// Selects the next script of `server`, for a new request. The last script repeats.
    pub(super) fn advance(&mut self, server: Server) {
        if let Some(scripted) = self.servers.get_mut(&server) {
            scripted.request_count += 1;
            let range = scripted.current_script().duration;
            scripted.duration = range.map(|range| range.sample(&mut self.rng));
        }
    }

    /// Returns the script for the latest request to `server`.
    pub(super) fn current_script(&self, server: Server) -> &ServerScript {
        self.servers.get(&server).map_or(&self.default_script, ScriptedServer::current_script)
    }

    /// Returns how long the latest request to `server` takes.
    pub(super) fn current_duration(&self, server: Server) -> Duration {
        let duration = self.servers.get(&server).and_then(|scripted| scripted.duration);
        duration.unwrap_or(match server {
            Server::Action(_) => DEFAULT_GOAL_DURATION,
            _ => Duration::ZERO,
        })
    }
}
