//! What Nav2's service leaves share: the service's name, and one call that may be repeated.

use std::sync::Arc;
use std::task::Poll;

use serde_json::Value as Json;

use crate::engine::{Builder, Context, DurationBound, Flow};
use crate::failure::{Failure, Reason};
use crate::protocol::{DynamicMessage, Endpoint, Request, Response, Server, Service};
use crate::robot::{CallHandle, Robot, SavedCall};

/// The port that names a node's service.
pub(super) const SERVICE_NAME: &str = "service_name";

/// Returns the service that the port `service_name` names, and makes start-up wait for it.
pub(super) fn require_service(node: &mut Builder, interface: &str) -> Service {
    let name = node.literal_string(SERVICE_NAME).unwrap_or_default();
    let service = node.endpoints_mut().add_service(Endpoint::new(&name, interface, ()));
    node.needs(Server::Service(service));
    node.set_flow(Flow::Task(DurationBound::ServerTimeout));
    service
}

/// A call that has no further effect if it is repeated.
#[derive(Clone)]
pub(super) struct IdempotentCall {
    handle: CallHandle,
    pub(super) service_name: Arc<str>,
}

impl IdempotentCall {
    pub(super) fn start(cx: &mut Context, request: Request) -> Self {
        let service = request.service();
        Self::new(cx.robot.calls.start_idempotent(request), service, cx)
    }

    pub(super) fn save(&self, robot: &Robot) -> SavedCall {
        robot.save_call(self.handle)
    }

    pub(super) fn resume(cx: &mut Context, service: Service, saved: SavedCall) -> Self {
        Self::new(cx.robot.calls.resume(service, saved), service, cx)
    }

    fn new(handle: CallHandle, service: Service, cx: &Context) -> Self {
        let service_name = cx.robot.endpoints.service(service).declared_name.as_str().into();
        Self { handle, service_name }
    }

    /// Returns the response's fields, or an `unmet` failure if its field `success` is false.
    pub(super) fn poll(&self, cx: &mut Context) -> Poll<Result<DynamicMessage, Failure>> {
        let Some(response) = cx.robot.calls.poll(self.handle) else { return Poll::Pending };
        let Response::Fields(fields) = response? else {
            return Poll::Ready(Ok(DynamicMessage::default()));
        };
        Poll::Ready(match fields.get("success") {
            Some(Json::Bool(false)) => {
                let message = format!("{} answered `success: false`", self.service_name);
                Err(Failure::new(Reason::Unmet, message))
            }
            _ => Ok(fields),
        })
    }

    pub(super) fn abandon(&self, cx: &mut Context) {
        cx.robot.calls.abandon(self.handle);
    }
}
