//! Follows one simulated run: feeds the monitors, and keeps the timeline.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::coverage::NodeActivity;
use super::expectations::Expectations;
use super::mismatch::Mismatch;
use super::monitors::{CountMonitor, SequenceMonitor};
use super::observation::{MessageKind, NodeChange, Observation, Payload, RobotState, RunStep};
use super::pattern::format_motion;
use super::values::format_actual;
use crate::dispatch::scheduler::MissionStatus;
use crate::engine::{Activity, Tree};
use crate::geometry::Pose;
use crate::literal::Places;
use crate::mission::Mission;
use crate::protocol::{Command, DynamicMessage, Event};
use crate::sim::{SimulationEvent, StackOutput, TimelineEntry};

/// An endless run keeps only this many of its latest timeline entries.
const MAX_TIMELINE_LENGTH: usize = 100_000;

pub(super) struct RunObserver<'a> {
    expectations: &'a Expectations,
    places: &'a Places,
    /// The simulator halts the tree at this time, so later events are not the tree's own.
    time_limit: Duration,
    robot: RobotState,
    sequence: SequenceMonitor<'a>,
    never_monitors: Vec<CountMonitor<'a>>,
    count_monitors: Vec<CountMonitor<'a>>,
    /// For each of the final states: how the latest state differs from it.
    state_differences: Vec<Option<String>>,
    /// The latest message of each topic that the tree reads.
    received_messages: BTreeMap<String, DynamicMessage>,
    /// The latest status of each submitted mission, and its time.
    pub(super) statuses: BTreeMap<String, (Duration, MissionStatus)>,
    pub(super) timeline: VecDeque<TimelineEntry<'static>>,
    pub(super) activity: NodeActivity,
}

impl<'a> RunObserver<'a> {
    pub(super) fn new(
        expectations: &'a Expectations,
        places: &'a Places,
        start: Pose,
        time_limit: Duration,
    ) -> Self {
        Self {
            expectations,
            places,
            time_limit,
            robot: RobotState { pose: start, is_moving: false },
            sequence: SequenceMonitor::new(&expectations.events),
            never_monitors: expectations.never.iter().map(CountMonitor::new).collect(),
            count_monitors: expectations.counts.iter().map(CountMonitor::new).collect(),
            state_differences: vec![
                Some("no mission has run".into());
                expectations.final_states.len()
            ],
            received_messages: BTreeMap::new(),
            statuses: BTreeMap::new(),
            timeline: VecDeque::new(),
            activity: NodeActivity::default(),
        }
    }

    pub(super) fn handle_event(&mut self, time: Duration, event: SimulationEvent) {
        if let Some(entry) = TimelineEntry::from_event(time, event) {
            self.push_entry(entry.into_owned());
        }
        match event {
            SimulationEvent::PoseChanged(pose) => self.robot.pose = pose,
            SimulationEvent::GroundTruth(&StackOutput::MotionChanged { is_moving }) => {
                self.robot.is_moving = is_moving;
                let text =
                    format!("the robot is {} at {}", format_motion(is_moving), self.robot.pose);
                self.push_entry(TimelineEntry::from_text(time, "robot", text));
            }
            SimulationEvent::GroundTruth(StackOutput::Collision(_)) => {
                return self.observe(time, &[Observation::Collision], None);
            }
            SimulationEvent::Log(_, line) => {
                return self.observe(time, &[Observation::Log(line)], None);
            }
            SimulationEvent::MissionStatus(status) if time < self.time_limit => {
                let previous = self.statuses.insert(status.id.clone(), (time, status.clone()));
                if previous.is_none_or(|(_, previous)| previous.state != status.state) {
                    self.observe(time, &[Observation::Mission(status)], None);
                }
                return;
            }
            _ => return,
        }
        self.observe(time, &[], None);
    }

    /// Handles a step of `mission`, as [`StepObserver`](crate::sim::StepObserver) reports it.
    pub(super) fn handle_step(
        &mut self,
        time: Duration,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    ) {
        let activity: Vec<_> = mission.drain_activity().collect();
        if let Some(Event::Signal(_)) = event {
            self.time_limit = self.time_limit.min(time);
        }
        if time >= self.time_limit {
            return;
        }
        let (tree, endpoints) = (mission.tree(), &*mission.robot().endpoints);
        let mut events =
            Vec::from_iter(event.and_then(|event| Observation::from_event(event, endpoints)));
        if let Some(&Observation::Message(MessageKind::Receive, topic, Payload::Fields(message))) =
            events.first()
        {
            self.log_message(time, topic, message);
        }
        let node_changes = self.activity.get_changes(tree);
        let mut reasons = BTreeMap::new();
        for (index, &(node, node_activity)) in activity.iter().enumerate() {
            if let Activity::Failed(reason) = node_activity {
                reasons.insert(node, reason);
            }
            for change in Observation::list_node_changes(&activity[index..]).into_iter().flatten() {
                node_changes[node.index()].insert(change);
                let reason = (change != NodeChange::Started).then(|| reasons.remove(&node));
                events.push(Observation::Node(node, change, reason.flatten()));
            }
        }
        events.extend(
            commands.iter().filter_map(|command| Observation::from_command(command, endpoints)),
        );
        self.observe(time, &events, Some(tree));
    }

    fn observe(&mut self, time: Duration, events: &[Observation], tree: Option<&Tree>) {
        if time >= self.time_limit {
            return;
        }
        let step = RunStep { time, events, robot: self.robot, tree, places: self.places };
        self.sequence.observe(&step);
        for monitor in self.never_monitors.iter_mut().chain(&mut self.count_monitors) {
            monitor.observe(&step);
        }
        for ((_, pattern), difference) in
            self.expectations.final_states.iter().zip(&mut self.state_differences)
        {
            if pattern.test_state(&step).is_some() {
                *difference = pattern.describe_state(&step);
            }
        }
    }

    /// Adds a received message to the timeline if it differs from the topic's previous one. The
    /// battery's changes with every message.
    fn log_message(&mut self, time: Duration, topic: &str, message: &DynamicMessage) {
        if self.received_messages.get(topic) != Some(message) && message.get("percentage").is_none()
        {
            self.received_messages.insert(topic.into(), message.clone());
            let text = format!("{topic} is {}", format_actual(message.json()));
            self.push_entry(TimelineEntry::from_text(time, "robot", text));
        }
    }

    fn push_entry(&mut self, entry: TimelineEntry<'static>) {
        if self.timeline.len() == MAX_TIMELINE_LENGTH {
            self.timeline.pop_front();
        }
        self.timeline.push_back(entry);
    }

    /// Returns the mismatches of `never`.
    pub(super) fn list_violations(&self, end_time: Duration) -> Vec<Mismatch> {
        self.never_monitors.iter().filter_map(|monitor| monitor.finish(end_time)).collect()
    }

    /// Returns the mismatches of `events`, `counts` and the final states.
    pub(super) fn list_mismatches(&self, end_time: Duration) -> impl Iterator<Item = Mismatch> {
        let counts = self.count_monitors.iter().filter_map(move |monitor| monitor.finish(end_time));
        let states = self.expectations.final_states.iter().zip(&self.state_differences);
        let states = states.filter_map(move |((location, pattern), difference)| {
            let (expected, actual) = (format!("at the end, {pattern}"), difference.clone()?);
            Some(Mismatch { location: location.clone(), expected, actual, time: end_time })
        });
        self.sequence.finish(end_time).into_iter().chain(counts).chain(states)
    }
}
