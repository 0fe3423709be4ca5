//! Passes ROS requests to the simulated stack, and publishes its output.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::body::Body;
use super::events::RobotEvent;
use super::joystick::Joystick;
use super::nav2_servers::encode_feedback;
use super::topics::Topics;
use crate::protocol::{Action, Response, Server, VelocitySender};
use crate::ros::middleware::nav2::decode;
use crate::ros::middleware::{ActionRequest, ActionServer, logging};
use crate::sim::{ProcessHealth, Stack, StackOutput};

/// The maximum simulated time per step. An overloaded simulator slows down, so that `/clock` never
/// jumps.
pub(super) const MAX_STEP_DURATION: Duration = Duration::from_millis(250);

pub(super) struct Robot {
    pub(super) stack: Stack,
    actions: BTreeMap<Action, ActionServer>,
    body: Option<Body>,
    joystick: Option<Joystick>,
    /// Whether the external body has sent no odometry yet, so that there is no pose to publish.
    is_awaiting_body: bool,
}

impl Robot {
    pub(super) fn new(
        stack: Stack,
        actions: BTreeMap<Action, ActionServer>,
        body: Option<Body>,
        joystick: Option<Joystick>,
    ) -> Self {
        Self { stack, actions, is_awaiting_body: body.is_some(), body, joystick }
    }

    pub(super) fn handle_event(&mut self, event: RobotEvent) {
        match event {
            RobotEvent::Action(action, request) => self.handle_action_request(action, request),
            RobotEvent::Call(request, responder) => match self.stack.call_service(request) {
                Response::PathValid(is_valid) => {
                    responder.respond(&json!({"success": true, "is_valid": is_valid}))
                }
                // A service with no script has no fields, and succeeds.
                Response::Fields(fields) if fields.json().is_null() => {
                    responder.respond(&json!({"success": true}))
                }
                Response::Fields(fields) => responder.respond(fields.json()),
                Response::Unsent(_) => responder.respond(&json!({"success": false})),
            },
            RobotEvent::VelocityCommand(twist) => {
                // The stack has already applied the joystick's command. Applying the copy received
                // on `cmd_vel` would override the controller's later command in the same step.
                if !self.joystick.as_ref().is_some_and(|joystick| joystick.is_commanding(twist)) {
                    self.stack.command_velocity(twist);
                }
            }
            RobotEvent::BodyOdometry { pose, twist, step } => {
                self.is_awaiting_body = false;
                self.stack.set_external_odometry(pose, twist);
                self.stack.advance_to(self.stack.now() + step.min(MAX_STEP_DURATION));
                if let Some(body) = &self.body {
                    body.publish_velocity(self.stack.target_twist());
                }
            }
            RobotEvent::Signal => {}
        }
    }

    fn handle_action_request(&mut self, action: Action, request: ActionRequest) {
        match request {
            ActionRequest::Goal(id, fields, reply) => {
                reply.send(self.stack.send_goal(id, decode(action, fields)))
            }
            ActionRequest::Cancel(request) => {
                request.respond(self.stack.live_goals(action), |id| {
                    self.stack.cancel_goal(action, id)
                });
            }
            ActionRequest::Result(id, reply) => match self.stack.request_result(action, id) {
                Some(result) => reply.send(&result),
                None => self.server_mut(action).pending_results.push((id, reply)),
            },
        }
    }

    pub(super) fn publish(&mut self, topics: &Topics) {
        while let Some(output) = self.stack.poll_output() {
            match output {
                StackOutput::Status { action, goals } => {
                    self.actions.get(&action).inspect(|server| server.publish_status(goals));
                }
                StackOutput::Feedback { action, id, feedback } => {
                    let fields = encode_feedback(&feedback, self.stack.now());
                    self.server_mut(action).publish_feedback(id, fields, feedback.path())
                }
                StackOutput::GoalEnded { action, id, result } => {
                    self.server_mut(action).respond(id, &result)
                }
                StackOutput::Health(..) => {
                    for (&action, server) in &mut self.actions {
                        if self.stack.health(Server::Action(action)) == ProcessHealth::Down {
                            server.pending_results.clear();
                        }
                    }
                }
                StackOutput::Odometry(_) | StackOutput::Transform(_) if self.is_awaiting_body => {}
                StackOutput::Odometry(odometry) => topics.publish_odometry(&odometry),
                StackOutput::Transform(transform) => topics.publish_transform(&transform),
                StackOutput::Battery { charge, is_charging } => {
                    topics.publish_battery(self.stack.now(), charge, is_charging)
                }
                StackOutput::Collision(pose) => {
                    tracing::error!("the robot ran into something at {pose}")
                }
                StackOutput::Log(level, line) => logging::log(level, &line),
                StackOutput::VelocityCommand { sender: VelocitySender::Foreign, twist } => {
                    if let Some(joystick) = &mut self.joystick {
                        joystick.publish_velocity(twist);
                    }
                }
                StackOutput::GoalAccepted { .. }
                | StackOutput::MotionChanged { .. }
                | StackOutput::VelocityCommand { .. } => {}
            }
        }
    }

    fn server_mut(&mut self, action: Action) -> &mut ActionServer {
        self.actions.get_mut(&action).expect("each of the stack's actions has a server")
    }
}
