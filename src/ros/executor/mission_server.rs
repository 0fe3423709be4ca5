//! The node's action servers, and its subscription to RViz's goal pose.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::events::{ExecutorEvent, RosRequest};
use super::execute_tree;
use crate::dispatch::Dispatcher;
use crate::dispatch::control::{GoalRequest, Request};
use crate::dispatch::scheduler::MissionStatus;
use crate::dispatch::served_goals::{GoalServer, ServedAction, ServedGoals};
use crate::literal::Target;
use crate::protocol::{DynamicMessage, GoalId, GoalResult, NavigationFeedback, Stamp, StatusEntry};
use crate::ros::middleware::nav2::{extract_stamped_poses, navigation_feedback};
use crate::ros::middleware::{
    ActionRequest, ActionServer, ActionType, Arguments, CancelRequest, EventLoop, Qos, ResultReply,
};
use crate::settings::{BT_NAVIGATOR, Settings};
use crate::time::SteadyTime;

/// Returns the resolved names of NavigateToPose and NavigateThroughPoses, in that order. The list
/// is empty unless `settings.serve` is set.
pub(super) fn resolve_served_names(
    arguments: &Arguments,
    settings: &Settings,
) -> Result<Vec<String>> {
    let resolve = |name| resolve_served_name(arguments, name, Arguments::resolve_action);
    let names = ["navigate_to_pose", "navigate_through_poses"].into_iter();
    names.filter(|_| settings.serve).map(resolve).collect()
}

/// Resolves `~/name`. In place of bt_navigator it resolves `name`, unless `~/name` is remapped.
fn resolve_served_name(
    arguments: &Arguments,
    name: &str,
    resolve: fn(&Arguments, &str) -> Result<String>,
) -> Result<String> {
    let private_name = resolve(arguments, &format!("~/{name}"))?;
    let is_remapped = private_name != format!("{}/{name}", arguments.full_node_name());
    match arguments.node_name == BT_NAVIGATOR && !is_remapped {
        true => resolve(arguments, name),
        false => Ok(private_name),
    }
}

/// Connects [`ServedGoals`] to the action servers.
#[derive(Default)]
pub(super) struct MissionServer {
    goals: ServedGoals<ResultReply>,
    servers: ActionServers,
    /// The live ExecuteTree goals, with the last status of the mission of each.
    tree_goals: BTreeMap<GoalId, MissionStatus>,
}

#[derive(Default)]
struct ActionServers {
    /// Indexed by [`ServedAction`]. Empty unless the node serves.
    servers: Vec<ActionServer>,
    /// The ROS time, for feedback.
    stamp: Stamp,
}

impl MissionServer {
    /// Creates the servers, if `settings.serve` is set.
    pub(super) fn serve(
        &mut self,
        event_loop: &mut EventLoop<ExecutorEvent>,
        arguments: &Arguments,
        settings: &Settings,
    ) -> Result<()> {
        let actions = [
            (ServedAction::NavigateToPose, "nav2_msgs/action/NavigateToPose"),
            (ServedAction::NavigateThroughPoses, "nav2_msgs/action/NavigateThroughPoses"),
        ];
        for (name, (action, interface)) in
            resolve_served_names(arguments, settings)?.iter().zip(actions)
        {
            let server = ActionServer::open(event_loop, name, interface, move |request| {
                to_event(action, request)
            })?;
            self.servers.servers.push(server);
        }
        if settings.serve && ActionType::load(execute_tree::INTERFACE).is_ok() {
            let name = arguments.resolve_action("~/execute_tree")?;
            let to_event = |request| to_event(ServedAction::ExecuteTree, request);
            self.servers.servers.push(ActionServer::open(
                event_loop,
                &name,
                execute_tree::INTERFACE,
                to_event,
            )?);
        }
        if settings.serve {
            let topic = resolve_served_name(arguments, "goal_pose", Arguments::resolve)?;
            event_loop.subscribe(
                &topic,
                "geometry_msgs/msg/PoseStamped",
                Qos::DEFAULT,
                |pose| {
                    let (poses, tree_name) = (
                        pose.read_all().ok().and_then(|pose| read_poses(pose.json())),
                        String::new(),
                    );
                    [Request::Goal(GoalRequest {
                        id: None,
                        poses,
                        is_through_poses: false,
                        tree_name,
                    })]
                },
            )?;
        }
        Ok(())
    }

    pub(super) fn is_new_id(&self, id: GoalId) -> bool {
        self.goals.is_new_id(id)
    }

    pub(super) fn accept(&mut self, action: ServedAction, id: GoalId, accepted: Stamp) {
        self.goals.accept(action, id, accepted, &mut self.servers);
    }

    /// Makes the ExecuteTree goal `id` report on the mission `mission_id`.
    pub(super) fn attach_mission(&mut self, id: GoalId, mission_id: String) {
        self.tree_goals.insert(id, MissionStatus { id: mission_id, ..MissionStatus::default() });
    }

    pub(super) fn find_mission_id(&self, id: GoalId) -> Option<String> {
        self.tree_goals.get(&id).map(|status| status.id.clone())
    }

    /// Sends `status` to the ExecuteTree goals of its mission, as feedback or as their result.
    pub(super) fn report_status(&mut self, status: &MissionStatus) {
        self.tree_goals.retain(|&id, last_status| {
            if last_status.id != status.id {
                return true;
            } else if status.state.is_final() {
                self.goals.finish(id, &execute_tree::create_result(status), &mut self.servers);
                return false;
            }
            let server = &self.servers.servers[ServedAction::ExecuteTree as usize];
            server.publish_feedback(id, json!({"message": status.to_json()}), None);
            last_status.clone_from(status);
            true
        });
    }

    /// Ends the ExecuteTree goals as the node exits. Their missions stay in the database.
    pub(super) fn abort_tree_goals(&mut self) {
        for (id, status) in std::mem::take(&mut self.tree_goals) {
            self.finish(id, &execute_tree::create_result(&status));
        }
    }

    /// Responds to a cancel request, and returns the goals that it cancels.
    pub(super) fn respond_to_cancel(
        &mut self,
        action: ServedAction,
        request: CancelRequest,
    ) -> Vec<GoalId> {
        let live_goals = self.goals.list_live_goals(action);
        let ids = request.respond(live_goals, |id| self.goals.request_cancel(id));
        self.goals.publish_status(action, &mut self.servers);
        ids
    }

    pub(super) fn request_result(&mut self, id: GoalId, reply: ResultReply) {
        self.goals.request_result(id, reply, &mut self.servers);
    }

    pub(super) fn finish(&mut self, id: GoalId, result: &GoalResult) {
        self.goals.finish(id, result, &mut self.servers);
    }

    /// Publishes feedback if it is due, and returns when it is next due.
    pub(super) fn publish_due_feedback(
        &mut self,
        now: SteadyTime,
        stamp: Stamp,
        dispatcher: &mut Dispatcher,
    ) -> SteadyTime {
        self.servers.stamp = stamp;
        self.goals.publish_due_feedback(now, dispatcher, &mut self.servers)
    }
}

impl GoalServer for ActionServers {
    type ResultCaller = ResultReply;

    fn publish_status(&mut self, action: ServedAction, goals: Vec<StatusEntry>) {
        self.servers[action as usize].publish_status(goals);
    }

    fn publish_feedback(
        &mut self,
        action: ServedAction,
        id: GoalId,
        frame: &str,
        progress: &NavigationFeedback,
    ) {
        self.servers[action as usize].publish_feedback(
            id,
            navigation_feedback(frame, self.stamp, progress),
            None,
        );
    }

    fn send_result(&mut self, reply: ResultReply, result: &GoalResult) {
        reply.send(result);
    }
}

fn to_event(action: ServedAction, request: ActionRequest) -> ExecutorEvent {
    match request {
        ActionRequest::Goal(id, fields, reply) if action == ServedAction::ExecuteTree => {
            let submission = execute_tree::read_submission(id, &fields);
            ExecutorEvent::Request(RosRequest::TreeGoal { id, submission, reply })
        }
        ActionRequest::Goal(id, fields, reply) => {
            let is_through_poses = action == ServedAction::NavigateThroughPoses;
            let goal = GoalRequest {
                id: Some(id),
                poses: read_poses(&fields.json()[if is_through_poses { "poses" } else { "pose" }]),
                is_through_poses,
                tree_name: fields.string("behavior_tree").unwrap_or("").trim().into(),
            };
            ExecutorEvent::Request(RosRequest::ActionGoal { action, id, goal, reply })
        }
        ActionRequest::Cancel(request) => {
            ExecutorEvent::Request(RosRequest::ActionCancel { action, request })
        }
        ActionRequest::Result(id, reply) => ExecutorEvent::ResultRequest(id, reply),
    }
}

/// Returns `None` if a pose is not finite.
fn read_poses(field: &Json) -> Option<Vec<Target>> {
    extract_stamped_poses(field).iter().map(DynamicMessage::pose_in).collect()
}
