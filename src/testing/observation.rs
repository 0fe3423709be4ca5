//! What a test sees of a run: events, and the state of the robot and of the tree.

use std::time::Duration;

use crate::dispatch::scheduler::MissionStatus;
use crate::engine::{Activity, NodeId, Status, Tree};
use crate::failure::Reason;
use crate::geometry::Pose;
use crate::literal::Places;
use crate::protocol::{Command, DynamicMessage, EndpointTable, Event, Goal, Request, Server};

/// An event of a run.
#[derive(Clone, Copy)]
pub(super) enum Observation<'a> {
    Node(NodeId, NodeChange, Option<Reason>),
    Message(MessageKind, &'a str, Payload<'a>),
    /// A submitted mission has another state.
    Mission(&'a MissionStatus),
    Log(&'a str),
    Collision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeChange {
    Started,
    Succeeded,
    Failed,
    Halted,
}

/// What the tree sends to an endpoint, or receives from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MessageKind {
    Goal,
    Cancel,
    Call,
    Publish,
    Receive,
}

#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Goal(&'a Goal),
    Request(&'a Request),
    Fields(&'a DynamicMessage),
    Empty,
}

/// Within one step, only the events of one stream have an order. The tree's goals, calls and
/// messages are sent after the tick, each kind together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventStream {
    Nodes,
    Goals,
    Calls,
    Topics,
    Other,
}

impl MessageKind {
    pub(super) fn stream(self) -> EventStream {
        match self {
            Self::Goal | Self::Cancel => EventStream::Goals,
            Self::Call => EventStream::Calls,
            Self::Publish | Self::Receive => EventStream::Topics,
        }
    }
}

impl<'a> Observation<'a> {
    pub(super) fn stream(self) -> EventStream {
        match self {
            Self::Node(..) => EventStream::Nodes,
            Self::Message(kind, ..) => kind.stream(),
            Self::Mission(_) | Self::Log(_) | Self::Collision => EventStream::Other,
        }
    }

    /// Returns the changes that the first item of `activity` stands for. A node may start and end at
    /// once.
    pub(super) fn list_node_changes(activity: &[(NodeId, Activity)]) -> [Option<NodeChange>; 2] {
        let (from, to) = match *activity {
            [(_, Activity::Changed { from, to }), ..] => (from, to),
            // A parent may tick a finished leaf again with no reset, which leaves its status as it is.
            [(node, Activity::Ticked(status)), ref later @ ..] if status.is_finished() => {
                let is_start = |activity: &_| {
                    matches!(activity, Activity::Changed { to: Status::Running, .. })
                };
                match later.iter().find(|(_, activity)| !is_start(activity)) {
                    Some((next, Activity::Changed { to, .. }))
                        if (*next, *to) == (node, status) =>
                    {
                        return [None; 2];
                    }
                    _ => (Status::Idle, status),
                }
            }
            _ => return [None; 2],
        };
        let end = match (from, to) {
            (_, Status::Success) => Some(NodeChange::Succeeded),
            (_, Status::Failure) => Some(NodeChange::Failed),
            (Status::Running, _) => Some(NodeChange::Halted),
            _ => None,
        };
        [(from != Status::Running && to != Status::Idle).then_some(NodeChange::Started), end]
    }

    pub(super) fn from_event(event: &'a Event, endpoints: &'a EndpointTable) -> Option<Self> {
        let Event::Message { topic, message, .. } = event else { return None };
        let name =
            event.is_within(endpoints).then(|| endpoints.declared_name(Server::Topic(*topic)))?;
        Some(Self::Message(MessageKind::Receive, name, Payload::Fields(message)))
    }

    pub(super) fn from_command(command: &'a Command, endpoints: &'a EndpointTable) -> Option<Self> {
        let (kind, server, payload) = match command {
            Command::SendGoal { action, goal, .. } => {
                (MessageKind::Goal, Server::Action(*action), Payload::Goal(goal))
            }
            Command::CancelGoal { action, .. } => {
                (MessageKind::Cancel, Server::Action(*action), Payload::Empty)
            }
            Command::Call { request, .. } => {
                (MessageKind::Call, Server::Service(request.service()), Payload::Request(request))
            }
            Command::Publish { topic, message } => {
                (MessageKind::Publish, Server::Topic(*topic), Payload::Fields(message))
            }
            _ => return None,
        };
        Some(Self::Message(kind, endpoints.declared_name(server), payload))
    }
}

/// The events of one step of a run, and the state after it.
pub(super) struct RunStep<'a> {
    pub(super) time: Duration,
    pub(super) events: &'a [Observation<'a>],
    pub(super) robot: RobotState,
    /// `None` in a step of the robot alone.
    pub(super) tree: Option<&'a Tree>,
    pub(super) places: &'a Places,
}

/// The robot's true state.
#[derive(Clone, Copy)]
pub(super) struct RobotState {
    pub(super) pose: Pose,
    pub(super) is_moving: bool,
}
