//! Confirms a stop: at least one source is fresh, and every fresh source shows a standstill.

use std::time::Duration;

use super::motion_sensors::{MAX_AGE, MotionSensors, Sample};
use super::ordering::GoalOrdering;
use super::pose_window::PoseWindow;
use crate::geometry::Twist;
use crate::literal::format_duration;
use crate::settings::Settings;
use crate::time::{SensorTime, Stamp, SteadyTime};

/// How much longer than `stop_timeout` a standstill that began in time may take to be shown.
/// Noisy poses need a long window, and a source that has fallen silent must expire first.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// Monitors the base from the end of its last motion.
#[derive(Debug)]
pub(super) struct StandstillMonitor {
    goal_name: String,
    pub(super) last_motion: GoalOrdering,
    pub(super) start: SteadyTime,
    simulated_start: Option<SensorTime>,
    first_sample: SteadyTime,
    odometry_stamps: StampProgress,
    tf_stamps: StampProgress,
    /// The latest twist, and the stamp since which every twist has been below the thresholds.
    twist: Option<(Twist, Option<Stamp>)>,
    /// `None` if the latest odometry has no usable pose.
    odometry_poses: Option<PoseWindow>,
    tf_poses: PoseWindow,
    /// The combined reading of the fresh sources at the latest sample.
    reading: Option<Reading>,
}

/// The result of a stop.
pub(super) enum StopResult {
    /// The robot has been stationary since this long after the goal's end.
    Confirmed(Duration),
    Unconfirmed(String),
}

/// What a source shows.
#[derive(Clone, Copy, Debug)]
enum Reading {
    /// It has been below the thresholds for this long.
    Stationary(Duration),
    /// It shows no motion, but it has too few samples yet, or too noisy ones.
    Undecided,
    Moving(Twist, &'static str),
}

/// How far the stamps of one source have advanced, without their jumps.
#[derive(Debug, Default)]
struct StampProgress {
    latest: Option<Stamp>,
    total: Duration,
}

impl StandstillMonitor {
    pub(super) fn new(
        now: SteadyTime,
        sensors: &MotionSensors,
        goal_name: String,
        last_motion: GoalOrdering,
    ) -> Self {
        Self {
            goal_name,
            last_motion,
            start: now,
            simulated_start: sensors.simulated_time(),
            first_sample: SteadyTime::NEVER,
            odometry_stamps: StampProgress::default(),
            tf_stamps: StampProgress::default(),
            twist: None,
            odometry_poses: None,
            tf_poses: PoseWindow::default(),
            reading: None,
        }
    }

    pub(super) fn restart(&mut self, now: SteadyTime, sensors: &MotionSensors) {
        *self = Self::new(now, sensors, std::mem::take(&mut self.goal_name), self.last_motion);
    }

    pub(super) fn on_sample(
        &mut self,
        now: SteadyTime,
        sample: Sample,
        sensors: &MotionSensors,
        settings: &Settings,
    ) {
        self.first_sample = self.first_sample.min(now);
        match sample {
            Sample::Odometry { stamp, twist, pose } => {
                let is_continuous = self.odometry_stamps.advance(stamp);
                let since = self.twist.and_then(|(_, since)| since).filter(|_| is_continuous);
                let since = is_stationary(twist, settings).then_some(since.unwrap_or(stamp));
                self.twist = Some((twist, since));
                match pose {
                    Some(pose) => self.odometry_poses.get_or_insert_default().push(stamp, pose),
                    None => self.odometry_poses = None,
                }
            }
            Sample::Transform { stamp, pose } => {
                self.tf_stamps.advance(stamp);
                self.tf_poses.push(stamp, pose);
            }
        }
        // Samples may have queued up, so their stamps alone do not show that they are current.
        let is_too_early = now - self.first_sample < settings.standstill_time;
        let readings = self.read_fresh_sources(sensors, settings);
        self.reading =
            readings.chain(is_too_early.then_some(Reading::Undecided)).reduce(Reading::combine);
    }

    pub(super) fn is_stationary(&self) -> bool {
        matches!(self.reading, Some(Reading::Stationary(_)))
    }

    /// Returns when the stop counts as unconfirmed, unless a sample changes that.
    ///
    /// If `follows_simulator`, the timeout must also have passed in the simulation, so that a slow
    /// or paused simulator raises no alarm. Only an event can advance that time.
    pub(super) fn deadline(
        &self,
        sensors: &MotionSensors,
        settings: &Settings,
        follows_simulator: bool,
    ) -> SteadyTime {
        let timeout = match self.reading {
            Some(Reading::Undecided) => {
                settings.stop_timeout + settings.standstill_time + GRACE_PERIOD
            }
            _ => settings.stop_timeout,
        };
        let simulated = sensors.simulated_time().zip(self.simulated_start);
        let elapsed = simulated.filter(|_| follows_simulator).map(|(now, start)| {
            (now - start).max(self.odometry_stamps.total).max(self.tf_stamps.total)
        });
        match elapsed {
            Some(elapsed) if elapsed < timeout => SteadyTime::NEVER,
            _ => self.start + timeout,
        }
    }

    pub(super) fn result(
        &self,
        now: SteadyTime,
        deadline: SteadyTime,
        sensors: &MotionSensors,
        settings: &Settings,
    ) -> Option<StopResult> {
        let Settings { standstill_speed, standstill_turn_rate, .. } = settings;
        let cause = match self.reading {
            Some(Reading::Stationary(duration)) => {
                return Some(StopResult::Confirmed((now - self.start).saturating_sub(duration)));
            }
            _ if now < deadline => return None,
            Some(Reading::Moving(Twist { linear, angular }, source))
                if sensors.has_fresh_source() =>
            {
                format!(
                    "the robot still moves: {source} shows {linear:.2} m/s (`standstill_speed` \
                 {standstill_speed}) and {angular:.2} rad/s (`standstill_turn_rate` \
                 {standstill_turn_rate})"
                )
            }
            Some(Reading::Undecided) if sensors.has_fresh_source() => {
                "the poses are too noisy or too rare to show a standstill".into()
            }
            _ => format!("there is no fresh {}", sensors.describe_sources(settings)),
        };
        let timeout = format_duration(settings.stop_timeout);
        Some(StopResult::Unconfirmed(format!(
            "{cause} {timeout} (`stop_timeout`) after the end of {}",
            self.goal_name
        )))
    }

    fn read_fresh_sources(
        &self,
        sensors: &MotionSensors,
        settings: &Settings,
    ) -> impl Iterator<Item = Reading> + use<> {
        let read_poses = |poses: &PoseWindow, source| match poses.estimate_velocity(settings) {
            Some(estimate) if estimate.is_precise && is_stationary(estimate.twist, settings) => {
                Reading::Stationary(estimate.duration)
            }
            // Noise makes a speed near the threshold uncertain, so that only delays the result.
            Some(estimate)
                if estimate.is_precise && !is_stationary(estimate.lower_bound, settings) =>
            {
                Reading::Moving(estimate.twist, source)
            }
            _ => Reading::Undecided,
        };
        let twist = match (self.twist, self.odometry_stamps.latest) {
            (Some((twist, None)), _) => Reading::Moving(twist, "the odometry's twist"),
            (Some((_, Some(since))), Some(latest))
                if latest - since >= settings.standstill_time =>
            {
                Reading::Stationary(latest - since)
            }
            _ => Reading::Undecided,
        };
        let odometry_poses = self.odometry_poses.as_ref().filter(|_| sensors.is_odometry_fresh());
        let readings = [
            sensors.is_odometry_fresh().then_some(twist),
            odometry_poses.map(|poses| read_poses(poses, "the odometry's pose")),
            sensors.is_tf_fresh().then(|| read_poses(&self.tf_poses, "TF")),
        ];
        readings.into_iter().flatten()
    }
}

impl Reading {
    /// Returns the reading that is further from confirming the stop.
    fn combine(self, other: Self) -> Self {
        match (self, other) {
            (Self::Stationary(one), Self::Stationary(other)) => Self::Stationary(one.min(other)),
            (Self::Moving(..), _) | (_, Self::Stationary(_)) => self,
            _ => other,
        }
    }
}

impl StampProgress {
    /// Records a stamp, and returns whether it follows the previous one without a jump.
    fn advance(&mut self, stamp: Stamp) -> bool {
        let interval = self.latest.replace(stamp).and_then(|previous| stamp.checked_sub(previous));
        let interval = interval.filter(|interval| *interval <= MAX_AGE);
        self.total += interval.unwrap_or_default();
        interval.is_some()
    }
}

/// NaN compares false, so it counts as motion.
fn is_stationary(twist: Twist, settings: &Settings) -> bool {
    twist.linear.abs() < settings.standstill_speed
        && twist.angular.abs() < settings.standstill_turn_rate
}
