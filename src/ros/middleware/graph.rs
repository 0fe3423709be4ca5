//! Queries of the ROS graph. They use only ROS names, so they work on any RMW.

use std::ffi::{CString, c_char};
use std::ptr;
use std::time::Duration;

use anyhow::Result;
use r2r_rcl::*;

use super::endpoints::Gid;
use super::names::NodeName;
use super::node::Node;
use super::qos::Qos;
use super::rcl::{
    check_return_code, default_allocator, get_middleware_name, is_success, to_slice, to_string,
};

/// What rmw reports as the name of a node whose name has not been discovered yet.
const UNKNOWN_NODE_NAME: &str = "_NODE_NAME_UNKNOWN_";
/// The length of the GUID prefix that all endpoints of a DDS participant share.
const PARTICIPANT_PREFIX_LENGTH: usize = 12;

/// A publisher or a subscription on the graph.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::ros) struct EndpointInfo {
    /// `None` until the node's name has been discovered.
    pub(super) node: Option<NodeName>,
    pub(super) type_name: String,
    pub(super) gid: Gid,
    /// Only its reliability and durability are the endpoint's.
    pub(super) qos: Qos,
}

impl EndpointInfo {
    /// Returns whether both belong to one DDS participant, which all nodes of a process normally
    /// share. Zenoh does not tell, so there any two may.
    pub(in crate::ros) fn may_share_process_with(&self, other: &Self) -> bool {
        is_same_participant(&self.gid, &other.gid) || get_middleware_name().contains("zenoh")
    }
}

/// Always false on middleware other than DDS.
pub(super) fn is_same_participant(first: &Gid, second: &Gid) -> bool {
    first[..PARTICIPANT_PREFIX_LENGTH] == second[..PARTICIPANT_PREFIX_LENGTH]
}

type EndpointQuery = unsafe extern "C" fn(
    *const rcl_node_t,
    *mut rcutils_allocator_t,
    *const c_char,
    bool,
    *mut rcl_topic_endpoint_info_array_t,
) -> rcl_ret_t;

impl Node {
    /// Blocks until the graph changes, [`Self::request_graph_scan`] is called, or `timeout` elapses.
    pub(super) fn wait_for_graph_change(&self, timeout: Duration) -> Result<()> {
        // SAFETY: The wait set is initialized before its use, and the guard condition lives as long
        // as the node.
        unsafe {
            let (mut wait_set, context) =
                (rcl_get_zero_initialized_wait_set(), self.context.as_ptr());
            let allocator = default_allocator();
            check_return_code(rcl_wait_set_init(
                &mut wait_set,
                0,
                1,
                0,
                0,
                0,
                0,
                context,
                allocator,
            ))?;
            let condition = rcl_node_get_graph_guard_condition(self.as_ptr());
            is_success(rcl_wait_set_add_guard_condition(&mut wait_set, condition, ptr::null_mut()));
            is_success(rcl_wait(&mut wait_set, timeout.as_nanos() as i64));
            check_return_code(rcl_wait_set_fini(&mut wait_set))
        }
    }

    /// Makes the current or the next [`Self::wait_for_graph_change`] return.
    pub(super) fn request_graph_scan(&self) {
        // SAFETY: The guard condition lives as long as the node, and any thread may trigger it.
        is_success(unsafe {
            rcl_trigger_guard_condition(
                rcl_node_get_graph_guard_condition(self.as_ptr()).cast_mut(),
            )
        });
    }

    pub(in crate::ros) fn list_publishers(&self, topic: &str) -> Vec<EndpointInfo> {
        self.list_endpoints(topic, rcl_get_publishers_info_by_topic)
    }

    pub(in crate::ros) fn list_subscriptions(&self, topic: &str) -> Vec<EndpointInfo> {
        self.list_endpoints(topic, rcl_get_subscriptions_info_by_topic)
    }

    fn list_endpoints(&self, topic: &str, query: EndpointQuery) -> Vec<EndpointInfo> {
        let Ok(topic) = CString::new(topic) else { return Vec::new() };
        let mut allocator = default_allocator();
        // SAFETY: rcl fills `array` with `size` entries of terminated strings, or leaves it empty.
        unsafe {
            let mut array = rmw_get_zero_initialized_topic_endpoint_info_array();
            if !is_success(query(self.as_ptr(), &mut allocator, topic.as_ptr(), false, &mut array))
            {
                return Vec::new();
            }
            let endpoints = to_slice(array.info_array, array.size).iter().map(|info| {
                let (name, namespace) = (to_string(info.node_name), to_string(info.node_namespace));
                EndpointInfo {
                    node: (name != UNKNOWN_NODE_NAME).then_some(NodeName { namespace, name }),
                    type_name: to_string(info.topic_type),
                    gid: info.endpoint_gid,
                    qos: Qos::from_profile(&info.qos_profile),
                }
            });
            let endpoints = endpoints.collect();
            is_success(rmw_topic_endpoint_info_array_fini(&mut array, &mut allocator));
            endpoints
        }
    }

    pub(super) fn list_nodes(&self) -> Vec<NodeName> {
        // SAFETY: rcl fills both arrays with equally many strings, or leaves them empty.
        unsafe {
            let [mut names, mut namespaces] = [rcutils_get_zero_initialized_string_array(); 2];
            is_success(rcl_get_node_names(
                self.as_ptr(),
                default_allocator(),
                &mut names,
                &mut namespaces,
            ));
            let pairs = to_slice(names.data, names.size)
                .iter()
                .zip(to_slice(namespaces.data, namespaces.size));
            let nodes = pairs
                .map(|(&name, &namespace)| NodeName {
                    namespace: to_string(namespace),
                    name: to_string(name),
                })
                .collect();
            is_success(rcutils_string_array_fini(&mut names));
            is_success(rcutils_string_array_fini(&mut namespaces));
            nodes
        }
    }

    /// Returns the name and the type of each topic that `node` publishes.
    pub(super) fn list_published_topics(&self, node: &NodeName) -> Vec<(String, String)> {
        // SAFETY: The arguments are valid for the call.
        list_names_and_types(node, |name, namespace, result| unsafe {
            let allocator = &mut default_allocator();
            rcl_get_publisher_names_and_types_by_node(
                self.as_ptr(),
                allocator,
                false,
                name,
                namespace,
                result,
            )
        })
    }

    /// Returns the name and the type of each service that `node` serves.
    pub(super) fn list_services(&self, node: &NodeName) -> Vec<(String, String)> {
        // SAFETY: The arguments are valid for the call.
        list_names_and_types(node, |name, namespace, result| unsafe {
            let allocator = &mut default_allocator();
            rcl_get_service_names_and_types_by_node(
                self.as_ptr(),
                allocator,
                name,
                namespace,
                result,
            )
        })
    }
}

/// Calls `query` with the name and the namespace of `node`.
fn list_names_and_types(
    node: &NodeName,
    query: impl FnOnce(*const c_char, *const c_char, &mut rcl_names_and_types_t) -> rcl_ret_t,
) -> Vec<(String, String)> {
    let (Ok(name), Ok(namespace)) = (CString::new(&*node.name), CString::new(&*node.namespace))
    else {
        return Vec::new();
    };
    let mut entries = Vec::new();
    // SAFETY: rcl fills `result` with one array of types for each name, or leaves it empty.
    unsafe {
        let mut result = rmw_get_zero_initialized_names_and_types();
        // It fails if the node has left the graph.
        if is_success(query(name.as_ptr(), namespace.as_ptr(), &mut result)) {
            let names = to_slice(result.names.data, result.names.size);
            for (&name, types) in names.iter().zip(to_slice(result.types, names.len())) {
                let types = to_slice(types.data, types.size).iter();
                entries.extend(types.map(|&type_name| (to_string(name), to_string(type_name))));
            }
            is_success(rcl_names_and_types_fini(&mut result));
        }
    }
    entries
}
