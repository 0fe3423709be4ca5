//! A path and the robot's progress along it.

use std::sync::Arc;

use crate::geometry::Pose;

/// A non-empty path with the index of the pose nearest to the robot. Cheap to clone.
#[derive(Clone, Debug)]
pub(in crate::sim) struct PathTracker {
    poses: Arc<[Pose]>,
    pub(in crate::sim) nearest_index: usize,
    /// The length from the nearest pose to the end.
    pub(in crate::sim) remaining_length: f64,
}

impl PathTracker {
    pub(in crate::sim) fn new(poses: Arc<[Pose]>) -> Option<Self> {
        let remaining_length = poses.array_windows().map(|&[from, to]| from.distance(to)).sum();
        (!poses.is_empty()).then_some(Self { poses, nearest_index: 0, remaining_length })
    }

    /// Returns the poses from the nearest one to the end.
    pub(in crate::sim) fn remaining_poses(&self) -> &[Pose] {
        &self.poses[self.nearest_index..]
    }

    /// Returns the nearest pose, facing the next one. The last pose keeps its heading.
    pub(in crate::sim) fn nearest_pose_along_path(&self) -> Pose {
        match *self.remaining_poses() {
            [nearest, next, ..] => nearest.interpolate(next, 0.0),
            _ => self.end(),
        }
    }

    pub(in crate::sim) fn end(&self) -> Pose {
        self.poses[self.poses.len() - 1]
    }

    /// Advances to the pose nearest to `robot`, searching at most `search_distance` along the path.
    pub(in crate::sim) fn advance(&mut self, robot: Pose, search_distance: f64) {
        let (mut best, mut path_length) =
            ((0, 0.0, robot.distance(self.remaining_poses()[0])), 0.0);
        for (index, &[from, to]) in self.remaining_poses().array_windows().enumerate() {
            path_length += from.distance(to);
            let distance = robot.distance(to);
            if distance < best.2 {
                best = (index + 1, path_length, distance);
            }
            if path_length > search_distance {
                break;
            }
        }
        self.nearest_index += best.0;
        self.remaining_length = (self.remaining_length - best.1).max(0.0);
    }
}
