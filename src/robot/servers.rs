//! Which servers are ready, for the leaves whose server the start does not wait for.

use std::collections::BTreeSet;

use crate::protocol::{Event, Server};
use crate::time::TreeTime;

#[derive(Debug, Default)]
pub(crate) struct ServerAvailability {
    ready_servers: BTreeSet<Server>,
    /// Until then, a server that is not ready may merely be undiscovered.
    pub(crate) discovery_deadline: TreeTime,
}

impl ServerAvailability {
    pub(crate) fn handle(&mut self, event: &Event) {
        match event {
            Event::ServerReady(server) => _ = self.ready_servers.insert(*server),
            Event::ServerGone(server) => _ = self.ready_servers.remove(server),
            _ => {}
        }
    }

    pub(crate) fn is_ready(&self, server: Server) -> bool {
        self.ready_servers.contains(&server)
    }
}
