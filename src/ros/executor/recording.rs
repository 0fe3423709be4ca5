//! Sets up the recordings, the live view and Groot2's monitors. A failure of any of them does not
//! prevent the node from starting.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tokio::runtime::Handle;

use super::map::MapFetcher;
use super::tree_loader::TreeLoader;
use crate::dispatch::Dispatcher;
use crate::dispatch::scheduler::MissionStatus;
use crate::geometry::wrap_angle;
use crate::groot::GrootMonitors;
use crate::record::{ExecutorStatus, ExecutorUpdate, Recorder, RecordingDirectory};
use crate::ros::home;
use crate::ros::middleware::{Arguments, logging};
use crate::settings::Settings;
use crate::time::SteadyTime;
use crate::view::{self, LiveHistory};

/// The longest interval between two statuses to the live view, if the thread is awake.
const HEARTBEAT_PERIOD: Duration = Duration::from_millis(900);
/// The shortest interval between two poses of an idle robot.
const POSE_PERIOD: Duration = Duration::from_millis(150);
/// The smallest change of that pose that is reported early, in metres or radians.
const POSE_THRESHOLD: f64 = 0.02;

pub(super) struct Recording {
    pub(super) recorder: Recorder,
    pub(super) map: Option<MapFetcher>,
    /// The status that the live view got last, or `None` if it is disabled.
    view_status: Option<ExecutorStatus>,
    last_status_time: SteadyTime,
}

impl Recording {
    /// Starts the recorder, the live view and the monitors. Returns `None` if all are disabled.
    pub(super) fn start(
        settings: &Settings,
        tree_loader: &TreeLoader,
        arguments: &Arc<Arguments>,
        background: &Handle,
    ) -> Result<Option<Self>> {
        let Settings { record, view, view_port, .. } = *settings;
        let [main_tree, through_poses_tree] = [false, true]
            .map(|is_through_poses| tree_loader.default_tree(is_through_poses).program);
        let (monitors, results) = GrootMonitors::start(settings, &main_tree, &through_poses_tree);
        for result in results {
            match result {
                Ok(address) => tracing::info!("Groot2 monitor: {address}"),
                Err(error) => tracing::warn!("no Groot2 monitor: {error}"),
            }
        }
        if !(record || view || monitors.is_enabled()) {
            return Ok(None);
        }
        let path = match &*settings.record_folder {
            "" => home::find_directory("recordings", &arguments.namespace)?,
            path => path.into(),
        };
        let directory = record
            .then_some(RecordingDirectory::new(path, (settings.record_megabytes * 1e6) as u64));
        let topic = Some(&settings.map_topic).filter(|topic| (record || view) && !topic.is_empty());
        let map = topic.map(|topic| MapFetcher::new(topic, arguments, background)).transpose()?;
        let history = LiveHistory::default();
        match view.then(|| view::serve(view_port, history.clone())) {
            Some(Ok(address)) => tracing::info!("live view: http://{address}/"),
            Some(Err(error)) => {
                tracing::warn!("no live view on port {view_port} or above: {error}")
            }
            None => {}
        }
        Ok(Some(Self {
            recorder: Recorder::start(
                arguments.full_node_name(),
                directory,
                (history, monitors),
                logging::log,
            ),
            map,
            view_status: view
                .then(|| ExecutorStatus { name: arguments.full_node_name(), ..Default::default() }),
            last_status_time: SteadyTime::ZERO,
        }))
    }

    /// Sends the executor's status to the live view, if it has changed or a heartbeat is due.
    pub(super) fn report_status(
        &mut self,
        now: SteadyTime,
        state: &str,
        dispatcher: &Dispatcher,
        settings: &Settings,
    ) {
        let elapsed = now - self.last_status_time;
        let Some(status) = &mut self.view_status else { return };
        if status.state == state && elapsed < POSE_PERIOD {
            return;
        }
        let is_idle = dispatcher.state().is_none();
        let pose = is_idle.then(|| dispatcher.look_up_robot(now, settings)).flatten();
        let has_moved = match (status.pose, pose) {
            (Some(old), Some(new)) => {
                old.distance(new).max(wrap_angle(old.yaw - new.yaw).abs()) > POSE_THRESHOLD
            }
            (old, new) => old != new,
        };
        if status.state != state || has_moved || elapsed >= HEARTBEAT_PERIOD {
            (status.state, status.pose, self.last_status_time) = (state.into(), pose, now);
            status.blocking_reason = dispatcher.blocking_reason().map(String::from);
            self.recorder.update_executor(ExecutorUpdate::Status(status.clone()));
        }
    }

    /// Shows a submitted mission's `status` on the live view.
    pub(super) fn report_mission_status(&self, status: &MissionStatus) {
        if self.view_status.is_some() {
            self.recorder.update_executor(ExecutorUpdate::MissionStatus(status.to_json()));
        }
    }

    /// Shows a rejected request on the live view.
    pub(super) fn report_rejection(&self, reason: String) {
        self.recorder.update_executor(ExecutorUpdate::Rejection(SystemTime::now(), reason));
    }
}
