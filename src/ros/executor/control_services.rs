//! The services through which an operator or a lifecycle manager controls the node.

use std::collections::BTreeSet;

use anyhow::Result;

use super::events::{Caller, ExecutorEvent};
use super::lifecycle::read_selector;
use crate::dispatch::control::Request;
use crate::protocol::{Endpoint, EndpointTable};
use crate::ros::middleware::{Arguments, EventLoop};

/// Creates the operator's five services, and the lifecycle's `change_state`.
pub(super) fn create_services(
    event_loop: &mut EventLoop<ExecutorEvent>,
    arguments: &Arguments,
) -> Result<()> {
    type RequestConstructor = fn(Caller) -> Request<Caller>;
    let services: [(&str, RequestConstructor); 5] = [
        ("~/start", Request::Start),
        ("~/cancel", Request::Cancel),
        ("~/pause", Request::Pause),
        ("~/resume", Request::Resume),
        ("~/reload", Request::Reload),
    ];
    for (name, create_request) in services {
        event_loop.create_service(
            &arguments.resolve_service(name)?,
            "std_srvs/srv/Trigger",
            move |_, responder| Some(create_request(Caller(responder)).into()),
        )?;
    }
    let name = arguments.resolve_service("~/change_state")?;
    event_loop.create_service(&name, "lifecycle_msgs/srv/ChangeState", |request, responder| {
        Some(
            Request::ChangeState(Caller(responder), read_selector(request.get("transition")))
                .into(),
        )
    })
}

/// The services that trees serve. Each stays open for the life of the node, so that a call between
/// missions gets a response.
#[derive(Default)]
pub(super) struct TreeServices {
    declared_names: BTreeSet<String>,
}

impl TreeServices {
    /// Creates the services of `endpoints` that do not exist yet.
    pub(super) fn open(
        &mut self,
        event_loop: &mut EventLoop<ExecutorEvent>,
        endpoints: &EndpointTable,
    ) -> Result<()> {
        for Endpoint { declared_name, name, interface, .. } in endpoints.tree_services() {
            if !self.declared_names.contains(declared_name) {
                let service = declared_name.clone();
                event_loop.create_service(name, interface, move |_, responder| {
                    Some(Request::TreeService(Caller(responder), service.clone()).into())
                })?;
                self.declared_names.insert(declared_name.clone());
            }
        }
        Ok(())
    }
}
