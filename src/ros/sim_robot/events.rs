//! The events that wake the simulated robot.

use std::time::Duration;

use crate::geometry::{Pose, Twist};
use crate::protocol::{Action, Request, Server};
use crate::ros::middleware::{ActionRequest, Responder};

pub(super) enum RobotEvent {
    Action(Action, ActionRequest),
    Call(Request, Responder),
    VelocityCommand(Twist),
    /// The odometry of an external body. `step` is the time since its previous message.
    BodyOdometry {
        pose: Pose,
        twist: Twist,
        step: Duration,
    },
    Signal,
}

impl RobotEvent {
    /// Returns the server whose process must be up to handle the event, if there is one.
    pub(super) fn server(&self) -> Option<Server> {
        match *self {
            Self::Action(action, _) => Some(Server::Action(action)),
            Self::Call(ref request, _) => Some(Server::Service(request.service())),
            Self::VelocityCommand(_) | Self::BodyOdometry { .. } | Self::Signal => None,
        }
    }
}
