//! Plans the fastest path on the global costmap: A* on a lattice whose origin is the start pose.

use pathfinding::directed::astar::astar;

use super::{PathTracker, World, WorldView};
use crate::geometry::Pose;

/// Like NavFn, the planner accepts a free position within this distance of an occupied goal.
const GOAL_TOLERANCE: f64 = 0.5;
/// A clearance below this distance adds cost, so that paths keep away from walls.
const INFLATION_DISTANCE: f64 = 0.35;
/// The controller cuts corners, so positions within this distance of a slow zone add cost too.
const ZONE_MARGIN: f64 = 0.2;
const STRAIGHT_COST: u32 = 100;
const DIAGONAL_COST: u32 = 141;
const NEIGHBOUR_OFFSETS: [(i32, i32); 8] =
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)];

/// A planning failure. The discriminants are `ComputePathToPose`'s error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(in crate::sim) enum PlanError {
    #[error("the goal is outside the map")]
    GoalOutsideMap = 204,
    #[error("no valid path")]
    NoValidPath = 208,
}

impl World {
    /// Plans a path from `start` through each of `goals`.
    pub(in crate::sim) fn plan(
        &self,
        start: Pose,
        goals: &[Pose],
    ) -> Result<PathTracker, PlanError> {
        if goals.iter().any(|&goal| self.map.clearance(goal).is_none()) {
            return Err(PlanError::GoalOutsideMap);
        }
        let mut poses = vec![start];
        for &goal in goals {
            let goal = self.find_free_pose_near(goal).ok_or(PlanError::NoValidPath)?;
            poses.extend(
                self.search_path(poses[poses.len() - 1], goal).ok_or(PlanError::NoValidPath)?,
            );
            poses.push(goal);
        }
        // TruncatePath leaves two poses, and the second must be within the controller's tolerance.
        if let Some(&next) = poses.get(1) {
            poses.insert(
                1,
                Pose { x: start.x.midpoint(next.x), y: start.y.midpoint(next.y), ..start },
            );
        }
        PathTracker::new(poses.into()).ok_or(PlanError::NoValidPath)
    }

    /// Returns the lattice spacing. No step crosses a wall, as walls are inflated by the robot's
    /// radius.
    fn lattice_spacing(&self) -> f64 {
        self.limits.radius.clamp(0.02, 0.1)
    }

    fn find_free_pose_near(&self, goal: Pose) -> Option<Pose> {
        if self.clearance(WorldView::GlobalCostmap, goal) >= 0.0 {
            return Some(goal);
        }
        let radius_steps = (GOAL_TOLERANCE / self.lattice_spacing()) as i32;
        (-radius_steps..=radius_steps)
            .flat_map(|i| {
                (-radius_steps..=radius_steps).map(move |j| self.lattice_point(goal, (i, j)))
            })
            .filter(|&candidate| candidate.distance(goal) <= GOAL_TOLERANCE)
            .filter(|&candidate| self.clearance(WorldView::GlobalCostmap, candidate) >= 0.0)
            .min_by(|a, b| a.distance(goal).total_cmp(&b.distance(goal)))
    }

    fn lattice_point(&self, origin: Pose, (i, j): (i32, i32)) -> Pose {
        let spacing = self.lattice_spacing();
        Pose {
            x: origin.x + f64::from(i) * spacing,
            y: origin.y + f64::from(j) * spacing,
            ..origin
        }
    }

    /// Returns the poses of the cheapest path between `start` and `goal`.
    fn search_path(&self, start: Pose, goal: Pose) -> Option<impl Iterator<Item = Pose>> {
        let steps = |metres: f64| (metres / self.lattice_spacing()).round() as i32;
        let end = (steps(goal.x - start.x), steps(goal.y - start.y));
        let offset_to_end = move |&(i, j): &(i32, i32)| (i.abs_diff(end.0), j.abs_diff(end.1));
        let (nodes, _) = astar(
            &(0, 0),
            |&(i, j)| {
                NEIGHBOUR_OFFSETS.into_iter().filter_map(move |(di, dj)| {
                    let next = (i + di, j + dj);
                    let length = if di != 0 && dj != 0 { DIAGONAL_COST } else { STRAIGHT_COST };
                    let cost_per_metre = self.cost_per_metre(self.lattice_point(start, next))?;
                    Some((next, (f64::from(length) * cost_per_metre) as u64))
                })
            },
            |node| {
                let (di, dj) = offset_to_end(node);
                u64::from(DIAGONAL_COST * di.min(dj) + STRAIGHT_COST * di.abs_diff(dj))
            },
            // The node nearest to a free goal may itself be occupied.
            |node| offset_to_end(node).0 <= 1 && offset_to_end(node).1 <= 1,
        )?;
        Some(nodes.into_iter().skip(1).map(move |node| self.lattice_point(start, node)))
    }

    /// Returns the cost per metre at `pose`, which is 1 in free space, or `None` in a collision.
    #[inline]
    fn cost_per_metre(&self, pose: Pose) -> Option<f64> {
        let clearance = self.clearance(WorldView::GlobalCostmap, pose);
        (clearance >= 0.0).then(|| {
            let inflation_cost = 6.0 * (1.0 - clearance / INFLATION_DISTANCE).max(0.0);
            if self.speed_limit(pose, ZONE_MARGIN) < self.limits.speed {
                inflation_cost + 1.0 + self.limits.speed / self.speed_limit(pose, 0.0)
            } else {
                inflation_cost + 1.0
            }
        })
    }
}
