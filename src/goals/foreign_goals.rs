//! The live goals that we did not send, and which of them came after one of ours.

use std::time::Duration;

use foldhash::HashMap;

use super::ordering::GoalOrdering;
use super::tracked::{Origin, TrackedGoal};
use crate::protocol::{Action, GoalId, MotionRole, Stamp, StatusEntry};
use crate::time::SteadyTime;

/// How many goals are kept after they have left their server's status list.
const MAX_UNLISTED_COUNT: usize = 1000;
/// For how long after a step back of `/clock` a list from before it may still come.
const MAX_LIST_DELAY: Duration = Duration::from_secs(5);

#[derive(Debug)]
struct ForeignGoal {
    action: Action,
    role: MotionRole,
    id: GoalId,
    ordering: GoalOrdering,
}

impl ForeignGoal {
    fn is_child_of(&self, (role, ordering): (MotionRole, GoalOrdering)) -> bool {
        role.can_start(self.role) && self.ordering.is_after(ordering)
    }
}

#[derive(Debug, Default)]
pub(super) struct ForeignGoals {
    live: Vec<ForeignGoal>,
    /// By action, from its first status list on: each goal's ordering, or `None` once it has ended.
    /// A late list must neither revive a goal nor make an old one look new.
    known: HashMap<Action, HashMap<GoalId, Option<GoalOrdering>>>,
    last_rank: u64,
    /// The latest time on `/clock`, if the servers run on that.
    clock: Option<Stamp>,
    epoch: u64,
    /// Until then a stamp may be from the previous epoch.
    mixed_epochs_end: Option<Stamp>,
    /// Goals accepted until then may be our navigator's children, in a late status list.
    child_goal_cutoff: Option<Stamp>,
    /// Navigator goals accepted until then may be our navigator client's children.
    child_navigator_cutoff: Option<Stamp>,
}

impl ForeignGoals {
    /// Returns the ordering of a new goal of ours.
    pub(super) fn next_ordering(&mut self) -> GoalOrdering {
        self.last_rank += 1;
        GoalOrdering { rank: self.last_rank, accepted: None, may_be_old: false, epoch: self.epoch }
    }

    pub(super) fn on_clock(&mut self, stamp: Stamp) {
        if self.clock.replace(stamp) > Some(stamp) {
            self.epoch += 1;
            self.mixed_epochs_end = Some(stamp.saturating_add(MAX_LIST_DELAY));
            (self.child_goal_cutoff, self.child_navigator_cutoff) = (None, None);
        }
    }

    /// Records the end of a motion of ours.
    pub(super) fn on_end(&mut self, now: SteadyTime, ours: &TrackedGoal) {
        let accepted = ours.ordering.accepted;
        self.child_goal_cutoff = match (ours.role, ours.origin) {
            (MotionRole::NavigatorClient | MotionRole::Navigator, _) if self.clock.is_some() => {
                self.clock
            }
            (MotionRole::NavigatorClient | MotionRole::Navigator, Origin::Sent) => {
                accepted.map(|at| at.saturating_add(now - ours.since))
            }
            (MotionRole::Navigator, Origin::Adopted) => return,
            (MotionRole::NavigatorClient | MotionRole::Navigator, _) => Some(Stamp::MAX),
            // Our navigator client's navigator goal may still be live unseen, and have preempted
            // it.
            (MotionRole::Velocity, Origin::Adopted)
                if ours.is_cancelling()
                    && !ours.has_ended_cancelled()
                    && accepted <= self.child_navigator_cutoff =>
            {
                Some(Stamp::MAX)
            }
            (_, Origin::Sent) if accepted.is_some() => self.child_goal_cutoff.min(accepted),
            _ => return,
        };
        if ours.role == MotionRole::NavigatorClient {
            self.child_navigator_cutoff = self.child_goal_cutoff;
        } else if ours.origin == Origin::Sent && accepted.is_some() {
            self.child_navigator_cutoff = self.child_navigator_cutoff.min(accepted);
        }
    }

    /// Handles an action's status list, without the goals for which `is_ours` is true.
    pub(super) fn update(
        &mut self,
        action: Action,
        role: MotionRole,
        entries: &[StatusEntry],
        is_ours: impl Fn(GoalId) -> bool,
    ) {
        let may_be_old = !self.known.contains_key(&action);
        let known = self.known.entry(action).or_default();
        if known.len() > entries.len() + MAX_UNLISTED_COUNT {
            let listed = entries.iter().filter_map(|entry| known.remove_entry(&entry.id));
            *known = listed.collect();
        }
        self.live.retain(|other| other.action != action);
        for &StatusEntry { id, accepted, status } in
            entries.iter().filter(|entry| !is_ours(entry.id))
        {
            if !status.is_live() {
                known.insert(id, None);
            } else if let Some(ordering) = *known.entry(id).or_insert_with(|| {
                self.last_rank += 1;
                Some(GoalOrdering {
                    rank: self.last_rank,
                    accepted: Some(accepted),
                    may_be_old,
                    epoch: self.epoch,
                })
            }) {
                self.live.push(ForeignGoal { action, role, id, ordering });
            }
        }
    }

    /// Records the end of an adopted or inherited goal.
    pub(super) fn mark_ended(&mut self, goal: &TrackedGoal) {
        if let Some(known) = self.known.get_mut(&goal.action) {
            known.insert(goal.id, None);
        }
    }

    /// Stops counting a goal as another client's, and returns its ordering.
    pub(super) fn remove_goal(&mut self, id: GoalId) -> GoalOrdering {
        let known = self.live.extract_if(.., |other| other.id == id).next();
        known.map_or_else(|| self.next_ordering(), |other| other.ordering)
    }

    /// Removes and returns a goal that `parent` could have started.
    pub(super) fn take_child_goal(
        &mut self,
        parent: (MotionRole, GoalOrdering),
    ) -> Option<(Action, GoalId, GoalOrdering)> {
        let is_child = |other: &mut ForeignGoal| other.is_child_of(parent);
        self.live
            .extract_if(.., is_child)
            .next()
            .map(|other| (other.action, other.id, other.ordering))
    }

    /// Removes a controller or behaviour goal that is newer than `parent`, and whose stamp lies
    /// before the end of our last navigator goal.
    pub(super) fn take_late_child_goal(
        &mut self,
        parent: GoalOrdering,
    ) -> Option<(Action, GoalId, GoalOrdering)> {
        let end = self
            .child_goal_cutoff
            .filter(|end| *end != Stamp::MAX && !self.has_navigator_besides(None));
        let is_child = |other: &mut ForeignGoal| {
            other.role == MotionRole::Velocity
                && other.ordering.is_after(parent)
                && other.ordering.accepted <= end
        };
        self.live
            .extract_if(.., is_child)
            .next()
            .map(|other| (other.action, other.id, other.ordering))
    }

    /// Undoes [`take_child_goal`](Self::take_child_goal).
    pub(super) fn restore_goal(&mut self, goal: &TrackedGoal) {
        let &TrackedGoal { action, role, id, ordering, .. } = goal;
        match goal.has_ended() {
            true => self.mark_ended(goal),
            false => self.live.push(ForeignGoal { action, role, id, ordering }),
        }
    }

    /// Returns whether a navigator goal is live that `parent` cannot have started.
    pub(super) fn has_navigator_besides(&self, parent: Option<(MotionRole, GoalOrdering)>) -> bool {
        let mut navigators = self.live.iter().filter(|other| other.role.has_child_goals());
        navigators.any(|other| parent.is_none_or(|parent| !other.is_child_of(parent)))
    }

    pub(super) fn has_motion_after(&self, ours: GoalOrdering) -> bool {
        let is_later =
            |other: &&ForeignGoal| other.role.is_motion() && other.ordering.is_after(ours);
        let has_reliable_stamp = |other: &ForeignGoal| {
            other.role.has_child_goals() || self.clock >= self.mixed_epochs_end
        };
        self.live
            .iter()
            .filter(is_later)
            .any(|other| has_reliable_stamp(other) && !self.may_be_child(other))
    }

    fn may_be_child(&self, other: &ForeignGoal) -> bool {
        match other.role {
            MotionRole::NavigatorClient => false,
            MotionRole::Navigator => other.ordering.accepted <= self.child_navigator_cutoff,
            _ => other.ordering.accepted <= self.child_goal_cutoff,
        }
    }

    /// Returns whether a newer goal competes with `goal`. A navigator's own child goals do not.
    pub(super) fn has_competitor(&self, goal: &TrackedGoal) -> bool {
        self.live.iter().filter(|other| other.ordering.is_after(goal.ordering)).any(|other| {
            match goal.role {
                _ if self.may_be_child(other)
                    && other.ordering.accepted < goal.ordering.accepted =>
                {
                    false
                }
                MotionRole::Velocity => other.role.is_motion(),
                MotionRole::NavigatorClient | MotionRole::Navigator | MotionRole::Wait => {
                    other.role == goal.role
                }
                MotionRole::NonMotion => false,
            }
        })
    }
}
