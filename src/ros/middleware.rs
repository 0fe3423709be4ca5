//! The interface to ROS: a node on rcl, its event loop, clients, servers, types, names and logging.
//!
//! Only this module uses rcl or `unsafe`. It imports nothing above `settings`, and reports incoming
//! data as plain [`Event`](crate::protocol::Event)s or as typed requests. It loads every ROS type by
//! name at run time, so the build depends on no interface package.

mod action_client;
mod action_server;
mod arguments;
mod bulk_publisher;
mod client;
mod context;
pub(super) mod convert;
pub(super) mod dds_profile;
mod describe;
mod discovery;
mod duplicates;
mod endpoint_clients;
mod endpoints;
mod event_loop;
mod graph;
mod graph_watcher;
mod json;
mod listener;
pub(super) mod logging;
mod message;
mod names;
pub(super) mod nav2;
mod node;
mod os;
pub(super) mod parameters;
mod qos;
mod queue;
mod rcl;
mod rosout;
mod sensors;
mod service;
mod service_client;
mod shutdown;
mod string_topics;
#[cfg(test)]
mod tests;
mod topics;
mod tree_log;
mod types;
mod velocity;

pub(super) use action_client::Canceller;
pub(super) use action_server::{
    ActionRequest, ActionServer, CancelRequest, GoalReply, ResultReply,
};
pub(super) use arguments::{Arguments, domain_id};
pub(super) use describe::describe_interface;
pub(super) use duplicates::{DuplicateDetector, NameLock};
pub(super) use endpoint_clients::{EndpointClients, load_types};
pub(super) use endpoints::Publisher;
pub(super) use event_loop::{EventLoop, EventSender, MainLoop};
pub(super) use graph::EndpointInfo;
pub(super) use message::Field;
pub(super) use names::format_action_endpoint;
pub(super) use node::Node;
pub(super) use os::{create_inheritable_memory_file, open_inherited_file};
pub(super) use qos::Qos;
pub(super) use rosout::publish_log;
pub(super) use sensors::{SensorSubscriptions, TopicNames, subscribe_to_sensors};
pub(super) use service::Responder;
pub(super) use shutdown::shut_down;
pub(super) use string_topics::{STRING_TYPE, StringInput, StringTopics};
pub(super) use tree_log::{StatusChange, TreeLog};
pub(super) use types::{ActionType, ServiceType};
pub(super) use velocity::VelocityTopics;
