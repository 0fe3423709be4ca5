//! The history of a test case, recorded from the network and from the servers.

use std::fmt;
use std::time::Duration;

use foldhash::HashMap;
use navtree::Program;
use navtree::geometry::{Pose, Twist};
use navtree::mission::Summary;
use navtree::protocol::{
    Action, CancelReply, Command, EndpointTable, Event, Goal, GoalId, GoalStatus, MotionRole,
    RequiredEndpoints,
};
use navtree::sim::{Fault, GoalSender, ProcessHealth, StackOutput};

/// Client indices: the first executor, its guard, and the executor that starts after both are
/// killed.
pub(crate) const FIRST_EXECUTOR: usize = 0;
pub(crate) const GUARD: usize = 1;
pub(crate) const SECOND_EXECUTOR: usize = 2;
/// The time of an event that did not occur. Adding a duration to it does not overflow.
pub(crate) const NEVER: Duration = Duration::from_secs(1 << 32);

#[derive(Debug)]
pub(crate) enum TraceEntry {
    GroundTruth(StackOutput),
    Started(usize),
    Received(usize, Event),
    Sent(usize, Command),
    Frozen(usize),
    Killed(usize),
    Exited(usize, Option<Box<Summary>>),
}

pub(crate) struct History {
    pub(crate) trace: Vec<(Duration, TraceEntry)>,
    pub(crate) goals: Vec<GoalRecord>,
    /// Indexed by client.
    pub(crate) lifetimes: [ClientLifetime; 3],
    pub(crate) faults: Vec<Fault>,
    pub(crate) needs: RequiredEndpoints,
    pub(crate) servers: EndpointTable,
    /// The robot's ground-truth pose when the last client ended.
    pub(crate) pose: Pose,
    /// The publication time and the stamp of each `/clock` message.
    pub(crate) clock_messages: Vec<(Duration, Duration)>,
    /// The base's ground-truth velocity at each change.
    pub(crate) velocities: Vec<(Duration, Twist)>,
    goal_indices: HashMap<GoalId, usize>,
}

#[derive(Clone)]
pub(crate) struct ClientLifetime {
    pub(crate) started_at: Duration,
    pub(crate) frozen_at: Duration,
    /// When the client exited or was killed.
    pub(crate) ended_at: Duration,
    pub(crate) summary: Option<Box<Summary>>,
}

/// The record of one goal from any client.
pub(crate) struct GoalRecord {
    pub(crate) id: GoalId,
    pub(crate) action: Action,
    pub(crate) role: MotionRole,
    /// The client that sent this goal or its parent goal.
    pub(crate) owner: Option<usize>,
    pub(crate) parent: Option<GoalId>,
    pub(crate) request: Option<Goal>,
    pub(crate) sent_at: Duration,
    pub(crate) started_at: Duration,
    pub(crate) ended_at: Duration,
    /// The terminal status. `Unknown` if the goal's server crashed.
    pub(crate) status: GoalStatus,
    pub(crate) is_rejected: bool,
    /// When the first executor saw a cancel status while it awaited this goal and had sent no
    /// cancel.
    pub(crate) foreign_cancel_at: Duration,
    /// When the first executor removed this goal from the journal.
    pub(crate) journal_removed_at: Duration,
    /// The acceptance stamp in status lists.
    pub(crate) stamp: Option<Duration>,
    pub(crate) cancels: Vec<(Duration, usize)>,
    /// Per client: when a status list first reported this goal as live.
    pub(crate) seen_live_at: [Duration; 3],
    /// Per client: when a status list or a result first reported this goal as terminated.
    pub(crate) seen_ended_at: [Duration; 3],
    /// The trace indices of `sent_at` and `seen_live_at`, which order simultaneous entries.
    pub(crate) sent_trace_index: usize,
    pub(crate) seen_trace_indices: [usize; 3],
    /// Per client: when a reply first confirmed that the server had accepted this goal.
    pub(crate) acknowledged_at: [Duration; 3],
    /// Per client: whether the server has replied to a cancel with `UnknownGoal`.
    pub(crate) is_reported_unknown: [bool; 3],
}

impl GoalRecord {
    /// Returns the destination, if a client sent this goal and it is a drive.
    pub(crate) fn target(&self) -> Option<Pose> {
        self.request.as_ref()?.destination()
    }

    /// Returns whether this goal moves the base through child goals.
    pub(crate) fn is_navigation(&self) -> bool {
        matches!(self.role, MotionRole::Navigator | MotionRole::NavigatorClient)
    }

    /// Returns whether this goal's action does not use the base.
    pub(crate) fn is_non_motion(&self) -> bool {
        self.role == MotionRole::NonMotion
    }

    pub(crate) fn is_motion(&self) -> bool {
        self.action != Action::WAIT && !self.is_non_motion()
    }

    /// Returns whether the server runs this goal at `time` or later.
    pub(crate) fn is_live_after(&self, time: Duration) -> bool {
        self.started_at < NEVER && self.ended_at > time
    }

    /// Returns when `client` first cancelled this goal, or `NEVER`.
    pub(crate) fn cancel_time_by(&self, client: usize) -> Duration {
        self.cancels.iter().find(|&&(_, sender)| sender == client).map_or(NEVER, |&(time, _)| time)
    }
}

impl History {
    pub(crate) fn new(faults: Vec<Fault>, program: &Program) -> Self {
        let (needs, servers) = (program.required_endpoints().clone(), program.endpoints().clone());
        let lifetime =
            ClientLifetime { started_at: NEVER, frozen_at: NEVER, ended_at: NEVER, summary: None };
        let lifetimes = std::array::repeat(lifetime);
        let (trace, goals, pose, clock_messages, velocities, goal_indices) = Default::default();
        Self {
            trace,
            goals,
            lifetimes,
            faults,
            needs,
            servers,
            pose,
            clock_messages,
            velocities,
            goal_indices,
        }
    }

    pub(crate) fn find(&self, id: GoalId) -> Option<&GoalRecord> {
        self.goal_indices.get(&id).map(|&index| &self.goals[index])
    }

    pub(crate) fn has_goals_in_flight(&self) -> bool {
        self.goals.iter().any(|goal| goal.started_at == NEVER && !goal.is_rejected)
    }

    pub(crate) fn received_events(
        &self,
        client: usize,
    ) -> impl Iterator<Item = (Duration, &Event)> {
        self.trace.iter().filter_map(move |(time, entry)| match entry {
            TraceEntry::Received(recipient, event) if *recipient == client => Some((*time, event)),
            _ => None,
        })
    }

    /// Returns the start and end time of each pause that `client` received.
    pub(crate) fn pauses(&self, client: usize) -> Vec<(Duration, Duration)> {
        let mut pauses: Vec<(Duration, Duration)> = Vec::new();
        for (time, event) in self.received_events(client) {
            match (event, pauses.last_mut().filter(|pause| pause.1 == NEVER)) {
                (Event::Pause, None) => pauses.push((time, NEVER)),
                (Event::Resume, Some(pause)) => pause.1 = time,
                _ => {}
            }
        }
        pauses
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = (Duration, usize, &Command)> {
        self.trace.iter().filter_map(|(time, entry)| match entry {
            TraceEntry::Sent(client, command) => Some((*time, *client, command)),
            _ => None,
        })
    }

    /// Records that `client` received `event`. The trace keeps only the last 3 goals of a status
    /// list.
    pub(super) fn record_event(&mut self, now: Duration, client: usize, event: &Event) {
        self.on_event(now, client, event);
        let event = match *event {
            Event::Status { action, ref goals } => {
                Event::Status { action, goals: goals[goals.len().saturating_sub(3)..].into() }
            }
            _ => event.clone(),
        };
        self.record(now, TraceEntry::Received(client, event));
    }

    pub(super) fn record_velocity(&mut self, now: Duration, twist: Twist) {
        if self.velocities.last().is_none_or(|&(_, last)| last != twist) {
            self.velocities.push((now, twist));
        }
    }

    /// Returns since when the base has been stationary in ground truth, or `NEVER` if it still
    /// moves.
    pub(crate) fn stationary_since(&self) -> Duration {
        let last = self.velocities.last().filter(|(_, twist)| *twist == Twist::default());
        last.map_or(NEVER, |&(time, _)| time)
    }

    pub(super) fn record(&mut self, now: Duration, entry: TraceEntry) {
        match &entry {
            TraceEntry::GroundTruth(output) => self.on_ground_truth(now, output),
            &TraceEntry::Sent(client, Command::SendGoal { action, id, ref goal }) => {
                let (trace_index, record) = (self.trace.len(), self.get_or_insert_goal(action, id));
                (record.sent_at, record.sent_trace_index, record.owner) =
                    (now, trace_index, Some(client));
                record.request = Some(goal.clone());
            }
            &TraceEntry::Sent(client, Command::CancelGoal { action, id }) => {
                self.get_or_insert_goal(action, id).cancels.push((now, client));
            }
            TraceEntry::Sent(FIRST_EXECUTOR, Command::RemoveFromJournal { id }) => {
                self.goals[self.goal_indices[id]].journal_removed_at = now
            }
            TraceEntry::Received(..) | TraceEntry::Sent(..) => {}
            // The guard may intervene more than once.
            TraceEntry::Started(client) => {
                let lifetime = &mut self.lifetimes[*client];
                (lifetime.started_at, lifetime.ended_at) = (lifetime.started_at.min(now), NEVER);
            }
            TraceEntry::Frozen(client) => self.lifetimes[*client].frozen_at = now,
            TraceEntry::Killed(client) => self.lifetimes[*client].ended_at = now,
            TraceEntry::Exited(client, summary) => {
                (self.lifetimes[*client].ended_at, self.lifetimes[*client].summary) =
                    (now, summary.clone());
            }
        }
        self.trace.push((now, entry));
    }

    fn on_ground_truth(&mut self, now: Duration, output: &StackOutput) {
        match *output {
            StackOutput::GoalAccepted { action, id, origin } => {
                self.get_or_insert_goal(action, id).started_at = now;
                if let GoalSender::Child(parent) = origin {
                    let owner = self.find(parent).and_then(|parent| parent.owner);
                    let record = self.get_or_insert_goal(action, id);
                    (record.owner, record.parent) = (owner, Some(parent));
                }
            }
            StackOutput::GoalEnded { action, id, ref result } => {
                let record = self.get_or_insert_goal(action, id);
                (record.ended_at, record.status) = (now, result.status);
            }
            StackOutput::Health(process, ProcessHealth::Down) => {
                let is_lost_with_server = |goal: &&mut GoalRecord| {
                    process == goal.action.into() && goal.is_live_after(now)
                };
                self.goals
                    .iter_mut()
                    .filter(is_lost_with_server)
                    .for_each(|goal| goal.ended_at = now);
            }
            _ => {}
        }
    }

    fn on_event(&mut self, now: Duration, client: usize, event: &Event) {
        let trace_index = self.trace.len();
        let mut record_status = |action, id, status: GoalStatus, stamp| {
            let record = self.get_or_insert_goal(action, id);
            record.stamp = record.stamp.or(stamp);
            if matches!(status, GoalStatus::Canceling | GoalStatus::Canceled)
                && client == FIRST_EXECUTOR
                && record
                    .cancel_time_by(FIRST_EXECUTOR)
                    .min(record.seen_ended_at[FIRST_EXECUTOR])
                    .min(record.journal_removed_at)
                    == NEVER
            {
                record.foreign_cancel_at = record.foreign_cancel_at.min(now);
            }
            if status.is_live() {
                record.seen_trace_indices[client] =
                    record.seen_trace_indices[client].min(trace_index);
            }
            let first_time =
                if status.is_live() { &mut record.seen_live_at } else { &mut record.seen_ended_at };
            first_time[client] = first_time[client].min(now);
        };
        match *event {
            Event::Status { action, ref goals } => {
                goals.iter().for_each(|goal| {
                    record_status(action, goal.id, goal.status, Some(goal.accepted))
                });
            }
            Event::GoalResult { action, id, ref result, .. }
                if result.status != GoalStatus::Unknown =>
            {
                record_status(action, id, result.status, None);
            }
            Event::GoalReply { id, accepted: None }
                if let Some(&index) = self.goal_indices.get(&id) =>
            {
                self.goals[index].is_rejected = true;
            }
            Event::GoalReply { id, .. }
            | Event::CancelReply { id, reply: CancelReply::Accepted }
                if let Some(&index) = self.goal_indices.get(&id) =>
            {
                let first_time = &mut self.goals[index].acknowledged_at[client];
                *first_time = now.min(*first_time);
            }
            Event::CancelReply { id, reply: CancelReply::UnknownGoal }
                if let Some(&index) = self.goal_indices.get(&id) =>
            {
                self.goals[index].is_reported_unknown[client] = true;
            }
            _ => {}
        }
    }

    fn get_or_insert_goal(&mut self, action: Action, id: GoalId) -> &mut GoalRecord {
        match *self.goal_indices.entry(id).or_insert(self.goals.len()) {
            index if index < self.goals.len() => &mut self.goals[index],
            _ => self.goals.push_mut(GoalRecord {
                id,
                action,
                role: self.servers.action(action).role,
                owner: None,
                parent: None,
                request: None,
                sent_at: NEVER,
                started_at: NEVER,
                ended_at: NEVER,
                status: GoalStatus::Unknown,
                is_rejected: false,
                foreign_cancel_at: NEVER,
                journal_removed_at: NEVER,
                stamp: None,
                cancels: Vec::new(),
                sent_trace_index: usize::MAX,
                seen_trace_indices: [usize::MAX; 3],
                seen_live_at: [NEVER; 3],
                seen_ended_at: [NEVER; 3],
                acknowledged_at: [NEVER; 3],
                is_reported_unknown: [false; 3],
            }),
        }
    }
}

impl fmt::Display for GoalRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "goal {}", self.id.to_short_string())
    }
}
