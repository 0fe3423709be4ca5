//! Tracks whether a tree acts on the latest goal from its client.

use std::time::Duration;

use crate::literal::Target;
use crate::time::TreeTime;

/// How long a tree may neither plan for a new goal nor drive to it.
const IDLE_TIMEOUT: Duration = Duration::from_millis(500);
/// How long it may take to drive to a new goal, including the time that its planner takes.
const UPDATE_TIMEOUT: Duration = Duration::from_secs(5);

/// The plans and drives that navigation leaves have started for the mission's goal.
#[derive(Debug, Default)]
pub(crate) struct GoalUsage {
    poses: Vec<Target>,
    /// Counts the changes of `poses`.
    revision: u64,
    /// The latest revision for which a plan has succeeded.
    planned_revision: u64,
    /// The latest revision to which the robot has been sent, and when that was.
    driven_revision: u64,
    drive_start_time: TreeTime,
    /// How many plans have started in this mission.
    plan_count: u64,
    /// The plans in progress.
    active_plans: Vec<PlanHandle>,
    /// When the last plan ended for which a new goal may have had to wait.
    plan_end_time: TreeTime,
}

/// A plan in progress.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PlanHandle {
    revision: u64,
    is_for_goal: bool,
}

impl GoalUsage {
    /// Sets the mission's goal. Returns whether it replaces one that the robot was driving to.
    pub(crate) fn set_goal(&mut self, poses: &[Target]) -> bool {
        // A route that is sent again starts again, but a single pose changes nothing.
        if poses.len() == 1 && self.poses == poses {
            return false;
        }
        let was_driven = self.revision > 0 && self.is_driven();
        (self.poses, self.revision) = (poses.into(), self.revision + 1);
        was_driven
    }

    /// Returns whether a drive to the goal, or along a path that was planned for it, has started.
    pub(crate) fn is_driven(&self) -> bool {
        self.driven_revision == self.revision
    }

    /// Returns whether the tree has failed to act in time on a goal from `update_time`.
    pub(crate) fn is_overdue(&self, update_time: TreeTime, now: TreeTime) -> bool {
        // Under a stream of goals, a drive to any of them restarts the timeouts.
        let start_time = update_time.max(self.drive_start_time);
        let is_planning = self.active_plans.iter().any(|&plan| self.delays_goal(plan));
        let is_idle = !is_planning && now >= start_time.max(self.plan_end_time) + IDLE_TIMEOUT;
        !self.is_driven() && (is_idle || now >= start_time + UPDATE_TIMEOUT)
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn plan_count(&self) -> u64 {
        self.plan_count
    }

    pub(crate) fn start_plan(&mut self, targets: &[Target]) -> PlanHandle {
        self.plan_count += 1;
        let plan = PlanHandle { revision: self.revision, is_for_goal: self.is_goal(targets) };
        self.active_plans.push(plan);
        plan
    }

    /// Records the end of `plan`. Returns whether the goal has changed since its start.
    pub(crate) fn end_plan(&mut self, plan: PlanHandle, now: TreeTime, has_path: bool) -> bool {
        if let Some(index) = self.active_plans.iter().position(|&active| active == plan) {
            self.active_plans.swap_remove(index);
        }
        if self.delays_goal(plan) {
            self.plan_end_time = now;
        }
        if has_path && plan.is_for_goal {
            self.planned_revision = self.planned_revision.max(plan.revision);
        }
        plan.revision != self.revision
    }

    /// Records that a controller gets a new path.
    pub(crate) fn record_new_path(&mut self, now: TreeTime) {
        self.set_driven_revision(self.planned_revision, now);
    }

    pub(crate) fn record_drive(&mut self, targets: &[Target], now: TreeTime) {
        if self.is_goal(targets) {
            self.set_driven_revision(self.revision, now);
        }
    }

    fn set_driven_revision(&mut self, revision: u64, now: TreeTime) {
        if revision > self.driven_revision {
            (self.driven_revision, self.drive_start_time) = (revision, now);
        }
    }

    /// Returns whether `plan` is for a goal that has no path yet, or started before the change.
    fn delays_goal(&self, plan: PlanHandle) -> bool {
        plan.revision != self.revision || plan.is_for_goal && self.planned_revision != self.revision
    }

    /// Returns whether `targets` is the mission's goal. A tree may drop the waypoints that the
    /// robot has passed, or add its own before the goal.
    fn is_goal(&self, targets: &[Target]) -> bool {
        !(targets.is_empty() || self.poses.is_empty())
            && (self.poses.ends_with(targets) || targets.ends_with(&self.poses))
    }
}
