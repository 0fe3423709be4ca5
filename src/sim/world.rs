//! The 2D world: its ground truth and its two costmaps.

mod base;
mod path_tracker;
mod planner;

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::{DriveLimits, Map, Scenario, Sensing, Shape, SlowZone, TimeWindow};
use crate::geometry::Pose;
pub(super) use crate::geometry::compose;
pub(super) use base::{Base, STEP_PERIOD, to_relative_pose};
pub(super) use path_tracker::PathTracker;
pub(super) use planner::PlanError;

/// Selects the ground truth or one of the costmaps for a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WorldView {
    GroundTruth,
    GlobalCostmap,
    LocalCostmap,
}

#[derive(Debug)]
pub(super) struct World {
    pub(super) limits: DriveLimits,
    map: Arc<Map>,
    slow_zones: Vec<SlowZone>,
    obstacles: Vec<SampledObstacle>,
    /// Incremented whenever the global costmap changes, which invalidates a cached plan.
    pub(super) revision: u64,
}

/// An obstacle with the position and time window sampled for this run.
#[derive(Debug)]
struct SampledObstacle {
    shape: Shape,
    window: TimeWindow,
    sensing: Sensing,
    /// Whether the obstacle is visible, indexed by [`WorldView`].
    is_visible: [bool; 3],
}

impl World {
    pub(super) fn new(scenario: &Scenario, rng: &mut Rng) -> Self {
        let obstacles = scenario.obstacles.iter().filter_map(|obstacle| {
            let mut shape = obstacle.shape;
            shape.centre.x += obstacle.scatter * (2.0 * rng.f64() - 1.0);
            shape.centre.y += obstacle.scatter * (2.0 * rng.f64() - 1.0);
            let window = obstacle.timing.sample(rng)?;
            Some(SampledObstacle {
                shape,
                window,
                sensing: obstacle.sensing,
                is_visible: [false; 3],
            })
        });
        Self {
            limits: scenario.robot,
            map: scenario.map.clone(),
            slow_zones: scenario.slow_zones.clone(),
            obstacles: obstacles.collect(),
            revision: 0,
        }
    }

    /// Adds and removes obstacles as of `now`, and calls `on_change` with each one's shape and
    /// whether it is now present.
    pub(super) fn update(&mut self, now: Duration, mut on_change: impl FnMut(Shape, bool)) {
        for obstacle in &mut self.obstacles {
            let is_present = obstacle.window.contains(now);
            if is_present != obstacle.is_visible[WorldView::GroundTruth as usize] {
                let is_marked = match obstacle.sensing {
                    Sensing::Live => is_present,
                    Sensing::Stale => true,
                    Sensing::Unseen => false,
                };
                obstacle.is_visible = [is_present, is_marked, is_marked];
                self.revision += 1;
                on_change(obstacle.shape, is_present);
            }
        }
    }

    /// Removes the obstacles that are no longer present from `costmap`.
    pub(super) fn clear(&mut self, costmap: WorldView) {
        self.clear_where(costmap, |_| true);
    }

    /// Clears `costmap` of the obstacles that are no longer present, and whose shape `is_selected`.
    pub(super) fn clear_where(&mut self, costmap: WorldView, is_selected: impl Fn(Shape) -> bool) {
        for SampledObstacle { is_visible, shape, .. } in &mut self.obstacles {
            if is_visible[costmap as usize]
                && !is_visible[WorldView::GroundTruth as usize]
                && is_selected(*shape)
            {
                is_visible[costmap as usize] = false;
                self.revision += 1;
            }
        }
    }

    pub(super) fn obstacles(&self) -> impl Iterator<Item = (Shape, TimeWindow)> {
        self.obstacles.iter().map(|obstacle| (obstacle.shape, obstacle.window))
    }

    /// Returns the distance from the footprint at `pose` to the nearest wall or obstacle. It is
    /// negative in a collision.
    #[inline]
    pub(super) fn clearance(&self, view: WorldView, pose: Pose) -> f64 {
        let Some(wall_distance) = self.map.clearance(pose) else { return f64::NEG_INFINITY };
        let visible = self.obstacles.iter().filter(|obstacle| obstacle.is_visible[view as usize]);
        visible.map(|obstacle| obstacle.shape.distance(pose)).fold(wall_distance, f64::min)
            - self.limits.radius
    }

    /// Returns whether a move from `from` to `to` collides. A robot in contact can always move
    /// away.
    pub(super) fn is_blocked(&self, view: WorldView, from: Pose, to: Pose) -> bool {
        let clearance = self.clearance(view, to);
        clearance < 0.0 && clearance < self.clearance(view, from)
    }

    /// Returns the lowest speed limit within `margin` of `pose`.
    #[inline]
    fn speed_limit(&self, pose: Pose, margin: f64) -> f64 {
        let zones = self.slow_zones.iter().filter(|zone| zone.shape.distance(pose) <= margin);
        zones.map(|zone| zone.speed).fold(self.limits.speed, f64::min)
    }
}
