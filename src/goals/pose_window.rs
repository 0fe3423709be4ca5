//! Estimates the base's velocity from a series of noisy poses.
//!
//! At the default thresholds, the base moves 4 mm during `standstill_time`, which is less than the
//! noise of many pose sources. So a line is fitted to the latest poses, over the shortest window
//! in which the slope's standard error is small against the thresholds. Exact poses need only
//! `standstill_time`, and 1 cm of noise at 20 Hz needs about 1.1 s.

use std::collections::VecDeque;
use std::time::Duration;

use super::motion_sensors::MAX_AGE;
use crate::geometry::{Pose, Twist, wrap_angle};
use crate::settings::Settings;
use crate::time::Stamp;

/// The largest standard error of a usable estimate, as a fraction of the threshold.
const MAX_RELATIVE_ERROR: f64 = 1.0 / 3.0;
/// A line through fewer poses says nothing about the noise.
const MIN_POSE_COUNT: usize = 3;
/// These two bound the cost of an estimate. Together they cover at least 5 s.
const MIN_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POSE_COUNT: usize = 512;

/// The latest poses of one source, oldest first, with yaws that do not wrap.
#[derive(Debug, Default)]
pub(super) struct PoseWindow(VecDeque<(Stamp, [f64; 3])>);

/// The mean velocity over the latest poses.
#[derive(Clone, Copy, Debug)]
pub(super) struct VelocityEstimate {
    pub(super) twist: Twist,
    /// The least that the speeds can be, given the noise.
    pub(super) lower_bound: Twist,
    /// The length of the window.
    pub(super) duration: Duration,
    /// Whether the window is long enough for the noise in it.
    pub(super) is_precise: bool,
}

impl PoseWindow {
    pub(super) fn push(&mut self, stamp: Stamp, Pose { x, y, mut yaw }: Pose) {
        if let Some(&(last_stamp, [.., last_yaw])) = self.0.back() {
            match stamp.checked_sub(last_stamp) {
                Some(interval) if interval < MIN_INTERVAL => return,
                Some(interval) if interval <= MAX_AGE => {
                    yaw = last_yaw + wrap_angle(yaw - last_yaw)
                }
                _ => self.0.clear(),
            }
        }
        if self.0.len() == MAX_POSE_COUNT {
            self.0.pop_front();
        }
        self.0.push_back((stamp, [x, y, yaw]));
    }

    /// Returns the estimate of the shortest precise window or else of the longest, or `None` if
    /// the poses do not span `standstill_time`.
    pub(super) fn estimate_velocity(&self, settings: &Settings) -> Option<VelocityEstimate> {
        let &(latest_stamp, latest_pose) = self.0.back()?;
        let (mut fits, mut estimate) = ([LineFit::default(); 3], None);
        for (index, &(stamp, pose)) in self.0.iter().rev().enumerate() {
            let duration = latest_stamp - stamp;
            for axis in 0..3 {
                fits[axis].add(-duration.as_secs_f64(), pose[axis] - latest_pose[axis]);
            }
            if duration < settings.standstill_time || index + 1 < MIN_POSE_COUNT {
                continue;
            }
            let [x, y, yaw] = fits.map(LineFit::slope);
            let [x_variance, y_variance, yaw_variance] = fits.map(LineFit::slope_variance);
            let is_precise = x_variance.midpoint(y_variance)
                <= (MAX_RELATIVE_ERROR * settings.standstill_speed).powi(2)
                && yaw_variance <= (MAX_RELATIVE_ERROR * settings.standstill_turn_rate).powi(2);
            let twist = Twist { linear: x.hypot(y), angular: yaw };
            let subtract_error = |speed: f64, variance: f64| {
                (speed.abs() - variance.max(0.0).sqrt() / MAX_RELATIVE_ERROR).max(0.0)
            };
            let lower_bound = Twist {
                linear: subtract_error(twist.linear, x_variance.midpoint(y_variance)),
                angular: subtract_error(twist.angular, yaw_variance),
            };
            estimate = Some(VelocityEstimate { twist, lower_bound, duration, is_precise });
            if is_precise {
                break;
            }
        }
        estimate
    }
}

/// A least-squares line through values over time, updated by Welford's method.
#[derive(Clone, Copy, Default)]
struct LineFit {
    count: f64,
    mean_time: f64,
    mean_value: f64,
    time_squares: f64,
    value_squares: f64,
    products: f64,
}

impl LineFit {
    fn add(&mut self, time: f64, value: f64) {
        let (time_offset, value_offset) = (time - self.mean_time, value - self.mean_value);
        self.count += 1.0;
        self.mean_time += time_offset / self.count;
        self.mean_value += value_offset / self.count;
        self.time_squares += time_offset * (time - self.mean_time);
        self.value_squares += value_offset * (value - self.mean_value);
        self.products += time_offset * (value - self.mean_value);
    }

    fn slope(self) -> f64 {
        self.products / self.time_squares
    }

    fn slope_variance(self) -> f64 {
        let residual_squares = self.value_squares - self.slope() * self.products;
        residual_squares / (self.count - 2.0) / self.time_squares
    }
}
