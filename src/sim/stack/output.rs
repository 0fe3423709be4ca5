//! The outputs of the stack.

use super::Feedback;
use crate::geometry::{Odometry, Pose, Transform, Twist};
use crate::protocol::{Action, GoalId, GoalResult, Level, StatusEntry, VelocitySender};
use crate::sim::ServerProcess;

/// A message or an event from the robot or one of its servers.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub enum StackOutput {
    /// A goal was accepted.
    GoalAccepted { action: Action, id: GoalId, origin: GoalSender },
    /// A goal terminated. This answers every pending request for its result.
    GoalEnded { action: Action, id: GoalId, result: GoalResult },
    /// A message on an action's status topic.
    Status { action: Action, goals: Vec<StatusEntry> },
    /// A message on an action's feedback topic.
    Feedback { action: Action, id: GoalId, feedback: Feedback },
    /// An odometry message, published at 20 Hz.
    Odometry(Odometry),
    /// A server or an operator has published a velocity command.
    VelocityCommand { sender: VelocitySender, twist: Twist },
    /// A transform: that of the base at 20 Hz, and that of the odometry frame at 5 Hz.
    Transform(Transform),
    /// The battery state, published at 1 Hz. `charge` is from 0 to 1.
    Battery { charge: f64, is_charging: bool },
    /// The robot started to move, or came to rest.
    MotionChanged { is_moving: bool },
    /// The robot collided at this pose.
    Collision(Pose),
    /// A process hung, exited or recovered. One that exits loses its goals and pending requests.
    Health(ServerProcess, ProcessHealth),
    /// A log message.
    Log(Level, String),
}

/// The sender of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GoalSender {
    /// A caller of [`Stack::send_goal`](super::Stack::send_goal).
    Client,
    /// A server of the stack, as a child of the goal with this ID.
    Child(GoalId),
    /// The foreign client of a scenario's faults.
    Foreign,
}

/// The state of a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProcessHealth {
    /// The process handles requests.
    #[default]
    Up,
    /// Requests are queued until the process resumes.
    Hung,
    /// Requests are dropped.
    Down,
}
