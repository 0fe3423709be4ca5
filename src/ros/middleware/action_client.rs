//! An action client for any action type, built on the action's underlying services and topics, so
//! that it chooses its own goal ids and can cancel any goal by id.

use anyhow::Result;
use serde_json::json;

use super::client::Client;
use super::convert::{from_id, from_status, from_time, to_goal_info, to_id};
use super::event_loop::EventLoop;
use super::message::Field;
use super::names::format_action_endpoint;
use super::nav2::{self, PayloadReader};
use super::qos::Qos;
use super::types::{ActionType, ServiceType};
use crate::protocol::{
    Action, CallId, CancelReply, Endpoint, Event, Goal, GoalId, GoalResult, MotionRole, Stamp,
    StatusEntry,
};

pub(super) const STATUS_TYPE: &str = "action_msgs/msg/GoalStatusArray";
pub(super) const CANCEL_TYPE: &str = "action_msgs/srv/CancelGoal";
/// The replies, indexed by the return codes of `action_msgs/CancelGoal`.
pub(super) const CANCEL_REPLIES: [CancelReply; 4] = [
    CancelReply::Accepted,
    CancelReply::Refused,
    CancelReply::UnknownGoal,
    CancelReply::NotCancelable,
];

/// Creates a client whose response handlers return events.
pub(super) fn create_event_client<E: From<Event> + 'static>(
    event_loop: &mut EventLoop<E>,
    service: &str,
    service_type: ServiceType,
) -> Result<Client<Event>> {
    event_loop.create_client(service, service_type, |event: Event| Some(event.into()))
}

/// The type-independent part of an action client: it receives status lists and cancels goals.
pub(in crate::ros) struct Canceller(pub(super) Client<Event>);

impl Canceller {
    /// Creates the client for the action `name`. `depth` is the queue depth of its status
    /// subscription.
    pub(in crate::ros) fn create<E: From<Event> + 'static>(
        event_loop: &mut EventLoop<E>,
        action: Action,
        name: &str,
        depth: usize,
    ) -> Result<Self> {
        let (topic, qos) = (format_action_endpoint(name, "status"), Qos::DEFAULT.with_depth(depth));
        event_loop.subscribe(&topic, STATUS_TYPE, qos.latched(), move |list| {
            [Event::Status { action, goals: read_status_list(list.get("status_list")) }]
        })?;
        let service = format_action_endpoint(name, "cancel_goal");
        Ok(Self(create_event_client(event_loop, &service, ServiceType::load(CANCEL_TYPE)?)?))
    }

    pub(in crate::ros) fn is_available(&self) -> bool {
        self.0.is_available()
    }

    pub(in crate::ros) fn cancel(&self, id: GoalId) {
        // A non-zero stamp would also cancel all goals accepted before it.
        self.0.send_json(&json!({"goal_info": to_goal_info(id, Stamp::ZERO)}), move |response| {
            let mut canceling = response.get("goals_canceling").items();
            let reply = match CANCEL_REPLIES.get(response.get("return_code").integer::<usize>()) {
                Some(&reply @ (CancelReply::UnknownGoal | CancelReply::NotCancelable)) => reply,
                _ if canceling.any(|goal| from_id(goal.get("goal_id")) == id) => {
                    CancelReply::Accepted
                }
                _ => CancelReply::Refused,
            };
            Event::CancelReply { id, reply }
        });
    }
}

/// A server lists each goal of the last 15 minutes, so the fields are read by offsets.
fn read_status_list(list: Field) -> Vec<StatusEntry> {
    let [id, stamp, status] = ["goal_info.goal_id", "goal_info.stamp", "status"]
        .map(|path| list.shape().item().resolve(path));
    let goals = list.items().map(|entry| StatusEntry {
        id: from_id(entry.at(id)),
        accepted: from_time(entry.at(stamp)),
        status: from_status(entry.at(status)),
    });
    // A cancel request with the nil id would cancel every client's goals.
    goals.filter(|goal| !goal.id.0.is_nil()).collect()
}

/// The type-dependent part of an action client: it sends goals and requests results.
pub(super) struct GoalClient {
    action: Action,
    pub(super) send_goal: Client<Event>,
    pub(super) get_result: Client<Event>,
}

impl GoalClient {
    pub(super) fn create<E: From<Event> + 'static>(
        event_loop: &mut EventLoop<E>,
        action: Action,
        endpoint: &Endpoint<MotionRole>,
    ) -> Result<Self> {
        let action_type = ActionType::load(&endpoint.interface)?;
        let mut create_client = |part, service_type| {
            create_event_client(
                event_loop,
                &format_action_endpoint(&endpoint.name, part),
                service_type,
            )
        };
        Ok(Self {
            action,
            send_goal: create_client("send_goal", action_type.send_goal)?,
            get_result: create_client("get_result", action_type.get_result)?,
        })
    }

    /// Fails, and sends nothing, if the goal does not match its message type.
    pub(super) fn send(&self, id: GoalId, goal: &Goal) -> Result<()> {
        let mut request = self.send_goal.create_request(&json!({"goal_id": to_id(id)}))?;
        nav2::write_goal(request.root_mut().get("goal"), goal)?;
        self.send_goal.send(&request, move |response| {
            let accepted =
                response.get("accepted").is_true().then(|| from_time(response.get("stamp")));
            Event::GoalReply { id, accepted }
        });
        Ok(())
    }

    pub(super) fn request_result(&self, endpoint: &Endpoint<MotionRole>, id: GoalId, call: CallId) {
        let (action, interface, selection) =
            (self.action, endpoint.interface.clone(), endpoint.selected_fields.clone());
        self.get_result.send_json(&json!({"goal_id": to_id(id)}), move |response| {
            let result = response.get("result");
            let payload =
                PayloadReader::new(result.shape(), &interface, selection.as_ref()).read(result);
            let result = GoalResult {
                status: from_status(response.get("status")),
                // Nav2's results have these two fields by convention, and Humble's have neither.
                error_code: result.get("error_code").integer::<i128>().clamp(0, u16::MAX.into())
                    as u16,
                error_msg: result.get("error_msg").string().into(),
                path: payload.path,
                fields: payload.fields,
            };
            Event::GoalResult { action, id, call, result }
        });
    }
}
