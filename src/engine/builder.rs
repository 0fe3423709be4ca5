//! The interface through which a node type's constructor reads its ports.

mod key_values;
mod keys;
mod template;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use keys::KeyInput;
pub use keys::{Output, UpdateTracker};

use super::compile::{Emitter, Literal, NodeSite};
use super::port::InputSource;
use super::{
    DurationBound, Flow, Input, KeyUsage, Port, PortValue, ScriptInput, Timer, Value, ValueType,
};
use crate::protocol::{EndpointTable, PythonCode, Server};
use crate::syntax::{Span, Version, parse_key_reference, suggest_braces};

/// Gives a constructor access to the attributes of the node that it builds.
///
/// No method fails: an error is recorded as a diagnostic, so that all errors of a file are reported
/// together.
pub struct Builder<'c, 'a> {
    pub(super) emitter: &'c mut Emitter<'a>,
    pub(super) site: NodeSite<'a>,
    pub(super) type_name: &'static str,
    pub(super) ports: &'static [Port],
    pub(super) child_count: usize,
    pub(super) flow: Flow,
    pub(super) uses_robot: bool,
    pub(crate) yields: bool,
}

/// The value of a port on one node, from its attribute or its default.
#[derive(Clone, Copy)]
struct PortBinding<'a> {
    port: &'static Port,
    text: &'a str,
    span: Span<'a>,
    /// The key, if `text` has the form `{key}`.
    key: Option<&'a str>,
}

impl<'a> Builder<'_, 'a> {
    /// Returns the input of the port `name`, which must be required or have a default.
    pub fn input<T: PortValue>(&mut self, name: &str) -> Input<T> {
        self.optional_input(name).unwrap_or(Input(InputSource::Invalid))
    }

    /// Returns the input of the optional port `name`, or `None` if it has no attribute and no
    /// default.
    pub fn optional_input<T: PortValue>(&mut self, name: &str) -> Option<Input<T>> {
        let binding @ PortBinding { port, text, span, key } = self.find_binding(name)?;
        debug_assert!(
            [T::VALUE_TYPE, ValueType::Any].contains(&port.value_type),
            "the type of the port `{name}`"
        );
        if let Some(key) = key {
            let slot = self.declare(binding, key, KeyUsage::Port(port));
            return Some(Input(InputSource::Entry(slot, port)));
        }
        Some(match T::parse(text, port.parse_context(self.emitter.places)) {
            Ok(value) => {
                if self.has_attribute(name)
                    && matches!(
                        T::VALUE_TYPE,
                        ValueType::Any | ValueType::String | ValueType::Duration
                    )
                {
                    let NodeSite { node, scope, .. } = self.site;
                    self.emitter.out.literals.push(Literal {
                        node,
                        scope,
                        port: Some(port),
                        text,
                        span,
                    });
                }
                value.into()
            }
            Err(reason) => {
                let message = format!("`{name}` of {}: {reason}", self.type_name);
                let is_explicit = self.has_attribute(name);
                let diagnostic = self.emitter.diagnostics.error("bad-value", span, message);
                diagnostic.help_with(|| suggest_braces(text).filter(|_| is_explicit));
                Input(InputSource::Invalid)
            }
        })
    }

    /// Returns the unparsed value of `port`, braces included, from its attribute or its default.
    pub fn raw_value(&self, port: &str) -> Option<&'a str> {
        self.find_binding(port).map(|binding| binding.text)
    }

    /// Returns whether the element sets `port`. A blank attribute usually does not.
    pub fn has_attribute(&self, port: &str) -> bool {
        let port = self.ports.iter().find(|declared| declared.name == port);
        port.is_some_and(|port| port.find_attribute(self.site.element).is_some())
    }

    /// Reports a `bad-value` error for `port`.
    pub fn reject_port(&mut self, port: &str, reason: impl std::fmt::Display) {
        let message = format!("`{port}` of {}: {reason}", self.type_name);
        let span = self.span_of(port);
        self.emitter.diagnostics.error("bad-value", span, message);
    }

    /// Reports an `unavailable` error: the node cannot run at all.
    pub fn reject_node(&mut self, reason: impl std::fmt::Display) {
        let message = format!("{} cannot run: {reason}", self.type_name);
        self.emitter.diagnostics.error("unavailable", self.site.element.span(), message);
    }

    /// Reports an `unavailable` warning: the node can be simulated, but cannot run on this ROS.
    pub(crate) fn warn_unavailable(&mut self, reason: impl std::fmt::Display) {
        let message = format!("{} cannot run on the sourced ROS: {reason}", self.type_name);
        let span = self.site.element.span();
        self.emitter
            .diagnostics
            .warning("unavailable", span, message)
            .help("its fields are not checked until the type's package is installed and sourced");
    }

    /// Returns the value of a `port` that must be known at load time, such as a ROS name.
    pub fn literal_string(&mut self, port: &str) -> Option<Arc<str>> {
        let PortBinding { text, key, .. } = self.find_binding(port)?;
        if key.is_some() {
            self.reject_port(
                port,
                "expected a literal, not a {key}, since it is needed before the first tick",
            );
        } else if text.trim().is_empty() {
            self.reject_port(port, "expected a non-empty string");
        }
        Some(text.trim().into())
    }

    /// Returns the table of actions, services and topics, to add those that the node uses.
    pub fn endpoints_mut(&mut self) -> &mut EndpointTable {
        &mut self.emitter.out.endpoints
    }

    /// Declares that the node uses `server`, so that startup waits for it.
    pub fn needs(&mut self, server: Server) {
        self.add_server(server, false);
    }

    /// Declares that the node uses `server`. Startup waits for it unless `is_optional`.
    pub(crate) fn add_server(&mut self, server: Server, is_optional: bool) {
        self.emitter.out.add_endpoint(server, is_optional);
        self.require_robot();
    }

    /// Declares that the node requires a robot, so that a trace replaces it with a stub.
    pub fn require_robot(&mut self) {
        self.uses_robot = true;
    }

    /// Declares that the node runs `code`, so that startup waits for a process to import it.
    pub(crate) fn require_python(&mut self, code: Arc<PythonCode>) {
        self.emitter.out.python_code = Some(code);
    }

    /// Reports a warning about the value of `port`.
    pub fn warn(&mut self, code: &'static str, port: &str, message: String, help: String) {
        let span = self.span_of(port);
        self.emitter.diagnostics.warning(code, span, message).help(help);
    }

    /// Declares the leaf's worst-case duration. Without this, an action is assumed to be unbounded.
    pub fn set_max_duration(&mut self, max_duration: Duration) {
        self.flow = Flow::Task(DurationBound::Known(max_duration));
    }

    /// Describes the node's control flow to the static checks.
    pub fn set_flow(&mut self, flow: Flow) {
        self.flow = flow;
    }

    /// Returns the number of children of the node.
    pub fn child_count(&self) -> usize {
        self.child_count
    }

    /// Returns whether the node's file is in the format of BehaviorTree.CPP 3.
    pub(crate) fn is_version_3(&self) -> bool {
        self.site.version == Some(Version::V3)
    }

    pub(crate) fn add_timer(&mut self) -> Timer {
        self.emitter.out.timers.add(self.site.node)
    }

    /// Compiles the script in the port `name`. If `is_condition`, its value is used as a boolean.
    pub(crate) fn script_input(&mut self, name: &str, is_condition: bool) -> ScriptInput {
        let input = match self.find_binding(name) {
            Some(binding @ PortBinding { key: Some(key), .. }) => {
                self.declare_indirect(binding, key)
            }
            Some(PortBinding { text, span, .. }) => {
                match self.emitter.compile_script(self.site, text, span, is_condition) {
                    Some(script) => return ScriptInput::Literal(script),
                    None => Input(InputSource::Invalid),
                }
            }
            None => Input(InputSource::Invalid),
        };
        ScriptInput::entry(input, self.site.scope)
    }

    /// Returns the input of an entry whose run-time value determines which other entries the node
    /// accesses.
    fn declare_indirect(&mut self, binding: PortBinding<'a>, key: &str) -> Input<Value> {
        Input(InputSource::Entry(self.declare(binding, key, KeyUsage::Indirect), binding.port))
    }

    fn span_of(&self, port: &str) -> Span<'a> {
        self.site
            .element
            .attribute(port)
            .map_or(self.site.element.span(), |attribute| attribute.span)
    }

    fn find_binding(&self, name: &str) -> Option<PortBinding<'a>> {
        let port = self
            .ports
            .iter()
            .find(|port| port.name == name)
            .expect("a constructor reads only declared ports");
        let (text, span) = match port.find_attribute(self.site.element) {
            Some(attribute) => (attribute.value, attribute.span),
            None => (port.default?, self.site.element.span()),
        };
        Some(PortBinding {
            port,
            text,
            span,
            key: parse_key_reference(text, port.name, self.site.version),
        })
    }
}
