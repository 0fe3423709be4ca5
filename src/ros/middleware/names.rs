//! Builds ROS names.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NodeName {
    pub(super) namespace: String,
    pub(super) name: String,
}

impl NodeName {
    pub(super) fn to_qualified(&self) -> String {
        join(&self.namespace, &self.name)
    }
}

/// Returns the name of the service or topic `part` of `action`.
pub(in crate::ros) fn format_action_endpoint(action: &str, part: &str) -> String {
    format!("{action}/_action/{part}")
}

pub(super) fn join(namespace: &str, name: &str) -> String {
    format!("{}/{name}", namespace.trim_end_matches('/'))
}
