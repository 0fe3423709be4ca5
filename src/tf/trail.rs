//! Where the robot has been, at the rate of TF, so that neither ticks nor pauses affect it.

use std::sync::Arc;

use super::MAX_BASE_AGE;
use crate::geometry::Pose;
use crate::time::SensorTime;

/// In metres.
const MIN_SEGMENT_LENGTH: f64 = 0.1;

/// The segments that the robot has travelled while a [`TrailCursor`] exists.
#[derive(Debug, Default)]
pub(crate) struct Trail {
    segments: Vec<[Pose; 2]>,
    last_recorded: SensorTime,
    /// Each cursor holds a reference.
    token: Arc<()>,
}

/// The start of a part of the trail, which is recorded until the cursor is dropped.
#[derive(Clone, Debug)]
pub(crate) struct TrailCursor {
    start_index: usize,
    _token: Arc<()>,
}

impl Trail {
    pub(crate) fn create_cursor(&mut self, now: SensorTime, pose: Option<Pose>) -> TrailCursor {
        if !self.is_recording() {
            self.segments.clear();
        }
        let cursor = TrailCursor { start_index: self.segments.len(), _token: self.token.clone() };
        if let Some(pose) = pose {
            self.segments.push([pose; 2]);
            self.last_recorded = now;
        }
        cursor
    }

    pub(crate) fn is_recording(&self) -> bool {
        Arc::strong_count(&self.token) > 1
    }

    /// Extends the trail to `pose`. No segment spans an outage of TF.
    pub(crate) fn record(&mut self, now: SensorTime, pose: Pose) {
        let is_continuous = now - std::mem::replace(&mut self.last_recorded, now) <= MAX_BASE_AGE;
        match self.segments.last() {
            Some(&[_, end]) if end.distance(pose) < MIN_SEGMENT_LENGTH => {}
            Some(&[_, end]) if is_continuous => self.segments.push([end, pose]),
            _ => self.segments.push([pose; 2]),
        }
    }

    /// Returns the index of the first of `waypoints` that the robot has not passed within `radius`,
    /// in order, since `cursor`.
    pub(crate) fn find_missed_waypoint(
        &self,
        cursor: &TrailCursor,
        waypoints: &[Pose],
        radius: f64,
    ) -> Option<usize> {
        let mut segments = &self.segments[cursor.start_index..];
        waypoints.iter().position(|&waypoint| {
            let is_near = |&segment: &[Pose; 2]| distance_to_segment(waypoint, segment) <= radius;
            segments = &segments[segments.iter().position(is_near).unwrap_or(segments.len())..];
            segments.is_empty()
        })
    }
}

fn distance_to_segment(point: Pose, [start, end]: [Pose; 2]) -> f64 {
    let (dx, dy) = (end.x - start.x, end.y - start.y);
    let projection = (point.x - start.x) * dx + (point.y - start.y) * dy;
    let fraction = (projection / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    point.distance(Pose { x: start.x + dx * fraction, y: start.y + dy * fraction, yaw: 0.0 })
}
