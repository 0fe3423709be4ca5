//! Patterns, which match an event of a run or a state of the robot or the tree.

use std::fmt;

use super::goal_fields::{convert_goal, convert_request, find_destination};
use super::observation::{
    EventStream, MessageKind, NodeChange, Observation, Payload, RobotState, RunStep,
};
use super::values::{ExpectedValues, convert_value, find_difference, format_expected};
use crate::dispatch::scheduler::SubmissionState;
use crate::engine::{NodeId, Tree};
use crate::failure::Reason;
use crate::geometry::{Pose, wrap_angle};
use crate::literal::Places;
use crate::load::Program;
use crate::protocol::DynamicMessage;

pub(super) enum Pattern {
    Node {
        change: NodeChange,
        selector: NodeSelector,
        reason: Option<Reason>,
    },
    Message {
        kind: MessageKind,
        name: String,
        fields: ExpectedValues,
        destination: Option<Region>,
    },
    /// A submitted mission enters this state.
    Mission {
        id: String,
        state: SubmissionState,
    },
    /// A log message that contains this text.
    Log(String),
    Collision,
    Motion {
        is_moving: bool,
    },
    Near(Region),
    Keys(ExpectedValues),
}

/// The result of comparing an event with a pattern.
pub(super) enum Comparison {
    Match,
    /// The event has the pattern's kind and name, and differs as described.
    Differs(String),
    Unrelated,
}

impl Pattern {
    /// Returns the stream of the events that it matches, or `None` if it matches a state.
    pub(super) fn stream(&self) -> Option<EventStream> {
        match self {
            Self::Node { .. } => Some(EventStream::Nodes),
            Self::Message { kind, .. } => Some(kind.stream()),
            Self::Mission { .. } | Self::Log(_) | Self::Collision => Some(EventStream::Other),
            Self::Motion { .. } | Self::Near(_) | Self::Keys(_) => None,
        }
    }

    pub(super) fn matches(&self, event: Observation, step: &RunStep) -> bool {
        matches!(self.compare_event(event, step), Comparison::Match)
    }

    pub(super) fn compare_event(&self, event: Observation, step: &RunStep) -> Comparison {
        let difference = match (self, event) {
            (
                Self::Node { change, selector, reason },
                Observation::Node(node, actual, actual_reason),
            ) if *change == actual
                && step.tree.is_some_and(|tree| selector.matches(tree, node)) =>
            {
                reason.filter(|_| *reason != actual_reason).map(|_| format_reason(actual_reason))
            }
            (
                Self::Message { kind, name, fields, destination },
                Observation::Message(actual_kind, actual_name, payload),
            ) if *kind == actual_kind && name == actual_name => destination
                .as_ref()
                .and_then(|region| find_destination_difference(region, payload))
                .or_else(|| find_field_difference(fields, payload, step.places)),
            (Self::Mission { id, state }, Observation::Mission(status)) if *id == status.id => {
                (*state != status.state).then(|| status.to_string())
            }
            (Self::Log(text), Observation::Log(line)) if line.contains(text) => None,
            (Self::Collision, Observation::Collision) => None,
            _ => return Comparison::Unrelated,
        };
        difference.map_or(Comparison::Match, Comparison::Differs)
    }

    /// Returns whether the state after `step` matches, or `None` if `step` does not show it.
    pub(super) fn test_state(&self, step: &RunStep) -> Option<bool> {
        match self {
            Self::Motion { is_moving } => Some(step.robot.is_moving == *is_moving),
            Self::Near(region) => Some(region.contains(step.robot.pose)),
            Self::Keys(_) => step.tree.map(|_| self.describe_state(step).is_none()),
            _ => None,
        }
    }

    /// Describes how the state after `step` differs from the pattern, if it does.
    pub(super) fn describe_state(&self, step: &RunStep) -> Option<String> {
        let RobotState { pose, is_moving } = step.robot;
        match self {
            Self::Keys(keys) => {
                let tree = step.tree?;
                find_difference(keys, |key| tree.get(key).map(convert_value), step.places)
            }
            _ if self.test_state(step) != Some(false) => None,
            Self::Near(region) => {
                Some(format!("the robot is at {pose}, {:.2} m away", pose.distance(region.centre)))
            }
            _ => Some(format!("the robot is {} at {pose}", format_motion(is_moving))),
        }
    }

    /// If `event` has the pattern's kind and name, returns the expected fields that it lacks.
    pub(super) fn list_missing_fields(&self, event: Observation) -> Option<Vec<&str>> {
        let (
            Self::Message { kind, name, fields, .. },
            Observation::Message(actual_kind, actual_name, payload),
        ) = (self, event)
        else {
            return None;
        };
        (*kind == actual_kind && name == actual_name && !fields.is_empty()).then(|| {
            let message = convert_payload(payload);
            fields.keys().map(String::as_str).filter(|path| message.get(path).is_none()).collect()
        })
    }
}

fn convert_payload(payload: Payload) -> DynamicMessage {
    match payload {
        Payload::Goal(goal) => convert_goal(goal).into(),
        Payload::Request(request) => convert_request(request).into(),
        Payload::Fields(message) => message.clone(),
        Payload::Empty => DynamicMessage::default(),
    }
}

fn find_field_difference(
    fields: &ExpectedValues,
    payload: Payload,
    places: &Places,
) -> Option<String> {
    let message = (!fields.is_empty()).then(|| convert_payload(payload))?;
    find_difference(fields, |path| message.get(path).cloned(), places)
}

fn find_destination_difference(region: &Region, payload: Payload) -> Option<String> {
    let Payload::Goal(goal) = payload else { return None };
    match find_destination(goal) {
        Some(pose) => (!region.contains(pose)).then(|| format!("it leads to {pose}")),
        None => Some("it has no destination".into()),
    }
}

fn format_reason(reason: Option<Reason>) -> String {
    reason.map_or("it reports no reason".into(), |reason| {
        format!("the reason is `{}`", reason.name())
    })
}

pub(super) fn format_motion(is_moving: bool) -> &'static str {
    if is_moving { "moving" } else { "stationary" }
}

/// Formats the pattern as a clause, such as "`Timeout` fails with `timed_out`".
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node { change, selector, reason } => {
                let verb = match change {
                    NodeChange::Started => "starts",
                    NodeChange::Succeeded => "succeeds",
                    NodeChange::Failed => "fails",
                    NodeChange::Halted => "is halted",
                };
                write!(f, "`{}` {verb}", selector.0)?;
                reason.iter().try_for_each(|reason| write!(f, " with `{}`", reason.name()))
            }
            Self::Message { kind, name, fields, destination } => {
                match kind {
                    MessageKind::Goal => write!(f, "`{name}` gets a goal"),
                    MessageKind::Cancel => write!(f, "`{name}` gets a cancel request"),
                    MessageKind::Call => write!(f, "`{name}` is called"),
                    MessageKind::Publish => write!(f, "the tree publishes on `{name}`"),
                    MessageKind::Receive => write!(f, "the tree receives a message on `{name}`"),
                }?;
                destination.iter().try_for_each(|region| write!(f, " that leads to {region}"))?;
                if fields.is_empty() {
                    Ok(())
                } else {
                    write!(f, " with {}", format_expected(fields))
                }
            }
            Self::Mission { id, state } => write!(f, "the mission `{id}` becomes `{state}`"),
            Self::Log(text) => write!(f, "a log message contains `{text}`"),
            Self::Collision => f.write_str("the robot collides"),
            Self::Motion { is_moving } => write!(f, "the robot is {}", format_motion(*is_moving)),
            Self::Near(region) => write!(f, "the robot is {region}"),
            Self::Keys(keys) => write!(f, "the blackboard has {}", format_expected(keys)),
        }
    }
}

/// A node's name or type, with any number of its ancestors' before it, as in `Recover/Wait`. Or the
/// node's file and line, as in `fallback.xml:12`.
pub(super) struct NodeSelector(pub(super) String);

impl NodeSelector {
    /// Returns whether `label`, the failing node of a mission's result, is a selected node.
    pub(super) fn matches_label(&self, programs: &[&Program], label: Option<&str>) -> bool {
        programs.iter().map(|program| program.tree()).any(|tree| {
            let mut selected =
                tree.nodes().map(|view| view.id()).filter(|&node| self.matches(tree, node));
            selected.any(|node| Some(&*tree.label(node).format_path_and_location()) == label)
        })
    }

    pub(super) fn matches(&self, tree: &Tree, node: NodeId) -> bool {
        if let Some((file, line)) = self.0.rsplit_once(':')
            && let Ok(line) = line.parse::<usize>()
            && let (actual_file, actual_line) = tree.node(node).location()
            && actual_line == line
            && std::path::Path::new(actual_file).ends_with(file)
        {
            return true;
        }
        let (mut path, mut view) = (self.0.as_str(), tree.node(node));
        loop {
            // A name may itself contain a `/`.
            let prefixes = [view.name(), view.type_name()].map(|name| path.strip_suffix(name));
            if prefixes.contains(&Some("")) {
                return true;
            }
            match prefixes.into_iter().find_map(|prefix| prefix?.strip_suffix('/')) {
                Some(prefix) if view.id() != NodeId::ROOT => {
                    (path, view) = (prefix, tree.node(view.parent()))
                }
                _ => return false,
            }
        }
    }
}

/// The poses around `centre`.
pub(super) struct Region {
    pub(super) centre: Pose,
    pub(super) radius: f64,
    /// `None` allows any heading.
    pub(super) yaw_tolerance: Option<f64>,
}

impl Region {
    fn contains(&self, pose: Pose) -> bool {
        let yaw_error = wrap_angle(pose.yaw - self.centre.yaw).abs();
        pose.distance(self.centre) <= self.radius
            && self.yaw_tolerance.is_none_or(|tolerance| yaw_error <= tolerance)
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { centre, radius, yaw_tolerance } = self;
        match yaw_tolerance {
            Some(yaw) => write!(f, "within {radius} m and {:.0}° of {centre}", yaw.to_degrees()),
            None => write!(f, "within {radius} m of ({:.2}, {:.2})", centre.x, centre.y),
        }
    }
}
