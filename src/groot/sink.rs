//! Starts the monitors that the parameters enable, and passes each mission to one of them.

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use super::monitor::Monitor;
use super::server;
use super::tree_xml::TreeXml;
use crate::dispatch::MissionRequest;
use crate::load::Program;
use crate::record::{MissionTime, Outline, StateUpdate, UpdateSink};
use crate::settings::Settings;

/// A node's Groot2 monitors. The tick thread never takes their locks.
#[derive(Default)]
pub struct GrootMonitors {
    main: Option<SharedMonitor>,
    through_poses: Option<SharedMonitor>,
    /// The monitor that shows the latest mission.
    active: RefCell<Option<SharedMonitor>>,
}

#[derive(Clone)]
struct SharedMonitor(Arc<Mutex<Monitor>>);

impl GrootMonitors {
    /// Starts the monitors that `settings` enables. Until a mission runs, they show the default
    /// trees, `main_tree` and `through_poses_tree`.
    ///
    /// Also returns the address of each enabled monitor, or the reason why it has not started.
    pub fn start(
        settings: &Settings,
        main_tree: &Program,
        through_poses_tree: &Program,
    ) -> (Self, Vec<Result<SocketAddr, String>>) {
        let mut results = Vec::new();
        let mut start_monitor = |is_enabled: bool, port: u16, program: &Program| {
            let host = &settings.groot_server_address;
            match is_enabled.then(|| SharedMonitor::serve(host, port, program))? {
                Ok((monitor, address)) => {
                    results.push(Ok(address));
                    Some(monitor)
                }
                Err(error) => {
                    results.push(Err(format!("cannot listen on port {port} of {host}: {error}")));
                    None
                }
            }
        };
        let main =
            start_monitor(settings.enable_groot_monitoring, settings.groot_server_port, main_tree);
        let through_poses = start_monitor(
            settings.through_poses_groot_monitoring,
            settings.through_poses_groot_server_port,
            through_poses_tree,
        );
        (Self { main, through_poses, active: RefCell::default() }, results)
    }

    /// Returns whether any monitor is running.
    pub fn is_enabled(&self) -> bool {
        self.main.is_some() || self.through_poses.is_some()
    }
}

impl SharedMonitor {
    fn serve(host: &str, port: u16, program: &Program) -> io::Result<(Self, SocketAddr)> {
        let monitor = Monitor::new(TreeXml::new(program));
        let monitor = Self(Arc::new(Mutex::new(monitor)));
        let (shared, host) = (monitor.clone(), host.parse().map_err(io::Error::other)?);
        let respond = move |request: &[&[u8]]| {
            shared.lock().respond(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), request)
        };
        Ok((monitor, server::serve(SocketAddr::new(host, port), Arc::new(respond))?))
    }

    fn lock(&self) -> MutexGuard<'_, Monitor> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl UpdateSink for GrootMonitors {
    fn prepare_mission(&self, request: &MissionRequest) {
        let separate = self.through_poses.as_ref().filter(|_| request.is_through_poses());
        let monitor = separate.or(self.main.as_ref());
        if let Some(monitor) = monitor {
            let tree = TreeXml::new(&request.program);
            monitor.lock().reset(tree);
        }
        self.active.replace(monitor.cloned());
    }

    fn begin_mission(&self, outline: &Outline, _: MissionTime) {
        if let Some(monitor) = &*self.active.borrow() {
            monitor.lock().set_mission_start(Duration::from_nanos(outline.start_nanos));
        }
    }

    fn add_update(&self, elapsed: MissionTime, update: &StateUpdate) {
        if let Some(monitor) = &*self.active.borrow() {
            monitor.lock().apply_update(elapsed, update);
        }
    }
}
