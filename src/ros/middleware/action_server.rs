//! An action server for any action type. Unlike rcl's, it can end a cancelled goal as ABORTED.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::action_client::{CANCEL_REPLIES, CANCEL_TYPE, STATUS_TYPE};
use super::convert::{from_id, from_time, to_goal_info, to_id, to_status, write_path};
use super::endpoints::Publisher;
use super::event_loop::EventLoop;
use super::names::format_action_endpoint;
use super::qos::Qos;
use super::service::Responder;
use super::types::ActionType;
use crate::protocol::{CancelReply, DynamicMessage, GoalId, GoalResult, Path, Stamp, StatusEntry};

/// A client's request.
pub(in crate::ros) enum ActionRequest {
    /// A goal that is too large to read has no fields.
    Goal(GoalId, DynamicMessage, GoalReply),
    Cancel(CancelRequest),
    Result(GoalId, ResultReply),
}

pub(in crate::ros) struct GoalReply(Responder);

impl GoalReply {
    /// `accepted` is the time of acceptance, or `None` for a rejection.
    pub(in crate::ros) fn send(self, accepted: Option<Stamp>) {
        let stamp = DynamicMessage::encode_duration(accepted.unwrap_or_default());
        self.0.respond(&json!({"accepted": accepted.is_some(), "stamp": stamp}));
    }
}

pub(in crate::ros) struct ResultReply(Responder);

impl ResultReply {
    pub(in crate::ros) fn send(self, result: &GoalResult) {
        self.0.respond_with(|message| {
            let (mut root, GoalResult { error_code, error_msg, .. }) = (message.root_mut(), result);
            root.write_json(&json!({
                "status": to_status(result.status),
                "result": {"error_code": error_code, "error_msg": error_msg},
            }))?;
            root.get("result").write_json(result.fields.json())?;
            result.path.iter().try_for_each(|path| write_path(root.get("result.path"), path))
        });
    }
}

pub(in crate::ros) struct ActionServer {
    status: Publisher,
    feedback: Publisher,
    /// The pending result requests of active goals.
    pub(in crate::ros) pending_results: Vec<(GoalId, ResultReply)>,
}

impl ActionServer {
    /// Serves the action `name`, of a type such as `nav2_msgs/action/Wait`.
    pub(in crate::ros) fn open<E: 'static>(
        event_loop: &mut EventLoop<E>,
        name: &str,
        interface: &str,
        to_event: impl Fn(ActionRequest) -> E + Copy + 'static,
    ) -> Result<Self> {
        ActionType::load(interface)?;
        let format_name = |part| format_action_endpoint(name, part);
        let send_goal_type = format!("{interface}_SendGoal");
        event_loop.create_service(
            &format_name("send_goal"),
            &send_goal_type,
            move |request, responder| {
                let (id, goal) = (from_id(request.get("goal_id")), request.get("goal").read_all());
                Some(to_event(ActionRequest::Goal(
                    id,
                    goal.unwrap_or_default(),
                    GoalReply(responder),
                )))
            },
        )?;
        let get_result_type = format!("{interface}_GetResult");
        event_loop.create_service(
            &format_name("get_result"),
            &get_result_type,
            move |request, responder| {
                Some(to_event(ActionRequest::Result(
                    from_id(request.get("goal_id")),
                    ResultReply(responder),
                )))
            },
        )?;
        event_loop.create_service(
            &format_name("cancel_goal"),
            CANCEL_TYPE,
            move |request, responder| {
                let id = from_id(request.get("goal_info.goal_id"));
                let latest_stamp = from_time(request.get("goal_info.stamp"));
                Some(to_event(ActionRequest::Cancel(CancelRequest { id, latest_stamp, responder })))
            },
        )?;
        let (feedback_type, status_qos) =
            (format!("{interface}_FeedbackMessage"), Qos::DEFAULT.with_depth(1));
        Ok(Self {
            feedback: event_loop.create_publisher(
                &format_name("feedback"),
                &feedback_type,
                Qos::DEFAULT,
            )?,
            status: event_loop.create_publisher(
                &format_name("status"),
                STATUS_TYPE,
                status_qos.latched(),
            )?,
            pending_results: Vec::new(),
        })
    }

    pub(in crate::ros) fn publish_status(&self, goals: impl IntoIterator<Item = StatusEntry>) {
        let entries = goals.into_iter().map(|goal| {
            json!({"goal_info": to_goal_info(goal.id, goal.accepted), "status": to_status(goal.status)})
        });
        _ = self.status.publish_json(&json!({"status_list": Json::from_iter(entries)}));
    }

    /// Publishes `fields`, and `path` as the field of that name.
    pub(in crate::ros) fn publish_feedback(&self, id: GoalId, fields: Json, path: Option<&Path>) {
        let mut message = self.feedback.create_message();
        let mut root = message.root_mut();
        let result = (root.write_json(&json!({"goal_id": to_id(id), "feedback": fields})))
            .and_then(|()| path.map_or(Ok(()), |path| write_path(root.get("feedback.path"), path)));
        if let Err(error) = result.and_then(|()| self.feedback.publish(&message)) {
            tracing::debug!("cannot publish feedback: {error:#}");
        }
    }

    /// Sends `result` in response to each pending result request for goal `id`.
    pub(in crate::ros) fn respond(&mut self, id: GoalId, result: &GoalResult) {
        self.pending_results
            .extract_if(.., |(requested_id, _)| *requested_id == id)
            .for_each(|(_, reply)| reply.send(result));
    }
}

/// A cancel request. It selects one goal by id, or all goals accepted up to a stamp, or both. With
/// neither it selects all goals.
pub(in crate::ros) struct CancelRequest {
    id: GoalId,
    latest_stamp: Stamp,
    responder: Responder,
}

impl CancelRequest {
    /// Calls `cancel` for each of `active_goals` that the request selects, and sends the response.
    /// Returns the ids for which `cancel` returned `Accepted`.
    pub(in crate::ros) fn respond(
        self,
        mut active_goals: Vec<(GoalId, Stamp)>,
        mut cancel: impl FnMut(GoalId) -> CancelReply,
    ) -> Vec<GoalId> {
        let Self { id: requested_id, latest_stamp, responder } = self;
        active_goals.retain(|&(id, accepted)| {
            id == requested_id
                || if latest_stamp.is_zero() {
                    requested_id.0.is_nil()
                } else {
                    accepted <= latest_stamp
                }
        });
        if active_goals.is_empty() && !requested_id.0.is_nil() {
            active_goals.push((requested_id, latest_stamp));
        }
        let mut last_reply = CancelReply::Accepted;
        active_goals.retain(|&(id, _)| {
            last_reply = cancel(id);
            last_reply == CancelReply::Accepted
        });
        let reply = if active_goals.is_empty() { last_reply } else { CancelReply::Accepted };
        let canceling = active_goals.iter().map(|&(id, accepted)| to_goal_info(id, accepted));
        responder.respond(&json!({
            "return_code": CANCEL_REPLIES.iter().position(|known| *known == reply),
            "goals_canceling": Json::from_iter(canceling),
        }));
        active_goals.into_iter().map(|(id, _)| id).collect()
    }
}
