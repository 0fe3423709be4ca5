//! Derives [`StateUpdate`]s from a mission's steps. It runs on the tick thread, so it must be
//! cheap.

use std::collections::BTreeMap;
use std::time::Duration;

use super::node_states::NodeStates;
use super::run_converter::RunConverter;
use super::{GoalPhase, MissionEnd, MissionOutcome, MissionTime, StateUpdate};
use crate::engine::{Activity, Countdown, NodeId, Tree};
use crate::geometry::{Pose, wrap_angle};
use crate::goals::{STOP_CONFIRMED, STOP_NOT_CONFIRMED};
use crate::mission::{Mission, MissionResult, MissionState, Summary};
use crate::protocol::{Action, Command, EndpointTable, Event, Goal, GoalId, GoalStatus, Level};

/// The interval at which the pose and the blackboard are polled while no node changes.
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// The smallest change that is reported, in metres, radians or seconds.
const CHANGE_THRESHOLD: f64 = 0.02;
const MAX_ROUTE_POINTS: usize = 60;

/// Tracks the reported state of one mission, and reports only changes.
pub struct Observer {
    nodes: NodeStates,
    runs: RunConverter,
    state: Option<MissionState>,
    next_poll: MissionTime,
    /// The last reported value of the tree's clock, in seconds, and the time of that report.
    clock: (f64, MissionTime),
    pose: Option<Pose>,
    countdowns: BTreeMap<NodeId, Countdown>,
    goals: BTreeMap<GoalId, ObservedGoal>,
    updates: Vec<StateUpdate>,
}

struct ObservedGoal {
    action: Action,
    phase: GoalPhase,
    has_successor: bool,
}

impl Observer {
    /// Creates an observer for a `tree` that has not been ticked.
    pub fn new(tree: &Tree) -> Self {
        Self {
            nodes: NodeStates::new(tree),
            runs: RunConverter::new(tree),
            state: None,
            next_poll: MissionTime::ZERO,
            clock: (0.0, MissionTime::ZERO),
            pose: None,
            countdowns: BTreeMap::new(),
            goals: BTreeMap::new(),
            updates: Vec::new(),
        }
    }

    /// Returns the updates that one step of `mission` caused, `elapsed` after its start.
    pub fn observe_step(
        &mut self,
        elapsed: MissionTime,
        event: Option<&Event>,
        commands: &[Command],
        activity: &[(NodeId, Activity)],
        mission: &mut Mission,
    ) -> impl Iterator<Item = StateUpdate> {
        self.nodes.collect_updates(activity, &mut self.updates);
        let state = mission.state();
        let is_new_state = self.state.replace(state) != Some(state);
        let is_poll_due = is_new_state || !self.updates.is_empty() || elapsed >= self.next_poll;
        // The run events are in the order of the tick, so they precede the states after it.
        let run_events = mission.take_run_events(is_poll_due).into_iter();
        let run_updates = run_events.filter_map(|it| self.runs.convert_event(it, mission.tree()));
        self.updates.splice(..0, run_updates);
        if is_poll_due {
            self.next_poll = elapsed + POLL_PERIOD;
            self.poll_clock(elapsed, mission, is_new_state);
            self.poll_countdowns(mission.tree());
            self.poll_pose(mission);
        }
        let endpoints = &mission.robot().endpoints;
        event.inspect(|event| self.observe_event(event, endpoints));
        commands.iter().for_each(|command| self.observe_command(command, endpoints));
        if is_new_state {
            self.updates.push(match mission.summary() {
                Some(summary) => StateUpdate::End(self.create_end(summary, mission.tree())),
                None => StateUpdate::State { state: state.name().into() },
            });
        }
        self.updates.drain(..)
    }

    fn create_end(&self, summary: &Summary, tree: &Tree) -> MissionEnd {
        let (outcome, reason, label) = match &summary.result {
            _ if summary.unconfirmed_stop.is_some() => {
                (MissionOutcome::Failed, Some("unconfirmed_stop"), None)
            }
            MissionResult::Succeeded => (MissionOutcome::Succeeded, None, None),
            MissionResult::Failed { failure, node } => {
                let reason = failure.as_ref().map(|failure| failure.reason.name());
                (MissionOutcome::Failed, reason, node.as_deref())
            }
            MissionResult::NotStarted(_) => (MissionOutcome::Failed, Some("not_started"), None),
            MissionResult::Preempted => (MissionOutcome::Suspended, None, None),
            MissionResult::Cancelled(_) | MissionResult::Signal(_) => {
                (MissionOutcome::Cancelled, None, None)
            }
        };
        MissionEnd {
            exit_code: summary.exit_code(),
            verdict: summary.format_result(),
            outcome,
            reason: reason.map(String::from),
            node: label.and_then(|it| self.runs.find_failed_node(it, tree)).map(NodeId::index),
            seconds: round_to_thousandths(summary.duration.as_secs_f64()),
        }
    }

    /// Reports the tree's clock if it differs from what a viewer assumes. A viewer extrapolates the
    /// steady clock, and never `/clock`, which may stop at any time.
    fn poll_clock(&mut self, elapsed: MissionTime, mission: &Mission, is_new_state: bool) {
        let (seconds, (last_seconds, last_report)) =
            (mission.now().elapsed().as_secs_f64(), self.clock);
        let is_simulated = mission.robot().settings.use_sim_time;
        let is_paused = matches!(self.state, Some(MissionState::Pausing | MissionState::Paused));
        let advance =
            if is_simulated { Duration::ZERO } else { elapsed.saturating_sub(last_report) };
        let error = seconds - last_seconds - advance.as_secs_f64();
        if is_new_state || !is_paused && error.abs() > CHANGE_THRESHOLD {
            self.clock = (seconds, elapsed);
            let seconds = round_to_thousandths(seconds);
            self.updates.push(StateUpdate::Clock { seconds, is_simulated });
        }
    }

    fn poll_countdowns(&mut self, tree: &Tree) {
        let running: BTreeMap<_, _> = tree.countdowns().collect();
        for node in self.countdowns.keys().filter(|node| !running.contains_key(node)) {
            self.updates.push(StateUpdate::Countdown { node: node.index(), span: None });
        }
        for (node, countdown) in &running {
            if self.countdowns.get(node) != Some(countdown) {
                let span = [countdown.duration, countdown.deadline.elapsed()];
                let span = Some(span.map(|time| round_to_thousandths(time.as_secs_f64())));
                self.updates.push(StateUpdate::Countdown { node: node.index(), span });
            }
        }
        self.countdowns = running;
    }

    fn poll_pose(&mut self, mission: &mut Mission) {
        let is_new = |new: &Pose| {
            let change = |old: Pose| old.distance(*new).max(wrap_angle(old.yaw - new.yaw).abs());
            (new.x + new.y + new.yaw).is_finite()
                && self.pose.is_none_or(|old| change(old) > CHANGE_THRESHOLD)
        };
        if let Some(pose) = mission.frames().robot_pose().filter(is_new) {
            self.pose = Some(pose);
            let [x, y, yaw] = [pose.x, pose.y, pose.yaw].map(round_to_thousandths);
            self.updates.push(StateUpdate::Pose { x, y, yaw });
        }
    }

    fn observe_event(&mut self, event: &Event, endpoints: &EndpointTable) {
        let mut observe_status = |id, status| {
            let phase = match status {
                GoalStatus::Succeeded => GoalPhase::Succeeded,
                GoalStatus::Canceled => GoalPhase::Canceled,
                GoalStatus::Aborted => GoalPhase::Aborted,
                GoalStatus::Unknown => return,
                _ => GoalPhase::Accepted,
            };
            self.advance_goal(id, phase, endpoints);
        };
        match event {
            Event::Status { goals, .. } => {
                goals.iter().for_each(|entry| observe_status(entry.id, entry.status))
            }
            Event::GoalResult { id, result, .. } => observe_status(*id, result.status),
            Event::GoalReply { id, accepted: Some(_) } => observe_status(*id, GoalStatus::Accepted),
            Event::GoalReply { id, .. } => self.advance_goal(*id, GoalPhase::Rejected, endpoints),
            _ => {}
        }
    }

    fn observe_command(&mut self, command: &Command, endpoints: &EndpointTable) {
        match command {
            Command::SendGoal { action, id, goal } => {
                self.goals.values_mut().for_each(|old| old.has_successor |= old.action == *action);
                let new =
                    ObservedGoal { action: *action, phase: GoalPhase::Sent, has_successor: false };
                self.goals.insert(*id, new);
                let action = endpoints.action(*action).name.clone();
                self.updates.push(StateUpdate::Goal {
                    id: id.to_short_string(),
                    action,
                    phase: GoalPhase::Sent,
                });
                self.updates.extend(create_route_update(goal));
            }
            Command::CancelGoal { id, .. } => {
                self.advance_goal(*id, GoalPhase::Cancelling, endpoints)
            }
            Command::RemoveFromJournal { id } => self.advance_goal(*id, GoalPhase::Lost, endpoints),
            Command::Log(level, text) if *level > Level::Debug => {
                self.updates.push(StateUpdate::Log { level: *level, text: text.clone() });
                // The supervisor reports a stop's result only through these log prefixes.
                let confirmed = text.starts_with(STOP_CONFIRMED);
                if confirmed || text.starts_with(STOP_NOT_CONFIRMED) {
                    self.updates.push(StateUpdate::Stop { confirmed });
                }
            }
            _ => {}
        }
    }

    fn advance_goal(&mut self, id: GoalId, phase: GoalPhase, endpoints: &EndpointTable) {
        let Some(goal) = self.goals.get_mut(&id) else { return };
        let is_replaced = goal.has_successor && phase == GoalPhase::Aborted;
        let phase = if is_replaced { GoalPhase::Replaced } else { phase };
        if phase > goal.phase {
            goal.phase = phase;
            let action = endpoints.action(goal.action).name.clone();
            self.updates.push(StateUpdate::Goal { id: id.to_short_string(), action, phase });
        }
        if phase.is_terminal() {
            self.goals.remove(&id);
        }
    }
}

fn create_route_update(goal: &Goal) -> Option<StateUpdate> {
    let destination = goal.destination()?;
    let waypoints = match goal {
        Goal::FollowPath { path, .. } | Goal::NavigateThroughPoses { poses: path, .. } => {
            &path.poses[..path.poses.len() - 1]
        }
        _ => &[],
    };
    let poses =
        waypoints.iter().step_by(1 + waypoints.len() / MAX_ROUTE_POINTS).chain([&destination]);
    let finite = poses.filter(|pose| (pose.x + pose.y).is_finite());
    Some(StateUpdate::Route {
        points: finite.map(|pose| [pose.x, pose.y].map(round_to_thousandths)).collect(),
    })
}

fn round_to_thousandths(number: f64) -> f64 {
    Some((number * 1000.0).round() / 1000.0).filter(|rounded| rounded.is_finite()).unwrap_or(number)
}
