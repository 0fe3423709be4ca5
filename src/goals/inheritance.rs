//! Takes over the goals of a dead executor, a few at a time.

use super::Supervisor;
use super::backlog::Backlog;
use super::tracked::Origin;
use crate::protocol::{Action, Command, CommandQueue, GoalId, StatusEntry};
use crate::time::SteadyTime;

/// How many inherited goals of one action may await their first reply.
const MAX_UNANSWERED_COUNT: usize = 4;

impl Supervisor {
    /// Takes over a goal that a dead executor left, to cancel it.
    pub(crate) fn inherit(&mut self, now: SteadyTime, action: Action, id: GoalId) {
        if self.find_goal(id).is_some() {
            return;
        }
        if self.has_free_slot(action) {
            let ordering = self.foreign_goals.remove_goal(id);
            self.track(now, action, id, Origin::Inherited, ordering);
        } else {
            self.backlog.queued.insert((action, id));
        }
    }

    /// Admits the goals of the backlog that `entries` show to be live, and denies the others.
    pub(super) fn settle_backlog(
        &mut self,
        now: SteadyTime,
        action: Action,
        entries: &[StatusEntry],
    ) {
        for &StatusEntry { id, .. } in entries.iter().filter(|entry| entry.status.is_live()) {
            if self.backlog.denied.remove(&(action, id)) {
                self.backlog.journal_commands.push(Command::InsertIntoJournal { action, id });
                self.admit_goal(now, action, id);
            } else if self.backlog.queued.remove(&(action, id)) {
                self.admit_goal(now, action, id);
            }
        }
        self.backlog.deny_queued_goals(action);
    }

    /// Removes the admitted goals that their server has denied, and admits the next.
    pub(super) fn advance_backlog(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        let Backlog { queued, admitted, journal_commands, .. } = &self.backlog;
        if queued.is_empty() && admitted.is_empty() && journal_commands.is_empty() {
            return;
        }
        let denied_goals = self.goals.extract_if(.., |goal| {
            !goal.has_run() && goal.is_unknown_to_server() && self.backlog.admitted.remove(&goal.id)
        });
        let denied_goals: Vec<_> = denied_goals.collect();
        denied_goals.iter().for_each(|goal| self.backlog.deny_goal(goal.action, goal.id));
        for action in self.endpoints.actions() {
            while let Some(id) = self.backlog.find_queued_goal(action)
                && self.has_free_slot(action)
            {
                let first_reply = *self.backlog.first_replies.entry(action).or_insert(now);
                if now >= first_reply + self.settings.cancel_timeout {
                    self.backlog.deny_queued_goals(action);
                } else {
                    self.backlog.queued.remove(&(action, id));
                    self.admit_goal(now, action, id);
                }
            }
        }
        self.backlog.journal_commands.drain(..).for_each(|command| out.push(command));
    }

    fn admit_goal(&mut self, now: SteadyTime, action: Action, id: GoalId) {
        self.backlog.admitted.insert(id);
        let ordering = self.foreign_goals.remove_goal(id);
        // Only a message from its server leads here.
        self.track(now, action, id, Origin::Inherited, ordering).on_server_ready(now);
    }

    fn has_free_slot(&self, action: Action) -> bool {
        let goals = self.goals.iter().filter(|goal| goal.action == action);
        goals.filter(|goal| goal.is_inherited_unanswered()).count() < MAX_UNANSWERED_COUNT
    }
}
