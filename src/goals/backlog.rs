//! The inherited goals that are too many to cancel at once.
//!
//! A service keeps ten requests, so a burst of cancels loses most of them, and those of live goals
//! too. A status list settles the backlog at once. A server publishes none before its first goal,
//! so until then a goal is admitted whenever a reply frees a slot.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use crate::protocol::{Action, Command, GoalId};
use crate::time::SteadyTime;

#[derive(Debug, Default)]
pub(super) struct Backlog {
    pub(super) queued: BTreeSet<(Action, GoalId)>,
    pub(super) admitted: BTreeSet<GoalId>,
    /// Unknown to their server, and removed from the journal. One that shows up is still cancelled.
    pub(super) denied: BTreeSet<(Action, GoalId)>,
    /// When each server first answered. Its status list, if it has one, arrives soon after.
    pub(super) first_replies: BTreeMap<Action, SteadyTime>,
    pub(super) journal_commands: Vec<Command>,
}

impl Backlog {
    pub(super) fn find_queued_goal(&self, action: Action) -> Option<GoalId> {
        let range = (action, GoalId(Uuid::nil()))..=(action, GoalId(Uuid::max()));
        self.queued.range(range).next().map(|&(_, id)| id)
    }

    pub(super) fn deny_goal(&mut self, action: Action, id: GoalId) {
        self.denied.insert((action, id));
        self.journal_commands.push(Command::RemoveFromJournal { id });
    }

    pub(super) fn deny_queued_goals(&mut self, action: Action) {
        let goals: Vec<_> = self.queued.extract_if(.., |goal| goal.0 == action).collect();
        goals.into_iter().for_each(|(_, id)| self.deny_goal(action, id));
    }
}
