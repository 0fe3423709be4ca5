//! The guard's logic: when the executor dies or hangs, it sees the journal's goals to their end and
//! the robot to a standstill.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::Supervisor;
use crate::protocol::{Action, Command, CommandQueue, EndpointTable, Event, GoalId, Level, Server};
use crate::settings::Settings;
use crate::time::SteadyTime;

/// A navigator's child goal may appear only just after the navigator's end.
const CHILD_GOAL_WAIT: Duration = Duration::from_millis(250);
/// The maximum interval between steps, so that a suspension of the guard itself shows as a late
/// step. It exceeds the heartbeat period, so a healthy executor causes no extra wake-up.
const MAX_STEP_INTERVAL: Duration = Duration::from_millis(300);
/// The lateness of a step that is attributed to the scheduler, and not to a suspension.
const LATENESS_TOLERANCE: Duration = Duration::from_millis(100);

/// The state machine of the guard process.
///
/// The driver passes on heartbeats and events, and calls [`step`](Self::step) after each and at
/// [`next_wake`](Self::next_wake). It carries out `CancelGoal`, `ZeroVelocity` and `Log`, and may
/// ignore `Remember` and `Forget`. Status lists and cancel replies matter at any time. Odometry,
/// TF, `/clock` and velocity commands matter only while it [intervenes](Self::is_intervening).
#[derive(Debug)]
pub struct Guard {
    settings: Arc<Settings>,
    endpoints: EndpointTable,
    seed: u128,
    /// When the journal is read next, unless a heartbeat comes first.
    deadline: SteadyTime,
    /// When the last step or heartbeat showed that the guard itself was running.
    last_activity: SteadyTime,
    is_executor_gone: bool,
    /// The executor owes a stop. The journal may lack the goal, if that has already ended.
    is_stop_pending: bool,
    status_lists: BTreeMap<Action, Event>,
    /// Goals that have ended, which the journal of a hung executor still lists.
    ended_goals: BTreeSet<GoalId>,
    live_goals: BTreeSet<GoalId>,
    intervention: Option<Intervention>,
}

#[derive(Debug)]
struct Intervention {
    supervisor: Supervisor,
    /// Until then it waits for a goal that its server does not know yet.
    deadline: SteadyTime,
    /// When the last goal ended.
    all_ended: Option<SteadyTime>,
}

impl Guard {
    /// The interval between the executor's heartbeats.
    pub const HEARTBEAT_PERIOD: Duration = Duration::from_millis(200);
    /// With no heartbeat for this long, the executor counts as hung. Time during which the guard
    /// itself was suspended does not count.
    pub const HEARTBEAT_TIMEOUT: Duration = Duration::from_millis(1200);

    /// Returns the event, if any, for an executor whose last heartbeat was `elapsed` ago.
    /// `has_intervened` is whether a [`step`](Self::step) has returned true since the last event.
    pub fn create_stall_event(elapsed: Duration, has_intervened: bool) -> Option<Event> {
        if has_intervened {
            // The executor may have sent a heartbeat before the guard's notification arrived.
            return Some(Event::Stalled(elapsed.max(Self::HEARTBEAT_TIMEOUT)));
        }
        (elapsed >= Self::HEARTBEAT_TIMEOUT).then_some(Event::Suspended(elapsed))
    }

    /// Creates a guard with the executor's settings, as if a heartbeat had come `now`.
    pub fn new(
        now: SteadyTime,
        settings: Arc<Settings>,
        endpoints: EndpointTable,
        seed: u128,
    ) -> Self {
        Self {
            settings,
            endpoints,
            seed,
            deadline: now + Self::HEARTBEAT_TIMEOUT,
            last_activity: now,
            is_executor_gone: false,
            is_stop_pending: false,
            status_lists: BTreeMap::new(),
            ended_goals: BTreeSet::new(),
            live_goals: BTreeSet::new(),
            intervention: None,
        }
    }

    /// Handles a heartbeat, which carries whether the executor owes a stop. The
    /// executor also sends one whenever that changes.
    pub fn on_heartbeat(&mut self, now: SteadyTime, is_stop_pending: bool) {
        self.is_stop_pending = is_stop_pending;
        (self.last_activity, self.deadline) = (now, now + Self::HEARTBEAT_TIMEOUT);
    }

    /// Handles the end of the executor's process, whatever its cause. Later calls have no effect.
    pub fn on_executor_exit(&mut self, now: SteadyTime) {
        if !std::mem::replace(&mut self.is_executor_gone, true) {
            self.deadline = now;
        }
    }

    /// Handles an event from the graph.
    pub fn handle(&mut self, now: SteadyTime, event: &Event) {
        if let Event::Status { action, .. } = event {
            self.status_lists.insert(*action, event.clone());
        }
        if let Some(intervention) = &mut self.intervention {
            intervention.supervisor.handle(now, event);
        }
    }

    /// Does all that is due. `read_journal` returns the executor's goals, and adds their actions
    /// to the table that it is given. It is called only if the executor has died or hangs.
    ///
    /// Returns whether it has begun to intervene for an executor that hangs. The driver must then
    /// notify the executor, before it carries out the commands.
    #[must_use]
    pub fn step(
        &mut self,
        now: SteadyTime,
        read_journal: impl FnOnce(&mut EndpointTable) -> Vec<(Action, GoalId)>,
        out: &mut CommandQueue,
    ) -> bool {
        if !self.is_executor_gone {
            // What suspended the guard, such as a VM pause, may have suspended the executor too.
            let lateness = now - self.next_heartbeat_check();
            self.deadline = self.deadline + lateness.saturating_sub(LATENESS_TOLERANCE);
        }
        self.last_activity = now;
        let mut has_begun = false;
        if now >= self.deadline {
            self.deadline = if self.is_executor_gone {
                SteadyTime::NEVER
            } else {
                now + Self::HEARTBEAT_TIMEOUT
            };
            let goals = read_journal(&mut self.endpoints);
            has_begun = self.intervene(now, goals, out);
        }
        self.step_intervention(now, out);
        has_begun && !self.is_executor_gone
    }

    fn step_intervention(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        let Some(intervention) = &mut self.intervention else { return };
        let mut commands = CommandQueue::default();
        intervention.supervisor.step(now, &mut commands);
        while let Some(command) = commands.pop() {
            match command {
                Command::InsertIntoJournal { id, .. } => _ = self.live_goals.insert(id),
                Command::RemoveFromJournal { id } => {
                    self.live_goals.remove(&id);
                    self.ended_goals.insert(id);
                }
                _ => {}
            }
            out.push(command);
        }
        intervention.all_ended =
            self.live_goals.is_empty().then(|| intervention.all_ended.unwrap_or(now));
        self.intervention.take_if(|intervention| now >= intervention.end());
    }

    /// Returns when [`step`](Self::step) next has something to do.
    pub fn next_wake(&self) -> SteadyTime {
        let own = |intervention: &Intervention| {
            intervention.supervisor.next_wake().min(intervention.end())
        };
        self.intervention.iter().map(own).fold(self.next_heartbeat_check(), SteadyTime::min)
    }

    /// Returns whether it is cancelling goals or waiting for the standstill.
    pub fn is_intervening(&self) -> bool {
        self.intervention.is_some()
    }

    /// Returns whether the executor has exited and no work remains, so that the guard may exit.
    pub fn is_finished(&self) -> bool {
        self.is_executor_gone && self.next_wake() == SteadyTime::NEVER && !self.is_intervening()
    }

    /// Returns whether a goal has not been seen to end. The journal must then stay for the next start.
    pub fn has_live_goals(&self) -> bool {
        !self.live_goals.is_empty()
    }

    fn next_heartbeat_check(&self) -> SteadyTime {
        if self.is_executor_gone {
            return self.deadline;
        }
        self.deadline.min(self.last_activity + MAX_STEP_INTERVAL)
    }

    /// Begins an intervention, unless `goals` need no new one. Returns whether it has begun one.
    fn intervene(
        &mut self,
        now: SteadyTime,
        mut goals: Vec<(Action, GoalId)>,
        out: &mut CommandQueue,
    ) -> bool {
        goals.retain(|(_, id)| !self.ended_goals.contains(id));
        let is_stop_pending = std::mem::take(&mut self.is_stop_pending);
        if self.is_intervening() && goals.iter().all(|(_, id)| self.live_goals.contains(id)) {
            return false;
        }
        self.live_goals = goals.iter().map(|&(_, id)| id).collect();
        if goals.is_empty() && !is_stop_pending {
            return false;
        }
        let cause = if self.is_executor_gone { "has exited" } else { "hangs" };
        let task = if goals.is_empty() { "confirming its stop" } else { "cancelling its goals" };
        out.log(Level::Warn, format!("the executor {cause}: {task}"));
        self.seed = self.seed.wrapping_add(1);
        let mut supervisor =
            Supervisor::new(self.settings.clone(), Arc::new(self.endpoints.clone()), self.seed);
        supervisor.stop_following_simulator();
        supervisor.can_probe = false;
        if is_stop_pending {
            supervisor.inherit_stop(now);
        }
        for (action, id) in goals {
            supervisor.inherit(now, action, id);
            // The executor has only just used the server, so silence means that it has died.
            supervisor.handle(now, &Event::ServerReady(Server::Action(action)));
        }
        self.status_lists.values().for_each(|list| supervisor.handle(now, list));
        let deadline = now + self.settings.cancel_timeout;
        self.intervention = Some(Intervention { supervisor, deadline, all_ended: None });
        true
    }
}

impl Intervention {
    fn end(&self) -> SteadyTime {
        match self.all_ended {
            _ if !self.supervisor.is_done() => SteadyTime::NEVER,
            Some(time) => time + CHILD_GOAL_WAIT,
            None => self.deadline,
        }
    }
}
