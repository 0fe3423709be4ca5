//! The recent samples of one transform.

use std::collections::VecDeque;
use std::time::Duration;

use super::Isometry;
use super::error::EdgeError;
use crate::time::Stamp;

/// Longer than the maximum age of a frame, whose parents are looked up at its stamp.
const DURATION: Duration = Duration::from_secs(15);
/// Of three consecutive samples within this interval, the middle one is dropped. With `DURATION`,
/// this bounds a history at about 1,500 samples.
const MIN_INTERVAL: Duration = Duration::from_millis(20);
/// In metres and radians: the error that interpolation between keyframes may add.
const KEYFRAME_TOLERANCE: f64 = 0.01;
/// An interval this short gets no further keyframe, so noise cannot multiply them.
const MIN_KEYFRAME_INTERVAL: Duration = Duration::from_millis(200);
/// How many samples between two keyframes are compared with their interpolation.
const PROBE_COUNT: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub(super) stamp: Stamp,
    pub(super) pose: Isometry,
}

/// Samples in ascending order of their stamps, or a single sample without a stamp.
#[derive(Debug, Default)]
pub(super) struct History {
    samples: VecDeque<Sample>,
    has_stamps: bool,
}

impl History {
    /// Appends a sample, which supersedes those whose stamp is not older.
    pub(super) fn push(&mut self, stamp: Option<Stamp>, pose: Isometry) {
        self.has_stamps = stamp.is_some();
        let (stamp, samples) = (stamp.unwrap_or_default(), &mut self.samples);
        while samples.pop_back_if(|last| last.stamp >= stamp).is_some() {}
        if let Some(index) = samples.len().checked_sub(2) {
            let is_constant = samples.range(index..).all(|sample| sample.pose == pose);
            if is_constant || stamp - samples[index].stamp < MIN_INTERVAL {
                samples.pop_back();
            }
        }
        while samples.get(1).is_some_and(|second| stamp - second.stamp > DURATION) {
            samples.pop_front();
        }
        samples.push_back(Sample { stamp, pose });
    }

    pub(super) fn clear(&mut self) {
        self.samples.clear();
    }

    pub(super) fn has_stamps(&self) -> bool {
        self.has_stamps
    }

    pub(super) fn latest(&self) -> Option<Sample> {
        self.samples.back().copied()
    }

    /// Returns the value at `stamp`, which must precede the latest sample. It may precede the
    /// oldest by `max_extrapolation`, and lie between samples that are `max_interval` apart.
    pub(super) fn interpolate(
        &self,
        stamp: Stamp,
        max_interval: Duration,
        max_extrapolation: Duration,
    ) -> Result<Isometry, EdgeError> {
        let index = self.samples.partition_point(|sample| sample.stamp <= stamp);
        let after = self.samples[index];
        match index.checked_sub(1).map(|index| self.samples[index]) {
            Some(before) if before.stamp == stamp => Ok(before.pose),
            Some(before) if is_gap(before, after, max_interval) => {
                Err(EdgeError::StampInGap(after.stamp - before.stamp))
            }
            Some(before) => Ok(interpolate_between(before, after, stamp)),
            None if after.stamp - stamp <= max_extrapolation => Ok(after.pose),
            None => Err(EdgeError::StampTooOld(after.stamp - stamp)),
        }
    }

    /// Returns the samples from which interpolation restores the others: two for a constant value.
    pub(super) fn select_keyframes(&self, max_interval: Duration) -> Vec<Sample> {
        let mut keyframes = Vec::from_iter(self.samples.front().copied());
        if self.samples.len() > 1 {
            self.append_keyframes(0, self.samples.len() - 1, max_interval, &mut keyframes);
        }
        keyframes
    }

    /// Appends the keyframes after the index `start`, up to and including the index `end`.
    fn append_keyframes(
        &self,
        start: usize,
        end: usize,
        max_interval: Duration,
        keyframes: &mut Vec<Sample>,
    ) {
        let (first, last) = (self.samples[start], self.samples[end]);
        let mut probes =
            self.samples.range(start + 1..end).step_by((end - start) / PROBE_COUNT + 1);
        let is_restored = |sample: &Sample| {
            interpolate_between(first, last, sample.stamp).is_near(sample.pose, KEYFRAME_TOLERANCE)
        };
        if end - start == 1
            || last.stamp - first.stamp <= MIN_KEYFRAME_INTERVAL
            || !is_gap(first, last, max_interval) && probes.all(is_restored)
        {
            keyframes.push(last);
        } else {
            self.append_keyframes(start, start.midpoint(end), max_interval, keyframes);
            self.append_keyframes(start.midpoint(end), end, max_interval, keyframes);
        }
    }
}

/// Returns whether the value has changed during an interval that is too long to interpolate.
fn is_gap(before: Sample, after: Sample, max_interval: Duration) -> bool {
    after.stamp - before.stamp > max_interval
        && !before.pose.is_near(after.pose, KEYFRAME_TOLERANCE)
}

fn interpolate_between(before: Sample, after: Sample, stamp: Stamp) -> Isometry {
    let fraction = (stamp - before.stamp).div_duration_f64(after.stamp - before.stamp);
    before.pose.interpolate(after.pose, fraction)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Quaternion;

    const MAX_INTERVAL: Duration = Duration::from_secs(1);

    /// Returns one minute of samples at 1 kHz, with x as a function of the time in seconds.
    fn record_history(x_at: fn(f64) -> f64) -> History {
        let mut history = History::default();
        for stamp in (0..=60_000).map(Duration::from_millis) {
            let translation = [x_at(stamp.as_secs_f64()), 0.0, 0.0];
            history.push(Some(stamp), Isometry::new(translation, Quaternion::from_yaw(0.0)));
        }
        history
    }

    #[test]
    fn the_sample_count_is_bounded() {
        assert!(record_history(|time| time).samples.len() <= 1500);
        assert_eq!(record_history(|_| 1.0).samples.len(), 2);
    }

    #[test]
    fn keyframes_restore_the_history() {
        let x_at = |time: f64| 0.5 * (time.clamp(50.0, 54.0) - 50.0);
        let keyframes = record_history(x_at).select_keyframes(MAX_INTERVAL);
        assert!(keyframes.len() <= 20, "{} keyframes", keyframes.len());
        let restored = History { samples: keyframes.into(), has_stamps: true };
        for stamp in (45_000..60_000).step_by(70).map(Duration::from_millis) {
            let pose = restored.interpolate(stamp, MAX_INTERVAL, Duration::ZERO).unwrap();
            assert!((pose.translation()[0] - x_at(stamp.as_secs_f64())).abs() < 0.02, "{stamp:?}");
        }
    }
}
