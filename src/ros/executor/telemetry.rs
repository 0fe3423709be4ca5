//! Publishes Nav2's behaviour tree log, diagnostics, and markers for RViz.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::events::ExecutorEvent;
use crate::dispatch::Dispatcher;
use crate::dispatch::control::LifecycleState;
use crate::engine::{Activity, NodeId, Status, Tree};
use crate::geometry::Pose;
use crate::mission::{Mission, MissionState, Summary, TickStatistics};
use crate::protocol::{Goal, Stamp};
use crate::robot::Topics;
use crate::ros::middleware::convert::{to_header, to_pose};
use crate::ros::middleware::{Arguments, EventLoop, Publisher, Qos, StatusChange, TreeLog};
use crate::time::SteadyTime;

const REPORT_PERIOD: Duration = Duration::from_secs(1);
/// The maximum number of points in the path marker. More would not be visible in RViz.
const MAX_POINT_COUNT: usize = 200;

pub(super) struct Telemetry {
    node_name: String,
    tree_log: TreeLog,
    diagnostics: Publisher,
    markers: Publisher,
    next_report: SteadyTime,
    /// The last reported mission state, lifecycle state, pause and block. A change is reported at
    /// once.
    reported_state: (Option<MissionState>, LifecycleState, bool, bool),
    /// The name of that state in `/diagnostics`.
    pub(super) state_name: String,
    /// The reasons of the conditions that have no reading, as last reported.
    missing_readings: Vec<String>,
    /// The counts and the last result cover finished missions only.
    mission_count: u64,
    overrun_count: u64,
    unconfirmed_stop_count: u64,
    last_result: Option<(TickStatistics, String)>,
}

impl Telemetry {
    pub(super) fn new(
        event_loop: &mut EventLoop<ExecutorEvent>,
        arguments: &Arguments,
    ) -> Result<Self> {
        let tree_log = TreeLog::open(event_loop, &arguments.resolve("behavior_tree_log")?)?;
        let mut publisher = |topic, interface| {
            event_loop.create_publisher(&arguments.resolve(topic)?, interface, Qos::DEFAULT)
        };
        Ok(Self {
            node_name: arguments.full_node_name(),
            tree_log,
            diagnostics: publisher("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")?,
            markers: publisher("~/markers", "visualization_msgs/msg/MarkerArray")?,
            next_report: SteadyTime::ZERO,
            reported_state: (None, LifecycleState::Unconfigured, false, false),
            state_name: String::new(),
            missing_readings: Vec::new(),
            mission_count: 0,
            overrun_count: 0,
            unconfirmed_stop_count: 0,
            last_result: None,
        })
    }

    pub(super) fn record_summary(&mut self, summary: &Summary) {
        self.mission_count += 1;
        self.overrun_count += summary.ticks.overruns;
        self.unconfirmed_stop_count += u64::from(summary.unconfirmed_stop.is_some());
        self.last_result = Some((summary.ticks, summary.format_result()));
    }

    pub(super) fn publish_status_changes(
        &self,
        stamp: Stamp,
        tree: &Tree,
        activity: &[(NodeId, Activity)],
    ) {
        let mut changes = activity
            .iter()
            .filter_map(|&(node, activity)| match activity {
                Activity::Changed { from, to } => Some((node, from, to)),
                _ => None,
            })
            .peekable();
        if changes.peek().is_none() || !self.tree_log.has_subscribers() {
            return;
        }
        let changes = changes.map(|(node, from, to)| StatusChange {
            node_name: tree.name(node).into(),
            // BehaviorTree.CPP counts from 1.
            uid: (node.index() + 1) as u16,
            previous_status: from.name(),
            current_status: to.name(),
        });
        self.tree_log.publish(stamp, changes.collect());
    }

    /// Publishes diagnostics and markers if they are due or the state has changed. Returns when
    /// they are next due.
    pub(super) fn publish_due_report(
        &mut self,
        now: SteadyTime,
        stamp: Stamp,
        dispatcher: &mut Dispatcher,
        lifecycle_state: LifecycleState,
    ) -> SteadyTime {
        let is_blocked = dispatcher.blocking_reason().is_some();
        let current_state =
            (dispatcher.state(), lifecycle_state, dispatcher.is_paused(), is_blocked);
        let topics = dispatcher.current().map(|(_, mission)| &mission.robot().topics);
        let missing_readings = || topics.into_iter().flat_map(Topics::missing_readings);
        if std::mem::replace(&mut self.reported_state, current_state) == current_state
            && missing_readings().eq(&self.missing_readings)
            && now < self.next_report
        {
            return self.next_report;
        }
        self.missing_readings = missing_readings().map(String::from).collect();
        self.state_name = match current_state {
            (.., true) => "blocked".into(),
            (Some(state), ..) => state.name().into(),
            (None, LifecycleState::Active, true, _) => "paused".into(),
            (None, LifecycleState::Active, ..) => "idle".into(),
            (None, lifecycle_state, ..) => lifecycle_state.label(),
        };
        let state = &self.state_name;
        if self.diagnostics.count_subscriptions() > 0 {
            let status = self.create_diagnostic_status(state, dispatcher);
            _ = self
                .diagnostics
                .publish_json(&json!({"header": to_header("", stamp), "status": [status]}));
        }
        if self.markers.count_subscriptions() > 0 {
            _ = self.markers.publish_json(&create_markers(
                state,
                dispatcher.current().map(|(_, mission)| &*mission),
            ));
        }
        self.next_report = now.next_multiple_of(REPORT_PERIOD);
        self.next_report
    }

    fn create_diagnostic_status(&self, state: &str, dispatcher: &mut Dispatcher) -> Json {
        let running = dispatcher.current().map(|(_, mission)| mission.tick_statistics());
        let overruns = running.map_or(0, |ticks| ticks.overruns);
        let ticks = running.or(self.last_result.as_ref().map(|(ticks, _)| *ticks));
        let (level, message) = match dispatcher.blocking_reason() {
            Some(cause) => (2, format!("stop not confirmed: {cause}")),
            None if !self.missing_readings.is_empty() => {
                (1, format!("{state}; {}", self.missing_readings.join("; ")))
            }
            // Occasional overruns are normal on a loaded computer, so warn only above 5%.
            None if running.is_some_and(|ticks| 20 * overruns > ticks.count) => {
                (1, format!("{state}, below its tick rate"))
            }
            None => (0, state.into()),
        };
        let values = [
            ("state", state.into()),
            ("tick rate", format!("{:.1}", ticks.map_or(0.0, |ticks| ticks.rate))),
            ("overruns", (self.overrun_count + overruns).to_string()),
            ("unconfirmed stops", self.unconfirmed_stop_count.to_string()),
            ("missions", self.mission_count.to_string()),
            ("last result", self.last_result.clone().map(|(_, result)| result).unwrap_or_default()),
        ];
        let values = values.map(|(key, value)| json!({"key": key, "value": value}));
        json!({"level": level, "name": self.node_name, "message": message, "hardware_id": "navtree", "values": values})
    }
}

/// Creates the markers: a label above the robot with `state` and the running leaves, the goal, and
/// the remaining path.
fn create_markers(state: &str, mission: Option<&Mission>) -> Json {
    const DELETE_ALL: u8 = 3;
    let mut markers = vec![json!({"action": DELETE_ALL})];
    let Some(mission) = mission else { return json!({ "markers": markers }) };
    let (tree, settings) = (mission.tree(), &mission.robot().settings);
    let marker = |name: &str, shape: u8, frame: &str, pose: Pose, [x, y, z]: [f64; 3]| {
        json!({
            "header": to_header(frame, Stamp::ZERO), "ns": name, "type": shape, "pose": to_pose(pose),
            "scale": {"x": x, "y": y, "z": z}, "color": {"r": 0.1, "g": 0.6, "b": 1.0, "a": 1.0},
            "frame_locked": true,
        })
    };
    let (arrow, line_strip, text) = (0, 4, 9);

    let running = tree.statuses().filter(|&(node, status)| {
        status == Status::Running && tree.node(node).node_type().children.last == 0
    });
    let lines: Vec<_> =
        [state].into_iter().chain(running.take(4).map(|(node, _)| tree.name(node))).collect();
    let mut label =
        marker("state", text, &settings.robot_base_frame, Pose::default(), [0.0, 0.0, 0.2]);
    (label["text"], label["pose"]["position"]["z"]) = (lines.join("\n").into(), 0.8.into());
    markers.push(label);
    let motion = mission.robot().goals.remaining_motion();
    if let Some(Goal::FollowPath { path, .. } | Goal::NavigateThroughPoses { poses: path, .. }) =
        &motion
        && path.poses.len() > 1
    {
        let mut path_marker =
            marker("way", line_strip, &path.frame, Pose::default(), [0.04, 0.0, 0.0]);
        let points = path.poses.iter().step_by(path.poses.len().div_ceil(MAX_POINT_COUNT));
        path_marker["points"] = points.map(|pose| json!({"x": pose.x, "y": pose.y})).collect();
        markers.push(path_marker);
    }
    let goal = motion.as_ref().and_then(Goal::destination);
    markers.extend(
        goal.map(|goal| marker("goal", arrow, &settings.global_frame, goal, [0.5, 0.08, 0.08])),
    );
    json!({ "markers": markers })
}
