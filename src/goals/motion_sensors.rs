//! The sources that can show whether the base moves: odometry, and TF from the odometry's frame to
//! the base.

use std::iter;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use crate::geometry::{Odometry, Pose, Transform, Twist, compose};
use crate::protocol::Event;
use crate::settings::Settings;
use crate::time::{Freshness, SampleTime, SensorClock, SensorTime, Stamp, SteadyTime};

/// A source whose stamp has not advanced for longer than this is not fresh.
pub(super) const MAX_AGE: Duration = Duration::from_secs(1);
/// A simulator is paused if neither `/clock` nor a stamp has advanced for this long.
const PAUSE_THRESHOLD: Duration = Duration::from_millis(500);
/// REP 105's name for the odometry's frame, which applies until a message gives another.
const DEFAULT_ODOMETRY_FRAME: &str = "odom";

/// A measurement with an advanced stamp.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sample {
    Odometry { stamp: Stamp, twist: Twist, pose: Option<Pose> },
    Transform { stamp: Stamp, pose: Pose },
}

/// Tracks which sources are fresh, and turns their messages into [`Sample`]s.
#[derive(Debug)]
pub(super) struct MotionSensors {
    base_frame: Arc<str>,
    global_frame: Arc<str>,
    odometry_frame: Arc<str>,
    now: SteadyTime,
    clock: SensorClock,
    /// When `/clock` or a source's stamp last advanced.
    last_progress: SteadyTime,
    /// The stamp that has advanced last, of any source.
    latest_stamp: Stamp,
    odometry: Source,
    /// By child frame.
    edges: HashMap<Arc<str>, Edge>,
}

#[derive(Debug, Default)]
struct Source {
    freshness: Freshness,
    stamp: Stamp,
    steady_expiry: SteadyTime,
}

#[derive(Debug, Default)]
struct Edge {
    parent: Arc<str>,
    pose: Pose,
    is_static: bool,
    source: Source,
}

impl MotionSensors {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            base_frame: strip_slash(&settings.robot_base_frame),
            global_frame: strip_slash(&settings.global_frame),
            odometry_frame: DEFAULT_ODOMETRY_FRAME.into(),
            now: SteadyTime::ZERO,
            clock: SensorClock::new(settings.use_sim_time, settings.max_clock_step),
            last_progress: SteadyTime::ZERO,
            latest_stamp: Stamp::ZERO,
            odometry: Source::default(),
            edges: HashMap::default(),
        }
    }

    pub(super) fn set_time(&mut self, now: SteadyTime) {
        self.now = now;
        self.clock.on_steady(now);
    }

    /// Handles odometry, a transform or `/clock`. It computes a sample only if one `is_awaited`.
    pub(super) fn handle(&mut self, event: &Event, is_awaited: bool) -> Option<Sample> {
        match event {
            Event::Odometry(odometry) => self.on_odometry(odometry),
            Event::Transform(transform) => {
                let stamp = self.on_transform(transform).filter(|_| is_awaited)?;
                let (top_frame, _) = self.chain().filter(|(_, edge)| !edge.is_static).last()?;
                let is_top = top_frame == transform.child.trim_start_matches('/');
                Some(Sample::Transform { stamp, pose: is_top.then(|| self.base_pose())?? })
            }
            Event::Clock(stamp) => {
                let before = self.clock.now();
                self.clock.on_message(*stamp);
                if self.clock.now() > before {
                    self.last_progress = self.now;
                }
                None
            }
            _ => None,
        }
    }

    /// Returns the time of the simulation, or `None` without `use_sim_time`.
    pub(super) fn simulated_time(&self) -> Option<SensorTime> {
        self.clock.is_simulated().then(|| self.clock.now())
    }

    pub(super) fn is_simulator_paused(&self) -> bool {
        self.clock.is_simulated() && self.now - self.last_progress >= PAUSE_THRESHOLD
    }

    pub(super) fn is_odometry_fresh(&self) -> bool {
        self.is_fresh(&self.odometry)
    }

    pub(super) fn is_tf_fresh(&self) -> bool {
        self.base_pose().is_some()
    }

    pub(super) fn has_fresh_source(&self) -> bool {
        self.is_odometry_fresh() || self.is_tf_fresh()
    }

    /// Returns the base's pose in the odometry's frame, if TF has it fresh and finite.
    pub(super) fn base_pose(&self) -> Option<Pose> {
        let (mut pose, mut is_dynamic) = (Pose::default(), false);
        for (_, edge) in self.chain() {
            if !edge.is_static && !self.is_fresh(&edge.source) {
                return None;
            }
            (pose, is_dynamic) = (compose(edge.pose, pose), is_dynamic || !edge.is_static);
        }
        (is_dynamic && pose.is_finite()).then_some(pose)
    }

    /// Names both sources, for a message that says that neither is fresh.
    pub(super) fn describe_sources(&self, settings: &Settings) -> String {
        let Self { odometry_frame, base_frame, .. } = self;
        format!("odometry on {} or TF from {odometry_frame} to {base_frame}", settings.odom_topic)
    }

    fn on_odometry(&mut self, odometry: &Odometry) -> Option<Sample> {
        if !odometry.frame.is_empty() {
            self.odometry_frame = strip_slash(&odometry.frame);
        }
        let stamp = self.odometry.update(self.now, self.clock.now(), odometry.time)?;
        (self.last_progress, self.latest_stamp) = (self.now, stamp);
        let pose = odometry.pose.filter(|pose| pose.is_finite());
        Some(Sample::Odometry { stamp, twist: odometry.twist, pose })
    }

    /// Returns the stamp of a dynamic transform if it has advanced.
    fn on_transform(&mut self, transform: &Transform) -> Option<Stamp> {
        let edge = self.edges.entry(strip_slash(&transform.child)).or_default();
        let [x, y, _] = transform.translation;
        edge.parent = strip_slash(&transform.parent);
        edge.pose = Pose { x, y, yaw: transform.rotation.yaw() };
        edge.is_static = transform.is_static;
        let stamp = edge.source.update(self.now, self.clock.now(), transform.time);
        stamp
            .filter(|_| !transform.is_static)
            .inspect(|stamp| (self.last_progress, self.latest_stamp) = (self.now, *stamp))
    }

    /// A slow or paused simulator extends the steady clock's limit, but not if `/clock` has stopped
    /// and the other stamps advance.
    fn is_fresh(&self, source: &Source) -> bool {
        self.now < source.steady_expiry
            || source.freshness.is_fresh(self.clock.now(), MAX_AGE)
                && self.latest_stamp.abs_diff(source.stamp) <= MAX_AGE
    }

    /// Returns the edges from the base up to the odometry's frame, each with its child frame.
    ///
    /// If that frame is no ancestor of the base, the chain ends below the global frame, so that a
    /// localiser's jump is no motion.
    fn chain(&self) -> impl Iterator<Item = (&str, &Edge)> {
        let find_edge = |frame: &str| self.edges.get_key_value(frame);
        let mut has_dynamic_edge = false;
        iter::successors(find_edge(&self.base_frame), move |(_, edge)| find_edge(&edge.parent))
            // TF may have a cycle.
            .take(self.edges.len())
            .take_while(move |(child, edge)| {
                let is_localiser = has_dynamic_edge
                    && edge.parent == self.global_frame
                    && edge.parent != self.odometry_frame;
                has_dynamic_edge |= !edge.is_static;
                **child != self.odometry_frame && !is_localiser
            })
            .map(|(child, edge)| (&**child, edge))
    }
}

impl Source {
    /// Returns the sample's stamp if it has advanced. A sample without one gets the steady time.
    fn update(
        &mut self,
        now: SteadyTime,
        sensor_time: SensorTime,
        time: SampleTime,
    ) -> Option<Stamp> {
        self.freshness.update(sensor_time, time).then(|| {
            self.steady_expiry = now + MAX_AGE.saturating_sub(time.age.unwrap_or_default());
            self.stamp = time.stamp.unwrap_or(now.elapsed());
            self.stamp
        })
    }
}

/// tf2 ignores a leading slash.
fn strip_slash(frame: &Arc<str>) -> Arc<str> {
    frame.strip_prefix('/').map_or_else(|| frame.clone(), Arc::from)
}
