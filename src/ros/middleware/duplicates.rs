//! Prevents two nodes from serving under one name, where both would run every goal.
//!
//! On one machine, a lock excludes the second node. Across machines, a node that discovers another
//! server of its action sends it a probe: a result request whose goal id contains the sender's
//! uptime. Only an older navtree node or a server of another kind responds, and a node that gets a
//! response exits. A killed node stays on the graph for 20 s, but never responds.

use std::cell::Cell;
use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;
use uuid::Uuid;

use super::arguments::domain_id;
use super::client::Client;
use super::convert::to_id;
use super::event_loop::EventLoop;
use super::names::format_action_endpoint;
use super::types::ActionType;
use crate::protocol::GoalId;

/// A process that has just been killed or told to exit holds its lock a little longer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_RETRY_PERIOD: Duration = Duration::from_millis(20);
/// How long a node waits to discover another server before it creates its own.
const DISCOVERY_TIMEOUT: Duration = Duration::from_millis(300);
/// Replaces `DISCOVERY_TIMEOUT` once a server has been discovered but has not responded yet.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(800);
const STARTUP_POLL_PERIOD: Duration = Duration::from_millis(20);
const PROBE_PERIOD: Duration = Duration::from_millis(250);
/// The first field of a probe's goal id. The others are the sender's uptime and its random id.
const PROBE_MARKER: u64 = u64::from_be_bytes(*b"\0\0navtre");
const UPTIME_BITS: u32 = 48;

/// A lock on the node's name. The kernel releases it however the process exits.
pub(in crate::ros) struct NameLock {
    /// An abstract socket needs no file, and has the scope of DDS's loopback: a network namespace.
    _socket: UnixDatagram,
}

impl NameLock {
    pub(in crate::ros) fn acquire(full_node_name: &str) -> Result<Self> {
        let domain = domain_id()?;
        // Different discovery servers make separate graphs within one domain.
        let discovery_server = std::env::var("ROS_DISCOVERY_SERVER").unwrap_or_default();
        let key = format!("{discovery_server} {full_node_name}");
        // An address has at most 107 bytes, so it holds only the end of the name.
        let suffix = &full_node_name[full_node_name.len().saturating_sub(64)..];
        let name = format!("navtree/{domain}/{:08x}{suffix}", crc32fast::hash(key.as_bytes()));
        let address = SocketAddr::from_abstract_name(name)?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            match UnixDatagram::bind_addr(&address) {
                Ok(socket) => return Ok(Self { _socket: socket }),
                Err(error) if error.kind() != ErrorKind::AddrInUse => {
                    return Err(error).context("cannot lock the node's name");
                }
                Err(_) if Instant::now() < deadline => std::thread::sleep(LOCK_RETRY_PERIOD),
                Err(_) => bail!(
                    "another node named {full_node_name} already serves in domain {domain} on \
                     this machine; stop it, or give this one another name or namespace"
                ),
            }
        }
    }
}

pub(in crate::ros) struct DuplicateDetector {
    action: String,
    client: Client<()>,
    /// The number of servers of `action` on the graph, this node's included.
    server_count: Arc<AtomicUsize>,
    has_response: Rc<Cell<bool>>,
    instance_id: u32,
    /// Set by the first `poll_duplicate`, from when the node handles requests.
    serving_since: Option<Instant>,
    next_probe: Instant,
    has_found_duplicate: bool,
}

impl DuplicateDetector {
    /// Starts to look for other servers of the NavigateToPose action `action`.
    pub(in crate::ros) fn start<E: 'static>(
        event_loop: &mut EventLoop<E>,
        action: &str,
    ) -> Result<Self> {
        let service = format_action_endpoint(action, "get_result");
        let service_type = ActionType::load("nav2_msgs/action/NavigateToPose")?.get_result;
        let detector = Self {
            action: action.into(),
            client: event_loop.create_client(&service, service_type, |()| None)?,
            server_count: Arc::default(),
            has_response: Rc::default(),
            instance_id: Uuid::new_v4().as_fields().0,
            serving_since: None,
            next_probe: Instant::now(),
            has_found_duplicate: false,
        };
        let (topic, count) =
            (format_action_endpoint(action, "status"), detector.server_count.clone());
        event_loop.observe_graph(move |node| {
            count.store(node.list_publishers(&topic).len(), Ordering::Relaxed)
        });
        Ok(detector)
    }

    /// Returns an error if another node serves the action. Call it before creating that action's
    /// server. It waits until the node is `DISCOVERY_TIMEOUT` old, or longer.
    pub(in crate::ros) fn wait_for_other_servers<E: 'static>(
        &mut self,
        event_loop: &mut EventLoop<E>,
    ) -> Result<()> {
        let mut timeout = DISCOVERY_TIMEOUT;
        while let Some(remaining) = timeout.checked_sub(event_loop.now().elapsed()) {
            // The wait comes first, so that a server has discovered our client before its probe.
            let has_server = self.server_count.load(Ordering::Relaxed) > 0;
            event_loop.run_handlers(STARTUP_POLL_PERIOD.min(remaining));
            if has_server {
                timeout = RESPONSE_TIMEOUT;
                self.probe_other_servers(0);
            }
            self.check_responses()?;
        }
        Ok(())
    }

    /// Returns an error, once, if an older node serves the same action.
    pub(in crate::ros) fn poll_duplicate(&mut self) -> Result<()> {
        if self.has_found_duplicate {
            return Ok(());
        }
        self.serving_since.get_or_insert_with(Instant::now);
        self.probe_other_servers(1);
        self.check_responses()
    }

    /// Returns whether `id` is that of a probe that must get no response: this node's own, or an
    /// older node's.
    pub(in crate::ros) fn is_ignored_probe(&self, id: GoalId) -> bool {
        let id = id.0.as_u128();
        let is_probe = id >> (UPTIME_BITS + u32::BITS) == u128::from(PROBE_MARKER);
        let is_own = id as u32 == self.instance_id;
        is_probe && (is_own || self.has_found_duplicate || id > self.create_probe_id().0.as_u128())
    }

    /// Sends a probe if one is due, and the graph shows more than `own_server_count` servers.
    fn probe_other_servers(&mut self, own_server_count: usize) {
        if self.server_count.load(Ordering::Relaxed) > own_server_count
            && Instant::now() >= self.next_probe
        {
            self.next_probe = Instant::now() + PROBE_PERIOD;
            let (request, has_response) =
                (json!({"goal_id": to_id(self.create_probe_id())}), self.has_response.clone());
            self.client.send_json(&request, move |_| has_response.set(true));
        }
    }

    fn check_responses(&mut self) -> Result<()> {
        if self.has_response.get() {
            self.has_found_duplicate = true;
            bail!(
                "another node already serves {}; stop it, or give this one another name or \
                 namespace. If it is Nav2's bt_navigator, start Nav2 with navtree's \
                 bringup.launch.py",
                self.action
            );
        }
        Ok(())
    }

    /// Returns the goal id of a probe. The id of an older node's probe compares as greater.
    fn create_probe_id(&self) -> GoalId {
        let uptime_ms = self.serving_since.map_or(0, |since| since.elapsed().as_millis());
        let prefix = u128::from(PROBE_MARKER) << UPTIME_BITS | uptime_ms;
        GoalId(Uuid::from_u128(prefix << u32::BITS | u128::from(self.instance_id)))
    }
}
