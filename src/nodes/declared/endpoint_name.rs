//! The ports with which a tree selects a declared leaf's action, service or topic.

use std::sync::Arc;

use super::mapping::LeafMapping;
use crate::engine::{Builder, Context, Input};
use crate::failure::{Failure, Reason};

/// One endpoint for each name that a node may use. Drivers create endpoints before the first tick,
/// so a name from the blackboard must be one that is known at load.
#[derive(Clone)]
pub(super) struct NamedEndpoints<T> {
    /// The port that has a `{key}`, if the name is not a literal.
    input: Option<(&'static str, Input<Arc<str>>)>,
    endpoints: Arc<[(Arc<str>, T)]>,
}

impl<T: Clone> NamedEndpoints<T> {
    /// Calls `open` with each possible name.
    pub(super) fn new(
        node: &mut Builder,
        mapping: &LeafMapping,
        mut open: impl FnMut(&mut Builder, &str) -> T,
    ) -> Self {
        node.require_robot();
        let mut ports = mapping.name_ports.iter().copied().filter(|port| node.has_attribute(port));
        let (port, second_port) = (ports.next(), ports.next());
        if let Some((port, second_port)) = port.zip(second_port) {
            node.reject_port(second_port, format!("`{port}` already gives the name"));
        }
        let (input, names) = match port {
            Some(port) if let Some(names) = node.list_key_values(port) => {
                (Some((port, node.input(port))), names)
            }
            _ => {
                let name = port.and_then(|port| node.literal_string(port));
                (None, vec![name.unwrap_or_else(|| mapping.name.as_str().into())])
            }
        };
        let endpoints = names.into_iter().map(|name| (name.clone(), open(node, &name)));
        Self { input, endpoints: endpoints.collect() }
    }

    /// Returns the same names, each with `convert` of its endpoint.
    pub(super) fn map<U>(&self, convert: impl Fn(T) -> U) -> NamedEndpoints<U> {
        let endpoints = self.endpoints.iter().cloned();
        NamedEndpoints {
            input: self.input.clone(),
            endpoints: endpoints.map(|(name, endpoint)| (name, convert(endpoint))).collect(),
        }
    }

    /// Returns the endpoint `name`, which an earlier mission has selected, or an `interrupted`
    /// failure.
    pub(super) fn find(&self, name: &str) -> Result<T, Failure> {
        let found = self.endpoints.iter().find(|(known, _)| **known == *name);
        found.map(|(_, endpoint)| endpoint.clone()).ok_or_else(|| {
            let message = format!("the restored tree does not use `{name}`");
            Failure::new(Reason::Interrupted, message)
        })
    }

    /// Returns the current name and its endpoint, or a `bad_value` failure.
    pub(super) fn select(&self, cx: &Context) -> Result<(Arc<str>, T), Failure> {
        let Some((port, input)) = &self.input else { return Ok(self.endpoints[0].clone()) };
        let name = cx.read(input)?;
        self.endpoints.iter().find(|(known, _)| **known == *name.trim()).cloned().ok_or_else(|| {
            let message = format!(
                "`{port}` is `{name}`, which is not an input or a constant that an earlier node \
                 writes, so it was unknown when the tree was loaded"
            );
            Failure::new(Reason::BadValue, message)
        })
    }
}
